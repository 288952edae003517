"""Tells rows that are copies of each other from rows that are equal by chance.

In a table of three yes/no columns most rows have their equals, and each is a case of its own. There, a row also has
many near misses: rows that differ from it in one column. A copy has equals without near misses.
"""

from collections.abc import Mapping

import numpy as np
import polars as pl
from scipy.special import pdtrc

from pixlogit.support.arrays import Floats, Indices
from pixlogit.support.hashing import mix
from pixlogit.tables.encode.fingerprints import Hashes, cell_hashes, content_hashes
from pixlogit.tables.read.column import Parsed

_MIN_KINDS = 30


def find_copies(parsed: Mapping[str, Parsed], rows: Indices, y: Indices) -> Indices | None:
    """For each of `rows`, a number that its copies share. None if there are no copies."""
    contents = content_hashes(parsed)[rows]
    if pl.Series(contents).n_unique() == len(rows):
        return None
    _, first, kinds, counts = np.unique(contents, return_index=True, return_inverse=True, return_counts=True)
    expected = _expected_equals([cell_hashes(cells)[rows[first]] for cells in parsed.values()], counts)
    # The estimate is rough where columns depend on each other, so a common row is never taken for a copy.
    copied = (counts > 1) & (expected < 0.1) & (pdtrc(counts - 2, expected) < 0.01 / len(counts))
    # One pair may be chance where hundreds cannot be. Often only one class was repeated, to balance the table.
    for label in np.unique(y):
        sparse = (y[first] == label) & (expected < 1)
        by_chance = -np.expm1(-expected[sparse]).sum()
        if np.count_nonzero(counts[sparse] > 1) > max(2 * by_chance + 10, 0.15 * sparse.sum()):
            copied |= sparse & (counts > 1)
    is_copy = copied[kinds]
    for label in np.unique(y):
        if _was_multiplied(np.bincount(kinds[y == label], minlength=len(counts)), counts):
            is_copy |= y == label
    if not is_copy.any() or len(counts) < _MIN_KINDS:
        return None
    return np.where(is_copy, kinds, len(counts) + np.arange(len(rows)))


def _was_multiplied(in_class: Indices, counts: Indices) -> bool:
    """Whether a class was repeated as a whole, where even common rows show it. `in_class` counts its rows of each kind.

    Then its counts have a common factor; or it has each kind often or never, though it shares them with other classes.
    """
    present = in_class[in_class > 0]
    if len(present) < 15:
        return False
    is_gappy = np.mean(present <= 2) < 0.03 and len(present) < 0.6 * len(in_class)
    return bool(np.gcd.reduce(present) > 1 or (is_gappy and np.mean(present < counts[in_class > 0]) > 0.3))


def _totals(keys: Hashes, counts: Indices) -> Floats:
    """For each kind of row, the number of rows that share its key."""
    frame = pl.DataFrame({"key": keys, "count": counts})
    return frame.select(pl.col("count").sum().over("key")).to_series().to_numpy().astype(float)


def _expected_equals(columns: list[Hashes], counts: Indices) -> Floats:
    """For each kind of row, how many other rows chance would make equal to it: the most that any estimate gives."""
    n = counts.sum()
    salted = [mix(column ^ mix(np.array([place], np.uint64))) for place, column in enumerate(columns)]
    whole = np.sum(salted, axis=0, dtype=np.uint64)
    independent = np.full(len(counts), float(n))
    near = np.zeros(len(counts))
    for column in salted:
        share = _totals(column, counts) / (n + 1)  # of the rows with this cell
        independent *= share
        near_misses = _totals(whole - column, counts) - counts
        near = np.maximum(near, near_misses * share / (1 - share))
    return np.maximum(independent, near)
