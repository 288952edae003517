"""Groups of related photos, which must stay on one side of every split.

Similar photos are found by average linkage on the cosines of whitened vectors. Raw cosines do not work
(unrelated solar cells are above 0.95), and joining every close pair chains half of a set into one group.
"""

from dataclasses import replace

import numpy as np
from scipy import sparse

from pixlogit.core.splitting.groups import renumber
from pixlogit.core.splitting.relations import Relations
from pixlogit.photos.copies import find_copies
from pixlogit.photos.features.items import Appearance
from pixlogit.support.arrays import Floats, Indices, Mask
from pixlogit.support.errors import PixlogitError

_BLOCK = 256
_MAX_EDGES = 32  # kept for one item; more would be the same group again
_MAX_OF_A_CLASS = 0.5
_MAX_OF_ALL = 0.25
_MIN_DIMENSIONS = 4


MAX_TO_COMPARE = 300_000  # photos; the search for similar ones takes quadratic time


class PhotoRelations(Relations):
    """Photos are also related by how they look, unless there are too many to compare."""

    def _find_copies(self) -> Indices:
        if len(self.rows) <= MAX_TO_COMPARE:
            return find_copies(self._loaded.fingerprints[self.rows], self._loaded.appearance(self.rows))
        if self._keys is None:
            raise PixlogitError(
                f"There are {len(self.rows):,} photos, and the search for similar ones stops at {MAX_TO_COMPARE:,}. "
                "Say which photos are related with --group-by."
            )
        return super()._find_copies()

    def _find_groups(self, rows: Indices, tied: Indices, labelled: bool, strict: bool) -> tuple[Indices, bool]:
        if len(self.rows) > MAX_TO_COMPARE:
            return tied, False
        appearance = self._loaded.appearance(rows)
        if strict:
            appearance = replace(appearance, cut=_stricter(appearance.cut))
        return find_groups(tied, self._y[rows] if labelled else None, appearance)

    def have_relatives(self, rows: Indices, others: Indices) -> Mask:
        related = super().have_relatives(rows, others)
        if len(self.rows) > MAX_TO_COMPARE:
            return related
        both = np.r_[rows, others]
        return related | look_alike(self._loaded.appearance(both), np.arange(len(both)) < len(rows))


def find_groups(joined: Indices, y: Indices | None, appearance: Appearance) -> tuple[Indices, bool]:
    """Merge the `joined` groups (copies, and the user's key) where their photos are similar.

    A merged group that holds much of a class is that class's look, and no leak. It is cut more finely,
    and the second result says that this happened. Without labels, any large group may be a class.
    """
    joined = renumber(joined)
    if not np.isfinite(appearance.cut):
        return joined, False
    if (unit := _whiten(appearance.vectors)) is None:
        return joined, True
    groups = _average_linkage(unit, joined, appearance.cut)
    recut = np.full(len(joined), y is None)
    y = 0 * joined if y is None else y
    for cut in (*np.linspace(appearance.cut, 1, 5)[1:-1], np.inf):
        share = np.max([np.bincount(groups, y == label) / np.sum(y == label) for label in np.unique(y)], axis=0)
        # The pieces of such a group must be small, or a few of them would stand for the whole class.
        most = np.where(np.bincount(groups, recut) > 0, max(10, 0.02 * len(y)), np.inf).clip(0, _MAX_OF_ALL * len(y))
        merged = np.bincount(groups[np.unique(joined, return_index=True)[1]]) > 1
        too_large = (share >= _MAX_OF_A_CLASS) | (np.bincount(groups) > most)
        rows = np.flatnonzero((too_large & merged)[groups])
        if not len(rows):
            break
        groups[rows] = groups.max() + 1 + _average_linkage(unit[rows], renumber(joined[rows]), cut)
        groups = renumber(groups)
        recut[rows] = True
    return groups, bool(recut.any())


