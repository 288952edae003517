"""Columns that add nothing to those before them."""

import numpy as np

_ROWS_AT_ONCE = 20_000

_TOLERANCE = 1e-7  # of a column's length, as in R's `lm`


def redundant_columns(X: np.ndarray) -> dict[int, list[int]]:
    """Each column that is a linear combination of earlier ones, with those that it is made of."""
    R = triangle(X)
    lengths = np.linalg.norm(R, axis=0)
    R = R / np.where(lengths > 0, lengths, 1)
    kept: list[int] = []
    redundant = []
    Q = np.empty_like(R)
    for j, rest in enumerate(R.T):
        for _ in range(2):  # Gram-Schmidt loses orthogonality unless it is done twice
            rest = rest - Q[:, : len(kept)] @ (rest @ Q[:, : len(kept)])
        if np.linalg.norm(rest) > _TOLERANCE:
            Q[:, len(kept)] = rest / np.linalg.norm(rest)
            kept.append(j)
        else:
            redundant.append(j)
    recipes = np.linalg.lstsq(R[:, kept], R[:, redundant])[0].T
    return {
        j: [kept[i] for i in np.flatnonzero(np.abs(config) > 10 * _TOLERANCE)]
        for j, config in zip(redundant, recipes, strict=True)
    }


def triangle(X: np.ndarray) -> np.ndarray:
    """R of X = QR: at most d rows, whose columns have the lengths and angles of those of X."""
    R = X[:0]
    for start in range(0, len(X), _ROWS_AT_ONCE):
        R = np.asarray(np.linalg.qr(np.vstack([R, X[start : start + _ROWS_AT_ONCE]]), mode="r"))
    return R
