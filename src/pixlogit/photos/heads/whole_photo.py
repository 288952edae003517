"""The linear head, which judges the whole photo:  score = x . coef"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from pixlogit.core.model_file import checked_array
from pixlogit.core.task import Task
from pixlogit.photos.features.encoder import GraphFeatures, PhotoEncoder, PhotoParts
from pixlogit.photos.heads.base import HeadProblem, PhotoBatch, PhotoHead
from pixlogit.support.arrays import Arrays, Floats, product

if TYPE_CHECKING:
    from pixlogit.core.fitting.problem import HeadFit
    from pixlogit.core.onnx_graph import Graph


@dataclass(frozen=True, eq=False)
class WholePhotoHead(PhotoHead):
    coef: Floats  # (features, outputs)

    kind = "linear"

    @classmethod
    def candidates(cls, given: HeadProblem) -> list[tuple[Self, HeadFit]]:
        from pixlogit.core.fitting.linear import as_head_fit, fit_linear  # these load SciPy
        from pixlogit.core.fitting.recency import favour_the_latest

        X = (
            np.vstack([given.photos.X, *(copies.X for copies in given.augmented)])
            if given.augmented
            else given.photos.X
        )
        linear = favour_the_latest(X, fit_linear(X, given.problem), given.problem)
        return [(cls(linear.coef), as_head_fit(X, linear, given.problem))]

    def decision_function(self, photos: PhotoBatch) -> Floats:
        return product(photos.X, self.coef)

    def explain(self, photo: PhotoBatch, parts: PhotoParts, contrast: Floats) -> tuple[float, Floats]:
        return 0.0, parts.X @ (self.coef @ contrast)

    def describe(self, task: Task) -> str:
        return "judges the whole photo"

    def add_to_graph(self, graph: Graph, features: GraphFeatures) -> str:
        return graph.op("MatMul", features.X, self.coef.astype(np.float32))

    def state(self) -> Arrays:
        return {"coef": self.coef}

    @classmethod
    def restore(cls, arrays: Arrays, encoder: PhotoEncoder, outputs: int) -> Self:
        return cls(checked_array(arrays, "coef", np.float64, encoder.width, outputs))
