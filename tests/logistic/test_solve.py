"""The solver finds the optimum by each of its methods, and says when it has not."""

import os
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from logistic.problems import duality_gap, generate, generate_sparse, objective, quick
from numpy.testing import assert_allclose
from scipy import sparse, special
from sklearn import linear_model
from threadpoolctl import threadpool_info, threadpool_limits

from pixlogit import PixlogitError
from pixlogit.logistic import costs
from pixlogit.logistic.fit import Fit, Status
from pixlogit.logistic.solve import solve

pytestmark = pytest.mark.usefixtures("two_threads")

seeds = st.integers(0, 9999)
shapes = st.sampled_from([(8, 1), (60, 5), (300, 20), (15, 40), (30, 150)])
strengths = st.sampled_from([0.01, 1.0, 100.0])
l1_ratios = st.sampled_from([0.0, 0.5, 1.0])
unique_l1_ratios = st.sampled_from([0.0, 0.5])  # The lasso's optimum need not be unique.


def reference(X, y, C, **options):
    model = linear_model.LogisticRegression(C=C, solver="newton-cholesky", tol=1e-13, **options).fit(X, y)
    return np.append(model.coef_, model.intercept_)


def newton_step(X, y, fit, C):
    """Near the optimum, this is the distance to it."""
    A = np.column_stack([X, np.ones(len(y))])
    l2 = np.append(np.full(X.shape[1], 1 / C), 0)
    p = special.expit(A @ fit.theta)
    return np.linalg.solve((A.T * (p * (1 - p))) @ A + np.diag(l2), (p - y) @ A + l2 * fit.theta)


@quick
@given(seeds, shapes, strengths, l1_ratios, st.booleans())
def test_optimality_conditions(seed, shape, C, l1_ratio, fit_intercept):
    X, y = generate(*shape, seed)
    fit = solve(X, y, C, l1_ratio=l1_ratio, fit_intercept=fit_intercept)
    residual = C * (special.expit(X @ fit.coef + fit.intercept) - y)
    slope = residual @ X + (1 - l1_ratio) * fit.coef
    zero = fit.coef == 0
    assert fit.status is Status.CONVERGED
    assert_allclose(slope[~zero], -l1_ratio * np.sign(fit.coef[~zero]), atol=1e-5)
    assert (np.abs(slope[zero]) <= l1_ratio + 1e-5).all()
    assert abs(residual.sum()) < 1e-5 if fit_intercept else fit.intercept == 0


@quick
@given(seeds, shapes, strengths, unique_l1_ratios)
def test_equivalent_problems_have_one_fit(seed, shape, C, l1_ratio):
    rng = np.random.default_rng(seed)
    X, y = generate(*shape, seed, density=0.5)
    counts = np.append([1, 2], rng.integers(5, size=len(y) - 2))
    order = rng.permutation(len(y))

    def theta(X, y, weight, C=C):
        return solve(X, y, C, sample_weight=weight, l1_ratio=l1_ratio).theta

    for other in (
        theta(X.repeat(counts, axis=0), y.repeat(counts), None),
        theta(sparse.csr_array(X), y, counts),
        theta(np.asfortranarray(X), y, counts),
        theta(X[order], y[order], counts[order]),
        theta(X, y, counts * 1e6, C / 1e6),
        -theta(X, 1 - y, counts),
    ):
        assert_allclose(other, theta(X, y, counts), atol=1e-6)


@quick
@given(seeds, shapes, strengths, st.booleans())
def test_ridge_agrees_with_scikit_learn(seed, shape, C, fit_intercept):
    X, y = generate(*shape, seed)
    expected = reference(X, y, C, fit_intercept=fit_intercept)
    assert_allclose(solve(X, y, C, fit_intercept=fit_intercept).theta, expected, atol=1e-6)


