"""Plans for rows that arose one after another: whatever is scored comes after all that its model has learned from."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from pixlogit.data.tables.chronology import earlier_rows
from pixlogit.splitting.folds import Pair, make_folds, stratified_group_split
from pixlogit.splitting.plan import FORWARD, LATEST, LEAST_OF_A_CLASS, Plan, is_a_fair_test
from pixlogit.splitting.relations import Relations
from pixlogit.support.arrays import Floats, Indices

_EDGES = np.linspace(0.4, 1, 6)  # the earliest rows only train, since a model of fewer would say little of the last
_MOST_SPARED = 0.25
_PARTS = 3


def plan_by_time(relations: Relations, y: Indices, times: Floats, test_fraction: float) -> Plan | None:
    """Its model trains on all rows, and its rounds give the score. None if the earlier rows cannot train one."""
    rows, draws, classes = relations.rows, relations.draws, int(y.max()) + 1
    groups, recut = relations.groups(rows)

    def pairs_among(rows: Indices, edges: Floats) -> list[Pair]:
        """The latest first."""
        before = [earlier_rows(times[rows], edge) if edge < 1 else np.ones(len(rows), bool) for edge in edges]
        steps = [(np.flatnonzero(a), np.flatnonzero(b & ~a)) for a, b in pairwise(before)]
        pairs = (pair for step in steps[::-1] for pair in _apart(*step, y[rows], groups[rows], draws[rows]))
        return [(a, b) for a, b in pairs if len(b) and np.sum(np.bincount(y[rows[a]]) >= LEAST_OF_A_CLASS) >= 2]

    def held(rows: Indices, pairs: list[Pair]) -> Indices:
        return rows[np.sort(np.concatenate([b for _, b in pairs] or [rows[:0]]))]

    def has_every_class(rows: Indices) -> bool:
        return bool(np.bincount(y[rows], minlength=classes).min() >= LEAST_OF_A_CLASS)

    def planned(train: Indices, test: Indices, method: str) -> Plan:
        forward = pairs_among(train, _EDGES)
        if not has_every_class(held(train, forward)):  # too few moments, or too few rows, to calibrate on
            forward = []
        moments = np.nan_to_num(times[train], nan=-np.inf)
        ages = 1 - np.searchsorted(np.sort(moments), moments, side="right") / len(train)
        folds = make_folds(y[train], groups[train], draws[train])
        return Plan(train, test, folds, groups, draws, method, recut, forward, ages)

    method, pairs = LATEST, pairs_among(rows, np.array([1 - test_fraction, 1])) if test_fraction else []
    test = held(rows, pairs)
    if not is_a_fair_test(y[test], groups[test], classes):
        method, pairs = FORWARD, pairs_among(rows, _EDGES)
        test = held(rows, pairs)
    if not has_every_class(test):
        return None
    return replace(planned(rows, test, method), rounds=[planned(rows[a], rows[b], method) for a, b in pairs])


def _apart(earlier: Indices, later: Indices, y: Indices, groups: Indices, draws: Floats) -> list[Pair]:
    """No group may be on both sides either. Where most last through both, each third is scored by the others' past."""
    lasting = np.isin(groups[earlier], groups[later])
    if lasting.mean() <= _MOST_SPARED:
        return [(earlier[~lasting], later)]
    part = stratified_group_split(y, groups, draws, [1 / _PARTS] * _PARTS)
    return [(earlier[part[earlier] != one], later[part[later] == one]) for one in range(_PARTS)]
