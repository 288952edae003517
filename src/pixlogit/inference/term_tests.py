"""One test for each term of a formula, whatever its number of coefficients.

A term is tested given all others that do not contain it (type II), since a main effect means little beside its own
interaction.
"""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np
from scipy import linalg, special

from pixlogit.inference.likelihood import Likelihood, Point, Step
from pixlogit.support.parallel import map_threads

Statistic = Callable[[tuple[int, ...]], float]  # against the hypothesis that these coefficients are all zero


def test_terms(
    statistic: Statistic, groups: np.ndarray, terms: Sequence[frozenset[str]], error_df: float
) -> dict[int, tuple[float, int, float]]:
    """By term: the statistic, its degrees of freedom and the p-value. `groups` gives each coefficient's term."""
    statistic = cache(statistic)

    def test(term: int) -> tuple[float, int, float]:
        above = np.flatnonzero(
            np.isin(groups, [index for index, other in enumerate(terms) if other > terms[term]])
        ).tolist()
        columns = np.flatnonzero(groups == term).tolist()
        value = statistic(tuple(sorted(columns + above))) - (statistic(tuple(above)) if above else 0)
        return max(value, 0), len(columns), _p_value(max(value, 0), len(columns), error_df)

    present = np.unique(groups[groups >= 0]).tolist()
    return dict(zip(present, map_threads(test, present), strict=True))


def _p_value(statistic: float, df: int, error_df: float) -> float:
    """By the chi-squared distribution or, where the errors rest on a few clusters, by Hotelling's T-squared."""
    if np.isinf(error_df):
        return float(special.chdtrc(df, statistic))
    denominator_df = error_df - df + 1
    return float(special.fdtrc(df, denominator_df, statistic * denominator_df / (df * error_df)))


def wald(coef: np.ndarray, covariance: np.ndarray) -> Statistic:
    def statistic(zero: tuple[int, ...]) -> float:
        errors = np.sqrt(np.diag(covariance))[[*zero]]
        z = coef[[*zero]] / errors
        correlations = covariance[np.ix_(zero, zero)] / np.outer(errors, errors)
        # Few clusters cannot test many coefficients.
        return float(z @ np.linalg.solve(correlations, z)) if np.linalg.cond(correlations) < 1e13 else np.nan

    return statistic


def likelihood_ratio(likelihood: Likelihood, top: Point, to_coef: np.ndarray) -> Statistic:
    """With Firth's method, the penalty stays that of the whole model (Heinze and Schemper 2002)."""

    def statistic(zero: tuple[int, ...]) -> float:
        held = to_coef[[*zero]] / np.linalg.norm(to_coef[[*zero]], axis=1, keepdims=True)
        free = np.linalg.qr(held.T, mode="complete")[0][:, len(zero) :]

        def newton(point: Point, gradient: np.ndarray) -> np.ndarray:
            if not free.size:
                return 0 * gradient
            return free @ linalg.solve(free.T @ point.curvature @ free, free.T @ gradient, assume_a="sym")

        starts = (likelihood.at(newton(top, top.curvature @ top.theta)), likelihood.at(0 * top.theta))
        point: Point | None = max(filter(None, starts), key=lambda one: one.value, default=None)
        for _ in range(200):
            if point is None:
                break
            change = newton(point, point.gradient)
            if (gain := float(change @ point.gradient) / 2) < 1e-9:
                return 2 * (top.value - point.value)
            point = likelihood.search(Step(point, change, gain, 0.0, change))
        return np.nan

    return statistic
