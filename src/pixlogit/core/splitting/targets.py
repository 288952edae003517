"""One split for several targets, by iterative stratification (Sechidis et al., 2011) of whole groups."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pixlogit.core.splitting.folds import FOLDS, least_filled_part, make_folds
from pixlogit.core.splitting.groups import renumber
from pixlogit.core.splitting.relations import Relations
from pixlogit.core.splitting.split import NESTED, Split, is_a_fair_test
from pixlogit.support.arrays import Floats, Indices


def rarest_labels(labels: Indices) -> Indices:
    """For each item, a code for the rarest of its labels. `labels` is (items, targets), with -1 for none."""
    has = _one_hot(labels)
    return renumber(np.where(has, has.sum(axis=0), np.inf).argmin(axis=1))


def split_for_targets(relations: Relations, labels: Indices, test_fraction: float) -> list[tuple[Relations, Split]]:
    """Each target's part of it, among the items that have its label.

    There is a test set if that is fair to most of the targets. Otherwise they share the outer folds.
    """
    rows = relations.rows
    groups, recut = relations.groups(rows)
    each = [relations.relabelled(np.flatnonzero(y >= 0), y.clip(0)) for y in labels.T]
    # A label that its own copy contradicts cannot judge a model.
    conflicted = np.any([one.conflicted for one in each], axis=0)
    free = rows[~np.isin(groups[rows], groups[conflicted])]
    in_test = np.zeros(len(labels), bool)
    if test_fraction > 0 and len(free):
        shares = [1 - test_fraction, test_fraction]
        in_test[free] = _parts(labels[free], groups[free], relations.sort_keys[free], shares) == 1
    tested = [(y, in_test & (y >= 0)) for y in labels.T]
    fair = sum(is_a_fair_test(y[mask], groups[mask], y.max() + 1) for y, mask in tested)
    is_nested = 2 * fair <= len(each)
    folds = np.zeros(len(labels), np.intp)
    if is_nested:
        folds[rows] = _parts(labels[rows], groups[rows], relations.sort_keys[rows], [1 / FOLDS] * FOLDS)

    def split_of(own: Indices, y: Indices) -> Split:
        if is_nested:
            split = Split(own, own[:0], folds[own], groups, relations.sort_keys, NESTED, recut)
            return replace(split, outer_folds=split.nested(y))
        train = own[~in_test[own]]
        inner = make_folds(y[train], groups[train], relations.sort_keys[train])
        return Split(train, own[in_test[own]], inner, groups, relations.sort_keys, "test split", recut)

    return [(one, split_of(one.rows, y)) for one, y in zip(each, labels.T, strict=True)]


def _one_hot(labels: Indices) -> Floats:
    """(items, the classes of all targets)"""
    return np.hstack([y[:, None] == np.unique(y[y >= 0]) for y in labels.T]).astype(float)


def _parts(labels: Indices, groups: Indices, sort_keys: Floats, shares: Sequence[float]) -> Indices:
    """The groups with the rarest labels go first, while every part still has room for them."""
    groups = renumber(groups)
    has = _one_hot(labels)
    counts = np.zeros((groups.max() + 1, has.shape[1]))
    np.add.at(counts, groups, has)
    totals = has.sum(axis=0)
    rarest = np.where(counts > 0, totals, np.inf).min(axis=1)
    size_by_chance = np.bincount(groups) * (0.5 + np.bincount(groups, sort_keys) % 1)
    wanted = np.outer(shares, totals)
    filled = np.zeros_like(wanted)
    parts = np.zeros(len(counts), np.intp)
    for group in np.lexsort((-size_by_chance, rarest)):
        parts[group] = least_filled_part(filled, wanted, counts[group])
        filled[parts[group]] += counts[group]
    return parts[groups]
