"""Which items are copies of each other, and which are related."""

from collections.abc import Sequence
from copy import copy
from functools import reduce
from typing import Any, Self

import numpy as np

from pixlogit.core.splitting.folds import random_keys
from pixlogit.core.splitting.groups import join, renumber
from pixlogit.support.arrays import Indices, Mask


class Relations:
    """Copies and groups among the usable items, by their fingerprints and keys. Photos add what looks alike."""

    def __init__(self, loaded: Any, usable: Indices, y: Indices, ties: Sequence[Indices | None], seed: int) -> None:
        """Items that share a code in any of `ties` are related."""
        given = [codes for codes in ties if codes is not None]
        self._loaded = loaded
        self._y = y
        self._keys = reduce(join, given) if given else None
        self.sort_keys = random_keys(loaded.fingerprints, seed)
        self.rows = usable[np.argsort(self.sort_keys[usable], kind="stable")]

        self.copies = np.full(len(y), -1)
        self.copies[self.rows] = self._find_copies()
        self.conflicted = self._conflicted()

    def _conflicted(self) -> Mask:
        """Which items have a copy with another label."""
        copies = self.copies[self.rows]
        y = self._y[self.rows]
        one_label = np.zeros(len(self._y), np.intp)
        one_label[copies] = y
        conflicted = np.zeros(len(self._y), bool)
        conflicted[self.rows] = np.isin(copies, copies[one_label[copies] != y])
        return conflicted

    def relabelled(self, usable: Indices, y: Indices) -> Self:
        """Among some of its items, which have other labels. It spares a second search for copies."""
        other = copy(self)
        other._y = y
        other.rows = self.rows[np.isin(self.rows, usable)]
        other.conflicted = other._conflicted()
        return other

    def tied(self, rows: Indices) -> Indices:
        """A code for each of `rows`, which copies and items with the same key share."""
        return self.copies[rows] if self._keys is None else join(self.copies[rows], self._keys[rows])

    def groups(self, rows: Indices, labelled: bool = True, strict: bool = False) -> tuple[Indices, bool]:
        """The group of every item, found among `rows` alone, and -1 for the others; and `Split.recut`.

        `strict` groups are for a promise of false alarms, which a needless group would weaken.
        """
        # Numbered by first appearance, which no name or order of files can change.
        _, first, codes = np.unique(self.tied(rows), return_index=True, return_inverse=True)
        found, recut = self._find_groups(rows, renumber(first[codes]), labelled, strict)
        groups = np.full(len(self._y), -1)
        groups[rows] = found
        return groups, recut

    def have_relatives(self, rows: Indices, others: Indices) -> Mask:
        """Which of `rows` are related to one of `others`."""
        if self._keys is None:
            return np.zeros(len(rows), bool)
        return np.isin(self._keys[rows], self._keys[others])

    def _find_copies(self) -> Indices:
        return renumber(self._loaded.fingerprints[self.rows])

    def _find_groups(self, rows: Indices, tied: Indices, labelled: bool, strict: bool) -> tuple[Indices, bool]:
        return tied, False
