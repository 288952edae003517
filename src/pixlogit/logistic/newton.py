"""The solver's main loop: direction, stopping test, line search."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from pixlogit.logistic.curvature import Curvature, Move
from pixlogit.logistic.fit import Fit, Status
from pixlogit.logistic.hessian import Gram
from pixlogit.logistic.objective import Objective, Point

SUFFICIENT_DECREASE = 1e-4
ROUNDING = 1e-9
FLATTER = 0.9
MAX_TRIALS = 25
# A Hessian whose age leaves the gap in doubt by more than this factor is measured again.
MAX_DOUBT = 300


def minimise(
    objective: Objective, here: Point, inherited: Gram | None, tol: float, max_steps: int
) -> tuple[Fit, Gram | None]:
    """Descend until the gap is under `tol` times the objective. Also returns a Hessian worth reusing."""
    curvature = Curvature(objective, here, inherited)
    reliable = True  # whether every step so far was taken at its full length
    stalled = False  # whether the last line search failed

    def end(theta: np.ndarray, status: Status, steps: int) -> tuple[Fit, Gram | None]:
        return Fit.at(theta, status, steps), curvature.hessian if isinstance(curvature.hessian, Gram) else None

    for step in range(1, max_steps + 1):
        if objective.dtype == np.float32 and (stalled or curvature.hessian.magnifies_rounding(objective.l2)):
            objective = replace(objective, dtype=np.float64)
            curvature.objective = objective
            here = objective.at(here.theta)
        if not objective.penalised and _separates(objective, here):
            return end(here.theta, Status.SEPARABLE, step)

        move = curvature.move(here)

        # A model whose steps have all been good, the last very much so, may take one more unchecked.
        trusted = reliable and step > 1 and not curvature.is_diagonal and curvature.fast(move)
        target = max(tol, 1e-16) * here.value * (10 if trusted else 1)
        if move.decrement / 2 <= target:
            gap = curvature.gap(here, move)
            if gap <= target:
                return end(move.to(1) if trusted else here.theta, Status.CONVERGED, step)
            if gap > MAX_DOUBT * target and not curvature.is_diagonal:
                curvature.measure(here)
                continue

        there, length = line_search(objective, here, move)
        reliable &= length == 1
        if there:
            curvature.learn(here, there, move)
            here = there
            stalled = False
        elif not stalled:
            curvature.measure(here, exactly=True)
            stalled = True
        else:  # Rounding hides any further progress.
            close = abs(move.decrement) <= max(tol, ROUNDING) * here.value
            return end(here.theta, Status.CONVERGED if close else Status.OUT_OF_STEPS, step)
    return end(here.theta, Status.OUT_OF_STEPS, max_steps)


def line_search(objective: Objective, here: Point, move: Move) -> tuple[Point | None, float]:
    """Find a length that meets the Wolfe conditions, trying 1 first. Returns the point, if any, and that.

    Backtracking alone is not enough. A far-out row acts as a wall, unseen until a step runs into it; a
    step that stops well short of the wall learns nothing, and the next runs into it again.
    """
    rounding = here.value * (1e-7 if objective.dtype == np.float32 else ROUNDING)
    best = None
    short = 0.0
    long = np.inf
    length = 1.0
    for _ in range(MAX_TRIALS if move.decrement > 0 else 0):
        theta = move.to(length)
        there = objective.at(theta)
        before = objective.first_order_change(here.gradient, here.theta, theta)
        after = objective.first_order_change(there.gradient, here.theta, theta)
        change = there.value - here.value
        if abs(change) < rounding:
            change = (before + after) / 2  # The trapezoid rule has the digits that the values lack.
        if not change < SUFFICIENT_DECREASE * min(before, 0):
            long = length
        elif after >= FLATTER * before or (objective.l1 and length == 1):
            return there, length
        else:
            best = there
            short = length

        if long == np.inf:
            length *= 4
        elif short:
            length = np.sqrt(short * long)
        else:  # To the minimum of the parabola with the first slope and the two values, within limits.
            length *= np.clip(before / (2 * (before - change)), 0.02, 0.5) if change > before else 0.5
    return best, short


def _separates(objective: Objective, here: Point) -> bool:
    """Whether every row is on its own side, and by enough to make the probabilities of some use."""
    rows = objective.rows
    return here.value < 0.01 * sum(rows.class_totals) and rows.margin_range(here.theta)[0] > 0
