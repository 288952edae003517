"""What the workflows do for tables. See `Modality`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import cast

import numpy as np
import polars as pl

from pixlogit.data.dataset import NONE, Dataset
from pixlogit.data.tables.column import is_blank
from pixlogit.data.tables.counts import case_by_case
from pixlogit.data.tables.options import TableOptions
from pixlogit.data.tables.table import Table
from pixlogit.encoders.pool import Variation
from pixlogit.encoders.tables.encoder import TableEncoder
from pixlogit.encoders.tables.pool import TablePool, read_rows
from pixlogit.evaluation import table_checks, table_effects
from pixlogit.evaluation.findings import Finding
from pixlogit.evaluation.seen_rows import count_contents, seen_rows
from pixlogit.fitting.linear import Fitted
from pixlogit.fitting.table import fit_table
from pixlogit.model.calibration import probabilities
from pixlogit.model.drift import Batch
from pixlogit.model.model import Model
from pixlogit.model.prediction import REASONS
from pixlogit.model.record import Record
from pixlogit.splitting.plan import Plan
from pixlogit.support.arrays import Indices, Mask
from pixlogit.support.errors import PixlogitError
from pixlogit.support.parallel import Runtime
from pixlogit.support.progress import log
from pixlogit.workflows import arranging
from pixlogit.workflows.hand_back import hand_back
from pixlogit.workflows.output import AllFailed, Output, PredictOptions
from pixlogit.workflows.settings import Settings

cues, seen = table_checks.cues, seen_rows


def read(
    dataset: Dataset, y: Indices, settings: Settings, runtime: Runtime, saved: TableEncoder | None
) -> tuple[Dataset, TablePool]:
    rows = np.flatnonzero(dataset.labels >= 0)
    if saved:
        dataset = case_by_case(dataset)
        pool = saved.parse(saved.open(dataset.items))
    else:
        for_photos = settings.changed().keys() & {"size", "tiles", "crop", "augment"}
        if for_photos or settings.features not in (None, "columns") or runtime.client:
            raise PixlogitError(
                "--features, --size, --tiles, --crop, --augment and --cluster are for photos. "
                "If this table lists photos, add --photo-column."
            )
        if not settings.linear:
            dataset = arranging.with_prose(dataset)
        if settings.group_by is None:
            dataset = arranging.by_subject(dataset, rows)
        dataset = case_by_case(arranging.in_time(dataset, rows, y, settings))
        pool = read_rows(dataset.items)
    ungrouped = (settings.group_by or "").casefold() == NONE and dataset.keys is None
    if ungrouped or dataset.items.is_spelled_out:
        return dataset, pool
    return arranging.with_copies(dataset, pool, rows, y), pool


def check(
    pool: TablePool, rows: Indices, y: Indices, classes: Sequence[str], saved: TableEncoder | None
) -> list[Finding]:
    return table_checks.findings(pool, rows, y, classes, saved)


def remedies(pool: TablePool, y: Indices, classes: tuple[str, ...], plan: Plan) -> list[Finding]:
    return []


def remember(record: Record, pool: TablePool, y: Indices, plan: Plan) -> Record:
    return replace(record, contents=count_contents(pool, y, plan))


def fit(
    pool: TablePool,
    y: Indices,
    classes: int,
    plan: Plan,
    settings: Settings,
    variations: Sequence[Variation],
    final: bool,
) -> Fitted:
    encoder = TableEncoder.fit(pool, plan.train, plan.groups[plan.train])
    return fit_table(encoder, pool, y[plan.train], classes, plan, not settings.linear)


effects, drawings = table_effects.effects, table_effects.drawings


def item_to_explain(model: Model, path: str, row: int | None, table: TableOptions) -> Table:
    encoder = cast(TableEncoder, model.encoder)
    rows = encoder.parse(encoder.open(path, table)).table  # a table that `predict` refuses is refused here too
    if row is None and len(rows) != 1:
        raise PixlogitError(f"{path} has {len(rows):,} rows. Say which to explain with --row, counting from 1.")
    return rows.row(1 if row is None else row)


def predict(model: Model, inputs: Sequence[str], output: Output, options: PredictOptions, table: TableOptions) -> None:
    for_photos = ("sort_into", "spot", "review", "watch", "cluster", "photo_column")
    if asked := [f"--{name.replace('_', '-')}" for name in for_photos if getattr(options, name)] + ["-"] * (
        "-" in inputs
    ):
        raise PixlogitError(f"{asked[0]} is for photos. This model is for tables.")
    if len(inputs) != 1:
        raise PixlogitError(f"This model scores one table at a time, but {len(inputs)} inputs were given.")
    encoder = cast(TableEncoder, model.encoder)
    rows = encoder.open(inputs[0], table)
    for note in rows.notes:
        log.info(note)
    whole, batch = encoder.parse(rows), model.batch()
    answers = pl.concat([_answers(model, block, options.threshold, batch) for block in encoder.blocks(whole)])
    _tell_of_blanks(encoder, whole, answers["error"].is_null().to_numpy())
    hand_back(rows, answers, output, batch)
    batch.warn()
    errors = answers["error"].drop_nulls()
    if len(errors) == len(rows) > 0:
        raise AllFailed(f"No row has a prediction. In the first, {errors[0]}.")
    if len(errors):
        log.info(f"{len(errors):,} of {len(rows):,} rows have no prediction. The error column says why.")


def _tell_of_blanks(encoder: TableEncoder, pool: TablePool, scored: Mask) -> None:
    counts = {
        own.name: (is_blank(pool.parsed[own.name]) & scored).sum()
        for own in encoder.columns
        if own.width and not own.blank_share
    }
    if new := [f"{name} ({count:,})" for name, count in counts.items() if count]:
        log.info(
            f"Blanks in columns that had none in training: {', '.join(new[:12])}. "
            "Each is filled with the training average, and its row is marked unfamiliar."
        )


def _answers(model: Model, pool: TablePool, threshold: float | None, batch: Batch) -> pl.DataFrame:
    """The columns of `Prediction.to_dict`, made a block at a time."""
    features = model.encoder.transform(pool, np.arange(len(pool.names)))
    scores = model.scores(features)
    proba, (parts, terms) = probabilities(scores), model.largest_terms(pool, scores, len(REASONS))
    batch.add(pool, proba)
    label = pl.Series(model.classes).gather(model.decide(proba, threshold))
    answers = pl.DataFrame({"probability": model.headline(proba), "label": label, "unfamiliar": features.unfamiliar})
    answers = answers.with_columns(**dict.fromkeys([*REASONS, "error"], pl.lit(None, pl.String)))
    if not model.is_binary:
        answers = answers.hstack([pl.Series(f"p_{name}", p) for name, p in zip(model.classes, proba.T, strict=True)])
    for reason, part, values in zip(REASONS, parts.T, terms.T, strict=False):
        term = pl.Series(values)
        sign = pl.Series(["-", "+"]).gather((term >= 0).cast(pl.Int8))
        size = term.abs().cast(pl.Decimal(38, 2), strict=False).cast(pl.String)
        answers = answers.with_columns(
            (pl.Series(part.tolist(), dtype=pl.String) + " (" + sign + size + ")").alias(reason)
        )
    if pool.errors:
        answers = answers.with_columns(answers["error"].clone().scatter(list(pool.errors), list(pool.errors.values())))
        answers = answers.with_columns(pl.when(pl.col("error").is_null()).then(pl.exclude("error")))
    return answers
