"""Numbers as people and spreadsheets write them."""

from collections import Counter
from dataclasses import replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from pixlogit.core.yes_no import SPELLINGS
from pixlogit.tables.read.affixes import Affix, factor, read_affix
from pixlogit.tables.read.notation import Notation, Readings
from pixlogit.tables.read.notations.catalogue import NOTATIONS
from pixlogit.tables.read.spelling import factorise, level_keys, spread
from pixlogit.tables.read.units import CRORE, choose_notation

_EXPONENT = r"(e[+-]?[0-9]+)?$"
_WITH_POINT = r"^([1-9][0-9]{0,2}(,[0-9]{2,3})*,[0-9]{3}|[0-9]*)(\.[0-9]*)?" + _EXPONENT
_WITH_COMMA = r"^([1-9][0-9]{0,2}(\.[0-9]{3})+|[0-9]*)(,[0-9]+)?" + _EXPONENT
# A program's number that is also one with a point between thousands.
_EITHER = r"^[+-]?[1-9][0-9]{0,2}\.[0-9]{3}$"
_DIGITS = r"[.,]?[0-9](?:[0-9.,]*[0-9])?\.?(?:e[+-]?[0-9]+)?"
# Flights, tax numbers, gene variants and invoices, whose letters happen to be a currency's.
_CODE = r"^((FR|KR|RP|rs)[0-9]+|\pL+-?0[0-9]+)$"
# A spreadsheet's Accounting format writes zero as a dash, beside the currency or between spaces.
_CURRENCY = r"(?:\pL{0,3}\p{Sc}|[A-Z]{3}|zł|kr\.?)"
_ZERO_DASH = rf"^\s*{_CURRENCY}\s*[-–—][\s?]*$|^\s*[-–—][\s?]*{_CURRENCY}\s*$|^ +- +$"
_LARGEST = 1e150  # beyond this, a square overflows
VARIED = 10  # different numbers, from which a column is hardly a set of labels


def _tidy(cells: pl.Series) -> pl.Series:
    """In lower case, and with each cell that is in one of the known notations rewritten as plain digits."""
    text = cells.str.normalize("NFKC").str.strip_chars().str.replace(_CODE, "code").str.to_lowercase()
    for rewrite in NOTATIONS:
        text = rewrite(text)
    return text


def _with_point(digits: pl.Series) -> pl.Series:
    values = digits.str.replace_all(",", "", literal=True).cast(pl.Float64, strict=False)
    return values.set(~digits.str.contains(_WITH_POINT), None)


def _with_comma(digits: pl.Series) -> pl.Series:
    values = digits.str.replace_many([".", ","], ["", "."]).cast(pl.Float64, strict=False)
    return values.set(~digits.str.contains(_WITH_COMMA), None)


def _hundredths(values: pl.Series, where: NDArray[np.bool_]) -> NDArray[np.float64]:
    """A spreadsheet that holds 0.05 saves it as 5%. Shifting the digits gives that very number."""
    if where.any():
        shifted = (values.cast(pl.String) + "e-2").cast(pl.Float64, strict=False).fill_null(values / 100)
        values = shifted.zip_with(pl.Series(where), values)
    return values.to_numpy()


def looks_plain(cells: pl.Series) -> bool:
    """Whether a sample holds only numbers as programs write them. This spares a wide table many patterns."""
    return not spread(cells).cast(pl.Float64, strict=False).has_nulls()


