"""Row -> vector, with the fill values, scales and levels that were learned from the training rows."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse

from pixlogit.data.tables.cells import as_text
from pixlogit.data.tables.column import Amounts, Parsed
from pixlogit.data.tables.conventions import advice
from pixlogit.data.tables.levels import Levels
from pixlogit.data.tables.limits import MOST_COLUMNS
from pixlogit.data.tables.options import TableOptions
from pixlogit.data.tables.read import read_table
from pixlogit.data.tables.table import Table
from pixlogit.features.base import Effect, Encoded, Examples, Features, Floats, Mask, Matrix, Terms
from pixlogit.features.columns.amount import Amount
from pixlogit.features.columns.category import Category
from pixlogit.support.errors import PixlogitError, some_of

if TYPE_CHECKING:
    from pixlogit.features.graph import Graph
    from pixlogit.support.parallel import Runtime

Values = Sequence[NDArray[Any]]  # for each of the model's columns: amounts, or places among its levels

_CELLS_AT_ONCE = 1_000_000
_ALWAYS_DENSE = 128
_OUTPUTS = ("probability", "decision", "unfamiliar", "log_odds")  # no ONNX input may be named as these are


@dataclass(frozen=True, eq=False)
class ColumnFeatures(Features):
    columns: list[Amount | Category]
    left_out: dict[str, str]  # each other column, and why
    salt: str  # see `fingerprints`

    name = "columns"
    noun = "row"

    @cached_property
    def _edges(self) -> NDArray[np.intp]:
        return np.cumsum([0, *(column.width for column in self.columns)])

    @cached_property
    def _average(self) -> Floats:
        return np.concatenate([column.average for column in self.columns])

    def _by_column(self, coef: Floats) -> Iterator[tuple[Amount | Category, Floats]]:
        return zip(self.columns, np.split(np.asarray(coef, np.float64), self._edges[1:-1]), strict=True)

    @property
    def width(self) -> int:
        return int(self._edges[-1])

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    def describe(self) -> list[str]:
        lines: dict[str, list[str]] = {key: [] for key in ("number", "category", "date", "time", "presence", "blank")}
        for column in self.columns:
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
        titles = ("Numbers", "Categories (levels)", "Dates", "Times", "Only whether filled in", "Blanks", "Left out")
        left_out = [f"{name} ({why})" for name, why in self.left_out.items()]
        return [
            f"{title}: {', '.join(names[:60])}" + (f" and {len(names) - 60:,} more" if len(names) > 60 else "")
            for title, names in zip(titles, [*lines.values(), left_out], strict=True)
            if names
        ]

    def state(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        return {
            "name": self.name,
            "columns": [column.state() for column in self.columns],
            "left_out": [list(pair) for pair in self.left_out.items()],
            "salt": self.salt,
        }, {}

    @classmethod
    def restore(cls, data: dict[str, Any], arrays: dict[str, NDArray[Any]]) -> ColumnFeatures:
        if not 0 < len(data["columns"]) <= MOST_COLUMNS:
            raise ValueError("the number of columns is out of range")
        columns = [
            (Category if one["kind"] in ("category", "presence") else Amount).restore(one) for one in data["columns"]
        ]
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

    def read(self, items: Any, options: TableOptions | None = None) -> Table:
        """A table that has every column that the model needs."""
        table = read_table(items, options, self.names)
        missing = [name for name in self.names if table.match(name) is None]
        if missing:
            raise PixlogitError(
                f"The model needs the column{'s' * (len(missing) > 1)} {some_of(missing, 12)}, which "
                f"{table.origin} lacks. {table.header_hint}"
            )
        return table

    def parse(self, table: Table) -> tuple[list[Parsed], dict[int, str]]:
        """Each column, read as it was in training whatever it looks like here; and the rows in error."""
        amounts = {
            own.name: table.column(own.name).amounts_as(own.kind, own.notation)
            for own in self.columns
            if isinstance(own, Amount)
        }
        _refuse_another_locale(table, amounts)
        parsed: list[Parsed] = []
        errors: dict[int, str] = {}
        for own in self.columns:
            column = table.column(own.name)
            if isinstance(own, Category):
                parsed.append(own.read(column))
                continue
            parsed.append(amounts[own.name].values)
            for rows, fault in _faults(own, amounts[own.name]):
                for row, cell in zip(rows.tolist(), as_text(column.cells.gather(rows)), strict=True):
                    errors.setdefault(row, f"'{cell.strip()[:30]}' in '{own.name}' {fault}")
        return parsed, errors | table.broken

    def values(self, parsed: Sequence[Parsed], rows: Any = slice(None)) -> Values:
        return [
            own.lookup(cells.names)[cells.codes[rows]]
            if isinstance(own, Category) and isinstance(cells, Levels)
            else np.asarray(cells)[rows]
            for own, cells in zip(self.columns, parsed, strict=True)
        ]

    def _blocks(self, values: Values) -> Iterator[tuple[slice, Values]]:
        step = _CELLS_AT_ONCE // len(self.columns)
        for start in range(0, len(values[0]), step):
            block = slice(start, start + step)
            yield block, [cells[block] for cells in values]

    def matrix(self, values: Values) -> Matrix:
        """Every column gives each row one entry, which makes CSR the natural form to build."""
        count, each = len(values[0]), len(self.columns)
        places, data = np.empty((count, each), np.int32), np.empty((count, each), np.float32)
        for block, part in self._blocks(values):
            entries = [own.entries(cells) for own, cells in zip(self.columns, part, strict=True)]
            places[block] = np.array([place for place, _ in entries], np.int32).T + self._edges[:-1]
            data[block] = np.array([value for _, value in entries], np.float32).T
        starts = np.arange(count + 1, dtype=np.int32 if data.size < 2**31 else np.int64) * each
        X = sparse.csr_array((data.ravel(), places.ravel(), starts), shape=(count, self.width))
        return X.toarray() if self.width <= max(_ALWAYS_DENSE, 2 * each) else X

    def unfamiliar(self, values: Values) -> Mask:
        return reduce(np.logical_or, (own.unfamiliar(v) for own, v in zip(self.columns, values, strict=True)))

    def contributions(self, X: Matrix, coef: Floats) -> Floats:
        """(rows, columns): how far each column moves each score from that of the average training row."""
        owner = np.repeat(np.arange(len(self.columns)), np.diff(self._edges))
        weights = sparse.csr_array((np.asarray(coef, np.float64), (np.arange(self.width), owner)))
        sums = X @ weights
        return (sums.toarray() if sparse.issparse(sums) else sums) - self._average @ weights

    def encode(self, items: Any, runtime: Runtime) -> Iterator[Encoded]:
        table = self.read(items)
        parsed, errors = self.parse(table)
        values = self.values(parsed)
        wrong = np.zeros(len(table), bool)
        wrong[list(errors)] = True
        for block, part in self._blocks(values):
            here = {row: errors[block.start + row] for row in np.flatnonzero(wrong[block]).tolist()}
            yield Encoded(table.row_names[block], self.matrix(part), self.unfamiliar(part), here)

    def terms(self, item: Any, coef: Floats, runtime: Runtime) -> Terms:
        table = self.read(item)
        if len(table) != 1:
            raise PixlogitError(f"There are {len(table):,} rows in {table.origin}. Choose one with --row.")
        parsed, errors = self.parse(table)
        if errors:
            raise PixlogitError(f"Cannot score {table.row_names[0]}: {errors[0]}.")
        return self.terms_of(table.row_names[0], parsed, 0, coef)

    def terms_of(self, name: str, parsed: Sequence[Parsed], row: int, coef: Floats) -> Terms:
        values = self.values(parsed, [row])
        shown = []
        for own, cells in zip(self.columns, parsed, strict=True):
            if isinstance(cells, Levels):
                shown.append(cells.names[cells.codes[row]] if cells.codes[row] >= 0 else "blank")
            elif isinstance(own, Amount):
                shown.append(own.shown(float(cells[row])))
        return Terms(
            item=name,
            names=self.names,
            values=self.contributions(self.matrix(values), coef)[0],
            offset=-float(self._average @ coef),
            unfamiliar=bool(self.unfamiliar(values)[0]),
            shown=shown,
        )

    def examine(self, items: Any, runtime: Runtime) -> Examples:
        from pixlogit.features.columns.examples import examine_as

        return examine_as(self, self.read(items))

    def neutralise(self, coef: Floats) -> tuple[Floats, float]:
        """Every training row has one level of a category, so a shift of its weights is an intercept."""
        shifts = [
            float(own.average @ part) if isinstance(own, Category) else 0.0 for own, part in self._by_column(coef)
        ]
        return coef - np.repeat(shifts, np.diff(self._edges)), float(sum(shifts))

    def effects(self, coef: Floats) -> list[Effect]:
        return [effect for own, part in self._by_column(coef) for effect in own.effects(part)]

    @cached_property
    def _inputs(self) -> list[str]:
        return [f"input:{name}" if name in _OUTPUTS else name for name in self.names]

    def add_to_graph(self, graph: Graph, coef: Floats) -> tuple[str, str]:
        pairs = zip(self._inputs, self._by_column(coef), strict=True)
        terms, flags = zip(*(own.add_to_graph(graph, name, part) for name, (own, part) in pairs), strict=True)
        return graph.op("Sum", *terms), reduce(lambda one, other: graph.op("Or", one, other), flags)

    def probes(self, items: Any | None) -> Iterator[tuple[Any, dict[str, NDArray[Any]]]]:
        if items is None:
            rng = np.random.default_rng(0)
            feeds = [rng.choice(own.awkward(), 300) for own in self.columns]
            yield (
                pl.DataFrame(map(_as_cells, self.columns, feeds)),
                dict(zip(self._inputs, feeds, strict=True)),
            )
            return
        table = self.read(items)
        parsed, errors = self.parse(table)
        rows = np.delete(np.arange(len(table)), list(errors))[:10_000]
        feeds = [
            np.array([*own.levels, "nev€r seen"], dtype=object)[cells] if isinstance(own, Category) else cells
            for own, cells in zip(self.columns, self.values(parsed, rows), strict=True)
        ]
        if len(rows):
            yield table.take(rows), dict(zip(self._inputs, feeds, strict=True))


def _faults(own: Amount, amounts: Amounts) -> Iterator[tuple[NDArray[np.intp], str]]:
    if not own.has_strays:
        unit = own.notation.currency or own.notation.unit
        yield amounts.strays, f"is not a {own.kind}" + (f" in {unit}" if unit else "")
    if own.kind == "date" and own.notation.convention:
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


def _as_cells(own: Amount | Category, feed: NDArray[Any]) -> pl.Series:
    if isinstance(own, Category):
        return pl.Series(own.name, feed.tolist(), dtype=pl.String)
    cells = pl.Series(own.name, feed, nan_to_null=True)
    if own.kind == "date":
        return (cells * 86_400e6).round().cast(pl.Int64, strict=False).cast(pl.Datetime("us"))
    return (cells * 1e6).round().cast(pl.Int64, strict=False).cast(pl.Duration("us")) if own.kind == "time" else cells
