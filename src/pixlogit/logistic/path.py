"""Choosing the penalty by cross-validation, from the strongest to the weakest."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from pixlogit.logistic.checks import check_penalty, checked_rows, refuse_non_finite
from pixlogit.logistic.fit import Fit, Status
from pixlogit.logistic.hessian import Gram
from pixlogit.logistic.loss import loss_and_error
from pixlogit.logistic.objective import Objective
from pixlogit.logistic.rows import Rows
from pixlogit.logistic.solve import MAX_STEPS, TOL, descend
from pixlogit.logistic.threads import own_threads
from pixlogit.support.arrays import Matrix
from pixlogit.support.errors import PixlogitError

Folds = Sequence[tuple[np.ndarray, np.ndarray]]  # the rows to train on, and the rows held out

MEANINGFUL_GAIN = 1e-4
ALIKE_ROWS_PER_COLUMN = 6
# A fold's fit is only scored, so it gets its last digits only when they are all but free.
WORTH_FINISHING = 2e6


@dataclass(frozen=True)
class PathResult:
    Cs: np.ndarray  # those walked
    losses: np.ndarray  # (folds, Cs): mean held-out log loss
    best: int  # index into Cs
    scores: np.ndarray  # (n,): out-of-fold log-odds at the best C, NaN where never held out
    fit: Fit  # on all rows, at the best C


@dataclass(frozen=True)
class Stage:
    """Every fold's fit at one penalty."""

    C: float
    fits: list[Fit]
    losses: np.ndarray  # (folds,): mean held-out log loss, NaN for a fold that holds out no weight
    pooled_loss: float
    scores: np.ndarray  # (n,): out-of-fold log-odds; their mean, for a row held out more than once


def cross_validate(
    X: Matrix,
    y: np.ndarray,
    folds: Folds,
    Cs: Sequence[float] | np.ndarray,
    *,
    sample_weight: np.ndarray | None = None,
    l1_ratio: float = 0.0,
    fit_intercept: bool = True,
    patience: int | None = None,
    tol: float = TOL,
) -> PathResult:
    """Walk the ascending `Cs` on every fold, and refit at the one with the least held-out log loss.

    With `patience`, only a meaningful gain counts, and the walk stops after so many Cs without one.
    """
    with own_threads():
        rows = checked_rows(X, y, sample_weight)
        path = Path(rows, folds, rows.weight, l1_ratio, fit_intercept, tol)
        stages = path.walk(Cs)
        best = next(stages)
        index = 0
        losses = [best.losses]
        for stage in stages:
            losses.append(stage.losses)
            if stage.pooled_loss < best.pooled_loss * (1 - (MEANINGFUL_GAIN if patience else 0)):
                best = stage
                index = len(losses) - 1
            elif patience and len(losses) - 1 - index >= patience:
                break
        walked = np.array(Cs[: len(losses)], dtype=float)
        return PathResult(walked, np.array(losses).T, index, best.scores, path.refit(best))


class Path:
    """The folds of one problem. Each fit starts from its neighbours' coefficients and Hessian."""

    def __init__(
        self,
        rows: Rows,
        folds: Folds,
        scoring_weight: np.ndarray,
        l1_ratio: float,
        fit_intercept: bool,
        tol: float = TOL,
        max_steps: int = MAX_STEPS,
    ) -> None:
        refuse_non_finite(rows)
        self.rows = rows
        numbers = np.arange(rows.n)
        self.training = [_fold(self.rows, numbers[train]) for train, _ in folds]
        self.held_out = [numbers[held] for _, held in folds]
        self.scoring_weight = scoring_weight
        if not sum(scoring_weight[held].sum() for held in self.held_out):
            raise PixlogitError("The folds hold out no row with a weight above zero, so no C can be scored.")
        self.l1_ratio = l1_ratio
        self.fit_intercept = fit_intercept
        self.tol = tol
        self.max_steps = max_steps
        # With many rows to a column the folds are alike, and one Hessian serves them all.
        self.alike = rows.n >= ALIKE_ROWS_PER_COLUMN * rows.d

    def walk(self, Cs: Sequence[float] | np.ndarray) -> Iterator[Stage]:
        if not len(Cs):
            raise PixlogitError("Cs is empty. Give at least one value of C.")
        for C in Cs:
            check_penalty(C, self.l1_ratio)
        trails: list[list[np.ndarray]] = [[] for _ in self.training]  # each fold's thetas so far
        gram = None
        for C in Cs:
            fits = []
            for k, rows in enumerate(self.training):
                fit, gram = self._fit_fold(rows, C, self._guess(trails, k), gram if self.alike else None)
                trails[k].append(fit.theta)
                fits.append(fit)
            yield self._scored(C, fits)

    def _guess(self, trails: list[list[np.ndarray]], k: int) -> np.ndarray | None:
        trail = trails[k]
        neighbour = trails[k - 1]
        if self.alike and k and not trail:
            return neighbour[-1]
        if not trail:
            return None
        if self.alike and k:  # Move as the fold before has just moved.
            guess = trail[-1] + neighbour[-1] - neighbour[-2]
        elif len(trail) >= 3:  # Go on in the same direction, slowing down if the path is.
            earlier = trail[-2] - trail[-3]
            later = trail[-1] - trail[-2]
            guess = trail[-1] + later * min(1, np.linalg.norm(later) / (np.linalg.norm(earlier) + 1e-300))
        else:
            return trail[-1]
        if self.l1_ratio:
            guess[:-1] *= guess[:-1] * trail[-1][:-1] > 0
        return guess

    def _fit_fold(self, rows: Rows, C: float, guess: np.ndarray | None, gram: Gram | None) -> tuple[Fit, Gram | None]:
        no, yes = rows.class_totals
        if self.fit_intercept and not (no and yes):
            # The intercept has no optimum. Half a row of each class keeps the scores finite.
            return Fit(np.zeros(rows.d), np.log((yes + 0.5) / (no + 0.5)), Status.SEPARABLE, 0), None
        objective = Objective.of(rows, C, self.l1_ratio, self.fit_intercept)
        return descend(objective, guess, gram, self.tol, self.max_steps, WORTH_FINISHING)

    def _scored(self, C: float, fits: list[Fit]) -> Stage:
        rows = self.rows
        sums = np.zeros(rows.n)
        times = np.zeros(rows.n)
        losses = np.zeros(len(fits))
        weights = np.zeros(len(fits))
        for k, (fit, held) in enumerate(zip(fits, self.held_out, strict=True)):
            margin = rows.margins(fit.theta)[held]
            sums[held] += margin * rows.sign[held]
            times[held] += 1
            weight = self.scoring_weight[held]
            losses[k] = weight @ loss_and_error(margin)[0]
            weights[k] = weight.sum()
        with np.errstate(invalid="ignore"):
            return Stage(float(C), fits, losses / weights, losses.sum() / weights.sum(), sums / times)

    def refit(self, stage: Stage) -> Fit:
        """Fit all the rows at a stage's penalty."""
        guess = np.mean([fit.theta for fit in stage.fits], axis=0)
        objective = Objective.of(self.rows, stage.C, self.l1_ratio, self.fit_intercept)
        return descend(objective, guess, None, self.tol, self.max_steps)[0]


def _fold(rows: Rows, train: np.ndarray) -> Rows:
    """The other rows get a weight of zero, which needs no copy of X. Only a small fold is copied."""
    if 0 < len(train) <= rows.n / 3:
        return Rows(rows.X[train], rows.sign[train], rows.weight[train])
    return rows.weighted(rows.weight * np.bincount(train, minlength=rows.n))
