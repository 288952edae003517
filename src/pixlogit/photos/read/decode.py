"""The one path from a photo's bytes to upright 8-bit sRGB, for training and prediction alike."""

import io
import math
import struct
import threading
import zlib
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from importlib import import_module
from typing import Any

import numpy as np
from PIL import Image, ImageCms

from pixlogit.photos.read.formats import JPEG_END, check_size, format_of
from pixlogit.photos.read.high_bit_depth import (
    IntensityRangeNeeded,
    IntensityRanges,
    Picture,
    choose_intensity_ranges,
    to_image,
)
from pixlogit.photos.read.netpbm import read_16_bit_netpbm
from pixlogit.support.errors import Unreadable

Crop = tuple[float, float, float, float]  # left, top, right, bottom, in fractions of the upright frame
WHOLE: Crop = (0.0, 0.0, 1.0, 1.0)

# Mid grey, because drawings in black and drawings in white both show on it.
_BACKGROUND = (128, 128, 128)
# A frame may be reduced cheaply until it is this many times the size that is finally needed.
_MARGIN = 3
# Named one by one, since `Image.open` goes by a list of formats and a limit of size that belong to the host program.
_READERS = {
    "JPEG": ("PIL.JpegImagePlugin", "JpegImageFile"),
    "PNG": ("PIL.PngImagePlugin", "PngImageFile"),
    "WEBP": ("PIL.WebPImagePlugin", "WebPImageFile"),
    "GIF": ("PIL.GifImagePlugin", "GifImageFile"),
    "BMP": ("PIL.BmpImagePlugin", "BmpImageFile"),
    "PNM": ("PIL.PpmImagePlugin", "PpmImageFile"),
    "TIFF": ("PIL.TiffImagePlugin", "TiffImageFile"),
    "AVIF": ("PIL.AvifImagePlugin", "AvifImageFile"),
    "HEIF": ("pillow_heif", "HeifImageFile"),
}
_FILLERS = (b"", b"\x55\xaa" * 256)
_ORIENTATION_TAG = 274
_MAX_TEXT_LENGTH = 1_000_000
_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
# Photos above this size are decoded one at a time, so that memory does not grow with the number of cores.
_HUGE_PIXELS = 40_000_000
_one_at_a_time = threading.Lock()


@dataclass(frozen=True)
class Frame:
    image: Image.Image  # upright, RGB, cropped, and perhaps reduced
    width: int  # of the whole upright photo
    height: int
    format: str
    reduced: bool = False


def decode(source: Any, ranges: IntensityRanges | None, crop: Crop = WHOLE, side: int | None = None) -> Frame:
    """Given the `side` to which the crop will be resized, a large photo is decoded at reduced scale."""
    enough = side and math.ceil(_MARGIN * side / min(crop[2] - crop[0], crop[3] - crop[1]))
    try:
        frame = _decode_to_the_end(source, ranges, enough)
    except (Unreadable, IntensityRangeNeeded):
        raise
    except (Image.DecompressionBombError, Image.DecompressionBombWarning) as error:
        raise Unreadable("it has more pixels than Pillow's MAX_IMAGE_PIXELS allows in this format") from error
    except MemoryError as error:
        raise Unreadable("there is not enough memory to decode it") from error
    except Exception as error:  # on broken files the decoders raise errors of every type
        raise Unreadable(f"damaged: {' '.join(str(error).split())}") from error
    if crop == WHOLE:
        return frame
    return replace(frame, image=cut(frame.image, crop_box(crop, *frame.image.size)))


