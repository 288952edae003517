"""Labelled data in any of its forms: folders of photos, a table, or a table that lists photos."""

import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from pixlogit.core.classes import NONE
from pixlogit.core.dataset import Dataset, several
from pixlogit.core.options import TableOptions, TrainOptions, names_in
from pixlogit.photos.read.dataset import PhotoDataset
from pixlogit.photos.read.folders import read_folders
from pixlogit.photos.read.formats import named_like_a_photo, named_like_a_video
from pixlogit.photos.read.labels_file import COLUMNS, is_labels_file, labelled_photos
from pixlogit.photos.read.source import entries, is_folder, is_url, photos_in, resolved
from pixlogit.photos.read.video import pyav
from pixlogit.photos.video.live import is_live
from pixlogit.photos.video.training import with_frames
from pixlogit.support.errors import PixlogitError, typed
from pixlogit.support.files import printable
from pixlogit.workflows.target_columns import ROBOFLOW_FILE


def data_name(data: Any) -> str:
    """A short name for the data, with nothing of where it lies."""
    data = several(data)[0]
    if not isinstance(data, str | os.PathLike):
        return "data in memory"
    path = Path(data) if Path(data).name not in ("", "..") else Path(resolved(str(data)))
    if path.name == ROBOFLOW_FILE:
        return data_name(Path(resolved(str(path))).parent)
    return printable(path.stem if path.is_file() else path.name) or "data"


def data_title(data: Any) -> str:
    names = list(dict.fromkeys(map(data_name, several(data))))
    return "+".join(names) if len(names) <= 3 else f"{names[0]}+{len(names) - 1}-more"


def read_data(
    data: Any, labels: Any, group_by: Any, options: TrainOptions, classes: Sequence[str], for_training: bool
) -> Dataset:
    """`classes` are those that the user or a model has named."""
    dataset = _read_any(data, labels, group_by, options, classes, for_training)
    return with_frames(dataset, options, for_training) if isinstance(dataset, PhotoDataset) else dataset


def _read_any(
    data: Any, labels: Any, group_by: Any, options: TrainOptions, classes: Sequence[str], for_training: bool
) -> Dataset:
    if labels is not None:
        return _read_with_labels(data, labels, group_by, options)
    if not isinstance(group_by, str | None):
        raise PixlogitError("group_by is a column's name or a pattern. A list of keys goes only with labels=.")
    if any(isinstance(one, str | os.PathLike) and _is_a_clip(str(one)) for one in several(data)):
        return _read_good_clips(several(data), group_by, options, for_training)
    folders = folders_among(data, options)
    if not folders:
        return _read_tables(data, group_by, options)
    if for_training and (_names_columns(options) or options.table != TableOptions()):
        raise PixlogitError(f"{folders[0]} is a folder of photos. --target, --columns and the like are for tables.")
    return read_folders(folders, group_by, for_training, classes, options.good)


def _is_a_clip(location: str) -> bool:
    return is_live(location) or (named_like_a_video(location) and os.path.isfile(location))  # noqa: PTH113


def _read_good_clips(clips: list[Any], group_by: str | None, options: TrainOptions, for_training: bool) -> Dataset:
    """Clips that are named one by one have no labels, unless --good says that all show normal running."""
    if any(map(is_live, clips)):
        raise PixlogitError("A live source is for predict. To learn from it or to score it, record a clip.")
    pyav()
    if not (for_training and options.good and options.good.casefold() != NONE):
        advice = " If it shows only good parts or normal running, say so with --good NAME." * for_training
        raise PixlogitError(
            f"A video has no labels. To give its frames some, run: pixlogit label {typed(str(clips[0]))}\n"
            f"Or put clips into one folder for each class, and name the folder above.{advice}"
        )
    photos = list(photos_in(clips))
    return _read_with_labels(photos, [options.good] * len(photos), group_by, options)


def _names_columns(options: TrainOptions) -> bool:
    return bool(options.target or options.photo_column or _shapes_a_table(options))


def _shapes_a_table(options: TrainOptions) -> bool:
    return bool(options.columns or options.ignore or options.order_by or options.weights)


def _read_with_labels(data: Any, labels: Any, group_by: Any, options: TrainOptions) -> Dataset:
    from pixlogit.photos.read.labelled import label_photos  # loads Polars

    if _names_columns(options) or isinstance(data, str | os.PathLike):
        raise PixlogitError("labels= goes with a list of photos. A folder has its classes, and a table its target.")
    return label_photos(list(photos_in(data)), labels, group_by)


def folders_among(data: Any, options: TrainOptions) -> list[str]:
    """Either all the inputs are folders, or none is."""
    locations = [str(one) for one in several(data) if isinstance(one, str | os.PathLike)]
    if options.target is None and len(locations) > 1 and all(map(named_like_a_photo, locations)):
        raise PixlogitError("These are photos. Name a folder of class folders or, in Python, give labels=.")
    times_named = Counter(map(resolved, locations))
    if twice := [location for location in locations if times_named[resolved(location)] > 1]:
        raise PixlogitError(f"{twice[-1]} is named twice.")
    folders = [location for location in locations if is_folder(location)]
    for location in locations:
        if location not in folders:
            _check_table(location)
    if 0 < len(folders) < len(several(data)):
        raise PixlogitError(f"{folders[0]} is a folder, among tables. Name only folders, or only tables.")
    return folders


def _read_tables(data: Any, group_by: str | None, options: TrainOptions) -> Dataset:
    from pixlogit.photos.read.labelled import read_photo_list  # these load Polars
    from pixlogit.tables.read.labelled import ColumnRoles, read_labelled
    from pixlogit.tables.read.sources import read_table

    if options.target is None and _is_a_list_of_photos(several(data)[0]):
        raise PixlogitError("Give the photos' classes with labels=, one for each.")
    if options.target is None or (options.photo_column, options.target) == COLUMNS[:2]:
        tables = [read_table(one, options.table, COLUMNS[:3]) for one in several(data)]
        if all(map(is_labels_file, tables)):
            if _shapes_a_table(options):
                raise PixlogitError("A labels file lists photos. --columns, --weights and the like are for tables.")
            return labelled_photos(tables, group_by, options.good)
    if options.target is None:
        names = ", ".join(tables[0].names[:40])
        raise PixlogitError(f"Say with --target which column holds the answer. The columns are: {names}.")
    roles = ColumnRoles(options.target, group_by, options.order_by, options.weights)
    if options.photo_column is None:
        return read_labelled(data, roles, options.table, names_in(options.columns), names_in(options.ignore))
    if options.columns or options.ignore:
        raise PixlogitError("With --photo-column only the photos are used. Drop --columns and --ignore.")
    return read_photo_list(data, roles, options.photo_column, options.table)


def _is_a_list_of_photos(data: Any) -> bool:
    return isinstance(data, np.ndarray) or (isinstance(data, list) and bool(data) and not isinstance(data[0], dict))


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
