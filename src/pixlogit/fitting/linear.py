"""The linear head, at the penalty that cross-validation chooses."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from pixlogit.logistic.path import PathResult, cross_validate
from pixlogit.logistic.solve import Status
from pixlogit.splitting.folds import fold_pairs
from pixlogit.support.arrays import Floats, Indices, Matrix

_PENALTIES = 10.0 ** np.arange(-4, 2.1, 0.5)  # C, from strong to weak
_ENOUGH_ROWS, _ENOUGH_OF_A_CLASS = 100_000, 5_000


@dataclass(frozen=True)
class LinearFit:
    coef: Floats  # (features, outputs)
    intercept: Floats  # (outputs,)
    out_of_fold: Floats  # (rows, outputs): scores, with the intercepts
    C: float
    converged: bool = True


def fit_linear(X: Matrix, y: Indices, folds: Indices) -> LinearFit:
    """Variations may follow the rows of `y` in `X`."""
    if any(len(np.unique(y[train])) < 2 for train, _ in fold_pairs(folds)):
        # A class is a single group, so no weight could be checked.
        return LinearFit(np.zeros((X.shape[1], 1)), np.zeros(1), np.zeros((len(y), 1)), 0.0)
    # A ridge penalty stands for a belief about the weights, which more rows do not change.
    # So where there are very many, every k-th row is enough to choose it.
    k = min(len(y) // _ENOUGH_ROWS, int(np.bincount(y).min()) // _ENOUGH_OF_A_CLASS)
    Cs = _penalties(X)
    if k > 1 and X.shape[0] == len(y):
        sampled = _walk(X[::k], y[::k], folds[::k], Cs)
        Cs = sampled.Cs[[sampled.best]]
    path = _walk(X, y, folds, Cs)
    coef, intercept = path.fit.coef.astype(float)[:, None], np.array([path.fit.intercept], float)
    scores = path.scores[: len(y), None].astype(float)
    return LinearFit(coef, intercept, scores, float(path.Cs[path.best]), path.fit.status is Status.CONVERGED)


def _walk(X: Matrix, y: Indices, folds: Indices, Cs: Floats) -> PathResult:
    """Variations follow their originals in `X`. Each trains wherever its original does, and is never held out."""
    repeats = X.shape[0] // len(y)
    pairs = [(np.flatnonzero(np.tile(folds != f, repeats)), np.flatnonzero(folds == f)) for f in np.unique(folds)]
    return cross_validate(X, np.tile(y, repeats), pairs, Cs, patience=2)


def _penalties(X: Matrix) -> Floats:
    """Start where the penalty begins to give way. Before that the loss is flat, and would end the walk."""
    sample = X[:2000]
    size = float((sample.multiply(sample) if sparse.issparse(sample) else sample**2).sum()) / sample.shape[0]
    return _PENALTIES[np.searchsorted(_PENALTIES, min(3 / (X.shape[0] * size + 1), 0.1)) :]
