"""Reads a later table as the training table was read, whatever its columns look like."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pixlogit.core.options import TableOptions
from pixlogit.support.errors import PixlogitError, some_of
from pixlogit.support.parallel import map_threads
from pixlogit.tables.encode.amount import Amount
from pixlogit.tables.encode.calendar import Calendar
from pixlogit.tables.encode.category import Category
from pixlogit.tables.encode.encoder import ColumnEncoder, TableEncoder, read_as
from pixlogit.tables.encode.items import LoadedRows
from pixlogit.tables.encode.text import Text
from pixlogit.tables.read.cells import as_text
from pixlogit.tables.read.column import Amounts, Column, Parsed
from pixlogit.tables.read.levels import Levels
from pixlogit.tables.read.mismatch import misplaced_percents, rows_in_doubt
from pixlogit.tables.read.sources import read_table
from pixlogit.tables.read.table import Table

_ROWS_FOR_THREADS = 10_000  # fewer are read sooner than threads start


def open_table(encoder: TableEncoder, items: Any, options: TableOptions | None = None) -> Table:
    """A table that has every column that the model needs."""
    table = read_table(items, options, encoder.names, every_row=True)
    missing = [
        name
        for name, column in zip(encoder.names, encoder.inputs, strict=True)
        if column.width and not table.match(name)
    ]
    if missing:
        raise PixlogitError(
            f"The model needs the {'columns' if missing[1:] else 'column'} {some_of(missing, 12)}, which "
            f"{table.origin} lacks. {table.header_hint}"
        )
    return table


def parse_table(encoder: TableEncoder, table: Table) -> LoadedRows:
    def read_amounts(term: Amount | Calendar) -> tuple[str, Amounts]:
        return term.name, table.column(term.name).amounts_as(read_as(term), term.notation)

    def read_category(term: Category) -> tuple[str, Parsed]:
        return term.name, term.read(table.column(term.name))

    used = [term for term in encoder.columns if term.width]
    each = map_threads if len(table) >= _ROWS_FOR_THREADS else map
    amounts = dict(each(read_amounts, [term for term in used if not isinstance(term, Category)]))
    categories = dict(each(read_category, [term for term in used if isinstance(term, Category)]))
    parsed: dict[str, Parsed] = {}
    errors = rows_in_doubt(table, amounts)
    lacks_a_column = False
    for term in encoder.inputs:
        if isinstance(term, Text) or not term.width:
            try:
                parsed[term.name] = _read_freely(term, table.column(term.name))
            except PixlogitError:  # it gives no feature, and only tells one row from another
                parsed[term.name] = _all_blank(term, len(table))
                lacks_a_column = True
        elif isinstance(term, Category):
            parsed[term.name] = categories[term.name]
        else:
            parsed[term.name] = amounts[term.name].values
            for row, error in _bad_cells(term, table.column(term.name), amounts[term.name]):
                errors.setdefault(row, error)
    return LoadedRows(table, parsed, table.row_names, errors | table.broken, encoder.salt, lacks_a_column)


def _bad_cells(term: Amount | Calendar, column: Column, amounts: Amounts) -> Iterator[tuple[int, str]]:
    for rows, fault in _faults(term, column, amounts):
        for row, cell in zip(rows.tolist(), as_text(column.cells.gather(rows)), strict=True):
            yield row, f"'{cell.strip()[:30]}' in '{term.name}' {fault}"


def _faults(term: Amount | Calendar, column: Column, amounts: Amounts) -> Iterator[tuple[NDArray[np.intp], str]]:
    if not term.has_strays:
        unit = term.notation.currency or term.notation.unit
        yield amounts.strays, f"is not a {read_as(term)}" + (f" in {unit}" if unit else "")
    if read_as(term) == "date" and term.notation.convention and not term.notation.provisional:
        yield amounts.against, f"does not fit the column's --date-order, {amounts.convention}"
    if isinstance(term, Amount) and term.kind == "number":
        fault = "lacks the % sign that" if term.notation.percent else "has a % sign, which none of"
        yield misplaced_percents(column, amounts, np.array([term.low, term.high])), f"{fault} the training cells had"


def _read_freely(term: ColumnEncoder | Text, column: Column) -> Parsed:
    return column.amounts_as("date", term.notation).values if isinstance(term, Calendar) else column.spellings


def _all_blank(column: ColumnEncoder | Text, count: int) -> Parsed:
    return Levels(np.full(count, -1, np.int32), []) if isinstance(column, Text) else np.full(count, np.nan)