def look_alike(appearance: Appearance, asked: Mask) -> Mask:
    """Which of the `asked` items are close to one of the others.

    Groups are cut loosely, as a needless one costs little. This cut is stricter, since two pizzas that
    look alike are no fault in a user's split.
    """
    if (unit := _whiten(appearance.vectors)) is None:
        return np.zeros(asked.sum(), bool)
    queries = unit[asked]
    others = unit[~asked]
    nearest = [(queries[start : start + _BLOCK] @ others.T).max(axis=1) for start in range(0, len(queries), _BLOCK)]
    return np.concatenate(nearest) > _stricter(appearance.cut)


def _stricter(cut: float) -> float:
    return (1 + 2 * cut) / 3


def _whiten(vectors: Floats) -> Floats | None:
    """Few photos give poor estimates of the small variances, so those are damped more.

    None if the photos differ in only a few ways, as under a fixed camera: cosines are then high by chance.
    """
    n = len(vectors)
    variances, axes = np.linalg.eigh((vectors.T @ vectors).astype(np.float64) / n)
    damping = max(1, 1000 / n) * max(variances.mean(), 1e-12)
    kept = variances.clip(0) / (variances.clip(0) + damping)
    if kept.sum() ** 2 <= _MIN_DIMENSIONS * np.sum(kept**2):
        return None
    white = vectors @ (axes / np.sqrt(variances.clip(0) + damping)).astype(np.float32)
    return white / np.maximum(np.linalg.norm(white, axis=1, keepdims=True), 1e-12)


def _average_linkage(unit: Floats, groups: Indices, cut: float) -> Indices:
    """The mean cosine between two groups is the dot product of their means.

    A merged group is never nearer to a third than the nearer of its parts was. So one search finds every
    pair that can matter, and all mutually nearest pairs can merge in the same round.
    """
    sizes = np.bincount(groups).astype(np.float32)
    means = sparse.csr_array((1 / sizes[groups], (groups, np.arange(len(groups))))) @ unit
    a, b, cosines = _close_pairs(means, cut)
    parent = np.arange(len(means))
    while len(a):
        ranks = np.argsort(np.argsort(-cosines, kind="stable"))
        best = np.full(len(means), len(a))
        np.minimum.at(best, np.r_[a, b], np.r_[ranks, ranks])
        mutual = (best[a] == ranks) & (best[b] == ranks)
        kept = a[mutual]
        gone = b[mutual]
        share = (sizes[gone] / (sizes[kept] + sizes[gone]))[:, None]
        means[kept] += share * (means[gone] - means[kept])
        sizes[kept] += sizes[gone]
        step = np.arange(len(means))
        step[gone] = kept
        parent = step[parent]

        touched = np.isin(step[a], kept) | np.isin(step[b], kept)
        low, high = np.sort([step[a[touched]], step[b[touched]]], axis=0)
        low, high = np.divmod(np.unique((low * len(means) + high)[low != high]), len(means))
        blocks = [slice(start, start + 8192) for start in range(0, len(low), 8192)]
        fresh = np.concatenate([[], *(np.einsum("ij,ij->i", means[low[s]], means[high[s]]) for s in blocks)])
        a = np.r_[a[~touched], low[fresh > cut]]
        b = np.r_[b[~touched], high[fresh > cut]]
        cosines = np.r_[cosines[~touched], fresh[fresh > cut]]
    return renumber(parent[groups])


def _close_pairs(means: Floats, cut: float) -> tuple[Indices, Indices, Floats]:
    """The pairs a < b with a dot product above `cut`, by an exact search in blocks. Its time is quadratic."""
    found = []
    for start in range(0, len(means), _BLOCK):
        dots = means[start : start + _BLOCK] @ means[start:].T
        dots[np.tril_indices(len(dots))] = -1
        close = dots > cut
        for row in np.flatnonzero(np.count_nonzero(close, axis=1) > _MAX_EDGES):
            close[row] = False
            close[row, np.argpartition(dots[row], -_MAX_EDGES)[-_MAX_EDGES:]] = True
        a, b = np.divmod(np.flatnonzero(close), close.shape[1])
        found.append((start + a, start + b, dots[a, b]))
    firsts, seconds, cosines = map(np.concatenate, zip(*found, strict=True))
    return firsts, seconds, cosines
