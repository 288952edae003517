"""Where the rule changes over time, old rows mislead. A row's weight then halves with each half-life of its age.

Ages and half-lives are shares of all the rows, so that a quiet season does not count as a long time.
"""

from dataclasses import dataclass, replace

import numpy as np

from pixlogit.fitting.calibration import calibrated_losses
from pixlogit.fitting.linear import LinearFit
from pixlogit.heads.linear import product
from pixlogit.logistic.solve import solve
from pixlogit.splitting.plan import Plan
from pixlogit.support.arrays import Floats, Indices, Matrix

_HALF_LIVES = (0.2, 0.07)
_FEWEST_ROWS = 40  # in a half-life
_ENOUGH_ROWS = 30_000  # to choose by
_LEAST_C = 0.03  # a rule that changes looks like no rule, and so was given too strong a penalty


def recency_weights(ages: Floats, half_life: float | None) -> Floats:
    return np.ones(len(ages)) if half_life is None else 0.5 ** ((ages - ages.min()) / half_life)


@dataclass(frozen=True)
class _Problem:
    X: Matrix
    y: Indices
    plan: Plan
    linear: LinearFit

    def fit(self, rows: Indices, half_life: float | None) -> tuple[Floats, Floats]:
        outputs = len(self.linear.intercept)
        weights, X = recency_weights(self.plan.ages[rows], half_life) * self.plan.training_weights[rows], self.X[rows]
        C = self.linear.C if half_life is None else max(self.linear.C, _LEAST_C)
        coef, intercept = np.zeros((X.shape[1], outputs)), np.full(outputs, np.log(0.5 / len(rows)))
        for output, label in enumerate([1] if outputs == 1 else range(outputs)):
            if 0 < np.sum(self.y[rows] == label) < len(rows):
                fit = solve(X, self.y[rows] == label, C, sample_weight=weights)
                coef[:, output], intercept[output] = fit.coef, fit.intercept
        return coef, intercept

    def out_of_fold(self, half_life: float | None, step: int = 1) -> Floats:
        scores = np.full_like(self.linear.out_of_fold, np.nan)
        for train, held in self.plan.forward:
            coef, intercept = self.fit(train[::step], half_life)
            scores[held] = product(self.X[held], coef) + intercept
        return scores


def favour_the_latest(X: Matrix, y: Indices, plan: Plan, linear: LinearFit) -> tuple[LinearFit, float | None]:
    """The fit and its half-life, if forward validation clearly prefers one. Otherwise `linear` itself."""
    problem, held, step = _Problem(X, y, plan, linear), plan.validated, len(y) // _ENOUGH_ROWS + 1
    scores = linear.out_of_fold if step == 1 else problem.out_of_fold(None, step)
    weights = plan.training_weights[held]
    best, least = None, weights * calibrated_losses(scores[held], y[held], weights)
    for half_life in (one for one in _HALF_LIVES if one * len(y) >= _FEWEST_ROWS):
        tried = problem.out_of_fold(half_life, step)
        losses = weights * calibrated_losses(tried[held], y[held], weights)
        gains = np.bincount(plan.groups[plan.train[held]], least - losses)
        if gains.sum() < max(2.5 * np.linalg.norm(gains), 0.005 * least.sum()):
            continue
        best, least, scores = half_life, losses, tried
    if best is None:
        return linear, None
    coef, intercept = problem.fit(np.arange(len(y)), best)
    scores = scores if step == 1 else problem.out_of_fold(best)
    return replace(linear, coef=coef, intercept=intercept, out_of_fold=scores, C=max(linear.C, _LEAST_C)), best
