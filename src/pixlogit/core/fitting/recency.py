"""Where the rule changes over time, old rows mislead. A row's weight then halves with each half-life of its age.

Ages and half-lives are shares of all the rows, so that a quiet season does not count as a long time.
"""

import numpy as np

from pixlogit.core.fitting.linear import LinearFit
from pixlogit.core.fitting.problem import Problem
from pixlogit.logistic.solve import solve
from pixlogit.support.arrays import Floats, Indices, Matrix, product

_HALF_LIVES = (0.2, 0.07)
_MIN_ROWS = 40  # in a half-life
_ENOUGH_ROWS = 30_000  # to choose by
_MIN_C = 0.03  # a rule that changes looks like no rule, and so was given too strong a penalty


def recency_weights(ages: Floats, half_life: float | None) -> Floats:
    return np.ones(len(ages)) if half_life is None else 0.5 ** ((ages - ages.min()) / half_life)


def favour_the_latest(X: Matrix, linear: LinearFit, problem: Problem) -> LinearFit:
    """A fit with a half-life, if the rows are in time and forward validation clearly prefers one. Else `linear`."""
    split = problem.split
    if not split.forward:
        return linear
    held = split.validated
    weights = split.training_weights[held]
    step = len(split.train) // _ENOUGH_ROWS + 1
    C = max(linear.C, _MIN_C)

    def losses_of(scores: Floats) -> Floats:
        return weights * problem.task.calibrated_losses(scores[held], problem.y_train[held], weights)

    best = None
    best_scores = linear.out_of_fold if step == 1 else _out_of_fold(X, problem, linear.C, None, step)
    best_losses = losses_of(best_scores)
    for half_life in _HALF_LIVES:
        if half_life * len(split.train) < _MIN_ROWS:
            continue
        scores = _out_of_fold(X, problem, C, half_life, step)
        losses = losses_of(scores)
        gains = np.bincount(split.groups[split.train[held]], best_losses - losses)
        if gains.sum() >= max(2.5 * np.linalg.norm(gains), 0.005 * best_losses.sum()):
            best = half_life
            best_scores = scores
            best_losses = losses
    if best is None:
        return linear
    coef, intercept = _fit(X, problem, np.arange(len(split.train)), C, best)
    out_of_fold = best_scores if step == 1 else _out_of_fold(X, problem, C, best, step=1)
    return LinearFit(coef, intercept, out_of_fold, C, linear.converged, best)


def _fit(X: Matrix, problem: Problem, rows: Indices, C: float, half_life: float | None) -> tuple[Floats, Floats]:
    X = X[rows]
    y = problem.y_train[rows]
    weights = recency_weights(problem.split.ages[rows], half_life) * problem.split.training_weights[rows]
    coef = np.zeros((X.shape[1], problem.task.outputs))
    intercept = np.full(problem.task.outputs, np.log(0.5 / len(rows)))
    for output, label in enumerate(problem.task.scored_classes):
        if 0 < np.sum(y == label) < len(rows):
            fit = solve(X, y == label, C, sample_weight=weights)
            coef[:, output] = fit.coef
            intercept[output] = fit.intercept
    return coef, intercept


def _out_of_fold(X: Matrix, problem: Problem, C: float, half_life: float | None, step: int) -> Floats:
    """Each fold trains on every `step`-th of its rows."""
    scores = np.full((len(problem.y_train), problem.task.outputs), np.nan)
    for train, held in problem.split.forward:
        coef, intercept = _fit(X, problem, train[::step], C, half_life)
        scores[held] = product(X[held], coef) + intercept
    return scores
