"""Pictures for the pages: photos, and heat maps over them."""

import base64
import io

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

from pixlogit.encoders.base import View
from pixlogit.support.arrays import Floats

_TOWARD_NO, _TOWARD_YES = np.array([20, 100, 235]), np.array([240, 70, 0])
_MOST_OPAQUE = 0.8


def data_url(image: Image.Image, side: int) -> str:
    """Saved anew from its pixels, so that no metadata, such as the place where it was taken, comes along."""
    file = io.BytesIO()
    Image.fromarray(np.asarray(fitted(image, side))).save(file, "JPEG", quality=82)
    return "data:image/jpeg;base64," + base64.b64encode(file.getvalue()).decode()


def fitted(image: Image.Image, side: int) -> Image.Image:
    """In its true shape. A tiny image is enlarged as blocks, which shows what there really is."""
    scale = side / max(image.size)
    size = max(1, round(image.width * scale)), max(1, round(image.height * scale))
    return image.resize(size, Image.Resampling.NEAREST if scale > 3 else Image.Resampling.BICUBIC)


def heat_limit(terms: Floats) -> float:
    """The term, in log-odds, that gets the full colour."""
    return max(float(np.abs(terms).max()), 1e-9)


def _colours(shares: Floats) -> Image.Image:
    """From -1 (blue) through 0 (clear) to 1 (orange)."""
    colour = np.where(shares[..., None] > 0, _TOWARD_YES, _TOWARD_NO)
    return Image.fromarray(np.dstack([colour, 255 * _MOST_OPAQUE * np.abs(shares)]).astype(np.uint8))


def heat_map(terms: Floats, view: View, side: int, outline: tuple[int, int, int, int] | None) -> Image.Image:
    """Over a pale grey photo, so that the photo's own colours are not taken for heat."""
    grid = terms.reshape(view.grid)
    picture = ImageOps.grayscale(fitted(view.photo, side)).point(lambda value: 70 + value * 0.72).convert("RGB")
    left, top, right, bottom = (round(edge * size) for edge, size in zip(view.region, picture.size * 2, strict=True))
    size = max(1, right - left), max(1, bottom - top)
    heat = _colours(grid / heat_limit(terms)).resize(size, Image.Resampling.NEAREST)
    picture.paste(heat, (left, top), heat)
    if size != picture.size:
        ImageDraw.Draw(picture).rectangle((left, top, left + size[0] - 1, top + size[1] - 1), outline="black")
    if outline:
        edges = np.array(outline) / np.tile(grid.shape[::-1], 2) * np.tile(size, 2) + [left, top, left, top]
        for colour, width in (("white", 4), ("black", 2)):
            ImageDraw.Draw(picture).rectangle(
                (edges + np.array([-1, -1, 1, 1]) * (2 + width / 2)).tolist(), None, colour, width
            )
    return picture


def heat_map_png(picture: Image.Image, limit: float, ends: tuple[str, str], caption: str) -> bytes:
    """With its scale underneath."""
    font, margin = ImageFont.load_default(16), 16
    width = max(picture.width, 520)
    sheet = Image.new("RGB", (width + 2 * margin, picture.height + 2 * margin + 96), "white")
    sheet.paste(picture, ((sheet.width - picture.width) // 2, margin))
    top = picture.height + 2 * margin
    bar = _colours(np.tile(np.linspace(-1, 1, width), (16, 1)))
    sheet.paste(bar, (margin, top), bar)
    draw = ImageDraw.Draw(sheet)
    draw.text((margin, top + 22), f"{-limit:.3g} toward {ends[0][:16]}", "black", font, "la")
    draw.text((sheet.width / 2, top + 22), "0 log-odds", "black", font, "ma")
    draw.text((sheet.width - margin, top + 22), f"toward {ends[1][:16]} +{limit:.3g}", "black", font, "ra")
    draw.text((sheet.width / 2, top + 56), caption, "black", font, "ma")
    file = io.BytesIO()
    sheet.save(file, "PNG")
    return file.getvalue()
