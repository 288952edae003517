"""Which items are copies of each other, and which are related."""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from pixlogit.encoders.pool import Appearance, Pool
from pixlogit.splitting.copies import find_copies
from pixlogit.splitting.folds import random_draws
from pixlogit.splitting.groups import find_groups, have_relatives, join
from pixlogit.support.arrays import Indices
from pixlogit.support.errors import PixlogitError

MOST_TO_COMPARE = 300_000  # photos; the search for similar ones takes quadratic time


class Relations:
    """Copies and groups among the usable items."""

    def __init__(self, pool: Pool, usable: Indices, y: Indices, ties: Sequence[Indices | None], seed: int) -> None:
        """Items that share a code in any of `ties` are related."""
        given = [codes for codes in ties if codes is not None]
        keys = reduce(join, given) if given else None
        self._pool, self._y, self._keys = pool, y, keys
        self.draws = random_draws(pool.fingerprints, seed)
        self.rows = usable[np.argsort(self.draws[usable], kind="stable")]
        self._too_many = len(usable) > MOST_TO_COMPARE
        if self._too_many and keys is None and pool.appearance(usable[:2]) is not None:
            raise PixlogitError(
                f"There are {len(usable):,} photos, and the search for similar ones stops at {MOST_TO_COMPARE:,}. "
                "Say which photos are related with --group-by."
            )
        appearance = self._likeness(self.rows)
        self.copies = np.full(len(y), -1)
        self.copies[self.rows] = copies = find_copies(pool.fingerprints[self.rows], appearance)
        one_label = np.zeros(len(copies), np.intp)
        one_label[copies] = y[self.rows]
        self.conflicted = np.zeros(len(y), bool)  # has a copy with another label
        self.conflicted[self.rows] = np.isin(copies, copies[one_label[copies] != y[self.rows]])

    def tied(self, rows: Indices) -> Indices:
        """A code for each of `rows`, which copies and items with the same key share."""
        return self.copies[rows] if self._keys is None else join(self.copies[rows], self._keys[rows])

    def groups(self, rows: Indices, labelled: bool = True) -> tuple[Indices, bool]:
        """The group of every item, found among `rows` alone; -1 for the others."""
        # Numbered by first appearance, which no name or order of files can change.
        _, first, joined = np.unique(self.tied(rows), return_index=True, return_inverse=True)
        groups = np.full(len(self._y), -1)
        appearance = self._likeness(rows)
        groups[rows], recut = find_groups(first[joined], self._y[rows] if labelled else None, appearance)
        return groups, recut

    def with_relatives(self, rows: Indices, others: Indices) -> Indices:
        """Those of `rows` that share the user's key with one of `others`, or look very like one."""
        related = np.zeros(len(rows), bool) if self._keys is None else np.isin(self._keys[rows], self._keys[others])
        if appearance := self._likeness(np.r_[rows, others]):
            related |= have_relatives(appearance, np.arange(len(rows) + len(others)) < len(rows))
        return rows[related]

    def _likeness(self, rows: Indices) -> Appearance | None:
        return None if self._too_many else self._pool.appearance(rows)
