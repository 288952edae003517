"""Decides which items train, test and form the folds, before anything is learned."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from pixlogit.core.splitting.folds import Fold, list_folds, make_folds, stratified_group_split
from pixlogit.core.splitting.relations import Relations
from pixlogit.support.arrays import Floats, Indices, Mask
from pixlogit.support.errors import PixlogitError, TooFewCases

MIN_PER_CLASS = 5
MIN_GROUPS_PER_CLASS = 2
MIN_GOOD_GROUPS = 3  # to show how much good parts differ
MIN_TEST_PER_CLASS = 20
MIN_TEST_GROUPS_PER_CLASS = 5

_AMPLE_TEST = 400
NESTED = "nested cross-validation"
LATEST = "latest rows"
FORWARD = "forward validation"
AUDIT = "audit sample"
_NONE = np.empty(0, np.intp)


@dataclass(frozen=True)
class Split:
    """`train` and `test` list rows in an order that depends on content alone."""

    train: Indices
    test: Indices  # empty under nested cross-validation. In time, they are the latest of the training rows
    folds: Indices  # of each training row or, where there are none, of each test row
    groups: Indices  # of every item
    sort_keys: Floats  # likewise; see `random_keys`
    method: str  # of scoring: "test split", "test folder", "new data", or a name above
    recut: bool = False  # much of one class looks alike
    forward: Sequence[Fold] = ()  # in time, these take the place of the folds; the latest come first
    ages: Floats = field(default_factory=np.empty(0).copy)  # in time: the share of the training rows after each
    outer_folds: Sequence[Split] = ()  # the fits that give the score, where the model itself has seen every row
    copied_from_test: Indices = field(default_factory=lambda: _NONE)  # left out of training
    similar_to_train: Indices = field(default_factory=lambda: _NONE)  # test rows
    weights: Floats | None = None  # of every item

    def weighted(self, weights: Floats | None) -> Split:
        return replace(self, weights=weights, outer_folds=[replace(one, weights=weights) for one in self.outer_folds])

    def weights_of(self, rows: Indices) -> Floats:
        return np.ones(len(rows)) if self.weights is None else self.weights[rows]

    @cached_property
    def training_weights(self) -> Floats:
        """At a mean of 1, so that the rows and not their weights say how much evidence there is."""
        weights = self.weights_of(self.train)
        return weights / weights.mean()

    @property
    def in_time(self) -> bool:
        return self.method in (LATEST, FORWARD)

    @property
    def cv(self) -> Sequence[Fold]:
        """The folds of cross-validation, as scikit-learn takes them."""
        return self.forward or list_folds(self.folds)

    @cached_property
    def validated(self) -> Mask:
        """The training rows that some fold holds out."""
        held = np.full(len(self.train), not self.forward)
        for _, positions in self.forward:
            held[positions] = True
        return held

    def nested(self, y: Indices) -> list[Split]:
        """For each fold, a split that tests on it and has folds of its own among the other training rows."""
        plans = []
        for inner, outer in list_folds(self.folds):
            train = self.train[inner]
            folds = make_folds(y[train], self.groups[train], self.sort_keys[train])
            plans.append(replace(self, train=train, test=self.train[outer], folds=folds))
        return plans


def split_by_groups(relations: Relations, y: Indices, test_fraction: float) -> Split:
    rows = relations.rows
    sort_keys = relations.sort_keys
    classes = int(y.max()) + 1
    groups, recut = relations.groups(rows)
    # A label that its own copy contradicts cannot judge a model.
    free = rows[~np.isin(groups[rows], groups[relations.conflicted])]
    test = _NONE
    if test_fraction > 0 and len(free):
        test = free[
            stratified_group_split(y[free], groups[free], sort_keys[free], [1 - test_fraction, test_fraction]) == 1
        ]
    train = rows[~np.isin(rows, test)]
    if not is_a_fair_test(y[test], groups[test], classes):
        train = rows
        test = _NONE
    elif np.bincount(y[train], minlength=classes).min() < MIN_PER_CLASS:
        raise PixlogitError(f"--test-fraction {test_fraction:g} leaves too little to train on. Choose a smaller share.")
    folds = make_folds(y[train], groups[train], sort_keys[train])
    split = Split(train, test, folds, groups, sort_keys, "test split" if len(test) else NESTED, recut)
    return split if len(test) else replace(split, outer_folds=split.nested(y))


def can_train_on(y: Indices) -> bool:
    return bool(np.sum(np.bincount(y) >= MIN_PER_CLASS) >= 2)


def is_a_fair_test(y: Indices, groups: Indices, classes: int) -> bool:
    # With many classes the accuracy rests on them all, so each may have fewer.
    enough = MIN_TEST_PER_CLASS if classes == 2 or len(y) < _AMPLE_TEST else MIN_PER_CLASS
    smallest = np.bincount(y, minlength=classes).min()
    return bool(smallest >= enough and groups_by_class(y, groups, classes).min() >= MIN_TEST_GROUPS_PER_CLASS)


def split_as_given(relations: Relations, y: Indices, in_test: Mask, is_audit: bool = False) -> Split:
    """The user's own test items are all scored. Their copies leave the training set, whatever their labels; and so
    do the groups of an audit sample."""
    rows = relations.rows
    copies = relations.copies.copy()
    if is_audit:
        copies[rows] = relations.tied(rows)
    test = rows[in_test[rows]]
    train = rows[~in_test[rows]]
    copied = np.isin(copies[train], copies[test])
    copied_from_test = train[copied]
    train = train[~copied]
    if not len(train) and is_audit:
        raise PixlogitError("Every labelled photo is in the audit sample, or in its groups. Label more of the others.")
    if not len(train):
        raise PixlogitError("Every training photo is also in the test folder. Remove the test folder, or its copies.")
    # The training groups shape the folds, so the test items must have no say in them.
    groups, recut = relations.groups(train)
    if is_audit and len(np.unique(copies[rows])) < len(rows):
        # The file's groups come from the whole pile. Among its hardest photos alone, look-alikes have opposite labels.
        groups[train] = copies[train]
    groups[test] = groups.max() + 1 + relations.groups(test)[0][test]
    folds = make_folds(y[train], groups[train], relations.sort_keys[train])
    similar = test[relations.have_relatives(test, train)]
    split = Split(train, test, folds, groups, relations.sort_keys, AUDIT if is_audit else "test folder", recut)
    return replace(split, copied_from_test=copied_from_test, similar_to_train=similar)


def split_for_a_saved_model(relations: Relations, y: Indices, strict: bool = False) -> Split:
    """All items are tested on. The folds divide them for the baselines."""
    rows = relations.rows
    sort_keys = relations.sort_keys
    groups, _ = relations.groups(rows, strict=strict)
    return Split(_NONE, rows, make_folds(y[rows], groups[rows], sort_keys[rows]), groups, sort_keys, "new data")


def groups_by_class(y: Indices, groups: Indices, classes: int) -> Indices:
    kinds = np.sort(groups * classes + y)
    return np.bincount(kinds[np.diff(kinds, prepend=kinds[:1] - 1) > 0] % classes, minlength=classes)


def require_enough(y: Indices, groups: Indices | None, classes: Sequence[str], noun: str) -> None:
    sizes = np.bincount(y, minlength=len(classes))
    if lacking := [(name, n) for name, n in zip(classes, sizes, strict=True) if n < MIN_PER_CLASS]:
        needs = " and ".join(f"{MIN_PER_CLASS - n} more of '{name}' (there are {n})" for name, n in lacking[:12])
        needs += f", and so on for {len(lacking) - 12} more" if lacking[12:] else ""
        needs += ". Or remove or merge such a class, or ask for one class with --positive" if len(classes) > 2 else ""
        raise TooFewCases(f"Training needs at least {MIN_PER_CLASS} usable {noun}s of each class: add {needs}.")
    for name, count in zip(classes, [] if groups is None else groups_by_class(y, groups, len(classes)), strict=False):
        if count < MIN_GROUPS_PER_CLASS:
            raise TooFewCases(
                f"All {noun}s of '{name}' are one group (copies of each other, or of one subject), so none can "
                f"be held out to check the model: there are too few subjects. Add {noun}s from at least 1 more source, "
                "and better 4 more."
            )
