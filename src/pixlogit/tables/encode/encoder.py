"""Row -> vector, with the fill values, scales and levels that were learned from the training rows."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from pixlogit.core.drift import DriftStatistic
from pixlogit.core.model_file import Document
from pixlogit.support.arrays import Floats, Indices, Mask, Matrix
from pixlogit.support.errors import PixlogitError, some_of, typed
from pixlogit.support.parallel import map_threads
from pixlogit.tables.encode.amount import Amount
from pixlogit.tables.encode.calendar import Calendar
from pixlogit.tables.encode.category import Category
from pixlogit.tables.encode.description import describe_columns
from pixlogit.tables.encode.interaction import Axis, Interaction
from pixlogit.tables.encode.items import LoadedRows
from pixlogit.tables.encode.text import Text
from pixlogit.tables.read.kinds import USED
from pixlogit.tables.read.levels import Levels
from pixlogit.tables.read.limits import MAX_COLUMNS

ColumnEncoder = Amount | Category | Calendar
TermEncoder = ColumnEncoder | Interaction | Text

_CELLS_AT_ONCE = 1_000_000
_ALWAYS_DENSE = 128
_BY_KIND: dict[str, type[ColumnEncoder]] = {"category": Category, "presence": Category, "calendar": Calendar}


class Features(NamedTuple):
    X: Matrix
    unfamiliar: Mask


@dataclass(eq=False)
class TableEncoder:
    columns: list[ColumnEncoder]
    left_out: dict[str, str]  # each other column, and why
    salt: str  # see `fingerprints`
    pairs: list[Interaction] = field(default_factory=list)
    texts: list[Text] = field(default_factory=list)

    name = "columns"

    def __post_init__(self) -> None:
        self.inputs: list[ColumnEncoder | Text] = [*self.columns, *self.texts]
        self.terms: list[TermEncoder] = [*self.columns, *self.pairs, *self.texts]
        self.names = [column.name for column in self.inputs]
        self.by_name = {column.name: column for column in self.columns}
        self.edges = np.cumsum([0, *(term.width for term in self.terms)])  # of each term's features
        self.width = int(self.edges[-1])
        self.rows_at_once = _CELLS_AT_ONCE // len(self.terms)

    @classmethod
    def fit(cls, loaded: LoadedRows, rows: Indices, groups: Indices | None = None) -> TableEncoder:
        table = loaded.table

        def fit_column(name: str) -> ColumnEncoder | Text:
            cells = loaded.parsed[name]
            kind = table.kind(name)
            if isinstance(cells, Levels) and kind == "text":
                return Text.fit(name, Levels(cells.codes[rows], cells.names), rows if groups is None else groups)
            if isinstance(cells, Levels):
                category = Category.fit(name, kind if kind in USED else "presence", cells.names, cells.codes[rows])
                return category.with_variants(table.column(name).distinct_texts) if kind in USED else category
            if name in table.calendar:
                return Calendar.fit(name, table.amounts(name), table.calendar[name], rows)
            return Amount.fit(name, kind, table.amounts(name), table.outliers(name), rows)

        left_out = {name: table.kind(name) for name in table.names if name not in loaded.parsed}
        fitted = list(map_threads(fit_column, loaded.parsed))
        if not any(column.width for column in fitted):
            raise PixlogitError(
                f"There is nothing in {table.origin} to learn from: no word stands in five different texts."
            )
        columns = [column for column in fitted if not isinstance(column, Text)]
        return cls(columns, left_out, loaded.salt, texts=[column for column in fitted if isinstance(column, Text)])

    def by_term(self, coef: Floats) -> Iterator[tuple[TermEncoder, Floats]]:
        return zip(self.terms, np.split(coef, self.edges[1:-1]), strict=True)

    def describe(self) -> list[str]:
        return describe_columns(self.columns, self.pairs, self.texts, self.left_out)

    def state(self) -> Document:
        return {
            "name": self.name,
            "columns": [column.state() for column in self.columns],
            "pairs": [pair.state() for pair in self.pairs],
            "texts": [text.state() for text in self.texts],
            "left_out": [list(pair) for pair in self.left_out.items()],
            "salt": self.salt,
        }

    @classmethod
    def restore(cls, data: dict[str, Any]) -> TableEncoder:
        if not 0 < len(data["columns"]) + len(data["texts"]) <= MAX_COLUMNS:
            raise ValueError("the number of columns is out of range")
        columns = [_BY_KIND.get(one["kind"], Amount).restore(one) for one in data["columns"]]
        features = cls(
            columns,
            dict(data["left_out"]),
            data["salt"],
            [*map(Interaction.restore, data["pairs"])],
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

    def values(self, column: ColumnEncoder | Text, loaded: LoadedRows, rows: Indices) -> Any:
        """Amounts, places among a category's levels, or texts."""
        cells = loaded.parsed[column.name]
        if not isinstance(cells, Levels):
            return cells[rows]
        if isinstance(column, Category):
            return column.lookup(cells.names)[cells.codes[rows]]
        return Levels(cells.codes[rows], cells.names)

    @staticmethod
    def measured(column: ColumnEncoder, values: Any) -> Any:
        return column.measured(values) if isinstance(column, Amount) else values

    def _entries(self, values: dict[str, Any], block: slice) -> list[list[tuple[Any, Any]]]:
        def side(axis: Axis) -> Any:
            return self.measured(self.by_name[axis.column], values[axis.column][block])

        of_pairs = (pair.entries((side(pair.down), side(pair.across))) for pair in self.pairs)
        return [*(column.entries(values[column.name][block]) for column in self.columns), *of_pairs]

    def _matrix(self, values: dict[str, Any], count: int) -> Matrix:
        """Each column and pair gives every row the same number of entries, so CSR is the natural form to build."""
        slots = [*map(len, self._entries(values, slice(0)))]
        each = sum(slots)
        edges = self.edges[: len(slots) + 1]
        offsets = np.repeat(edges[:-1], slots).astype(np.int32)[:, None]
        places = np.empty((count, each), np.int32)
        data = np.empty((count, each), np.float32)

        def fill(start: int) -> None:
            block = slice(start, start + self.rows_at_once)
            entries = [one for of_a_term in self._entries(values, block) for one in of_a_term]
            places[block] = (np.array([place for place, _ in entries], np.int32) + offsets).T
            data[block] = np.array([value for _, value in entries], np.float32).T

        starts = range(0, count if each else 0, self.rows_at_once)
        list((map_threads if starts[1:] else map)(fill, starts))
        ends = np.arange(count + 1, dtype=np.int32 if data.size < 2**31 else np.int64) * each
        X = sparse.csr_array((data.ravel(), places.ravel(), ends), shape=(count, edges[-1]))
        return sparse.hstack([X, *(text.matrix(values[text.name]) for text in self.texts)], "csr") if self.texts else X

    def sparse_features(self, loaded: LoadedRows, rows: Indices) -> Matrix:
        """A row's entries are in the order of the terms."""
        return self._matrix(self._all_values(loaded, rows), len(rows))

    def _all_values(self, loaded: LoadedRows, rows: Indices) -> dict[str, Any]:
        return {column.name: self.values(column, loaded, rows) for column in self.inputs}

    def transform(self, loaded: LoadedRows, rows: Indices) -> Features:
        values = self._all_values(loaded, rows)
        X = self._matrix(values, len(rows))
        unfamiliar = reduce(
            np.logical_or,
            (column.unfamiliar(values[column.name]) for column in self.columns),
            np.zeros(len(rows), bool),
        )
        return Features(X.toarray() if self.width <= max(_ALWAYS_DENSE, 2 * len(values)) else X, unfamiliar)

    def drift_statistics(self, loaded: LoadedRows, rows: Indices) -> Iterator[DriftStatistic]:
        for column in self.inputs:
            if not isinstance(column, Calendar):
                yield from column.drift_statistics(self.values(column, loaded, rows))

    def center_coef(self, coef: Floats) -> tuple[Floats, Floats]:
        """Equivalent weights under which an unseen value adds nothing, and what to add to the intercepts."""
        shift = np.zeros(coef.shape[1])
        coef = coef.copy()
        for column, weights in self.by_term(coef):
            for part, centre in column.centres(weights):
                weights[part] -= centre
                shift += centre
        return coef, shift

    def refuse_words(self, form: str) -> None:
        if names := [text.name for text in self.texts if text.words]:
            raise PixlogitError(
                f"{form} cannot cut text into words, and this model reads {some_of(names)}. "
                f"To export a model without them, train with --ignore {typed(','.join(names))}."
            )


def _fits(axis: Axis, column: ColumnEncoder) -> bool:
    if isinstance(column, Category):
        return bool(axis.levels) and all(0 <= index < column.width for index in axis.levels)
    return isinstance(column, Amount) and bool(axis.knots)


def read_as(column: ColumnEncoder) -> str:
    return "date" if isinstance(column, Calendar) else column.kind