@quick
@given(seeds, shapes, strengths, l1_ratios)
def test_the_diagonal_alone_reaches_the_optimum(seed, shape, C, l1_ratio):
    X, y = generate(*shape, seed, density=0.3)
    best = solve(X, y, C, l1_ratio=l1_ratio)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(costs, "WIDEST_MATRIX", -1)
        fit = solve(sparse.csr_array(X), y, C, l1_ratio=l1_ratio)
    found = objective(X, y, fit.coef, fit.intercept, C, l1_ratio)
    least = objective(X, y, best.coef, best.intercept, C, l1_ratio)
    assert fit.status is Status.CONVERGED
    assert found == pytest.approx(least, rel=1e-6)


LARGE = {
    "tall": lambda: generate(120_000, 30),
    "tall, single precision": lambda: (generate(120_000, 30)[0].astype("f"), generate(120_000, 30)[1]),
    "tall, by columns": lambda: (np.asfortranarray(generate(60_000, 70)[0]), generate(60_000, 70)[1]),
    "square": lambda: generate(700, 600),
    "wide": lambda: generate(100, 6000),
    "sparse": lambda: generate_sparse(30_000, 6000, 15),
    "sparse and narrow": lambda: generate_sparse(100_000, 60, 5),
}


@pytest.mark.parametrize("l1_ratio", [0.0, 0.5])
@pytest.mark.parametrize("shape", LARGE)
def test_large_problems_are_provably_near_the_optimum(shape, l1_ratio):
    X, y = LARGE[shape]()
    fit = solve(X, y, 0.1, l1_ratio=l1_ratio)
    assert fit.status is Status.CONVERGED
    assert duality_gap(X, y, fit, 0.1, l1_ratio) < 1e-6


@pytest.mark.parametrize("shape", ["tall", "wide", "sparse"])
def test_large_lassos(shape):
    # The lasso's duality gap falls only as the root of the true gap, so it vouches for a tighter fit.
    X, y = LARGE[shape]()
    fit = solve(X, y, 0.5, l1_ratio=1.0)
    tight = solve(X, y, 0.5, l1_ratio=1.0, tol=0)
    found = objective(X, y, fit.coef, fit.intercept, 0.5, 1.0)
    least = objective(X, y, tight.coef, tight.intercept, 0.5, 1.0)
    assert fit.status is tight.status is Status.CONVERGED
    assert duality_gap(X, y, tight, 0.5, 1.0) < 5e-7
    assert found == pytest.approx(least, rel=1e-7)


@pytest.mark.parametrize("n", [500, 100_000])
@pytest.mark.parametrize("form", [np.asarray, np.float32, sparse.csr_array])
def test_a_scaled_and_a_shifted_column(n, form):
    X, y = generate(n, 6)
    X = (X * [1e4, 1, 1, 1, 1, 1] + [0, 1e4, 0, 0, 0, 0]).astype("f").astype(float)
    fit = solve(form(X), y, np.inf)
    expected = reference((X - [0, 1e4, 0, 0, 0, 0]) / [1e4, 1, 1, 1, 1, 1], y, np.inf)
    assert fit.status is Status.CONVERGED
    assert_allclose(fit.coef * [1e4, 1, 1, 1, 1, 1], expected[:-1], atol=1e-6)
    assert fit.intercept + 1e4 * fit.coef[1] == pytest.approx(expected[-1], abs=1e-6)


@pytest.mark.parametrize("l1_ratio", [0.0, 1.0])
def test_a_very_strong_penalty_leaves_the_base_rate(l1_ratio):
    X = generate(1000, 20)[0]
    y = np.arange(1000) < 700
    fit = solve(X, y, 1e-9, l1_ratio=l1_ratio)
    assert_allclose(special.expit(X @ fit.coef + fit.intercept), 0.7, atol=1e-5)


