"""A table with a target column, as a `Dataset`."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeGuard

import numpy as np
from numpy.typing import NDArray

from pixlogit.data.classes import require_shared
from pixlogit.data.dataset import NONE, Dataset, Times, several
from pixlogit.data.photos.folders import keys_by_pattern
from pixlogit.data.photos.listed import find_in_some_folder
from pixlogit.data.photos.source import Photo, as_photo
from pixlogit.data.tables.chronology import periods
from pixlogit.data.tables.column import is_blank
from pixlogit.data.tables.counts import refuse_counts, weights_in
from pixlogit.data.tables.dates import date_text
from pixlogit.data.tables.joined import join_tables
from pixlogit.data.tables.kinds import AMOUNTS, USED
from pixlogit.data.tables.levels import as_keys
from pixlogit.data.tables.options import TableOptions
from pixlogit.data.tables.prose import is_prose
from pixlogit.data.tables.read import read_table
from pixlogit.data.tables.spelling import name_key
from pixlogit.data.tables.table import SUBJECT, UNREADABLE_ADVICE, WEIGHT, Table
from pixlogit.support.errors import PixlogitError, some_of


def read_labelled(
    source: Any,
    *,
    target: str,
    options: TableOptions,
    group_by: str | None = None,
    order_by: str | None = None,
    weights: str | None = None,
    photo_column: str | None = None,
    columns: Sequence[str] | None = None,
    ignore: Sequence[str] | None = None,
) -> Dataset:
    """`source` is one table, or a list of them."""
    expect = [name for name in (target, photo_column) if name]
    expect += [name for name in (group_by, order_by, weights) if name and name.casefold() != NONE]
    tables = [read_table(one, options, expect) for one in several(source)]
    for table in tables:
        for option, name in {"--target": target, "--group-by": group_by, "--weights": weights}.items():
            if name and (name == target or names_a_column(name, table)):
                table.find(name, option)
    table = tables[0]
    if tables[1:]:
        if (
            photo_column
            and not options.photo_folder
            and len({one.path and one.path.absolute().parent for one in tables}) > 1
        ):
            raise PixlogitError("Several tables that list photos must lie in one folder, where their paths start.")
        named = {name_key(entry.partition(":")[0]) for entry in (*expect, *(columns or ()))}
        spared = set(map(name_key, ignore or ()))
        all_used = not photo_column and (not columns or "*" in named)
        table = join_tables(
            tables, options, lambda name: name_key(name) in named or (all_used and name_key(name) not in spared)
        )
        ignore = [name for name in ignore or () if table.match(name) or not any(one.match(name) for one in tables)]
    target = table.find(target, "--target")
    if not len(table):
        raise PixlogitError(f"There are no rows below the header of {table.origin}.")
    classes = table.classes(target)
    labels = classes.codes.astype(np.intp)
    skipped = dict.fromkeys(np.flatnonzero(labels < 0).tolist(), f"its '{target}' is blank") | table.broken
    reserved = {target: "--target"}
    _require_shared_classes(table, classes.codes, classes.names)
    keys = None
    key_names: list[str] = []
    if names_a_column(group_by, table):
        group_by = table.find(group_by, "--group-by")
        if group_by == target:
            raise PixlogitError(f"--group-by and --target both name '{target}'. Group by an ID column.")
        reserved[group_by] = "--group-by"
        keys, key_names = subject_keys(table, group_by)
    times = times_in(table, order_by, target) if names_a_column(order_by, table) else None

    counts = None
    if names_a_column(weights, table):
        weights = table.find(weights, "--weights")
        if weights in reserved:
            raise PixlogitError(f"--weights and {reserved[weights]} both name '{weights}'.")
        reserved[weights], counts = "--weights", weights_in(table, weights)
        none = np.flatnonzero(~(counts > 0))
        skipped = dict.fromkeys(none.tolist(), f"its '{weights}' is blank or 0") | skipped
        labels[none], counts = -1, np.nan_to_num(counts)

    reading = {"target": target}
    if photo_column is None:
        if options.photo_folder:
            raise PixlogitError("--photo-folder goes with --photo-column, the column that lists the photos.")
        tiebreak = labels if keys is None else keys * (len(classes.names) + 1) + labels
        items: Any = replace(features_of(table, reserved, columns, ignore, labels >= 0), tiebreak=tiebreak)
        if weights is None and not columns:
            refuse_counts(items, labels)
        names: Sequence[str] = table.row_names
    else:
        if columns or ignore:
            raise PixlogitError("With --photo-column only the photos are used. Drop --columns and --ignore.")
        reading["photo_column"] = photo_column = table.find(photo_column, "--photo-column")
        items, unnamed = listed_photos(table, photo_column, options.photo_folder)
        names = [photo.name for photo in items]
        skipped = dict.fromkeys(unnamed, f"its '{photo_column}' is blank") | skipped
        labels[unnamed] = -1
    return Dataset(
        items,
        names,
        classes.names,
        labels,
        skipped,
        keys=keys,
        key_names=key_names,
        times=times,
        weights=counts,
        notes=table.notes,
        reading=reading,
        listed=True,
    )


def label_photos(photos: list[Photo], labels: Any, group_by: Any) -> Dataset:
    """`labels` has one for each photo. So has `group_by`, unless it is a pattern for their paths."""
    by_pattern = isinstance(group_by, str)
    given = {"labels": labels} if group_by is None or by_pattern else {"labels": labels, "group_by": group_by}
    for name, values in given.items():
        if np.ndim(values) != 1 or len(values) != len(photos):
            has = f"has {len(values):,}" if np.ndim(values) == 1 else "is no flat list"
            raise PixlogitError(f"There are {len(photos):,} photos, and {name} {has}. Give one for each photo.")
    table = read_table({name: np.asarray(values, object) for name, values in given.items()})
    classes, names = table.classes("labels"), [photo.name for photo in photos]
    unlabelled = dict.fromkeys(np.flatnonzero(classes.codes < 0).tolist(), "it has no label")
    dataset = Dataset(photos, names, classes.names, classes.codes.astype(np.intp), unlabelled, listed=True)
    if group_by is None:
        return dataset
    keys, key_names = keys_by_pattern(names, group_by, dataset.notes) if by_pattern else subject_keys(table, "group_by")
    return replace(dataset, keys=keys, key_names=key_names)


def _require_shared_classes(table: Table, codes: NDArray[np.integer], names: list[str]) -> None:
    if table.origins is not None:
        by_table = {origin: np.unique(codes[table.origins == origin]) for origin in dict.fromkeys(table.origins)}
        require_shared({origin: [names[code] for code in own[own >= 0]] for origin, own in by_table.items()})


def names_a_column(option: str | None, table: Table) -> TypeGuard[str]:
    return option is not None and (option.casefold() != NONE or table.match(option) is not None)


def times_in(table: Table, name: str, target: str | None = None) -> Times:
    name = table.find(name, "--order-by")
    if name == target:
        raise PixlogitError(f"--order-by and --target both name '{name}'. Order by a date.")
    table = replace(table, chosen={name: table.chosen[name]} if table.chosen.get(name) in AMOUNTS else {})
    kind = table.kind(name)
    values = None if kind in AMOUNTS else periods(table, name)
    if values is None:
        values = table.amounts(name).values
    if np.isnan(values).mean() > 0.5 or np.nanmin(values) == np.nanmax(values):
        raise PixlogitError(f"--order-by is '{name}', which must hold dates or numbers that differ, in most rows.")
    return Times(name, values, date_text if kind == "date" else partial(table.as_written, name, values))


def subject_keys(table: Table, name: str) -> tuple[NDArray[np.intp], list[str]]:
    """Keys that differ in case alone stay together. Rows without a key have nothing in common."""
    levels = table.levels(name)
    codes = {key: code for code, key in enumerate(dict.fromkeys(map(str.casefold, levels.names)))}
    keys = np.array([*(codes[key.casefold()] for key in levels.names), -1], np.intp)[levels.codes]
    blank = keys < 0
    keys[blank] = len(codes) + np.arange(blank.sum())
    return keys, list(codes)


def _with_kind(table: Table, entry: str) -> tuple[str, str | None]:
    name, _, kind = entry.rpartition(":")
    if table.match(entry) is not None or table.match(name) is None:
        return table.find(entry, "--columns"), None
    if kind.strip().lower() not in (*USED, "text"):
        raise PixlogitError(f"--columns has '{entry}'. After the colon, put number, category, date, time or text.")
    return table.find(name), kind.strip().lower()


def features_of(
    table: Table,
    reserved: dict[str, str],
    columns: Sequence[str] | None,
    ignore: Sequence[str] | None,
    labelled: NDArray[np.bool_],
) -> Table:
    """The table without the target, and with the user's choices."""
    chosen = {}
    if columns:
        asked = dict(_with_kind(table, entry) for entry in columns if entry.strip() != "*")
        for name in asked.keys() & reserved.keys():
            raise PixlogitError(f"--columns names '{name}', which is the {reserved[name]} column. Remove it.")
        if not any(entry.strip() == "*" for entry in columns):
            chosen = dict.fromkeys(table.names, "not in --columns")
        for name, kind in asked.items():
            chosen.pop(name, None)
            if kind or table.kind(name) in ("identifier", "free text", "unreadable"):
                chosen[name] = kind or kind_if_named(table, name)
    chosen |= {table.find(name, "--ignore"): "--ignore" for name in ignore or ()}
    if not (others := [name for name in table.names if name not in reserved]):
        raise PixlogitError(f"{table.origin} has no column to learn from besides {some_of(reserved)}.")
    if not labelled.all():  # an export may keep several forms in one table, each in rows and columns of its own
        for name in others:
            if name not in chosen and is_blank(as_keys(table.column(name).text.filter(labelled).unique())).all():
                chosen[name] = "empty"
    roles = {"--group-by": SUBJECT, "--weights": WEIGHT}
    kept = {name: roles[option] for name, option in reserved.items() if option in roles}
    return replace(table, cells=table.cells[[*others, *kept]], chosen=chosen | kept)


def kind_if_named(table: Table, name: str) -> str:
    """For a column that would be left out, had the user not asked for it."""
    if table.kind(name) == "unreadable":
        raise PixlogitError(f"Cannot read a column as amounts: {table.why_unreadable(name)}. {UNREADABLE_ADVICE}")
    if is_prose(table, name):
        return "text"
    return "category" if len(table.column(name).amounts("number").strays) else "number"


def _are_names(cells: NDArray[np.object_]) -> bool:
    return all(isinstance(cell, int | float | str | None) for cell in cells)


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
