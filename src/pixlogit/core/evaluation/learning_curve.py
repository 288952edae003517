"""The learning curve: how the out-of-fold AUC grows with the number of training items."""

import math

import numpy as np

from pixlogit.core.fitting.fit import FitResult
from pixlogit.core.metrics import Estimate, auc
from pixlogit.core.splitting.folds import second_random_keys, stratified_group_split
from pixlogit.core.splitting.split import Split
from pixlogit.support.arrays import Indices

_SHARES = [1 / 8, 1 / 8, 1 / 4, 1 / 2]  # which add up to an eighth, a quarter, a half, and all
_MAX_FITS = 40  # for one point of the curve
_ENOUGH = 2000  # held-out items; more folds are not worth their time


def learning_curve(y: Indices, split: Split, fitted: FitResult) -> list[tuple[int, Estimate]]:
    """For the training rows, with the choices and on the folds of the fit."""
    y = y[split.train]
    groups = split.groups[split.train]
    task = fitted.model.task
    enough_folds = math.ceil(_ENOUGH * len(split.cv) / split.validated.sum())
    cv = split.cv[: min(enough_folds, max(1, _MAX_FITS // task.outputs))]
    held_out = np.concatenate([held for _, held in cv])
    portion = stratified_group_split(y, groups, second_random_keys(split.sort_keys[split.train]), _SHARES)
    curve = []
    for last in range(len(_SHARES)):
        trains = [train[portion[train] <= last] for train, _ in cv]
        if any(np.bincount(y[rows], minlength=len(task.classes)).min() < 2 for rows in trains):
            continue
        proba = fitted.out_of_fold[held_out]
        if last < len(_SHARES) - 1:
            proba = task.probabilities(
                fitted.refit([(rows, held) for rows, (_, held) in zip(trains, cv, strict=True)])[held_out]
            )
        if area := auc(y[held_out], proba, groups[held_out]):
            curve.append((round(np.mean([len(rows) for rows in trains])), area))
    return curve if len(curve) > 1 else []


def still_improving(curve: list[tuple[int, Estimate]]) -> bool:
    """Whether the last doubling removed a tenth of what was left to gain, and something is still left."""
    before = curve[-2][1].value
    after = curve[-1][1].value
    return after - before > max(0.1 * (1 - before), 0.002) and after < 0.995
