"""Times of day and lengths of time, as people and programs write them. Either becomes seconds."""

import re

import numpy as np
import polars as pl
from numpy.typing import NDArray

from pixlogit.tables.read.notation import Readings
from pixlogit.tables.read.spelling import lower_case

_DAY = 86_400
_CLOCK = (
    r"^(?:(?<days>-?\d+) ?(?:days?|d),? ?)?(?<sign>[+-])?(?<first>\d+)"
    r"(?:[:h](?<second>[0-5]\d)(?::(?<third>[0-5]\d))?(?<fraction>[.,]\d+)?)?"
    r" ?(?:(?<half>[ap])\.?m\.?|(?<hours>h|hrs|uhr))?$"
)
_UNITS = {
    "years?|yrs?|y": 365.25 * _DAY,
    "months?|mos?": 365.25 * _DAY / 12,
    "weeks?|wks?|w": 7 * _DAY,
    "days?|d": _DAY,
    "hours?|hrs?|h": 3600,
    "minutes?|mins?|m": 60,
    "seconds?|secs?|s": 1,
    "ms": 0.001,
}
# `1h 30m`, `2 days, 3 hours`, and ISO 8601's `PT1H30M`. No number here can have a mark between thousands.
_IN_WORDS = "^(?<sign>-)?p?" + "".join(
    rf"(?:t?(?<unit{place}>\d+(?:\.\d+|,\d\d?)?) ?(?:{names})\.?(?:,? and |,? ?))?"
    for place, names in enumerate(_UNITS)
) + "$"  # fmt: skip


def as_seconds(cells: pl.Series) -> NDArray[np.float64]:
    return cells.cast(pl.Duration("us")).dt.total_microseconds().cast(pl.Float64).to_numpy() / 1e6


def time_text(seconds: float) -> str:
    """As a spreadsheet shows `[h]:mm:ss`."""
    minutes, rest = divmod(round(abs(seconds), 6), 60)
    hours, minutes = divmod(int(minutes), 60)
    text = f"{hours}:{minutes:02}:{rest:09.6f}".rstrip("0").removesuffix(".")
    return f"-{text}" if seconds < 0 else text


def _number(name: str) -> pl.Expr:
    return pl.col(name).str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)


def _sign() -> pl.Expr:
    return pl.when(pl.col("sign") == "-").then(-1).otherwise(1)


def _on_a_clock(text: pl.Series, minutes_first: bool) -> pl.Series:
    half = pl.col("half")
    first = _number("first")
    second = _number("second")
    fraction = _number("fraction").fill_null(0)
    hours = pl.when(half.is_null()).then(first).when(first <= 12).then(first % 12 + 12 * (half == "p"))
    two_parts = pl.col("third").is_null() & half.is_null() & pl.col("hours").is_null() & pl.col("days").is_null()
    seconds = (
        pl.when(second.is_null() & half.is_null())
        .then(None)
        .when(two_parts & (pl.col("fraction").is_not_null() | minutes_first))
        .then(60 * first + second + fraction)
        .otherwise(3600 * hours + 60 * second.fill_null(0) + _number("third").fill_null(0) + fraction)
    )
    parts = text.str.extract_groups(_CLOCK).struct.unnest()
    return parts.select(_DAY * _number("days").fill_null(0) + _sign() * seconds).to_series()


def _in_words(text: pl.Series) -> pl.Series:
    terms = [_number(f"unit{place}") * size for place, size in enumerate(_UNITS.values())]
    total = pl.when(pl.coalesce(terms).is_not_null()).then(_sign() * pl.sum_horizontal(terms))
    text = text.str.replace(r"(\d ?y[a-z]*,? ?\d+ ?)m\b", "${1}mo")  # after years, `m` is months
    return text.str.extract_groups(_IN_WORDS).struct.unnest().select(total).to_series()


def share_of_times(cells: pl.Series) -> float:
    any_shape = re.sub(r"\(\?<\w+>", "(?:", f"{_CLOCK}|{_IN_WORDS}")
    text = lower_case(cells)
    return float((text.str.contains(any_shape) & text.str.contains(r"[:a-z]")).sum()) / len(cells)


def read_times(cells: pl.Series) -> Readings:
    """With `12:30` as hours and minutes, and as minutes and seconds."""
    distinct = cells.drop_nulls().unique()
    text = lower_case(distinct)
    in_words = _in_words(text)
    both = (_on_a_clock(text, minutes_first).fill_null(in_words) for minutes_first in (False, True))
    return Readings(
        *(cells.replace_strict(distinct, r, default=None, return_dtype=pl.Float64).to_numpy() for r in both)
    )


def time_convention(readings: Readings) -> str:
    """Hours come first, as in a spreadsheet, unless the hours show only once they are full: `59:30`, `1:02:10`."""
    short = readings.ambiguous
    long = readings.first[readings.first == readings.second]
    if len(short) and len(long) and readings.second[short].max() < 3600:
        as_hours = np.median(readings.first[short])
        as_minutes = np.median(readings.second[short])
        return "m:s" if np.median(long) ** 2 < as_hours * as_minutes or long.max() < as_hours / 2 else "h:m"
    return "h:m"
