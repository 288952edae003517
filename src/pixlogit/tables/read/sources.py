"""From a file or a data frame to a `Table`."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from pixlogit.core.options import TableOptions
from pixlogit.support.errors import PixlogitError
from pixlogit.support.files import printable
from pixlogit.support.forks import before_using
from pixlogit.tables.read.cells import Cells, as_text
from pixlogit.tables.read.conventions import Conventions
from pixlogit.tables.read.frames import columns_of, read_parquet
from pixlogit.tables.read.layout import EMPTY, HEADER_AGAIN, UNITS, Grid, describe_skipped, distinct_names, not_data
from pixlogit.tables.read.limits import check_memory, check_width
from pixlogit.tables.read.other_formats import is_workbook, refuse_other_formats
from pixlogit.tables.read.spelling import unquoted
from pixlogit.tables.read.table import Dialect, Table

_MAX_BROKEN = 0.2


def read_table(
    source: Any, options: TableOptions | None = None, expect: Sequence[str] = (), every_row: bool = False
) -> Table:
    """A file is judged by its content. `expect` names columns that help to find the header and the sheet.

    Rows of units, totals and notes are skipped, unless `every_row` must get an answer.
    """
    before_using("Polars")
    options = options or TableOptions()
    if isinstance(source, Table):
        return source
    if isinstance(source, list | tuple) and len(source) == 1 and isinstance(source[0], str | os.PathLike):
        source = source[0]
    if not isinstance(source, str | os.PathLike):
        return _from_frame(source, "the data frame", None, options)
    path = Path(source)
    origin = printable(path.name)
    if path.is_dir():
        raise PixlogitError(f"{path} is a folder, but a table is needed: a CSV, TSV, xlsx or Parquet file.")
    try:
        check_memory(path.stat().st_size, origin)
        data = path.read_bytes()
    except OSError as error:
        raise PixlogitError(f"Cannot read {path}: {error.strerror}.") from None
    # The readers are imported here because each takes a while to load.
    if is_workbook(data):
        from pixlogit.tables.read.workbook import read_workbook

        return _from_grid(read_workbook(data, origin, options.sheet, expect), path, None, options, every_row)
    refuse_other_formats(data, origin)
    if options.sheet is not None:
        raise PixlogitError(f"--sheet is '{options.sheet}', but {path.name} is no workbook. Leave it out.")
    if data.startswith(b"PAR1\x15"):
        return _from_frame(read_parquet(data, origin), origin, path, options)
    from pixlogit.tables.read.delimited import read_delimited

    grid, dialect = read_delimited(data, origin, options, expect)
    return _from_grid(grid, path, dialect, options, every_row)


def _table(
    columns: list[tuple[str, Cells]], origin: str, options: TableOptions, from_program: bool, **rest: Any
) -> Table:
    written = [name for name, _ in columns]
    named = dict(zip(distinct_names(written), (cells for _, cells in columns), strict=True))
    frame = pl.DataFrame({name: unquoted(cells.series) for name, cells in named.items()})
    delimiter = rest["dialect"].delimiter if rest.get("dialect") else None
    return Table(
        cells=frame,
        origin=origin,
        conventions=Conventions(frame, options, delimiter, from_program),
        header=dict(zip(named, written, strict=True)),
        originals={name: cells.originals for name, cells in named.items() if cells.originals is not None},
        **rest,
    )


def _from_frame(frame: Any, origin: str, path: Path | None, options: TableOptions) -> Table:
    columns = columns_of(frame)
    check_width(len(columns), origin)
    height = len(columns[0][1].series) if columns else 0
    notes = [f"Read {height:,} rows and {len(columns):,} columns."]
    rest = {"notes": notes, "path": path, "numbers": np.arange(height) + 1}
    return _table(columns, origin, options, True, is_records=isinstance(frame, Mapping | Sequence), **rest)


def _from_grid(grid: Grid, path: Path, dialect: Dialect | None, options: TableOptions, every_row: bool) -> Table:
    origin = printable(path.name)
    suspect = not_data(grid)
    no_rows = {row: why for row, why in suspect.items() if why in (EMPTY, HEADER_AGAIN)}
    skipped = no_rows if every_row else suspect
    kept = np.delete(np.arange(grid.body.height), list(skipped))
    body = grid.body[kept] if skipped else grid.body
    broken = {int(np.searchsorted(kept, row)): why for row, why in grid.misfits.items() if row not in suspect}
    if len(broken) > max(1, _MAX_BROKEN * body.height):
        raise PixlogitError(
            f"{len(broken):,} of the {body.height:,} rows of {origin} do not fit its header: "
            f"{next(iter(broken.values()))}. Name the character between cells with --delimiter, "
            "or put quotes around the cells that contain it."
        )
    for row in sorted(suspect.keys() - skipped.keys()):
        if suspect[row] != UNITS or row in grid.misfits:  # it may be a row of data, and its cells then decide
            broken[int(np.searchsorted(kept, row))] = f"line {grid.lines[row]} looks like {suspect[row]}"
    # A column with neither a name nor a value is only the sheet's margin.
    columns = [
        (name, _kept_cells(column, grid, kept))
        for name, column in zip(grid.header, body, strict=True)
        if name.strip() or (as_text(column).str.strip_chars() != "").any()
    ]
    notes = [f"Read {body.height:,} rows and {len(columns):,} columns ({', '.join(grid.notes)})."]
    lines = dict.fromkeys(grid.above, "above the header")
    lines |= {int(grid.lines[row]): why for row, why in skipped.items()}
    if lines:
        notes.append(describe_skipped(lines))
    rest = {"notes": notes, "broken": broken, "path": path, "dialect": dialect, "lines": grid.first_row + kept}
    numbers = kept + 1 - np.searchsorted(sorted(no_rows), kept)
    return _table(columns, origin, options, False, numbers=numbers, **rest)


def _kept_cells(column: pl.Series, grid: Grid, kept: NDArray[np.intp]) -> Cells:
    """Without its row of units or its total, a workbook's column may be of one type."""
    if column.name not in grid.originals:
        return Cells(column)
    from pixlogit.tables.read.workbook import typed_cells

    return typed_cells(grid.originals[column.name][kept].tolist())
