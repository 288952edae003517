"""A design matrix in the form that makes X'WX accurate and cheap, for fits that need it hundreds of times."""

import numpy as np
from scipy import linalg, sparse

from pixlogit.core.redundancy import triangle

_SPARSE_BELOW = 0.25  # the share of a column's rows that are not zero
_ROWS_AT_ONCE = 20_000


class Basis:
    """Z = X @ to_coef, for an X of full rank. The parameters theta of Z mean coef = to_coef @ theta.

    Forming X'WX squares the condition of X, which a year beside its square would not survive, so the dense
    columns are made orthonormal under the weights `w`. The sparse ones, mostly levels, are only scaled.
    """

    def __init__(self, X: np.ndarray, w: np.ndarray) -> None:
        d = X.shape[1]
        filled = X != 0
        thin = filled.mean(axis=0) < _SPARSE_BELOW
        if np.mean(filled[:, thin].sum(axis=1) ** 2) > 2 * d:  # the pairs below would outgrow X
            thin[:] = False
        k = int((~thin).sum())
        self._k = k
        D = X[:, ~thin]
        S = sparse.csr_array(X[:, thin])
        unmix = linalg.inv(triangle(D * np.sqrt(w)[:, None]), assume_a="upper triangular") if k else np.eye(0)
        scale = 1 / np.sqrt(w @ S.power(2))
        self.to_coef = np.zeros((d, d))
        self.to_coef[~thin, :k] = unmix
        self.to_coef[thin, k:] = np.diag(scale)
        self._D = D @ unmix
        self._S = sparse.csr_array(S * scale)
        self._pairs = _row_products(self._S)  # (n, (d - k)²)

    def scores(self, theta: np.ndarray) -> np.ndarray:
        """Z @ theta."""
        return self._D @ theta[: self._k] + self._S @ theta[self._k :]

    def rows(self, index: np.ndarray) -> np.ndarray:
        """Z[index]."""
        return np.hstack([self._D[index], self._S[index].toarray()])

    def sums(self, residual: np.ndarray) -> np.ndarray:
        """Z' @ residual."""
        return np.concatenate([residual @ self._D, self._S.T @ residual])

    def information(self, w: np.ndarray) -> np.ndarray:
        """Z' diag(w) Z."""
        weighted = self._D * w[:, None]
        across = self._S.T @ weighted
        among_sparse = (self._pairs.T @ w).reshape(len(across), len(across))
        return np.block([[self._D.T @ weighted, across.T], [across, among_sparse]])

    def variances(self, covariance: np.ndarray) -> np.ndarray:
        """The diagonal of Z @ covariance @ Z'."""
        k = self._k
        mixed = self._D @ covariance[:k, :k]
        mixed += self._S @ (2 * covariance[k:, :k])
        return np.einsum("ij,ij->i", mixed, self._D) + self._pairs @ covariance[k:, k:].ravel()


def _row_products(S: sparse.csr_array) -> sparse.csr_array:
    """Row i is the outer product of row i of S with itself, flattened."""
    n, d = S.shape
    counts = np.diff(S.indptr).astype(np.int64)
    ends = np.append(0, np.cumsum(counts**2))
    row = np.repeat(np.arange(n), counts**2)
    left, right = S.indptr[row] + np.stack(np.divmod(np.arange(ends[-1]) - ends[row], counts[row]))
    cells = S.indices[left] * d + S.indices[right]
    return sparse.csr_array((S.data[left] * S.data[right], cells, ends), shape=(n, d * d))
