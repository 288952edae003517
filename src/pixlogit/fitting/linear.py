"""The linear head, at the penalty that cross-validation chooses."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import sparse

from pixlogit.encoders.base import Encoder
from pixlogit.encoders.pool import Pool, Variation
from pixlogit.fitting.calibration import calibrate_softmax
from pixlogit.heads.linear import product
from pixlogit.logistic.checks import checked_rows
from pixlogit.logistic.path import Folds, Path, Stage, cross_validate
from pixlogit.logistic.solve import Fit, Status, solve
from pixlogit.logistic.threads import own_threads
from pixlogit.splitting.plan import Plan
from pixlogit.support.arrays import Floats, Indices, Matrix

_PENALTIES = 10.0 ** np.arange(-4, 2.1, 0.5)  # C, from strong to weak
_ENOUGH_ROWS, _ENOUGH_OF_A_CLASS = 100_000, 5_000
_CHOOSING_CLASSES = 10
_LEAST_GAIN = 0.002  # in log loss, from a penalty ten times weaker
_SOLVED = 0.03  # a log loss that leaves nothing to gain


@dataclass(frozen=True)
class LinearFit:
    coef: Floats  # (features, outputs)
    intercept: Floats  # (outputs,)
    out_of_fold: Floats  # (rows, outputs): scores, with the intercepts; NaN for a row that is never held out
    C: float
    converged: bool = True


@dataclass(frozen=True)
class Fitted:
    """An encoder and its linear head, which was fitted to `X`: the features of the training rows, times `basis`."""

    encoder: Encoder
    X: Matrix
    linear: LinearFit
    basis: Matrix = None
    out_of_fold: Floats | None = None  # where terms were chosen: from folds that chose their own

    @property
    def coef(self) -> Floats:
        return self.linear.coef if self.basis is None else self.basis @ self.linear.coef


def fit_plainly(
    encoder: Encoder, pool: Pool, y: Indices, classes: int, plan: Plan, variations: Sequence[Variation] = ()
) -> Fitted:
    X = encoder.transform(pool, plan.train).X
    if variations:
        X = np.vstack([X, *(encoder.transform(one.pool, one.positions(plan.train)).X for one in variations)])
    return Fitted(encoder, X, fit_linear(X, y[plan.train], classes, plan.pairs, plan.training_weights))


def fit_linear(X: Matrix, y: Indices, classes: int, pairs: Folds, weights: Floats, C: float | None = None) -> LinearFit:
    """Variations may follow the rows of `y` in `X`. Without a `C`, the folds choose it."""
    if any(len(np.unique(y[train])) < 2 for train, _ in pairs):
        # A class is a single group, so no weight could be checked.
        outputs = 1 if classes == 2 else classes
        return LinearFit(np.zeros((X.shape[1], outputs)), np.zeros(outputs), np.zeros((len(y), outputs)), 0.0)
    walk = _walk if classes == 2 else partial(_walk_together, classes=classes)
    # A ridge penalty stands for a belief about the weights, which more rows do not change.
    # So where there are very many, every k-th row and two folds are enough to choose it.
    k = min(len(y) // _ENOUGH_ROWS, int(np.bincount(y).min()) // _ENOUGH_OF_A_CLASS)
    Cs = _penalties(X) if C is None else np.array([C])
    if k > 1 and X.shape[0] == len(y) and C is None:
        thinned = [(train[train % k == 0] // k, held[held % k == 0] // k) for train, held in pairs[-2:]]
        Cs = np.array([walk(X[::k], y[::k], thinned, weights[::k], Cs).C])
    return walk(X, y, pairs, weights, Cs)


def scores_at(X: Matrix, y: Indices, outputs: int, pairs: Folds, weights: Floats, C: float) -> Floats:
    """Out-of-fold scores at a given penalty."""
    scores = np.full((len(y), outputs), np.nan)
    for train, held in pairs:
        fits = [
            solve(X[train], y[train] == label, C, sample_weight=weights[train])
            for label in ([1] if outputs == 1 else range(outputs))
        ]
        scores[held] = np.column_stack([product(X[held], fit.coef) + fit.intercept for fit in fits])
    return scores


def _with_variations(X: Matrix, y: Indices, pairs: Folds) -> tuple[Indices, Folds]:
    """Each variation trains wherever its original does, and is never held out."""
    repeats = X.shape[0] // len(y)
    starts = len(y) * np.arange(repeats)[:, None]
    return np.tile(y, repeats), [((starts + train).ravel(), held) for train, held in pairs]


def _gathered(fits: Sequence[Fit], scores: Sequence[Floats], rows: int, C: float) -> LinearFit:
    coef, intercept = np.column_stack([fit.coef for fit in fits]), np.array([fit.intercept for fit in fits])
    converged = all(fit.status is Status.CONVERGED for fit in fits)
    return LinearFit(coef.astype(float), intercept.astype(float), np.column_stack(scores)[:rows], float(C), converged)


def _walk(X: Matrix, y: Indices, pairs: Folds, weights: Floats, Cs: Floats) -> LinearFit:
    path = cross_validate(
        X, *_with_variations(X, y, pairs), Cs, sample_weight=np.resize(weights, X.shape[0]), patience=2
    )
    return _gathered([path.fit], [path.scores], len(y), path.Cs[path.best])


def _walk_together(X: Matrix, y: Indices, pairs: Folds, weights: Floats, Cs: Floats, classes: int) -> LinearFit:
    """Each class against the rest. They share one penalty, so that one slope suits all their scores.

    The calibration makes up for much of a penalty that is off, so every other C is enough, and so are the largest
    classes to choose it by.
    """
    labels, pairs = _with_variations(X, y, pairs)
    sizes, weights = np.bincount(y, minlength=classes), np.resize(weights, len(labels))
    choosing = np.sort(np.argsort(-sizes, kind="stable")[: min(_CHOOSING_CLASSES, np.count_nonzero(sizes))])
    rows = np.sort(np.concatenate([held for _, held in pairs]))
    rows = rows[np.isin(y[rows], choosing)]
    with own_threads():
        paths = [Path(checked_rows(X, labels == label, weights), pairs, weights, 0.0, True) for label in choosing]
        least = np.inf
        best: tuple[Stage, ...] = ()
        for stages in zip(*(path.walk(Cs[::2]) for path in paths), strict=True):
            scores = np.column_stack([stage.scores[rows] for stage in stages])
            slope, _, loss = calibrate_softmax(scores, np.searchsorted(choosing, y[rows]), weights[rows])
            gain = least - loss
            if gain > 0:
                least, best = loss, stages
            # While the calibration must still stretch the scores, the loss may rise for a step or two and fall again.
            is_held_back = slope > 1 and least > _SOLVED
            if gain < _LEAST_GAIN and not is_held_back:
                break
        found = {
            label: (path.refit(stage), stage.scores) for label, path, stage in zip(choosing, paths, best, strict=True)
        }

    def fit_at_that_penalty(label: int) -> tuple[Fit, Floats]:
        if not sizes[label]:  # an outer fold took all of it
            never = np.log(0.5 / len(y))
            return Fit(np.zeros(X.shape[1]), never, Status.CONVERGED, 0), np.full(len(labels), never)
        path = cross_validate(X, labels == label, pairs, [best[0].C], sample_weight=weights)
        return path.fit, path.scores

    fits, out_of_fold = zip(*(found.get(label) or fit_at_that_penalty(label) for label in range(classes)), strict=True)
    return _gathered(fits, out_of_fold, len(y), best[0].C)


def _penalties(X: Matrix) -> Floats:
    """Start where the penalty begins to give way. Before that the loss is flat, and would end the walk."""
    sample = X[:2000]
    size = float((sample.multiply(sample) if sparse.issparse(sample) else sample**2).sum()) / sample.shape[0]
    return _PENALTIES[np.searchsorted(_PENALTIES, min(3 / (X.shape[0] * size + 1), 0.1)) :]
