"""calibrated score = slope * score + offset: Platt scaling (Platt, 1999), and its like for a softmax."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, logit

from pixlogit.logistic.solve import solve
from pixlogit.support.arrays import Floats, Indices


def base_rate(y: Indices, weights: Floats | None = None) -> float:
    """Never quite 0 or 1, not even for a fold that lacks a class."""
    return float(np.clip(np.average(y, weights=weights), 0.5 / len(y), 1 - 0.5 / len(y)))


def platt_scaling(scores: Floats, y: Indices, weights: Floats | None = None) -> tuple[float, float]:
    """The slope and the offset, from out-of-fold scores.

    Each label is softened as if half an item of its class had been wrong (Jeffreys' prior; Platt's whole item makes
    an easy task timid), which keeps the slope finite when the scores separate perfectly. A slope below zero would
    turn the model upside down on the strength of noise, so then it is zero and every item gets the base rate.
    """
    positives = int(y.sum())
    target = np.where(y == 1, (positives + 0.5) / (positives + 1), 0.5 / (len(y) - positives + 1))
    weights = np.ones(len(y)) if weights is None else weights
    centre = float(np.average(scores, weights=weights))
    spread = float(scores.std())
    # The loss is convex, so the best slope has the sign of this covariance.
    if spread < 1e-9 or (scores - centre) @ (weights * target) <= 1e-9 * spread:
        return 0.0, float(logit(base_rate(y, weights)))
    x = np.tile((scores - centre) / spread, 2)[:, None]
    fit = solve(x, np.repeat([1, 0], len(y)), np.inf, sample_weight=np.r_[weights * target, weights * (1 - target)])
    slope = max(float(fit.coef[0]), 0.0) / spread
    return slope, float(fit.intercept) - slope * centre


def calibrate_softmax(scores: Floats, y: Indices, weights: Floats | None = None) -> tuple[float, Floats, float]:
    """One slope, an offset for each class, and the mean loss that they reach on these out-of-fold scores.

    The labels are softened by two wrong items in all: one for each class would
    cap the probabilities far below what many easy classes deserve.
    """
    n, classes = scores.shape
    rows = np.arange(n)
    softening = 2 / (n + 4) / (classes - 1)
    w = np.full(n, 1 / n) if weights is None else weights / weights.sum()
    shares = np.bincount(y, w, classes) * (1 - classes * softening) + softening
    centre = scores.mean(axis=0)
    spread = float((scores - centre).std()) or 1.0
    x = (scores - centre) / spread
    targeted = (1 - classes * softening) * (w @ x[rows, y])  # the mean score of the softened labels

    def loss(theta: Floats) -> tuple[float, Floats]:
        z = theta[0] * x + theta[1:]
        log_p = log_softmax(z, axis=1)
        p = np.exp(log_p)
        value = w @ (z[:, 0] - log_p[:, 0]) - theta[0] * targeted - theta[1:] @ shares
        return value, np.r_[w @ (p * x).sum(axis=1) - targeted, w @ p - shares]

    # The loss is convex, so the best slope is above zero only if the loss falls there.
    base_rates = np.r_[0, np.log(shares)]
    if loss(base_rates)[1][0] > -1e-9:
        return 0.0, base_rates[1:], loss(base_rates)[0]
    best = minimize(loss, base_rates, jac=True, method="L-BFGS-B", options={"ftol": 1e-12, "gtol": 1e-8})
    slope = float(best.x[0]) / spread
    return slope, best.x[1:] - slope * centre, float(best.fun)
