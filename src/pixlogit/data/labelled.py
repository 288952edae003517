"""Labelled data in any of its forms: folders of photos, a table, or a table that lists photos."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from pixlogit.data.dataset import Dataset, several
from pixlogit.data.labels_file import COLUMNS, is_labels_file, labelled_photos
from pixlogit.data.photos.folders import read_folders
from pixlogit.data.photos.formats import named_like_a_photo
from pixlogit.data.photos.source import entries, is_folder, is_url, photos_in, printable, resolved
from pixlogit.data.tables.options import TableOptions
from pixlogit.support.errors import PixlogitError


def data_name(data: Any) -> str:
    """A short name for the data, with nothing of where it lies."""
    data = several(data)[0]
    if not isinstance(data, str | os.PathLike):
        return "data in memory"
    path = Path(data) if Path(data).name not in ("", "..") else Path(resolved(str(data)))
    return printable(path.stem if path.is_file() else path.name) or "data"


def data_title(data: Any) -> str:
    names = list(dict.fromkeys(map(data_name, several(data))))
    return "+".join(names) if len(names) <= 3 else f"{names[0]}+{len(names) - 1}-more"


def names_in(names: str | Sequence[str] | None) -> Sequence[str] | None:
    """Column names, as a list or as they are typed: `age,sex`."""
    return names.split(",") if isinstance(names, str) else names


def read_data(
    data: Any,
    options: TableOptions,
    *,
    target: str | None,
    photo_column: str | None,
    group_by: Any,
    order_by: str | None = None,
    weights: str | None = None,
    labels: Any = None,
    columns: str | Sequence[str] | None = None,
    ignore: str | Sequence[str] | None = None,
    for_training: bool = True,
    classes: Sequence[str] = (),
) -> Dataset:
    """`classes` are those that the user or a model has named."""
    if labels is not None:
        if target or photo_column or columns or ignore or order_by or weights or isinstance(data, str | os.PathLike):
            raise PixlogitError("labels= goes with a list of photos. A folder has its classes, and a table its target.")
        from pixlogit.data.tables.labelled import label_photos  # loads Polars

        return label_photos(list(photos_in(data)), labels, group_by)
    if not isinstance(group_by, str | None):
        raise PixlogitError("group_by is a column's name or a pattern. A list of keys goes only with labels=.")
    locations = [str(one) for one in several(data) if isinstance(one, str | os.PathLike)]
    if target is None and locations[1:] and all(map(named_like_a_photo, locations)):
        raise PixlogitError("These are photos. Name a folder of class folders or, in Python, give labels=.")
    if twice := [one for one in locations if [*map(resolved, locations)].count(resolved(one)) > 1]:
        raise PixlogitError(f"{twice[-1]} is named twice.")
    folders = [location for location in locations if is_folder(location)]
    for location in locations:
        if location not in folders:
            _check_table(location)
    if folders:
        if len(folders) < len(several(data)):
            raise PixlogitError(f"{folders[0]} is a folder, among tables. Name only folders, or only tables.")
        if for_training and (
            target or photo_column or columns or ignore or order_by or weights or options != TableOptions()
        ):
            raise PixlogitError(f"{folders[0]} is a folder of photos. --target, --columns and the like are for tables.")
        return read_folders(folders, group_by, for_training, classes)
    from pixlogit.data.tables.labelled import read_labelled  # loads Polars
    from pixlogit.data.tables.read import read_table

    first = several(data)[0]
    if target is None and (
        isinstance(first, np.ndarray) or (isinstance(first, list) and first and not isinstance(first[0], dict))
    ):
        raise PixlogitError("Give the photos' classes with labels=, one for each.")
    if target is None or (target, photo_column) == COLUMNS[1::-1]:
        tables = [read_table(one, options, COLUMNS[:3]) for one in several(data)]
        if all(map(is_labels_file, tables)):
            if columns or ignore or order_by or weights:
                raise PixlogitError("A labels file lists photos. --columns, --weights and the like are for tables.")
            return labelled_photos(tables, group_by)
    if target is None:
        names = ", ".join(tables[0].names[:40])
        raise PixlogitError(f"Say with --target which column holds the answer. The columns are: {names}.")
    return read_labelled(
        data,
        target=target,
        options=options,
        group_by=group_by,
        order_by=order_by,
        weights=weights,
        photo_column=photo_column,
        columns=names_in(columns),
        ignore=names_in(ignore),
    )


def _check_table(location: str) -> None:
    if is_url(location):
        try:
            entries(location)
        except PixlogitError as error:
            raise PixlogitError(f"There is no folder or table at {location}: {error}.") from error
    if is_url(location) or not Path(location).exists():
        raise PixlogitError(f"There is no folder or table at {location}.")
    if named_like_a_photo(location):
        raise PixlogitError(f"{location} is one photo. Name a folder that holds a folder of photos for each class.")
