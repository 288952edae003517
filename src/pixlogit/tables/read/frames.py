"""Data frames, Parquet and single records from Python, as Polars columns of plain types."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from pixlogit.support.errors import PixlogitError
from pixlogit.tables.read.cells import Cells, as_text, cell_text, from_objects
from pixlogit.tables.read.limits import check_width
from pixlogit.tables.read.spelling import name_key


def _from_python(values: Iterable[Any]) -> Cells:
    return from_objects([value.item() if isinstance(value, np.number | np.bool_) else value for value in values])


def _from_pandas(column: Any) -> Cells:
    """Polars' own conversion needs pyarrow."""
    if column.dtype.name == "category":
        names = [cell_text(name) for name in column.cat.categories.tolist()]
        levels = pl.Series([*names, None], dtype=pl.Enum(list(dict.fromkeys(map(str, names)))))
        return Cells(levels.gather(column.cat.codes.to_numpy().astype(np.intp)))  # a blank's code is -1
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "iuf":
        return Cells(pl.Series(np.ascontiguousarray(column), nan_to_null=True))
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "Mm":  # a time zone needs the way through text
        return Cells(pl.Series(column.to_numpy(dtype=f"{column.dtype.kind}8[us]")))
    return _from_python(np.where(column.isna(), None, column.to_numpy(dtype=object)))


def _as_category(column: pl.Series) -> pl.Series:
    """For a category that declares no order: numbers by value, and words as in the alphabet."""
    text = as_text(column)
    names = text.drop_nulls().unique().to_frame()
    order = [pl.first().cast(pl.Float64, strict=False), pl.first().str.to_lowercase(), pl.first()]
    return text.cast(pl.Enum(names.sort(order, nulls_last=True).to_series()))


def _from_polars(column: pl.Series) -> Cells:
    kind = column.dtype
    if kind.is_numeric() or kind.is_temporal() or kind in (pl.String, pl.Boolean, pl.Enum):
        return Cells(column)
    if kind == pl.Categorical:
        return Cells(_as_category(column))
    if kind.is_nested() or kind in (pl.Object, pl.Binary):
        return _from_python(column.to_list())
    return Cells(column.cast(pl.String))


def read_parquet(data: bytes, origin: str) -> pl.DataFrame:
    try:
        check_width(len(pl.read_parquet_schema(data)), origin)
        frame = pl.read_parquet(data)
        # Parquet has no type for a category of numbers, so pandas lists its own types beside the data.
        declared = json.loads(pl.read_parquet_metadata(data).get("pandas", "{}")).get("columns", [])
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError, json.JSONDecodeError) as error:
        raise PixlogitError(f"{origin} is a damaged Parquet file: {str(error).splitlines()[0]}") from None
    names = [column.get("field_name") for column in declared if column.get("pandas_type") == "categorical"]
    return frame.with_columns(_as_category(frame[name]) for name in names if name in frame.columns)


def _is_column(value: Any) -> bool:
    return (
        isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping) and getattr(value, "ndim", 1) > 0
    )


def _columns_of_records(records: Sequence[Mapping[Any, Any]]) -> list[tuple[str, Cells]]:
    """Each may spell a column's name in its own way. Two names that stand in one record are two columns."""
    spellings = defaultdict(list)
    for name in dict.fromkeys(name for record in records for name in record):
        spellings[name_key(str(name))].append(name)
    columns = []
    for names in spellings.values():
        are_distinct = len(names) == 1 or any(len(record.keys() & names) > 1 for record in records)
        if are_distinct:
            columns += [(str(name), _from_python(record.get(name) for record in records)) for name in names]
        else:
            cells = (next((record[name] for name in names if name in record), None) for record in records)
            columns.append((str(names[0]), _from_python(cells)))
    return columns


def columns_of(frame: Any) -> list[tuple[str, Cells]]:
    """Takes a pandas or Polars frame, a record (dict or pandas row), or a dict or list of many."""
    if isinstance(frame, pl.LazyFrame):
        frame = frame.collect()
    if isinstance(frame, pl.DataFrame):
        return [(column.name, _from_polars(column)) for column in frame]
    if hasattr(frame, "iloc"):
        frame = frame.to_frame().T if frame.ndim == 1 else frame
        return [(str(name), _from_pandas(column)) for name, column in frame.items()]
    if isinstance(frame, Mapping):
        columns = [(str(name), _from_python(v if _is_column(v) else [v])) for name, v in frame.items()]
        if len({len(cells.series) for _, cells in columns}) > 1:
            raise PixlogitError("The columns in the dict differ in length.")
        return columns
    if isinstance(frame, Sequence) and frame and all(isinstance(row, Mapping) for row in frame):
        return _columns_of_records(frame)
    raise PixlogitError(
        f"A table is a file's path, a pandas or Polars data frame, or a dict; not {type(frame).__name__}."
    )
