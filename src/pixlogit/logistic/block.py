"""A block of rows, and every sum over rows that the solver needs."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from pixlogit.logistic.loss import loss_and_error, second_derivative
from pixlogit.support.arrays import Matrix

Columns = np.ndarray | slice


@dataclass(frozen=True)
class Block:
    X: Matrix  # (n, d)
    sign: np.ndarray  # (n,): +1 or -1
    weight: np.ndarray  # (n,)
    first: int = 0  # the number of its first row among all the rows

    def subset(self, kept: np.ndarray, chance: np.ndarray | float = 1.0) -> Block:
        """A copy of some rows, whose weights make up for their chance of being kept."""
        return Block(self.X[kept], self.sign[kept], self.weight[kept] / chance)

    def margin(self, theta: np.ndarray, dtype: Any = None) -> np.ndarray:
        product = self.X @ theta[:-1].astype(dtype or self.X.dtype, copy=False)
        return self.sign * (product + theta[-1])

    def curvature(self, theta: np.ndarray) -> np.ndarray:
        """Each row's weight in the Hessian."""
        return self.weight * second_derivative(self.margin(theta))

    def loss_and_gradient(self, theta: np.ndarray, dtype: Any) -> np.ndarray:
        """(d + 2,): the loss, then its gradient. The second product finds the block still in the cache."""
        with np.errstate(invalid="ignore", over="ignore"):  # the caller names the cause
            loss, error = loss_and_error(self.margin(theta, dtype))
            loss *= self.weight
            error *= self.weight
            error *= self.sign
            gradient = error.astype(dtype, copy=False) @ self.X
        return np.concatenate([[loss.sum()], -gradient, [-error.sum()]])

    def moments(self, theta: np.ndarray) -> np.ndarray:
        """(d + 1,): the Hessian's last row, which is the intercept's."""
        h = self.curvature(theta)
        return np.append(h @ self.X, h.sum())

    def gram(self, theta: np.ndarray, centre: np.ndarray, columns: Columns, dtype: Any) -> np.ndarray:
        """The sum of h * (x - centre)(x - centre)' over the rows, for some of the columns."""
        h = self.curvature(theta)
        X = self.X if isinstance(columns, slice) else self.X[:, columns]
        centre = centre[columns]
        if sparse.issparse(X):
            # Centring would fill the matrix, so the product is expanded.
            X, centre, _ = _without_offsets(X, h, centre)
            cross = np.outer(centre, h @ X - h.sum() / 2 * centre)
            return (X.T @ (sparse.diags_array(h) @ X)).toarray() - cross - cross.T
        counts = h > np.finfo(dtype).eps ** 2 * h.max()
        if not counts.all():
            X = X[counts]
            h = h[counts]
        with np.errstate(over="ignore", invalid="ignore"):  # the caller tries again in double precision
            # Centred before it is rounded, or a column such as a date would lose its digits.
            A = np.subtract(X, centre.astype(X.dtype), out=np.empty_like(X, dtype=dtype))
            A *= np.sqrt(h).astype(dtype)[:, None]
            return A.T @ A

    def gram_diagonal(self, theta: np.ndarray, centre: np.ndarray) -> np.ndarray:
        h = self.curvature(theta)
        if sparse.issparse(self.X):
            return _without_offsets(self.X, h, centre)[2]
        return h @ (self.X - centre) ** 2

    def flattening(self, then: np.ndarray, now: np.ndarray) -> float:
        """The largest factor by which a row's curvature has fallen between two points."""
        tiny = np.finfo(float).tiny ** 0.5
        return float(np.max((self.curvature(then) + tiny) / (self.curvature(now) + tiny), initial=1))

    def unusual(self, columns: np.ndarray, usual: np.ndarray) -> Matrix:
        """Where these columns differ from their usual values."""
        X = self.X[:, columns]
        return _shifted(X, usual) != 0 if sparse.issparse(X) else usual != X

    def first_non_finite(self) -> list[tuple[int, int, float]]:
        """The row, column and value, in a list that is empty if all is well."""
        if sparse.issparse(self.X):
            entries = self.X.tocoo()
            bad = np.flatnonzero(~np.isfinite(entries.data))[:1]
            places = zip(entries.row[bad], entries.col[bad], strict=True)
        else:
            places = zip(*np.argwhere(~np.isfinite(self.X))[:1].T, strict=True)
        return [(self.first + int(row), int(column), float(self.X[row, column])) for row, column in places]


def _without_offsets(X: Matrix, h: np.ndarray, centre: np.ndarray) -> tuple[Matrix, np.ndarray, np.ndarray]:
    """Centre those sparse columns whose expanded variance would cancel; they are nearly full already.

    Returns the matrix, what is left of the centre, and the sum of h * (x - centre)^2 for each column.
    """
    offset = h.sum() * centre**2
    squares = sparse.csr_array((X.data**2, X.indices, X.indptr), X.shape)
    spread = h @ squares - 2 * centre * (h @ X) + offset
    shift = centre * (spread < 1e-4 * offset)
    if not shift.any():
        return X, centre, spread
    return _without_offsets(_shifted(X, shift), h, centre - shift)


def _shifted(X: Matrix, shift: np.ndarray) -> Matrix:
    """A sparse matrix minus a row that is mostly zeros."""
    return X - sparse.csr_array(np.ones((X.shape[0], 1))) @ sparse.csr_array(shift[None, :]) if shift.any() else X
