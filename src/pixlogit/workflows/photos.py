"""What the workflows do for photos. See `Modality`."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import tee
from pathlib import Path

import numpy as np

from pixlogit.data.dataset import Dataset
from pixlogit.data.photos.source import Photo, photos_in, printable
from pixlogit.data.photos.unreadable import refuse_if_many_are_lost
from pixlogit.data.tables.options import TableOptions
from pixlogit.encoders.photos.encoder import PhotoEncoder
from pixlogit.encoders.photos.pool import PhotoPool, read_photos
from pixlogit.encoders.photos.recipe import make_recipe
from pixlogit.encoders.pool import Variation
from pixlogit.evaluation import photo_checks
from pixlogit.evaluation.findings import Curve, Effect, Finding, Grid
from pixlogit.evaluation.seen import seen_photos
from pixlogit.fitting.linear import Fitted, fit_plainly
from pixlogit.model.drift import Batch
from pixlogit.model.model import Model
from pixlogit.model.record import Record
from pixlogit.splitting.copies import sketches
from pixlogit.splitting.plan import Plan
from pixlogit.support.arrays import Indices
from pixlogit.support.errors import PixlogitError
from pixlogit.support.parallel import Runtime
from pixlogit.support.progress import log, track
from pixlogit.workflows.closer_look import resolution
from pixlogit.workflows.output import AllFailed, Output, PredictOptions, Row, write_predictions
from pixlogit.workflows.settings import Settings
from pixlogit.workflows.sorting import Sorted, Sorter

cues, seen, remedies = photo_checks.cues, seen_photos, resolution

_TABLES = (".csv", ".tsv", ".xlsx", ".parquet")


def read(
    dataset: Dataset, y: Indices, settings: Settings, runtime: Runtime, saved: PhotoEncoder | None
) -> tuple[Dataset, PhotoPool]:
    recipe = saved.recipe if saved else make_recipe(settings.features, settings.size, settings.crop, settings.tiles)
    if settings.linear:
        raise PixlogitError("--linear is for tables.")
    pool = read_photos(dataset.items, recipe, runtime, dataset.in_test, for_training=not saved)
    refuse_if_many_are_lost(dataset, pool.errors)
    return dataset, pool


def remember(record: Record, pool: PhotoPool, y: Indices, plan: Plan) -> Record:
    return replace(record, sketches=sketches(pool, plan.train), sketch_labels=y[plan.train].astype(np.uint8))


def check(pool: PhotoPool, rows: Indices, y: Indices, saved: object) -> list[Finding]:
    return []


def fit(
    pool: PhotoPool,
    y: Indices,
    classes: int,
    plan: Plan,
    settings: Settings,
    variations: Sequence[Variation],
    final: bool,
) -> Fitted:
    encoder = PhotoEncoder.fit(pool, plan.train, folds=plan.folds if final else None)
    return fit_plainly(encoder, pool, y, classes, plan, variations)


def drawings(model: Model) -> list[Curve | Grid]:
    return []


def effects(model: Model) -> list[Effect]:
    return []


def item_to_explain(model: Model, path: str, row: int | None, table: TableOptions) -> str:
    if row is not None:
        raise PixlogitError("--row is for tables. This model is for photos: name one.")
    return path


def predict(model: Model, inputs: Sequence[str], output: Output, options: PredictOptions, table: TableOptions) -> None:
    if options.spot and not model.encoder.patch_scores:
        raise PixlogitError(
            "This model judges the whole photo, so --spot has no spot to give. explain draws a heat map."
        )
    batch = model.batch()
    if options.photo_column or (len(inputs) == 1 and Path(inputs[0]).suffix.lower() in _TABLES):
        from pixlogit.data.tables.labelled import listed_photos  # loads Polars
        from pixlogit.data.tables.read import read_table
        from pixlogit.workflows.hand_back import hand_back_rows

        column = options.photo_column or model.record.settings.get("photo_column")
        if len(inputs) > 1 or not column:
            raise PixlogitError("This model is for photos. For one table that lists them, add --photo-column.")
        listing = read_table(inputs[0], table, [column])
        photos, _ = listed_photos(listing, listing.find(column, "--photo-column"))
        hand_back_rows(listing, _rows(model, photos, options, batch), output, batch)
    elif output.suffix == ".xlsx":
        raise PixlogitError(f"Cannot write {output.path}: predictions for photos are written as .csv or .json.")
    else:
        write_predictions(_rows(model, inputs, options, batch), output, batch)
    batch.warn()


def _rows(model: Model, inputs: Sequence[str | Photo], options: PredictOptions, batch: Batch) -> Iterator[Row]:
    """A row for every input, as soon as it is known."""
    sorter = options.sort_into and Sorter(options.sort_into, model, inputs)
    originals, photos = tee(sorter.originals(photos_in(inputs)) if sorter else photos_in(inputs))
    predictions = model.stream(
        photos, threshold=options.threshold, batch=batch, precision=options.precision, cluster=options.cluster
    )
    tally: Counter[str] = Counter()
    examples: dict[str, str] = {}
    for prediction, photo in zip(track(predictions, "Predicting"), originals, strict=True):
        row = prediction.to_dict() | (Sorted()._asdict() if sorter else {})
        if options.spot:
            row["spot_x"], row["spot_y"] = prediction.spot or (None, None)
        if sorter and not prediction.error:
            try:
                row |= sorter.place(photo, None if prediction.unfamiliar else prediction.label)._asdict()
            except (PixlogitError, OSError) as error:
                row["error"] = printable(f"not copied: {getattr(error, 'strerror', error)}")
        for column in ("item", "error", "unfamiliar", "also_in"):
            if row.get(column):
                tally[column] += 1
                examples.setdefault(column, f"{row['item']}: {row[column]}")
        yield row
    _sum_up(tally, examples, inputs)


def _sum_up(tally: Counter[str], examples: dict[str, str], inputs: Sequence[str | Photo]) -> None:
    if not (rows := tally["item"]):
        raise PixlogitError(f"There are no files in {', '.join(map(str, inputs)) or 'the list'}.")
    if tally["error"] == rows:
        job = "copied" if ": not copied" in examples["error"] else "read"
        raise AllFailed(f"No photo could be {job} ({examples['error']}).")
    if tally["error"]:
        log.info(f"{tally['error']:,} of {rows:,} files have an error, such as {examples['error']}.")
    if tally["unfamiliar"]:
        log.info(f"Unlike anything seen in training, so check by eye: {tally['unfamiliar']:,} of {rows:,}.")
    if tally["also_in"]:
        log.warning(
            f"{tally['also_in']:,} of {rows:,} photos are now in both their new folder and another, where they were "
            f"sorted earlier ({examples['also_in']}). The also_in column names those copies. They are kept, as you "
            "may have moved them there yourself: delete them, or sort into a new folder."
        )
