"""A table's rows come back as they were written, with the model's answers beside them."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from pixlogit.core.drift import DriftMonitor
from pixlogit.core.output import Output, write_predictions
from pixlogit.core.prediction import REASONS, Columns, Row
from pixlogit.support.files import atomic
from pixlogit.support.progress import log
from pixlogit.tables.read.table import Dialect, Table
from pixlogit.tables.write import csv_text, write_csv, xlsx_bytes


def write_scored_table(table: Table, blocks: Iterable[Columns], output: Output, monitor: DriftMonitor) -> None:
    """The blocks hold the answers for the table's rows, in order."""
    if output.as_json:
        write_predictions(_rows(table, blocks), output, monitor)
        return
    answers = pl.concat(map(_frame, blocks), how="vertical_relaxed").with_columns(pl.col(pl.Null).cast(pl.String))
    answers = _under_free_names(answers, table)
    header = [*table.header.values(), *answers.columns]
    answers = answers.with_columns(pl.col(pl.Float64).round(6))
    if output.path and output.suffix == ".xlsx":
        with atomic(output.path, output.replace) as file:
            file.write(xlsx_bytes(header, table, answers))
    else:
        _write_delimited(table, header, answers, output)


def _rows(table: Table, blocks: Iterable[Columns]) -> Iterator[Row]:
    names = iter(table.row_names)
    for columns in blocks:
        for values in zip(*columns.values(), strict=True):
            yield dict(zip(columns, values, strict=True)) | {"item": next(names)}


def _frame(columns: Columns) -> pl.DataFrame:
    names = [name for name in columns if name != "item"]
    if REASONS[0] in names:  # the error follows them
        names.remove("error")
        names.insert(names.index(REASONS[-1]) + 1, "error")
    return pl.DataFrame({name: columns[name] for name in names}, {name: _type_of(columns[name]) for name in names})


def _type_of(values: Sequence[Any]) -> Any:
    """A column that is blank throughout takes the type that it has in other blocks."""
    first = next((value for value in values if value is not None), None)
    return pl.Null if first is None else type(first)


def _under_free_names(answers: pl.DataFrame, table: Table) -> pl.DataFrame:
    for name in answers.columns:
        free = name
        while table.match(free) or free in table.names:
            free = f"predicted_{free}"
        if free != name:
            log.info(f"{table.origin} has a column '{name}' of its own, so the model's is '{free}'.")
            answers = answers.rename({name: free})
    return answers


def _write_delimited(table: Table, header: list[str], answers: pl.DataFrame, output: Output) -> None:
    path = output.path
    dialect = table.dialect or Dialect()
    # A spreadsheet that saves with semicolons has a decimal comma, unless the file shows otherwise.
    decimal = (table.dialect and table.conventions.of_table("number")) or ("," if dialect.delimiter == ";" else ".")
    if output.suffix == ".tsv":
        dialect = replace(dialect, delimiter=output.delimiter)
    fixed = pl.col(pl.Float64).cast(pl.Decimal(18, 6)).cast(pl.String).str.replace(".", decimal, literal=True)
    cells = table.cells.hstack(answers.with_columns(fixed))
    if path is None:
        sys.stdout.writelines(csv_text(header, cells, replace(dialect, newline="\n"), decimal))
        return
    try:
        with atomic(path, output.replace) as file:
            write_csv(file, header, cells, dialect, decimal)
    except UnicodeEncodeError:
        log.info(f"The model's names do not fit in {dialect.encoding}, so {path} is in UTF-8.")
        with atomic(path, output.replace) as file:
            write_csv(file, header, cells, replace(dialect, encoding="utf-8-sig"), decimal)
