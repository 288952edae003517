"""Generated problems, and checks of a fit that share no code with the solver."""

import numpy as np
from hypothesis import settings
from scipy import sparse, special

quick = settings(max_examples=25, derandomize=True, deadline=None, database=None)


def generate(n, d, seed=0, *, signal=2.0, intercept=0.3, correlation=0.3, density=1.0):
    rng = np.random.default_rng(seed)
    X = np.sqrt(1 - correlation) * rng.normal(size=(n, d)) + np.sqrt(correlation) * rng.normal(size=(n, 1))
    if density < 1:
        X *= rng.random((n, d)) < density
    scores = X @ rng.normal(size=d)
    y = (rng.random(n) < special.expit(signal * scores / (scores.std() or 1) + intercept)).astype(int)
    y[:2] = 0, 1
    return X, y


def generate_sparse(n, d, per_row, seed=0):
    rng = np.random.default_rng(seed)
    entries = rng.random(n * per_row), rng.integers(d, size=n * per_row), np.arange(n + 1) * per_row
    X = sparse.csr_array(entries, (n, d))
    return X, (rng.random(n) < special.expit(X @ rng.normal(size=d))).astype(int)


def objective(X, y, coef, intercept, C, l1_ratio=0.0, weight=1.0):
    losses = np.logaddexp(0, (1 - 2 * y) * (X @ coef + intercept))
    return np.sum(weight * losses) + ((1 - l1_ratio) / 2 * coef @ coef + l1_ratio * np.abs(coef).sum()) / C


def duality_gap(X, y, fit, C, l1_ratio=0.0, weight=1.0, fit_intercept=True):
    """A proven bound on how far the objective is above its minimum, as a share of the objective."""
    sign = 2 * y - 1
    weight = np.broadcast_to(weight, len(y))
    dual = special.expit(-sign * (X @ fit.coef + fit.intercept))
    if fit_intercept:  # A dual point must balance the classes.
        totals = np.bincount(y, weight * dual)
        dual *= (totals.min() / totals)[y]
    pull = np.abs((weight * dual * sign) @ X)
    l1 = l1_ratio / C
    l2 = (1 - l1_ratio) / C
    if l2:
        conjugate = np.sum(np.maximum(pull - l1, 0) ** 2) / (2 * l2)
    else:
        dual = dual * min(1, l1 / pull.max(initial=l1))
        conjugate = 0
    bound = weight @ (special.entr(dual) - special.xlog1py(1 - dual, -dual)) - conjugate
    return 1 - bound / objective(X, y, fit.coef, fit.intercept, C, l1_ratio, weight)
