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
    y, groups, classes = y[plan.train], plan.groups[plan.train], len(fitted.model.classes)
    outputs, pairs = [1] if fitted.model.is_binary else range(classes), plan.pairs
    pairs = pairs[: min(-(-_ENOUGH * len(pairs) // plan.validated.sum()), max(1, _MOST_FITS // len(outputs)))]
    held_out, C = np.concatenate([held for _, held in pairs]), fitted.model.record.fit["C"]
    portion = stratified_group_split(y, groups, plan.draws[plan.train] * 1000 % 1, _SHARES)
    curve = []
    for last in range(len(_SHARES)):
        trains = [train[portion[train] <= last] for train, _ in pairs]
        if any(np.bincount(y[rows], minlength=classes).min() < 2 for rows in trains):
            continue
        proba = fitted.out_of_fold.copy()
        for (_, held), rows in zip(pairs, trains, strict=True) if last < len(_SHARES) - 1 else ():
            fits = [solve(X[rows], y[rows] == label, C) for label in outputs]
            proba[held] = probabilities(np.column_stack([product(X[held], fit.coef) + fit.intercept for fit in fits]))
        if area := auc(y[held_out], proba[held_out], groups[held_out]):
            curve.append((round(np.mean([len(rows) for rows in trains])), area))
    return curve if len(curve) > 1 else []


def still_improving(curve: list[tuple[int, Estimate]]) -> bool:
    """Whether the last doubling removed a tenth of what was left to gain."""
    before, after = curve[-2][1].value, curve[-1][1].value
    return after - before > max(0.1 * (1 - before), 0.002)
