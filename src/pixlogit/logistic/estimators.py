"""scikit-learn estimators over the solver.

`dual`, `random_state`, `n_jobs` and `verbose` cannot change an exact optimum, so they are only accepted.
"""

from __future__ import annotations

from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.metrics import check_scoring
from sklearn.model_selection import check_cv

from pixlogit.logistic.checks import checked_rows, is_dask
from pixlogit.logistic.estimator_base import BinaryLogistic, require, warn
from pixlogit.logistic.fit import Fit, Status
from pixlogit.logistic.path import Folds, Path, Stage
from pixlogit.logistic.solve import MAX_STEPS, TOL, solve
from pixlogit.logistic.threads import own_threads
from pixlogit.support.arrays import Matrix
from pixlogit.support.errors import PixlogitError


class LogisticRegression(BinaryLogistic):
    """Binary logistic regression with a ridge, lasso or elastic-net penalty.

    The arguments mean what they mean in scikit-learn, but `tol` is the share of the objective by which a fit may
    miss its minimum. X may be dense, sparse, a data frame or a Dask array. After `fit`, `status_` is "converged",
    "out of steps" or "separable".
    """

    def __init__(
        self,
        penalty: str | None = "deprecated",
        *,
        C: float = 1.0,
        l1_ratio: float | None = 0.0,
        fit_intercept: bool = True,
        class_weight: Any = None,
        tol: float = TOL,
        max_iter: int = MAX_STEPS,
        solver: str = "lbfgs",
        intercept_scaling: float = 1.0,
        warm_start: bool = False,
        dual: bool = False,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.penalty = penalty
        self.C = C
        self.l1_ratio = l1_ratio
        self.fit_intercept = fit_intercept
        self.class_weight = class_weight
        self.tol = tol
        self.max_iter = max_iter
        self.solver = solver
        self.intercept_scaling = intercept_scaling
        self.warm_start = warm_start
        self.dual = dual
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        X, yes, weight = self._checked(X, y, sample_weight)
        X, fit_intercept = self._for_solver(X)
        C, l1_ratio = self._penalised(self.C, self.l1_ratio)
        start = None
        if self.warm_start and getattr(self, "coef_", np.empty(0)).size == X.shape[1]:
            start = Fit(self.coef_[0], float(self.intercept_[0]), Status.CONVERGED, 0)
        weighted = sample_weight is not None or self.class_weight is not None
        fit = solve(
            X,
            yes,
            C,
            sample_weight=self._with_class_weight(yes, weight) if weighted else None,
            l1_ratio=l1_ratio,
            fit_intercept=fit_intercept,
            start=start,
            tol=self.tol,
            max_steps=self.max_iter,
        )
        self._keep(fit)
        self.n_iter_ = np.array([fit.steps])
        return self


class LogisticRegressionCV(BinaryLogistic):
    """`LogisticRegression` at the penalty with the best mean held-out `scoring`, by default the log loss.

    `Cs` is a list, or a count of values from 1e-4 to 1e4. `cv` is a number of stratified folds, a splitter
    or a list of splits. The fitted attributes are scikit-learn's, and `oof_scores_`: each row's out-of-fold
    log-odds at the chosen penalty, NaN if it was never held out.
    """

    # With metadata routing on, a pipeline hands over the groups without being asked to.
    __metadata_request__fit: ClassVar = {"groups": True}

    def __init__(
        self,
        *,
        Cs: Any = 10,
        l1_ratios: Any = None,
        cv: Any = None,
        fit_intercept: bool = True,
        class_weight: Any = None,
        tol: float = TOL,
        max_iter: int = MAX_STEPS,
        penalty: str | None = "deprecated",
        scoring: Any = "default",
        refit: bool = True,
        use_legacy_attributes: bool = False,
        solver: str = "lbfgs",
        intercept_scaling: float = 1.0,
        dual: bool = False,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.Cs = Cs
        self.l1_ratios = l1_ratios
        self.cv = cv
        self.fit_intercept = fit_intercept
        self.class_weight = class_weight
        self.tol = tol
        self.max_iter = max_iter
        self.penalty = penalty
        self.scoring = scoring
        self.refit = refit
        self.use_legacy_attributes = use_legacy_attributes
        self.solver = solver
        self.intercept_scaling = intercept_scaling
        self.dual = dual
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        if is_dask(X):
            raise PixlogitError("Only LogisticRegression takes a Dask array. Choose C on a sample of the rows.")
        X, yes, weight = self._checked(X, y, sample_weight)
        Cs, l1_ratios = self._penalised(self.Cs, self.l1_ratios, unpenalised=[np.inf])
        self.Cs_ = np.logspace(-4, 4, Cs) if isinstance(Cs, Integral) else np.asarray(Cs, float)
        self.l1_ratios_ = np.atleast_1d(np.asarray(l1_ratios, float))
        require("Cs", self.Cs, self.Cs_.ndim == 1, "a count or a list")
        require("l1_ratios", self.l1_ratios, len(self.l1_ratios_) > 0, "a list of at least one value")
        labels = self.classes_[yes.astype(int)]
        folds = list(check_cv(self.cv, labels, classifier=True).split(X, labels, groups))
        shape = len(folds), len(self.l1_ratios_), len(self.Cs_)
        self.scores_ = np.empty(shape)
        self.n_iter_ = np.empty(shape, dtype=int)
        thetas = np.empty((*shape, X.shape[1] + 1))
        order = np.argsort(self.Cs_)
        best = None
        unfinished = 0
        with own_threads():
            solver_X, fit_intercept = self._for_solver(X)
            rows = checked_rows(solver_X, yes, self._with_class_weight(yes, weight))
            for j, l1_ratio in enumerate(self.l1_ratios_):
                path = Path(rows, folds, weight, l1_ratio, fit_intercept, self.tol, self.max_iter)
                for k, stage in zip(order, path.walk(self.Cs_[order]), strict=False):
                    thetas[:, j, k] = [self._theta(fit) for fit in stage.fits]
                    self.scores_[:, j, k] = self._scores(
                        stage, X, labels, folds, None if sample_weight is None else weight
                    )
                    self.n_iter_[:, j, k] = [fit.steps for fit in stage.fits]
                    unfinished += sum(fit.status is Status.OUT_OF_STEPS for fit in stage.fits)
                    merit = np.nanmean(self.scores_[:, j, k]), -k  # among equals, the first C
                    if best is None or merit > best[0]:
                        best = merit, stage, path
            if best is None:
                raise PixlogitError("Cs is empty. Give at least one value of C.")
            _, stage, path = best
            self.C_ = stage.C
            self.l1_ratio_ = float(path.l1_ratio)
            self.oof_scores_ = stage.scores
            self._keep(path.refit(stage) if self.refit else self._mean_of_the_best(thetas))
        self.coefs_paths_ = thetas[..., None, : X.shape[1] + self.fit_intercept]
        if self.use_legacy_attributes is True:
            self._as_legacy_attributes()
        if unfinished:
            warn(f"{unfinished} of the folds' fits ran out of steps. Raise max_iter or drop the largest Cs.", 3)
        return self

    def _scores(self, stage: Stage, X: Matrix, labels: np.ndarray, folds: Folds, weight: np.ndarray | None) -> Any:
        if self.scoring in ("default", "neg_log_loss"):
            return -stage.losses
        scorer = check_scoring(LogisticRegression(), self.scoring)
        model = LogisticRegression()
        scores = []
        for fit, (_, held) in zip(stage.fits, folds, strict=True):
            theta = self._theta(fit)
            model.classes_ = self.classes_
            model.coef_ = theta[None, :-1]
            model.intercept_ = theta[-1:]
            weights = {} if weight is None else {"sample_weight": weight[held]}
            scores.append(scorer(model, X[held], labels[held], **weights))
        return scores

    def _mean_of_the_best(self, thetas: np.ndarray) -> Fit:
        """Without a refit, each fold gives its own best fit."""
        best = self.scores_.transpose(0, 2, 1).reshape(len(thetas), -1).argmax(axis=1)
        k, j = np.divmod(best, len(self.l1_ratios_))
        self.C_ = float(self.Cs_[k].mean())
        self.l1_ratio_ = float(self.l1_ratios_[j].mean())
        theta = thetas[np.arange(len(thetas)), j, k].mean(axis=0)
        return Fit.at(theta, Status.CONVERGED, 0)

    def _as_legacy_attributes(self) -> None:
        def by_C(values: np.ndarray) -> np.ndarray:
            return values[:, 0] if self.l1_ratios is None else values.swapaxes(1, 2)

        self.__dict__.update(
            C_=np.array([self.C_]),
            l1_ratio_=np.array([self.l1_ratio_]),
            scores_={self.classes_[1]: by_C(self.scores_)},
            coefs_paths_={self.classes_[1]: by_C(self.coefs_paths_[..., 0, :])},
            n_iter_=by_C(self.n_iter_)[None],
        )

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """By `scoring` where that is given, and otherwise the accuracy."""
        if self.scoring in ("default", None):
            return super().score(X, y, sample_weight)
        weights = {} if sample_weight is None else {"sample_weight": sample_weight}
        return check_scoring(self, self.scoring)(self, X, y, **weights)
