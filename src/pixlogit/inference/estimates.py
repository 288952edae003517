"""The statistician's fit: estimates with no penalty, standard errors, profile intervals and tests."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, special
from threadpoolctl import threadpool_limits

from pixlogit.inference.information import Basis
from pixlogit.inference.likelihood import Likelihood, Point, Step
from pixlogit.inference.profile import Profile
from pixlogit.inference.redundancy import redundant_columns
from pixlogit.inference.separation import Separation, find_separation
from pixlogit.support.parallel import map_threads
from pixlogit.support.progress import track


@dataclass(frozen=True)
class Inference:
    kept: np.ndarray  # the columns of X that have a row in `table`
    redundant: dict[int, list[int]]  # the others, each with the columns that it is made of
    table: np.ndarray  # estimate, standard error, low, high, p-value
    deviance: float
    null_deviance: float
    firth: bool
    separation: Separation | None


def infer(X: np.ndarray, y: np.ndarray, groups: np.ndarray, firth: bool = False) -> Inference:
    """Fit by maximum likelihood, or by Firth's method if asked to or if the classes are separated.

    `groups` is as for `find_separation`; if it starts with -1, the first column of X is the intercept.
    Raises LinAlgError if no maximum is found.
    """
    intercept = groups[0] == -1
    X, to_user = _standardised(X, intercept)
    redundant = redundant_columns(X)
    kept = np.delete(np.arange(X.shape[1]), list(redundant))
    X, to_user = X[:, kept], to_user[np.ix_(kept, kept)]

    # The matrices are small and the fits many, so threads serve better across fits than inside one.
    with threadpool_limits(1):
        separation = find_separation(X, y, groups[kept], _surely_overlapping(X, y))
        likelihood, top = _maximise(X, y, firth or separation is not None)
        to_coef = to_user @ likelihood.basis.to_coef
        estimates = to_coef @ top.theta
        factor = linalg.cholesky(likelihood.basis.information(top.w))
        errors = np.linalg.norm(linalg.solve_triangular(factor, to_coef.T, trans="T"), axis=0)

        def row(j: int) -> list[float]:
            profile = Profile(likelihood, top, to_coef[j])
            # Wald's test is R's, but has little power near separation (Heinze and Schemper 2002).
            p = profile.p_value() if likelihood.firth else 2 * special.ndtr(-abs(estimates[j]) / errors[j])
            return [estimates[j], errors[j], profile.limit(-1), profile.limit(1), p]

        table = np.array(list(track(map_threads(row, range(len(kept))), "Profile intervals", len(kept))))

    rate = y.mean() if intercept else 0.5
    null_deviance = -2 * float(y.sum() * np.log(rate) + (len(y) - y.sum()) * np.log1p(-rate))
    return Inference(kept, redundant, table, -2 * top.log_likelihood, null_deviance, likelihood.firth, separation)


def _standardised(X: np.ndarray, intercept: bool) -> tuple[np.ndarray, np.ndarray]:
    """Columns near zero and at most 1 in size, and the matrix that gives coefficients in the old units.

    The median, unlike the mean, keeps a sparse column sparse and ignores an outlier.
    """
    centre = np.zeros(X.shape[1])
    if intercept:
        centre[1:] = [np.quantile(column, 0.5, method="lower") for column in X.T[1:]]
    X = X - centre
    scale = np.maximum(X.max(axis=0), -X.min(axis=0))
    constant = scale <= 1e-14 * np.abs(centre)  # but for rounding, as 0.3 beside 0.1 + 0.2
    X[:, constant], scale[constant] = 0, 1
    X /= scale
    to_user = np.diag(1 / scale)
    to_user[0] -= centre / scale
    return X, to_user


def _surely_overlapping(X: np.ndarray, y: np.ndarray) -> np.ndarray | None:
    """Newton's method drives the residual of a separated row to zero as fast as the gain that is left."""

    def flat(step: Step) -> bool:
        return step.gain < 1e-8

    likelihood = Likelihood(Basis(X, np.full(len(y), 0.25)), y, firth=False)
    step = likelihood.climb(_start(likelihood, np.zeros(X.shape[1])), flat)
    return np.abs(y - special.expit(step.point.z)) > 1e-4 if flat(step) else None


def _maximise(X: np.ndarray, y: np.ndarray, firth: bool) -> tuple[Likelihood, Point]:
    """Fits at least twice: the weights of the first fit give the basis in which the next one is accurate."""

    def converged(step: Step) -> bool:
        # Judged by the scores, since the gain is tiny for many steps while an outlier's weight dies away.
        change = likelihood.basis.scores(step.change)
        return bool((np.abs(change) < 1e-9 * (1 + np.abs(step.point.z))).all())

    coef, w = np.zeros(X.shape[1]), np.full(len(y), 0.25)
    for attempt in range(5):
        likelihood = Likelihood(Basis(X, w), y, firth)
        to_coef = likelihood.basis.to_coef
        step = likelihood.climb(_start(likelihood, np.linalg.solve(to_coef, coef)), converged)
        if attempt and (converged(step) or step.gain < 1e-14):
            return likelihood, step.point
        coef, w = to_coef @ step.point.theta, step.point.w
    raise np.linalg.LinAlgError("Newton's method did not converge")


def _start(likelihood: Likelihood, theta: np.ndarray) -> Point:
    if (point := likelihood.at(theta)) is None:
        raise np.linalg.LinAlgError("the information matrix is singular")
    return point
