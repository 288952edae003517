"""What the scikit-learn estimators share: they check and encode the input, and report how the fit ended."""

from __future__ import annotations

import warnings
from numbers import Integral, Real
from typing import Any

import numpy as np
from scipy import sparse, special
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags, assert_all_finite, column_or_1d
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from pixlogit.logistic.checks import checked_weights, is_dask
from pixlogit.logistic.fit import Fit, Status
from pixlogit.support.arrays import Matrix
from pixlogit.support.errors import PixlogitError, some_of

_SOLVERS = ("lbfgs", "liblinear", "newton-cg", "newton-cholesky", "sag", "saga")
_L1_RATIOS = {"l2": 0.0, "l1": 1.0, None: 0.0, "none": 0.0}
FLOATS = [np.float64, np.float32]


class BinaryLogistic(ClassifierMixin, BaseEstimator):
    class_weight: Any
    fit_intercept: bool
    tol: float
    max_iter: int
    penalty: Any
    solver: str
    intercept_scaling: float

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.classifier_tags.multi_class = False
        return tags

    def decision_function(self, X: Any) -> np.ndarray:
        """The log-odds of `classes_[1]`."""
        check_is_fitted(self)
        X = self._checked_X(X, reset=False)
        scores = np.asarray(X @ self.coef_[0] + self.intercept_[0])
        if is_dask(X):
            assert_all_finite(scores, input_name="X")
        return scores

    def predict(self, X: Any) -> np.ndarray:
        yes = self.decision_function(X) > 0
        return self.classes_[yes.astype(int)]

    def predict_proba(self, X: Any) -> np.ndarray:
        return special.expit(np.outer(self.decision_function(X), [-1, 1]))

    def predict_log_proba(self, X: Any) -> np.ndarray:
        return special.log_expit(np.outer(self.decision_function(X), [-1, 1]))

    def _checked_X(self, X: Any, reset: bool) -> Matrix:
        if not is_dask(X):
            # A fit finds NaN and infinity without a pass of its own over X.
            return validate_data(self, X, reset=reset, accept_sparse="csr", dtype=FLOATS, ensure_all_finite=not reset)
        if X.ndim != 2:
            raise PixlogitError(f"X has shape {X.shape}. It needs two dimensions: rows and columns.")
        X = X.copy().compute_chunk_sizes() if np.isnan(X.shape).any() else X
        return validate_data(self, X, reset=reset, skip_check_array=True)

    def _checked(self, X: Any, y: Any, sample_weight: Any) -> tuple[Matrix, np.ndarray, np.ndarray]:
        """X, whether each row is of `classes_[1]`, and the rows' weights without those of the classes."""
        require("tol", self.tol, isinstance(self.tol, Real) and self.tol >= 0, "a number, zero or more")
        require(
            "max_iter",
            self.max_iter,
            isinstance(self.max_iter, Integral) and self.max_iter > 0,
            "a positive integer",
        )
        require("fit_intercept", self.fit_intercept, self.fit_intercept in (True, False), "True or False")
        require("solver", self.solver, self.solver in _SOLVERS, f"one of {some_of(_SOLVERS, 6)}")
        penalties = [*_L1_RATIOS, "elasticnet", "deprecated"]
        require("penalty", self.penalty, self.penalty in penalties, "'l2', 'l1', 'elasticnet' or None")
        if y is None:
            raise PixlogitError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        X = self._checked_X(X, reset=True)
        y = column_or_1d(np.asarray(y) if is_dask(y) else y, warn=True)
        if len(y) != X.shape[0] or not len(y):
            raise PixlogitError(f"X has {X.shape[0]:,} rows and y has {len(y):,}. Give rows, and one label for each.")
        try:
            self.classes_ = _two_classes(y)
        except TypeError as error:
            raise PixlogitError(
                "y has missing labels, or mixes text with numbers. Fill in or drop those rows."
            ) from error
        return X, y == self.classes_[1], checked_weights(sample_weight, len(y))

    def _with_class_weight(self, yes: np.ndarray, weight: np.ndarray) -> np.ndarray:
        if self.class_weight is None:
            return weight
        totals = np.bincount(yes, weight)
        if not totals.all():
            return weight  # The solver refuses this.
        factors = compute_class_weight(self.class_weight, classes=self.classes_, y=self.classes_, sample_weight=totals)
        require("class_weight", self.class_weight, (factors > 0).all(), "above zero for both classes")
        return weight * factors[yes.astype(int)]

    def _penalised(self, C: Any, l1_ratio: Any, unpenalised: Any = np.inf) -> tuple[Any, Any]:
        """`penalty`, where it is given, overrules the other two."""
        l1_ratio = _L1_RATIOS.get(self.penalty, l1_ratio)
        require("l1_ratio", None, l1_ratio is not None or self.penalty != "elasticnet", "given for 'elasticnet'")
        return unpenalised if self.penalty in (None, "none") else C, 0.0 if l1_ratio is None else l1_ratio

    def _for_solver(self, X: Matrix) -> tuple[Matrix, bool]:
        """X, and whether to fit an intercept. LIBLINEAR's is the weight of a constant column, and so is penalised."""
        if not (self.fit_intercept and self.solver == "liblinear"):
            return X, self.fit_intercept
        require("intercept_scaling", self.intercept_scaling, self.intercept_scaling > 0, "above zero")
        constant = np.full((X.shape[0], 1), self.intercept_scaling, X.dtype)
        return sparse.hstack([X, constant], format="csr") if sparse.issparse(X) else np.hstack([X, constant]), False

    def _theta(self, fit: Fit) -> np.ndarray:
        """The coefficients of the caller's columns, and then the intercept."""
        if len(fit.coef) == self.n_features_in_:
            return fit.theta
        return np.append(fit.coef[:-1], fit.coef[-1] * self.intercept_scaling)

    def _keep(self, fit: Fit) -> None:
        theta = self._theta(fit)
        self.coef_ = theta[None, :-1]
        self.intercept_ = theta[-1:]
        self.status_ = fit.status.value
        if fit.status is Status.OUT_OF_STEPS:
            warn(f"The fit ran out of steps after {fit.steps}, short of the optimum. Raise max_iter.")
        elif fit.status is Status.SEPARABLE:
            warn(
                "The classes are separable, wholly or in part, so without a penalty there is no optimum and "
                "the size of the coefficients is arbitrary. Use a finite C."
            )


def _two_classes(y: np.ndarray) -> np.ndarray:
    """Found by comparison, since sorting a million labels would take a good part of the fit's time."""
    others = y != y[0]
    pair = y[[0, others.argmax()]]
    if not (others == (y == pair[1])).all() or not others.any():
        assert_all_finite(y, input_name="y")
        check_classification_targets(y)
        classes = np.unique(y)
        if len(classes) == 1:
            raise PixlogitError(f"y holds only one class, {some_of(classes)}. A fit needs rows of two classes.")
        raise PixlogitError(
            f"Only binary classification is supported. y holds {len(classes):,} classes: {some_of(classes)}. "
            "Fit one class against the rest, or wrap this in OneVsRestClassifier."
        )
    if pair.dtype.kind not in "biuU":
        assert_all_finite(pair, input_name="y")
        check_classification_targets(pair)
    return np.sort(pair)


def require(name: str, value: object, holds: bool | np.bool_, what: str) -> None:
    if not holds:
        raise PixlogitError(f"{name} is {value!r}. It must be {what}.")


def warn(message: str, stacklevel: int = 4) -> None:
    warnings.warn(message, ConvergenceWarning, stacklevel=stacklevel)
