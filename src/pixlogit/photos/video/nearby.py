"""What a frame would get with a slightly different score, which the hysteresis of events goes by."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import Self

import numpy as np

from pixlogit.core.prediction import Prediction
from pixlogit.core.task import Task
from pixlogit.photos.features.items import LoadedPhotos
from pixlogit.photos.scorer import PhotoScorer
from pixlogit.support.arrays import Floats

_LOG_ODDS = math.log(4)  # so at a threshold of a half, a probability from 0.2 to 0.8 is near it
_ANOMALY = 0.5  # of the way from a typical good part's score to the threshold
_DISTANCE = 1.25  # times the limit of the familiar
_STEPS = np.linspace(-1, 1, 9)  # fine enough to land in a narrow band of review


@dataclass(frozen=True)
class Neighbourhood:
    proba: Floats  # (steps, classes). The frame's own are in the middle
    unfamiliar: set[bool]
    anomaly_scores: list[float | None]

    @classmethod
    def of(cls, scorer: PhotoScorer, task: Task, frame: LoadedPhotos) -> Self:
        log_odds, unfamiliar, more = scorer.decision_function(frame, np.arange(1))
        anomaly_scores: list[float | None] = [None]
        reach = _LOG_ODDS
        if scorer.anomaly:
            margin = _ANOMALY * abs(scorer.anomaly.threshold - 1)
            anomaly_scores = [more["anomaly_score"][0] + step * margin for step in (-1, 1)]
            reach = reach if task.gives_probabilities else margin
        contrast = task.contrast(task.compared_classes(log_odds))
        proba = task.probabilities(log_odds + reach * _STEPS[:, None] * contrast / np.abs(contrast).sum())
        answers = {False, True} if _is_near_the_limit(scorer, frame) else {bool(unfamiliar[0])}
        return cls(proba, answers, anomaly_scores)

    def predictions(self, task: Task) -> Iterator[Prediction]:
        decisions = zip(task.reported(self.proba).tolist(), task.decide(self.proba).tolist(), strict=True)
        for (probability, label), unfamiliar, score in product(decisions, self.unfamiliar, self.anomaly_scores):
            fields = Prediction("", probability, task.classes[label], unfamiliar)._asdict() | {"anomaly_score": score}
            yield from Prediction.of_each({name: [value] for name, value in fields.items()})

    def margin(self, task: Task, label: str) -> float:
        """By how much that class wins in the frame itself."""
        return float(task.margins(self.proba[[len(_STEPS) // 2]], np.array([task.classes.index(label)]))[0])


def _is_near_the_limit(scorer: PhotoScorer, frame: LoadedPhotos) -> bool:
    novelty = scorer.encoder.novelty
    assert novelty is not None
    distance = novelty.distances(scorer.encoder.transform(frame, np.arange(1)))[0]
    return bool(1 / _DISTANCE < distance / novelty.limit < _DISTANCE)
