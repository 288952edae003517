"""Keeps speed from changing an answer: a photo whose fast score is too near a boundary is read again exactly."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from pixlogit.core.scorer import Scores
from pixlogit.core.task import Task
from pixlogit.photos.fast_path import FastPath
from pixlogit.photos.features import blankness
from pixlogit.photos.features.embedding import EXACT, Embedding, ExtractionConfig, Precision
from pixlogit.photos.features.encoder import PhotoEncoder
from pixlogit.photos.features.items import LoadedPhotos
from pixlogit.photos.read.source import Photo
from pixlogit.photos.scorer import PhotoScorer
from pixlogit.support.arrays import Floats, Indices, Mask
from pixlogit.support.parallel import Runtime

_MAX_CHANGE = 0.05  # of a probability
_BLANK_MARGIN = 1.1
_TILES_TO_MEASURE = 32
_SHARE_TO_MEASURE = 0.2  # of the photos, down to half as many tiles
_MIN_PHOTOS_TO_MEASURE = 8
_TAIL = 0.001
_MAX_SHARE_IN_DOUBT = 0.25  # to read more photos twice would cost what int8 saves
_INT8 = Precision("f32", int8=True, reduced=False)
_BF16 = Precision("bf16", int8=False, reduced=True)


def could_change(task: Task, log_odds: Floats, error: float, review: tuple[float, float] | None = None) -> Mask:
    """Whether such an error in a score could change an item's decision or action, or move a probability much."""
    proba = task.probabilities(log_odds)
    changes = np.zeros(len(proba), bool)
    compared = task.compared_classes(log_odds)
    # The error favours the first of the two classes that are compared, or else the second.
    for raised in compared.T:
        shift = task.scores(error * np.eye(len(task.classes))[raised]) - task.scores(0 * proba)
        moved = task.probabilities(log_odds + shift)
        changes |= task.decide(moved) != task.decide(proba)
        changes |= np.abs(moved - proba).max(axis=1) > _MAX_CHANGE
        for limit in review or ():
            changes |= (task.reported(moved) > limit) != (task.reported(proba) > limit)
    return changes


@dataclass(frozen=True, eq=False)
class Doubt:
    """Says which photos to read again exactly, for one answer."""

    scorer: PhotoScorer
    task: Task
    review: tuple[float, float] | None = None

    def about(self, loaded: LoadedPhotos, row: int) -> bool:
        encoder = self.scorer.encoder
        assert self.scorer.fast_path is not None
        rows = np.array([row])
        photo = _Sample(loaded, rows, rows)
        precision = loaded.embeddings[row].precision
        if precision == EXACT or row in loaded.errors:
            return False
        score_error, distance_error, anomaly_error = self.scorer.fast_path.largest_errors(precision)
        distance = float(photo.distances(encoder)[0])
        # The errors were measured on familiar photos. Beyond those, they grow no faster than the distance.
        growth = max(distance, 1)
        if abs(distance - 1) < growth * distance_error:
            return True
        if blankness.detail(loaded.thumbnails([row]))[0] < _BLANK_MARGIN * encoder.blank_below:
            return True
        log_odds, _, more = self.scorer.decision_function(loaded, rows)
        anomaly = self.scorer.anomaly
        if anomaly and abs(more["anomaly_score"][0] - anomaly.threshold) < growth * anomaly_error:
            return True
        if not self.task.gives_probabilities:
            return False
        return bool(could_change(self.task, log_odds, growth * score_error, self.review)[0])


@dataclass(frozen=True, eq=False)
class AnyDoubt:
    """It goes to the workers of a cluster."""

    doubts: Sequence[Doubt]

    def __call__(self, embedding: Embedding, extraction: ExtractionConfig) -> bool:
        return self.about(LoadedPhotos([Photo("")], [embedding], extraction, Runtime()), 0)

    def about(self, loaded: LoadedPhotos, row: int) -> bool:
        return any(doubt.about(loaded, row) for doubt in self.doubts)


