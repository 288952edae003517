"""A Dask array gives the fit that the same rows give in memory."""

import dask
import dask.array as da
import numpy as np
import pytest
from distributed import Client, LocalCluster
from logistic.problems import generate, objective
from numpy.testing import assert_allclose
from scipy import special
from sklearn.exceptions import ConvergenceWarning

from pixlogit import LogisticRegression, LogisticRegressionCV, PixlogitError

pytestmark = pytest.mark.slow


@pytest.fixture
def in_this_thread():
    with dask.config.set(scheduler="synchronous"):
        yield


@pytest.mark.usefixtures("in_this_thread")
@pytest.mark.parametrize("shape", [(300, 8), (30_000, 8), (40, 100)])
@pytest.mark.parametrize("options", [{"class_weight": "balanced"}, {"C": 0.2, "l1_ratio": 0.7}], ids=str)
def test_the_same_optimum(shape, options):
    X, y = generate(*shape)
    weight = np.arange(len(y)) % 4
    chunked = da.from_array(X, (len(y) // 3 - 1, X.shape[1] // 2))
    ours = LogisticRegression(**options).fit(chunked, da.from_array(y, 1000), da.from_array(weight))
    local = LogisticRegression(**options).fit(X, y, weight)
    assert_allclose(ours.coef_, local.coef_, atol=1e-6)
    assert_allclose(ours.predict_proba(chunked), local.predict_proba(X), atol=1e-6)


@pytest.mark.usefixtures("in_this_thread")
def test_filtered_rows_with_unknown_and_empty_chunks():
    X, y = generate(400, 3)
    keep = (np.arange(400) // 100 != 1) & (X[:, 0] > -1)
    model = LogisticRegression().fit(da.from_array(X, 100)[da.from_array(keep, 100)], y[keep])
    assert_allclose(model.coef_, LogisticRegression().fit(X[keep], y[keep]).coef_, atol=1e-7)


@pytest.mark.usefixtures("in_this_thread")
def test_faults_are_named():
    X, y = generate(400, 3)
    with pytest.warns(ConvergenceWarning, match="separable"):
        LogisticRegression(C=np.inf).fit(da.from_array(X, 100), X[:, 0] > 0)
    with pytest.raises(PixlogitError, match="Only LogisticRegression takes a Dask array"):
        LogisticRegressionCV().fit(da.from_array(X), y)
    X[333, 1] = np.nan
    with pytest.raises(PixlogitError, match="NaN in row 333, column 1"):
        LogisticRegression().fit(da.from_array(X, 100), y)


def test_an_array_larger_than_the_workers_memory():
    limit = 400e6  # A worker that passes this is killed, and no failed task is tried again.
    rng = da.random.default_rng(0)
    X = rng.random((600_000, 100), chunks=(20_000, 100)) - 0.5
    assert X.nbytes > limit
    with (
        dask.config.set({"distributed.scheduler.allowed-failures": 0, "distributed.worker.memory.pause": False}),
        LocalCluster(
            n_workers=2, threads_per_worker=1, memory_limit=limit, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        Client(cluster),
    ):
        scores = (X @ np.sin(np.arange(100))).compute()
        y = (np.random.default_rng(1).random(len(scores)) < special.expit(scores)).astype(int)
        model = LogisticRegression().fit(X, y)
    X = X.compute(scheduler="synchronous")
    local = LogisticRegression().fit(X, y)
    found = objective(X, y, model.coef_[0], model.intercept_[0], 1.0)
    least = objective(X, y, local.coef_[0], local.intercept_[0], 1.0)
    assert model.status_ == "converged"
    assert found == pytest.approx(least, rel=1e-8)
