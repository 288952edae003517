"""Photos as arrays of samples, above all those of more than 8 bits, which Pillow's own conversion clips or darkens."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from pixlogit.support.errors import Unreadable

# The values that stand for black and white, for "integer" and for "float" samples.
IntensityRanges = Mapping[str, tuple[float, float]]

_USUAL: IntensityRanges = {"integer": (0.0, 65535.0), "float": (0.0, 1.0)}
_FAR = 3  # in ranges of the other values


@dataclass(frozen=True)
class Picture:
    samples: NDArray[Any]  # (height, width), or with 1 to 4 samples of which a second or fourth is alpha
    orientation: int | None = None
    profile: bytes | None = None
    white_is_zero: bool = False
    cmyk: bool = False  # the four samples are inks
    no_data: float | None = None


@dataclass(frozen=True)
class ValueSpan:
    """The values that one photo of over 8 bits holds."""

    kind: str
    low: float
    high: float


class IntensityRangeNeeded(Exception):
    """A photo of over 8 bits was met before its range had been chosen."""

    def __init__(self, span: ValueSpan) -> None:
        self.span = span


def choose_intensity_ranges(spans: Iterable[ValueSpan]) -> dict[str, tuple[float, float]]:
    """One range for all photos of a kind: the natural one if they fill a quarter of it, else their own."""
    by_kind: dict[str, list[ValueSpan]] = {}
    for span in spans:
        by_kind.setdefault(span.kind, []).append(span)
    ranges = {}
    for kind, group in sorted(by_kind.items()):
        low, high = _shared_range(group)
        top = 1.0 if kind == "float" and high <= 1 else 2.0 ** max(8, math.ceil(high).bit_length()) - 1
        if high == low or (low >= 0 and high - low >= top / 4):
            ranges[kind] = (0.0, top)
        else:
            # Rounded outward, so that one photo more or less seldom changes it.
            step = 2.0 ** math.floor(math.log2((high - low) / 4))
            ranges[kind] = (math.floor(low / step) * step, math.ceil(high / step) * step)
    return ranges


def _shared_range(spans: list[ValueSpan]) -> tuple[float, float]:
    """Less the few photos that reach far beyond all others, which would leave those in one shade of grey."""
    lows = np.sort([span.low for span in spans])
    highs = np.sort([span.high for span in spans])
    few = min(max(1, min(3, len(spans) // 10), len(spans) // 33), (len(spans) - 1) // 3)
    low = lows[few]
    high = highs[-1 - few]
    reach = 2 * (high - low) or np.inf
    return float(lows[lows >= low - reach].min()), float(highs[highs <= high + reach].max())


def _marks(values: NDArray[np.float32]) -> list[float]:
    """The lowest or the highest value, if it stands far from all others, as one that means "no data" does."""
    distinct = np.unique(values[:: len(values) // 100_000 + 1]).tolist()
    if len(distinct) < 10:
        return []
    reach = _FAR * (distinct[-2] - distinct[1])
    return [value for value in (distinct[0], distinct[-1]) if not distinct[1] - reach <= value <= distinct[-2] + reach]


def _extremes(values: NDArray[np.float32]) -> tuple[float, float]:
    """Less the odd hot pixel, which would flatten every photo."""
    low, high = np.quantile(values[:: len(values) // 1_000_000 + 1], [0.001, 0.999]).tolist()
    if high > low:
        values = values[(values >= 2 * low - high) & (values <= 2 * high - low)]
    return float(values.min()), float(values.max())


def to_image(picture: Picture, ranges: IntensityRanges | None) -> Image.Image:
    samples = np.atleast_3d(picture.samples)
    height, width, depth = samples.shape
    if picture.cmyk:
        return Image.frombytes("CMYK", (width, height), samples.tobytes())
    if samples.dtype == np.bool_:
        samples = samples * np.uint8(255)
    if samples.dtype != np.uint8:
        with np.errstate(over="ignore"):  # a mark for "no data" may be the largest float there is
            samples = _to_8_bits(samples, ranges, picture.no_data)
    if picture.white_is_zero:
        colours = 3 if depth >= 3 else 1
        samples = np.dstack([255 - samples[..., :colours], samples[..., colours:]])
    return Image.fromarray(samples[..., 0] if samples.shape[2] == 1 else samples)


def _to_8_bits(samples: NDArray[Any], ranges: IntensityRanges | None, no_data: float | None) -> NDArray[np.uint8]:
    kind = "float" if samples.dtype.kind == "f" else "integer"
    colour = samples[..., : 3 if samples.shape[2] >= 3 else 1].astype(np.float32)
    alpha = np.ones(samples.shape[:2], np.float32)
    if samples.shape[2] in (2, 4):
        opaque = 4095 if kind == "integer" and samples.max() <= 4095 else _USUAL[kind][1]
        alpha = np.clip(samples[..., -1] / opaque, 0, 1).astype(np.float32)
    elif no_data is not None:
        alpha[(colour == np.float32(no_data)).all(axis=2)] = 0
    counts = np.isfinite(colour) & (alpha > 0)[..., None]
    if not counts.any():
        raise Unreadable("no pixel has a value")
    for mark in _marks(colour[counts]):
        counts &= colour != mark
    span = ValueSpan(kind, *_extremes(colour[counts]))
    if ranges is None:
        raise IntensityRangeNeeded(span)
    low, high = ranges.get(kind, _USUAL[kind])
    if np.count_nonzero(counts & (np.abs(colour - (low + high) / 2) > 1.5 * (high - low))) > counts.sum() / 3:
        raise Unreadable(
            f"its {kind} values run from {span.low:g} to {span.high:g}, and the model expects {low:g} to {high:g}"
        )
    colour = (np.nan_to_num(colour, copy=False, nan=low).clip(low, high) - low) * (255 / (high - low))
    return np.dstack([np.rint(channel).astype(np.uint8) for channel in (colour, alpha * 255)])
