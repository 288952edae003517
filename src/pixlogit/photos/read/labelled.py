"""Photos whose labels come from a table, or from a list in Python."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pixlogit.core.options import TableOptions
from pixlogit.photos.read.dataset import PhotoDataset
from pixlogit.photos.read.folders import keys_by_pattern
from pixlogit.photos.read.listed import find_in_some_folder
from pixlogit.photos.read.source import Photo, as_photo
from pixlogit.support.errors import PixlogitError
from pixlogit.tables.read.labelled import ColumnRoles, as_one_table, labelled_rows, read_each, subject_keys
from pixlogit.tables.read.sources import read_table
from pixlogit.tables.read.spelling import name_key
from pixlogit.tables.read.table import Table


def read_photo_list(source: Any, roles: ColumnRoles, photo_column: str, options: TableOptions) -> PhotoDataset:
    """`source` is one table, or a list of them."""
    tables = read_each(source, roles, options, also=photo_column)
    folders = {table.path and table.path.absolute().parent for table in tables}
    if len(folders) > 1 and not options.photo_folder:
        raise PixlogitError("Several tables that list photos must lie in one folder, where their paths start.")
    needed = set(map(name_key, [photo_column, *roles.names]))
    table = as_one_table(tables, options, lambda name: name_key(name) in needed)
    rows, _ = labelled_rows(table, roles)
    photo_column = table.find(photo_column, "--photo-column")
    photos, unnamed = listed_photos(table, photo_column, options.photo_folder)
    labels = rows.labels.copy()
    labels[unnamed] = -1
    return replace(
        PhotoDataset(**vars(rows)),
        items=photos,
        names=[photo.name for photo in photos],
        labels=labels,
        unlabelled=dict.fromkeys(unnamed, f"its '{photo_column}' is blank") | rows.unlabelled,
        reading=rows.reading | {"photo_column": photo_column},
    )


def label_photos(photos: list[Photo], labels: Any, group_by: Any) -> PhotoDataset:
    """`labels` has one for each photo. So has `group_by`, unless it is a pattern for their paths."""
    by_pattern = isinstance(group_by, str)
    given = {"labels": labels} if group_by is None or by_pattern else {"labels": labels, "group_by": group_by}
    for name, values in given.items():
        if np.ndim(values) != 1 or len(values) != len(photos):
            has = f"has {len(values):,}" if np.ndim(values) == 1 else "is no flat list"
            raise PixlogitError(f"There are {len(photos):,} photos, and {name} {has}. Give one for each photo.")
    table = read_table({name: np.asarray(values, object) for name, values in given.items()})
    classes = table.classes("labels")
    names = [photo.name for photo in photos]
    unlabelled = dict.fromkeys(np.flatnonzero(classes.codes < 0).tolist(), "it has no label")
    dataset = PhotoDataset(photos, names, classes.names, classes.codes.astype(np.intp), unlabelled, listed=True)
    if group_by is None:
        return dataset
    keys, key_names = keys_by_pattern(names, group_by, dataset.notes) if by_pattern else subject_keys(table, "group_by")
    return replace(dataset, keys=keys, key_names=key_names)


def listed_photos(table: Table, column: str, photo_folder: str | None) -> tuple[list[Photo], list[int]]:
    """The photos that a column names, by URL or relative to the table, and the rows that name none."""
    cells = [(cell or "").strip() for cell in table.column(column).text]
    # A frame may hold the images themselves.
    if column in table.originals and table.path is None and not _are_names(table.originals[column]):
        return [as_photo(item, row) for row, item in enumerate(table.originals[column])], []
    found = find_in_some_folder(cells, table.path.parent if table.path else Path(), photo_folder)
    photos = [
        photo if cell else Photo(name, error=f"its '{column}' is blank")
        for cell, name, photo in zip(cells, table.row_names, found, strict=True)
    ]
    return photos, [row for row, cell in enumerate(cells) if not cell]


def _are_names(cells: NDArray[np.object_]) -> bool:
    return all(isinstance(cell, int | float | str | None) for cell in cells)
