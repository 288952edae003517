"""Row -> vector, with the fill values, scales and levels that were learned from the training rows."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse

from pixlogit.data.tables.cells import as_text
from pixlogit.data.tables.column import Amounts, Parsed
from pixlogit.data.tables.conventions import advice
from pixlogit.data.tables.kinds import USED
from pixlogit.data.tables.levels import Levels
from pixlogit.data.tables.limits import MOST_COLUMNS
from pixlogit.data.tables.options import TableOptions
from pixlogit.data.tables.read import read_table
from pixlogit.data.tables.table import Table
from pixlogit.encoders.base import OUTPUTS, Encoder, Features, GraphFeatures, Parts, Trait
from pixlogit.encoders.tables.amount import Amount
from pixlogit.encoders.tables.calendar import Calendar
from pixlogit.encoders.tables.category import Category
from pixlogit.encoders.tables.pool import TablePool
from pixlogit.support.arrays import Arrays, Floats, Indices, Matrix
from pixlogit.support.errors import PixlogitError, some_of
from pixlogit.support.parallel import Runtime, map_threads

if TYPE_CHECKING:
    from pixlogit.encoders.graph import Graph

Coded = Amount | Category | Calendar
Values = Sequence[NDArray[Any]]  # for each of the model's columns: amounts, or places among its levels

_CELLS_AT_ONCE = 1_000_000
_ALWAYS_DENSE = 128
_TITLES = {
    "number": "Numbers",
    "category": "Categories (levels)",
    "date": "Dates",
    "calendar": "The calendar",
    "time": "Times",
    "presence": "Only whether filled in",
    "blank": "Blanks",
    "left out": "Left out",
}
_BY_KIND: dict[str, type[Coded]] = {"category": Category, "presence": Category, "calendar": Calendar}


@dataclass(eq=False)
class TableEncoder(Encoder[TablePool]):
    columns: list[Coded]
    left_out: dict[str, str]  # each other column, and why
    salt: str  # see `fingerprints`

    name = "columns"
    noun = "row"

    def __post_init__(self) -> None:
        self.names = [column.name for column in self.columns]
        self._edges = np.cumsum([0, *(column.width for column in self.columns)])
        self.width = int(self._edges[-1])
        self._rows_at_once = _CELLS_AT_ONCE // len(self.columns)

    @classmethod
    def fit(cls, pool: TablePool, rows: Indices, folds: Indices | None = None) -> TableEncoder:
        table = pool.table

        def fit_column(name: str) -> Coded:
            cells, kind = pool.parsed[name], table.kind(name)
            if isinstance(cells, Levels):
                return Category.fit(name, kind if kind in USED else "presence", cells.names, cells.codes[rows])
            if name in table.calendar:
                return Calendar.fit(name, table.amounts(name), table.calendar[name], rows)
            return Amount.fit(name, kind, table.amounts(name), table.outliers(name), rows)

        left_out = {name: table.kind(name) for name in table.names if name not in pool.parsed}
        return cls(list(map_threads(fit_column, pool.parsed)), left_out, pool.salt)

    def by_column(self, coef: Floats) -> Iterator[tuple[Coded, Floats]]:
        return zip(self.columns, np.split(coef, self._edges[1:-1]), strict=True)

    def describe(self) -> list[str]:
        lines: dict[str, list[str]] = {key: [] for key in _TITLES}
        for column in self.columns:
            if isinstance(column, Calendar):
                lines["calendar"] += [f"{column.name} ({' and '.join(column.cycles)})"] if column.cycles else []
                continue
            if column.kind == "presence":
                lines["presence"].append(column.name)
                continue
            share = column.blank_share
            amount = f"{share:.1%}" if share >= 0.001 else "under 0.1%"
            if isinstance(column, Category):
                lines["category"].append(f"{column.name} ({column.width - bool(share):,})")
                filled = "a level of its own"
            else:
                lines[column.kind].append(column.name)
                filled = f"filled with {column.fill}"
            if share:
                lines["blank"].append(f"{column.name} ({amount}, {filled})")
        lines["left out"] = [f"{name} ({why})" for name, why in self.left_out.items()]
        return [
            f"{title}: {', '.join(names[:60])}" + (f" and {len(names) - 60:,} more" if len(names) > 60 else "")
            for title, names in zip(_TITLES.values(), lines.values(), strict=True)
            if names
        ]

    def state(self) -> tuple[dict[str, Any], Arrays]:
        return {
            "name": self.name,
            "columns": [column.state() for column in self.columns],
            "left_out": [list(pair) for pair in self.left_out.items()],
            "salt": self.salt,
        }, {}

    @classmethod
    def restore(cls, data: dict[str, Any], arrays: Arrays) -> TableEncoder:
        if not 0 < len(data["columns"]) <= MOST_COLUMNS:
            raise ValueError("the number of columns is out of range")
        columns = [_BY_KIND.get(one["kind"], Amount).restore(one) for one in data["columns"]]
        features = cls(columns, dict(data["left_out"]), data["salt"])
        texts = [*features.names, *features.left_out, *features.left_out.values()]
        sound = (
            all(type(text) is str and text.encode() for text in texts)
            and len(set(features.names)) == len(columns)
            and type(features.salt) is str
        )
        if not sound:
            raise ValueError("the description of the columns does not agree")
        return features

    def open(self, items: Any, options: TableOptions | None = None) -> Table:
        """A table that has every column that the model needs."""
        table = read_table(items, options, self.names)
        missing = [
            name for name, own in zip(self.names, self.columns, strict=True) if own.width and not table.match(name)
        ]
        if missing:
            raise PixlogitError(
                f"The model needs the {'columns' if missing[1:] else 'column'} {some_of(missing, 12)}, which "
                f"{table.origin} lacks. {table.header_hint}"
            )
        return table

    def parse(self, table: Table) -> TablePool:
        """Each column, read as it was in training whatever it looks like here."""
        amounts = {
            own.name: table.column(own.name).amounts_as(_read_as(own), own.notation)
            for own in self.columns
            if not isinstance(own, Category) and own.width
        }
        _refuse_another_locale(table, amounts)
        parsed: dict[str, Parsed] = {}
        errors: dict[int, str] = {}
        lacking = False
        for own in self.columns:
            if isinstance(own, Calendar) and not own.width:  # it only tells one row from another
                try:
                    parsed[own.name] = table.column(own.name).amounts_as("date", own.notation).values
                except PixlogitError:
                    parsed[own.name], lacking = np.full(len(table), np.nan), True
                continue
            column = table.column(own.name)
            if isinstance(own, Category):
                parsed[own.name] = own.read(column)
                continue
            parsed[own.name] = amounts[own.name].values
            for rows, fault in _faults(own, amounts[own.name]):
                for row, cell in zip(rows.tolist(), as_text(column.cells.gather(rows)), strict=True):
                    errors.setdefault(row, f"'{cell.strip()[:30]}' in '{own.name}' {fault}")
        return TablePool(table, parsed, table.row_names, errors | table.broken, self.salt, lacking)

    def read(self, items: Any, options: TableOptions, runtime: Runtime) -> Iterator[TablePool]:
        return self.blocks(self.parse(self.open(items, options)))

    def blocks(self, pool: TablePool) -> Iterator[TablePool]:
        for start in range(0, max(len(pool.names), 1), self._rows_at_once):
            yield pool.block(start, min(start + self._rows_at_once, len(pool.names)))

    def _values(self, pool: TablePool, rows: Indices) -> Values:
        return [
            own.lookup(cells.names)[cells.codes[rows]]
            if isinstance(own, Category) and isinstance(cells := pool.parsed[own.name], Levels)
            else np.asarray(pool.parsed[own.name])[rows]
            for own in self.columns
        ]

    def _matrix(self, values: Values, by_column: bool = False) -> Matrix:
        """Each column gives every row the same number of entries, which makes CSR the natural form to build."""
        slots = [len(own.entries(cells[:0])) for own, cells in zip(self.columns, values, strict=True)]
        count, each = len(values[0]), sum(slots)
        places, data = np.empty((count, each), np.int32), np.empty((count, each), np.float32)
        for start in range(0, count, self._rows_at_once):
            block = slice(start, start + self._rows_at_once)
            entries = [
                one for own, cells in zip(self.columns, values, strict=True) for one in own.entries(cells[block])
            ]
            places[block] = np.array([place for place, _ in entries], np.int32).T + np.repeat(self._edges[:-1], slots)
            data[block] = np.array([value for _, value in entries], np.float32).T
        starts = np.zeros(1 + count * (len(slots) if by_column else 1), np.int32 if data.size < 2**31 else np.int64)
        np.cumsum(np.tile(np.array(slots if by_column else [each], starts.dtype), count), out=starts[1:])
        return sparse.csr_array((data.ravel(), places.ravel(), starts), shape=(len(starts) - 1, self.width))

    def transform(self, pool: TablePool, rows: Indices) -> Features:
        values = self._values(pool, rows)
        X = self._matrix(values)
        unfamiliar = reduce(np.logical_or, (own.unfamiliar(v) for own, v in zip(self.columns, values, strict=True)))
        return Features(X.toarray() if self.width <= max(_ALWAYS_DENSE, 2 * len(values)) else X, unfamiliar)

    def parts(self, pool: TablePool, rows: Indices) -> Parts:
        averages = np.concatenate([column.average for column in self.columns])
        average = sparse.csr_array((averages, np.arange(self.width), self._edges), shape=(len(self.names), self.width))
        shown = [_shown(own, pool.parsed[own.name], rows[0]) for own in self.columns] if len(rows) == 1 else None
        return Parts(self.names, self._matrix(self._values(pool, rows), by_column=True), average, shown)

    def traits(self, pool: TablePool, rows: Indices, fitted: bool = False) -> Iterator[Trait]:
        for own, values in zip(self.columns, self._values(pool, rows), strict=True):
            yield from () if isinstance(own, Calendar) else own.traits(values)

    def neutralise(self, coef: Floats) -> tuple[Floats, Floats]:
        coef, shift = coef.copy(), np.zeros(coef.shape[1])
        for own, weights in self.by_column(coef):
            for part, centre in own.centres(weights):
                weights[part] -= centre
                shift += centre
        return coef, shift

    @property
    def _inputs(self) -> list[str]:
        return [f"input:{name}" if name in OUTPUTS else name for name in self.names]

    def add_to_graph(self, graph: Graph) -> GraphFeatures:
        def side_by_side(columns: Sequence[str]) -> str:
            return graph.op("Concat", *(graph.op("Unsqueeze", column, [1]) for column in columns), axis=1)

        added = [own.add_to_graph(graph, name) for own, name in zip(self.columns, self._inputs, strict=True)]
        unfamiliar = reduce(lambda one, other: graph.op("Or", one, other), (flag for _, flag in added))
        places, entries = zip(*(pair for pairs, _ in added for pair in pairs), strict=True)
        starts = np.repeat(self._edges[:-1], [len(pairs) for pairs, _ in added])
        return GraphFeatures(side_by_side(entries), unfamiliar, graph.op("Add", side_by_side(places), starts))

    def probes(self, items: Any | None) -> Iterator[tuple[Any, Arrays]]:
        if items is None:
            rng = np.random.default_rng(0)
            feeds = [rng.choice(own.awkward(), 300) for own in self.columns]
            yield (
                pl.DataFrame(map(_as_cells, self.columns, feeds)),
                dict(zip(self._inputs, feeds, strict=True)),
            )
            return
        pool = self.parse(table := self.open(items))
        rows = np.delete(np.arange(len(table)), list(pool.errors))[:10_000]
        feeds = [
            np.array([*own.levels, "nev€r seen"], dtype=object)[cells] if isinstance(own, Category) else cells
            for own, cells in zip(self.columns, self._values(pool, rows), strict=True)
        ]
        if len(rows):
            yield table.take(rows), dict(zip(self._inputs, feeds, strict=True))


def _shown(own: Coded, cells: Parsed, row: int) -> str:
    if isinstance(cells, Levels):
        return cells.names[cells.codes[row]] if cells.codes[row] >= 0 else "blank"
    assert not isinstance(own, Category)
    return own.shown(float(cells[row]))


def _read_as(own: Coded) -> str:
    return "date" if isinstance(own, Calendar) else own.kind


def _faults(own: Amount | Calendar, amounts: Amounts) -> Iterator[tuple[NDArray[np.intp], str]]:
    if not own.has_strays:
        unit = own.notation.currency or own.notation.unit
        yield amounts.strays, f"is not a {_read_as(own)}" + (f" in {unit}" if unit else "")
    if _read_as(own) == "date" and own.notation.convention:
        yield amounts.against, f"does not fit the column's --date-order, {amounts.notation.convention}"


def _refuse_another_locale(table: Table, amounts: dict[str, Amounts]) -> None:
    """If one of the model's columns has changed its convention, a `1.234` in another may have done so too."""
    changed = {read.notation.convention: read.contradiction for read in amounts.values() if read.contradiction}
    for name, read in amounts.items():
        if len(read.ambiguous) and not read.vouched and (convention := read.notation.convention) in changed:
            doubted = table.cells_at(name, read.ambiguous[:1])
            raise PixlogitError(
                f"{changed[convention]}, so {doubted} of '{name}' is in doubt. {advice(str(convention))}"
            )


def _as_cells(own: Coded, feed: NDArray[Any]) -> pl.Series:
    if isinstance(own, Category):
        return pl.Series(own.name, feed.tolist(), dtype=pl.String)
    cells = pl.Series(own.name, feed, nan_to_null=True)
    if _read_as(own) == "date":
        return (cells * 86_400e6).round().cast(pl.Int64, strict=False).cast(pl.Datetime("us"))
    return (cells * 1e6).round().cast(pl.Int64, strict=False).cast(pl.Duration("us")) if own.kind == "time" else cells
