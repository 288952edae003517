"""A table that lists photos with several answers: a column for each, or tags such as `rust;miner` in one."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pixlogit.core.classes import MAX_CLASSES, NONE, class_key
from pixlogit.core.options import TrainOptions
from pixlogit.core.yes_no import truth
from pixlogit.photos.read.dataset import PhotoDataset
from pixlogit.photos.read.folders import keys_by_pattern
from pixlogit.photos.read.labelled import listed_photos
from pixlogit.support.arrays import Indices
from pixlogit.support.errors import PixlogitError, typed
from pixlogit.tables.read.labelled import ColumnRoles, as_one_table, labelled_rows
from pixlogit.tables.read.levels import Levels, Spellings, as_words
from pixlogit.tables.read.sources import read_table
from pixlogit.tables.read.table import Table

_BETWEEN_TAGS = re.compile("[;,|]")
_AROUND_A_TAG = " []'\""  # as a program writes a list: ['rust', 'miner']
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
    """In alphabetical order, each in its commonest spelling. A tick box is one tag, with the column's name."""
    cells = _tag_cells(table, column)
    filled = [cell for cell in cells.names if _tags_of(cell) and truth(cell) is not False]
    if len(filled) == 1 and _is_a_tick(filled[0]):
        return [column]
    counts = Counter(tag for code in cells.codes[cells.codes >= 0] for tag in _tags_of(cells.names[code]))
    spellings: dict[str, str] = {}
    for tag, _ in counts.most_common():
        spellings.setdefault(class_key(tag), tag)
    if len(spellings) > MAX_CLASSES:
        raise PixlogitError(
            f"The column '{column}' has {len(spellings):,} different tags, and the limit is {MAX_CLASSES}."
        )
    return [spellings[key] for key in sorted(spellings)]


def _tag_cells(table: Table, column: str) -> Levels:
    """A line break parts two tags, where in any other cell it is a space."""
    return as_words(Spellings.of(table.column(column).text.str.strip_chars().str.replace_all(r"[\r\n]+", ";")))


def _tags_of(cell: str) -> list[str]:
    tags = (tag.strip(_AROUND_A_TAG) for tag in _BETWEEN_TAGS.split(cell))
    return [tag for tag in tags if class_key(tag).strip("-–—") not in ("", NONE)]


def _is_a_tick(cell: str) -> bool:
    """A yes, or a single sign such as `x`."""
    answer = truth(cell)
    return len(cell) == 1 and bool(_tags_of(cell)) if answer is None else answer


def _has_tag(cell: str, tag: str, column: str) -> bool:
    return class_key(tag) in map(class_key, _tags_of(cell)) or (tag == column and _is_a_tick(cell))


def listing_of(
    table: Table, parts: list[Table], columns: Sequence[str], tag_columns: Mapping[str, str], options: TrainOptions
) -> Listing:
    """`tag_columns` has the column of each tag."""
    _refuse_tick_boxes(table, columns)
    targets = {name: _classes(table, name) for name in columns}
    for tag, column in tag_columns.items():
        cells = _tag_cells(table, column)
        has_it = [_has_tag(cell, tag, column) for cell in cells.names]
        targets[tag] = Levels(np.array([*has_it, False], np.int32)[cells.codes], ["no", "yes"])
    return Listing(_photos(table, parts, options), targets, dict(tag_columns))


def _refuse_tick_boxes(table: Table, columns: Sequence[str]) -> None:
    if boxes := [name for name in columns if table.levels(name).is_tick_box]:
        raise PixlogitError(
            f"The column '{boxes[0]}' holds only '{table.levels(boxes[0]).names[0]}' and blanks, so a blank may mean "
            f"no, or not known. If it means no, add --tags {typed(','.join(boxes))}. "
            "Otherwise, write no where that is the answer."
        )


def _classes(table: Table, name: str) -> Levels:
    levels = table.levels(name)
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
