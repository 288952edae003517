"""Settles `1,234` and `01/02/2024`.

Training may go by any cell of the table. A model then goes by what it stored, so that a cell always means
the same: the other cells of a later table can only get that table refused.
"""

from functools import cached_property

import numpy as np
import polars as pl

from pixlogit.data.tables.dates import read_dates, share_of_dates
from pixlogit.data.tables.levels import lists_choices
from pixlogit.data.tables.notation import CONVENTIONS, Notation, Readings
from pixlogit.data.tables.numbers import WrittenNumbers, looks_plain, share_of_numbers
from pixlogit.data.tables.options import TableOptions
from pixlogit.data.tables.spelling import spread
from pixlogit.support.errors import PixlogitError

_SAMPLED_CELLS = 100_000
_SLIPS = 0.05  # this share of the telling cells may go against the rest
_OPTION = {".": "--decimal point", ",": "--decimal comma", "dmy": "--date-order dmy", "mdy": "--date-order mdy"}
_MEANING = {".": "a decimal point", ",": "a decimal comma", "dmy": "the day first", "mdy": "the month first"}
_QUESTION = {"number": "that mark sets off thousands or decimals", "date": "the day or the month comes first"}


def _cell(cells: pl.Series, row: int) -> str:
    return f"Row {row + 1} of the column '{cells.name}' holds '{cells[int(row)].strip()}'"


def _either_option(kind: str) -> str:
    return "Add {} or {}.".format(*(_OPTION[convention] for convention in CONVENTIONS[kind]))


def _shown(kind: str, readings: Readings) -> set[str]:
    counts = [len(readings.only(second)) for second in (False, True)]
    return {name for name, count in zip(CONVENTIONS[kind], counts, strict=True) if count > _SLIPS * sum(counts)}


def _has_points(cell: str) -> bool:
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
        self._suggested = {",": ".", ";": ","}.get(delimiter or "") if cells.width > 1 else None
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

    def has_points_beside(self, name: str) -> bool:
        return any("." in marks for other, marks in self._marks.items() if other != name)

    @cached_property
    def _decimals(self) -> set[str]:
        samples = {sample.name: sample for sample in self._samples}
        return {
            mark
            for name, marks in self._marks.items()
            for mark in marks
            if mark == "." or not lists_choices(samples[name], self.has_points_beside(name))
        }

    @cached_property
    def _orders(self) -> set[str]:
        dates = [sample for sample in self._samples if share_of_dates(sample) > 0.4]
        return {order for sample in dates for order in _shown("date", read_dates(sample))}

    def of_table(self, kind: str) -> str | None:
        """The option, or else what all the columns that show a convention agree on."""
        if self._asked[kind]:
            return self._asked[kind]
        shown = self._decimals if kind == "number" else self._orders
        return next(iter(shown)) if len(shown) == 1 else None

    def _is_usual(self, cell: str) -> bool:
        """Whether this is a number as programs write it, in a table of a kind that programs write."""
        return self.delimiter == "," or (self._from_program and "," not in cell)

    def learn(self, kind: str, cells: pl.Series, readings: Readings, real_decimals: bool) -> str | None:
        """For training. `real_decimals` says that the file has typed numbers with decimals in this column."""
        shown, ambiguous = _shown(kind, readings), readings.ambiguous
        if self._asked[kind] or len(shown) == 1:
            return self._asked[kind] or shown.pop()
        if not len(ambiguous):
            usual = self.of_table(kind)
            # A point between commas is what programs write everywhere, and says nothing about the user's country.
            return None if usual == "." and self._is_usual("") and not self._asked[kind] else usual
        cell = cells[int(ambiguous[0])]
        if shown:
            first, second = (cells[int(readings.only(second)[0])].strip() for second in (False, True))
            raise PixlogitError(
                f"{_cell(cells, ambiguous[0])}, and as that column has both '{first}' and '{second}', it is not "
                f"clear whether {_QUESTION[kind]}. Write them all in one way. Or: {_either_option(kind)}"
            )
        if kind == "date" and _has_points(cell):
            return "dmy"
        if not (kind == "number" and _reaches_a_thousand(readings, cell)):
            if convention := self.of_table(kind):
                return convention
            if kind == "number" and (self._is_usual(cell) or (real_decimals and "." in cell)):
                return "."
        elif self.of_table(kind) == ",":
            return ","
        raise PixlogitError(
            f"{_cell(cells, ambiguous[0])}, and no other cell shows whether {_QUESTION[kind]}. {_either_option(kind)}"
        )

    def follow(self, kind: str, cells: pl.Series, readings: Readings, notation: Notation) -> str:
        """For a model, which has learned a convention or met no cell that showed one."""
        learned = notation.convention
        convention = self._asked[kind] or learned or CONVENTIONS[kind][0]
        if self._asked[kind]:
            return convention
        against = self.contradiction(kind, cells, readings, convention)
        if kind == "date" and learned and against:
            raise PixlogitError(f"{against}, and the model learned it with {_MEANING[learned]}. {advice(convention)}")
        ambiguous = readings.ambiguous
        if not len(ambiguous):
            return convention
        if kind == "number":
            cell, vouched = cells[int(ambiguous[0])], len(readings.only(convention == ",")) > 0
            moved = notation.delimiter not in (None, self.delimiter) and self._suggested not in (None, convention)
            if learned and moved and not (vouched or against or self.of_table(kind) == learned):
                raise PixlogitError(
                    f"{_cell(cells, ambiguous[0])}. The training table had {_MEANING[learned]}, but this one has "
                    f"'{self.delimiter}' between its cells, which suggests otherwise. {_either_option(kind)}"
                )
            settled = learned or vouched or self._is_usual(cell) or self.of_table(kind) == "."
            doubted = ambiguous if against or not settled else ambiguous[:0]
        elif learned is None:
            pointed = cells.gather(ambiguous).str.contains(r"^\s*\d\d?\.").to_numpy()
            doubted = ambiguous if against else ambiguous[~pointed]
        else:
            foreign = learned == "mdy" and _has_points(cells[int(ambiguous[0])]) and not len(readings.only(True))
            doubted = ambiguous if foreign else ambiguous[:0]
        if not len(doubted):
            return convention
        if against:
            raise PixlogitError(f"{against}, so '{cells[int(doubted[0])].strip()}' is in doubt. {advice(convention)}")
        raise PixlogitError(
            f"{_cell(cells, doubted[0])}, and the training table did not show whether {_QUESTION[kind]} in such a "
            f"cell. {_either_option(kind)}"
        )

    def contradiction(self, kind: str, cells: pl.Series, readings: Readings, convention: str) -> str | None:
        """Names a cell, if more of the column's cells go against the convention than with it."""
        second = convention == CONVENTIONS[kind][1]
        against = readings.only(not second)
        if self._asked[kind] or len(against) <= len(readings.only(second)):
            return None
        return f"{_cell(cells, against[0])}, with {_MEANING[_other(convention)]}"


def _other(convention: str) -> str:
    return {".": ",", ",": ".", "dmy": "mdy", "mdy": "dmy"}[convention]


def advice(convention: str) -> str:
    return f"If the whole table is written in that way, add {_OPTION[_other(convention)]}. If not, correct that cell."
