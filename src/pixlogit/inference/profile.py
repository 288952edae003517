"""The profile of a likelihood along one coefficient, `held @ theta`: its maximum over all the others."""

import math

import numpy as np
from scipy import special

from pixlogit.inference.likelihood import Likelihood, Point, Step, newton

Z_95 = float(special.ndtri(0.975))
_MAX_MOVES = 100


class Profile:
    """Follows the ridge outward from the maximum `top`. A result that cannot be found is NaN."""

    def __init__(self, likelihood: Likelihood, top: Point, held: np.ndarray) -> None:
        self._likelihood = likelihood
        self._top = newton(top, held)
        self._held = held
        self._estimate = float(held @ top.theta)
        self._spread = 1 / float(np.linalg.norm(top.factor @ self._top.tangent))  # about a standard error

    def _root(self, step: Step) -> float:
        """The square root of the likelihood-ratio statistic, which is nearly linear in the coefficient."""
        return math.sqrt(max(2 * (self._top.point.value - step.point.value - step.gain), 0))

    def _toward(self, step: Step, goal: float) -> tuple[Point, float] | None:
        """Move along the tangent to `goal`, or part of the way if the ridge bends away. Gives the share too."""
        distance = goal - self._held @ step.point.theta
        for share in 0.5 ** np.arange(60):
            move = share * (step.change + distance * step.tangent)
            expected = step.point.gradient @ move - move @ step.point.curvature @ move / 2
            point = self._likelihood.at(step.point.theta + move)
            if point is not None and point.value > step.point.value - 2 * abs(expected) - 2:
                return point, share
        return None

    def limit(self, side: int) -> float:
        """The end of the 95% interval below (-1) or above (+1) the estimate.

        Newton's method on root(distance) = 1.96, kept inside a bracket. The other coefficients are refitted
        only as well as the remaining gap calls for, so that most moves cost one evaluation.
        """

        def close_enough(step: Step) -> bool:
            return step.gain < max(1e-10, 0.003 * min(abs(Z_95 - self._root(step)), 1))

        step = self._top
        inside = 0.0
        outside = math.inf
        distance = Z_95 * self._spread
        for _ in range(_MAX_MOVES):
            if (moved := self._toward(step, self._estimate + side * distance)) is None:
                break
            step = self._likelihood.climb(moved[0], close_enough, self._held)
            distance = side * (float(self._held @ step.point.theta) - self._estimate)
            root = self._root(step)
            gap = Z_95 - root
            fall = -side * step.slope
            guess = distance + gap * root / fall if fall > 0 else math.inf
            if abs(gap) < 3e-5 and step.gain < 1e-8 and fall > 0:
                return self._estimate + side * guess
            # A rough fit can only understate the profile, so "outside" is the verdict that may be wrong.
            if gap > 0:
                inside = distance
                outside = outside if outside > 1.001 * distance else math.inf
            else:
                inside = inside if inside < 0.999 * distance else 0.0
                outside = distance
            farthest = min(outside, 4 * distance)
            distance = guess if inside < guess < farthest or abs(gap) < 3e-5 else (inside + farthest) / 2
        return math.nan

    def p_value(self) -> float:
        """The likelihood-ratio test of a coefficient of zero."""

        def settled(step: Step) -> bool:
            return step.gain < 1e-8 * max(self._root(step), 1e-4)

        step = self._top
        for _ in range(_MAX_MOVES):
            if (moved := self._toward(step, 0)) is None:
                break
            point, share = moved
            if share == 1:
                step = self._likelihood.climb(point, settled, self._held)
                return float(2 * special.ndtr(-self._root(step))) if settled(step) else math.nan
            step = self._likelihood.climb(point, lambda step: step.gain < 0.1, self._held)
        return math.nan
