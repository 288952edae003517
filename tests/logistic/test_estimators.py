import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from logistic.problems import generate
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import linear_model
from sklearn.datasets import make_classification
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV, GroupKFold, RepeatedStratifiedKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from pixlogit import LogisticRegression, LogisticRegressionCV

pytestmark = pytest.mark.usefixtures("two_threads")

X, y = generate(150, 6)
WEIGHT = np.random.default_rng(0).uniform(0, 2, len(y))
GROUPS = np.arange(len(y)) ** 2 // 3000


@pytest.mark.slow
@pytest.mark.parametrize("estimator", [LogisticRegression(), LogisticRegressionCV(Cs=3)], ids=repr)
def test_scikit_learns_checks(estimator):
    results = check_estimator(estimator, on_skip=None)
    assert {r["check_name"] for r in results if r["status"] != "passed"} <= {"check_array_api_input"}


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"C": np.inf},
        {"C": 0.1, "l1_ratio": 1.0},
        {"C": 0.1, "l1_ratio": 0.3, "fit_intercept": False},
        {"class_weight": "balanced"},
        {"class_weight": {"yes": 4}},
    ],
    ids=str,
)
def test_the_same_arguments_give_scikit_learns_model(options):
    labels = np.array(["no", "yes"])[y]
    ours = LogisticRegression(**options).fit(X, labels, WEIGHT)
    solver = "saga" if "l1_ratio" in options else "newton-cholesky"
    theirs = linear_model.LogisticRegression(solver=solver, tol=1e-12, max_iter=10**4, random_state=0, **options)
    theirs.fit(X, labels, WEIGHT)
    for name in "coef_", "intercept_":
        assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-7, strict=True)
    assert_array_equal(ours.coef_ == 0, theirs.coef_ == 0)
    assert_array_equal(ours.predict(X), theirs.predict(X))
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-7)
    assert_allclose(ours.predict_log_proba(X), theirs.predict_log_proba(X), atol=1e-6)
    assert ours.status_ == "converged"


@pytest.mark.parametrize(
    "options",
    [{"l1_ratios": [0.0], "class_weight": "balanced"}, {"l1_ratios": [0.2, 1.0], "fit_intercept": False}],
    ids=str,
)
def test_the_same_arguments_give_scikit_learns_search(options):
    options = options | {"Cs": [1.0, 0.1, 10.0], "cv": 3}
    ours = LogisticRegressionCV(**options).fit(X, y, WEIGHT)
    solver = "saga" if any(options["l1_ratios"]) else "newton-cholesky"
    tight = {"solver": solver, "tol": 1e-11, "max_iter": 10**4, "random_state": 0}
    theirs = linear_model.LogisticRegressionCV(
        scoring="neg_log_loss", use_legacy_attributes=False, **tight, **options
    ).fit(X, y, WEIGHT)
    for name in "C_", "l1_ratio_", "Cs_", "l1_ratios_", "scores_", "coefs_paths_", "coef_", "intercept_":
        assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-6, strict=True)
    assert ours.n_iter_.shape == theirs.n_iter_.shape


def test_groups_reach_the_splitter_and_the_out_of_fold_scores_are_kept():
    search = LogisticRegressionCV(cv=GroupKFold(3)).fit(X, y, groups=GROUPS)
    single = LogisticRegression(C=search.C_)
    expected = cross_val_predict(single, X, y, groups=GROUPS, cv=GroupKFold(3), method="decision_function")
    assert_allclose(search.oof_scores_, expected, atol=1e-6)
    with sklearn.config_context(enable_metadata_routing=True):
        routed = make_pipeline(LogisticRegressionCV(cv=GroupKFold(3))).fit(X, y, groups=GROUPS)
    assert_array_equal(routed[-1].oof_scores_, search.oof_scores_)


def test_a_row_held_out_twice_gets_its_mean_score():
    splits = list(RepeatedStratifiedKFold(n_splits=2, n_repeats=2, random_state=0).split(X, y))
    both, *each = (LogisticRegressionCV(Cs=[1], cv=cv).fit(X, y) for cv in (splits, splits[:2], splits[2:]))
    assert_allclose(both.oof_scores_, (each[0].oof_scores_ + each[1].oof_scores_) / 2, atol=1e-6)


def test_pipeline_grid_search_and_pickle():
    pipeline = make_pipeline(StandardScaler(), LogisticRegression())
    search = GridSearchCV(pipeline, {"logisticregression__C": [1e-6, 1]}, scoring="neg_log_loss").fit(X, y)
    assert search.best_params_ == {"logisticregression__C": 1}
    assert_array_equal(pickle.loads(pickle.dumps(search)).predict_proba(X), search.predict_proba(X))


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_data_frames_keep_their_column_names(frame):
    columns = dict(zip("abcdef", X.T, strict=True))
    model = LogisticRegression().fit(frame(columns), y)
    assert list(model.feature_names_in_) == list("abcdef")
    assert_allclose(model.coef_, LogisticRegression().fit(X, y).coef_)
    with pytest.raises(ValueError, match="same order"):
        model.predict(frame(dict(reversed(columns.items()))))


