"""Draws a photo's terms over it."""

import io
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

from pixlogit.core.trace import Trace
from pixlogit.support.arrays import Floats
from pixlogit.support.pictures import resize_to_fit

_TOWARD_NO = np.array([20, 100, 235])
_TOWARD_YES = np.array([240, 70, 0])
_MAX_OPACITY = 0.8
_REACH = 5  # patches from the strongest, within which others may belong to the same spot
_MIN_SHARE = 0.15  # of the strongest one's term


@dataclass(frozen=True)
class PhotoView:
    """The photo behind terms that form a grid."""

    photo: Image.Image  # upright and in its true shape
    seen: Image.Image  # after cropping and resizing
    region: tuple[float, float, float, float]  # of `photo`, that the grid covers
    grid: tuple[int, ...]  # its parts, down and across
    description: str  # of the features

    def heat_map(self, terms: Floats, side: int, outline: tuple[int, int, int, int] | None) -> Image.Image:
        """Over a pale grey photo, so that the photo's own colours are not taken for heat."""
        grid = terms.reshape(self.grid)
        picture = (
            ImageOps.grayscale(resize_to_fit(self.photo, side)).point(lambda value: 70 + value * 0.72).convert("RGB")
        )
        left, top, right, bottom = (
            round(edge * size) for edge, size in zip(self.region, picture.size * 2, strict=True)
        )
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


def outline_of_spot(terms: Floats, grid: tuple[int, ...]) -> tuple[int, int, int, int] | None:
    """Left, top, right and bottom, in patches. None where the photo shows less than the average one."""
    if terms.sum() <= 0:
        return None
    places = np.argwhere(terms.reshape(grid) >= _MIN_SHARE * terms.max())
    near = places[(np.abs(places - np.unravel_index(terms.argmax(), grid)) <= _REACH).all(axis=1)]
    top, left = near.min(axis=0).tolist()
    bottom, right = (near.max(axis=0) + 1).tolist()
    return left, top, right, bottom


def heat_limit(terms: Floats) -> float:
    """The term, in log-odds, that gets the full colour."""
    return max(float(np.abs(terms).max()), 1e-9)


def _colours(shares: Floats) -> Image.Image:
    """From -1 (blue) through 0 (clear) to 1 (orange)."""
    colour = np.where(shares[..., None] > 0, _TOWARD_YES, _TOWARD_NO)
    return Image.fromarray(np.dstack([colour, 255 * _MAX_OPACITY * np.abs(shares)]).astype(np.uint8))


def trace_png(trace: Trace) -> bytes:
    return _as_png(_sheet(trace))


def traces_png(traces: Mapping[str, Trace]) -> bytes:
    """One below the other, each under its name."""
    sheets = [ImageOps.expand(_sheet(trace), (0, 32, 0, 0), "white") for trace in traces.values()]
    for sheet, (name, trace) in zip(sheets, traces.items(), strict=True):
        ImageDraw.Draw(sheet).text((16, 16), f"{name[:40]}: {trace.label[:20]}", "black", ImageFont.load_default(20))
    return _as_png(Image.fromarray(np.vstack([np.asarray(sheet) for sheet in sheets])))


def _as_png(sheet: Image.Image) -> bytes:
    file = io.BytesIO()
    sheet.save(file, "PNG")
    return file.getvalue()


def _sheet(trace: Trace) -> Image.Image:
    """Its heat map, with the scale and the sum underneath."""
    picture = trace.terms.heat_map(640)
    limit = heat_limit(trace.terms.values)
    ends = (trace.spoken(trace.negative), trace.spoken(trace.positive)) if trace.threshold is None else ("no", "yes")
    if trace.probability is None:
        ends = ("usual", "odd")
        caption = f"anomaly score {trace.score:.2f}, threshold {trace.threshold:.2f}, p-value {trace.p_value:.3f}"
    else:
        sums = f"intercept {trace.intercept:+.2f}, terms {trace.score - trace.intercept:+.2f}, score {trace.score:+.2f}"
        caption = f"{sums}, probability {trace.probability:.3f}"
    font = ImageFont.load_default(16)
    margin = 16
    width = max(picture.width, 520)
    sheet = Image.new("RGB", (width + 2 * margin, picture.height + 2 * margin + 96), "white")
    sheet.paste(picture, ((sheet.width - picture.width) // 2, margin))
    top = picture.height + 2 * margin
    bar = _colours(np.tile(np.linspace(-1, 1, width), (16, 1)))
    sheet.paste(bar, (margin, top), bar)
    draw = ImageDraw.Draw(sheet)
    draw.text((margin, top + 22), f"{-limit:.3g} toward {ends[0][:16]}", "black", font, "la")
    draw.text((sheet.width / 2, top + 22), "0" if trace.probability is None else "0 log-odds", "black", font, "ma")
    draw.text((sheet.width - margin, top + 22), f"+{limit:.3g} toward {ends[1][:16]}", "black", font, "ra")
    draw.text((sheet.width / 2, top + 56), caption, "black", font, "ma")
    return sheet
