"""From the heads' scores to probabilities.

z = intercept + the sum over the heads of slope * score
p = 1 / (1 + exp(-z)) for two classes, and exp(z) / sum(exp(z)) for more
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pixlogit.support.arrays import Floats


@dataclass(frozen=True, eq=False)
class Calibration:
    slopes: tuple[float, ...]  # one for each head
    intercept: Floats  # one for each output

    def combine(self, scores: Sequence[Floats]) -> Floats:
        return self.intercept + sum(slope * score for slope, score in zip(self.slopes, scores, strict=True))


def sigmoid(score: Floats | float) -> Floats:
    return np.exp(-np.logaddexp(0, -np.asarray(score, float)))  # cannot overflow, and needs no SciPy


def probabilities(scores: Floats) -> Floats:
    """(items, classes), from (items, outputs)."""
    if scores.shape[1] == 1:
        return sigmoid(scores * [-1, 1])
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)