def with_fast_path(scorer: PhotoScorer, task: Task, loaded: LoadedPhotos, rows: Indices, proba: Floats) -> PhotoScorer:
    """Reads some training photos both in int8 and exactly, takes out the mean gap, and measures what is left.

    `proba` holds the out-of-fold probabilities of the `rows`. It takes the least sure photos, whose errors are largest.
    """
    in_int8 = replace(scorer, fast_path=FastPath(int8=True)).extraction(replace(loaded.runtime, precision="fast"))
    if not in_int8.inference.int8:
        return replace(scorer, fast_path=FastPath())
    in_int8 = replace(in_int8, patch_scorers=(), stores_tokens=True, returns_tokens=True)
    encoder = scorer.encoder
    count = _photos_to_measure(len(rows), encoder.config.extractor.tiles)
    rows = rows[np.argsort(proba.max(axis=1), kind="stable")[:count]]
    trained_in_int8 = loaded.extraction.inference.int8
    fast = _Sample(loaded, rows, rows) if trained_in_int8 else _Sample.read(loaded, rows, in_int8)
    exact = _Sample.read(loaded, rows, in_int8.at(EXACT))

    bias = np.mean(fast.vectors(encoder) - exact.vectors(encoder), axis=0)
    encoder = replace(encoder, mean=encoder.mean - trained_in_int8 * bias, int8_bias=bias)
    scorer = replace(scorer, encoder=encoder)
    exact_scores = exact.log_odds(scorer)
    contrast = task.contrast(task.compared_classes(exact_scores))

    def score_error(sample: _Sample) -> float:
        return _root_mean_square(np.sum(contrast * (sample.log_odds(scorer) - exact_scores), axis=1))

    distance_error = _root_mean_square(fast.distances(encoder) - exact.distances(encoder))
    measured = FastPath(score_error=score_error(fast), distance_error=distance_error)
    if scorer.anomaly:
        errors = fast.anomaly_scores(scorer) - exact.anomaly_scores(scorer)
        measured = replace(measured, anomaly_error=_root_mean_square(errors))
    in_doubt = could_change(task, task.scores(np.log(proba.clip(1e-12))), measured.largest_errors(_INT8)[0])
    if in_doubt.mean() <= _MAX_SHARE_IN_DOUBT:
        measured = replace(measured, int8=True)
    elif in_int8.inference.precision == "bf16" and measured.score_error:
        in_bf16 = _Sample.read(loaded, rows, in_int8.at(_BF16))
        measured = replace(measured, bf16_share=score_error(in_bf16) / measured.score_error)
    return replace(scorer, fast_path=measured)


def _photos_to_measure(photos: int, tiles: int) -> int:
    in_tiles = np.clip(_SHARE_TO_MEASURE * photos * tiles, _TILES_TO_MEASURE / 2, _TILES_TO_MEASURE)
    return max(int(in_tiles / tiles), _MIN_PHOTOS_TO_MEASURE)


@dataclass(frozen=True)
class _Sample:
    loaded: LoadedPhotos
    rows: Indices
    training_rows: Indices  # the same photos, among those that were trained on

    @classmethod
    def read(cls, loaded: LoadedPhotos, rows: Indices, extraction: ExtractionConfig) -> Self:
        return cls(loaded.read_again(rows, extraction), np.arange(len(rows)), rows)

    def vectors(self, encoder: PhotoEncoder) -> Floats:
        return self.loaded.vectors(self.rows, encoder.config)

    def _scores(self, scorer: PhotoScorer) -> Iterator[Scores]:
        """A photo's own patches in the bank would hide the errors of a new one's."""
        for row, trained in zip(self.rows[:, None], self.training_rows[:, None], strict=True):
            yield scorer.without(trained).decision_function(self.loaded, row)

    def log_odds(self, scorer: PhotoScorer) -> Floats:
        return np.concatenate([scores.log_odds for scores in self._scores(scorer)])

    def anomaly_scores(self, scorer: PhotoScorer) -> Floats:
        return np.concatenate([scores.more["anomaly_score"] for scores in self._scores(scorer)])

    def distances(self, encoder: PhotoEncoder) -> Floats:
        """As shares of the limit of the familiar."""
        assert encoder.novelty is not None
        return encoder.novelty.distances(encoder.transform(self.loaded, self.rows)) / encoder.novelty.limit


def _root_mean_square(errors: Floats) -> float:
    """Raised for a small sample, so that a multiple of it is passed as seldom as with a full one."""
    from scipy.special import stdtrit

    widening = stdtrit(len(errors), _TAIL) / stdtrit(_TILES_TO_MEASURE, _TAIL)
    return float(widening * np.sqrt(np.mean(errors**2)))
