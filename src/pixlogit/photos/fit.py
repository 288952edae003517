"""Fits a model of photos: the heads that earn their place, on as few layers of the network as do as well."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from pixlogit.core.fitting.fit import FitResult, calibrate
from pixlogit.core.fitting.problem import HeadFit, Problem
from pixlogit.core.scorer import Calibration
from pixlogit.core.task import Task
from pixlogit.photos.features.encoder import PhotoEncoder
from pixlogit.photos.features.items import LoadedPhotos
from pixlogit.photos.features.perturbations import HARMLESS
from pixlogit.photos.heads.anomaly import AnomalyHead
from pixlogit.photos.heads.base import HeadProblem, PhotoBatch, PhotoHead
from pixlogit.photos.heads.catalogue import HEADS
from pixlogit.photos.model import PhotoModel
from pixlogit.photos.scorer import PhotoScorer
from pixlogit.support.arrays import Floats, Indices

_MIN_GAIN = 1.5  # in summed log loss, for a head to count as better. A score of pure noise gains that one time in 24
_SLACK = 1.0  # in summed log loss, that an earlier exit may lose: less than one doubtful photo costs
_MAX_SLACK_SHARE = 0.2  # of the loss


@dataclass(frozen=True)
class Augmentation:
    """Perturbed copies of some photos, to train on beside them."""

    rows: Indices  # of the originals
    copies: Sequence[LoadedPhotos]

    @classmethod
    def of(cls, loaded: LoadedPhotos, rows: Indices) -> Self:
        return cls(rows, [loaded.perturbed(rows, name) for name in HARMLESS])

    def batches(self, encoder: PhotoEncoder, rows: Indices) -> list[PhotoBatch]:
        order = np.argsort(self.rows)
        positions = order[np.searchsorted(self.rows, rows, sorter=order)]
        return [PhotoBatch(encoder, loaded, positions) for loaded in self.copies]


@dataclass(frozen=True)
class PhotoFitter:
    loaded: LoadedPhotos
    problem: Problem
    augmentation: Augmentation | None = None
    good_parts: tuple[PhotoHead, Floats] | None = None  # see `HeadProblem`
    learns_novelty: bool = False  # a model that only gives scores goes without, and without idle heads

    def fit(self) -> FitResult[PhotoModel]:
        return self.select_exit_layer(self.fit_heads())

    def fit_heads(
        self, exit_point: int | None = None, kept: Sequence[PhotoHead] | None = None
    ) -> FitResult[PhotoModel]:
        split = self.problem.split
        encoder = PhotoEncoder.fit(self.loaded, split.train, split.folds if self.learns_novelty else None, exit_point)
        augmented = self.augmentation.batches(encoder, split.train) if self.augmentation else []
        given = HeadProblem(self.problem, PhotoBatch(encoder, self.loaded, split.train), augmented, kept=kept)
        given = replace(given, good_parts=self.good_parts)
        chosen = list(HEADS[0].candidates(given))
        for head_type in HEADS[1:]:
            so_far = np.sum([fit.weight * fit.out_of_fold for _, fit in chosen], axis=0)
            chosen = self._with_the_best(chosen, so_far, head_type.candidates(replace(given, so_far=so_far)))
        if self.learns_novelty:
            chosen = [(head, replace(fit, stays=isinstance(head, AnomalyHead))) for head, fit in chosen]
        heads = tuple(head for head, fit in chosen if fit.weight or fit.stays)

        def make_model(calibration: Calibration, task: Task) -> PhotoModel:
            return PhotoModel(PhotoScorer(calibration, encoder, heads), task)

        return calibrate(make_model, [fit for _, fit in chosen], self.loaded, self.problem)

    def _with_the_best(
        self, chosen: list[tuple[PhotoHead, HeadFit]], so_far: Floats, candidates: Sequence[tuple[PhotoHead, HeadFit]]
    ) -> list[tuple[PhotoHead, HeadFit]]:
        if not candidates:
            return chosen
        held = self.problem.split.validated
        y = self.problem.y_train[held]
        mixes = [
            best_mix(self.problem.task, so_far[held], fit.out_of_fold[held], y, fit.min_share) for _, fit in candidates
        ]
        mix, (new_head, new_fit) = min(zip(mixes, candidates, strict=True), key=lambda pair: pair[0].loss)
        reweighted = [(head, replace(fit, weight=fit.weight * mix.first)) for head, fit in chosen]
        return [*reweighted, (new_head, replace(new_fit, weight=mix.second))]

    def select_exit_layer(self, whole: FitResult[PhotoModel]) -> FitResult[PhotoModel]:
        """The fit with the fewest layers whose cross-validated loss is as good as that of the whole network.

        A defect shows in the first layers of a network, and an object only in the last. Fewer layers are quicker.
        The check against good parts needs them all.
        """
        scorer = whole.model.scorer
        if self.good_parts or not (scorer.encoder.config.extractor.costly and whole.found_a_pattern):
            return whole
        allowed = self._loss(whole) + min(_SLACK, _MAX_SLACK_SHARE * self._loss(whole))

        def if_as_good(exit_point: int) -> FitResult[PhotoModel] | None:
            tried = self.fit_heads(exit_point, kept=scorer.heads)
            return tried if self._loss(tried) <= allowed else None

        # Whichever exit is likelier to settle it is tried first.
        if scorer.patch_heads and self.problem.task.positive:
            return if_as_good(1) or if_as_good(2) or whole
        second = if_as_good(2)
        return (if_as_good(1) or second) if second else whole

    def _loss(self, fitted: FitResult) -> float:
        held = np.flatnonzero(self.problem.split.validated)
        y = self.problem.y_train[held]
        return -float(self.problem.options.weights(y) @ np.log(fitted.out_of_fold[held, y].clip(1e-15)))


class Mix(NamedTuple):
    first: float
    second: float
    loss: float


def best_mix(task: Task, first: Floats, second: Floats, y: Indices, min_share: float = 0.0) -> Mix:
    """Weights for two heads' scores. The second must earn its place, and then the first its own."""
    first_spread = float((first - first.mean(axis=0)).std()) or 1.0
    second_spread = float((second - second.mean(axis=0)).std()) or 1.0

    def mix(share: float) -> Mix:
        a = 1 - share
        b = share * first_spread / second_spread
        return Mix(a, b, float(task.calibrated_losses(a * first + b * second, y).sum()))

    def is_clearly_better(one: Mix, other: Mix) -> bool:
        return one.loss < other.loss - max(_MIN_GAIN, 0.01 * other.loss)

    mixes = [mix(share) for share in np.linspace(min_share, 1, 11).tolist()]
    least = mixes[0]
    second_alone = mixes[-1]
    best = min(mixes, key=lambda one: one.loss)
    if not is_clearly_better(best, least):
        return least
    if is_clearly_better(second_alone, least) and not is_clearly_better(best, second_alone):
        return second_alone
    return best
