"""Gives a table's model curves and pairs of columns, where cross-validation clearly supports them.

Each step adds the terms for which the present residuals are the strongest evidence: the Bayes factor of a term with a
normal prior, by Laplace's approximation, at the size that suits it best. Every fold takes the step for itself, since
terms that were chosen on a row would seem to predict it. The step is then taken on all rows only if the folds gained.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations

import numpy as np
from scipy import sparse
from scipy.special import expit

from pixlogit.core.splitting.folds import Fold
from pixlogit.logistic.solve import solve
from pixlogit.support.arrays import Floats, Indices, Matrix, product
from pixlogit.tables.encode.shapes import Shapes, Term

_SIZES = np.geomspace(0.05, 3.2, 13)  # a term's standard deviation over the rows, in log-odds
_CURVE_EVIDENCE = 1.5
_PAIR_EVIDENCE = 3.0  # the least log Bayes factors
_PAIRS_IN_EACH_STEP = (1, 2, 3, 4, 5)
_CHOOSING_CLASSES = 5


@dataclass(frozen=True)
class _Fit:
    train: Indices
    terms: dict[Term, float]  # each with its size
    scores: Floats  # (rows, targets)


@dataclass(frozen=True)
class Search:
    shapes: Shapes
    X: Matrix
    y: Indices
    weights: Floats
    groups: Indices
    C: float

    @property
    def _targets(self) -> Floats:
        counts = np.bincount(self.y)
        labels = [1] if len(counts) == 2 else np.sort(np.argsort(-counts, kind="stable")[:_CHOOSING_CLASSES])
        return (self.y[:, None] == labels).astype(float)

    def _features(self, term: Term) -> Floats:
        if len(term) == 1:
            return self.shapes.curves[term[0]]
        a, b = (self.shapes.sides[name] for name in term)
        return (a[:, :, None] * b[:, None, :]).reshape(len(a), -1)

    def _fit(self, train: Indices, terms: dict[Term, float]) -> _Fit:
        added = [np.float32(size / np.sqrt(self.C)) * self._features(term) for term, size in terms.items()]
        X = self.X
        if added and sparse.issparse(X) and _is_mostly_zeros(X, added):
            X = sparse.hstack([X, sparse.csr_array(np.hstack(added))], "csr")
        elif added:
            X = np.hstack([X.toarray() if sparse.issparse(X) else X, *added])
        scores = np.full(self._targets.shape, -10.0)
        for place, target in enumerate(self._targets[train].T):
            if 0 < target.sum() < len(target):
                fit = solve(X[train], target, self.C, sample_weight=self.weights[train], tol=1e-4)
                scores[:, place] = product(X, fit.coef) + fit.intercept
        return _Fit(train, terms, scores)

    def _residuals(self, fit: _Fit) -> tuple[Floats, Floats]:
        """And their variances. With weights those are no longer the loss's curvature, but the test needs them."""
        p = expit(fit.scores[fit.train])
        weights = self.weights[fit.train, None]
        residuals = weights * (self._targets[fit.train] - p)
        return residuals.astype(np.float32), (weights**2 * p * (1 - p)).astype(np.float32)

    def _with_curves(self, fit: _Fit) -> dict[Term, float]:
        residuals, variances = self._residuals(fit)
        untried = {name: X[fit.train] for name, X in self.shapes.curves.items() if (name,) not in fit.terms}
        found = {(name,): _evidence(X.T @ residuals, (X**2).T @ variances) for name, X in untried.items()}
        return {term: size for term, (evidence, size) in found.items() if evidence > _CURVE_EVIDENCE}

    def _with_pairs(self, fit: _Fit, count: int) -> dict[Term, float]:
        sides = self.shapes.sides
        if len(sides) < 2:
            return {}
        X = np.hstack([side[fit.train] for side in sides.values()])
        residuals, variances = self._residuals(fit)
        slopes = np.array([X.T @ (X * column[:, None]) for column in residuals.T])
        X *= X
        spreads = np.array([X.T @ (X * column[:, None]) for column in variances.T])
        ends = np.cumsum([side.shape[1] for side in sides.values()])
        where = {name: slice(end - side.shape[1], end) for (name, side), end in zip(sides.items(), ends, strict=True)}
        found = {
            (a, b): _evidence(slopes[:, where[a], where[b]], spreads[:, where[a], where[b]])
            for a, b in combinations(sides, 2)
            if (a, b) not in fit.terms
        }
        best = sorted(found, key=lambda term: -found[term][0])[:count]
        return {term: found[term][1] for term in best if found[term][0] > _PAIR_EVIDENCE}

    def run(self, cv: Sequence[Fold]) -> tuple[dict[Term, float], Floats]:
        """The terms, each with its scale under the penalty; and out-of-fold scores from folds that chose their own."""
        held = np.concatenate([rows for _, rows in cv])

        def out_of_fold(fits: list[_Fit]) -> Floats:
            scores = np.full(self._targets.shape, np.nan)
            for fit, (_, rows) in zip(fits, cv, strict=False):
                scores[rows] = fit.scores[rows]
            return scores

        def losses(fits: list[_Fit]) -> Floats:
            margins = (2 * self._targets - 1)[held] * out_of_fold(fits)[held]
            return self.weights[held] * np.logaddexp(0, -margins).sum(axis=1)

        def step(fits: list[_Fit], propose: Callable[[_Fit], dict[Term, float]]) -> list[_Fit] | None:
            """The last of the fits is that of all rows."""
            if not (chosen := propose(fits[-1])):
                return None
            tried = [self._fit(fit.train, fit.terms | new) if (new := propose(fit)) else fit for fit in fits[:-1]]
            before = losses(fits)
            gains = np.bincount(self.groups[held], before - losses(tried))
            if gains.sum() < max(np.linalg.norm(gains), 0.001 * before.sum()):
                return None
            return [*tried, self._fit(fits[-1].train, fits[-1].terms | chosen)]

        whole = self._fit(np.arange(len(self.y)), {})
        if not self._with_curves(whole) and not self._with_pairs(whole, 1):
            return {}, whole.scores
        fits = [*(self._fit(train, {}) for train, _ in cv), whole]
        for proposals in ([self._with_curves] * 2, [partial(self._with_pairs, count=n) for n in _PAIRS_IN_EACH_STEP]):
            for propose in proposals:
                if (better := step(fits, propose)) is None:
                    break
                fits = better
        return {term: size / np.sqrt(self.C) for term, size in fits[-1].terms.items()}, out_of_fold(fits)


def _is_mostly_zeros(X: Matrix, added: list[Floats]) -> bool:
    """A sparse product costs about four times as much for each entry as a dense one."""
    width = sum(columns.shape[1] for columns in added)
    return bool(4 * (X.nnz / X.shape[0] + width) < X.shape[1] + width)


def _evidence(slopes: Floats, variances: Floats) -> tuple[float, float]:
    """The largest log Bayes factor, and the size that gives it. The directions count as independent."""
    prior = _SIZES[:, None] ** 2
    variances = variances.ravel().astype(float)
    factors = (slopes.ravel() ** 2 * prior / (1 + prior * variances) - np.log1p(prior * variances)).sum(axis=1) / 2
    return float(factors.max()), float(_SIZES[factors.argmax()])
