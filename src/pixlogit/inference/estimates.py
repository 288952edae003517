"""The statistician's fit: estimates with no penalty, standard errors, profile intervals and tests."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import linalg, sparse, special
from threadpoolctl import threadpool_limits

from pixlogit.core.redundancy import redundant_columns
from pixlogit.inference.information import Basis
from pixlogit.inference.likelihood import Likelihood, Point, Sample, Step
from pixlogit.inference.profile import Profile
from pixlogit.inference.separation import Separation, find_separation
from pixlogit.inference.term_tests import likelihood_ratio, test_terms, wald
from pixlogit.support.parallel import map_threads
from pixlogit.support.progress import track

FEW_CLUSTERS = 30


@dataclass(frozen=True)
class Inference:
    kept: np.ndarray  # the columns of X that have a row in `table`
    redundant: dict[int, list[int]]  # the others, each with the columns that it is made of
    table: np.ndarray  # estimate, standard error, low, high, p-value
    covariance: np.ndarray
    tests: dict[int, tuple[float, int, float]]  # see `test_terms`
    deviance: float  # minus twice the log likelihood of the cases
    null_deviance: float
    firth: bool
    separation: Separation | None
    error_df: float  # the degrees of freedom of the standard errors


def infer(
    X: np.ndarray,
    sample: Sample,
    groups: np.ndarray,
    firth: bool = False,
    terms: Sequence[frozenset[str]] = (),
    clusters: np.ndarray | None = None,
) -> Inference:
    """Fit by maximum likelihood, or by Firth's method if asked to or if the classes are separated.

    `groups` is as for `find_separation`; if it starts with -1, the first column of X is the intercept.
    With `clusters`, the errors are Liang and Zeger's sandwich, and all intervals and tests are Wald's.
    Raises LinAlgError if no maximum is found.
    """
    intercept = groups[0] == -1
    error_df = _error_df(clusters)
    X, to_user = _standardised(X, intercept)
    redundant = redundant_columns(X)
    kept = np.delete(np.arange(X.shape[1]), list(redundant))
    X = X[:, kept]
    to_user = to_user[np.ix_(kept, kept)]

    # The matrices are small and the fits many, so threads serve better across fits than inside one.
    with threadpool_limits(1):
        separation = find_separation(X, sample.y, groups[kept], _surely_overlapping(X, sample))
        likelihood, top = _maximise(X, sample, firth or separation is not None)
        to_coef = to_user @ likelihood.basis.to_coef
        estimates = to_coef @ top.theta
        factor = linalg.cholesky(likelihood.basis.information(top.w))
        root = linalg.solve_triangular(factor, to_coef.T, trans="T")
        if clusters is not None:
            scores = (sample.cases * (sample.y - special.expit(top.z)))[:, None] * X
            membership = sparse.csr_array((np.ones(len(X)), (clusters, np.arange(len(X)))))
            sums = membership @ scores @ likelihood.basis.to_coef
            count = len(np.unique(clusters))
            n = len(X)
            correction = count / (count - 1) * (n - 1) / max(n - len(kept), 1)  # as in statsmodels
            root = np.sqrt(correction) * sums @ linalg.solve_triangular(factor, root)
        covariance = root.T @ root
        errors = np.linalg.norm(root, axis=0)

        def row(j: int) -> list[float]:
            by_wald = wald_row(estimates[j], errors[j], error_df)
            if clusters is not None:
                return by_wald
            profile = Profile(likelihood, top, to_coef[j])
            # Wald's test is R's, but has little power near separation (Heinze and Schemper 2002).
            p = profile.p_value() if likelihood.firth else by_wald[-1]
            return [estimates[j], errors[j], profile.limit(-1), profile.limit(1), p]

        table = np.array(list(track(map_threads(row, range(len(kept))), "Profile intervals", len(kept))))
        statistic = likelihood_ratio(likelihood, top, to_coef) if clusters is None else wald(estimates, covariance)
        tests = test_terms(statistic, groups[kept], terms, error_df) if terms else {}

    deviances = -2 * top.log_likelihood, _null_deviance(sample, intercept)
    return Inference(kept, redundant, table, covariance, tests, *deviances, likelihood.firth, separation, error_df)


def _error_df(clusters: np.ndarray | None) -> float:
    """Errors from a few clusters are themselves unsure, so Student's t takes the place of the normal distribution."""
    count = np.inf if clusters is None else len(np.unique(clusters))
    return count - 1 if count < FEW_CLUSTERS else np.inf


def wald_row(value: float, error: float, error_df: float) -> list[float]:
    """A row of `Inference.table`, from the standard error alone."""
    margin = special.stdtrit(error_df, 0.975) * error
    return [value, error, value - margin, value + margin, 2 * special.stdtr(error_df, -abs(value) / error)]


def _null_deviance(sample: Sample, intercept: bool) -> float:
    if intercept:
        return -2 * _maximise(np.ones((len(sample.y), 1)), sample, False)[1].log_likelihood
    return 2 * float(sample.cases @ np.logaddexp(0, (1 - 2 * sample.y) * sample.offset))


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
    X[:, constant] = 0
    scale[constant] = 1
    X /= scale
    to_user = np.diag(1 / scale)
    to_user[0] -= centre / scale
    return X, to_user


def _surely_overlapping(X: np.ndarray, sample: Sample) -> np.ndarray | None:
    """Newton's method drives the residual of a separated row to zero as fast as the gain that is left."""

    def flat(step: Step) -> bool:
        return step.gain < 1e-8

    likelihood = Likelihood(Basis(X, np.full(len(X), 0.25)), replace(sample, cases=np.ones(len(X))), firth=False)
    step = likelihood.climb(_start(likelihood, np.zeros(X.shape[1])), flat)
    return np.abs(sample.y - special.expit(step.point.z)) > 1e-4 if flat(step) else None


def _maximise(X: np.ndarray, sample: Sample, firth: bool) -> tuple[Likelihood, Point]:
    """Fits at least twice: the weights of the first fit give the basis in which the next one is accurate."""

    def converged(step: Step) -> bool:
        # Judged by the scores, since the gain is tiny for many steps while an outlier's weight dies away.
        change = likelihood.basis.scores(step.change)
        return bool((np.abs(change) < 1e-9 * (1 + np.abs(step.point.z))).all())

    coef = np.zeros(X.shape[1])
    w = sample.cases / 4
    for attempt in range(5):
        likelihood = Likelihood(Basis(X, w), sample, firth)
        to_coef = likelihood.basis.to_coef
        step = likelihood.climb(_start(likelihood, np.linalg.solve(to_coef, coef)), converged)
        if attempt and (converged(step) or step.gain < 1e-14):
            return likelihood, step.point
        coef = to_coef @ step.point.theta
        w = step.point.w
    raise np.linalg.LinAlgError("Newton's method did not converge")


def _start(likelihood: Likelihood, theta: np.ndarray) -> Point:
    if (point := likelihood.at(theta)) is None:
        raise np.linalg.LinAlgError("the information matrix is singular")
    return point
