"""Row -> vector, with the fill values, scales and levels that were learned from the training rows."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import reduce
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse

from pixlogit.data.tables.cells import as_text
from pixlogit.data.tables.column import Amounts, Column, Parsed
from pixlogit.data.tables.kinds import USED
from pixlogit.data.tables.levels import Levels
from pixlogit.data.tables.limits import MOST_COLUMNS
from pixlogit.data.tables.mismatch import misplaced_percents, rows_in_doubt
from pixlogit.data.tables.options import TableOptions
from pixlogit.data.tables.read import read_table
from pixlogit.data.tables.table import Table
from pixlogit.encoders.base import OUTPUTS, Encoder, Features, GraphFeatures, Parts, Trait
from pixlogit.encoders.tables.amount import Amount
from pixlogit.encoders.tables.calendar import Calendar
from pixlogit.encoders.tables.category import UNSEEN, Category
from pixlogit.encoders.tables.description import describe_columns
from pixlogit.encoders.tables.pair import Axis, ColumnPair
from pixlogit.encoders.tables.pool import TablePool
from pixlogit.encoders.tables.text import Text
from pixlogit.support.arrays import Arrays, Floats, Indices, Matrix
from pixlogit.support.errors import PixlogitError, some_of, typed
from pixlogit.support.parallel import Runtime, map_threads

if TYPE_CHECKING:
    from pixlogit.encoders.graph import Graph

Coded = Amount | Category | Calendar
AnyTerm = Coded | ColumnPair | Text

_CELLS_AT_ONCE = 1_000_000
_ALWAYS_DENSE = 128
_BY_KIND: dict[str, type[Coded]] = {"category": Category, "presence": Category, "calendar": Calendar}


@dataclass(eq=False)
class TableEncoder(Encoder[TablePool]):
    columns: list[Coded]
    left_out: dict[str, str]  # each other column, and why
    salt: str  # see `fingerprints`
    pairs: list[ColumnPair] = field(default_factory=list)
    texts: list[Text] = field(default_factory=list)

    name = "columns"
    noun = "row"

    def __post_init__(self) -> None:
        self.inputs: list[Coded | Text] = [*self.columns, *self.texts]
        self.terms: list[AnyTerm] = [*self.columns, *self.pairs, *self.texts]
        self.names = [own.name for own in self.inputs]
        self.by_name = {own.name: own for own in self.columns}
        self._edges = np.cumsum([0, *(term.width for term in self.terms)])
        self.width = int(self._edges[-1])
        self._rows_at_once = _CELLS_AT_ONCE // len(self.terms)

    @classmethod
    def fit(
        cls, pool: TablePool, rows: Indices, groups: Indices | None = None, folds: Indices | None = None
    ) -> TableEncoder:
        table = pool.table

        def fit_column(name: str) -> Coded | Text:
            cells, kind = pool.parsed[name], table.kind(name)
            if isinstance(cells, Levels) and kind == "text":
                return Text.fit(name, Levels(cells.codes[rows], cells.names), rows if groups is None else groups)
            if isinstance(cells, Levels):
                category = Category.fit(name, kind if kind in USED else "presence", cells.names, cells.codes[rows])
                return category.with_variants(table.column(name).distinct_texts) if kind in USED else category
            if name in table.calendar:
                return Calendar.fit(name, table.amounts(name), table.calendar[name], rows)
            return Amount.fit(name, kind, table.amounts(name), table.outliers(name), rows)

        left_out = {name: table.kind(name) for name in table.names if name not in pool.parsed}
        fitted = list(map_threads(fit_column, pool.parsed))
        if not any(own.width for own in fitted):
            raise PixlogitError(
                f"There is nothing in {table.origin} to learn from: no word stands in five different texts."
            )
        columns = [own for own in fitted if not isinstance(own, Text)]
        return cls(columns, left_out, pool.salt, texts=[own for own in fitted if isinstance(own, Text)])

    def by_term(self, coef: Floats) -> Iterator[tuple[AnyTerm, Floats]]:
        return zip(self.terms, np.split(coef, self._edges[1:-1]), strict=True)

    def describe(self) -> list[str]:
        return describe_columns(self.columns, self.pairs, self.texts, self.left_out)

    def state(self) -> tuple[dict[str, Any], Arrays]:
        return {
            "name": self.name,
            "columns": [column.state() for column in self.columns],
            "pairs": [pair.state() for pair in self.pairs],
            "texts": [text.state() for text in self.texts],
            "left_out": [list(pair) for pair in self.left_out.items()],
            "salt": self.salt,
        }, {}

    @classmethod
    def restore(cls, data: dict[str, Any], arrays: Arrays) -> TableEncoder:
        if not 0 < len(data["columns"]) + len(data["texts"]) <= MOST_COLUMNS:
            raise ValueError("the number of columns is out of range")
        columns = [_BY_KIND.get(one["kind"], Amount).restore(one) for one in data["columns"]]
        features = cls(
            columns,
            dict(data["left_out"]),
            data["salt"],
            [*map(ColumnPair.restore, data["pairs"])],
            [*map(Text.restore, data["texts"])],
        )
        texts = [*features.names, *features.left_out, *features.left_out.values()]
        sound = (
            all(type(text) is str and text.encode() for text in texts)
            and len(set(features.names)) == len(features.inputs)
            and all(_fits(axis, features.by_name[axis.column]) for pair in features.pairs for axis in pair.axes)
            and type(features.salt) is str
        )
        if not sound:
            raise ValueError("the description of the columns does not agree")
        return features

    def open(self, items: Any, options: TableOptions | None = None) -> Table:
        """A table that has every column that the model needs."""
        table = read_table(items, options, self.names, every_row=True)
        missing = [
            name for name, own in zip(self.names, self.inputs, strict=True) if own.width and not table.match(name)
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
            own.name: table.column(own.name).amounts_as(read_as(own), own.notation)
            for own in self.columns
            if not isinstance(own, Category) and own.width
        }
        parsed: dict[str, Parsed] = {}
        errors = rows_in_doubt(table, amounts)
        lacking = False
        for own in self.inputs:
            if isinstance(own, Text) or not own.width:
                try:
                    parsed[own.name] = _read_freely(own, table.column(own.name))
                except PixlogitError:  # it gives no feature, and only tells one row from another
                    parsed[own.name], lacking = _all_blank(own, len(table)), True
                continue
            column = table.column(own.name)
            if isinstance(own, Category):
                parsed[own.name] = own.read(column)
                continue
            parsed[own.name] = amounts[own.name].values
            for rows, fault in _faults(own, column, amounts[own.name]):
                for row, cell in zip(rows.tolist(), as_text(column.cells.gather(rows)), strict=True):
                    errors.setdefault(row, f"'{cell.strip()[:30]}' in '{own.name}' {fault}")
        return TablePool(table, parsed, table.row_names, errors | table.broken, self.salt, lacking)

    def read(self, items: Any, options: TableOptions, runtime: Runtime) -> Iterator[TablePool]:
        return self.blocks(self.parse(self.open(items, options)))

    def blocks(self, pool: TablePool) -> Iterator[TablePool]:
        for start in range(0, max(len(pool.names), 1), self._rows_at_once):
            yield pool.block(start, min(start + self._rows_at_once, len(pool.names)))

    def values(self, own: Coded | Text, pool: TablePool, rows: Indices) -> Any:
        """Amounts, places among a category's levels, or texts."""
        cells = pool.parsed[own.name]
        if not isinstance(cells, Levels):
            return cells[rows]
        if isinstance(own, Category):
            return own.lookup(cells.names)[cells.codes[rows]]
        return Levels(cells.codes[rows], cells.names)

    @staticmethod
    def measured(own: Coded, values: Any) -> Any:
        return own.measured(values) if isinstance(own, Amount) else values

    def _entries(self, values: dict[str, Any], block: slice) -> list[list[tuple[Any, Any]]]:
        def side(axis: Axis) -> Any:
            return self.measured(self.by_name[axis.column], values[axis.column][block])

        of_pairs = (pair.entries((side(pair.down), side(pair.across))) for pair in self.pairs)
        return [*(own.entries(values[own.name][block]) for own in self.columns), *of_pairs]

    def _matrix(self, values: dict[str, Any], count: int) -> Matrix:
        """Each column and pair gives every row the same number of entries, so CSR is the natural form to build."""
        slots = [*map(len, self._entries(values, slice(0)))]
        each, edges = sum(slots), self._edges[: len(slots) + 1]
        places, data = np.empty((count, each), np.int32), np.empty((count, each), np.float32)

        def fill(start: int) -> None:
            block = slice(start, start + self._rows_at_once)
            entries = [one for of_a_term in self._entries(values, block) for one in of_a_term]
            places[block] = np.array([place for place, _ in entries], np.int32).T + np.repeat(edges[:-1], slots)
            data[block] = np.array([value for _, value in entries], np.float32).T

        starts = range(0, count if each else 0, self._rows_at_once)
        list((map_threads if starts[1:] else map)(fill, starts))
        ends = np.arange(count + 1, dtype=np.int32 if data.size < 2**31 else np.int64) * each
        X = sparse.csr_array((data.ravel(), places.ravel(), ends), shape=(count, edges[-1]))
        return sparse.hstack([X, *(text.matrix(values[text.name]) for text in self.texts)], "csr") if self.texts else X

    def _all_values(self, pool: TablePool, rows: Indices) -> dict[str, Any]:
        return {own.name: self.values(own, pool, rows) for own in self.inputs}

    def transform(self, pool: TablePool, rows: Indices) -> Features:
        values = self._all_values(pool, rows)
        X = self._matrix(values, len(rows))
        unfamiliar = reduce(
            np.logical_or, (own.unfamiliar(values[own.name]) for own in self.columns), np.zeros(len(rows), bool)
        )
        return Features(X.toarray() if self.width <= max(_ALWAYS_DENSE, 2 * len(values)) else X, unfamiliar)

    def unfamiliar_columns(self, pool: TablePool) -> list[list[str]]:
        rows = np.arange(len(pool.names))
        marks = {own.name: own.unfamiliar(self.values(own, pool, rows)) for own in self.columns}
        return [[name for name, marked in marks.items() if marked[row]] for row in rows]

    def parts(self, pool: TablePool, rows: Indices) -> Parts:
        averages, count = np.concatenate([term.average for term in self.terms]), len(self.terms)
        average = sparse.csr_array((averages, np.arange(self.width), self._edges), shape=(count, self.width))
        X = self._matrix(self._all_values(pool, rows), len(rows))
        # A row's entries are in the order of the terms, so it only has to be cut into a row for each.
        term_of = np.repeat(np.arange(count), np.diff(self._edges))[X.indices]
        row_of = np.repeat(np.arange(len(rows)), np.diff(X.indptr))
        ends = np.r_[0, np.cumsum(np.bincount(count * row_of + term_of, minlength=count * len(rows)))]
        cut = sparse.csr_array((X.data, X.indices, ends), shape=(count * len(rows), self.width))
        names = [term.name for term in self.terms]
        if len(rows) != 1:
            return Parts(names, cut, average)
        own = {one.name: _shown(one, pool.parsed[one.name], rows[0]) for one in self.inputs}
        shown = [
            " and ".join(own[axis.column] for axis in term.axes) if isinstance(term, ColumnPair) else own[term.name]
            for term in self.terms
        ]
        words: dict[int, str] = {}
        for text, start in zip(self.texts, self._edges[-len(self.texts) - 1 :], strict=False):
            places = X.indices[(X.indices >= start) & (X.indices < start + text.width)] - start
            words |= {int(start + at): text.words[at] for at in places if text.is_word(at)}
        return Parts(names, cut, average, shown, words=words)

    def traits(self, pool: TablePool, rows: Indices, fitted: bool = False) -> Iterator[Trait]:
        for own in self.inputs:
            if not isinstance(own, Calendar):
                yield from own.traits(self.values(own, pool, rows))

    def neutralise(self, coef: Floats) -> tuple[Floats, Floats]:
        coef, shift = coef.copy(), np.zeros(coef.shape[1])
        for own, weights in self.by_term(coef):
            for part, centre in own.centres(weights):
                weights[part] -= centre
                shift += centre
        return coef, shift

    @property
    def _inputs(self) -> list[str]:
        return [f"input:{name}" if name in OUTPUTS else name for name in self.by_name]

    def add_to_graph(self, graph: Graph) -> GraphFeatures:
        def side_by_side(columns: Sequence[str]) -> str:
            return graph.op("Concat", *(graph.op("Unsqueeze", column, [1]) for column in columns), axis=1)

        self.refuse_words("An ONNX file")
        added = {own.name: own.add_to_graph(graph, name) for own, name in zip(self.columns, self._inputs, strict=True)}
        unfamiliar = reduce(lambda one, other: graph.op("Or", one, other), (one.unfamiliar for one in added.values()))
        by_term = [*(one.entries for one in added.values()), *(pair.add_to_graph(graph, added) for pair in self.pairs)]
        places, entries = zip(*(entry for of_a_term in by_term for entry in of_a_term), strict=True)
        starts = np.repeat(self._edges[: len(by_term)], [*map(len, by_term)])
        return GraphFeatures(side_by_side(entries), unfamiliar, graph.op("Add", side_by_side(places), starts))

    def refuse_words(self, form: str) -> None:
        if names := [text.name for text in self.texts if text.words]:
            raise PixlogitError(
                f"{form} cannot cut text into words, and this model reads {some_of(names)}. "
                f"To export a model without them, train with --ignore {typed(','.join(names))}."
            )

    def probes(self, items: Any | None) -> Iterator[tuple[Any, Arrays]]:
        if items is None:
            rng = np.random.default_rng(0)
            feeds = [rng.choice(own.awkward(), 300) for own in self.columns]
            no_words = {text.name: pl.lit("") for text in self.texts}
            yield (
                pl.DataFrame(map(as_cells, self.columns, feeds)).with_columns(**no_words),
                dict(zip(self._inputs, feeds, strict=True)),
            )
            return
        pool = self.parse(table := self.open(items))
        rows = np.delete(np.arange(len(table)), list(pool.errors))[:10_000]
        feeds = [
            np.array([*own.levels, UNSEEN], dtype=object)[cells] if isinstance(own, Category) else cells
            for own, cells in zip(self.columns, self._all_values(pool, rows).values(), strict=False)
        ]
        if len(rows):
            yield table.take(rows), dict(zip(self._inputs, feeds, strict=True))


