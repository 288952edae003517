"""Finds how the rows of a table hang together: by subject, in time, or as copies."""

from dataclasses import replace
from functools import partial

import numpy as np

from pixlogit.core.dataset import CandidateSplit
from pixlogit.core.options import TrainOptions
from pixlogit.core.splitting.groups import join
from pixlogit.support.arrays import Indices
from pixlogit.support.errors import some_of
from pixlogit.support.parallel import map_threads
from pixlogit.tables.encode.items import LoadedRows
from pixlogit.tables.read.dataset import TableDataset
from pixlogit.tables.read.kinds import USED
from pixlogit.tables.read.labelled import subject_keys, times_in
from pixlogit.tables.read.prose import is_prose
from pixlogit.tables.read.table import SUBJECT, Table
from pixlogit.tables.structure.chronology import find_order, useful_cycles
from pixlogit.tables.structure.copies import find_copies
from pixlogit.tables.structure.subjects import find_subjects, joint_codes, level_codes


def detect_structure(dataset: TableDataset, options: TrainOptions) -> TableDataset:
    """With what the user has not said: which columns hold prose, which names a subject, and which a time."""
    rows = np.flatnonzero(dataset.labels >= 0)
    if not options.linear:
        dataset = _with_prose(dataset)
    if options.group_by is None:
        dataset = by_subject(dataset, rows)
    return _in_time(dataset, rows, dataset.y, options)


def _with_prose(dataset: TableDataset) -> TableDataset:
    table = dataset.items
    names = [name for name in table.names if name not in table.chosen]
    prose = [name for name, found in zip(names, map_threads(partial(is_prose, table), names), strict=True) if found]
    return replace(dataset, items=replace(table, chosen=table.chosen | dict.fromkeys(prose, "text")))


def by_subject(dataset: TableDataset, rows: Indices) -> TableDataset:
    table = dataset.items
    found = find_subjects(table, rows)
    candidate_splits = [CandidateSplit(name, keys=_codes(table, name)) for name in found.doubted]
    if found.measured:
        note = (
            f"Rows with the same {some_of(found.measured, 3)} count as one subject's, and stay together. "
            "--group-by none overrules."
        )
        repeats = joint_codes([_codes(table, name) for name in found.measured])
        return replace(dataset, repeats=repeats, candidate_splits=candidate_splits, notes=[*dataset.notes, note])
    if not found.column:
        return replace(dataset, candidate_splits=candidate_splits)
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


def _in_time(dataset: TableDataset, rows: Indices, y: Indices, options: TrainOptions) -> TableDataset:
    table = dataset.items
    fraction = options.test_fraction or 0.2
    if options.order_by is None:
        found = find_order(table, rows, y[rows], fraction, None if dataset.keys is None else dataset.keys[rows])
        candidate_splits = [CandidateSplit(name, times=times_in(table, name)) for name in found.doubted]
        times = times_in(table, found.column) if found.column else None
        dataset = replace(dataset, times=times, candidate_splits=[*dataset.candidate_splits, *candidate_splits])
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
    return replace(
        dataset,
        items=table,
        candidate_splits=[candidate for candidate in dataset.candidate_splits if candidate.column != name],
    )


def with_copies(dataset: TableDataset, loaded: LoadedRows) -> TableDataset:
    rows = np.flatnonzero(dataset.labels >= 0)
    found = find_copies(loaded.parsed, rows, dataset.y[rows])
    if found is None:
        return dataset
    copies = found.max() + 1 + np.arange(len(dataset.labels))
    copies[rows] = found
    return replace(dataset, copies=copies, repeats=copies if dataset.repeats is None else join(copies, dataset.repeats))
