"""Platt scaling (Platt, 1999): calibrated score = slope * score + offset."""

import numpy as np
from scipy.special import logit

from pixlogit.logistic.solve import solve
from pixlogit.support.arrays import Floats, Indices


def base_rate(y: Indices) -> float:
    """Never quite 0 or 1, not even for a fold that lacks a class."""
    return float(np.clip(y.mean(), 0.5 / len(y), 1 - 0.5 / len(y)))


def calibrate(scores: Floats, y: Indices) -> tuple[float, float]:
    """The slope and the offset, from out-of-fold scores.

    Each label is softened as if one item of its class had been wrong, which keeps the slope finite when the
    scores separate perfectly. A slope below zero would turn the model upside down on the strength of noise,
    so then the slope is zero and every item gets the base rate.
    """
    positives = int(y.sum())
    target = np.where(y == 1, (positives + 1) / (positives + 2), 1 / (len(y) - positives + 2))
    centre, spread = float(scores.mean()), float(scores.std())
    # The loss is convex, so the best slope has the sign of this covariance.
    if spread < 1e-9 or (scores - centre) @ target <= 1e-9 * spread:
        return 0.0, float(logit(base_rate(y)))
    x = np.tile((scores - centre) / spread, 2)[:, None]
    fit = solve(x, np.repeat([1, 0], len(y)), np.inf, sample_weight=np.r_[target, 1 - target])
    slope = max(float(fit.coef[0]), 0.0) / spread
    return slope, float(fit.intercept) - slope * centre