def finite(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """NaN in place of what is too large to compute with. Adding zero turns -0.0 into 0.0."""
    values = values + 0.0
    values[(values >= _LARGEST) | (values <= -_LARGEST)] = np.nan
    return values


class WrittenNumbers:
    """A column of text, with each cell that no program would have written cut into its digits and its affix."""

    def __init__(self, cells: pl.Series) -> None:
        self._cells = cells
        self._plain = cells.cast(pl.Float64, strict=False)
        # A pattern takes long, so it is tried only on the cells that have three characters after a point.
        after_point = cells.str.len_bytes() - cells.str.find(".", literal=True) - 1
        candidates = (after_point == 3).arg_true()
        either = candidates.filter(cells.gather(candidates).str.contains(_EITHER))
        self._has_point = after_point.is_not_null()
        self._unambiguous = self._plain.count() - len(either)
        self._rows = (self._plain.is_null() & cells.is_not_null()).scatter(either, True).arg_true().to_numpy()
        self._affixes: list[Affix | None] = []
        if not len(self._rows):
            return
        self._distinct, self._spelling = factorise(cells.gather(self._rows))
        text = _tidy(self._distinct)
        self._digits = text.str.extract(_DIGITS, 0)
        patterns, self._affix = factorise(text.str.replace_all("#", "?", literal=True).str.replace(_DIGITS, "#"))
        self._affixes = [read_affix(pattern) if "#" in pattern else None for pattern in patterns]

    def _counts(self) -> Counter[Affix]:
        counts = Counter({Affix(): self._unambiguous})
        for affix, count in zip(self._affixes, np.bincount(self._affix[self._spelling]).tolist(), strict=True):
            if affix:
                counts[affix] += count
        return counts

    def notation(self) -> Notation:
        """All but the decimal mark."""
        if not any(self._affixes):
            return Notation()
        varied = self._cells.str.extract(_DIGITS, 0).drop_nulls().n_unique() >= VARIED
        marked = self._digits.str.contains("[.,][0-9]{2}").sum() >= 0.3 * len(self._digits)
        spaced = self._cells.gather(self._rows).str.contains(r"\pL\.? ").any()
        counts = self._counts()
        # `E11.9` is a code. Of the letters that touch a number, only the rand's and the ringgit's are money.
        touching = not spaced and any(affix.leads and (affix.word not in ("r", "rm") or not marked) for affix in counts)
        notation = choose_notation(counts, varied and not touching, marked)
        if notation.factors.get("cr") == -1:
            # `₹1.46 Cr` among millions is in crores, and no credit.
            values = self.read(notation).under(False)
            credits = -values[values < 0]
            debits = values[values > 0]
            if len(credits) and len(debits) and np.median(debits) > 1e4 * np.median(credits):
                return replace(notation, factors=notation.factors | CRORE)
        return notation

    def rows_with(self, flag: str) -> NDArray[np.intp]:
        """Those whose affix is `bounded`, as in `<0.2`, or `percent`."""
        flags = np.array([bool(affix and getattr(affix, flag)) for affix in self._affixes])
        return self._rows[flags[self._affix[self._spelling]]] if flags.any() else self._rows[:0]

    def _without_digits(self, notation: Notation) -> NDArray[np.float64]:
        """The value of each distinct cell that is a number although it has no digit, and otherwise NaN."""
        values = np.where(self._distinct.str.contains(_ZERO_DASH) & notation.dash_is_zero, 0.0, np.nan)
        if notation.yes_no:
            answers = level_keys(self._distinct).replace_strict(SPELLINGS, default=None)
            values = np.fmin(values, answers.cast(pl.Float64))
        return values

    def read(self, notation: Notation) -> Readings:
        """With a decimal point, and with a decimal comma."""
        point = finite(self._plain.to_numpy())
        comma = np.where(self._has_point.to_numpy(), np.nan, point)
        if self._affixes:
            factors = np.array([affix and factor(affix, notation) for affix in self._affixes], float)[self._affix]
            percent = np.array([bool(affix and affix.percent) for affix in self._affixes])[self._affix]
            without_digits = self._without_digits(notation)
            for values, read in ((point, _with_point), (comma, _with_comma)):
                amounts = finite(_hundredths(read(self._digits), percent) * factors)
                values[self._rows] = np.fmin(amounts, without_digits)[self._spelling]
        return Readings(point, comma)


def share_of_numbers(cells: pl.Series) -> float:
    """Of the cells that could be an amount in some notation."""
    patterns = _tidy(cells).str.replace(_DIGITS, "#").value_counts(sort=True).head(50)
    return sum(count for pattern, count in patterns.rows() if "#" in pattern and read_affix(pattern)) / len(cells)


def are_amounts(cells: list[str]) -> list[bool]:
    """Whether each is plainly one: `<0.2` and `12 kg` are, and `Q1` is not."""
    patterns = _tidy(pl.Series(cells, dtype=pl.String)).str.replace(_DIGITS, "#")
    affixes = (read_affix(pattern) if "#" in pattern else None for pattern in patterns)
    return [affix is not None and not affix.leads for affix in affixes]


def number_text(value: float) -> str:
    """The shortest spelling: `1` for 1.0."""
    return repr(float(value)).removesuffix(".0")
