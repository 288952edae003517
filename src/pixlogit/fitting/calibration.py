"""calibrated score = slope * score + offset: Platt scaling (Platt, 1999), and its like for a softmax."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, logit

from pixlogit.logistic.solve import solve
from pixlogit.model.calibration import probabilities
from pixlogit.support.arrays import Floats, Indices

_LEAST_GAIN = 1.5  # in summed log loss. A score of pure noise gains that much one time in 24


def base_rate(y: Indices, weights: Floats | None = None) -> float:
    """Never quite 0 or 1, not even for a fold that lacks a class."""
    return float(np.clip(np.average(y, weights=weights), 0.5 / len(y), 1 - 0.5 / len(y)))


def calibrate(scores: Floats, y: Indices, weights: Floats | None = None) -> tuple[float, float]:
    """The slope and the offset, from out-of-fold scores.

    Each label is softened as if half an item of its class had been wrong (Jeffreys' prior; Platt's whole item makes
    an easy task timid), which keeps the slope finite when the scores separate perfectly. A slope below zero would
    turn the model upside down on the strength of noise, so then it is zero and every item gets the base rate.
    """
    positives = int(y.sum())
    target = np.where(y == 1, (positives + 0.5) / (positives + 1), 0.5 / (len(y) - positives + 1))
    weights = np.ones(len(y)) if weights is None else weights
    centre, spread = float(np.average(scores, weights=weights)), float(scores.std())
    # The loss is convex, so the best slope has the sign of this covariance.
    if spread < 1e-9 or (scores - centre) @ (weights * target) <= 1e-9 * spread:
        return 0.0, float(logit(base_rate(y, weights)))
    x = np.tile((scores - centre) / spread, 2)[:, None]
    fit = solve(x, np.repeat([1, 0], len(y)), np.inf, sample_weight=np.r_[weights * target, weights * (1 - target)])
    slope = max(float(fit.coef[0]), 0.0) / spread
    return slope, float(fit.intercept) - slope * centre


def slope_and_offset(scores: Floats, y: Indices, weights: Floats | None = None) -> tuple[float, float | Floats]:
    """For scores of (rows, outputs)."""
    return calibrate(scores[:, 0], y, weights) if scores.shape[1] == 1 else calibrate_softmax(scores, y, weights)[:2]


def calibrated_losses(scores: Floats, y: Indices, weights: Floats | None = None) -> Floats:
    slope, offset = slope_and_offset(scores, y, weights)
    return -np.log(probabilities(slope * scores + offset)[np.arange(len(y)), y].clip(1e-15))


class Mix(NamedTuple):
    first: float
    second: float
    loss: float


def best_mix(first: Floats, second: Floats, y: Indices) -> Mix:
    """Weights for two heads' scores. The second must earn its place, and then the first its own."""
    sizes = [float((scores - scores.mean(axis=0)).std()) or 1.0 for scores in (first, second)]

    def mix(share: float) -> Mix:
        a, b = 1 - share, share * sizes[0] / sizes[1]
        return Mix(a, b, float(calibrated_losses(a * first + b * second, y).sum()))

    def is_clearly_better(one: Mix, other: Mix) -> bool:
        return one.loss < other.loss - max(_LEAST_GAIN, 0.01 * other.loss)

    mixes = [mix(share) for share in np.linspace(0, 1, 11).tolist()]
    best = min(mixes, key=lambda one: one.loss)
    if not is_clearly_better(best, mixes[0]):
        return mixes[0]
    return best if is_clearly_better(best, mixes[-1]) or not is_clearly_better(mixes[-1], mixes[0]) else mixes[-1]


def shift_to_the_shares(scores: Floats, y: Indices, weights: Floats) -> Floats:
    """What to add to the scores so that the mean probabilities are the classes' shares: iterative scaling."""
    classes, shift = max(2, scores.shape[1]), np.zeros(scores.shape[1])
    shares = (np.bincount(y, weights, classes) + 0.5) / (weights.sum() + classes / 2)
    for _ in range(200):
        step = np.log(shares / np.average(probabilities(scores + shift), axis=0, weights=weights))
        shift += np.diff(step) if classes == 2 else step
        if np.abs(step).max() < 1e-3:
            break
    return shift


def calibrate_softmax(scores: Floats, y: Indices, weights: Floats | None = None) -> tuple[float, Floats, float]:
    """One slope, an offset for each class, and the mean loss that they reach on these out-of-fold scores.

    The labels are softened by two wrong items in all: one for each class would
    cap the probabilities far below what many easy classes deserve.
    """
    n, classes = scores.shape
    rows, softening = np.arange(n), 2 / (n + 4) / (classes - 1)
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
