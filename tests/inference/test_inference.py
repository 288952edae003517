"""The mathematics, against closed forms and against slow, plain statements of the same thing."""

import numpy as np
import pytest
from scipy import optimize, special, stats

from pixlogit.inference.estimates import infer
from pixlogit.inference.information import Basis
from pixlogit.inference.likelihood import Likelihood, Sample
from pixlogit.inference.separation import find_separation


def problem(seed, n=120, strength=0.7):
    """An intercept, a number, a count and two rare flags."""
    rng = np.random.default_rng(seed)
    X = np.column_stack([np.ones(n), rng.normal(size=n), rng.integers(0, 4, n), rng.random((n, 2)) < 0.15])
    return X, 1.0 * (rng.random(n) < special.expit(strength * X @ [-1, 1, 0.5, 1, -1]))


def plainly(y):
    return Sample(y, np.ones(len(y)), np.zeros(len(y)))


def fit(X, y, **options):
    return infer(X, plainly(y), np.arange(X.shape[1]) - 1, **options)


def objective(X, y, coef, firth):
    p = special.expit(X @ coef)
    value = np.sum(y * special.log_expit(X @ coef) + (1 - y) * special.log_expit(-X @ coef))
    return value + firth * np.linalg.slogdet(X.T * (p * (1 - p)) @ X)[1] / 2


@pytest.mark.parametrize("firth", [False, True])
def test_the_gradient_matches_finite_differences(firth):
    X, y = problem(0)
    likelihood = Likelihood(Basis(X, np.full(len(y), 0.25)), plainly(y), firth)
    theta = np.array([1.0, -2, 3, 0.5, -1])
    slopes = optimize.approx_fprime(theta, lambda at: likelihood.at(at).value, 1e-6)
    assert likelihood.at(theta).gradient == pytest.approx(slopes, abs=1e-5)


@pytest.mark.parametrize("firth", [False, True])
def test_intervals_and_tests_match_a_plain_profile(firth):
    X, y = problem(1)
    result = fit(X, y, firth=firth)
    assert result.firth == firth
    coef = result.table[:, 0]

    def statistic(j, value):
        best = optimize.minimize(lambda o: -objective(X, y, np.insert(o, j, value), firth), np.delete(coef, j))
        return 2 * (objective(X, y, coef, firth) + best.fun)

    for j, (estimate, error, low, high, p) in enumerate(result.table):
        assert low < estimate < high
        assert stats.chi2.sf([statistic(j, low), statistic(j, high)], 1) == pytest.approx(0.05, abs=1e-6)
        assert p == pytest.approx(stats.chi2.sf(statistic(j, 0) if firth else (estimate / error) ** 2, 1), 1e-4)


@pytest.mark.parametrize(("counts", "added"), [([30, 10, 12, 25], 0), ([30, 10, 0, 7], 0.5), ([9, 0, 0, 1], 0.5)])
def test_two_by_two_tables_have_a_closed_form(counts, added):
    """Firth's method adds a half to each cell."""
    X = np.repeat([[1.0, 0], [1, 0], [1, 1], [1, 1]], counts, axis=0)
    result = fit(X, np.repeat([0.0, 1, 0, 1], counts))
    a, b, c, d = np.add(counts, added)
    assert result.table[:, 0] == pytest.approx(np.log([b / a, a * d / (b * c)]), abs=1e-8)
    if not added:
        assert result.table[1, 1] == pytest.approx(np.sqrt(1 / a + 1 / b + 1 / c + 1 / d))


@pytest.mark.parametrize("firth", [False, True])
def test_units_and_the_order_of_rows_do_not_matter(firth):
    X, y = problem(2)
    order = np.argsort(y)
    moved = fit((X * [1, 1e9, 1, 1e-7, 1] + [0, 0, 1e9, 0, 0])[order], y[order], firth=firth)
    expected = fit(X, y, firth=firth).table[1:, :4]
    assert moved.table[1:, :4] * np.c_[[1e9, 1, 1e-7, 1]] == pytest.approx(expected, abs=1e-6)


def test_a_year_beside_its_square():
    X, y = problem(3)
    near = fit(np.column_stack([X[:, 0], X[:, 2], X[:, 2] ** 2]), y)
    far = fit(np.column_stack([X[:, 0], X[:, 2] + 2020, (X[:, 2] + 2020) ** 2]), y)
    assert far.table[2] == pytest.approx(near.table[2], rel=1e-6)


@pytest.mark.parametrize("outlier", [1e3, 1e6, 1e9])
def test_a_far_outlier_on_the_expected_side_is_not_separation(outlier):
    X, y = problem(4)
    result = fit(np.vstack([X, [1, outlier, 0, 0, 0]]), np.append(y, 1))
    assert result.separation is None
    assert result.table == pytest.approx(fit(X, y).table, abs=1e-5)


def test_a_far_outlier_on_the_other_side_pins_the_slope():
    X, y = problem(4)
    estimate, _, low, high, _ = fit(np.vstack([X, [1, 1e6, 0, 0, 0]]), np.append(y, 0)).table[1]
    assert -0.2 < low < estimate < high < 1e-5


@pytest.mark.parametrize("seed", range(30))
def test_separated_rows_match_one_large_linear_program(seed):
    X, y = problem(seed, n=(15, 40)[seed % 2], strength=(1, 2, 8)[seed % 3])
    n, d = X.shape
    A = X * (2 * y - 1)[:, None]
    slack = optimize.linprog(
        np.r_[np.zeros(d), -np.ones(n)], np.c_[-A, np.eye(n)], np.zeros(n), bounds=[(None, None)] * d + [(0, 1)] * n
    ).x[d:]
    result = fit(X, y)
    for found in (result.separation, find_separation(X, y, np.arange(d) - 1)):
        assert (np.flatnonzero(found.rows) if found else np.array([])).tolist() == np.flatnonzero(slack > 0.5).tolist()
    assert np.isfinite(result.table).all()


def test_only_the_columns_that_separate_are_named():
    X = np.column_stack([np.ones(300), np.random.default_rng(0).normal(size=(300, 5))])
    together = fit(X, 1.0 * (X[:, 2] > X[:, 4])).separation
    assert (together.groups, together.each_alone, together.rows.all()) == ([1, 3], False, True)
    X[:, 5] = X[:, 1] ** 3
    either = fit(X, 1.0 * (X[:, 1] > 0.3)).separation
    assert (either.groups, either.each_alone) == ([0, 4], True)


def test_the_slightest_overlap_is_not_separation():
    x = np.append(np.linspace(-1, 1, 40), [1e-5, -1e-5])
    result = fit(np.column_stack([np.ones(42), x]), np.append(x[:40] > 0, [0.0, 1]))
    assert not result.firth
    assert np.isfinite(result.table).all()
