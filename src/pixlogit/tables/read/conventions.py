"""Settles `1,234` and `01/02/2024` in training, by any cell of the table."""

from functools import cached_property

import numpy as np
import polars as pl

from pixlogit.core.options import TableOptions
from pixlogit.support.errors import PixlogitError
from pixlogit.tables.read.dates import read_dates, share_of_dates
from pixlogit.tables.read.levels import lists_choices
from pixlogit.tables.read.notation import CONVENTIONS, Notation, Readings
from pixlogit.tables.read.numbers import WrittenNumbers, looks_plain, share_of_numbers
from pixlogit.tables.read.spelling import spread

_SAMPLED_CELLS = 100_000
_SLIPS = 0.05  # this share of the telling cells may go against the rest
OPTION = {".": "--decimal point", ",": "--decimal comma", "dmy": "--date-order dmy", "mdy": "--date-order mdy"}
QUESTION = {"number": "that mark sets off thousands or decimals", "date": "the day or the month comes first"}


def cell_at(cells: pl.Series, row: int) -> str:
    return f"Row {row + 1} of the column '{cells.name}' holds '{cells[int(row)].strip()}'"


def either_option(kind: str) -> str:
    return "Add {} or {}.".format(*(OPTION[convention] for convention in CONVENTIONS[kind]))


def _shown(kind: str, readings: Readings) -> set[str]:
    counts = [readings.count_only(second) for second in (False, True)]
    return {name for name, count in zip(CONVENTIONS[kind], counts, strict=True) if count > _SLIPS * sum(counts)}


def has_points(cell: str) -> bool:
    """No country writes the month first with points."""
    return "." in cell.strip()[:3]


def _reaches_a_thousand(readings: Readings, cell: str) -> bool:
    """`1.010` beside the likes of `990`, where a program that writes three decimals would have put `990.000`."""
    whole = np.abs(readings.first[readings.first == readings.second])
    return "." in cell and int(np.count_nonzero(whole >= 100)) > _SLIPS * len(readings.ambiguous)


class Conventions:
    """What one table shows of how it writes numbers and dates."""

    def __init__(self, cells: pl.DataFrame, options: TableOptions, delimiter: str | None, from_program: bool) -> None:
        self._asked = {"number": options.decimal, "date": options.date_order}
        self.delimiter = delimiter
        self._from_program = from_program  # a frame or Parquet
        self._text = [column for column in cells if column.dtype == pl.String]

    @cached_property
    def _samples(self) -> list[pl.Series]:
        samples = (spread(column, _SAMPLED_CELLS // max(len(self._text), 50)) for column in self._text)
        return [sample for sample in samples if len(sample)]

    @cached_property
    def _marks(self) -> dict[str, set[str]]:
        """For each column of numbers, the decimal marks that it shows."""
        marks = {}
        for sample in self._samples:
            if sample.str.contains("[0-9][.,][0-9]").any() and (looks_plain(sample) or share_of_numbers(sample) > 0.5):
                written = WrittenNumbers(sample)
                marks[sample.name] = _shown("number", written.read(written.notation()))
        return marks

    def decimal_beside(self, name: str) -> str | None:
        """The option, or else the mark that the other columns and the delimiter point to."""
        shown = {mark for other, marks in self._marks.items() if other != name for mark in marks}
        if self._asked["number"] or "." in shown:
            return self._asked["number"] or "."
        return "," if self.delimiter == ";" else None

    @cached_property
    def decimals(self) -> set[str]:
        samples = {sample.name: sample for sample in self._samples}
        with_commas = (name for name, marks in self._marks.items() if "," in marks)
        lists = {name for name in with_commas if lists_choices(samples[name], self.decimal_beside(name))}
        return {mark for name, marks in self._marks.items() if name not in lists for mark in marks}

    @cached_property
    def _orders(self) -> set[str]:
        dates = [sample for sample in self._samples if share_of_dates(sample) > 0.4]
        return {order for sample in dates for order in _shown("date", read_dates(sample, Notation()))}

    def of_table(self, kind: str) -> str | None:
        """The option, or else what all the columns that show a convention agree on."""
        if self._asked[kind]:
            return self._asked[kind]
        shown = self.decimals if kind == "number" else self._orders
        return next(iter(shown)) if len(shown) == 1 else None

    def is_usual(self, cell: str) -> bool:
        """Whether this is a number as programs write it, in a table of a kind that programs write."""
        return self.delimiter == "," or (self._from_program and "," not in cell)

    def learn(self, kind: str, cells: pl.Series, readings: Readings, real_decimals: bool) -> str | None:
        """For training. `real_decimals` says that the file has typed numbers with decimals in this column."""
        shown = _shown(kind, readings)
        ambiguous = readings.ambiguous
        if self._asked[kind] or len(shown) == 1:
            return self._asked[kind] or shown.pop()
        if not len(ambiguous):
            usual = self.of_table(kind)
            # A point between commas is what programs write everywhere, and says nothing about the user's country.
            return None if usual == "." and self.is_usual("") and not self._asked[kind] else usual
        cell = cells[int(ambiguous[0])]
        if shown:
            first = cells[int(readings.only(False)[0])].strip()
            second = cells[int(readings.only(True)[0])].strip()
            raise PixlogitError(
                f"{cell_at(cells, ambiguous[0])}, and as that column has both '{first}' and '{second}', it is not "
                f"clear whether {QUESTION[kind]}. Write them all in one way. Or: {either_option(kind)}"
            )
        if kind == "date" and has_points(cell):
            return "dmy"
        if not (kind == "number" and _reaches_a_thousand(readings, cell)):
            if convention := self.of_table(kind):
                return convention
            if kind == "number" and (self.is_usual(cell) or (real_decimals and "." in cell)):
                return "."
        elif self.of_table(kind) == ",":
            return ","
        raise PixlogitError(
            f"{cell_at(cells, ambiguous[0])}, and no other cell shows whether {QUESTION[kind]}. {either_option(kind)}"
        )

    def overruling(self, kind: str, readings: Readings, notation: Notation) -> str | None:
        """What holds in a later table in place of a model's own convention, if anything does."""
        if self._asked[kind] or not notation.provisional:
            return self._asked[kind]
        lead = len(readings.only(True)) - len(readings.only(False))
        return CONVENTIONS[kind][lead > 0] if lead else self.of_table(kind)
