"""What a column holds, judged from its cells and its name. The label plays no part.

There is a recogniser for each way of writing a column. The first that gives a kind wins.
"""

import re

import numpy as np
import polars as pl

from pixlogit.core.yes_no import are_yes_and_no
from pixlogit.tables.read.column import Amounts, Column
from pixlogit.tables.read.dates import share_of_dates, share_of_months
from pixlogit.tables.read.numbers import VARIED, WrittenNumbers, looks_plain, share_of_numbers
from pixlogit.tables.read.spelling import level_keys, spread
from pixlogit.tables.read.times import share_of_times

AMOUNTS = ("number", "date", "time")
USED = (*AMOUNTS, "category")
LEFT_OUT = ("identifier", "free text", "unreadable", "constant", "empty")

_ID_WORDS = {"id", "uid", "uuid", "guid", "identifier", "ssn", "mrn", "rowname", "rownames"}
SUBJECTS = "customer|client|patient|user|account|subject|participant|member|employee|student|person|household"
_SERIALS = "order|invoice|ticket|serial|record|case|policy|loan|phone|row|transaction|session|claim|item"
_ID_NAME = re.compile(
    rf"({SUBJECTS})(id|no|nr|num|number|code|key|ref|name)?|({_SERIALS})(id|no|nr|number|names)|obs|unnamed0|column1"
)
_PERSONAL_NAME = re.compile(
    rf"\b((first|last|given|family|middle|maiden|full|sur|fore|nick|user|vor|nach|f|l|{SUBJECTS}) ?names?"
    r"|pr[eé]nom|apellidos?|e ?mail( address)?)$"
)
_CAPITALISED_NAME = r"^\p{Lu}[\p{L}.'-]+,?( \p{Lu}[\p{L}.'-]*){1,2}$"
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


def _declared(column: Column) -> str | None:
    """By the type that a workbook or a frame gives it."""
    dtype = column.cells.dtype
    if dtype.is_temporal():
        kind = "date" if dtype in (pl.Date, pl.Datetime) else "time"
        return _unless_constant(column.amounts(kind), kind)
    if dtype.is_numeric():
        return _kind_of_numbers(column)
    return _kind_of_words(column) if dtype == pl.Enum else None


def _months(column: Column) -> str | None:
    """Before the numbers, since `04.2023` looks like one."""
    has_decimals = column.sample.str.contains(r"^-?\d+\.\d{1,3}$").any()
    may_fit = column.sample.head(20).str.contains(r"\d\d").any() and not has_decimals
    return _as(column, "date") if may_fit and share_of_months(column.sample) > 0.8 else None


def _plain_numbers(column: Column) -> str | None:
    return _as(column, "number") if looks_plain(column.text) else None


def _yes_or_no(column: Column) -> str | None:
    answers = set(level_keys(column.sample.unique()))
    return "category" if are_yes_and_no(answers) and not all(answer[0].isdigit() for answer in answers) else None


def _words(column: Column) -> str | None:
    return _kind_of_words(column) if _with_digits(column).is_empty() else None


def _ticked_choices(column: Column) -> str | None:
    return "category" if column.lists_choices else None


def _ratios(column: Column) -> str | None:
    """A few of the likes of `70:30` and `60:40`."""
    sample = column.sample
    are_few = sample.n_unique() < VARIED and sample.str.contains(r"^\d\d?:\d\d?$").all()
    return "category" if are_few and sample.str.contains(r"^[3-9]\d:[1-9]").any() else None


def _dates(column: Column) -> str | None:
    return _as(column, "date") if share_of_dates(_with_digits(column)) > 0.4 else None


def _times(column: Column) -> str | None:
    """`45 min` throughout is a number with its unit."""
    kind = _as(column, "time") if share_of_times(_with_digits(column)) > 0.4 else None
    if kind and _may_be_numbers(column) and len(column.amounts("number").strays) <= len(column.amounts("time").strays):
        return None
    return kind


