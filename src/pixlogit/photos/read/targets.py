"""A table that lists photos with several answers: a column for each, or tags such as `rust;miner` in one."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pixlogit.core.classes import MAX_CLASSES, class_key
from pixlogit.core.dataset import NONE
from pixlogit.core.options import TrainOptions
from pixlogit.photos.read.dataset import PhotoDataset
from pixlogit.photos.read.folders import keys_by_pattern
from pixlogit.photos.read.labelled import listed_photos
from pixlogit.support.arrays import Indices
from pixlogit.support.errors import PixlogitError, typed
from pixlogit.tables.read.labelled import ColumnRoles, as_one_table, labelled_rows
from pixlogit.tables.read.levels import Levels
from pixlogit.tables.read.sources import read_table
from pixlogit.tables.read.table import Table

_BETWEEN_TAGS = re.compile("[;,|]")
_ROBOFLOW_ORIGINAL = r"^(.+)\.rf\.\w+\.\w+$"  # its augmented copies of a photo differ only in the hash


@dataclass(frozen=True)
class Listing:
    """The photos, as if they had one class, and each target's labels for them."""

    photos: PhotoDataset
    targets: dict[str, Levels]
    tag_columns: dict[str, str]  # of the targets that are tags

    def for_target(self, name: str) -> PhotoDataset:
        photos = self.photos
        classes = self.targets[name]
        labels = np.where(photos.labels >= 0, classes.codes, -1).astype(np.intp)
        blank = dict.fromkeys(np.flatnonzero(labels < 0).tolist(), f"its '{name}' is blank")
        reading = photos.reading | {"target": name}
        return replace(
            photos, classes=classes.names, labels=labels, unlabelled=blank | photos.unlabelled, reading=reading
        )

    def taking(self, photos: PhotoDataset, rows: Indices) -> "Listing":
        targets = {name: Levels(classes.codes[rows], classes.names) for name, classes in self.targets.items()}
        return Listing(photos, targets, self.tag_columns)


def read_tables(sources: Sequence[Any], options: TrainOptions) -> tuple[Table, list[Table]]:
    """As one, and each by itself."""
    assert options.photo_column is not None
    tables = [read_table(one, options.table, [options.photo_column]) for one in sources]
    return as_one_table(tables, options.table, lambda _: False), tables


def tags_in(table: Table, column: str) -> list[str]:
    """In alphabetical order, each as it is first spelled."""
    spellings: dict[str, str] = {}
    for cell in table.levels(column).names:
        for tag in _tags_of(cell):
            spellings.setdefault(class_key(tag), tag)
    if len(spellings) > MAX_CLASSES:
        raise PixlogitError(
            f"The column '{column}' has {len(spellings):,} different tags, and the limit is {MAX_CLASSES}."
        )
    return [spellings[key] for key in sorted(spellings)]


def _tags_of(cell: str) -> list[str]:
    return [tag.strip() for tag in _BETWEEN_TAGS.split(cell) if class_key(tag) not in ("", NONE)]


def listing_of(
    table: Table, parts: list[Table], columns: Sequence[str], tag_columns: Mapping[str, str], options: TrainOptions
) -> Listing:
    """`tag_columns` has the column of each tag."""
    targets = {name: _classes(table, name) for name in columns}
    for tag, column in tag_columns.items():
        cells = table.levels(column)
        is_a_tick_box = tag == column
        has_it = [is_a_tick_box or class_key(tag) in map(class_key, _tags_of(cell)) for cell in cells.names]
        targets[tag] = Levels(np.array([*has_it, False], np.int32)[cells.codes], ["no", "yes"])
    return Listing(_photos(table, parts, options), targets, dict(tag_columns))


def _classes(table: Table, name: str) -> Levels:
    levels = table.levels(name)
    if levels.is_tick_box:
        raise PixlogitError(
            f"The column '{name}' holds only '{levels.names[0]}' and blanks, so a blank may mean no, or not known. "
            f"If it means no, name the column with --tags {typed(name)}. Otherwise, write no where that is the answer."
        )
    return table.classes(name) if levels.names else levels


def _photos(table: Table, parts: list[Table], options: TrainOptions) -> PhotoDataset:
    assert options.photo_column is not None
    column = table.find(options.photo_column, "--photo-column")
    codes = np.zeros(len(table), np.int32)
    codes[list(table.broken)] = -1
    roles = ColumnRoles(column, options.group_by, weights=options.weights)
    rows, _ = labelled_rows(table, roles, Levels(codes, ["photo"]))
    photos = [
        photo for part in parts for photo in listed_photos(part, part.find(column), options.table.photo_folder)[0]
    ]
    names = [photo.name for photo in photos]
    dataset = replace(PhotoDataset(**vars(rows)), items=photos, names=names, reading={"photo_column": column})
    if dataset.keys is not None or not all(re.match(_ROBOFLOW_ORIGINAL, name) for name in names):
        return dataset
    keys, key_names = keys_by_pattern(names, _ROBOFLOW_ORIGINAL, [])
    return replace(dataset, keys=keys, key_names=key_names)
