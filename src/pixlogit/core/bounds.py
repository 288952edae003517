"""Confidence bounds that respect groups, and that do not shrink to nothing at a perfect score."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaincinv, gammaincinv, ndtri, stdtrit

from pixlogit.support.arrays import Floats, Indices


def _mean(values: Floats, weights: Floats, groups: Indices) -> tuple[float, float, Floats]:
    """The weighted mean, its variance with groups as the independent units, and each group's share of weight."""
    mean = float(np.average(values, weights=weights))
    weights = weights / weights.sum()
    shares = np.bincount(groups, weights).astype(float)
    residuals = np.bincount(groups, weights * (values - mean))[shares > 0]
    shares = shares[shares > 0]
    # A large group pulls the mean toward itself, which hides part of its residual.
    return mean, float(np.sum(residuals**2 / np.maximum(1 - shares, 1e-9))), shares


def effective_count(weights: NDArray[Any]) -> float:
    """Kish's: how many equal weights would give a mean as steady as these do."""
    return float(weights.sum() ** 2 / np.sum(weights**2))


def widening(independent: float, tail: float) -> float:
    """How much a variance must grow when it was estimated from few groups: (t / z) squared."""
    return float(stdtrit(max(independent - 1, 1), tail) / ndtri(tail)) ** 2


def effective_bounds(
    share: float, variance: float, fewest: float, most: float, tail: float = 0.025
) -> tuple[float, float, float]:
    """A share and Clopper and Pearson's bounds at its effective sample size (after Korn and Graubard, 1998).

    That size lies between `fewest`, where each group acts as one item, and `most`, where groups do not
    matter. With few hits or few misses the data cannot tell which, and it leans toward the first.
    """
    share = min(max(share, 0.0), 1.0)
    n = share * (1 - share) / variance / widening(fewest, tail) if variance > 1e-18 else fewest
    evidence = min(share, 1 - share) * fewest
    n = (evidence + 1) / (evidence / min(max(n, fewest), most) + 1 / fewest)
    hits = share * n
    misses = (1 - share) * n
    low = betaincinv(hits, misses + 1, tail) if hits > 1e-9 else 0.0
    high = betaincinv(hits + 1, misses, 1 - tail) if misses > 1e-9 else 1.0
    return share, float(low), float(high)


def share_bounds(hits: Floats, weights: Floats, groups: Indices, tail: float = 0.025) -> tuple[float, float, float]:
    share, variance, shares = _mean(hits, weights, groups)
    return effective_bounds(share, variance, effective_count(shares), effective_count(weights), tail)


def area_bounds(area: float, variance: float, stray: float) -> tuple[float, float, float]:
    """An AUC and its 95% beta bounds.

    Near 1, what is left to gain comes from a few items, and a sample often lacks the worst. So as in `loss_bounds`,
    each bound allows for one more group, which would move the area by `stray`.
    """

    def quantile(mean: float, q: float) -> float:
        size = mean * (1 - mean) / (variance + (mean - area) ** 2 + 1e-18) - 1
        return float(betaincinv(mean * size, (1 - mean) * size, q)) if size > 0 else float(round(q))

    area = min(max(area, 0.0), 1.0)
    return area, min(area, quantile(area * (1 - stray), 0.025)), max(area, quantile(area + stray * (1 - area), 0.975))


def loss_bounds(losses: Floats, weights: Floats, groups: Indices, bad: float) -> tuple[float, float, float]:
    """A mean loss and its 95% gamma bounds (after Fay and Feuer, 1997).

    Losses are skewed, and a sample often lacks the rare large ones. So the upper bound allows for one more
    group with a `bad` loss.
    """
    mean, variance, shares = _mean(losses, weights, groups)
    unseen = bad / effective_count(shares)
    variance *= widening(effective_count(shares), 0.025)

    def quantile(mean: float, variance: float, q: float) -> float:
        return float(gammaincinv(mean**2 / variance, q) * variance / mean) if variance > 1e-300 else mean

    return mean, quantile(mean, variance, 0.025), quantile(mean + unseen, variance + unseen**2, 0.975)
