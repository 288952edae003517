"""score = x . coef"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from pixlogit.encoders.base import Encoder, Features, GraphFeatures, Parts
from pixlogit.heads.base import Head
from pixlogit.support.arrays import Arrays, Floats, Matrix

if TYPE_CHECKING:
    from pixlogit.encoders.graph import Graph


def product(X: Matrix, coef: Floats) -> Floats:
    """In float64, a block at a time, so that a large float32 matrix is never copied whole."""
    return np.concatenate([X[start : start + 8192] @ coef for start in range(0, max(X.shape[0], 1), 8192)])


@dataclass(frozen=True, eq=False)
class LinearHead(Head):
    coef: Floats  # (features, outputs)

    kind = "linear"

    def scores(self, features: Features) -> Floats:
        return product(features.X, self.coef)

    def terms(self, parts: Parts, output: int) -> tuple[float, Floats]:
        coef = self.coef[:, output]
        average = parts.average @ coef
        return float(average.sum()), (parts.X @ coef).reshape(-1, len(average)) - average

    def add_to_graph(self, graph: Graph, features: GraphFeatures) -> str:
        coef = self.coef.astype(np.float32)
        if features.places is None:
            return graph.op("MatMul", features.X, coef)
        terms = graph.op("Mul", graph.op("Gather", coef, features.places), graph.op("Unsqueeze", features.X, [2]))
        return graph.op("ReduceSum", terms, [1], keepdims=0)

    def state(self) -> Arrays:
        return {"coef": self.coef}

    @classmethod
    def restore(cls, arrays: Arrays, encoder: Encoder, outputs: int) -> LinearHead:
        if arrays["coef"].dtype != np.float64 or arrays["coef"].shape != (encoder.width, outputs):
            raise ValueError("its coef has the wrong type or shape")
        return cls(arrays["coef"])
