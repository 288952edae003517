"""Hands a table back with more columns, as CSV in its own dialect or as xlsx."""

import codecs
import io
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from typing import Any, BinaryIO

import polars as pl

from pixlogit.support.errors import PixlogitError
from pixlogit.support.parallel import map_threads
from pixlogit.support.spreadsheet import FORMULA, HARMLESS, as_text
from pixlogit.tables.read import cells as typed
from pixlogit.tables.read.table import Dialect, Table

_ROWS_AT_ONCE = 10_000
_EXCEL_ROWS = 1_048_575  # below the header
_EXCEL_CELL = 32_767
# Text that a spreadsheet would show in just the same way as a number.
_PLAIN_NUMBER = r"^(0|-?[1-9][0-9]{0,14})$|^-?(0|[1-9][0-9]{0,9})\.[0-9]{0,16}[1-9]$"
_FORMATS = {date: "yyyy-mm-dd", datetime: "yyyy-mm-dd hh:mm:ss", time: "hh:mm:ss", timedelta: "[h]:mm:ss"}


def _written(column: pl.Series, decimal: str) -> pl.Series:
    if column.dtype.is_float():
        return typed.as_text(column).str.replace(".", decimal, literal=True)
    if column.dtype == pl.Datetime and (column == column.dt.truncate("1d")).all():
        return column.dt.date()
    if column.dtype in (pl.Time, pl.Duration, pl.Enum):
        column = typed.as_text(column)
    if column.dtype != pl.String:
        return column
    return as_harmless(column)


def as_harmless(column: pl.Series) -> pl.Series:
    """`as_text` for a column. A pattern takes long, so comparisons first rule out a leading letter or digit."""
    rows = (~(column.is_between("0", ":", "left") | column.is_between("A", "~"))).arg_true()
    suspects = column.gather(rows)
    is_risky = suspects.str.contains(FORMULA) & ~suspects.str.contains(HARMLESS)
    return column.clone().scatter(rows.filter(is_risky), "'" + suspects.filter(is_risky)) if is_risky.any() else column


def csv_text(header: list[str], cells: pl.DataFrame, dialect: Dialect, decimal: str) -> Iterator[str]:
    """The header apart from the cells, since the user's may repeat a name or leave one out."""
    top = pl.DataFrame(
        [[as_text(name) or None for name in header]], dict.fromkeys(cells.columns, pl.String), orient="row"
    )
    body = pl.DataFrame(list(map_threads(lambda column: _written(column, decimal), cells)))

    def as_csv(block: pl.DataFrame) -> str:
        return block.write_csv(include_header=False, separator=dialect.delimiter, line_terminator=dialect.newline)

    return map_threads(as_csv, [top, *body.iter_slices(_ROWS_AT_ONCE)])


def write_csv(file: BinaryIO, header: list[str], cells: pl.DataFrame, dialect: Dialect, decimal: str) -> None:
    encoder = codecs.getincrementalencoder(dialect.encoding)()
    for text in csv_text(header, cells, dialect, decimal):
        file.write(encoder.encode(text))


def xlsx_bytes(header: list[str], table: Table, added: pl.DataFrame) -> bytes:
    """Every cell keeps its type, and text is written as text, so none can run as a formula."""
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    cells = table.cells.hstack(added)
    longest = max((column.str.len_chars().max() or 0 for column in cells if column.dtype == pl.String), default=0)
    if cells.height > _EXCEL_ROWS or longest > _EXCEL_CELL:  # type: ignore[operator]
        raise PixlogitError(
            f"A sheet holds {_EXCEL_ROWS:,} rows and {_EXCEL_CELL:,} characters in a cell, and this table "
            "is larger. Write to a .csv file."
        )
    file = io.BytesIO()  # on a full disk, a zip file that is left open complains again when Python ends
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        options = {"constant_memory": True, "tmpdir": scratch, "remove_timezone": True, "nan_inf_to_errors": True}
        book = Workbook(file, options)
        try:
            _write_sheet(book, header, cells, table)
            book.close()
        except (OSError, FileCreateError) as error:
            for sheet in book.worksheets():
                with suppress(OSError):
                    sheet.row_data_fh.close()
            cause = error if isinstance(error, OSError) else error.args[0]
            raise OSError(cause.errno, f"{cause.strerror}, in {tempfile.gettempdir()}") from None
    return file.getvalue()


def _write_sheet(book: Any, header: list[str], cells: pl.DataFrame, table: Table) -> None:
    sheet = book.add_worksheet("predictions")
    sheet.freeze_panes(1, 0)
    bold = book.add_format({"bold": True})
    formats = {kind: book.add_format({"num_format": form}) for kind, form in _FORMATS.items()}
    for place, name in enumerate(header):
        sheet.write_string(0, place, name, bold)
        sheet.set_column(place, place, min(max(len(name) + 2, 12), 30))
    columns = [_typed(column, table) for column in cells]
    for line, row in enumerate(zip(*columns, strict=True), 1):
        for place, cell in enumerate(row):
            if isinstance(cell, str):
                sheet.write_string(line, place, cell)
            elif type(cell) in formats:
                sheet.write_datetime(line, place, cell, formats[type(cell)])
            elif cell is not None:
                sheet.write(line, place, cell)


def _typed(column: pl.Series, table: Table) -> Iterable[Any]:
    if column.name in table.originals:
        return table.originals[column.name]
    if column.dtype == pl.String:
        # The numbers that a spreadsheet would see if it opened the text file.
        numeric = table.dialect and column.name in table.names and column.str.contains(_PLAIN_NUMBER).all()
        return column.cast(pl.Float64) if numeric else column
    if column.dtype.is_integer() and (column.cast(pl.Float64).abs() >= 1e15).any():
        return column.cast(pl.String)  # a spreadsheet keeps only 15 digits
    if column.dtype.is_float():
        return column.fill_nan(None)
    return _written(column, ".") if column.dtype == pl.Datetime else column
