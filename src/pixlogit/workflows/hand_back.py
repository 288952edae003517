"""A table's rows come back as they were written, with the model's answers beside them."""

import json
import sys
from collections.abc import Iterable
from dataclasses import replace

import polars as pl

from pixlogit.data.tables.table import Dialect, Table
from pixlogit.data.tables.write import csv_text, write_csv, xlsx_bytes
from pixlogit.model.drift import Batch
from pixlogit.model.prediction import REASONS
from pixlogit.support.files import atomic, write_text
from pixlogit.support.progress import log
from pixlogit.workflows.output import AllFailed, Output, Row, drift_json


def hand_back_rows(table: Table, answers: Iterable[Row], output: Output, batch: Batch) -> None:
    rows, failure = [], None
    try:
        for row in answers:
            rows.append(row)
    except AllFailed as error:
        failure = error
    types = {"probability": pl.Float64, "unfamiliar": pl.Boolean, "spot_x": pl.Int64, "spot_y": pl.Int64}
    hand_back(
        table,
        pl.DataFrame(
            rows,
            {
                name: pl.Float64 if name.startswith("p_") else types.get(name, pl.String)
                for name in rows[0]
                if name != "item"
            },
        ),
        output,
        batch,
    )
    if failure:
        raise failure


def hand_back(table: Table, answers: pl.DataFrame, output: Output, batch: Batch) -> None:
    path, suffix = output.path, output.suffix
    if output.as_json:
        rows = answers.drop(REASONS, strict=False).insert_column(0, pl.Series("item", list(table.row_names), pl.String))
        text = json.dumps({"predictions": rows.to_dicts(), "drift": drift_json(batch)}) + "\n"
        write_text(path, text, output.replace) if path else sys.stdout.write(text)
        return
    for name in answers.columns:
        free = name
        while table.match(free) or free in table.names:
            free = f"predicted_{free}"
        if free != name:
            log.info(f"{table.origin} has a column '{name}' of its own, so the model's is '{free}'.")
            answers = answers.rename({name: free})
    header = [*table.header.values(), *answers.columns]
    answers = answers.with_columns(pl.col(pl.Float64).round(6))
    if path and suffix == ".xlsx":
        with atomic(path, output.replace) as file:
            file.write(xlsx_bytes(header, table, answers))
        return

    dialect = table.dialect or Dialect()
    # A spreadsheet that saves with semicolons has a decimal comma, unless the file shows otherwise.
    decimal = (table.dialect and table.conventions.of_table("number")) or ("," if dialect.delimiter == ";" else ".")
    if suffix == ".tsv":
        dialect = replace(dialect, delimiter=output.delimiter)
    fixed = pl.col(pl.Float64).cast(pl.Decimal(7, 6)).cast(pl.String).str.replace(".", decimal, literal=True)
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
