"""Estimates of the loss's Hessian, X' diag(h) X: as a matrix, or its diagonal alone.

Both work in centred coordinates, (coef, intercept + centre . coef), where centre is the mean row under
the weights h. There the intercept is uncoupled from the coefficients, and a column's offset is harmless.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from pixlogit.logistic.block import Columns
from pixlogit.logistic.rows import Rows

# Single precision halves the cost of a matrix, and serves while the least eigenvalue is above this.
SINGLE_RESOLVES = 2e-5
FLOPS_WORTH_SINGLE = 1e7
# Added to a unit diagonal, so that collinear columns can be factorised without a penalty.
DAMPING = 1e-13


@dataclass(frozen=True)
class Centring:
    centre: np.ndarray  # (d,): zeros in a model without an intercept
    mass: float  # the sum of h, which is the intercept's curvature

    @classmethod
    def of(cls, rows: Rows, theta: np.ndarray, fit_intercept: bool) -> Centring:
        moments = rows.total(lambda block: block.moments(theta))
        mass = max(moments[-1], 1e-300)
        return cls(moments[:-1] / mass * fit_intercept, mass)

    def gradient(self, gradient: np.ndarray) -> np.ndarray:
        return np.append(gradient[:-1] - gradient[-1] * self.centre, gradient[-1])

    def step(self, step: np.ndarray) -> np.ndarray:
        return np.append(step[:-1], step[-1] + self.centre @ step[:-1])

    def uncentred_step(self, step: np.ndarray) -> np.ndarray:
        return np.append(step[:-1], step[-1] - self.centre @ step[:-1])

    def pin_constants(self, diagonal: np.ndarray, columns: Columns) -> np.ndarray:
        """A constant column's curvature and gradient are rounding errors: never divide the two."""
        offset = self.mass * self.centre[columns] ** 2
        return np.where(diagonal <= 1e-26 * offset, 1e-12 * offset, diagonal)


class Diagonal:
    columns = slice(None)

    def __init__(self, rows: Rows, theta: np.ndarray, centring: Centring) -> None:
        self.centring = centring
        diagonal = rows.total(lambda block: block.gram_diagonal(theta, centring.centre))
        self.diagonal = centring.pin_constants(diagonal, self.columns)

    def solve(self, vector: np.ndarray, l2: float) -> np.ndarray:
        diagonal = np.append(self.diagonal + l2, self.centring.mass)
        return np.divide(vector, diagonal, out=np.zeros_like(vector), where=diagonal > 0)

    def magnifies_rounding(self, l2: float) -> bool:
        return bool((self.centring.mass * self.centring.centre**2 > 1e3 * (self.diagonal + l2)).any())


class Gram:
    """The matrix leaves out the penalty, so one serves a whole stretch of the penalty path."""

    def __init__(self, rows: Rows, theta: np.ndarray, centring: Centring, columns: Columns, double: bool) -> None:
        self.rows = rows
        self.theta = theta
        self.centring = centring
        self.columns = columns
        width = len(centring.centre[columns])
        small = rows.n * width**2 < FLOPS_WORTH_SINGLE
        self._sum(np.float64 if double or small or rows.is_sparse else np.float32)

    @property
    def double(self) -> bool:
        return self.matrix.dtype == np.float64

    def _sum(self, dtype: type) -> None:
        theta = self.theta
        centre = self.centring.centre
        columns = self.columns
        self.matrix = self.rows.total(lambda block: block.gram(theta, centre, columns, dtype))
        self.diagonal = self.centring.pin_constants(self.matrix.diagonal(), columns)
        self._l2: float | None = None

    def scaled(self, l2: float) -> tuple[np.ndarray, np.ndarray]:
        """The Hessian with its penalty, scaled on both sides to a unit diagonal, and that scale."""
        diagonal = self.diagonal + l2
        scale = np.where(diagonal > 0, diagonal, 1) ** -0.5
        rounded = scale.astype(self.matrix.dtype)
        matrix = self.matrix * rounded
        matrix *= rounded[:, None]
        np.fill_diagonal(matrix, 1)
        return matrix, scale

    def factorise(self, l2: float) -> None:
        """Find the Cholesky factor, summing the matrix again in double precision if it needs that."""
        if l2 == self._l2:
            return
        if not self.double and not self._factorise_single(l2):
            self._sum(np.float64)
        if self.double:
            matrix, self._scale = self.scaled(l2)
            self._factor = damped_cholesky(matrix)
        self._l2 = l2

    def _factorise_single(self, l2: float) -> bool:
        if not (self.diagonal.min() + l2 > 1e-25 and self.diagonal.max() + l2 < 1e30):
            return False
        matrix, self._scale = self.scaled(l2)
        self._factor, failed = linalg.lapack.spotrf(matrix.T, lower=True, overwrite_a=True, clean=False)
        return not failed and self._resolves(l2, SINGLE_RESOLVES)

    def _resolves(self, l2: float, least: float) -> bool:
        """Whether no eigenvalue is under `least`: by the penalty alone, or else by inverse iteration."""
        if l2 > least * self.diagonal.max():
            return True
        vector = np.sin(np.arange(1.0, len(self.diagonal) + 1) ** 2)
        for _ in range(3):
            vector = cholesky_solve(self._factor, vector / np.linalg.norm(vector))
        return bool(np.linalg.norm(vector) * least < 1)

    def magnifies_rounding(self, l2: float) -> bool:
        """Whether gradients in single precision would be too rough for this Hessian."""
        self.factorise(l2)
        offset = self.centring.mass * self.centring.centre[self.columns] ** 2
        return bool((offset > 1e3 * (self.diagonal + l2)).any()) or not self._resolves(l2, 1e-9)

    def solve(self, vector: np.ndarray, l2: float) -> np.ndarray:
        self.factorise(l2)
        coef = self._scale * cholesky_solve(self._factor, self._scale * vector[:-1])
        return np.append(coef, vector[-1] / self.centring.mass)

    def overstatement(self, theta: np.ndarray) -> float:
        """In no direction does the matrix exceed its rows' Hessian at theta by more than this factor."""
        then = self.theta
        if theta is then:
            return 1.0
        return self.rows.total(lambda block: block.flattening(then, theta), max)


def damped_cholesky(matrix: np.ndarray) -> np.ndarray:
    """The lower factor of a matrix with a diagonal near one, which may be singular."""
    for damping in (DAMPING * 100**k for k in range(8)):
        damped = matrix.copy()
        damped.flat[:: len(matrix) + 1] += damping
        factor, failed = linalg.lapack.dpotrf(damped.T, lower=True, overwrite_a=True, clean=False)
        if not failed:
            return factor
    raise FloatingPointError("the Hessian is not finite")


def cholesky_solve(factor: np.ndarray, vector: np.ndarray) -> np.ndarray:
    # LAPACK's potrs is made for many right-hand sides, and takes nearly three times as long for one.
    trsv = linalg.blas.dtrsv if factor.dtype == np.float64 else linalg.blas.strsv
    return trsv(factor, trsv(factor, vector, lower=True), lower=True, trans=True).astype(float)
