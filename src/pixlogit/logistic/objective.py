"""The function to minimise. With theta = (coef, intercept):

    F(theta) = sum_i weight_i * loss(margin_i) + l2 / 2 * |coef|^2 + l1 * |coef|_1
    l2 = (1 - l1_ratio) / C,  l1 = l1_ratio / C

This is scikit-learn's objective divided by C. The loss is a sum, not a mean. The intercept is not
penalised; a model without one keeps it at zero.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from pixlogit.logistic.rows import Rows


@dataclass(frozen=True)
class Point:
    theta: np.ndarray  # (d + 1,)
    value: float
    gradient: np.ndarray  # (d + 1,): of all but the l1 term, which has none at zero


@dataclass(frozen=True)
class Objective:
    rows: Rows
    l2: float
    l1: float
    fit_intercept: bool
    dtype: Any  # of the products with X; all else is in double precision

    @classmethod
    def of(cls, rows: Rows, C: float, l1_ratio: float, fit_intercept: bool) -> Objective:
        return cls(rows, (1 - l1_ratio) / C, l1_ratio / C, fit_intercept, rows.X.dtype)

    @property
    def penalised(self) -> bool:
        return self.l2 > 0 or self.l1 > 0

    def at(self, theta: np.ndarray) -> Point:
        coef = theta[:-1]
        dtype = self.dtype
        sums = self.rows.total(lambda block: block.loss_and_gradient(theta, dtype))
        value = sums[0] + self.l2 / 2 * (coef @ coef) + self.l1 * np.abs(coef).sum()
        gradient = sums[1:]
        gradient[:-1] += self.l2 * coef
        gradient[-1] *= self.fit_intercept
        return Point(theta, float(value), gradient)

    def first_order_change(self, gradient: np.ndarray, theta: np.ndarray, to: np.ndarray) -> float:
        """The change in F if its smooth part had this gradient all the way."""
        change = gradient @ (to - theta)
        return float(change + self.l1 * (np.abs(to[:-1]) - np.abs(theta[:-1])).sum() if self.l1 else change)

    def null_model(self) -> tuple[np.ndarray, float]:
        """The best theta that ignores X, and its value."""
        no, yes = self.rows.class_totals
        theta = np.zeros(self.rows.d + 1)
        if self.fit_intercept:
            theta[-1] = np.log(yes / no)
        return theta, yes * np.logaddexp(0, -theta[-1]) + no * np.logaddexp(0, theta[-1])


def steepest_slope(gradient: np.ndarray, coef: np.ndarray, l1: float) -> np.ndarray:
    """The smallest subgradient once the l1 term is added. It is zero exactly at the optimum."""
    if not l1:
        return gradient
    return np.where(coef == 0, gradient - np.clip(gradient, -l1, l1), gradient + l1 * np.sign(coef))
