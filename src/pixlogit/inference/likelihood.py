"""The log likelihood, plain or with Firth's penalty, and Newton's method for its maximum.

    z = Z @ theta + offset,  p = sigmoid(z),  w = cases * p (1 - p),  information = Z' diag(w) Z
    value = sum of cases * (y log p + (1 - y) log(1 - p)),  plus (1/2) log det information for Firth

The penalty's gradient is Z' (h (1/2 - p)), where h holds the leverages (Firth 1993, Biometrika 80).
It is not concave; the estimate is the maximum that is reached from zero.

The classifier's solver does not serve here: inference needs the exact information at every step, and
maxima under a constraint.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import linalg

from pixlogit.inference.information import Basis

_MAX_STEPS = 200
_MAX_HALVINGS = 50


@dataclass(frozen=True)
class Point:
    theta: np.ndarray
    z: np.ndarray
    w: np.ndarray
    log_likelihood: float
    value: float
    gradient: np.ndarray
    curvature: np.ndarray  # minus the Hessian; for Firth, a positive definite stand-in
    factor: np.ndarray  # its upper Cholesky factor


@dataclass(frozen=True)
class Step:
    """Newton's step from a point. Under a constraint, it leaves `held @ theta` as it is."""

    point: Point
    change: np.ndarray
    gain: float  # how much the quadratic model expects of it
    slope: float  # of the constrained maximum, as `held @ theta` grows
    tangent: np.ndarray  # how theta then moves


@dataclass(frozen=True)
class Sample:
    y: np.ndarray
    cases: np.ndarray  # that each row stands for
    offset: np.ndarray


class Likelihood:
    def __init__(self, basis: Basis, sample: Sample, firth: bool) -> None:
        self.basis = basis
        self.firth = firth
        self._sign = 2.0 * sample.y - 1
        self._cases = sample.cases
        self._offset = sample.offset

    def at(self, theta: np.ndarray) -> Point | None:
        """None where the scores are so extreme that the information is singular."""
        z = self.basis.scores(theta) + self._offset
        margin = self._sign * z
        tail = np.exp(-np.abs(z))
        w = self._cases * tail / (1 + tail) ** 2
        wrong = np.where(margin > 0, tail, 1) / (1 + tail)  # |y - p|, without cancellation
        log_likelihood = float(np.sum(self._cases * (np.minimum(margin, 0) - np.log1p(tail))))
        value = log_likelihood
        pull = self._cases * wrong
        curvature = self.basis.information(w)
        factor = _cholesky(curvature)
        if factor is not None and self.firth:
            value += np.log(np.diag(factor)).sum()
            h = w * self.basis.variances(linalg.cho_solve((factor, False), np.eye(len(theta))))
            pull += h * (wrong - 0.5)
            # The true Hessian costs d times as much. Z' diag(w (1 + h)) Z is exact for a level that has
            # its own term, and few rows add much to it, since h sums to d.
            heavy = np.flatnonzero(h > 0.01)
            added = self.basis.rows(heavy) * np.sqrt(w[heavy] * h[heavy])[:, None]
            curvature += added.T @ added
            factor = _cholesky(curvature)
        if factor is None:
            return None
        return Point(theta, z, w, log_likelihood, value, self.basis.sums(self._sign * pull), curvature, factor)

    def climb(self, point: Point, done: Callable[[Step], bool], held: np.ndarray | None = None) -> Step:
        """Take Newton steps until `done`. The caller asks `done` again to learn whether that was reached."""
        step = newton(point, held)
        for _ in range(_MAX_STEPS):
            if done(step) or (better := self.search(step)) is None:
                break
            step = newton(better, held, step.point if self.firth else None)
        return step

    def search(self, step: Step) -> Point | None:
        point = step.point
        # Where nearly every p is 0 or 1, the quadratic model asks for absurd steps.
        reach = 10 + np.abs(point.z).max()
        wanted = np.abs(self.basis.scores(step.change)).max()
        length = reach / max(reach, wanted)
        rounding = 1e-13 * (1 + abs(point.value))
        for _ in range(_MAX_HALVINGS):
            trial = self.at(point.theta + length * step.change)
            if trial is not None and trial.value >= point.value + 0.1 * length * step.gain - rounding:
                return trial
            length /= 2
        return None


def newton(point: Point, held: np.ndarray | None = None, previous: Point | None = None) -> Step:
    """With `previous`, one BFGS update corrects the curvature along the step that led here."""
    factor = point.factor
    if previous is not None:
        moved = point.theta - previous.theta
        turned = previous.gradient - point.gradient
        expected = point.curvature @ moved
        if moved @ turned > 1e-3 * (moved @ expected) > 0:
            update = np.outer(turned, turned) / (moved @ turned)
            update -= np.outer(expected, expected) / (moved @ expected)
            corrected = _cholesky(point.curvature + update)
            factor = factor if corrected is None else corrected
    change = linalg.cho_solve((factor, False), point.gradient, check_finite=False)
    slope = 0.0
    tangent = np.zeros_like(change)
    if held is not None:
        tangent = linalg.cho_solve((factor, False), held, check_finite=False)
        tangent /= held @ tangent
        slope = float(point.gradient @ tangent)
        change -= (held @ change) * tangent
    return Step(point, change, float(np.sum((factor @ change) ** 2)) / 2, slope, tangent)


def _cholesky(matrix: np.ndarray) -> np.ndarray | None:
    try:
        factor = linalg.cholesky(matrix)
    except (linalg.LinAlgError, ValueError):
        return None
    return factor if np.diag(factor).min() > 1e-100 else None
