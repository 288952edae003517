"""How far reduced precision moves a model's results."""

import math
from dataclasses import dataclass

from pixlogit.photos.features.embedding import Precision

# Their errors, as shares of that of int8. `benchmarks/precision.py` and `fidelity.py` check them.
_BF16_SHARE = 0.25
_REDUCED_SCALE_SHARE = 0.25
_DEVIATIONS = 3.5  # no error is taken to exceed so many times the root mean square among the least sure photos


@dataclass(frozen=True)
class FastPath:
    """The errors are root mean squares, of int8 against f32. The defaults stand in where they cannot be measured."""

    int8: bool = False  # whether it pays
    score_error: float = 0.2  # in log-odds
    distance_error: float = 0.04  # as a share of the limit of the familiar

    def __post_init__(self) -> None:
        if not (0 <= self.score_error < math.inf and 0 <= self.distance_error < math.inf):
            raise ValueError("an error of its fast path is out of range")

    def largest_errors(self, precision: Precision) -> tuple[float, float]:
        """Of the score and of the distance, for a photo that was read like this."""
        network = 1.0 if precision.int8 else _BF16_SHARE * (precision.floats == "bf16")
        factor = _DEVIATIONS * math.hypot(network, _REDUCED_SCALE_SHARE * precision.reduced)
        return factor * self.score_error, factor * self.distance_error
