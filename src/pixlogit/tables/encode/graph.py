"""A table's encoder in ONNX operators, and rows to try an export on."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial, reduce
from itertools import chain
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from pixlogit.core.onnx_export import OUTPUTS
from pixlogit.support.arrays import Arrays
from pixlogit.tables.encode.category import UNSEEN, Category
from pixlogit.tables.encode.encoder import ColumnEncoder, TableEncoder, read_as
from pixlogit.tables.encode.parse import open_table, parse_table

if TYPE_CHECKING:
    from pixlogit.core.onnx_graph import Graph

_GENERATED_ROWS = 300
_MAX_CHECKED_ROWS = 10_000


class GraphRow(NamedTuple):
    """The names of values in an ONNX graph. Most features of a row are zero, so only the others are listed."""

    values: str
    places: str  # of those values among the features
    unfamiliar: str


def add_encoder(graph: Graph, encoder: TableEncoder) -> GraphRow:
    def side_by_side(columns: Sequence[str]) -> str:
        return graph.op("Concat", *(graph.op("Unsqueeze", column, [1]) for column in columns), axis=1)

    encoder.refuse_words("An ONNX file")
    columns = {column.name: column.add_to_graph(graph, _input_name(column)) for column in encoder.columns}
    unfamiliar = reduce(partial(graph.op, "Or"), (column.unfamiliar for column in columns.values()))
    by_term = [column.entries for column in columns.values()]
    by_term += [pair.add_to_graph(graph, columns) for pair in encoder.pairs]
    places, values = zip(*chain.from_iterable(by_term), strict=True)
    starts = np.repeat(encoder.edges[: len(by_term)], [*map(len, by_term)])
    return GraphRow(side_by_side(values), graph.op("Add", side_by_side(places), starts), unfamiliar)


def _input_name(column: ColumnEncoder) -> str:
    return f"input:{column.name}" if column.name in OUTPUTS else column.name


def sample_rows(encoder: TableEncoder, items: Any | None) -> Iterator[tuple[Any, Arrays]]:
    """See `Model.sample_inputs`."""
    names = map(_input_name, encoder.columns)
    if items is None:
        rng = np.random.default_rng(0)
        feeds = [rng.choice(column.edge_cases(), _GENERATED_ROWS) for column in encoder.columns]
        no_words = {text.name: pl.lit("") for text in encoder.texts}
        frame = pl.DataFrame(map(as_cells, encoder.columns, feeds)).with_columns(**no_words)
        yield frame, dict(zip(names, feeds, strict=True))
        return
    table = open_table(encoder, items)
    loaded = parse_table(encoder, table)
    rows = np.delete(np.arange(len(table)), list(loaded.errors))[:_MAX_CHECKED_ROWS]
    feeds = []
    for column in encoder.columns:
        values = encoder.values(column, loaded, rows)
        feeds.append(np.array([*column.levels, UNSEEN], object)[values] if isinstance(column, Category) else values)
    if len(rows):
        yield table.take(rows), dict(zip(names, feeds, strict=True))


def as_cells(column: ColumnEncoder, feed: NDArray[Any]) -> pl.Series:
    if isinstance(column, Category):
        return pl.Series(column.name, feed.tolist(), dtype=pl.String)
    cells = pl.Series(column.name, feed, nan_to_null=True)
    if read_as(column) == "date":
        return (cells * 86_400e6).round().cast(pl.Int64, strict=False).cast(pl.Datetime("us"))
    return (
        (cells * 1e6).round().cast(pl.Int64, strict=False).cast(pl.Duration("us")) if column.kind == "time" else cells
    )
