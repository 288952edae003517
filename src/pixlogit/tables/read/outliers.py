"""Values that lie far from all the others: typing slips, hot pixels, and codes such as -999."""

import re
from dataclasses import dataclass

import numpy as np

from pixlogit.support.arrays import Floats, Indices

# Distances are in multiples of the range of the other values.
_FAR = 3
_VERY_FAR = 10
_ABSURD = 100
_MIN_VALUES = 20
# What surveys, loggers and databases write for "not known".
_CODE = re.compile(r"-?(9+[5-9]?|9{2,}\.9+|8{3,}|7{3,}|3276[78]|65535|214748364[78]|4294967295)")
# These are codes only where they repeat.
_REPEATED_CODE = re.compile(r"-?(66|77|88|(\d)\2{2,}|9{2,}\d)")
_MAX_CODES = 8  # at each end


@dataclass(frozen=True)
class Outliers:
    low: float  # the range of the ordinary values
    high: float
    apart: tuple[float, ...] = ()  # far values that stand for something, as they look like a code or often repeat
    far: tuple[float, ...] = ()  # the other far values
    no_amounts: tuple[float, ...] = ()  # those of either sort that cannot be a measurement


def _ordinary_range(distinct: Floats, counts: Indices, most_share: float, gap: float = _FAR) -> tuple[float, float]:
    """From the middle outward, up to the first wide gap that has at most this share of the values beyond it."""
    distinct = distinct.astype(np.float64)
    last = len(distinct) - 1
    if last < 2:
        return float(distinct[0]), float(distinct[-1])
    # The middle half of the distinct values, since most of a column may be one value, such as zero.
    start = min((last + 3) // 4, last // 2)
    stop = max(3 * last // 4, (last + 1) // 2)
    gaps = np.diff(distinct)
    below = np.cumsum(counts)[:-1]
    index = np.arange(last)
    most = most_share * counts.sum()
    upward = (index >= stop) & (index > 0) & (counts.sum() - below <= most)
    downward = (index < start) & (index < last - 1) & (below <= most)
    # Each side is measured against all that lies within the other's limit, which takes a second round.
    low = distinct[min(start, stop - 1)]
    high = distinct[max(stop, start + 1)]
    for _ in range(2):
        wide_up = np.flatnonzero(upward & (gaps > gap * (distinct[:-1] - low)))
        wide_down = np.flatnonzero(downward & (gaps > gap * (high - distinct[1:])))
        low = distinct[wide_down[-1] + 1 if len(wide_down) else 0]
        high = distinct[wide_up[0] if len(wide_up) else -1]
    return float(low), float(high)


def _is_like_a_code(value: float, count: int) -> bool:
    text = f"{value:.15g}"
    return bool(_CODE.fullmatch(text) or (count > 1 and _REPEATED_CODE.fullmatch(text)))


def find_outliers(values: Floats, may_be_coded: bool) -> Outliers:
    """For a column, whose blanks are NaN. The label plays no part."""
    values = values[~np.isnan(values)]
    if len(values) < _MIN_VALUES:
        return Outliers(-np.inf, np.inf)
    distinct, counts = np.unique(values, return_counts=True)
    ends = np.r_[: min(_MAX_CODES, len(distinct)), -min(_MAX_CODES, len(distinct)) : 0]
    count = dict(zip(distinct[ends].tolist(), counts[ends], strict=True))
    codes = [value for value in count if may_be_coded and _is_like_a_code(value, count[value])]
    repeated = [value for value in distinct[[0, -1]].tolist() if count[value] >= max(3, 0.005 * len(values))]
    few = min(0.1, max(0.02, 3 / len(values)))

    def distance(value: float, without: list[float]) -> float:
        others = ~np.isin(distinct, without)
        low, high = _ordinary_range(distinct[others], counts[others], few) if others.any() else (0.0, 0.0)
        if high == low:
            return 0.0
        if value in codes and value < 0 <= low and count[value] > 1:
            return np.inf
        return max(low - value, value - high) / (high - low)

    far_codes = [value for value in codes if distance(value, codes) > _FAR]
    apart = {*far_codes, *(value for value in repeated if distance(value, [value, *far_codes]) > _VERY_FAR)}
    others = ~np.isin(distinct, list(apart))
    low, high = _ordinary_range(distinct[others], counts[others], few)
    reach = _ABSURD * (high - low)
    absurd = distinct[(distinct != 0) & ((distinct < low - reach) | (distinct > high + reach))].tolist()
    # More than a few may lie beyond a very wide gap, as when some were typed in grams and the rest in kilograms.
    inner_low, inner_high = _ordinary_range(distinct[others], counts[others], 0.1, _VERY_FAR)
    low = max(low, inner_low)
    high = min(high, inner_high)
    beyond = distinct[(distinct < low) | (distinct > high)].tolist()
    return Outliers(
        low,
        high,
        tuple(sorted(apart)),
        tuple(value for value in beyond if value not in apart),
        tuple(sorted({*far_codes, *absurd})),
    )
