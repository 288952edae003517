"""What a column holds, judged from its cells and its name. The label plays no part."""

import re

import numpy as np
import polars as pl

from pixlogit.data.tables.column import Amounts, Column
from pixlogit.data.tables.dates import share_of_dates
from pixlogit.data.tables.numbers import VARIED, WrittenNumbers, looks_plain, share_of_numbers
from pixlogit.data.tables.spelling import BLANKS_AMONG_AMOUNTS, level_keys, spread
from pixlogit.data.tables.times import share_of_times

AMOUNTS = ("number", "date", "time")
USED = (*AMOUNTS, "category")
LEFT_OUT = ("identifier", "free text", "unreadable", "constant", "empty")

_ID_WORDS = {"id", "uid", "uuid", "guid", "identifier", "ssn", "mrn", "rowname", "rownames"}
SUBJECTS = "customer|client|patient|user|account|subject|participant|member|employee|student|person|household"
_SERIALS = "order|invoice|ticket|serial|record|case|policy|loan|phone|row|transaction|session|claim|item"
_ID_NAME = re.compile(
    rf"({SUBJECTS})(id|no|nr|num|number|code|key|ref|name)?|({_SERIALS})(id|no|nr|number|names)|obs|unnamed0|column1"
)
# An ID with this many rows for each value names a shop or a region, from which there is something to learn.
_ROWS_PER_LEVEL = 100
FEW_LEVELS = 20
_LONG = 50_000  # rows


def name_words(name: str) -> list[str]:
    """`customerID` and `customer_id` both give "customer" and "id"."""
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def named_like_an_id(name: str) -> bool:
    words = name_words(name)
    ends = {*words[:1], *words[-1:]}
    return bool(ends & _ID_WORDS or _ID_NAME.fullmatch("".join(words)))


def guess_kind(column: Column) -> str:
    dtype = column.cells.dtype
    if dtype == pl.Enum:
        return _kind_of_words(column)
    if dtype.is_temporal():
        kind = "date" if dtype in (pl.Date, pl.Datetime) else "time"
        return _unless_constant(column.amounts(kind), kind)
    if dtype.is_numeric() or (looks_plain(column.text) and _mostly_read(column, "number")):
        return _kind_of_numbers(column)
    # The sample only spares the work of reading a long column in a way that cannot fit it.
    sample = spread(column.text)
    sample = sample.filter(~level_keys(sample).is_in(BLANKS_AMONG_AMOUNTS))
    with_digits = sample.filter(sample.str.contains(r"\d"))
    if with_digits.is_empty():
        return _kind_of_words(column)
    if column.lists_choices or _are_ratios(sample):
        return "category"
    if share_of_dates(with_digits) > 0.4 and _mostly_read(column, "date"):
        return _unless_constant(column.amounts("date"), "date")
    numeric = share_of_numbers(with_digits) > 0.4 and not (len(column.text) > _LONG and _are_codes(with_digits))
    timed = share_of_times(with_digits) > 0.4 and _mostly_read(column, "time")
    # `45 min` throughout is a number with its unit.
    if timed and (not numeric or len(column.amounts("time").strays) < len(column.amounts("number").strays)):
        return _unless_constant(column.amounts("time"), "time")
    if numeric and _mostly_read(column, "number"):
        return _kind_of_numbers(column)
    kind = _kind_of_words(column)
    return "unreadable" if kind in LEFT_OUT[:2] and _looks_like_amounts(column.name, sample) else kind


def _are_codes(sample: pl.Series) -> bool:
    """The likes of `C1042`, of which none reads as a number."""
    written = WrittenNumbers(sample)
    readings = written.read(written.notation())
    return bool(np.isnan(readings.first).all() and np.isnan(readings.second).all())


def _are_ratios(sample: pl.Series) -> bool:
    """A few of the likes of `70:30` and `60:40`."""
    if sample.n_unique() >= VARIED or not sample.str.contains(r"^\d\d?:\d\d?$").all():
        return False
    return bool(sample.str.contains(r"^[3-9]\d:[1-9]").any())


