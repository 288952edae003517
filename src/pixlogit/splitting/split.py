"""Decides which items train and which test, before anything is learned."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from pixlogit.features.base import Examples, Floats, Likeness, Mask, Rows
from pixlogit.splitting.copies import find_copies
from pixlogit.splitting.folds import deal, lots
from pixlogit.splitting.groups import find_groups, have_relatives, join
from pixlogit.support.errors import PixlogitError

LEAST_OF_A_CLASS = 5
LEAST_GROUPS_OF_A_CLASS = 2
LEAST_IN_A_TEST = 20
LEAST_GROUPS_IN_A_TEST = 5
MOST_TO_COMPARE = 300_000  # photos; the search for similar ones takes quadratic time

_NONE = np.empty(0, np.intp)


@dataclass(frozen=True)
class Split:
    """`train` and `test` list rows in an order that depends on content alone. The other arrays cover all items."""

    train: Rows
    test: Rows  # empty where the score must come from nested cross-validation
    groups: Rows
    copies: Rows
    lots: Floats
    conflicted: Mask  # has a copy with the opposite label
    recut: bool  # much of one class looks alike
    given: bool = False  # the user brought the test items
    copied_from_test: Rows = field(default_factory=lambda: _NONE)  # left out of training
    similar_to_train: Rows = field(default_factory=lambda: _NONE)  # test rows


class Relations:
    """Copies and groups among the usable items."""

    def __init__(self, examples: Examples, usable: Rows, y: NDArray[np.int8], keys: Rows | None, seed: int) -> None:
        self._examples, self._y, self._keys = examples, y, keys
        self.lots = lots(examples.fingerprints, seed)
        self.rows = usable[np.argsort(self.lots[usable], kind="stable")]
        self._too_many = len(usable) > MOST_TO_COMPARE
        if self._too_many and keys is None and examples.likeness(usable[:2]) is not None:
            raise PixlogitError(
                f"There are {len(usable):,} photos, and the search for similar ones stops at {MOST_TO_COMPARE:,}. "
                "Say which photos are related with --group-by."
            )
        likeness = self._likeness(self.rows)
        self.copies = np.full(len(y), -1)
        self.copies[self.rows] = copies = find_copies(examples.fingerprints[self.rows], likeness)
        positives = np.bincount(copies, y[self.rows])
        self.conflicted = np.zeros(len(y), bool)
        self.conflicted[self.rows] = ((positives > 0) & (positives < np.bincount(copies)))[copies]

    def groups(self, rows: Rows) -> tuple[Rows, bool]:
        """The group of every item, found among `rows` alone; -1 for the others."""
        known = self.copies[rows] if self._keys is None else join(self.copies[rows], self._keys[rows])
        # Numbered by first appearance, which no name or order of files can change.
        _, first, known = np.unique(known, return_index=True, return_inverse=True)
        groups = np.full(len(self._y), -1)
        likeness = self._likeness(rows)
        groups[rows], recut = find_groups(first[known], self._y[rows], likeness)
        return groups, recut

    def with_relatives(self, rows: Rows, others: Rows) -> Rows:
        """Those of `rows` that share the user's key with one of `others`, or look very like one."""
        related = np.zeros(len(rows), bool) if self._keys is None else np.isin(self._keys[rows], self._keys[others])
        if likeness := self._likeness(np.r_[rows, others]):
            related |= have_relatives(likeness, np.arange(len(rows) + len(others)) < len(rows))
        return rows[related]

    def _likeness(self, rows: Rows) -> Likeness | None:
        return None if self._too_many else self._examples.likeness(rows)


def make_split(relations: Relations, y: NDArray[np.int8], test_fraction: float) -> Split:
    rows = relations.rows
    groups, recut = relations.groups(rows)
    # A label that its own copy contradicts cannot judge a model.
    free = rows[~np.isin(groups[rows], groups[relations.conflicted])]
    test = _NONE
    if test_fraction > 0 and len(free):
        test = free[deal(y[free], groups[free], relations.lots[free], [1 - test_fraction, test_fraction]) == 1]
    train = rows[~np.isin(rows, test)]
    if (
        min(class_sizes(y[test])) < LEAST_IN_A_TEST
        or min(groups_by_class(y[test], groups[test])) < LEAST_GROUPS_IN_A_TEST
    ):
        train, test = rows, _NONE
    elif min(class_sizes(y[train])) < LEAST_OF_A_CLASS:
        raise PixlogitError(f"--test-fraction {test_fraction:g} leaves too little to train on. Choose a smaller share.")
    return Split(train, test, groups, relations.copies, relations.lots, relations.conflicted, recut)


def adopt_split(relations: Relations, in_test: Mask) -> Split:
    """The user's own test items are all scored. Their copies leave the training set, whatever their labels."""
    rows, copies = relations.rows, relations.copies
    test, train = rows[in_test[rows]], rows[~in_test[rows]]
    copied = np.isin(copies[train], copies[test])
    train, copied_from_test = train[~copied], train[copied]
    if not len(train):
        raise PixlogitError("Every training photo is also in the test folder. Remove the test folder, or its copies.")
    # The training groups shape the folds, so the test items must have no say in them.
    groups, recut = relations.groups(train)
    groups[test] = groups.max() + 1 + relations.groups(test)[0][test]
    similar = relations.with_relatives(test, train)
    return Split(
        train,
        test,
        groups,
        copies,
        relations.lots,
        relations.conflicted,
        recut,
        True,
        copied_from_test,
        similar,
    )


def class_sizes(y: NDArray[np.int8]) -> list[int]:
    return np.bincount(y, minlength=2).tolist()


def groups_by_class(y: NDArray[np.int8], groups: Rows) -> list[int]:
    return [int(np.count_nonzero(np.bincount(groups[y == label]))) for label in (0, 1)]


def require_enough(y: NDArray[np.int8], groups: Rows | None, names: tuple[str, str], noun: str) -> None:
    lacking = [(name, n) for name, n in zip(names, class_sizes(y), strict=True) if n < LEAST_OF_A_CLASS]
    if lacking:
        needs = " and ".join(f"{LEAST_OF_A_CLASS - n} more of '{name}' (there are {n})" for name, n in lacking)
        raise PixlogitError(f"Training needs at least {LEAST_OF_A_CLASS} usable {noun}s of each class: add {needs}.")
    for name, count in zip(names, [] if groups is None else groups_by_class(y, groups), strict=False):
        if count < LEAST_GROUPS_OF_A_CLASS:
            raise PixlogitError(
                f"All {noun}s of '{name}' are one group (copies of each other, or one --group-by key), so none can "
                f"be held out to check the model. Add {noun}s from at least 1 more source, and better 4 more."
            )
