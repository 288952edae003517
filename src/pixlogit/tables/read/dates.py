"""Dates as people and spreadsheets write them. A date becomes the days since 1970, usually in UTC."""

import re
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from pixlogit.tables.read.notation import Notation, Readings
from pixlogit.tables.read.spelling import lower_case

# How their names begin, in English and in the languages of other common spreadsheets.
_MONTH_STARTS = (
    "jan|ene feb|fév mar|mär|mrz apr|avr|abr may|mai jun|juin jul|juil aug|aoû|ago sep oct|okt nov dec|dez|déc|dic"
)
_MONTHS = {start: month for month, starts in enumerate(_MONTH_STARTS.split(), 1) for start in starts.split("|")}
_CLOCK = (
    r"(?:[t ,:]+(?<hour>\d\d?):(?<minute>\d\d)(?::(?<second>\d\d(?:\.\d+)?))? ?(?<half>am|pm)?"
    r" ?(?:z|utc|gmt)?(?:(?<sign>[+-])(?<ahead>\d\d??):?(?<minutes_ahead>\d\d)?)?)?$"
)
_NAME = rf"(?:{'|'.join(_MONTHS)})\pL*"
_WEEKDAY = r"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*[., ]+)?"
_YEAR = r"(?<year>\d{4}|\d\d)"
_YEAR_LAST = r"^(?<day>\d\d?)[-/.] ?(?<month>\d\d?)[-/.] ?" + _YEAR + _CLOCK
_PLAIN_SHAPES = (
    r"^(?<year>\d{4})[-/.年](?<month>\d\d?)[-/.月](?<day>\d\d?)日?" + _CLOCK,
    r"^(?<year>(?:19|20)\d\d)[-/](?<month>\d\d)(?<day>)" + _CLOCK,
    rf"{_WEEKDAY}(?<day>\d\d?)(?:st|nd|rd|th|\.)?[- /]?(?<month>{_NAME})[-., /]*" + _YEAR + _CLOCK,
    rf"{_WEEKDAY}(?<month>{_NAME})[-. ]+(?:(?<day>\d\d?)(?:st|nd|rd|th)?[-, ]+)?(?<year>\d{{4}})" + _CLOCK,
)
# These are dates only in a column of whole months: `Apr-23`, `2023 Apr`, `04/2023`, `2023-4`, `04/23`.
_MONTH_SHAPES = (
    rf"^(?<month>{_NAME})[-.,/'’ ]*{_YEAR}(?<day>){_CLOCK}",
    rf"^{_YEAR}[-./ ]*(?<month>{_NAME})\.?(?<day>){_CLOCK}",
    rf"^(?<month>\d\d?)[-/.](?<year>(?:19|20)\d\d)(?<day>){_CLOCK}",
    rf"^(?<year>(?:19|20)\d\d)[-/年m](?<month>\d\d?)月?(?<day>){_CLOCK}",
    rf"^(?<month>0\d|1[0-2])/(?<year>\d\d)(?<day>){_CLOCK}",
)
# These are dates only in a column that is known to hold dates.
_COMPACT = r"^(?<year>(?:19|20)\d\d)(?<month>\d\d)(?<day>\d\d)" + _CLOCK
_SERIALS = (3_000, 100_000)  # a spreadsheet's day numbers, from 1908 to 2173; a year is none
_SERIAL_OF_1970 = 25_569
_MICROSECONDS_A_DAY = 86_400e6


class Cycle(NamedTuple):
    names: list[str]
    table: NDArray[np.int64]  # for each day from 1970 on, until the cycle repeats

    def of(self, days: NDArray[np.floating]) -> NDArray[np.intp]:
        return self.table[np.floor(days).astype(np.intp) % len(self.table)]


_WEEKDAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday"
_MONTH_NAMES = "January February March April May June July August September October November December"
CYCLES = {
    "weekday": Cycle(_WEEKDAYS.split(), (np.arange(7) + 3) % 7),
    # Four years repeat exactly from 1901 to 2099.
    "month": Cycle(_MONTH_NAMES.split(), np.arange(1461).astype("M8[D]").astype("M8[M]").astype(np.int64) % 12),
}


def as_days(moments: pl.Series, local_time: bool = False) -> NDArray[np.float64]:
    if moments.dtype == pl.Date:
        return moments.to_physical().cast(pl.Float64).to_numpy()
    if local_time:
        moments = moments.dt.replace_time_zone(None)
    return moments.dt.epoch("us").cast(pl.Float64).to_numpy() / _MICROSECONDS_A_DAY


