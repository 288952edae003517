"""One sheet of an Excel or OpenDocument workbook."""

import io
import re
import zipfile
from collections.abc import Callable, Sequence
from datetime import date, datetime, time, timedelta
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from pixlogit.support.errors import PixlogitError, some_of
from pixlogit.tables.read.cells import Cells, cell_text, from_objects
from pixlogit.tables.read.layout import HEAD_ROWS, Grid, filled, find_header, hits
from pixlogit.tables.read.limits import check_width
from pixlogit.tables.read.spelling import name_key
from pixlogit.tables.read.totals import TOTAL

Merge = tuple[tuple[int, int], tuple[int, int]]  # the row and column of its first cell and of its last

_DAY_ZERO = datetime(1899, 12, 31)


def _rows(sheet: CalamineSheet, most: int | None = None) -> list[list[Any]]:
    rows = sheet.to_python(skip_empty_area=False, nrows=most)
    return [[None if cell == "" else cell for cell in row] for row in rows]


def _heading(cell: Any) -> str | None:
    return cell_text(datetime.combine(cell, time()) if type(cell) is date else cell)


def _head(rows: list[list[Any]]) -> list[list[str | None]]:
    return [[_heading(cell) for cell in row] for row in rows[:HEAD_ROWS]]


def _choose(
    book: CalamineWorkbook, origin: str, sheet: str | None, expect: Sequence[str], load: Callable[[str], CalamineSheet]
) -> CalamineSheet:
    names = book.sheet_names
    if sheet is not None:
        matches = [name for name in names if name_key(name) == name_key(sheet)]
        if not matches:
            raise PixlogitError(f"--sheet is '{sheet}', but the sheets of {origin} are {some_of(names, 12)}.")
        return load(sheet if sheet in names else matches[0])
    visible = [about.name for about in book.sheets_metadata if about.visible == SheetVisibleEnum.Visible]
    sheets = [one for one in map(load, visible) if one.height > 1] or [load(names[0])]
    if len(sheets) > 1:
        # A sheet that explains the columns names them too, but one to a row.
        found = [max((hits(row, expect) for row in _head(_rows(one, HEAD_ROWS))), default=0) for one in sheets]
        sheets = [one for one, count in zip(sheets, found, strict=True) if count == max(found)]
    if len(sheets) > 1:
        raise PixlogitError(
            f"In {origin}, the table could be on any of {some_of([one.name for one in sheets], 12)}. "
            "Choose the sheet with --sheet."
        )
    return sheets[0]


def _fill_down(rows: list[list[Any]], merges: list[Merge]) -> None:
    for (top, left), (bottom, _) in merges:
        for row in rows[top + 1 : bottom + 1] if left < len(rows[0]) else ():
            row[left] = rows[top][left]


def _fill_across(rows: list[list[Any]], merges: list[Merge], first_row: int) -> None:
    """A heading or a total that is spread over a row is no value of each column."""
    for (top, left), (bottom, right) in merges:
        for row in rows[max(top, first_row) : bottom + 1] if left < right else ():
            beside = any(cell is not None for cell in row[:left] + row[right + 1 :])
            if beside and left < len(row) and not TOTAL.fullmatch(str(row[left]).strip().lower()):
                row[left : right + 1] = [row[left]] * len(row[left : right + 1])


def _header(head: list[list[str | None]], merges: list[Merge], index: int) -> tuple[list[str], int]:
    """The names, and their last row: where one is merged downward, the others have their own name under a group's."""
    # A note beside the table has nothing under it.
    ends = [
        bottom
        for (top, left), (bottom, _) in merges
        if top <= index and any(filled(row[left : left + 1]) for row in head[bottom + 1 :])
    ]
    last = max([index, *ends])
    if last > index + 2:
        last = index
    tiers = zip(*head[index : last + 1], strict=True)
    return [next((name for name in reversed(names) if name), "") for names in tiers], last


def typed_cells(values: Sequence[Any]) -> Cells:
    types = set(map(type, values)) - {type(None)}
    if types == {bool}:
        return Cells(pl.Series(values, dtype=pl.Boolean))
    if types & {time, timedelta} and types != {time}:
        values = [_as_duration(cell) for cell in values]
    return from_objects([float(cell) if type(cell) is int else cell for cell in values] if int in types else values)


def _as_duration(cell: Any) -> Any:
    """Without brackets in its format, a length of time is a time of day, or from 24 hours on a day in 1900."""
    if type(cell) is time:
        return datetime.combine(_DAY_ZERO, cell) - _DAY_ZERO
    if isinstance(cell, date) and cell.year <= 1900:
        return (cell if isinstance(cell, datetime) else datetime.combine(cell, time())) - _DAY_ZERO
    return cell


def _is_open_document(data: bytes, origin: str) -> bool:
    """The reader cannot tell where such a file's merged cells are."""
    if b"application/vnd.oasis.opendocument" not in data[:200]:
        return False
    if re.search(rb'number-rows-spanned="(?!1")', zipfile.ZipFile(io.BytesIO(data)).read("content.xml")):
        raise PixlogitError(f"{origin} has merged cells, which can be read only in Excel's format. Save it as .xlsx.")
    return True


def read_workbook(data: bytes, origin: str, sheet: str | None, expect: Sequence[str]) -> Grid:
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        merged = not _is_open_document(data, origin)
        chosen = _choose(book, origin, sheet, expect, partial(book.get_sheet_by_name, load_merged_cells=merged))
        check_width(chosen.width, origin)
        rows = _rows(chosen)
        merges = chosen.merged_cell_ranges if merged else []
    except CalamineError as error:
        raise PixlogitError(
            f"{origin} cannot be read as a workbook ({str(error).splitlines()[0]}). "
            "Save it again as .xlsx or .csv, without a password."
        ) from None
    _fill_down(rows, merges)
    head = _head(rows)
    index = find_header(head, expect)
    if index is None:
        raise PixlogitError(f"The sheet '{chosen.name}' of {origin} is empty.")
    header, last = _header(head, merges, index)
    _fill_across(rows, merges, last + 1)
    columns = [typed_cells([row[place] for row in rows[last + 1 :]]) for place in range(len(header))]
    return Grid(
        header=header,
        body=pl.DataFrame({str(place): cells.series for place, cells in enumerate(columns)}),
        lines=np.arange(last + 1, len(rows)) + 1,
        first_row=last + 2,
        above=[line for line, row in enumerate(head[:index], 1) if filled(row)],
        notes=[f"sheet '{chosen.name}'"],
        originals={str(place): cells.originals for place, cells in enumerate(columns) if cells.originals is not None},
    )
