"""The picture that a TIFF's tags describe."""

import io
from typing import Any

import numpy as np
import tifffile
from numpy.typing import NDArray
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC

from pixlogit.photos.read.formats import RAW, check_size
from pixlogit.photos.read.high_bit_depth import Picture
from pixlogit.support.errors import Unreadable

_ORIENTATION = 274
_NO_DATA = 42113
_DNG_VERSION = 50706
_GREYS = (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE)
_DECODED_TO_RGB = (COMPRESSION.JPEG, COMPRESSION.APERIO_JP2000_YCBC)
_SENSOR_DATA = (PHOTOMETRIC.CFA, PHOTOMETRIC.LINEAR_RAW)


def read_tiff(data: bytes) -> Picture | None:
    """None for Lab, and for YCbCr that is stored as such. Pillow knows those colour spaces."""
    with tifffile.TiffFile(io.BytesIO(data)) as tiff:
        page = _main_page(tiff, data)
        check_size(page.imagewidth, page.imagelength)
        kind = page.photometric
        if kind == PHOTOMETRIC.YCBCR and page.compression in _DECODED_TO_RGB and page.planarconfig == 1:
            kind = PHOTOMETRIC.RGB
        if kind in (PHOTOMETRIC.YCBCR, PHOTOMETRIC.CIELAB) or page.compression == COMPRESSION.OJPEG:
            return None
        if kind not in (*_GREYS, PHOTOMETRIC.RGB, PHOTOMETRIC.PALETTE, PHOTOMETRIC.SEPARATED):
            raise Unreadable(f"its colour space, {getattr(kind, 'name', kind)}, is not one that pixlogit reads")
        if page.dtype is None or page.dtype.kind == "c":
            raise Unreadable("its samples are not plain numbers")
        channels = _channels(tiff, page) if page.samplesperpixel == 1 else []
        if len(channels) > 1:
            samples = _in_colour(np.dstack(channels))
        else:
            samples = _colour_and_alpha(_samples(page, page), page, kind)
        orientation = page.tags.valueof(_ORIENTATION) or tiff.pages.first.tags.valueof(_ORIENTATION)
        return Picture(
            samples,
            orientation,
            page.iccprofile,
            white_is_zero=kind == PHOTOMETRIC.MINISWHITE,
            cmyk=kind == PHOTOMETRIC.SEPARATED,
            no_data=float(page.nodata) if _NO_DATA in page.tags else None,
        )


def _main_page(tiff: tifffile.TiffFile, data: bytes) -> Any:
    """The first page, or the largest picture in the file if that is only a preview."""
    first = tiff.pages.first
    pages: list[Any] = [first, *(first.pages or ())]
    if first.is_reduced:
        pages += tiff.pages[1:8]
    if data[8:10] == b"CR" or _DNG_VERSION in first.tags or any(page.photometric in _SENSOR_DATA for page in pages):
        raise Unreadable(RAW)
    pictures = [page for page in pages if not page.is_mask] or [first]
    return max(pictures, key=lambda page: page.imagewidth * page.imagelength)


def _channels(tiff: tifffile.TiffFile, page: Any) -> list[NDArray[Any]]:
    """Where ImageJ, OME or the like calls pages channels, those of the first slice and moment."""
    series = tiff.series[0]
    if "C" not in series.axes or series.keyframe.offset != page.offset:
        return []
    axis = series.axes.index("C")
    stack = series.shape[: series.axes.index("Y")]
    if axis >= len(stack):
        return []
    _check_channels(stack[axis])
    places = [channel * int(np.prod(stack[axis + 1 :])) for channel in range(stack[axis])]
    if series.is_truncated:  # ImageJ may write tags for the first page alone
        return list(series.asarray().reshape(-1, *page.shape)[places])
    pages = [series[place] for place in places]
    if any(one is None or one.parent is not tiff for one in pages):
        raise Unreadable("its tags say that some of its channels are in other files")
    return [_samples(one, page) for one in pages]


def _check_channels(count: int) -> None:
    if count > 3:
        raise Unreadable(f"it has {count} channels, and a picture has room for 3: save the ones that matter")


def _samples(page: Any, like: Any) -> NDArray[Any]:
    """(height, width, samples), of the first slice of a volume."""
    if like.photometric in _GREYS:
        _check_channels(like.samplesperpixel - _has_alpha(like))
    samples = np.moveaxis(page.asarray(squeeze=False, maxworkers=1)[:, 0], 0, 2)
    samples = samples.reshape(*samples.shape[:2], -1)
    if like.photometric != PHOTOMETRIC.PALETTE and np.ndim(like.bitspersample) == 0 and like.bitspersample < 8:
        return samples.astype(np.uint8) * np.uint8(255 // (2**like.bitspersample - 1))
    return samples


def _has_alpha(page: Any) -> bool:
    # RGB with a fourth sample and no word on it is how older programs wrote alpha.
    undeclared = not page.extrasamples and (page.photometric, page.samplesperpixel) == (PHOTOMETRIC.RGB, 4)
    return undeclared or any(extra != EXTRASAMPLE.UNSPECIFIED for extra in page.extrasamples)


def _in_colour(bands: NDArray[Any]) -> NDArray[Any]:
    """Two bands become red and green. Blue repeats the second, so that no value is made up."""
    return bands[..., [0, 1, 1]] if bands.shape[2] == 2 else bands


def _colour_and_alpha(samples: NDArray[Any], page: Any, kind: int) -> NDArray[Any]:
    if kind == PHOTOMETRIC.SEPARATED:
        if samples.shape[2] - len(page.extrasamples) != 4 or samples.dtype.kind != "u":
            raise Unreadable("its inks are not CMYK")
        return (samples[..., :4] >> 8 * (samples.itemsize - 1)).astype(np.uint8)
    extras = list(page.extrasamples) or [EXTRASAMPLE.UNASSALPHA]
    place = next((index for index, extra in enumerate(extras, -len(extras)) if extra != EXTRASAMPLE.UNSPECIFIED), -1)
    alpha = samples[..., [place]] if _has_alpha(page) else None
    if kind == PHOTOMETRIC.PALETTE:
        colours = page.colormap >> 8 if page.colormap.max() > 255 else page.colormap
        colour = colours.T.astype(np.uint8)[samples[..., 0].astype(np.uint16)]
    elif kind == PHOTOMETRIC.RGB:
        colour = samples[..., :3]
    else:
        colour = _in_colour(samples if alpha is None else np.delete(samples, place, axis=2))
    if alpha is None:
        return colour
    if extras[place] == EXTRASAMPLE.ASSOCALPHA:  # the colours were multiplied by it
        opaque = 1.0 if alpha.dtype.kind == "f" else np.iinfo(alpha.dtype).max
        plain = colour * (opaque / np.where(alpha > 0, alpha, opaque)).astype(np.float32)
        colour = plain if alpha.dtype.kind == "f" else plain.clip(0, opaque).astype(colour.dtype)
    return np.dstack([colour, alpha])
