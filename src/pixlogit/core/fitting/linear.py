"""The linear head, at the penalty that cross-validation chooses."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import sparse

from pixlogit.core.calibration import calibrate_softmax
from pixlogit.core.fitting.problem import HeadFit, Problem
from pixlogit.core.splitting.folds import Fold
from pixlogit.logistic.checks import checked_rows
from pixlogit.logistic.fit import Fit, Status
from pixlogit.logistic.path import Folds, Path, Stage, cross_validate
from pixlogit.logistic.solve import TOL, solve
from pixlogit.logistic.threads import own_threads
from pixlogit.support.arrays import Floats, Indices, Matrix, product

_PENALTIES = 10.0 ** np.arange(-4, 2.1, 0.5)  # C, from strong to weak
_ENOUGH_ROWS = 100_000
_ENOUGH_OF_A_CLASS = 5_000
_CHOOSING_CLASSES = 10
_MIN_GAIN = 0.002  # in log loss, from a penalty ten times weaker
_ROUGH_TOL = 1e-5  # for a fit from scratch that only gives a point of the learning curve
_SOLVED = 0.03  # a log loss that leaves nothing to gain


@dataclass(frozen=True)
class LinearFit:
    coef: Floats  # (features, outputs)
    intercept: Floats  # (outputs,)
    out_of_fold: Floats  # (rows, outputs): scores, with the intercepts; NaN for a row that is never held out
    C: float
    converged: bool = True
    half_life: float | None = None  # see `recency_weights`


def fit_linear(X: Matrix, problem: Problem, C: float | None = None) -> LinearFit:
    """`X` has the training rows, and perhaps perturbed copies of them below. Without a `C`, the folds choose it."""
    y = problem.y_train
    outputs = problem.task.outputs
    cv = problem.split.cv
    weights = problem.split.training_weights
    if not problem.can_be_validated:
        return LinearFit(np.zeros((X.shape[1], outputs)), np.zeros(outputs), np.zeros((len(y), outputs)), 0.0)
    fit_path = _fit_path if outputs == 1 else partial(_fit_one_vs_rest, classes=outputs)
    if C is not None:
        return fit_path(X, y, cv, weights, np.array([C]))
    Cs = _penalties(X)
    # A ridge penalty stands for a belief about the weights, which more rows do not change.
    # So where there are very many, every k-th row and two folds are enough to choose it.
    k = min(len(y) // _ENOUGH_ROWS, int(np.bincount(y).min()) // _ENOUGH_OF_A_CLASS)
    if k > 1 and X.shape[0] == len(y):
        thinned = [(train[train % k == 0] // k, held[held % k == 0] // k) for train, held in cv[-2:]]
        Cs = np.array([fit_path(X[::k], y[::k], thinned, weights[::k], Cs).C])
    return fit_path(X, y, cv, weights, Cs)


def as_head_fit(X: Matrix, linear: LinearFit, problem: Problem) -> HeadFit:
    def refit(cv: Sequence[Fold]) -> Floats:
        y = problem.y_train
        scores = np.full((len(y), problem.task.outputs), np.nan)
        for train, held in cv:
            weights = problem.split.training_weights[train]
            for output, label in enumerate(problem.task.scored_classes):
                fit = solve(X[train], y[train] == label, linear.C, sample_weight=weights, tol=_ROUGH_TOL)
                scores[held, output] = product(X[held], fit.coef) + fit.intercept
        return scores

    return HeadFit(
        linear.out_of_fold, linear.intercept, refit, linear.converged, C=linear.C, half_life=linear.half_life
    )


def _with_perturbed_copies(X: Matrix, y: Indices, cv: Folds) -> tuple[Indices, Folds]:
    """Each copy trains wherever its original does, and is never held out."""
    repeats = X.shape[0] // len(y)
    starts = len(y) * np.arange(repeats)[:, None]
    return np.tile(y, repeats), [((starts + train).ravel(), held) for train, held in cv]


def _gathered(fits: Sequence[Fit], scores: Sequence[Floats], rows: int, C: float) -> LinearFit:
    coef = np.column_stack([fit.coef for fit in fits])
    intercept = np.array([fit.intercept for fit in fits])
    converged = all(fit.status is Status.CONVERGED for fit in fits)
    return LinearFit(coef.astype(float), intercept.astype(float), np.column_stack(scores)[:rows], float(C), converged)


def _fit_path(X: Matrix, y: Indices, cv: Folds, weights: Floats, Cs: Floats) -> LinearFit:
    # Sampling moves the loss by about columns / rows, and the optimiser need not get far closer than that.
    tol = TOL if len(y) < _ENOUGH_ROWS else X.shape[1] / len(y) / 300
    weights = np.resize(weights, X.shape[0])
    path = cross_validate(X, *_with_perturbed_copies(X, y, cv), Cs, sample_weight=weights, patience=2, tol=tol)
    return _gathered([path.fit], [path.scores], len(y), path.Cs[path.best])


def _fit_one_vs_rest(X: Matrix, y: Indices, cv: Folds, weights: Floats, Cs: Floats, classes: int) -> LinearFit:
    """Each class against the rest. They share one penalty, so that one slope suits all their scores.

    The calibration makes up for much of a penalty that is off, so every other C is enough, and so are the largest
    classes to choose it by.
    """
    labels, cv = _with_perturbed_copies(X, y, cv)
    sizes = np.bincount(y, minlength=classes)
    weights = np.resize(weights, len(labels))
    choosing = np.sort(np.argsort(-sizes, kind="stable")[: min(_CHOOSING_CLASSES, np.count_nonzero(sizes))])
    rows = np.sort(np.concatenate([held for _, held in cv]))
    rows = rows[np.isin(y[rows], choosing)]
    with own_threads():
        paths = [Path(checked_rows(X, labels == label, weights), cv, weights, 0.0, True) for label in choosing]
        least = np.inf
        best: tuple[Stage, ...] = ()
        for stages in zip(*(path.walk(Cs[::2]) for path in paths), strict=True):
            scores = np.column_stack([stage.scores[rows] for stage in stages])
            slope, _, loss = calibrate_softmax(scores, np.searchsorted(choosing, y[rows]), weights[rows])
            gain = least - loss
            if gain > 0:
                least = loss
                best = stages
            # While the calibration must still stretch the scores, the loss may rise for a step or two and fall again.
            is_held_back = slope > 1 and least > _SOLVED
            if gain < _MIN_GAIN and not is_held_back:
                break
        found = {
            label: (path.refit(stage), stage.scores) for label, path, stage in zip(choosing, paths, best, strict=True)
        }

    def fit_at_that_penalty(label: int) -> tuple[Fit, Floats]:
        if not sizes[label]:  # an outer fold took all of it
            never = np.log(0.5 / len(y))
            return Fit(np.zeros(X.shape[1]), never, Status.CONVERGED, 0), np.full(len(labels), never)
        path = cross_validate(X, labels == label, cv, [best[0].C], sample_weight=weights)
        return path.fit, path.scores

    fits, out_of_fold = zip(*(found.get(label) or fit_at_that_penalty(label) for label in range(classes)), strict=True)
    return _gathered(fits, out_of_fold, len(y), best[0].C)


def _penalties(X: Matrix) -> Floats:
    """Start where the penalty begins to give way. Before that the loss is flat, and would end the walk."""
    sample = X[:2000]
    size = float((sample.multiply(sample) if sparse.issparse(sample) else sample**2).sum()) / sample.shape[0]
    return _PENALTIES[np.searchsorted(_PENALTIES, min(3 / (X.shape[0] * size + 1), 0.1)) :]
