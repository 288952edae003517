"""The region that --crop names. One in pixels becomes fractions of the frame, which is what a model keeps."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress

from pixlogit.photos.read.decode import WHOLE, Crop, decode_to_show
from pixlogit.photos.read.source import Photo, content
from pixlogit.support.errors import PixlogitError, Unreadable, some_of

Given = str | Sequence[float] | None
_IN_PIXELS = re.compile(r"(\d+)[x×](\d+)\+(\d+)\+(\d+)")  # as ImageMagick writes it


def crop_of(given: Given, photos: Iterable[Photo] = ()) -> Crop:
    if given is None:
        return WHOLE
    if pixels := _in_pixels(given):
        return _as_fractions(pixels, photos)
    with suppress(TypeError, ValueError):
        left, top, right, bottom = map(float, given.split(",") if isinstance(given, str) else given)
        if 0 <= left < right <= 1 and 0 <= top < bottom <= 1:
            return left, top, right, bottom
    numbers = re.findall(r"[\d.]+", str(given))
    x, y, width, height = numbers if len(numbers) == 4 and all(map(str.isdigit, numbers)) else (40, 30, 200, 100)
    raise PixlogitError(
        f"--crop is '{given}'. Give LEFT,TOP,RIGHT,BOTTOM as fractions of the frame from 0 to 1, with LEFT below RIGHT "
        "and TOP below BOTTOM: 0.25,0.25,0.75,0.75 keeps the middle. Or give pixels as WIDTHxHEIGHT+X+Y: "
        f"--crop {width}x{height}+{x}+{y} keeps {width} by {height} pixels, from x = {x} and y = {y}."
    )


def require_one_size(given: Given, sizes: Iterable[tuple[int, int]]) -> None:
    distinct = [f"{width} x {height}" for width, height in dict.fromkeys(sizes) if width]
    if _in_pixels(given) and len(distinct) > 1:
        raise PixlogitError(
            f"--crop is in pixels, but the photos have several sizes ({some_of(distinct, 3)}). Give it in fractions."
        )


def _in_pixels(given: Given) -> re.Match[str] | None:
    return _IN_PIXELS.fullmatch(given.replace(" ", "").lower()) if isinstance(given, str) else None


def _as_fractions(pixels: re.Match[str], photos: Iterable[Photo]) -> Crop:
    width, height, x, y = map(int, pixels.groups())
    for photo in photos:
        with suppress(Unreadable):
            frame = decode_to_show(content(photo), None, 64)
            if not (x < x + width <= frame.width and y < y + height <= frame.height):
                raise PixlogitError(
                    f"--crop {pixels[0]} does not lie within {photo.name}, which has {frame.width} x {frame.height}."
                )
            return x / frame.width, y / frame.height, (x + width) / frame.width, (y + height) / frame.height
    raise PixlogitError("--crop is in pixels, and no photo can be read to give the size of the frame.")
