"""The split for a model of good parts alone: every defect is a test item."""

from dataclasses import replace

import numpy as np

from pixlogit.core.splitting.folds import make_folds
from pixlogit.core.splitting.relations import Relations
from pixlogit.core.splitting.split import Split
from pixlogit.support.arrays import Indices, Mask

GOOD_PARTS = "good parts alone"


def split_for_good_parts(relations: Relations, y: Indices, in_test: Mask | None) -> Split:
    """The good class is 0. A good item that is a copy of a test item does not train."""
    rows = relations.rows
    is_tested = y[rows] == 1 if in_test is None else (y[rows] == 1) | in_test[rows]
    test = rows[is_tested]
    train = rows[~is_tested]
    is_copied = np.isin(relations.copies[train], relations.copies[test])
    copied = train[is_copied]
    train = train[~is_copied]
    if not len(train):
        return Split(train, test, train, np.full(len(y), -1), relations.sort_keys, GOOD_PARTS)
    groups, recut = relations.groups(train, strict=True)
    if len(test):
        groups[test] = groups.max() + 1 + relations.groups(test, strict=True)[0][test]
    folds = make_folds(y[train], groups[train], relations.sort_keys[train])
    return replace(Split(train, test, folds, groups, relations.sort_keys, GOOD_PARTS, recut), copied_from_test=copied)