@pytest.mark.slow
def test_sorted_rows_with_twenty_positives_in_a_million_and_a_rare_column():
    X = np.random.default_rng(0).normal(size=(1_000_000, 15))
    y = (np.arange(len(X)) >= len(X) - 20).astype(int)
    X[-20:, 0] += 2
    X[:, -1] = 0
    X[[5, 500_000, -1], -1] = 1
    fit = solve(X, y, 100.0)
    assert fit.status is Status.CONVERGED
    assert_allclose(newton_step(X, y, fit, 100.0), 0, atol=2e-3)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("C", [1e3, 1e12, np.inf])
def test_repeated_constant_and_one_hot_columns(C, dtype):
    X, y = generate(40_000, 3)
    levels = np.eye(4)[np.arange(len(y)) % 4]
    X = np.column_stack([X, levels, X[:, 0], np.full(len(y), 2020), np.zeros(len(y))]).astype(dtype)
    fit = solve(X, y, C)
    expected = reference(X[:, :6].astype(float), y, np.inf)
    assert fit.status is Status.CONVERGED
    assert_allclose(X @ fit.coef + fit.intercept, X[:, :6] @ expected[:-1] + expected[-1], atol=1e-3)


def test_nearly_collinear_powers_of_a_year():
    rng = np.random.default_rng(0)
    t = rng.uniform(-1, 1, 100_000)
    y = (rng.random(len(t)) < special.expit(2 * t**2 - 1)).astype(int)
    X = np.vander(2000 + 20 * t, 3)[:, :2]
    expected = reference(np.vander(t, 3)[:, :2], y, np.inf)
    fit = solve(X, y, 1e15)
    assert_allclose(X @ fit.coef + fit.intercept, np.vander(t, 3) @ expected, atol=1e-4)


@pytest.mark.parametrize("d", [30, 100, 5000])
def test_separable_columns_in_billions_still_reach_the_ridge_optimum(d):
    X, y = generate(20, d)
    fit = solve(X * 1e9, y, 1.0)
    assert fit.status is Status.CONVERGED
    assert duality_gap(X * 1e9, y, fit, 1.0) < 1e-5


def test_columns_with_heavy_tails():
    X, y = generate(30_000, 10)
    X = np.exp(3 * X)
    fit = solve(X, y, 1.0)
    assert fit.status is Status.CONVERGED
    assert_allclose(fit.theta, reference(X, y, 1.0), rtol=1e-4, atol=1e-9)


@pytest.mark.parametrize("shape", [(50, 2), (40_000, 5), (20, 5000)])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_separable_classes_are_reported_with_finite_numbers(shape, form):
    X = generate(*shape)[0]
    y = X[:, 0] + X[:, 1] > 0.2
    fit = solve(form(X), y, np.inf)
    assert fit.status is Status.SEPARABLE
    assert np.isfinite(fit.theta).all()
    assert ((X @ fit.coef + fit.intercept > 0) == y).all()
    assert solve(form(X), y, 1e6).status is Status.CONVERGED


@pytest.mark.parametrize("n", [200, 100_000])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("coding", [0, 1])
def test_a_category_seen_with_one_class_is_separation_too(n, form, coding):
    X, y = generate(n, 4)
    X[:, 3] = coding
    X[np.flatnonzero(y)[:3], 3] = 1 - coding
    assert solve(form(X), y, np.inf).status is Status.SEPARABLE
    X[np.flatnonzero(y == 0)[0], 3] = 1 - coding
    assert solve(form(X), y, np.inf).status is Status.CONVERGED


def test_separation_is_found_when_the_separated_rows_have_no_curvature_left():
    X, y = generate(500, 3, signal=12)
    assert solve(X, y, np.inf).status is Status.CONVERGED
    X = np.column_stack([X, np.arange(500) == 1])
    assert solve(X, y, np.inf, start=Fit(np.array([0, 0, 0, 900]), 0, Status.CONVERGED, 0)).status is Status.SEPARABLE


def test_a_fit_that_is_cut_short_says_so():
    fit = solve(*generate(200, 10), 1.0, max_steps=2)
    assert (fit.status, fit.steps) == (Status.OUT_OF_STEPS, 2)


