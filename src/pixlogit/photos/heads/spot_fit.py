"""Fits the spot head: from the training photos' tokens to a weight for each of their numbers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import eigh

from pixlogit.core.activations import log_mean_exp
from pixlogit.core.fitting.problem import HeadFit
from pixlogit.core.splitting.folds import Fold, rank_within_class
from pixlogit.photos.backbone.tokens import PatchProjection
from pixlogit.photos.heads.base import HeadProblem, PhotoBatch
from pixlogit.photos.heads.multiple_instance import fit_multiple_instance, in_blocks, pooled_scores
from pixlogit.support.arrays import Floats

_COMPONENTS = 192
_PENALTY = 8.0
_NARROW = 512  # tokens up to this width come from one layer, and get the two values below
_NARROW_COMPONENTS = 128
_NARROW_PENALTY = 4.0
_PATCHES_TO_FIT = 800_000  # 600 MB
_PATCHES_FOR_COMPONENTS = 20_000


@dataclass(frozen=True)
class SpotFit:
    sign: int
    coef: NDArray[np.float32]  # (outputs, token width)
    average: Floats  # (outputs,): the mean of the pooled scores
    offset: Floats  # (outputs,): what the fit adds to the head's score
    out_of_fold: Floats  # (rows, outputs), as in `HeadFit`
    converged: bool


class SpotProblem:
    """The patches of a sample of the training photos, as whitened principal components."""

    def __init__(self, given: HeadProblem) -> None:
        self._photos = given.photos
        self._problem = given.problem
        self._copies = 1 + len(given.augmented)
        order = np.argsort(rank_within_class(given.problem.y_train), kind="stable")
        patches = np.cumsum(given.photos.subset(order).patch_counts()) * self._copies
        self._sample = order[: max(np.searchsorted(patches, _PATCHES_TO_FIT), 2 * len(given.problem.task.classes))]
        self._axes, self._centre = _components(given.photos.subset(self._sample))
        onto_axes = PatchProjection(self._axes.astype(np.float32))
        projected = (photos.subset(self._sample).patch_scores(onto_axes) for photos in (given.photos, *given.augmented))
        self._blocks = in_blocks([U - self._centre for U in chain.from_iterable(projected)])

    def head_fits(self, signs: Sequence[int]) -> list[tuple[SpotFit, HeadFit]]:
        def refit(sign: int, cv: Sequence[Fold]) -> Floats:
            return self.fit(cv, [sign])[0].out_of_fold

        name = "The fit of the patches' scores"
        return [
            (spot, HeadFit(spot.out_of_fold, spot.offset, partial(refit, spot.sign), spot.converged, name))
            for spot in self.fit(self._problem.split.cv, signs)
        ]

    def fit(self, cv: Sequence[Fold], signs: Sequence[int]) -> list[SpotFit]:
        """For each sign. Of two classes, +1 looks for a spot that says yes, and -1 for one that says no."""
        y = self._problem.y_train
        scored_classes = self._problem.task.scored_classes
        labels = np.concatenate([scored_classes if sign > 0 else 1 - scored_classes for sign in signs])
        # There is one problem for each label in each fold, and last for each label on all rows.
        trains = [*(np.isin(self._sample, train) for train, _ in cv), np.ones(len(self._sample), bool)]
        targets = np.array([np.where(y[self._sample] == label, 1.0, -1.0) for _ in trains for label in labels])
        weights = np.repeat(trains, len(labels), axis=0) / self._copies
        penalty = _PENALTY if self._axes.shape[1] > _NARROW else _NARROW_PENALTY
        V, b, converged = fit_multiple_instance(
            self._blocks, np.tile(targets, self._copies), np.tile(weights, self._copies), penalty
        )

        pooled = self._pooled(V).reshape(len(trains), len(labels), -1)
        out_of_fold = np.full((len(y), len(labels)), np.nan)
        for (_, held), scores, offsets in zip(cv, pooled, b.reshape(len(trains), -1), strict=False):
            out_of_fold[held] = scores[:, held].T + offsets
        final = V[-len(labels) :]
        coef = (final @ self._axes).astype(np.float32)
        average = pooled[-1].mean(axis=1) + final @ self._centre
        offset = b[-len(labels) :] - final @ self._centre
        outputs_by_sign = np.arange(len(labels)).reshape(len(signs), -1)
        return [
            SpotFit(
                sign, coef[outputs], average[outputs], sign * offset[outputs], sign * out_of_fold[:, outputs], converged
            )
            for sign, outputs in zip(signs, outputs_by_sign, strict=True)
        ]

    def _pooled(self, V: Floats) -> Floats:
        """(problems, photos), also for those outside the sample."""
        count = len(self._photos.rows)
        pooled = np.empty((len(V), count))
        pooled[:, self._sample] = pooled_scores(self._blocks, V)[:, : len(self._sample)]
        others = np.delete(np.arange(count), self._sample)
        projection = PatchProjection((V @ self._axes).astype(np.float32))
        for position, z in zip(others, self._photos.subset(others).patch_scores(projection), strict=True):
            pooled[:, position] = log_mean_exp(z) - V @ self._centre
        return pooled


def _components(photos: PhotoBatch) -> tuple[Floats, Floats]:
    """(components, width), and the mean patch in those terms. Small variances are damped, as they are mostly noise."""
    photos = replace(photos, rows=photos.rows[:300])
    rng = np.random.default_rng(0)
    each = _PATCHES_FOR_COMPONENTS // len(photos.rows)
    X = np.concatenate([rng.choice(patches, min(len(patches), each), replace=False) for patches in photos.tokens()])
    mean = X.mean(axis=0)
    X -= mean
    covariance = X.T @ X / len(X)
    width = X.shape[1]
    count = _COMPONENTS if width > _NARROW else _NARROW_COMPONENTS
    variances, axes = eigh(covariance, subset_by_index=(max(width - count, 0), width - 1))
    axes = (axes / np.sqrt(variances.clip(0) + 0.1 * variances.mean() + 1e-12)).T
    return axes, axes @ mean
