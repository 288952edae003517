"""Rows that stand for several cases."""

import re
from dataclasses import replace

import numpy as np
import polars as pl

from pixlogit.support.arrays import Floats, Indices
from pixlogit.support.errors import PixlogitError, typed
from pixlogit.tables.read.dataset import TableDataset
from pixlogit.tables.read.spelling import name_key
from pixlogit.tables.read.table import WEIGHT, Table

_COUNT = re.compile(r"freq(uency)?|counts?|cnt|n|num(ber)?|cases|total|weights?|wt|anzahl|häufigkeit|effectif|size")
_MAX_CASES = 200_000  # rows, after a table of counts has been spelled out


def weights_in(table: Table, name: str) -> Floats:
    """NaN for a blank."""
    amounts = table.column(name).amounts("number")
    if len(wrong := np.union1d(amounts.strays, np.flatnonzero(amounts.values < 0))):
        raise PixlogitError(
            f"--weights is '{name}', which has {table.cells_at(name, wrong, 3)}. A weight is a number from 0 up."
        )
    return amounts.values


def _has_a_row_for_each_outcome(table: Table, count: str, labels: Indices) -> bool:
    cells = table.cells.select(
        name for name in table.names if name != count and table.kind_or_none(name) != "identifier"
    )
    if not cells.width:
        return False
    kinds = cells.select(pl.struct(pl.all()).rank("dense")).to_series().to_numpy().astype(np.intp)[labels >= 0]
    cases = np.unique(kinds * (labels.max() + 1) + labels[labels >= 0])
    outcomes = np.bincount(cases // (labels.max() + 1))
    return len(cases) == len(kinds) and outcomes[outcomes > 1].sum() >= max(4, 0.6 * len(kinds))


def refuse_counts(table: Table, labels: Indices) -> None:
    """Taken row by row, such a table says that every outcome is equally common."""
    for name in table.names:
        if _COUNT.fullmatch(name_key(name)) and table.cells.width > 1 and table.column(name).cells.n_unique() > 1:
            amounts = table.column(name).amounts("number")
            is_whole = not len(amounts.strays) and not ((amounts.values < 0) | (amounts.values % 1 > 0)).any()
            if is_whole and _has_a_row_for_each_outcome(table, name, labels):
                raise PixlogitError(
                    f"{table.origin} looks like a table of counts: it has a row for each outcome, and "
                    f"'{name}' says how many cases that stands for. Add --weights {typed(name)}, or --weights none "
                    "if each row is one case."
                )


def case_by_case(dataset: TableDataset) -> TableDataset:
    """A table of counts with a row for each case, or for a few, since cases and not counts are what a split divides.

    Other weighted rows, such as a survey's, stay whole: copies of one answer would tell nothing new.
    """
    table = dataset.items
    weights = dataset.weights
    column = next((name for name, kind in table.chosen.items() if kind == WEIGHT), None)
    if column is None or weights is None or (weights % 1 > 0).any():
        return dataset
    if not _has_a_row_for_each_outcome(table, column, dataset.labels):
        return dataset
    pieces = np.ceil(weights / max(1, weights.sum() / _MAX_CASES)).astype(np.intp).clip(1)
    rows = np.repeat(np.arange(len(pieces)), pieces)
    kinds = {name: kind for name in table.names if (kind := table.kind_or_none(name))}
    cases = replace(table.take(rows), chosen=kinds, tiebreak=dataset.labels[rows], is_spelled_out=True)
    first = np.cumsum(pieces) - pieces
    return replace(
        dataset,
        items=cases,
        names=cases.row_names,
        labels=dataset.labels[rows],
        unlabelled={
            int(first[row]) + index: why for row, why in dataset.unlabelled.items() for index in range(pieces[row])
        },
        keys=None if dataset.keys is None else dataset.keys[rows],
        times=dataset.times and dataset.times._replace(values=dataset.times.values[rows]),
        weights=(weights / pieces)[rows],
        repeats=None,
        candidate_splits=(),
        notes=[
            *dataset.notes,
            f"By '{column}', these rows stand for {weights.sum():,.0f} cases, which were split as {len(rows):,} rows.",
        ],
    )
