"""The spot head, in each direction: from the training photos' tokens to a score for each patch."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh

from pixlogit.encoders.base import Tokens
from pixlogit.fitting.soft_maximum import Block, fit_soft_maxima, in_blocks, soft_maxima
from pixlogit.heads.spot import soft_maximum
from pixlogit.splitting.folds import Pair, turns
from pixlogit.support.arrays import Floats, Indices

MOST_CLASSES = 30  # the time grows with their number

_COMPONENTS, _PENALTY = 192, 8.0
_NARROW, _NARROW_COMPONENTS, _NARROW_PENALTY = 512, 128, 4.0  # for the tokens of one depth
_PATCHES_TO_FIT = 800_000  # 600 MB
_PATCHES_FOR_COMPONENTS = 20_000

Photos = tuple[Tokens, Indices]  # some rows of a pool


@dataclass(frozen=True)
class SpotFit:
    sign: int
    matrix: Floats  # (outputs, token width)
    average: Floats  # (outputs,): the mean soft maximum
    offset: Floats  # (outputs,): what the fit adds to the head's score
    out_of_fold: Floats  # (rows, outputs), as in `LinearFit`
    converged: bool


class SpotProblem:
    """The patches of a sample of the training photos, as whitened principal components."""

    def __init__(self, photos: Photos, y: Indices, classes: int, variations: Sequence[Photos] = ()) -> None:
        """The photos are in an order that is as good as random. Each variation has them all, in that order."""
        self._photos, self._y, self._classes = photos, y, classes
        tokens, rows = photos
        order = np.argsort(turns(y), kind="stable")
        patches = np.cumsum(tokens.counts(rows[order])) * (1 + len(variations))
        self._sample = order[: max(np.searchsorted(patches, _PATCHES_TO_FIT), 2 * classes)]
        self._axes, self._centre = _components(tokens, rows[self._sample])
        projected = (own.times(all_rows[self._sample], self._axes) for own, all_rows in (photos, *variations))
        self._blocks: list[Block] = in_blocks([U - self._centre for some in projected for U in some])
        self._copies = 1 + len(variations)

    def fit(self, pairs: Sequence[Pair], signs: Sequence[int]) -> list[SpotFit]:
        """For each sign. Of two classes, +1 looks for a spot that says yes, and -1 for one that says no."""
        y, sample = self._y, self._sample
        labels = [(sign + 1) // 2 for sign in signs] if self._classes == 2 else range(self._classes)
        trains = [*(np.isin(sample, train) for train, _ in pairs), np.ones(len(sample), bool)]
        targets = np.array([np.where(y[sample] == label, 1.0, -1.0) for _ in trains for label in labels])
        weights = np.repeat(trains, len(labels), axis=0) / self._copies
        penalty = _PENALTY if self._axes.shape[1] > _NARROW else _NARROW_PENALTY
        V, b, converged = fit_soft_maxima(
            self._blocks, np.tile(targets, self._copies), np.tile(weights, self._copies), penalty
        )

        pooled = self._pooled(V).reshape(len(trains), len(labels), -1)
        out_of_fold = np.full((len(y), len(labels)), np.nan)
        for (_, held), scores, offsets in zip(pairs, pooled, b.reshape(len(trains), -1), strict=False):
            out_of_fold[held] = scores[:, held].T + offsets
        final = V[-len(labels) :]
        matrix, average = final @ self._axes, pooled[-1].mean(axis=1) + final @ self._centre
        offset = b[-len(labels) :] - final @ self._centre
        outputs = [[place] for place in range(len(signs))] if self._classes == 2 else [list(labels)]
        return [
            SpotFit(s, matrix[at], average[at], s * offset[at], s * out_of_fold[:, at], converged)
            for s, at in zip(signs, outputs, strict=True)
        ]

    def _pooled(self, V: Floats) -> Floats:
        """(problems, photos), also for those outside the sample."""
        (tokens, rows), pooled = self._photos, np.empty((len(V), len(self._y)))
        pooled[:, self._sample] = soft_maxima(self._blocks, V)[:, : len(self._sample)]
        others = np.delete(np.arange(len(rows)), self._sample)
        for place, z in zip(others, tokens.times(rows[others], V @ self._axes), strict=True):
            pooled[:, place] = soft_maximum(z) - V @ self._centre
        return pooled


def _components(tokens: Tokens, rows: Indices) -> tuple[Floats, Floats]:
    """(components, width), and the mean patch in those terms. Small variances are damped, as they are mostly noise."""
    rows, rng = rows[:300], np.random.default_rng(0)
    each = _PATCHES_FOR_COMPONENTS // len(rows)
    X = np.concatenate([rng.choice(patches, min(len(patches), each), replace=False) for patches in tokens.of(rows)])
    mean = X.mean(axis=0)
    X -= mean
    covariance, width = X.T @ X / len(X), X.shape[1]
    count = _COMPONENTS if width > _NARROW else _NARROW_COMPONENTS
    variances, axes = eigh(covariance, subset_by_index=(max(width - count, 0), width - 1))
    axes = (axes / np.sqrt(variances.clip(0) + 0.1 * variances.mean() + 1e-12)).T
    return axes, axes @ mean