def date_text(days: float) -> str:
    try:
        return (datetime(1970, 1, 1) + timedelta(days=days)).date().isoformat()
    except OverflowError:
        return f"day {days:.0f}"


def _parts(text: pl.Series, shape: str) -> pl.DataFrame:
    return text.str.extract_groups(shape).struct.unnest()


def _moments(parts: pl.DataFrame, local_time: bool) -> pl.Series:
    def part(name: str) -> pl.Expr:
        return pl.col(name).cast(pl.Int64, strict=False)

    # Two digits stand for 1930 to 2029, as they do in Excel.
    year = part("year") + pl.when(part("year") < 30).then(2000).when(part("year") < 100).then(1900).otherwise(0)
    named = pl.col("month").str.extract("|".join(_MONTHS), 0).replace_strict(_MONTHS, default=None)
    day = pl.format("{}-{}-{}", year, part("month").fill_null(named), part("day").fill_null(1))
    half = pl.col("half")
    hour = pl.when(half.is_null()).then(part("hour")).otherwise(part("hour") % 12 + 12 * (half == "pm"))
    ahead = (60 * part("ahead") + part("minutes_ahead").fill_null(0)) * (1 - 2 * (pl.col("sign") == "-"))
    minutes = (60 * hour + part("minute")).fill_null(0) - (0 if local_time else ahead.fill_null(0))
    seconds = 60 * minutes + pl.col("second").cast(pl.Float64, strict=False).fill_null(0)
    clock = pl.duration(microseconds=(seconds * 1e6).round().cast(pl.Int64))
    return parts.select(day.str.to_datetime("%Y-%m-%d", time_unit="us", strict=False) + clock).to_series()


def _share(cells: pl.Series, shapes: Sequence[str]) -> float:
    any_shape = re.sub(r"\(\?<\w+>", "(?:", "|".join(shapes))
    return float(lower_case(cells).str.contains(any_shape).sum()) / len(cells)


def share_of_dates(cells: pl.Series) -> float:
    return _share(cells, [_YEAR_LAST, *_PLAIN_SHAPES])


def share_of_months(cells: pl.Series) -> float:
    return _share(cells, _MONTH_SHAPES)


def are_months(sample: pl.Series) -> bool:
    """Whether all the dates are whole months. `Apr-30` is more likely a day, and `07/10` beside `09/10` a mark."""
    readings = read_dates(sample, Notation(months=True))
    read = ~np.isnan(readings.under(False))
    days = [np.nan_to_num(one[read]).astype("M8[D]") for one in (readings.first, readings.second)]
    are_first_days = any((one == one.astype("M8[M]")).all() for one in days)
    short = sample.filter(~sample.str.contains(r"\d{4}|\d\W\d+\W\d"))
    years = short.str.extract(r"^(?:\d\d/|\D*)(\d\d)").drop_nulls().cast(pl.Int8, strict=False)
    are_marks = years.n_unique() == 1 and short.str.contains(r"^\d+/").any()
    return are_first_days and years.max() not in (29, 30, 31) and not are_marks


def read_dates(cells: pl.Series, notation: Notation) -> Readings:
    """With the day first, and with the month first."""
    distinct = cells.drop_nulls().unique()
    text = lower_case(distinct)
    parts = _parts(text, _YEAR_LAST)
    day_first = _moments(parts, notation.local_time)
    month_first = _moments(parts.rename({"day": "month", "month": "day"}), notation.local_time)
    serial = text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    serial = serial.set(~serial.is_between(*_SERIALS), None)
    milliseconds = ((serial - _SERIAL_OF_1970) * 86_400e3).round().cast(pl.Int64)
    either_way = milliseconds.cast(pl.Datetime("ms")).cast(pl.Datetime("us"))
    for shape in (*_PLAIN_SHAPES, _COMPACT, *(_MONTH_SHAPES if notation.months else ())):
        unread = (either_way.is_null() & day_first.is_null() & month_first.is_null()).arg_true()
        if len(unread):
            either_way = either_way.scatter(unread, _moments(_parts(text.gather(unread), shape), notation.local_time))

    def days(moments: pl.Series) -> NDArray[np.float64]:
        moments = moments.fill_null(either_way)
        return as_days(cells.replace_strict(distinct, moments, default=None, return_dtype=pl.Datetime("us")))

    return Readings(days(day_first), days(month_first))