def _fits(axis: Axis, own: Coded) -> bool:
    if isinstance(own, Category):
        return bool(axis.levels) and all(0 <= at < own.width for at in axis.levels)
    return isinstance(own, Amount) and bool(axis.knots)


def _read_freely(own: Coded | Text, column: Column) -> Parsed:
    return column.amounts_as("date", own.notation).values if isinstance(own, Calendar) else column.spellings


def _all_blank(own: Coded | Text, count: int) -> Parsed:
    return Levels(np.full(count, -1, np.int32), []) if isinstance(own, Text) else np.full(count, np.nan)


def _shown(own: Coded | Text, cells: Parsed, row: int) -> str:
    if isinstance(cells, Levels):
        name = cells.names[cells.codes[row]] if cells.codes[row] >= 0 else "blank"
        return f"{name[:40]}..." if isinstance(own, Text) and name[43:] else name
    assert isinstance(own, Amount | Calendar)
    return own.shown(float(cells[row]))


def read_as(own: Coded) -> str:
    return "date" if isinstance(own, Calendar) else own.kind


def _faults(own: Amount | Calendar, column: Column, amounts: Amounts) -> Iterator[tuple[NDArray[np.intp], str]]:
    if not own.has_strays:
        unit = own.notation.currency or own.notation.unit
        yield amounts.strays, f"is not a {read_as(own)}" + (f" in {unit}" if unit else "")
    if read_as(own) == "date" and own.notation.convention and not own.notation.provisional:
        yield amounts.against, f"does not fit the column's --date-order, {amounts.convention}"
    if isinstance(own, Amount) and own.kind == "number":
        fault = "lacks the % sign that" if own.notation.percent else "has a % sign, which none of"
        yield misplaced_percents(column, amounts, np.array([own.low, own.high])), f"{fault} the training cells had"


def as_cells(own: Coded, feed: NDArray[Any]) -> pl.Series:
    if isinstance(own, Category):
        return pl.Series(own.name, feed.tolist(), dtype=pl.String)
    cells = pl.Series(own.name, feed, nan_to_null=True)
    if read_as(own) == "date":
        return (cells * 86_400e6).round().cast(pl.Int64, strict=False).cast(pl.Datetime("us"))
    return (cells * 1e6).round().cast(pl.Int64, strict=False).cast(pl.Duration("us")) if own.kind == "time" else cells
