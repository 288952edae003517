"""`predict` for a table: its rows come back as they were written, with the model's answer beside them."""

from __future__ import annotations

import json
import sys
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import cast

import numpy as np
import polars as pl

from pixlogit.data.photos.source import Photo
from pixlogit.data.tables.column import is_blank
from pixlogit.data.tables.labelled import listed_photos
from pixlogit.data.tables.options import TableOptions
from pixlogit.data.tables.read import read_table
from pixlogit.data.tables.table import Dialect, Table
from pixlogit.data.tables.write import csv_text, write_csv, xlsx_bytes
from pixlogit.features.base import Encoded, Mask
from pixlogit.features.columns.features import ColumnFeatures
from pixlogit.model.model import Model
from pixlogit.support.errors import PixlogitError
from pixlogit.support.files import atomic, write_text
from pixlogit.support.parallel import Runtime
from pixlogit.support.progress import log
from pixlogit.workflows.predict_photos import AllFailed, Output, Row

_REASONS = ["reason_1", "reason_2", "reason_3"]
_ANSWER = pl.Schema(
    {"probability": pl.Float64, "label": pl.String, "unfamiliar": pl.Boolean}
    | dict.fromkeys([*_REASONS, "error"], pl.String)
)


def predict_table(
    model: Model,
    inputs: list[Path],
    output: Output,
    threshold: float | None,
    options: TableOptions,
) -> None:
    if len(inputs) != 1:
        raise PixlogitError(f"This model scores one table at a time, but {len(inputs)} inputs were given.")
    features = cast(ColumnFeatures, model.features)
    table = features.read(inputs[0], options)
    for note in table.notes:
        log.info(note)
    threshold = model.threshold if threshold is None else threshold
    blocks = [_answer(model, features, block, threshold) for block in features.encode(table, Runtime())]
    answers = pl.concat([pl.DataFrame(schema=_ANSWER), *blocks])
    _tell_of_blanks(features, table, answers["error"].is_null().to_numpy())
    _hand_back(table, answers, output)
    errors = answers["error"].drop_nulls()
    if len(errors) == len(table) > 0:
        raise AllFailed(f"No row has a prediction. In the first, {errors[0]}.")
    if len(errors):
        log.info(f"{len(errors):,} of {len(table):,} rows have no prediction. The error column says why.")


def predict_listed(
    predict: Callable[[list[Photo]], Iterable[Row]],
    source: Path,
    column: str,
    output: Output,
    options: TableOptions,
) -> None:
    """For a model of photos, and a table that lists them."""
    table = read_table(source, options, [column])
    photos, _ = listed_photos(table, table.find(column, "--photo-column"))
    rows, failure = [], None
    try:
        for row in predict(photos):
            rows.append(row)
    except AllFailed as error:
        failure = error
    schema = {name: _ANSWER.get(name, pl.String) for name in rows[0] if name != "item"}
    _hand_back(table, pl.DataFrame(rows, schema=schema), output)
    if failure:
        raise failure


def _tell_of_blanks(features: ColumnFeatures, table: Table, scored: Mask) -> None:
    counts = [(is_blank(cells) & scored).sum() for cells in features.parse(table)[0]]
    new = [f"{own.name} ({n:,})" for own, n in zip(features.columns, counts, strict=True) if n and not own.blank_share]
    if new:
        log.info(
            f"Blanks in columns that had none in training: {', '.join(new[:12])}. "
            "Each is filled with the training average, and its row is marked unfamiliar."
        )


def _answer(model: Model, features: ColumnFeatures, block: Encoded, threshold: float) -> pl.DataFrame:
    probability = np.asarray(model.probability(block.X), np.float64)
    terms = features.contributions(block.X, model.coef)
    names = pl.Series(features.names)
    answer = pl.DataFrame({"probability": probability, "unfamiliar": block.unfamiliar}).with_columns(
        label=pl.Series([model.negative, model.positive]).gather((probability >= threshold).astype(np.intp)),
        **dict.fromkeys([*_REASONS, "error"], pl.lit(None, pl.String)),
    )
    for reason, column in zip(_REASONS, np.argsort(-np.abs(terms), axis=1).T, strict=False):
        term = pl.Series(terms[np.arange(len(terms)), column]).round(2) + 0.0
        sign = pl.Series(["-", "+"]).gather((term >= 0).cast(pl.Int8))
        size = term.abs().cast(pl.Decimal(38, 2), strict=False).cast(pl.String)
        answer = answer.with_columns((names.gather(column) + " (" + sign + size + ")").alias(reason))
    if block.errors:
        answer = answer.with_columns(answer["error"].clone().scatter(list(block.errors), list(block.errors.values())))
        answer = answer.with_columns(pl.when(pl.col("error").is_null()).then(pl.exclude("error")))
    return answer.select(_ANSWER.names())


def _hand_back(table: Table, answers: pl.DataFrame, output: Output) -> None:
    path, suffix = output.path, output.suffix
    if output.as_json:
        rows = answers.drop(_REASONS, strict=False).insert_column(
            0, pl.Series("item", list(table.row_names), pl.String)
        )
        text = json.dumps({"predictions": rows.to_dicts()}) + "\n"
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
    answers = answers.with_columns(pl.nth(0).round(6))
    if path and suffix == ".xlsx":
        with atomic(path, output.replace) as file:
            file.write(xlsx_bytes(header, table, answers))
        return

    dialect = table.dialect or Dialect(delimiter="\t" if suffix == ".tsv" else ",")
    # A spreadsheet that saves with semicolons has a decimal comma, unless the file shows otherwise.
    decimal = (table.dialect and table.conventions.of_table("number")) or ("," if dialect.delimiter == ";" else ".")
    fixed = pl.nth(0).cast(pl.Decimal(7, 6)).cast(pl.String).str.replace(".", decimal, literal=True)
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
