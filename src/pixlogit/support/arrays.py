"""The kinds of array that the packages pass to each other."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Matrix = Any  # (items, features): a NumPy array, or SciPy CSR where most entries are zero
Indices = NDArray[np.intp]
Floats = NDArray[np.floating]
Mask = NDArray[np.bool_]
Arrays = dict[str, NDArray[Any]]

_ROWS_AT_ONCE = 8192


def product(X: Matrix, coef: Floats) -> Floats:
    """X @ coef in float64, a block of rows at a time, so that a large float32 matrix is never copied whole."""
    starts = range(0, max(X.shape[0], 1), _ROWS_AT_ONCE)
    return np.concatenate([X[start : start + _ROWS_AT_ONCE] @ coef for start in starts])
