"""Functions of scores that cannot overflow. They need no SciPy, which takes long to load."""

import numpy as np

from pixlogit.support.arrays import Floats


def sigmoid(z: Floats | float) -> Floats:
    return np.exp(-np.logaddexp(0, -np.asarray(z, float)))


def softmax(z: Floats) -> Floats:
    """Of each row."""
    odds = np.exp(z - z.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


def log_mean_exp(z: Floats) -> Floats:
    """Of each column. It lies between the column's mean and its maximum."""
    z = z.astype(np.float64)
    top = z.max(axis=0)
    return top + np.log(np.exp(z - top).mean(axis=0))
