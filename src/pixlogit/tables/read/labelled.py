"""A table with a target column, as a `Dataset`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeGuard

import numpy as np
from numpy.typing import NDArray

from pixlogit.core.classes import NONE, require_shared
from pixlogit.core.dataset import Times, several
from pixlogit.core.options import TableOptions
from pixlogit.support.errors import PixlogitError, some_of
from pixlogit.tables.read.counts import refuse_counts, weights_in
from pixlogit.tables.read.dataset import TableDataset
from pixlogit.tables.read.dates import date_text
from pixlogit.tables.read.joined import join_tables
from pixlogit.tables.read.kinds import AMOUNTS, USED
from pixlogit.tables.read.levels import Levels
from pixlogit.tables.read.missing import is_missing
from pixlogit.tables.read.periods import periods
from pixlogit.tables.read.prose import is_prose
from pixlogit.tables.read.sources import read_table
from pixlogit.tables.read.spelling import name_key
from pixlogit.tables.read.table import SUBJECT, UNREADABLE_ADVICE, WEIGHT, Table


@dataclass(frozen=True)
class ColumnRoles:
    """The columns that are no features, as the user named them."""

    target: str
    group_by: str | None = None
    order_by: str | None = None
    weights: str | None = None

    @property
    def names(self) -> list[str]:
        others = (self.group_by, self.order_by, self.weights)
        return [self.target, *(name for name in others if name and name.casefold() != NONE)]


def read_labelled(
    source: Any,
    roles: ColumnRoles,
    options: TableOptions,
    columns: Sequence[str] | None = None,
    ignore: Sequence[str] | None = None,
) -> TableDataset:
    """`source` is one table, or a list of them."""
    if options.photo_folder:
        raise PixlogitError("--photo-folder goes with --photo-column, the column that lists the photos.")
    tables = read_each(source, roles, options)
    named = {name_key(entry.partition(":")[0]) for entry in (*roles.names, *(columns or ()))}
    ignored = set(map(name_key, ignore or ()))
    uses_all = not columns or "*" in named
    table = as_one_table(
        tables, options, lambda name: name_key(name) in named or (uses_all and name_key(name) not in ignored)
    )
    # A column that only some of the tables had is gone already.
    ignore = [name for name in ignore or () if table.match(name) or not any(one.match(name) for one in tables)]

    rows, reserved = labelled_rows(table, roles)
    tiebreak = rows.labels if rows.keys is None else rows.keys * (len(rows.classes) + 1) + rows.labels
    features = replace(features_of(table, reserved, columns, ignore, rows.labels >= 0), tiebreak=tiebreak)
    if roles.weights is None and not columns:
        refuse_counts(features, rows.labels)
    return replace(rows, items=features)


def read_each(source: Any, roles: ColumnRoles, options: TableOptions, also: str | None = None) -> list[Table]:
    """Every table must have the columns of the roles. `also` is another that helps to find the header."""
    expect = [*roles.names, also] if also else roles.names
    tables = [read_table(one, options, expect) for one in several(source)]
    for table in tables:
        table.find(roles.target, "--target")
        for option, name in (("--group-by", roles.group_by), ("--weights", roles.weights)):
            if name and names_a_column(name, table):
                table.find(name, option)
    return tables


def as_one_table(tables: list[Table], options: TableOptions, is_needed: Callable[[str], bool]) -> Table:
    return join_tables(tables, options, is_needed) if len(tables) > 1 else tables[0]


def labelled_rows(
    table: Table, roles: ColumnRoles, classes: Levels | None = None
) -> tuple[TableDataset, dict[str, str]]:
    """The table's rows with their labels, keys, times and weights; and the option that reserves each such column.

    The `classes` default to those that the target's cells name.
    """
    target = table.find(roles.target, "--target")
    if not len(table):
        raise PixlogitError(f"There are no rows below the header of {table.origin}.")
    classes = table.classes(target) if classes is None else classes
    _require_shared_classes(table, classes.codes, classes.names)
    labels = classes.codes.astype(np.intp)
    unlabelled = dict.fromkeys(np.flatnonzero(labels < 0).tolist(), f"its '{target}' is blank") | table.broken
    rows = TableDataset(
        table,
        table.row_names,
        classes.names,
        labels,
        unlabelled,
        notes=table.notes,
        reading={"target": target},
        listed=True,
    )
    reserved = {target: "--target"}
    if names_a_column(roles.group_by, table):
        name = table.find(roles.group_by, "--group-by")
        if name == target:
            raise PixlogitError(f"--group-by and --target both name '{target}'. Group by an ID column.")
        reserved[name] = "--group-by"
        keys, key_names = subject_keys(table, name)
        rows = replace(rows, keys=keys, key_names=key_names)
    if names_a_column(roles.order_by, table):
        rows = replace(rows, times=times_in(table, roles.order_by, target))
    if names_a_column(roles.weights, table):
        name = table.find(roles.weights, "--weights")
        if name in reserved:
            raise PixlogitError(f"--weights and {reserved[name]} both name '{name}'.")
        reserved[name] = "--weights"
        rows = _weighted(rows, name)
    return rows, reserved


def _weighted(rows: TableDataset, name: str) -> TableDataset:
    weights = np.nan_to_num(weights_in(rows.items, name))
    weightless = dict.fromkeys(np.flatnonzero(weights == 0).tolist(), f"its '{name}' is blank or 0")
    return replace(
        rows, weights=weights, labels=np.where(weights > 0, rows.labels, -1), unlabelled=weightless | rows.unlabelled
    )


def _require_shared_classes(table: Table, codes: NDArray[np.integer], names: list[str]) -> None:
    if table.origins is not None:
        by_table = {origin: np.unique(codes[table.origins == origin]) for origin in dict.fromkeys(table.origins)}
        require_shared(
            {origin: [names[code] for code in present[present >= 0]] for origin, present in by_table.items()}
        )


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
    chosen = _asked_for(table, reserved, columns) if columns else {}
    chosen |= {table.find(name, "--ignore"): "--ignore" for name in ignore or ()}
    if not (others := [name for name in table.names if name not in reserved]):
        raise PixlogitError(f"{table.origin} has no column to learn from besides {some_of(reserved)}.")
    if not labelled.all():  # an export may keep several forms in one table, each in rows and columns of its own
        for name in others:
            if name not in chosen and is_missing(table.column(name).text.filter(labelled).drop_nulls().unique()).all():
                chosen[name] = "empty"
    roles = {"--group-by": SUBJECT, "--weights": WEIGHT}
    kept = {name: roles[option] for name, option in reserved.items() if option in roles}
    return replace(table, cells=table.cells[[*others, *kept]], chosen=chosen | kept)


def _asked_for(table: Table, reserved: dict[str, str], columns: Sequence[str]) -> dict[str, str]:
    """What --columns says of each column: a kind, or that it is left out."""
    entries = [entry for entry in columns if entry.strip() != "*"]
    asked = dict(_with_kind(table, entry) for entry in entries)
    for name in asked.keys() & reserved.keys():
        raise PixlogitError(f"--columns names '{name}', which is the {reserved[name]} column. Remove it.")
    keeps_the_rest = len(entries) < len(columns)
    chosen = {} if keeps_the_rest else {name: "not in --columns" for name in table.names if name not in asked}
    for name, kind in asked.items():
        if kind or table.kind(name) in ("identifier", "free text", "unreadable"):
            chosen[name] = kind or kind_if_named(table, name)
    return chosen


def kind_if_named(table: Table, name: str) -> str:
    """For a column that would be left out, had the user not asked for it."""
    if table.kind(name) == "unreadable":
        raise PixlogitError(f"Cannot read a column as amounts: {table.why_unreadable(name)}. {UNREADABLE_ADVICE}")
    if is_prose(table, name):
        return "text"
    return "category" if len(table.column(name).amounts("number").strays) else "number"
