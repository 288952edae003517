"""What the solver knows of the objective's curvature, and when it pays to measure that again."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pixlogit.logistic import costs
from pixlogit.logistic.block import Columns
from pixlogit.logistic.directions import CurvaturePair, orthant_wise, proximal_newton, two_loop
from pixlogit.logistic.hessian import Centring, Diagonal, Gram
from pixlogit.logistic.low_rank import LowRank
from pixlogit.logistic.objective import Objective, Point, steepest_slope
from pixlogit.logistic.sampling import sample_by_curvature

Hessian = Gram | LowRank | Diagonal

MEMORY = 12
SMALLEST_WORKING_SET = 100
# A matrix that costs more steps than this waits until the diagonal has used as many.
DENSE_ADVANCE = 25
SPARSE_ADVANCE = 8
EXACT_ADVANCE = 1000
# A step that cuts the decrement by this factor needs no better Hessian.
GOOD_PROGRESS = 0.2
# Steps that gain less than this share of the objective hardly change the diagonal.
STILL_MOVING = 1e-3


@dataclass(frozen=True)
class Move:
    to: Callable[[float], np.ndarray]  # theta after a step of a given length, where 1 is the model's best
    decrement: float  # the fall of the objective to first order: twice the gap, if the model were exact


class Curvature:
    """A Hessian measured at some earlier point, and the steps taken since."""

    def __init__(self, objective: Objective, here: Point, inherited: Gram | None, exactly: bool = False) -> None:
        self.objective = objective
        self.pairs: deque[CurvaturePair] = deque(maxlen=MEMORY)
        self.falls: list[float] = []  # of the objective, at each step
        self.decrement = np.inf  # at the last step
        self.age = 0  # of the Hessian, in steps
        self.enlargement = 1  # of the sample
        self.hessian = inherited or self._measured(here, exactly)

    @property
    def is_diagonal(self) -> bool:
        return isinstance(self.hessian, Diagonal)

    def measure(self, here: Point, exactly: bool = False) -> None:
        old = self.hessian
        self.hessian = self._measured(here, exactly)
        self.age = 0
        # A matrix knows more than the old steps can tell it. A diagonal does not.
        kept = self.pairs if self.is_diagonal and not exactly else []
        self.pairs = deque((self._recentred(pair, old.centring) for pair in kept), MEMORY)

    def _measured(self, here: Point, exactly: bool) -> Hessian:
        """The best kind of Hessian that costs no more than the steps so far, or a small advance."""
        objective = self.objective
        rows = self.objective.rows
        theta = here.theta
        advance = SPARSE_ADVANCE if rows.is_sparse else DENSE_ADVANCE
        budget = max(EXACT_ADVANCE if exactly else advance, len(self.falls))
        if costs.may_be_low_rank(objective):
            low_rank = LowRank(rows, theta, objective.l2, objective.fit_intercept, exactly)
            if low_rank.usable and costs.low_rank_price(rows, len(low_rank.kept)) <= budget:
                low_rank.factorise(objective.l2)
                return low_rank
        width = self._width(here)
        if costs.gram_price(objective, width) > budget:
            return Diagonal(rows, theta, Centring.of(rows, theta, objective.fit_intercept))
        size = costs.sample_size(rows, width, self.enlargement)
        sample = rows if exactly or size == rows.n else sample_by_curvature(rows, size, theta)
        centring = Centring.of(sample, theta, objective.fit_intercept)
        return Gram(sample, theta, centring, self._working_set(here, centring, width), double=exactly)

    def _price(self) -> float:
        if isinstance(self.hessian, LowRank):
            return costs.low_rank_price(self.objective.rows, len(self.hessian.kept))
        return costs.gram_price(self.objective, len(self.hessian.diagonal))

    def _recentred(self, pair: CurvaturePair, old: Centring) -> CurvaturePair:
        shift = Centring(self.hessian.centring.centre - old.centre, 0)
        return shift.step(pair[0]), shift.gradient(pair[1])

    def _width(self, here: Point) -> int:
        """The lasso's Hessian needs only the non-zero coefficients, and room for as many again."""
        d = self.objective.rows.d
        if not self.objective.l1:
            return d
        support = int(np.count_nonzero(here.theta[:-1]))
        pulled = np.count_nonzero((np.abs(here.gradient[:-1]) > self.objective.l1) & (here.theta[:-1] == 0))
        width = support + max(SMALLEST_WORKING_SET, support // 4, min(int(pulled), support))
        return d if width > 0.75 * d else width

    def _working_set(self, here: Point, centring: Centring, width: int) -> Columns:
        if width == self.objective.rows.d:
            return slice(None)
        priority = np.where(here.theta == 0, np.abs(centring.gradient(here.gradient)), np.inf)[:-1]
        return np.sort(np.argpartition(-priority, width)[:width])

    def move(self, here: Point) -> Move:
        objective = self.objective
        hessian = self.hessian
        centring = self.hessian.centring
        l2 = objective.l2
        l1 = objective.l1
        coef = here.theta[:-1]
        gradient = centring.gradient(here.gradient)
        if not l1:
            rescale = isinstance(hessian, Diagonal)
            direction = two_loop(gradient, self.pairs, lambda vector: hessian.solve(vector, l2), rescale)
        elif isinstance(hessian, Gram):
            direction = proximal_newton(gradient, coef, self.pairs, hessian, l2, l1)
        else:
            assert isinstance(hessian, Diagonal)
            direction = orthant_wise(gradient, coef, self.pairs, hessian, l2, l1)
        direction[-1] *= objective.fit_intercept
        stop_at_zero = l1 and isinstance(hessian, Diagonal)

        def to(length: float) -> np.ndarray:
            step = length * direction
            if stop_at_zero:
                step[:-1] = np.where(coef * (coef + step[:-1]) < 0, -coef, step[:-1])
            return here.theta + centring.uncentred_step(step)

        if stop_at_zero:
            slope = steepest_slope(gradient[:-1], coef, l1) @ direction[:-1] + gradient[-1] * direction[-1]
        else:
            slope = objective.first_order_change(gradient, here.theta, here.theta + direction)
        return Move(to, -slope)

    def fast(self, move: Move) -> bool:
        return move.decrement < GOOD_PROGRESS * self.decrement

    def learn(self, here: Point, there: Point, move: Move) -> None:
        """Record a step. Measure again once slow steps have cost as much as that would."""
        centring = self.hessian.centring
        step = there.theta - here.theta
        change = there.gradient - here.gradient
        self.pairs.append((centring.step(step), centring.gradient(change)))
        self.falls.append(max(0.0, here.value - there.value))
        self.age += 1
        slow = not self.fast(move)
        self.decrement = move.decrement
        if isinstance(self.hessian, Diagonal):
            moving = move.decrement > STILL_MOVING * here.value
            if self.age >= max(3 if moving else 10, len(self.falls) / 2) or there.value < here.value / 2:
                self.measure(there)
            return
        inside, outside = self._pull(there)
        if outside > inside:
            self.measure(there)
        elif slow and self.age >= self._price():
            self.enlargement *= 2  # The fault may be the sample's.
            self.measure(there)

    def _pull(self, here: Point) -> tuple[float, float]:
        """The squared slope on the Hessian's columns, and on the others."""
        gradient = self.hessian.centring.gradient(here.gradient)
        squares = steepest_slope(gradient[:-1], here.theta[:-1], self.objective.l1) ** 2
        inside = squares[self.hessian.columns].sum()
        squares[self.hessian.columns] = 0
        return inside, squares.sum()

    def gap(self, here: Point, move: Move) -> float:
        """A cautious estimate of how far the objective is above its minimum."""
        inside, outside = self._pull(here)
        # The ridge term bounds the curvature from below, whatever the Hessian.
        bound = (inside + outside) / (2 * self.objective.l2) if self.objective.l2 else np.inf
        bound += here.gradient[-1] ** 2 / self.hessian.centring.mass
        if isinstance(self.hessian, Diagonal):
            # A diagonal cannot see flat directions, so it is believed only when progress has stopped too.
            window = max(5, len(self.falls) // 4)
            recent = sum(self.falls[-window:]) if len(self.falls) >= window else np.inf
            return min(bound, move.decrement + recent, np.inf if self.age else 1e6 * move.decrement)
        if outside and here.theta is not self.hessian.theta:
            return np.inf
        return min(bound, move.decrement / 2 * self.hessian.overstatement(here.theta))
