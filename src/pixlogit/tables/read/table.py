"""A table that has been read: its cells as they were written, and what they mean."""

from __future__ import annotations

import difflib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from pixlogit.support.errors import NotInData, PixlogitError, and_more, some_of
from pixlogit.tables.read.column import Amounts, Column, Parsed
from pixlogit.tables.read.conventions import Conventions
from pixlogit.tables.read.kinds import AMOUNTS, FEW_LEVELS, guess_kind, named_like_an_id
from pixlogit.tables.read.levels import Levels
from pixlogit.tables.read.limits import check_levels
from pixlogit.tables.read.numbers import number_text
from pixlogit.tables.read.outliers import Outliers
from pixlogit.tables.read.spelling import name_key

SUBJECT = "says whose row it is"  # the kind of a --group-by column
WEIGHT = "says how many cases it stands for"
UNREADABLE_ADVICE = (
    "Write each cell as one number, in one unit or currency throughout. "
    "If they are labels and no amounts, add --columns '*,NAME:category'."
)


@dataclass(frozen=True)
class Dialect:
    """How a text file was written."""

    delimiter: str = ","
    encoding: str = "utf-8"
    newline: str = "\n"


class RowNames(Sequence[str]):
    """The names `row 1`, `row 2` and so on, made when asked for."""

    def __init__(self, numbers: NDArray[np.intp], origins: NDArray[np.object_] | None) -> None:
        self._numbers = numbers
        self._origins = origins

    def __len__(self) -> int:
        return len(self._numbers)

    def __iter__(self) -> Iterator[str]:
        return (f"row {number}" for number in self._numbers.tolist()) if self._origins is None else super().__iter__()

    def __getitem__(self, index):  # type: ignore[no-untyped-def]
        origin = None if self._origins is None else self._origins[index]
        if isinstance(index, slice):
            return RowNames(self._numbers[index], origin)
        return f"row {self._numbers[index]}" + (f" of {origin}" if origin else "")


