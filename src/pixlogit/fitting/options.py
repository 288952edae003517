"""The options behind the threshold."""

from dataclasses import dataclass

import numpy as np

from pixlogit.support.arrays import Floats, Indices
from pixlogit.support.errors import PixlogitError


@dataclass(frozen=True)
class ThresholdOptions:
    """What the user said about mistakes, and about the items to come."""

    cost_fp: float = 1.0
    cost_fn: float = 1.0
    min_recall: float | None = None
    min_precision: float | None = None
    prevalence: float | None = None
    threshold: float | None = None

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            option, is_cost = "--" + name.replace("_", "-"), name.startswith("cost")
            if value is not None and not (1e-9 <= value <= 1e12 if is_cost else 0 < value < 1):
                allowed = "above 0, from 1e-9 to 1e12" if is_cost else "a share between 0 and 1, such as 0.9 for 90%"
                raise PixlogitError(f"{option} is {value:g}. It must be {allowed}.")
        if self.min_recall and self.min_precision:
            raise PixlogitError("One threshold cannot serve both --min-recall and --min-precision. Choose one.")
        if self.threshold and self.target:
            raise PixlogitError(f"--threshold and --min-{self.target[0]} each set the threshold. Choose one.")

    @property
    def target(self) -> tuple[str, float] | None:
        if self.min_recall:
            return "recall", self.min_recall
        return ("precision", self.min_precision) if self.min_precision else None

    def weights(self, y: Indices, cases: Floats | None = None) -> Floats:
        """Makes a sample, whose items stand for so many `cases`, stand for items with the stated share of positives."""
        cases = np.ones(len(y)) if cases is None or not len(y) else cases / cases.mean()
        if self.prevalence is None or not len(y) or y.min() == y.max():
            return cases
        rate = np.average(y, weights=cases)
        return cases * np.where(y == 1, self.prevalence / rate, (1 - self.prevalence) / (1 - rate))
