"""How far reduced precision moves a model's results."""

import math
from dataclasses import dataclass

from pixlogit.photos.features.embedding import Precision

_REDUCED_SCALE_SHARE = 0.25  # its error, as a share of that of int8. `benchmarks/fidelity.py` checks it
_DEVIATIONS = 3.5  # no error is taken to exceed so many times the root mean square among the least sure photos


@dataclass(frozen=True)
class FastPath:
    """The errors are root mean squares, of int8 against f32. The defaults stand in where they cannot be measured."""

    int8: bool = False  # whether it pays
    score_error: float = 0.2  # in log-odds
    distance_error: float = 0.04  # as a share of the limit of the familiar
    bf16_share: float = 0.4  # the errors of bf16, as a share of those. `benchmarks/precision.py` checks it
    anomaly_error: float = 0.02  # of the anomaly score

    def __post_init__(self) -> None:
        errors = self.score_error, self.distance_error, self.bf16_share, self.anomaly_error
        if not all(0 <= error < math.inf for error in errors):
            raise ValueError("an error of its fast path is out of range")

    def largest_errors(self, precision: Precision) -> tuple[float, float, float]:
        """Of the score, the distance and the anomaly score, for a photo that was read like this."""
        network = 1.0 if precision.int8 else self.bf16_share * (precision.floats == "bf16")
        factor = _DEVIATIONS * math.hypot(network, _REDUCED_SCALE_SHARE * precision.reduced)
        return factor * self.score_error, factor * self.distance_error, factor * self.anomaly_error