@dataclass(frozen=True, eq=False)
class Table:
    """No title, header or empty line is among its rows."""

    cells: pl.DataFrame  # text from a text file, otherwise typed; the names are tidy and distinct
    origin: str  # for messages: the file's name, or "the data frame"
    conventions: Conventions
    header: dict[str, str]  # each column's name as it was written
    numbers: NDArray[np.intp]  # by which the user knows each row, from 1
    notes: list[str] = field(default_factory=list)
    broken: dict[int, str] = field(default_factory=dict)  # rows that cannot be trusted, by index, and why
    path: Path | None = None
    dialect: Dialect | None = None
    originals: dict[str, NDArray[np.object_]] = field(default_factory=dict)  # see `Cells`
    chosen: dict[str, str] = field(default_factory=dict)  # the kinds that the user asked for
    tiebreak: NDArray[np.intp] | None = None  # puts identical rows in an order that is not the file's
    calendar: dict[str, tuple[str, ...]] = field(default_factory=dict)  # the date that orders the rows, and its cycles
    lines: NDArray[np.intp] | None = None  # each row's number in a spreadsheet that has opened the file
    origins: NDArray[np.object_] | None = None  # each row's own table, where several were joined
    is_records: bool = False  # dicts or JSON, of which each row may be written in its own way
    is_spelled_out: bool = False  # a table of counts, with a row for each case
    _columns: dict[str, Column] = field(default_factory=dict, repr=False)
    _kinds: dict[str, str] = field(default_factory=dict, repr=False)

    def __len__(self) -> int:
        return self.cells.height

    @property
    def names(self) -> list[str]:
        return self.cells.columns

    @cached_property
    def row_names(self) -> Sequence[str]:
        return RowNames(self.numbers, self.origins)

    @cached_property
    def identifier(self) -> str | None:
        """The column by which users know a row."""
        kinds = {name: self.chosen.get(name) or self.kind_or_none(name) for name in self.names}
        names = [name for name, kind in kinds.items() if kind in ("identifier", SUBJECT)]
        names = [name for name in names if self.cells[name].null_count() < len(self) / 2]
        return min(names, key=lambda name: (kinds[name] == SUBJECT, not named_like_an_id(name)), default=None)

    def where(self, row: int) -> str:
        """As a person finds a row again: `line 344 (customerID 7590-VHVEG)`."""
        place = self.row_names[row]
        if self.lines is not None:
            place = f"line {self.lines[row]}" + ("" if self.origins is None else f" of {self.origins[row]}")
        cell = self.identifier and self.column(self.identifier).text[row]
        return f"{place} ({self.identifier} {cell.strip()[:40]})" if cell else place

    def _row_and_line(self, row: int) -> str:
        plain = self.lines is None or self.origins is not None or self.lines[row] == self.numbers[row] + 1
        return self.row_names[row] if plain else f"{self.row_names[row]} (line {self.lines[row]})"  # type: ignore[index]

    @cached_property
    def _by_key(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for name in self.names:
            found.setdefault(name_key(name), []).append(name)
        return found

    def match(self, name: str) -> str | None:
        """The column of this name, or the only one that differs from it just in case and spacing."""
        alike = self._by_key.get(name_key(name), [])
        if name in alike:
            return name
        return alike[0] if len(alike) == 1 else None

    def find(self, name: str, option: str = "") -> str:
        """As `match`, or an error. `option` is the one with which the user named the column."""
        found = self.match(name)
        if found is None:
            close = difflib.get_close_matches(name, self.names, 1)
            raise NotInData(
                f"There is no column '{name}' in {self.origin}{f' for {option}' if option else ''}. "
                + (f"Did you mean '{close[0]}'? " if close else "")
                + self.header_hint,
                option,
            )
        return found

    @property
    def header_hint(self) -> str:
        """For a message about a missing column: what was read, and what may have gone wrong."""
        hint = f"Its header names {some_of([name[:60] for name in self.names], 25)}."
        if sum(name.lstrip("-")[:1].isdigit() for name in self.names) > len(self.names) / 3:
            return f"{hint} If that is a row of data, add a first row with the names of the columns."
        if self.dialect and len(self.names) == 1:
            return f"{hint} If that is several names, give the character between them with --delimiter."
        if self.dialect and self.dialect.encoding == "cp1252" and not hint.isascii():
            return f"{hint} If its letters look wrong, name the file's encoding with --encoding."
        return hint

    def column(self, name: str) -> Column:
        name = self.find(name)
        if name not in self._columns:
            self._columns[name] = Column(self.cells[name], self.conventions, self.originals.get(name))
        return self._columns[name]

    def kind(self, name: str) -> str:
        """One of `USED` or of `LEFT_OUT`, or the option that leaves the column out."""
        name = self.find(name)
        if name not in self.chosen and name not in self._kinds:
            self._kinds[name] = guess_kind(self.column(name))
        return self.chosen.get(name) or self._kinds[name]

    def kind_or_none(self, name: str) -> str | None:
        """None where the cells can be read in two ways, which is no fault in a column that is not used."""
        try:
            return self.kind(name)
        except PixlogitError:
            return None

    def amount_kind(self, name: str) -> str:
        """Numbers, unless the column holds dates or times."""
        kind = self.kind(name)
        return kind if kind in AMOUNTS else "number"

    def amounts(self, name: str) -> Amounts:
        amounts = self.column(name).amounts(self.amount_kind(name))
        if name in self.calendar:  # Friday at 23:30 is a Friday, whatever day it is in Greenwich
            return self.column(name).amounts_as("date", replace(amounts.notation, local_time=True))
        return amounts

    def outliers(self, name: str) -> Outliers:
        return self.column(name).outliers(self.amount_kind(name))

    def levels(self, name: str) -> Levels:
        return self.column(name).levels

    def parsed(self, name: str) -> Parsed:
        """The levels or the amounts of a column of a kind that is used. `train` and `summary` both start from this."""
        kind = self.kind(name)
        if kind == "category":
            check_levels(len(self.levels(name).names), name)
            return self.levels(name)
        amounts = self.amounts(name)
        if np.isnan(amounts.values).all() and len(amounts.strays):
            raise PixlogitError(
                f"--columns reads '{name}' as a {kind}, but it holds none: {self.cells_at(name, amounts.strays)}."
            )
        return amounts.values

    def as_written(self, name: str, values: NDArray[np.floating], value: float) -> str:
        """The first cell that gave `value`, where the whole column gave `values`."""
        return self.column(name).text[int(np.argmax(values == value))].strip()

    def cells_at(self, name: str, rows: NDArray[np.intp], most: int = 8) -> str:
        """For a message: some cells as they were written, with their rows."""
        text = self.column(name).text
        listed = [f"'{text[int(row)].strip()[:30]}' in {self._row_and_line(row)}" for row in rows[:most]]
        return ", ".join(listed) + and_more(len(rows) - most)

    def cells_equal_to(self, name: str, values: Sequence[float]) -> str:
        """For a message: each of some amounts as it was written, with its row or its number of rows."""
        amounts = self.amounts(name).values
        text = self.column(name).text
        listed = []
        for value in values[:5]:
            rows = np.flatnonzero(amounts == value)
            cell = text[int(rows[0])].strip()[:30] if self.kind(name) != "number" else number_text(value)
            listed.append(
                f"{cell} in {len(rows):,} rows" if len(rows) > 1 else f"{cell} in {self._row_and_line(rows[0])}"
            )
        return ", ".join(listed) + and_more(len(values) - 5)

    def why_unreadable(self, name: str) -> str:
        """A cell that was read, if any was, beside one that was not."""
        amounts = self.amounts(name)
        read = np.flatnonzero(~np.isnan(amounts.values))
        beside = f" beside {self.cells_at(name, read[:1])}" if len(read) else ""
        return f"'{name}' has {self.cells_at(name, amounts.strays[:1])}{beside}"

    def classes(self, target: str) -> Levels:
        """The target's classes. A blank label and a broken row have the code -1."""
        name = self.find(target, "--target")
        levels = self.levels(name)
        codes = levels.codes.copy()
        codes[list(self.broken)] = -1
        counts = np.bincount(codes + 1, minlength=len(levels.names) + 1)[1:]
        names = [level for level, count in zip(levels.names, counts, strict=True) if count]
        if not names:
            raise PixlogitError(f"The column '{name}' is blank in every row. Name another with --target.")
        # Whole numbers may stand for classes, as long as most come back often enough to learn from.
        measured = self.kind(name) in AMOUNTS and (np.median(counts) < 5 or not all(map(str.isdigit, names)))
        if len(names) > max(4, counts.sum() / 2) or (len(names) > FEW_LEVELS and measured):
            hint = " If it counts cases, summary takes cbind(yes, no) to the left of a formula's ~." if measured else ""
            raise PixlogitError(
                f"The column '{name}' has {len(names):,} different values, such as {some_of(names[:3])}, "
                f"so it holds no classes. Name another with --target, or add a column of yes and no.{hint}"
            )
        return Levels(np.append(np.cumsum(counts > 0) - 1, -1).astype(np.int32)[codes], names)

    def row(self, number: int) -> Table:
        """One row, counted from 1."""
        if not 1 <= number <= len(self):
            raise PixlogitError(f"--row is {number}, but the rows of {self.origin} are 1 to {len(self):,}.")
        return self.take(np.array([number - 1]))

    def take(self, rows: NDArray[np.intp]) -> Table:
        """Some rows, by index."""
        broken = {new: self.broken[old] for new, old in enumerate(rows.tolist()) if old in self.broken}
        originals = {name: cells[rows] for name, cells in self.originals.items()}
        return replace(
            self,
            cells=self.cells[rows],
            broken=broken,
            originals=originals,
            tiebreak=None,
            lines=None if self.lines is None else self.lines[rows],
            numbers=self.numbers[rows],
            origins=None if self.origins is None else self.origins[rows],
            _columns={},
            _kinds={},
        )


def unreadable(table: Table) -> str | None:
    """Names the columns that seem to hold amounts, in a way that could not be read."""
    reasons = [table.why_unreadable(name) for name in table.names if table.kind(name) == "unreadable"]
    return f"Left out as unreadable: {'; '.join(reasons[:10])}." if reasons else None
