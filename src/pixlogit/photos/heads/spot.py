"""The spot head:  score = sign * log(mean over the patches of exp(z)),  where z = tokens . coef for each patch.

That score is high if any one patch's is, so a crack that covers three patches is not drowned by the others.
The sign says which of two classes shows itself in a spot. With many classes, each does.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from pixlogit.core.activations import log_mean_exp
from pixlogit.core.model_file import checked_array
from pixlogit.core.task import Task
from pixlogit.photos.backbone.tokens import PatchProjection
from pixlogit.photos.features.encoder import GraphFeatures, PhotoEncoder, PhotoParts
from pixlogit.photos.heads.base import HeadProblem, PatchHead, PhotoBatch
from pixlogit.support.arrays import Arrays, Floats

if TYPE_CHECKING:
    from pixlogit.core.fitting.problem import HeadFit
    from pixlogit.core.onnx_graph import Graph

_MAX_CLASSES = 30  # the time of a fit grows with their number


@dataclass(frozen=True, eq=False)
class SpotHead(PatchHead):
    projection: PatchProjection
    sign: int
    average: Floats  # (outputs,): the mean over the training photos of log_mean_exp(z)

    kind = "spot"

    @classmethod
    def candidates(cls, given: HeadProblem) -> list[tuple[Self, HeadFit]]:
        from pixlogit.photos.heads.spot_fit import SpotProblem  # loads SciPy

        signs = cls._signs_to_try(given)
        fits = SpotProblem(given).head_fits(signs) if signs else []
        return [(cls(PatchProjection(spot.coef), spot.sign, spot.average), fit) for spot, fit in fits]

    @classmethod
    def _signs_to_try(cls, given: HeadProblem) -> list[int]:
        problem = given.problem
        outputs = problem.task.outputs
        if (
            not given.photos.encoder.config.extractor.token_width
            or outputs > _MAX_CLASSES
            or not problem.can_be_validated
        ):
            return []
        if outputs > 1 and _is_all_but_solved(given):
            return []  # a spot for each class would take longer than all else, with nothing to gain
        if given.kept is not None:
            return [head.sign for head in given.kept if isinstance(head, cls)]
        return [1, -1] if outputs == 1 else [1]

    @property
    def patch_scorer(self) -> PatchProjection:
        return self.projection

    def decision_function(self, photos: PhotoBatch) -> Floats:
        pooled = [log_mean_exp(z) for z in photos.patch_scores(self.projection)]
        return self.sign * np.reshape(pooled, (-1, len(self.average)))

    def evidence(self, photo: PhotoBatch, output: int) -> Floats:
        """With s = log_mean_exp(z) and its training average a, patch i of n gets

            (exp(z[i]) - exp(a)) / n * (s - a) / (exp(s) - exp(a))

        and these add up to exactly s - a. Every exponent is shifted down by max(s, a), so that none overflows.
        """
        (scores,) = photo.patch_scores(self.projection)
        z = scores[:, output].astype(np.float64)
        average = self.average[output]
        pooled = float(log_mean_exp(z))
        top = max(pooled, average)
        gap = abs(pooled - average)
        slope = gap / -np.expm1(-gap) if gap else 1.0
        return (np.exp(z - top) - np.exp(average - top)) / len(z) * slope

    def explain(self, photo: PhotoBatch, parts: PhotoParts, contrast: Floats) -> tuple[float, Floats]:
        terms = np.sum(
            [contrast[output] * self.evidence(photo, output) for output in np.flatnonzero(contrast).tolist()], axis=0
        )
        return self.sign * float(self.average @ contrast), self.sign * terms

    def describe(self, task: Task) -> str:
        shown = task.positive if self.sign > 0 else task.negative
        return f"looks for a spot that shows '{shown}'" if shown else "looks for a spot that shows a class"

    def add_to_graph(self, graph: Graph, features: GraphFeatures) -> str:
        op = graph.op
        z = self.projection.add_to_graph(graph, features.tokens)
        top = op("ReduceMax", z, [0])
        pooled = op("Add", top, op("Log", op("ReduceMean", op("Exp", op("Sub", z, top)), [0])))
        return op("Mul", pooled, float(self.sign))

    def state(self) -> Arrays:
        return {"coef": self.projection.matrix, "sign": np.array([self.sign]), "average": self.average}

    @classmethod
    def restore(cls, arrays: Arrays, encoder: PhotoEncoder, outputs: int) -> Self:
        token_width = encoder.config.extractor.token_width
        (sign,) = arrays["sign"].tolist()
        if sign not in (-1, 1) or not token_width:
            raise ValueError("its scores for the patches do not agree")
        coef = checked_array(arrays, "coef", np.float32, outputs, token_width)
        return cls(PatchProjection(coef), int(sign), checked_array(arrays, "average", np.float64, outputs))


def _is_all_but_solved(given: HeadProblem) -> bool:
    assert given.so_far is not None
    held = given.problem.split.validated
    y = given.problem.y_train[held]
    wrong = given.so_far[held].argmax(axis=1) != y
    return bool(np.mean([wrong[y == label].mean() for label in np.unique(y)]) < 0.01)
