"""The data for a model of several targets."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from pixlogit.core.classes import class_key
from pixlogit.core.dataset import several
from pixlogit.core.options import TrainOptions
from pixlogit.photos.read.targets import Listing, listing_of, read_tables, tags_in
from pixlogit.photos.targets.model import MultiTargetModel
from pixlogit.photos.video.training import with_frames
from pixlogit.support.errors import PixlogitError, some_of
from pixlogit.tables.read.table import Table
from pixlogit.workflows.read import folders_among
from pixlogit.workflows.target_columns import ROBOFLOW_NO_LABEL, ROBOFLOW_PHOTO_COLUMN, TargetColumns, roboflow_files


def read_for_training(data: Any, asked: TargetColumns, options: TrainOptions) -> Listing:
    sources, options = _sources(data, options)
    table, parts = read_tables(sources, options)
    columns = _found(table, asked.targets, "--target")
    tag_columns = _found(table, asked.tags, "--tags")
    if not (columns or tag_columns):
        not_labels = (options.photo_column, options.group_by, options.weights, ROBOFLOW_NO_LABEL)
        reserved = [table.match(name) for name in not_labels if name]
        columns = [name for name in table.names if name not in reserved]
    columns = [name for name in columns if name not in tag_columns]
    tags: dict[str, str] = {}
    for column in tag_columns:
        for tag in tags_in(table, column):
            if class_key(tag) in map(class_key, [*columns, *tags]):
                raise PixlogitError(f"Two targets would be called '{tag}'. Rename the tag or the column.")
            tags[tag] = column
    return _with_frames(listing_of(table, parts, columns, tags, options), options)


def read_for_a_model(model: MultiTargetModel, data: Any, options: TrainOptions) -> Listing:
    """With those of its targets that the table has."""
    options = replace(options, photo_column=options.photo_column or model.photo_column)
    table, parts = read_tables(*_sources(data, options))
    settings = next(iter(model.targets.values())).metadata.settings
    inherited = {name: settings.get(name) for name in ("group_by", "weights") if not getattr(options, name)}
    options = replace(options, **{name: column for name, column in inherited.items() if column and table.match(column)})
    columns = [name for name in model.targets if name not in model.tag_columns and table.match(name)]
    tags = {tag: column for tag, column in model.tag_columns.items() if table.match(column)}
    if not (columns or tags):
        wanted = dict.fromkeys(model.tag_columns.get(name, name) for name in model.targets)
        raise PixlogitError(f"{table.origin} has none of the model's columns, which are {some_of(wanted, 12)}.")
    return _with_frames(listing_of(table, parts, columns, tags, options), options)


def _sources(data: Any, options: TrainOptions) -> tuple[list[Any], TrainOptions]:
    if files := roboflow_files(data):
        return files, replace(options, photo_column=options.photo_column or ROBOFLOW_PHOTO_COLUMN)
    if folders := folders_among(data, options):
        raise PixlogitError(f"{folders[0]} is a folder. For several targets, name a table that lists the photos.")
    if options.photo_column is None:
        raise PixlogitError(
            "Several targets are for photos, which share the network's work: name their column with --photo-column. "
            "On a table of features they would share nothing, so train a model for each target."
        )
    return several(data), options


def _found(table: Table, entries: Sequence[str], option: str) -> list[str]:
    names = [name for entry in entries for name in ([entry] if table.match(entry) else entry.split(","))]
    return list(dict.fromkeys(table.find(name.strip(), option) for name in names if name.strip()))


def _with_frames(listing: Listing, options: TrainOptions) -> Listing:
    numbered = replace(listing.photos, copies=np.arange(len(listing.photos.names)))  # to know each frame's row by
    photos = with_frames(numbered, options, for_training=False)
    assert photos.copies is not None
    return listing.taking(replace(photos, copies=None), photos.copies)