def _written_numbers(column: Column) -> str | None:
    return _as(column, "number") if _may_be_numbers(column) else None


def _codes(column: Column) -> str:
    kind = _kind_of_words(column)
    return "unreadable" if kind in LEFT_OUT[:2] and _looks_like_amounts(column.name, column.sample) else kind


_RECOGNISERS = (
    _declared,
    _months,
    _plain_numbers,
    _yes_or_no,
    _words,
    _ticked_choices,
    _ratios,
    _dates,
    _times,
    _written_numbers,
    _codes,
)


def guess_kind(column: Column) -> str:
    return next(filter(None, (recogniser(column) for recogniser in _RECOGNISERS)))


def _with_digits(column: Column) -> pl.Series:
    return column.sample.filter(column.sample.str.contains(r"\d"))


def _as(column: Column, kind: str) -> str | None:
    if not _mostly_read(column, kind):
        return None
    return _kind_of_numbers(column) if kind == "number" else _unless_constant(column.amounts(kind), kind)


def _may_be_numbers(column: Column) -> bool:
    sample = _with_digits(column)
    return share_of_numbers(sample) > 0.4 and not (len(column.text) > _LONG and _are_codes(sample))


def _are_codes(sample: pl.Series) -> bool:
    """The likes of `C1042`, of which none reads as a number."""
    written = WrittenNumbers(sample)
    readings = written.read(written.notation())
    return bool(np.isnan(readings.first).all() and np.isnan(readings.second).all())


def _mostly_read(column: Column, kind: str) -> bool:
    amounts = column.amounts(kind)
    exact = np.delete(amounts.values, column.rows_with("bounded")) if kind == "number" else amounts.values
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
    return kind if blank.any() or np.ptp(amounts.values) > 0 else "constant"


def _kind_of_numbers(column: Column) -> str:
    amounts = column.amounts("number")
    kind = _unless_constant(amounts, "number")
    values = amounts.values[~np.isnan(amounts.values)]
    if kind != "number" or (values != np.rint(values)).any():
        return kind
    if np.ptp(values) == 0:
        return "category"  # a tick box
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


def _are_peoples_names(header: str, levels: pl.Series) -> bool:
    """However often they repeat, they say nothing about the next person, and a model's file would hold them."""
    words = " ".join(name_words(header))
    if words.endswith(("mail", "address")):
        return bool(_PERSONAL_NAME.search(words) and levels.str.contains("@").any())
    sample = spread(levels)
    are_capitalised = sample.str.contains(_CAPITALISED_NAME).sum() > 0.9 * len(sample)
    return len(levels) > 2 and bool(_PERSONAL_NAME.search(words) or (words == "name" and are_capitalised))


def _kind_of_words(column: Column) -> str:
    filled = column.text.count()
    # A million different names are not worth sorting into levels.
    if filled < 10_000 or column.distinct < 0.9 * filled:
        words = column.words
        filled = int((words.codes >= 0).sum())
        count = len(words.names)
        if count == 0:
            return "empty"
        if count == 1 and filled == len(words.codes):
            return "constant"
        names = pl.Series(words.names)
        seen_once = int((np.bincount(words.codes + 1)[1:] == 1).sum())
    else:
        names = column.text
        count = column.distinct
        seen_once = column.distinct
    length = np.median(spread(names).str.count_matches(r"\S+").to_numpy())
    declared = column.cells.dtype == pl.Enum
    many = count > FEW_LEVELS and not declared
    if count > filled * (0.4 if many else 0.9) and count >= 8:
        return "free text" if length >= 3 else "identifier"
    if _are_peoples_names(column.name, names):
        return "free text"
    if declared:
        return "category"
    if length >= 4 and seen_once > max(FEW_LEVELS, count / 2):  # remarks, among many a "no comment"
        return "free text"
    if many and named_like_an_id(column.name) and filled < _ROWS_PER_LEVEL * count:
        return "identifier"
    return "category"
