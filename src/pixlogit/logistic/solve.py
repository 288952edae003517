"""One logistic fit: check the input, find a good start, and descend from it."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from pixlogit.logistic import costs
from pixlogit.logistic.checks import check_penalty, checked_rows, refuse_non_finite
from pixlogit.logistic.finish import finish
from pixlogit.logistic.fit import Fit, Status
from pixlogit.logistic.hessian import Centring, Gram
from pixlogit.logistic.newton import minimise
from pixlogit.logistic.objective import Objective
from pixlogit.logistic.sampling import sample_by_class
from pixlogit.logistic.threads import own_threads
from pixlogit.support.arrays import Matrix
from pixlogit.support.errors import PixlogitError

__all__ = ["Fit", "Status", "solve"]

TOL = 1e-8
MAX_STEPS = 2000
LARGEST_GRADIENT = 1e120  # Its square must not overflow.
PILOT_TOL = 1e-5
PILOT_STEPS = 50
# Up to this many multiplications, an exact Newton step takes a few milliseconds.
WORTH_FINISHING = 2e8


def solve(
    X: Matrix,
    y: np.ndarray,
    C: float,
    *,
    sample_weight: np.ndarray | None = None,
    l1_ratio: float = 0.0,
    fit_intercept: bool = True,
    start: Fit | None = None,
    tol: float = TOL,
    max_steps: int = MAX_STEPS,
) -> Fit:
    """Minimise the objective in objective.py for y in {0, 1}. X is dense, sparse or a Dask array."""
    check_penalty(C, l1_ratio)
    with own_threads():
        objective = Objective.of(checked_rows(X, y, sample_weight), C, l1_ratio, fit_intercept)
        return descend(objective, start.theta if start else None, None, tol, max_steps)[0]


def descend(
    objective: Objective,
    theta: np.ndarray | None,
    gram: Gram | None,
    tol: float,
    max_steps: int,
    worth_finishing: float = WORTH_FINISHING,
) -> tuple[Fit, Gram | None]:
    """Fit from a guess at theta and at the Hessian, where there are any."""
    if theta is None:
        theta, gram = _pilot(objective)
    null, null_value = objective.null_model()
    here = objective.at(null if theta is None else np.append(theta[:-1], theta[-1] * objective.fit_intercept))
    if theta is not None and not here.value <= 2 * null_value:
        here = objective.at(null)
        gram = None
    if not np.abs(here.gradient).max() < LARGEST_GRADIENT:
        refuse_non_finite(objective.rows)
        raise PixlogitError("X or the weights hold numbers too large to compute with. Scale them down.")
    fit, gram = minimise(objective, here, gram, tol, max_steps)
    due = worth_finishing and (not objective.penalised or costs.exact_products(objective) <= worth_finishing)
    if due and fit.status is Status.CONVERGED:
        fit = finish(objective, fit)
    return fit, gram


def _pilot(objective: Objective) -> tuple[np.ndarray | None, Gram | None]:
    """Fit a sample of a tall problem. That takes the long early steps cheaply, and leaves a Hessian."""
    rows = objective.rows
    size = costs.sample_size(rows, rows.d)
    if size == rows.n or rows.d > costs.WIDEST_MATRIX or not all(rows.class_totals):
        return None, None
    sample = sample_by_class(rows, size)
    if sample.n > rows.n / 2 or not all(sample.class_totals):
        return None, None
    if not np.isfinite(sample.X.sum()):
        refuse_non_finite(rows)  # here, so that the message has the caller's row numbers
    pilot = replace(objective, rows=sample)
    fit, gram = descend(pilot, None, None, PILOT_TOL, PILOT_STEPS, worth_finishing=0)
    if fit.status is Status.SEPARABLE:
        return None, None
    theta = fit.theta
    centring = Centring.of(sample, theta, objective.fit_intercept)
    return theta, gram and Gram(sample, theta, centring, gram.columns, gram.double)
