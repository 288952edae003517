"""The principal components of patches' tokens."""

import numpy as np
from scipy.linalg import eigh

from pixlogit.logistic.threads import own_threads
from pixlogit.support.arrays import Floats
from pixlogit.support.parallel import map_threads


def principal_components(X: Floats, count: int) -> tuple[Floats, Floats]:
    """Of a centred X: the largest variances, and their (width, count) axes."""
    width = X.shape[1]
    with own_threads():  # NumPy's BLAS threads would spin beside SciPy's
        covariance = np.sum([*map_threads(lambda half: half.T @ half, np.array_split(X, 2))], axis=0) / len(X)
        variances, axes = eigh(covariance, subset_by_index=(max(width - count, 0), width - 1))
    return variances.clip(0), axes
