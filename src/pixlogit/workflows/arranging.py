"""Finds how the rows of a table hang together: by subject, in time, or as copies."""

from dataclasses import replace
from functools import partial

import numpy as np

from pixlogit.data.dataset import Dataset, Doubt
from pixlogit.data.tables.chronology import find_order, useful_cycles
from pixlogit.data.tables.kinds import USED
from pixlogit.data.tables.labelled import subject_keys, times_in
from pixlogit.data.tables.prose import is_prose
from pixlogit.data.tables.subjects import find_subjects, joint_codes, level_codes
from pixlogit.data.tables.table import SUBJECT, Table
from pixlogit.encoders.tables.pool import TablePool
from pixlogit.encoders.tables.repeats import find_repeats
from pixlogit.splitting.groups import join
from pixlogit.support.arrays import Indices
from pixlogit.support.errors import some_of
from pixlogit.support.parallel import map_threads
from pixlogit.workflows.settings import Settings


def with_prose(dataset: Dataset) -> Dataset:
    table: Table = dataset.items
    names = [name for name in table.names if name not in table.chosen]
    prose = [name for name, found in zip(names, map_threads(partial(is_prose, table), names), strict=True) if found]
    return replace(dataset, items=replace(table, chosen=table.chosen | dict.fromkeys(prose, "text")))


def by_subject(dataset: Dataset, rows: Indices) -> Dataset:
    table: Table = dataset.items
    found = find_subjects(table, rows)
    doubts = [Doubt(name, keys=_codes(table, name)) for name in found.doubted]
    if found.measured:
        note = (
            f"Rows with the same {some_of(found.measured, 3)} count as one subject's, and stay together. "
            "--group-by none overrules."
        )
        repeats = joint_codes([_codes(table, name) for name in found.measured])
        return replace(dataset, repeats=repeats, doubts=doubts, notes=[*dataset.notes, note])
    if not found.column:
        return replace(dataset, doubts=doubts)
    keys, names = subject_keys(table, found.column)
    note = (
        f"'{found.column}' looks like a subject: {len(names):,} values that come back. The rows of each stay "
        "together, and the column is no feature, so the score is for new subjects. --group-by none overrules."
    )
    return replace(
        dataset,
        items=replace(table, chosen=table.chosen | dict.fromkeys([found.column, *found.aliases], SUBJECT)),
        keys=keys,
        key_names=names,
        notes=[*dataset.notes, note],
        reading=dataset.reading | {"group_by": found.column},
    )


def _codes(table: Table, name: str) -> Indices:
    """Rows without a value have nothing in common."""
    codes = level_codes(replace(table, chosen={}), name)
    return np.where(codes < 0, codes.max() + 1 + np.arange(len(codes)), codes)


def in_time(dataset: Dataset, rows: Indices, y: Indices, settings: Settings) -> Dataset:
    table: Table = dataset.items
    fraction = settings.test_fraction or 0.2
    if settings.order_by is None:
        found = find_order(table, rows, y[rows], fraction, None if dataset.keys is None else dataset.keys[rows])
        doubts = [Doubt(name, times=times_in(table, name)) for name in found.doubted]
        times = times_in(table, found.column) if found.column else None
        dataset = replace(dataset, times=times, doubts=[*dataset.doubts, *doubts])
    if dataset.times is None:
        return dataset
    name = dataset.times.column
    if table.kind(name) == "date":
        alone = sum(table.kind(other) in (*USED, "text") for other in table.names) == 1
        days = replace(table, calendar={name: ()}).amounts(name).values
        cycles = useful_cycles(days[rows], y[rows], fraction) or (("weekday",) if alone else ())
        table = replace(table, calendar={name: cycles})
    elif table.kind(name) in USED:
        table = replace(table, chosen=table.chosen | {name: "says when it arose"})
    return replace(dataset, items=table, doubts=[doubt for doubt in dataset.doubts if doubt.column != name])


def with_copies(dataset: Dataset, pool: TablePool, rows: Indices, y: Indices) -> Dataset:
    if (found := find_repeats(pool.parsed, rows, y[rows])) is None:
        return dataset
    copies = found.max() + 1 + np.arange(len(y))
    copies[rows] = found
    return replace(dataset, copies=copies, repeats=copies if dataset.repeats is None else join(copies, dataset.repeats))
