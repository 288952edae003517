"""The learning curve: how the out-of-fold AUC grows with the number of training items."""

import numpy as np

from pixlogit.evaluation.metrics import Estimate, auc
from pixlogit.fitting.fit import FitResult
from pixlogit.heads.linear import product
from pixlogit.logistic.solve import solve
from pixlogit.model.calibration import probabilities
from pixlogit.splitting.folds import stratified_group_split
from pixlogit.splitting.plan import Plan
from pixlogit.support.arrays import Indices, Matrix

_SHARES = [1 / 8, 1 / 8, 1 / 4, 1 / 2]  # which add up to an eighth, a quarter, a half, and all
_MOST_FITS = 40  # for one point of the curve
_ENOUGH = 2000  # held-out items; more folds are not worth their time


def learning_curve(X: Matrix, y: Indices, plan: Plan, fitted: FitResult) -> list[tuple[int, Estimate]]:
    """For the training rows, at the chosen penalty and on the folds of the fit."""
    y, groups, folds = y[plan.train], plan.groups[plan.train], plan.folds
    used = np.unique(folds)[: -(-_ENOUGH * len(np.unique(folds)) // len(y))]
    outputs = [1] if fitted.model.is_binary else range(len(fitted.model.classes))
    used = used[: max(1, _MOST_FITS // len(outputs))]
    held_out, C = np.isin(folds, used), fitted.model.record.fit["C"]
    portion = stratified_group_split(y, groups, plan.draws[plan.train] * 1000 % 1, _SHARES)
    curve = []
    for last in range(len(_SHARES)):
        trains = [np.flatnonzero((folds != fold) & (portion <= last)) for fold in used]
        if any(np.bincount(y[rows], minlength=len(fitted.model.classes)).min() < 2 for rows in trains):
            continue
        proba = fitted.out_of_fold.copy()
        for fold, rows in zip(used, trains, strict=True) if last < len(_SHARES) - 1 else ():
            fits = [solve(X[rows], y[rows] == label, C) for label in outputs]
            scores = np.column_stack([product(X[folds == fold], fit.coef) + fit.intercept for fit in fits])
            proba[folds == fold] = probabilities(scores)
        if area := auc(y[held_out], proba[held_out], groups[held_out]):
            curve.append((round(np.mean([len(rows) for rows in trains])), area))
    return curve if len(curve) > 1 else []


def still_improving(curve: list[tuple[int, Estimate]]) -> bool:
    """Whether the last doubling removed a tenth of what was left to gain."""
    before, after = curve[-2][1].value, curve[-1][1].value
    return after - before > max(0.1 * (1 - before), 0.002)