def _mostly_read(column: Column, kind: str) -> bool:
    amounts = column.amounts(kind)
    exact = np.delete(amounts.values, column.bounded) if kind == "number" else amounts.values
    exact = exact[~np.isnan(exact)]
    read = int(np.count_nonzero(~np.isnan(amounts.values)))
    if len(exact) >= 19 * (len(amounts.strays) + read - len(exact)):
        return read > 0
    # Many different amounts beside limits, or beside a few words such as "unknown", are amounts as well.
    different = len(np.unique(exact))
    if different < VARIED:
        return False
    strays = level_keys(column.text.gather(amounts.strays))
    if len(strays) <= read / 19:
        return True
    if different < 2 * FEW_LEVELS:
        return read >= len(strays) and strays.n_unique() <= 3
    return strays.n_unique() <= 3 or (
        strays.n_unique() < different / 4 and strays.str.contains(r"\d").sum() <= read / 19
    )


def _looks_like_amounts(name: str, sample: pl.Series) -> bool:
    """Measurements in a notation that we cannot read. Codes have long runs of digits, or letters all over."""
    if named_like_an_id(name):
        return False
    shapes = sample.str.to_lowercase().str.replace_all(r"\d+([.,]\d+)*", "#")
    few_shapes = shapes.value_counts(sort=True)["count"].head(12).sum() >= 0.7 * len(sample)
    measured = sample.str.contains(r"^(\S{1,4} ?)?-?\d+[.,]\d+([^\d.@]|$)|^\W*\d{1,6}([^\d-]|-\d{1,3}\b|$)|\p{Sc}")
    measured &= ~sample.str.contains(r"^\W*(\d+[ ()-]+){2,}\d{3,}")  # a telephone number
    one_width = sample.str.len_chars().n_unique() == 1 and not sample.str.contains(r"[\s.,/]").any()
    written_out = sample.str.contains(r"[\W]").sum() >= 0.3 * len(sample)
    return few_shapes and written_out and not one_width and measured.sum() >= 0.8 * len(sample)


def _unless_constant(amounts: Amounts, kind: str) -> str:
    blank = np.isnan(amounts.values)
    if blank.all():
        return "empty"
    # One value beside blanks is a ticked box.
    return kind if blank.any() or np.ptp(amounts.values) > 0 else "constant"


def _kind_of_numbers(column: Column) -> str:
    amounts = column.amounts("number")
    kind = _unless_constant(amounts, "number")
    values = amounts.values[~np.isnan(amounts.values)]
    if kind != "number" or (values != np.rint(values)).any():
        return kind
    padded = column.cells.dtype == pl.String and column.cells.str.contains(r"^\s*0[0-9]+\s*$").any()
    if padded and not len(amounts.strays):
        return _kind_of_words(column)
    if amounts.notation.currency or amounts.notation.unit:
        return "number"
    if named_like_an_id(column.name) and len(np.unique(values)) > min(FEW_LEVELS, 0.9 * len(values)):
        return "identifier" if len(values) < _ROWS_PER_LEVEL * len(np.unique(values)) else "category"
    # A row counter. A short run that starts higher up may well be years or ages.
    counts_rows = len(values) >= (20 if values.min() in (0, 1) else 150)
    if counts_rows and 0.9 * len(values) < np.ptp(values) < 1.2 * len(values):
        return "identifier" if len(np.unique(values)) >= 0.98 * len(values) else "number"
    return "number"


def _kind_of_words(column: Column) -> str:
    filled = column.text.count()
    # A million different names are not worth sorting into levels.
    if filled < 10_000 or column.distinct < 0.9 * filled:
        words = column.words
        filled, count = int((words.codes >= 0).sum()), len(words.names)
        if count == 0:
            return "empty"
        if count == 1 and filled == len(words.codes):
            return "constant"
        names = pl.Series(words.names)
        seen_once = int((np.bincount(words.codes + 1)[1:] == 1).sum())
    else:
        names, count, seen_once = column.text, column.distinct, column.distinct
    length = np.median(spread(names).str.count_matches(r"\S+").to_numpy())
    declared = column.cells.dtype == pl.Enum
    many = count > FEW_LEVELS and not declared
    if count > filled * (0.4 if many else 0.9) and count >= 8:
        return "free text" if length >= 3 else "identifier"
    if declared:
        return "category"
    if length >= 4 and seen_once > max(FEW_LEVELS, count / 2):  # remarks, among many a "no comment"
        return "free text"
    if many and named_like_an_id(column.name) and filled < _ROWS_PER_LEVEL * count:
        return "identifier"
    return "category"
