"""The learning curve: how the out-of-fold AUC grows with the number of training items."""

import numpy as np

from pixlogit.evaluation.metrics import Estimate, auc
from pixlogit.fitting.fit import FitResult
from pixlogit.model.calibration import probabilities
from pixlogit.splitting.folds import stratified_group_split
from pixlogit.splitting.plan import Plan
from pixlogit.support.arrays import Indices

_SHARES = [1 / 8, 1 / 8, 1 / 4, 1 / 2]  # which add up to an eighth, a quarter, a half, and all
_MOST_FITS = 40  # for one point of the curve
_ENOUGH = 2000  # held-out items; more folds are not worth their time


def learning_curve(y: Indices, plan: Plan, fitted: FitResult) -> list[tuple[int, Estimate]]:
    """For the training rows, with the choices and on the folds of the fit."""
    y, groups, classes = y[plan.train], plan.groups[plan.train], len(fitted.model.classes)
    outputs, pairs = len(fitted.model.calibration.intercept), plan.pairs
    pairs = pairs[: min(-(-_ENOUGH * len(pairs) // plan.validated.sum()), max(1, _MOST_FITS // outputs))]
    held_out = np.concatenate([held for _, held in pairs])
    portion = stratified_group_split(y, groups, plan.draws[plan.train] * 1000 % 1, _SHARES)
    curve = []
    for last in range(len(_SHARES)):
        trains = [train[portion[train] <= last] for train, _ in pairs]
        if any(np.bincount(y[rows], minlength=classes).min() < 2 for rows in trains):
            continue
        proba = fitted.out_of_fold[held_out]
        if last < len(_SHARES) - 1:
            proba = probabilities(
                fitted.refit([(rows, held) for rows, (_, held) in zip(trains, pairs, strict=True)])[held_out]
            )
        if area := auc(y[held_out], proba, groups[held_out]):
            curve.append((round(np.mean([len(rows) for rows in trains])), area))
    return curve if len(curve) > 1 else []


def still_improving(curve: list[tuple[int, Estimate]]) -> bool:
    """Whether the last doubling removed a tenth of what was left to gain, and something is still left."""
    before, after = curve[-2][1].value, curve[-1][1].value
    return after - before > max(0.1 * (1 - before), 0.002) and after < 0.995
