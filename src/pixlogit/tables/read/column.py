"""One column, read as amounts (numbers, dates or times) or as levels."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from pixlogit.tables.read.cells import as_text, real_numbers
from pixlogit.tables.read.conventions import Conventions
from pixlogit.tables.read.dates import are_months, as_days, read_dates
from pixlogit.tables.read.levels import Levels, Spellings, as_declared, as_keys, as_spelled, as_words, lists_choices
from pixlogit.tables.read.missing import is_missing
from pixlogit.tables.read.notation import CONVENTIONS, Notation, Readings
from pixlogit.tables.read.numbers import WrittenNumbers, finite, number_text
from pixlogit.tables.read.outliers import Outliers, find_outliers
from pixlogit.tables.read.spelling import spread
from pixlogit.tables.read.times import as_seconds, read_times, time_convention

_NO_ROWS = np.empty(0, np.intp)


@dataclass(frozen=True)
class Amounts:
    values: NDArray[np.float64]  # NaN for a blank or a stray. Dates are days since 1970, and times are seconds
    strays: NDArray[np.intp]  # the rows that hold something else, such as a word
    notation: Notation
    # Under a model's notation:
    kind: str = ""
    convention: str = ""  # by which the cells were read
    is_overruled: bool = False  # that is not the model's own
    ambiguous: NDArray[np.intp] = field(default_factory=lambda: _NO_ROWS)  # rows that the convention settled
    against: NDArray[np.intp] = field(default_factory=lambda: _NO_ROWS)  # rows that only the other one fits
    vouching: int = 0  # how many cells fit this one alone


Parsed = NDArray[np.float64] | Levels  # a column's amounts or its levels


def is_blank(cells: Parsed) -> NDArray[np.bool_]:
    return cells.codes < 0 if isinstance(cells, Levels) else np.isnan(cells)


class Column:
    def __init__(self, cells: pl.Series, conventions: Conventions, originals: NDArray[np.object_] | None) -> None:
        """`originals` are the typed values behind a column of text that mixes several types."""
        self.name = cells.name
        self.cells = cells
        self._conventions = conventions
        self._originals = originals
        self._amounts: dict[str, Amounts] = {}
        self._outliers: dict[str, Outliers] = {}

    @cached_property
    def text(self) -> pl.Series:
        return as_text(self.cells)

    @cached_property
    def distinct(self) -> int:
        """How many different cells there are: estimated, where they are evidently few."""
        roughly = int(self.text.to_frame().select(pl.all().approx_n_unique()).item())
        return self.text.hash().n_unique() if roughly > len(self.text) / 2 else roughly

    @cached_property
    def _spellings(self) -> Spellings:
        return Spellings.of(self.text)

    @cached_property
    def distinct_texts(self) -> list[str]:
        return self._spellings.table["cell"].str.strip_chars(" ").to_list()

    @cached_property
    def _reals(self) -> NDArray[np.float64] | None:
        return None if self._originals is None else finite(real_numbers(self._originals))

    @cached_property
    def _written(self) -> WrittenNumbers:
        return WrittenNumbers(self.text)

    @cached_property
    def sample(self) -> pl.Series:
        """Some of the cells that are not missing. It spares reading a long column in a way that cannot fit it."""
        sample = spread(self.text)
        return sample.filter(~is_missing(sample, among_amounts=True))

    def rows_with(self, flag: str) -> NDArray[np.intp]:
        """Those that are `bounded`, as `<0.2` is, or written in `percent`."""
        return self._written.rows_with(flag) if self.cells.dtype == pl.String else _NO_ROWS

    def _typed(self, kind: str, local_time: bool = False) -> NDArray[np.float64] | None:
        """The values, where the file itself says that they are of this kind."""
        dtype = self.cells.dtype
        if kind == "date":
            return as_days(self.cells, local_time) if dtype in (pl.Date, pl.Datetime) else None
        if dtype == pl.Duration or (kind, dtype) == ("time", pl.Time):
            return as_seconds(self.cells)
        if kind == "number" and (dtype.is_numeric() or dtype == pl.Boolean):
            return finite(self.cells.cast(pl.Float64).to_numpy())
        return None

    def _readings(self, kind: str, notation: Notation) -> Readings:
        if kind != "number":
            return read_dates(self.text, notation) if kind == "date" else read_times(self.text)
        readings = self._written.read(notation)
        if self._reals is None:
            return readings
        return Readings(*(np.where(np.isnan(self._reals), r, self._reals) for r in (readings.first, readings.second)))

    def amounts(self, kind: str) -> Amounts:
        """In the notation that this table shows. That is for training: a model uses `amounts_as`."""
        if kind not in self._amounts:
            values, notation = self._learn(kind)
            is_yes_no = kind == "number" and not ((values != 0) & (values != 1) & ~np.isnan(values)).any()
            self._amounts[kind] = Amounts(values, self._strays(values), replace(notation, yes_no=is_yes_no))
        return self._amounts[kind]

    def _learn(self, kind: str) -> tuple[NDArray[np.float64], Notation]:
        notation = Notation(months=kind == "date" and are_months(self.sample))
        if (values := self._typed(kind)) is not None:
            return values, replace(notation, seconds=self.cells.dtype == pl.Duration)
        if kind == "number":
            notation = self._written.notation()
        readings = self._readings(kind, notation)
        convention: str | None
        if kind == "time":
            convention = time_convention(readings)
        else:
            real_decimals = self._reals is not None and bool((self._reals % 1 > 0).any())
            convention = self._conventions.learn(kind, self.text, readings, real_decimals)
        values = readings.under(convention == CONVENTIONS[kind][1])
        if notation.percent:  # a bare 20 among percentages has lost its sign, and is no 2000%
            values[np.abs(values) > np.nanmax(np.abs(values[self.rows_with("percent")]), initial=1)] = np.nan
        return values, replace(notation, convention=convention, delimiter=self._conventions.delimiter)

    def amounts_as(self, kind: str, notation: Notation) -> Amounts:
        """In the notation of the training table, whatever the other cells look like."""
        key = f"{kind} {notation}"
        if key not in self._amounts:
            self._amounts[key] = self._follow(kind, notation)
        return self._amounts[key]

    def _follow(self, kind: str, notation: Notation) -> Amounts:
        misfit = kind == "number" and self.cells.dtype == pl.Duration and not notation.seconds
        if not misfit and (values := self._typed(kind, notation.local_time)) is not None:
            return Amounts(values, self._strays(values), notation)
        readings = self._readings(kind, notation)
        if kind == "time":
            values = readings.under(notation.convention == "m:s")
            return Amounts(values, self._strays(values), notation)
        overruling = self._conventions.overruling(kind, readings, notation)
        convention = overruling or notation.convention or CONVENTIONS[kind][0]
        second = convention == CONVENTIONS[kind][1]
        values = readings.under(second)
        fits = readings.ambiguous, readings.only(not second), readings.count_only(second)
        return Amounts(values, self._strays(values), notation, kind, convention, bool(overruling), *fits)

    def _strays(self, values: NDArray[np.float64]) -> NDArray[np.intp]:
        unread = np.flatnonzero(np.isnan(values))
        if len(unread) == self.cells.null_count():
            return _NO_ROWS
        cells = as_text(self.cells.gather(unread))
        distinct = cells.drop_nulls().unique()
        words = distinct.filter(~is_missing(distinct, among_amounts=True))
        return unread[cells.is_in(words.implode()).fill_null(False).to_numpy()]

    def outliers(self, kind: str) -> Outliers:
        if kind not in self._outliers:
            self._outliers[kind] = find_outliers(self.amounts(kind).values, may_be_coded=kind == "number")
        return self._outliers[kind]

    @cached_property
    def spellings(self) -> Levels:
        return as_spelled(self._spellings)

    @cached_property
    def keys(self) -> Levels:
        return as_keys(self._spellings)

    @cached_property
    def words(self) -> Levels:
        """The cells as text, whatever they look like. `01` and `1` differ here."""
        is_declared = self.cells.dtype == pl.Enum
        return as_declared(self._spellings, self.cells.dtype) if is_declared else as_words(self._spellings)

    @cached_property
    def lists_choices(self) -> bool:
        if self.cells.dtype != pl.String or not spread(self.text).str.contains(r"^\s*\d\d?, ?\d").any():
            return False
        return lists_choices(self.text, self._conventions.decimal_beside(self.name))

    @cached_property
    def levels(self) -> Levels:
        """As `words`, but a column of plain numbers goes by value: `1.0` is `1`, and 9 comes before 10."""
        if not self.cells.dtype.is_numeric():
            names = pl.Series(self.words.names, dtype=pl.String)
            # Leading zeros mark a code, and a long one does not fit in a float.
            plain = names.str.contains(r"^[+-]?(0|[1-9][0-9]{0,14})([.,][0-9]+)?$")
            if not plain.all() or names.is_empty() or self.cells.dtype == pl.Enum or self.lists_choices:
                return self.words
            # Sections or versions: `1.10` is not `1.1`.
            if names.filter(names.str.contains(r"[.,]\d*[1-9]")).str.strip_chars_end("0").is_duplicated().any():
                return self.words
        if len(self.amounts("number").strays):  # a `yes` among ones and zeros
            return self.words
        values = self.amounts("number").values
        filled = ~np.isnan(values)
        distinct = np.unique(values[filled])
        if np.abs(distinct).max(initial=0) >= 1e15:
            return self.words
        codes = np.full(len(values), -1, np.int32)
        codes[filled] = np.searchsorted(distinct, values[filled])
        return Levels(codes, [number_text(value) for value in distinct])
