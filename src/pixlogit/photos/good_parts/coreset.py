"""Chooses the bank: how distances between patches are measured, and which few patches stand for all."""

import numpy as np
from scipy import sparse

from pixlogit.core.splitting.groups import renumber
from pixlogit.photos.heads.components import principal_components
from pixlogit.photos.heads.memory_bank import Array, Whitening, nearest, squared_lengths, unit_tokens
from pixlogit.support.arrays import Arrays, Indices
from pixlogit.support.parallel import map_threads

_CLUSTERS = 256
_PATCHES_FOR_A_CLUSTER = 16  # at least
_CLUSTERING_STEPS = 3
_DIMENSIONS = 384
# Variances are raised by this many times their mean. With much less, the whitening would fit a few photos so closely
# that they would seem more usual than new ones, and the threshold would be too low.
_DAMPING = 3.0
_AMPLE_PATCHES = 4608  # those of 8 photos at the default size. Fewer are fitted more closely, and need more damping
_SHORTLIST = 512
_CHOSEN_AT_ONCE = 128


def fit_whitening(sample: Arrays) -> Whitening:
    """By the covariance within clusters of patches, so that what varies anyway in a place counts for little."""
    X = unit_tokens(sample["codes"])
    mean = X.mean(axis=0)
    X -= _cluster_means(X, min(_CLUSTERS, len(X) // _PATCHES_FOR_A_CLUSTER + 1))
    variances, axes = principal_components(X, _DIMENSIONS)
    mean_variance = float(squared_lengths(X).mean()) / X.shape[1]
    scarcity = max(_AMPLE_PATCHES / len(X), 1)
    damping = max(_DAMPING * mean_variance * scarcity**0.5, 1e-7)
    return Whitening.of(axes / np.sqrt(variances + damping), mean)


def _cluster_means(X: Array, count: int) -> Array:
    """Each row's, after a few steps of k-means."""
    means = X[np.linspace(0, len(X) - 1, count).astype(int)]
    for _ in range(_CLUSTERING_STEPS):
        clusters = renumber(nearest_on_threads(X, means)[1])
        shares = (1 / np.bincount(clusters)).astype(np.float32)[clusters]
        means = sparse.csr_array((shares, (clusters, np.arange(len(X))))) @ X
    return means[clusters]


def nearest_on_threads(X: Array, entries: Array) -> tuple[Array, Indices]:
    lengths = squared_lengths(entries)
    blocks = np.array_split(X, len(X) // 8192 + 1)
    distances, places = zip(*map_threads(lambda block: nearest(block, entries, lengths), blocks), strict=True)
    return np.concatenate(distances), np.concatenate(places)


def farthest_points(X: Array, count: int, first: Indices) -> Indices:
    """Greedy k-centres: after the `first`, each next row is the one that is farthest from all those before it.

    A pass over all rows for each would take minutes. So several are chosen from a shortlist between two passes.
    """
    if len(X) <= count:
        return np.arange(len(X))
    chosen = first.tolist()
    distances, _ = nearest_on_threads(X, X[first])
    while len(chosen) < count:
        distances[chosen] = -1
        shortlist = np.argsort(-distances)[: min(_SHORTLIST, len(X) - len(chosen))]
        more = min(_CHOSEN_AT_ONCE, count - len(chosen), 2 * len(chosen) + 8)
        new = shortlist[_farthest_among(X[shortlist], distances[shortlist], more)]
        distances = np.minimum(distances, nearest_on_threads(X, X[new])[0])
        chosen += new.tolist()
    return np.array(chosen)


def _farthest_among(X: Array, distances: Array, count: int) -> list[int]:
    lengths = squared_lengths(X)
    between = (lengths[:, None] + lengths - 2 * X @ X.T).clip(0)
    np.fill_diagonal(between, -1)
    chosen = []
    for _ in range(count):
        chosen.append(int(distances.argmax()))
        distances = np.minimum(distances, between[chosen[-1]])
    return chosen