def test_a_good_start_saves_steps_and_a_wild_one_does_no_harm():
    X, y = generate(200, 10)
    fit = solve(X, y, 1.0)
    assert solve(X, y, 1.0, start=fit).steps == 1
    wild = Fit(np.full(10, 1e6), -1e9, Status.CONVERGED, 0)
    assert_allclose(solve(X, y, 1.0, start=wild).theta, fit.theta, atol=1e-7)


@pytest.mark.parametrize("shape", [(30, 4), (60_000, 4), (30, 100)])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(("value", "name"), [(np.nan, "NaN"), (-np.inf, "infinity")])
def test_non_finite_values_are_refused_with_their_place(shape, form, value, name):
    X, y = generate(*shape)
    for row in 3, len(y) - 2:
        damaged = X.copy()
        damaged[row, 2] = value
        with pytest.raises(PixlogitError, match=f"{name} in row {row}, column 2"):
            solve(form(damaged), y, 1.0, sample_weight=np.arange(len(y)) != 3)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"sample_weight": [1, -2, 1]}, "-2 in row 1.*not negative"),
        ({"sample_weight": [1, 1, np.nan]}, "NaN in row 2"),
        ({"sample_weight": [0, 0, 0]}, "Every sample_weight is zero"),
        ({"sample_weight": [1, 1]}, "there are 3 rows"),
        ({"sample_weight": [0, 1, 1]}, "only one class among"),
        ({"y": [1, 1, 1]}, "only one class"),
        ({"y": [0, 1, 2]}, "2 in row 2"),
        ({"y": [0, 1]}, "one label a row"),
        ({"X": np.zeros((0, 3)), "y": []}, "at least one row"),
        ({"X": np.eye(3) * 1e200}, "too large"),
        ({"C": 0}, "C is 0"),
        ({"C": np.nan}, "C is nan"),
        ({"l1_ratio": 1.5}, "l1_ratio is 1.5"),
    ],
)
def test_bad_input_is_refused_with_the_cause(change, message):
    with pytest.raises(PixlogitError, match=message):
        solve(**{"X": np.eye(3), "y": [0, 1, 1], "C": 1.0} | change)


@pytest.mark.parametrize(("shape", "share"), [("tall", 0.5), ("tall, by columns", 0.5), ("sparse", 8)])
def test_x_is_neither_copied_nor_made_dense(shape, share):
    X, y = LARGE[shape]()
    tracemalloc.start()
    solve(X, y, 1.0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < share * (X.data.nbytes if sparse.issparse(X) else X.nbytes)


@pytest.mark.slow
def test_fits_in_several_threads_agree_and_leave_blas_as_it_was():
    X, y = generate(30_000, 60)
    with threadpool_limits(2):
        before = threadpool_info()
        with ThreadPoolExecutor(3) as pool:
            thetas = list(pool.map(lambda _: solve(X, y, 1.0).theta, range(6)))
        assert threadpool_info() == before
    assert all(np.array_equal(theta, thetas[0]) for theta in thetas)


def test_blas_gets_its_threads_back_when_the_first_of_two_overlapping_fits_ends_first():
    code = """
from concurrent.futures import ThreadPoolExecutor
import numpy
from threadpoolctl import threadpool_info
from pixlogit.logistic.threads import own_threads

before = threadpool_info()
first = own_threads()
with ThreadPoolExecutor(1) as other:
    other.submit(first.__enter__).result()
    with own_threads():
        other.submit(first.__exit__, None, None, None).result()
    assert threadpool_info() == before
"""
    assert subprocess.run([sys.executable, "-c", code], env=os.environ | {"OPENBLAS_NUM_THREADS": "2"}).returncode == 0


def test_the_path_imports_without_scikit_learn_or_dask():
    code = "import sys, pixlogit.logistic.path; sys.exit(bool({'sklearn', 'dask'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
