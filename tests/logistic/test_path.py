"""The penalty path gives what separate fits on copies of the folds would give."""

import numpy as np
import pytest
from logistic.problems import generate
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from pixlogit import PixlogitError
from pixlogit.logistic.path import cross_validate
from pixlogit.logistic.solve import solve

pytestmark = pytest.mark.usefixtures("two_threads")

CS = np.geomspace(1e-3, 1e2, 6)


def every_third(rows):
    return [(np.flatnonzero(rows % 3 != k), np.flatnonzero(rows % 3 == k)) for k in range(3)]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("shape", "form", "l1_ratio"),
    [
        ((90, 6), np.asarray, 0.0),
        ((90, 6), sparse.csr_array, 1.0),
        ((30, 200), np.asarray, 0.0),
        ((30, 200), np.asarray, 0.5),
        ((400, 300), np.asarray, 0.0),
        ((30_000, 20), np.float32, 0.0),
        ((30_000, 20), np.asarray, 1.0),
    ],
)
def test_against_separate_fits(shape, form, l1_ratio):
    X, y = generate(*shape)
    weight = np.random.default_rng(0).uniform(0.5, 2, len(y))
    folds = every_third(np.arange(len(y)))
    result = cross_validate(form(X), y, folds, CS, sample_weight=weight, l1_ratio=l1_ratio)
    scores = np.empty((len(CS), len(y)))
    for train, held in folds:
        for j, C in enumerate(CS):
            fit = solve(X[train], y[train], C, sample_weight=weight[train], l1_ratio=l1_ratio)
            scores[j, held] = X[held] @ fit.coef + fit.intercept
    losses = np.logaddexp(0, (1 - 2 * y) * scores)
    pooled = np.average(losses, 1, weight)
    assert_allclose(result.losses, [np.average(losses[:, k], 1, weight[k]) for _, k in folds], rtol=1e-3)
    assert pooled[result.best] == pytest.approx(pooled.min(), rel=1e-5)
    assert_allclose(result.scores, scores[result.best], atol=3e-3)
    refit = solve(X, y, CS[result.best], sample_weight=weight, l1_ratio=l1_ratio)
    assert_allclose(result.fit.theta, refit.theta, atol=1e-5)


def test_weights_against_repeats_with_the_same_folds():
    X, y = generate(120, 8)
    counts = np.random.default_rng(0).integers(5, size=120)
    rows = np.arange(120)
    repeats = rows.repeat(counts)
    weighted = cross_validate(X, y, every_third(rows), CS, sample_weight=counts)
    repeated = cross_validate(X[repeats], y[repeats], every_third(repeats), CS)
    assert weighted.best == repeated.best
    assert_allclose(weighted.losses, repeated.losses, atol=1e-7)
    assert_allclose(weighted.scores[repeats], repeated.scores, atol=1e-6)
    assert_allclose(weighted.fit.theta, repeated.fit.theta, atol=1e-7)


@pytest.mark.parametrize("size", [20, 60])
def test_only_a_folds_training_rows_shape_its_scores(size):
    X, y = generate(100, 80)
    folds = [(np.arange(size), np.arange(80, 100))]
    scores = cross_validate(X, y, folds, [1.0]).scores
    y[size:] = 1 - y[size:]
    assert_array_equal(cross_validate(X, y, folds, [1.0]).scores, scores)
    assert_array_equal(np.isnan(scores), np.arange(100) < 80)


def test_patience_stops_after_so_many_penalties_without_a_meaningful_gain():
    X, y = generate(3000, 3)
    Cs = np.geomspace(1e-4, 1e4, 17)
    folds = every_third(np.arange(3000))
    pooled = cross_validate(X, y, folds, Cs).losses.mean(axis=0)
    result = cross_validate(X, y, folds, Cs, patience=2)
    assert len(result.Cs) == result.best + 3 == result.losses.shape[1] < len(Cs)
    assert pooled[result.best] < pooled[result.best - 1] * (1 - 1e-4)
    assert pooled[result.best + 1 : result.best + 3].min() > pooled[result.best] * (1 - 1e-4)


def test_a_fold_that_trains_on_one_class_gives_finite_scores():
    X = generate(6, 3)[0]
    y = np.array([1, 0, 0, 0, 0, 0])
    result = cross_validate(X, y, every_third(np.arange(6)), CS)
    assert np.isfinite(result.losses).all()
    assert result.scores[0] == result.scores[3] < 0


def test_nothing_to_score_is_refused():
    X, y = generate(9, 2)
    with pytest.raises(PixlogitError, match="hold out no row"):
        cross_validate(X, y, [], CS)
    with pytest.raises(PixlogitError, match="Cs is empty"):
        cross_validate(X, y, every_third(np.arange(9)), [])
