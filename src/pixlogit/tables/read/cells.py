"""Cells that carry a type of their own, as in a workbook or a Python list."""

from collections.abc import Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from pixlogit.tables.read.numbers import number_text
from pixlogit.tables.read.times import as_seconds, time_text


class Cells(NamedTuple):
    series: pl.Series
    originals: NDArray[np.object_] | None = None  # where several types were mixed, and `series` is their text


def cell_text(cell: Any) -> str | None:
    if cell is None or isinstance(cell, str):
        return cell
    if isinstance(cell, float):
        return number_text(cell) if cell == cell else None
    is_image = isinstance(cell, bytes) or getattr(cell, "ndim", 0) > 1 or (isinstance(cell, dict) and "bytes" in cell)
    if is_image:
        return f"<{type(cell).__name__}>"
    return time_text(cell.total_seconds()) if isinstance(cell, timedelta) else str(cell)


def as_text(cells: pl.Series) -> pl.Series:
    if cells.dtype.is_float():
        return cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    if cells.dtype == pl.Duration:
        texts = [None if np.isnan(seconds) else time_text(seconds) for seconds in as_seconds(cells)]
        return pl.Series(cells.name, texts, pl.String)
    return cells.cast(pl.String)


def real_numbers(originals: NDArray[np.object_]) -> NDArray[np.float64]:
    """NaN for the others. A real 1.234 is never a thousand and more, whatever the text beside it shows."""
    return np.array([float(cell) if isinstance(cell, float | Decimal | bool) else np.nan for cell in originals])


def from_objects(values: Sequence[Any]) -> Cells:
    """A column of one type gets that type. None is a blank."""
    types = set(map(type, values)) - {type(None)}
    if types <= {str}:
        return Cells(pl.Series(values, dtype=pl.String))
    if types == {float}:
        return Cells(pl.Series(values, dtype=pl.Float64).fill_nan(None))
    if types <= {date, datetime} and not any(getattr(cell, "tzinfo", None) for cell in values):
        moments = [datetime.combine(cell, time()) if type(cell) is date else cell for cell in values]
        return Cells(pl.Series(moments, dtype=pl.Datetime("us")))
    if types == {time}:
        return Cells(pl.Series(values, dtype=pl.Time))
    if types == {timedelta}:
        return Cells(pl.Series(values, dtype=pl.Duration("us")))
    return Cells(pl.Series([cell_text(cell) for cell in values], dtype=pl.String), np.fromiter(values, object))
