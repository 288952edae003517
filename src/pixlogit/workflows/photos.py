"""What the workflows do for photos. See `Modality`."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pixlogit.data.dataset import Dataset
from pixlogit.data.photos.crop import crop_of, require_one_size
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
from pixlogit.model.model import Model
from pixlogit.model.record import Record
from pixlogit.splitting.copies import sketches
from pixlogit.splitting.plan import Plan
from pixlogit.support.arrays import Indices
from pixlogit.support.errors import PixlogitError
from pixlogit.support.parallel import Runtime
from pixlogit.workflows.closer_look import resolution
from pixlogit.workflows.settings import Settings

cues, seen, remedies = photo_checks.cues, seen_photos, resolution


def read(
    dataset: Dataset, y: Indices, settings: Settings, runtime: Runtime, saved: PhotoEncoder | None
) -> tuple[Dataset, PhotoPool]:
    recipe = (
        saved.recipe
        if saved
        else make_recipe(settings.features, settings.size, crop_of(settings.crop, dataset.items), settings.tiles)
    )
    if settings.linear:
        raise PixlogitError("--linear is for tables.")
    pool = read_photos(dataset.items, recipe, runtime, dataset.in_test, for_training=not saved)
    refuse_if_many_are_lost(dataset, pool.errors)
    require_one_size(settings.crop, ((one.width, one.height) for one in pool.embeddings))
    return dataset, pool


def remember(record: Record, pool: PhotoPool, y: Indices, plan: Plan) -> Record:
    hashes, shades = sketches(pool, plan.train)
    return replace(record, sketches=hashes, shades=shades, sketch_labels=y[plan.train].astype(np.uint8))


def check(pool: PhotoPool, rows: Indices, y: Indices, classes: Sequence[str], saved: object) -> list[Finding]:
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


def effects(model: Model, pool: PhotoPool, rows: Indices) -> list[Effect]:
    return []


def item_to_explain(model: Model, path: str, row: int | None, table: TableOptions) -> str:
    if row is not None:
        raise PixlogitError("--row is for tables. This model is for photos: name one.")
    return path
