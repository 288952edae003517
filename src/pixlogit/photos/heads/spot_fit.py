"""Fits the spot head: from the training photos' tokens to a weight for each of their numbers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from pixlogit.core.activations import log_mean_exp
from pixlogit.core.fitting.problem import HeadFit
from pixlogit.core.splitting.folds import Fold, rank_within_class
from pixlogit.photos.backbone.tokens import PatchProjection, unpacked
from pixlogit.photos.heads.base import HeadProblem, PhotoBatch
from pixlogit.photos.heads.components import principal_components
from pixlogit.photos.heads.multiple_instance import fit_multiple_instance, in_blocks, pooled_scores
from pixlogit.support.arrays import Floats, Indices

_COMPONENTS = 192
_PENALTY = 8.0
_NARROW = 512  # tokens up to this width come from one layer, and get the two values below
_NARROW_COMPONENTS = 128
_NARROW_PENALTY = 4.0
_PATCHES_TO_FIT = 800_000  # 600 MB
_PATCHES_FOR_COMPONENTS = 12_000
_NAME = "The fit of the patches' scores"


@dataclass(frozen=True)
class SpotFit:
    sign: int
    coef: NDArray[np.float32]  # (outputs, token width)
    average: Floats  # (outputs,): the mean of the pooled scores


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
        """For each sign. Of two classes, +1 looks for a spot that says yes, and -1 for one that says no."""
        cv = self._problem.split.cv
        everything = np.arange(len(self._photos.rows))
        V, b, pooled, converged = self._solve([*(train for train, _ in cv), everything], signs)
        fits = []
        for place, sign in enumerate(signs):
            final = V[-1, place]
            at_the_centre = final @ self._centre
            coef = (final @ self._axes).astype(np.float32)
            spot = SpotFit(sign, coef, pooled[-1, place].mean(axis=1) + at_the_centre)
            out_of_fold = sign * _out_of_fold(cv, pooled[:, place] + b[:, place, :, None])
            offset = sign * (b[-1, place] - at_the_centre)
            fits.append((spot, HeadFit(out_of_fold, offset, partial(self._refit, sign), converged, _NAME)))
        return fits

    def _refit(self, sign: int, cv: Sequence[Fold]) -> Floats:
        _, b, pooled, _ = self._solve([train for train, _ in cv], [sign])
        return sign * _out_of_fold(cv, pooled[:, 0] + b[:, 0, :, None])

    def _solve(self, trains: Sequence[Indices], signs: Sequence[int]) -> tuple[Floats, Floats, Floats, bool]:
        """The weights, the offsets and all photos' pooled scores, each by (trains, signs, outputs), and convergence."""
        y = self._problem.y_train[self._sample]
        scored_classes = self._problem.task.scored_classes
        labels = np.concatenate([scored_classes if sign > 0 else 1 - scored_classes for sign in signs])
        targets = np.array([np.where(y == label, 1.0, -1.0) for _ in trains for label in labels])
        weights = np.repeat([np.isin(self._sample, train) for train in trains], len(labels), axis=0) / self._copies
        penalty = _PENALTY if self._axes.shape[1] > _NARROW else _NARROW_PENALTY
        V, b, converged = fit_multiple_instance(
            self._blocks, np.tile(targets, self._copies), np.tile(weights, self._copies), penalty
        )
        shape = len(trains), len(signs), len(scored_classes)
        return V.reshape(*shape, -1), b.reshape(shape), self._pooled(V).reshape(*shape, -1), converged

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


def _out_of_fold(cv: Sequence[Fold], scores: Floats) -> Floats:
    """(photos, outputs), from (folds, outputs, photos)."""
    held_out = np.full(scores.shape[:0:-1], np.nan)
    for (_, held), of_fold in zip(cv, scores, strict=False):
        held_out[held] = of_fold[:, held].T
    return held_out


def _components(photos: PhotoBatch) -> tuple[Floats, Floats]:
    """(components, width), and the mean patch in those terms. Small variances are damped, as they are mostly noise."""
    photos = replace(photos, rows=photos.rows[:300])
    width = photos.encoder.config.extractor.token_width
    X = unpacked(photos.sample_patches(_PATCHES_FOR_COMPONENTS), width)
    mean = X.mean(axis=0)
    X -= mean
    variances, axes = principal_components(X, _COMPONENTS if width > _NARROW else _NARROW_COMPONENTS)
    axes = (axes / np.sqrt(variances + 0.1 * variances.mean() + 1e-12)).T
    return axes, axes @ mean
