"""The solver benchmark's problems, and the objective by which every solver's answer is judged."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from common import photo_features, photo_set
from scipy import sparse, special
from sklearn.model_selection import StratifiedKFold


@dataclass(frozen=True)
class Problem:
    X: object
    y: np.ndarray
    Cs: tuple = (1.0,)
    l1_ratio: float = 0.0
    folds: list | None = None

    def objectives(self, thetas):
        """One value for each fold and C. `thetas` is folds x Cs x (coefficients, then the intercept)."""
        thetas = np.asarray(thetas, dtype=float).reshape(-1, len(self.Cs), self.X.shape[1] + 1)
        values = []
        for (train, _), path in zip(self.folds or [(slice(None), None)], thetas, strict=True):
            for C, theta in zip(self.Cs, path, strict=True):
                coef = theta[:-1]
                margin = ((self.X @ coef + theta[-1]) * (2 * self.y - 1))[train]
                penalty = (1 - self.l1_ratio) / 2 * coef @ coef + self.l1_ratio * np.abs(coef).sum()
                values.append(C * np.logaddexp(0, -margin).sum() + penalty)
        return np.array(values)


def labels(rng, scores, intercept=0.0):
    """Drawn from a logistic model whose scores have a standard deviation of 2."""
    scores = 2 * (scores - scores.mean()) / scores.std() + intercept
    return (rng.random(len(scores)) < special.expit(scores)).astype(int)


def correlated(rng, n, d, neighbours):
    """Unit columns, where columns k apart have a correlation of `neighbours` to the power of k."""
    lags = np.abs(np.subtract.outer(np.arange(d), np.arange(d)))
    return rng.standard_normal((n, d)) @ np.linalg.cholesky(neighbours**lags).T


def tall(n=1_000_000, neighbours=0.5, intercept=0.0):
    rng = np.random.default_rng(0)
    X = correlated(rng, n, 50, neighbours)
    return Problem(X, labels(rng, X @ rng.standard_normal(50), intercept))


def unscaled():
    problem = tall()
    rng = np.random.default_rng(1)
    return Problem((problem.X + rng.normal(0, 3, 50)) * np.logspace(-2, 3, 50), problem.y)


def rare():
    """About one row in a thousand is a "yes", and these come last. One column is non-zero in three rows."""
    problem = tall(intercept=-9.0)
    order = np.argsort(problem.y, kind="stable")
    X = problem.X[order]
    X[:, -1] = 0
    X[[400_000, 700_000, -5], -1] = 1
    return Problem(X, problem.y[order])


def wide():
    rng = np.random.default_rng(0)
    X = correlated(rng, 100_000, 384, 0.9)
    return Problem(X, labels(rng, X @ rng.standard_normal(384)))


def few_true(rng, d):
    return rng.standard_normal(d) * (rng.random(d) < 0.1)


def scattered(C=1.0, l1_ratio=0.0, skew=0.0):
    """50 entries a row. With a `skew`, columns are as unevenly used as words are, and entries positive."""
    rng = np.random.default_rng(0)
    n = 200_000
    d = 50_000
    use = (np.arange(d) + 10.0) ** -skew
    columns = rng.choice(d, 50 * n, p=use / use.sum()).astype(np.int32)
    values = rng.random(50 * n) if skew else rng.standard_normal(50 * n)
    X = sparse.csr_matrix((values, columns, np.arange(0, 50 * n + 1, 50)), (n, d))
    X.sum_duplicates()
    return Problem(X, labels(rng, X @ few_true(rng, d)), (C,), l1_ratio)


def dense_lasso(C):
    rng = np.random.default_rng(0)
    X = correlated(rng, 50_000, 500, 0.5)
    return Problem(X, labels(rng, X @ few_true(rng, 500)), (C,), 1.0)


def photos(name, weakest):
    X, y = photo_features(photo_set(name))
    X = np.asarray(X, dtype=float)
    y = (np.asarray(y) == max(y)).astype(int)
    folds = list(StratifiedKFold(5, shuffle=True, random_state=0).split(X, y))
    return Problem((X - X.mean(0)) / X.std(0), y, tuple(np.geomspace(1e-4, weakest, 10)), folds=folds)


# The problem, and the target for the fastest peer's time over ours.
PROBLEMS = {
    "tall": (tall, 4),
    "tall-independent": (partial(tall, neighbours=0.0), 4),
    "tall-unscaled": (unscaled, 4),
    "correlated": (wide, 3),
    "rare": (rare, 3),
    "hotdog": (partial(photos, "hotdog", 1e4), 3),
    "elpv": (partial(photos, "elpv", 1e4), 3),
    "hotdog-strong": (partial(photos, "hotdog", 1), 3),
    "elpv-strong": (partial(photos, "elpv", 1), 3),
    "sparse": (scattered, 1),
    "sparse-skewed": (partial(scattered, skew=1.0), 1),
    "lasso": (partial(dense_lasso, 0.01), 0.5),
    "lasso-weak": (partial(dense_lasso, 1.0), 0.5),
    "lasso-sparse": (partial(scattered, 0.1, 1.0), 0.5),
    "lasso-sparse-weak": (partial(scattered, 1.0, 1.0), 0.5),
    "lasso-sparse-skewed": (partial(scattered, 1.0, 1.0, 1.0), 0.5),
}
