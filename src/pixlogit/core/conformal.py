"""Promises a rate of false alarms from the scores of items that are known to be negative (conformal prediction).

    p = (1 + how many of the known scores are at least as high) / (1 + how many there are)

A new item then has a p-value of at most `rate` with a chance of at most `rate`, whatever the scores' distribution.
That needs independent items, so each group of related ones counts once: the count is what one item drawn from each
group would give on average, rounded. Simulations in the tests show that the promise then holds too.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from pixlogit.support.arrays import Floats, Indices

HALF = 0.5001  # to round a half up, in any precision
_ROUNDING = 1e-9


@dataclass(frozen=True, eq=False)
class NegativeScores:
    scores: Floats  # ascending
    weights: Floats  # each one's chance to be drawn from its group

    @classmethod
    def of(cls, scores: Floats, groups: Indices, cases: Floats | None = None) -> Self:
        """Each item may stand for several `cases`."""
        _, groups, sizes = np.unique(groups, return_inverse=True, return_counts=True)
        weights = (1 if cases is None else cases) / sizes[groups]
        order = np.argsort(scores, kind="stable")
        return cls(scores[order].astype(float), weights[order] * len(sizes) / weights.sum())

    @cached_property
    def groups(self) -> int:
        return round(self.weights.sum())

    @cached_property
    def _p_values(self) -> Floats:
        """Of a score that is above none of the known ones, above one, above two, and so on."""
        mean_counts = np.append(np.cumsum(self.weights[::-1])[::-1], 0)
        return (1 + np.floor(mean_counts + HALF)) / (1 + self.groups)

    def p_values(self, scores: Floats) -> Floats:
        return self._p_values[np.searchsorted(self.scores, scores)]

    def promised(self, rate: float) -> float:
        """That rate, or the lowest that so few groups can promise."""
        return max(rate, 1 / (1 + self.groups))

    def groups_lacking(self, rate: float) -> int:
        return max(math.ceil(1 / rate - _ROUNDING) - 1 - self.groups, 0)

    def threshold(self, rate: float) -> float:
        """The lowest score whose p-value is within the promised rate."""
        passed = int(np.argmax(self._p_values <= self.promised(rate) + _ROUNDING))
        return float(np.nextafter(self.scores[max(passed - 1, 0)], np.inf))


def rate_text(rate: float) -> str:
    """Rounded up, as it is a promise: `1%`, `4.8%`, `12%`."""
    step = 10.0 ** math.floor(math.log10(rate) - 1 + _ROUNDING)
    return f"{100 * step * math.ceil(rate / step - _ROUNDING):.3g}%"
