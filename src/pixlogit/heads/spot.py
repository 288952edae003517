"""score = sign * log(mean over the patches of exp(z)), where the encoder gives each patch its z.

That soft maximum is high if any one patch is, so a crack that covers three patches is not drowned by the others.
The sign says which class shows itself in a spot. With many classes, each does.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from pixlogit.encoders.base import Encoder, Features, GraphFeatures, Parts
from pixlogit.heads.base import Head
from pixlogit.support.arrays import Arrays, Floats

if TYPE_CHECKING:
    from pixlogit.encoders.graph import Graph


def soft_maximum(z: Floats) -> Floats:
    """Of each column."""
    z = z.astype(np.float64)
    top = z.max(axis=0)
    return top + np.log(np.exp(z - top).mean(axis=0))


@dataclass(frozen=True, eq=False)
class SpotHead(Head):
    sign: int
    average: Floats  # (outputs,): the mean soft maximum of the training photos

    kind = "spot"

    def scores(self, features: Features) -> Floats:
        return self.sign * np.array([soft_maximum(z) for z in features.patches]).reshape(-1, len(self.average))

    def evidence(self, patches: Floats, output: int) -> Floats:
        """The mean of exp(z) is a plain sum over the patches. The logarithm's secant, from the average photo to this
        one, carries each patch's part of it over to the soft maximum, so that nothing remains."""
        z, average = patches[:, output].astype(np.float64), self.average[output]
        own = float(soft_maximum(z))
        gap, top = abs(own - average), max(own, average)
        return (np.exp(z - top) - np.exp(average - top)) / len(z) * (gap / -np.expm1(-gap) if gap else 1.0)

    def terms(self, parts: Parts, output: int) -> tuple[float, Floats]:
        return self.sign * float(self.average[output]), self.sign * self.evidence(parts.patches[0], output)[None]

    def add_to_graph(self, graph: Graph, features: GraphFeatures) -> str:
        op, z = graph.op, features.patches
        top = op("ReduceMax", z, [0])
        pooled = op("Add", top, op("Log", op("ReduceMean", op("Exp", op("Sub", z, top)), [0])))
        return op("Mul", pooled, float(self.sign))

    def state(self) -> Arrays:
        return {"sign": np.array([self.sign]), "average": self.average}

    @classmethod
    def restore(cls, arrays: Arrays, encoder: Encoder, outputs: int) -> SpotHead:
        (sign,), average = arrays["sign"].tolist(), arrays["average"]
        if (
            sign not in (-1, 1)
            or average.dtype != np.float64
            or not average.shape == (encoder.patch_scores,) == (outputs,)
        ):
            raise ValueError("its scores for the patches do not agree")
        return cls(int(sign), average)
