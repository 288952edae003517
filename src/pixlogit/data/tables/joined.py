"""Several tables as one, each read in its own way."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
import polars as pl

from pixlogit.data.tables.cells import Cells, as_text, from_objects
from pixlogit.data.tables.conventions import Conventions
from pixlogit.data.tables.options import TableOptions
from pixlogit.data.tables.table import Table
from pixlogit.support.errors import PixlogitError, some_of


def join_tables(tables: Sequence[Table], options: TableOptions, is_needed: Callable[[str], bool]) -> Table:
    """Columns are matched by name. Each that is needed must be in every table."""
    if len({table.origin for table in tables}) < len(tables):
        tables = [replace(table, origin=f"{table.origin} ({number})") for number, table in enumerate(tables, 1)]
    first = tables[0]
    for table in tables:
        for other in tables:
            if missing := [name for name in table.names if other.match(name) is None and is_needed(name)]:
                raise PixlogitError(
                    f"{other.origin} lacks {some_of(missing, 12)}, which {table.origin} has. "
                    "Give the columns the same names, or leave these out with --ignore."
                )
    joined = {name: _joined(tables, name) for name in first.names if all(table.match(name) for table in tables)}
    frame = pl.DataFrame({name: cells.series for name, cells in joined.items()})
    starts = np.cumsum([0, *map(len, tables)]).tolist()
    lines = [table.lines for table in tables if table.lines is not None]
    return Table(
        cells=frame,
        origin=" and ".join(table.origin for table in tables),
        conventions=Conventions(frame, options, first.conventions.delimiter, from_program=first.lines is None),
        header={name: first.header[name] for name in joined},
        notes=[f"{table.origin}: {note}" for table in tables for note in table.notes],
        broken={at + row: why for at, table in zip(starts, tables, strict=False) for row, why in table.broken.items()},
        path=first.path,
        originals={name: cells.originals for name, cells in joined.items() if cells.originals is not None},
        lines=np.concatenate(lines) if len(lines) == len(tables) else None,
        numbers=np.concatenate([table.numbers for table in tables]),
        origins=np.repeat(np.array([table.origin for table in tables], object), np.diff(starts)),
    )


def _joined(tables: Sequence[Table], name: str) -> Cells:
    columns = [table.column(name) for table in tables]
    kind = next(filter(None, (table.kind_or_none(name) for table in tables)), None)
    notations = {}
    for place, column in enumerate(columns if kind in ("number", "date") else ()):
        with suppress(PixlogitError):  # what one table leaves open, the others may settle
            notations[place] = column.amounts(str(kind)).notation
    if any(notation.percent for notation in notations.values()):
        for place in (place for place, notation in notations.items() if not notation.percent):
            if np.mean(np.abs(columns[place].amounts("number").values) > 2) > 0.5:
                raise PixlogitError(
                    f"'{name}' has no % sign in {tables[place].origin}, as it has elsewhere. Write it alike in all."
                )
    differ = len({notation.convention for notation in notations.values()} - {None}) > 1
    one_type = len({column.cells.dtype for column in columns}) == 1
    if one_type and not differ and not any(table.find(name) in table.originals for table in tables):
        return Cells(pl.concat([column.cells for column in columns]))
    if not notations:
        return Cells(pl.concat([column.text for column in columns]))

    # The first table's cells stay as they are, with their unit. The others' become values, which read in one way.
    cells: list[object] = []
    for place, column in enumerate(columns):
        text = column.text.to_list()
        if place in notations and (
            place or column.cells.dtype != pl.String or tables[0].find(name) in tables[0].originals
        ):
            own = notations[place]
            notation = replace(notations[min(notations)], convention=own.convention, delimiter=own.delimiter)
            values = pl.Series(column.amounts_as(str(kind), notation).values, nan_to_null=True)
            if kind == "date":
                values = as_text((values * 86_400e3).round().cast(pl.Int64).cast(pl.Datetime("ms")))
            text = [cell if value is None else value for cell, value in zip(text, values, strict=True)]
        cells += text
    return from_objects(cells)
