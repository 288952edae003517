"""Several tables as one, each read in its own way."""

import itertools
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
import polars as pl

from pixlogit.core.options import TableOptions
from pixlogit.support.errors import PixlogitError, some_of
from pixlogit.tables.read.cells import Cells, as_text, from_objects
from pixlogit.tables.read.column import Column
from pixlogit.tables.read.conventions import Conventions
from pixlogit.tables.read.notation import Notation
from pixlogit.tables.read.table import Table


def join_tables(tables: Sequence[Table], options: TableOptions, is_needed: Callable[[str], bool]) -> Table:
    """Columns are matched by name. Each that is needed must be in every table."""
    if len({table.origin for table in tables}) < len(tables):
        tables = [replace(table, origin=f"{table.origin} ({number})") for number, table in enumerate(tables, 1)]
    first = tables[0]
    _require_the_same_columns(tables, is_needed)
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
        broken={
            index + row: why for index, table in zip(starts, tables, strict=False) for row, why in table.broken.items()
        },
        path=first.path,
        originals={name: cells.originals for name, cells in joined.items() if cells.originals is not None},
        lines=np.concatenate(lines) if len(lines) == len(tables) else None,
        numbers=np.concatenate([table.numbers for table in tables]),
        origins=np.repeat(np.array([table.origin for table in tables], object), np.diff(starts)),
    )


def _require_the_same_columns(tables: Sequence[Table], is_needed: Callable[[str], bool]) -> None:
    for table, other in itertools.product(tables, tables):
        if missing := [name for name in table.names if other.match(name) is None and is_needed(name)]:
            raise PixlogitError(
                f"{other.origin} lacks {some_of(missing, 12)}, which {table.origin} has. "
                "Give the columns the same names, or leave these out with --ignore."
            )


def _joined(tables: Sequence[Table], name: str) -> Cells:
    columns = [table.column(name) for table in tables]
    kind = next(filter(None, (table.kind_or_none(name) for table in tables)), "")
    notations = _notations(columns, kind)
    _require_percent_signs_in_all(tables, name, notations)
    conventions = {notation.convention for notation in notations.values()} - {None}
    types = {column.cells.dtype for column in columns}
    has_mixed_types = [table.find(name) in table.originals for table in tables]
    if len(types) == 1 and len(conventions) <= 1 and not any(has_mixed_types):
        return Cells(pl.concat([column.cells for column in columns]))
    if not notations:
        return Cells(pl.concat([column.text for column in columns]))
    # The first table's text stays as it is, with its unit. The other cells become values, which read in one way.
    first_is_text = columns[0].cells.dtype == pl.String and not has_mixed_types[0]
    first_notation = notations[min(notations)]
    cells: list[object] = []
    for index, column in enumerate(columns):
        if index not in notations or (index == 0 and first_is_text):
            cells += column.text.to_list()
        else:
            notation = replace(
                first_notation, convention=notations[index].convention, delimiter=notations[index].delimiter
            )
            cells += _as_values(column, kind, notation)
    return from_objects(cells)


def _notations(columns: list[Column], kind: str) -> dict[int, Notation]:
    """By the index of the table, where it shows one."""
    notations = {}
    if kind in ("number", "date"):
        for index, column in enumerate(columns):
            with suppress(PixlogitError):  # what one table leaves open, the others may settle
                notations[index] = column.amounts(kind).notation
    return notations


def _require_percent_signs_in_all(tables: Sequence[Table], name: str, notations: dict[int, Notation]) -> None:
    without = [tables[index] for index, notation in notations.items() if not notation.percent]
    if len(without) == len(notations):
        return
    for table in without:
        if np.mean(np.abs(table.column(name).amounts("number").values) > 2) > 0.5:
            raise PixlogitError(
                f"'{name}' has no % sign in {table.origin}, as it has elsewhere. Write it alike in all."
            )


def _as_values(column: Column, kind: str, notation: Notation) -> list[object]:
    """A cell that cannot be read keeps its text."""
    values = pl.Series(column.amounts_as(kind, notation).values, nan_to_null=True)
    if kind == "date":
        values = as_text((values * 86_400e3).round().cast(pl.Int64).cast(pl.Datetime("ms")))
    return [cell if value is None else value for cell, value in zip(column.text, values, strict=True)]
