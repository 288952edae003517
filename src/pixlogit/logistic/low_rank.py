"""The ridge Hessian in terms of the rows that matter to it, for when those are fewer than the columns.

    (l2 I + A'A)^-1 = (I - A' (l2 I + A A')^-1 A) / l2      (Woodbury)

A row of A is sqrt(h) * (x - centre). A row matters if its squared length is comparable with l2. Under a
strong penalty few do, and under a weak one only those near the boundary, so even a square problem usually
has a small A.
"""

from __future__ import annotations

import numpy as np
from scipy import linalg

from pixlogit.logistic.hessian import Centring, cholesky_solve
from pixlogit.logistic.rows import Rows

# A row is kept with a chance of this times its squared length over l2.
OVERSAMPLING = 1.5
# The subtraction above loses as many digits as the Hessian's trace has more than l2.
SINGLE_RANGE = 5e4
DOUBLE_RANGE = 1e11


class LowRank:
    """Made in two stages, so that the caller can count the rows before it pays for `factorise`."""

    columns = slice(None)

    @np.errstate(over="ignore", invalid="ignore")  # An overflow leaves the result unusable.
    def __init__(self, rows: Rows, theta: np.ndarray, l2: float, fit_intercept: bool, exactly: bool) -> None:
        X = rows.X
        self.theta = theta
        h = rows.whole.curvature(theta)
        mass = max(h.sum(), 1e-300)
        centre = ((h / mass).astype(X.dtype) @ X) * fit_intercept
        self.centring = Centring(centre.astype(float), mass)
        if "lengths" not in rows.memo:
            rows.memo["lengths"] = np.einsum("ij,ij->i", X, X, dtype=float)
        lengths = rows.memo["lengths"]
        offset = self.centring.centre @ self.centring.centre
        # Rounding must not make a row far from the origin look close to the centre.
        size = h * (np.abs(lengths - 2 * (X @ centre) + offset) + 8 * np.finfo(X.dtype).eps * lengths) / l2
        chance = np.minimum(1, np.ceil(size) if exactly else OVERSAMPLING * size)
        # Systematic sampling: a row is kept when the running total of the chances passes a whole number.
        self.kept = np.flatnonzero(np.diff(np.floor(np.cumsum(chance) + 0.5), prepend=0))
        self._rows = rows
        self._h = h[self.kept] / chance[self.kept]
        self.range = size.sum()
        self._offset = mass * offset / l2
        single = self.range < SINGLE_RANGE and lengths.max() < 1e30 and not exactly
        self._dtype = np.float32 if single else np.float64

    @property
    def usable(self) -> bool:
        return len(self.kept) < self._rows.d and self.range < DOUBLE_RANGE

    def factorise(self, l2: float) -> None:
        self._block = self._rows.whole.subset(self.kept)
        # Divided by sqrt(l2), so that its entries are moderate whatever the units.
        A = np.subtract(self._block.X, self.centring.centre, out=np.empty(self._block.X.shape, self._dtype))
        A *= np.sqrt(self._h / l2).astype(self._dtype)[:, None]
        inner = A @ A.T
        inner.flat[:: len(A) + 1] += 1
        self._A = A
        self._factor = linalg.cho_factor(inner.T, True, True, check_finite=False)[0]

    def solve(self, vector: np.ndarray, l2: float) -> np.ndarray:
        A = self._A
        coef = vector[:-1] / l2
        if len(A):
            coef -= cholesky_solve(self._factor, A @ coef.astype(A.dtype)).astype(A.dtype) @ A
        return np.append(coef, vector[-1] / self.centring.mass)

    def magnifies_rounding(self, l2: float) -> bool:
        return self.range > 1e8 or self._offset > 1e3 * (1 + self.range)

    def overstatement(self, theta: np.ndarray) -> float:
        return 1.0 if theta is self.theta else self._block.flattening(self.theta, theta)