def decode_to_show(source: Any, ranges: IntensityRanges | None, side: int, crop: Crop = WHOLE) -> Frame:
    """At least about that large. Until the ranges are known, a photo of over 8 bits is shown by its own."""
    try:
        return decode(source, ranges, crop, side // _MARGIN)
    except IntensityRangeNeeded as needed:
        return decode(source, choose_intensity_ranges([needed.span]), crop, side // _MARGIN)


def cut(image: Image.Image, box: tuple[int, int, int, int]) -> Image.Image:
    """As `Image.crop`, which would apply the host program's limit of size."""
    return image.resize((box[2] - box[0], box[3] - box[1]), Image.Resampling.NEAREST, box)


def crop_box(crop: Crop, width: int, height: int) -> tuple[int, int, int, int]:
    """The nearest whole pixels, at least one in each direction."""
    left = min(int(crop[0] * width + 0.5), width - 1)
    top = min(int(crop[1] * height + 0.5), height - 1)
    return left, top, max(int(crop[2] * width + 0.5), left + 1), max(int(crop[3] * height + 0.5), top + 1)


def _decode_to_the_end(source: Any, ranges: IntensityRanges | None, enough: int | None) -> Frame:
    """Some phones leave out a JPEG's end marker. It is whole all the same if nothing that follows changes a pixel."""
    try:
        return _decode(source, ranges, enough)
    except OSError:
        if not isinstance(source, bytes) or format_of(source) != "JPEG":
            raise
        first, second = (_decode(source + filler + JPEG_END, ranges, enough) for filler in _FILLERS)
        if first.image.tobytes() != second.image.tobytes():
            raise
        return first


def _decode(source: Any, ranges: IntensityRanges | None, enough: int | None) -> Frame:
    kind = format_of(source) if isinstance(source, bytes) else None
    opened = _open(source, kind)
    width, height = opened.samples.shape[1::-1] if isinstance(opened, Picture) else opened.size
    check_size(width, height)
    if enough and kind == "JPEG" and isinstance(opened, Image.Image):
        opened.draft(None, (enough, enough))
    pixels = opened.width * opened.height if isinstance(opened, Image.Image) else width * height
    with _one_at_a_time if pixels > _HUGE_PIXELS else nullcontext():
        if isinstance(opened, Image.Image):
            image, orientation, profile = _loaded(opened, source if kind == "PNG" else b"", ranges)
            width, height = image.size if kind == "TIFF" else (width, height)
        else:
            image = to_image(opened, ranges)
            orientation = opened.orientation
            profile = opened.profile
        if kind == "BMP" and image.mode == "RGBA" and image.getchannel("A").getbbox() is None:
            image = image.convert("RGB")  # its writer never set the fourth byte, and Windows shows it as opaque
        image = _opaque(image)
        if enough and (factor := min(image.size) // enough) > 1:
            image = image.reduce(factor)
        image = _in_srgb(image, profile)
        if orientation in _UPRIGHT:
            image = image.transpose(_UPRIGHT[orientation])
    reduced = image.width * image.height < width * height
    if orientation in (5, 6, 7, 8):  # it lay on its side
        return Frame(image, height, width, kind or "", reduced)
    return Frame(image, width, height, kind or "", reduced)


def _open(source: Any, kind: str | None) -> Image.Image | Picture:
    if isinstance(source, Image.Image):
        return source
    if isinstance(source, np.ndarray):
        return _from_array(source)
    if kind == "TIFF":
        from pixlogit.photos.read.tiff import read_tiff

        if picture := read_tiff(source):
            return picture
    if kind == "PNM" and (picture := read_16_bit_netpbm(source)):
        return picture
    module, reader = _READERS[kind or ""]
    return getattr(import_module(module), reader)(io.BytesIO(_without_long_texts(source) if kind == "PNG" else source))


def _loaded(
    image: Image.Image, png: bytes, ranges: IntensityRanges | None
) -> tuple[Image.Image, int | None, bytes | None]:
    """In 8 bits, with its orientation and its colour profile."""
    image.load()  # Pillow turns a TIFF upright here, and drops its orientation
    orientation = None
    profile = image.info.get("icc_profile")
    with suppress(SyntaxError, ValueError, struct.error):  # broken EXIF spoils no pixel
        orientation = image.getexif().get(_ORIENTATION_TAG)
    if image.mode.startswith(("I", "F")):
        image = to_image(Picture(np.asarray(image), no_data=image.info.get("transparency")), ranges)
    elif png[24:25] == bytes([16]):  # bits a sample: of colour, Pillow keeps only the high bytes
        import imagecodecs

        image = to_image(Picture(imagecodecs.png_decode(_without_long_texts(png))), ranges)
    return image, orientation, profile


def _without_long_texts(png: bytes) -> bytes:
    """Pillow takes a PNG for an attack if a text in it unpacks to over 1 MB, which no chunk under 1 kB can."""
    kept = []
    start = 0
    index = 8
    while index + 8 <= len(png):
        length, name = struct.unpack_from(">I4s", png, index)
        end = index + 12 + length
        if name in (b"zTXt", b"iTXt") and length > 1000 and _unpacks_to_much(png[index + 8 : end - 4]):
            kept.append(png[start:index])
            start = end
        index = end
    return b"".join([*kept, png[start:]])


def _unpacks_to_much(chunk: bytes) -> bool:
    packed = chunk[chunk.find(b"\0x") + 1 :]  # zlib's data starts with an x
    with suppress(zlib.error):
        return len(zlib.decompressobj().decompress(packed, _MAX_TEXT_LENGTH)) == _MAX_TEXT_LENGTH
    return False


def _from_array(array: np.ndarray) -> Picture:
    if array.ndim not in (2, 3) or not 1 <= np.atleast_3d(array).shape[2] <= 4 or array.dtype.kind not in "buif":
        raise Unreadable(f"a {array.dtype} array of shape {array.shape} is not height x width (x 3 or 4)")
    if array.dtype.kind == "i" and array.itemsize == 8:
        raise Unreadable("an int64 array does not say how bright white is: convert it to uint8 or uint16")
    return Picture(array)


def _opaque(image: Image.Image) -> Image.Image:
    if not image.has_transparency_data:
        return image if image.mode in ("RGB", "L", "CMYK") else image.convert("RGB")
    image = image.convert("RGBA")
    flat = Image.new("RGB", image.size, _BACKGROUND)
    flat.paste(image, mask=image)
    return flat


def _in_srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    transform = _transform(profile, image.mode) if profile else None
    if transform is not None:
        return transform.apply(image)
    return image if image.mode == "RGB" else image.convert("RGB")


@lru_cache(maxsize=16)
def _transform(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """None for sRGB itself, and for a profile that is broken or does not fit, which viewers also ignore."""
    try:
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        if (source.profile.profile_description or "").startswith("sRGB IEC61966"):
            return None
        # Without its one-pixel cache, a transform can be shared by threads.
        return ImageCms.buildTransform(
            source, ImageCms.createProfile("sRGB"), mode, "RGB", flags=ImageCms.Flags.NOCACHE
        )
    except (OSError, ImageCms.PyCMSError):
        return None