@pytest.mark.parametrize("form", [sparse.csc_matrix, sparse.coo_array, np.float32, np.int8, np.ndarray.tolist])
def test_other_forms_of_x(form):
    whole = X.round()
    assert_allclose(LogisticRegression().fit(form(whole), y).coef_, LogisticRegression().fit(whole, y).coef_)


def test_an_unfinished_fit_warns_and_keeps_its_status():
    with pytest.warns(ConvergenceWarning, match="separable"):
        assert LogisticRegression(C=np.inf).fit(X, X[:, 0] > 0).status_ == "separable"
    with pytest.warns(ConvergenceWarning, match="out of steps"):
        assert LogisticRegression(max_iter=1).fit(X, y).status_ == "out of steps"
    with pytest.warns(ConvergenceWarning) as caught:
        LogisticRegressionCV(max_iter=1).fit(X, y)
    assert "of the folds' fits" in str(caught[-1].message)


@pytest.mark.parametrize("estimator", [LogisticRegression, LogisticRegressionCV])
@pytest.mark.parametrize(
    ("options", "arguments", "message"),
    [
        ({}, (X, np.arange(150) % 3), "Only binary.*3 classes: '0', '1', '2'"),
        ({}, (X, ["cat"] * 150), "one class, 'cat'"),
        ({}, (X, np.where(y, np.nan, 0)), "y contains NaN"),
        ({}, (X, np.where(y, None, "cat")), "missing"),
        ({}, (X, pd.Series(np.where(y, None, "cat"), dtype="string")), "missing"),
        ({}, (np.where(X > 2, np.nan, X), y), "X contains NaN"),
        ({}, (np.where(X > 2, np.inf, X), y), "X contains infinity"),
        ({}, (X[:0], y[:0]), "0 sample"),
        ({}, (X, y, -WEIGHT), "negative"),
        ({"class_weight": {0: -1}}, (X, y), "class_weight"),
        ({"class_weight": "even"}, (X, y), "class_weight"),
        ({"tol": -1}, (X, y), "tol is -1"),
        ({"max_iter": 0.5}, (X, y), "max_iter is 0.5"),
    ],
)
def test_bad_input_is_refused_with_the_cause(estimator, options, arguments, message):
    with pytest.raises(ValueError, match=message):
        estimator(**options).fit(*arguments)


@pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::UserWarning")
@pytest.mark.parametrize(
    "options",
    [
        {"random_state": 0, "n_jobs": -1, "verbose": 0, "solver": "newton-cg", "warm_start": True, "l1_ratio": None},
        {"penalty": None, "C": 0.01},
        {"penalty": "l2", "solver": "liblinear", "C": 0.01, "dual": True},
        {"penalty": "l1", "solver": "liblinear", "C": 0.1, "intercept_scaling": 3},
        {"penalty": "l1", "solver": "saga", "C": 0.1},
        {"penalty": "elasticnet", "solver": "saga", "C": 0.1, "l1_ratio": 0.4},
    ],
    ids=str,
)
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
def test_a_scikit_learn_script_needs_only_another_import(options, form):
    X, y = make_classification(300, 6, weights=[0.8], random_state=0, n_redundant=0)
    ours = LogisticRegression(**options).fit(form(X), y)
    theirs = linear_model.LogisticRegression(**options, tol=1e-9, max_iter=100_000).fit(X, y)
    assert_allclose(np.r_[ours.coef_[0], ours.intercept_], np.r_[theirs.coef_[0], theirs.intercept_], atol=2e-4)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::UserWarning")
@pytest.mark.parametrize(
    "options",
    [
        {"scoring": "roc_auc", "random_state": 0, "n_jobs": 1, "verbose": 0},
        {"scoring": None},
        {"scoring": "f1", "refit": False},
        {"scoring": "neg_log_loss", "penalty": "l1", "solver": "liblinear"},
        {"scoring": "neg_brier_score", "penalty": "elasticnet", "solver": "saga", "l1_ratios": [0.2, 0.8]},
    ],
    ids=str,
)
def test_so_does_its_search(options):
    X, y = make_classification(300, 6, weights=[0.7], random_state=0, n_redundant=0)
    options = options | {"Cs": [0.05, 0.3, 3], "cv": 3, "use_legacy_attributes": True}
    ours = LogisticRegressionCV(**options).fit(X, y)
    theirs = linear_model.LogisticRegressionCV(**options, tol=1e-9, max_iter=100_000).fit(X, y)
    for name in ("C_", "coef_", "intercept_"):
        assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-3)
    assert_allclose(ours.scores_[1], theirs.scores_[1], atol=1e-3)
    assert ours.coefs_paths_[1].shape == theirs.coefs_paths_[1].shape
    assert ours.score(X, y) == pytest.approx(theirs.score(X, y), abs=1e-3)


def test_a_warm_start_goes_on_from_the_last_fit():
    X, y = make_classification(300, 6, random_state=0)
    model = LogisticRegression(warm_start=True).fit(X, y)
    cold = model.n_iter_[0]
    assert model.fit(X, y).n_iter_[0] < cold
