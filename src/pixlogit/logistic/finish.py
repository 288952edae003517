"""After the descent: the last digits of a small fit, and whether an unpenalised one has an optimum at all."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from pixlogit.logistic.curvature import Curvature
from pixlogit.logistic.fit import Fit, Status
from pixlogit.logistic.newton import line_search
from pixlogit.logistic.objective import Objective

NEWTON_STEPS = 4
# A row with a larger margin has too little curvature left to steer a Newton step.
SATURATED = 15


def finish(objective: Objective, fit: Fit) -> Fit:
    """Take exact Newton steps from a converged fit, which squares its error and uncovers separation.

    Near an optimum a Newton step changes no margin by much. If some rows can be separated from the rest,
    there is no optimum, and every Newton step adds about one to a margin, however flat the loss is.
    """
    objective = replace(objective, dtype=np.float64)
    here = objective.at(fit.theta)
    for _ in range(NEWTON_STEPS):
        move = Curvature(objective, here, None, exactly=True).move(here)
        step = move.to(1) - here.theta
        here = line_search(objective, here, move)[0] or here
        if objective.penalised:
            return Fit.at(here.theta, Status.CONVERGED, fit.steps)
        if objective.rows.margin_range(step)[1] < 0.5:
            separable = _saturated_rows_are_separable(objective, here.theta)
            return Fit.at(here.theta, Status.SEPARABLE if separable else Status.CONVERGED, fit.steps)
    return Fit.at(here.theta, Status.SEPARABLE, fit.steps)


def _saturated_rows_are_separable(objective: Objective, theta: np.ndarray) -> bool:
    """Whether some direction raises the largest margins and lowers none.

    The candidate is the weighted least-squares fit to those margins that holds all the others at zero.
    """
    rows = objective.rows
    origin = np.zeros_like(theta)
    margin = rows.margins(theta)
    saturated = margin > SATURATED
    if not saturated.any():
        return False
    weight = rows.weight * np.where(saturated, 1e-7, 1)
    # At the origin a Newton step is a least-squares fit, and these weights make its targets the margins.
    pull = replace(objective, rows=rows.weighted(weight * saturated * margin / 2)).at(origin)
    squares = Curvature(replace(objective, rows=rows.weighted(weight)), pull, None, exactly=True)
    least, greatest = rows.margin_range(squares.move(pull).to(1))
    return least > -1e-4 and greatest > 1
