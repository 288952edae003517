"""Splits for rows that arose one after another: whatever is scored comes after all that its model has learned from."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from pixlogit.core.splitting.folds import Fold, make_folds, stratified_group_split
from pixlogit.core.splitting.relations import Relations
from pixlogit.core.splitting.split import FORWARD, LATEST, MIN_PER_CLASS, Split, can_train_on, is_a_fair_test
from pixlogit.support.arrays import Floats, Indices, Mask

_EDGES = np.linspace(0.4, 1, 6)  # the earliest rows only train, since a model of fewer would say little of the last
_MAX_SPARED = 0.25
_PARTS = 3


def earlier_rows(times: Floats, share: float) -> Mask:
    """About this share of the rows. Those of one moment stay together, and those without one count as earliest."""
    times = np.nan_to_num(times, nan=-np.inf)
    moments, counts = np.unique(times, return_counts=True)
    before = np.cumsum(counts)[: max(len(counts) - 1, 1)]
    return times <= moments[np.argmin(np.abs(before - share * len(times)))]


def split_by_time(relations: Relations, y: Indices, times: Floats, test_fraction: float) -> Split | None:
    """Its model trains on all rows, and its outer folds give the score. None if the earlier rows cannot train one."""
    rows = relations.rows
    timeline = _Timeline(times, y, *relations.groups(rows), relations.sort_keys)
    method = LATEST
    folds = timeline.folds(rows, np.array([1 - test_fraction, 1])) if test_fraction else []
    test = _held_out(rows, folds)
    if not is_a_fair_test(y[test], timeline.groups[test], timeline.classes):
        method = FORWARD
        folds = timeline.folds(rows, _EDGES)
        test = _held_out(rows, folds)
    if not timeline.has_every_class(test):
        return None
    outer_folds = [timeline.split(rows[train], rows[held], method) for train, held in folds]
    return replace(timeline.split(rows, test, method), outer_folds=outer_folds)


@dataclass(frozen=True)
class _Timeline:
    """Each array has a value for every item."""

    times: Floats
    y: Indices
    groups: Indices
    recut: bool
    sort_keys: Floats

    @property
    def classes(self) -> int:
        return int(self.y.max()) + 1

    def has_every_class(self, rows: Indices) -> bool:
        return bool(np.bincount(self.y[rows], minlength=self.classes).min() >= MIN_PER_CLASS)

    def folds(self, rows: Indices, edges: Floats) -> list[Fold]:
        """Each holds out the rows between two edges, which are shares of `rows`. The latest comes first."""
        y = self.y[rows]
        before = [earlier_rows(self.times[rows], edge) if edge < 1 else np.ones(len(rows), bool) for edge in edges]
        folds = []
        for start, end in reversed(list(pairwise(before))):
            earlier = np.flatnonzero(start)
            later = np.flatnonzero(end & ~start)
            folds += _apart(earlier, later, y, self.groups[rows], self.sort_keys[rows])
        return [(train, held) for train, held in folds if len(held) and can_train_on(y[train])]

    def split(self, train: Indices, test: Indices, method: str) -> Split:
        forward = self.folds(train, _EDGES)
        if not self.has_every_class(_held_out(train, forward)):  # too few moments, or too few rows, to calibrate on
            forward = []
        moments = np.nan_to_num(self.times[train], nan=-np.inf)
        ages = 1 - np.searchsorted(np.sort(moments), moments, side="right") / len(train)
        folds = make_folds(self.y[train], self.groups[train], self.sort_keys[train])
        return Split(train, test, folds, self.groups, self.sort_keys, method, self.recut, forward, ages)


def _held_out(rows: Indices, folds: list[Fold]) -> Indices:
    positions = [held for _, held in folds] or [rows[:0]]
    return rows[np.sort(np.concatenate(positions))]


def _apart(earlier: Indices, later: Indices, y: Indices, groups: Indices, sort_keys: Floats) -> list[Fold]:
    """No group may be on both sides either. Where most last through both, each third is scored by the others' past."""
    lasting = np.isin(groups[earlier], groups[later])
    if lasting.mean() <= _MAX_SPARED:
        return [(earlier[~lasting], later)]
    part = stratified_group_split(y, groups, sort_keys, [1 / _PARTS] * _PARTS)
    return [(earlier[part[earlier] != one], later[part[later] == one]) for one in range(_PARTS)]
