"""The anomaly head:  score = the mean of the largest few distances to the bank / that of a typical good part.

It is the whole of a model of good parts alone. In any other model it is one more score, and it also stays as a check
for defects of a kind that training never saw.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np

from pixlogit.core.conformal import HALF, NegativeScores, rate_text
from pixlogit.core.model_file import checked_array
from pixlogit.core.task import Task
from pixlogit.photos.features.encoder import GraphFeatures, PhotoEncoder, PhotoParts
from pixlogit.photos.heads.base import HeadProblem, PatchHead, PhotoBatch
from pixlogit.photos.heads.memory_bank import MemoryBank
from pixlogit.support.arrays import Arrays, Floats, Indices, Mask

if TYPE_CHECKING:
    from pixlogit.core.fitting.problem import HeadFit
    from pixlogit.core.onnx_graph import Graph


FEW_DEFECTS = 40  # with fewer to learn from, this head does most of the work
# A few defects cannot show which other kinds this head alone would find. So each wins only so much of its share.
_SHARE_FOR_A_DEFECT = 0.03
_MIN_SHARE = 0.5


def mean_of_the_largest(distances: Floats, count: int) -> float:
    return float(np.sort(distances)[-count:].mean(dtype=np.float64))


@dataclass(frozen=True)
class Sources:
    """Where each entry of the bank comes from. Only training knows that."""

    rows: Indices
    patches: Indices
    groups: Indices  # of every item

    def related_to(self, rows: Indices) -> Mask:
        """The entries from these photos' groups."""
        return np.isin(self.groups[self.rows], self.groups[rows])


@dataclass(frozen=True, eq=False)
class AnomalyHead(PatchHead):
    bank: MemoryBank
    top: int  # how many patches make the score
    typical: float  # their mean distance, in the median good photo
    negatives: NegativeScores  # the held-out scores of the good photos
    rate: float  # of false alarms
    good: int  # the class
    outputs: int
    sources: Sources | None = None

    kind = "anomaly"

    @classmethod
    def candidates(cls, given: HeadProblem) -> list[tuple[Self, HeadFit]]:
        """The bank is fitted once. An outer fold only hides the entries from the photos that it will score."""
        from pixlogit.core.fitting.problem import HeadFit  # loads SciPy

        if given.good_parts is None:
            return []
        head, scores = given.good_parts
        assert isinstance(head, cls)
        split = given.problem.split
        out_of_fold = scores[split.train, None] * head.direction
        defects = int(np.sum(given.problem.y_train != head.good))
        min_share = max(1 - _SHARE_FOR_A_DEFECT * defects, _MIN_SHARE) if defects < FEW_DEFECTS else 0.0
        fit = HeadFit(out_of_fold, 0.0, lambda _: out_of_fold, converged=True, min_share=min_share)
        return [(head.without(np.setdiff1d(split.test, split.train)), fit)]

    def without(self, rows: Indices) -> Self:
        """As if it had not seen these photos, or any that are related to them."""
        if self.sources is None:
            return self
        return replace(self, bank=self.bank.hiding(self.sources.related_to(rows)))

    @property
    def direction(self) -> Floats:
        """(outputs,): how each score must move to make the good class less likely."""
        if self.outputs == 1:
            return np.array([-1.0 if self.good else 1.0])
        return -np.eye(self.outputs)[self.good]

    @cached_property
    def threshold(self) -> float:
        return self.negatives.threshold(self.rate)

    @property
    def patch_scorer(self) -> MemoryBank:
        return self.bank

    def scores(self, photos: PhotoBatch) -> Floats:
        distances = [mean_of_the_largest(found[:, 0], self.top) for found in photos.patch_scores(self.bank)]
        return np.array(distances) / self.typical

    def columns(self, photos: PhotoBatch) -> dict[str, Floats]:
        scores = self.scores(photos)
        return {"anomaly_score": scores, "p_value": self.negatives.p_values(scores)}

    def decision_function(self, photos: PhotoBatch) -> Floats:
        return self.scores(photos)[:, None] * self.direction

    def evidence(self, photo: PhotoBatch, output: int = 0) -> Floats:
        """It adds up to the score less 1. Only the patches that make the score have any."""
        (found,) = photo.patch_scores(self.bank)
        distances = found[:, 0].astype(np.float64) / self.typical
        largest = np.argsort(distances)[-self.top :]
        evidence = np.zeros(len(distances))
        evidence[largest] = (distances[largest] - 1) / self.top
        return evidence

    def strongest_patch(self, photo: PhotoBatch, output: int = 0) -> int:
        (found,) = photo.patch_scores(self.bank)
        return int(found[:, 0].argmax())

    def explain(self, photo: PhotoBatch, parts: PhotoParts, contrast: Floats) -> tuple[float, Floats]:
        sign = float(self.direction @ contrast)
        return sign, sign * self.evidence(photo)

    def describe(self, task: Task) -> str:
        return f"measures how far each patch lies from those of '{task.classes[self.good]}' photos"

    def describe_the_check(self, task: Task) -> str:
        good = task.classes[self.good]
        return (
            f"A photo that it would call '{good}' gets review if a patch is unlike any in the '{good}' photos. "
            f"That costs at most {rate_text(self.rate)} of them."
        )

    def add_to_graph(self, graph: Graph, features: GraphFeatures) -> str:
        """It also adds the two columns that it gives a prediction."""
        op = graph.op
        largest = graph.largest(self.bank.add_to_graph(graph, features.tokens), self.top)
        score = op("Div", op("ReduceMean", largest), self.typical)
        is_as_odd = graph.cast(op("GreaterOrEqual", self.negatives.scores.astype(np.float32), score), np.float32)
        weight = op("ReduceSum", op("Mul", is_as_odd, self.negatives.weights.astype(np.float32)))
        count = op("Floor", op("Add", weight, HALF))
        graph.output("anomaly_score", score, np.float32, ["items"])
        graph.output("p_value", op("Div", op("Add", count, 1.0), 1.0 + self.negatives.groups), np.float32, ["items"])
        graph.describe(anomaly_threshold=repr(self.threshold))
        return op("Mul", op("Unsqueeze", score, [1]), self.direction.astype(np.float32))

    def state(self) -> Arrays:
        return self.bank.state() | {
            "top": np.array([self.top]),
            "typical": np.array([self.typical]),
            "good_scores": self.negatives.scores,
            "good_weights": self.negatives.weights,
            "rate": np.array([self.rate]),
            "good": np.array([self.good]),
        }

    @classmethod
    def restore(cls, arrays: Arrays, encoder: PhotoEncoder, outputs: int) -> Self:
        extractor = encoder.config.extractor
        bank = MemoryBank.restore(arrays, extractor.token_width)
        scores = checked_array(arrays, "good_scores", np.float64, -1)
        weights = checked_array(arrays, "good_weights", np.float64, len(scores))
        top, good = (checked_array(arrays, name, np.int64, 1).item() for name in ("top", "good"))
        typical, rate = (checked_array(arrays, name, np.float64, 1).item() for name in ("typical", "rate"))
        is_sound = (
            weights.min() > 0
            and (np.diff(scores) >= 0).all()
            and 1 <= top <= extractor.patches_in_a_tile
            and 0 <= good < max(outputs, 2)
            and typical > 0
            and 0 < rate < 1
        )
        if not is_sound:
            raise ValueError("the figures of its good parts do not agree")
        return cls(bank, top, typical, NegativeScores(scores, weights), rate, good, outputs)
