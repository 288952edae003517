"""Scores items with models that have not seen them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from pixlogit.core.dataset import CandidateSplit, Dataset, Times
from pixlogit.core.evaluation.assessment import metrics_of
from pixlogit.core.evaluation.stress import HeldOut
from pixlogit.core.fitting.problem import Problem
from pixlogit.core.items import LoadedItems
from pixlogit.core.metrics import Metrics, Predictions
from pixlogit.core.model import Model
from pixlogit.core.splitting.choose import make_split
from pixlogit.core.splitting.folds import second_random_keys
from pixlogit.core.splitting.relations import Relations
from pixlogit.core.splitting.split import Split, can_train_on
from pixlogit.core.task import Task
from pixlogit.logistic.threads import own_threads
from pixlogit.support.arrays import Floats, Indices
from pixlogit.support.errors import typed
from pixlogit.support.parallel import map_threads

_ENOUGH = 20_000  # rows, for a score that stands beside the main one
_FEW = 8_000  # rows, which are all scored for it


class OtherScore(NamedTuple):
    """The metrics under a split that may be the right one."""

    candidate: CandidateSplit
    metrics: Metrics

    @property
    def rows(self) -> str:
        column = self.candidate.column
        return f"the latest rows by '{column}'" if self.candidate.times else f"new values of '{column}'"

    @property
    def option(self) -> str:
        return f"{'--order-by' if self.candidate.times else '--group-by'} {typed(self.candidate.column)}"


def as_predictions(rows: Indices, proba: Floats, task: Task, y: Indices, split: Split) -> Predictions:
    """`proba` goes with `rows`."""
    return Predictions(rows, y[rows], proba, task.decide(proba), split.groups[rows], split.weights_of(rows))


def predict_held_out(loaded: LoadedItems, held_out: list[HeldOut], y: Indices, split: Split) -> Predictions:
    return Predictions.joined(
        [as_predictions(rows, model.predict_proba(loaded, rows), model.task, y, split) for rows, model in held_out]
    )


def fit_held_out(
    split: Split, fit: Callable[[Split], Model], model: Model | None = None, side_by_side: bool = False
) -> list[HeldOut]:
    """A model for each part of the scored items. `model` is the split's own, if it has been fitted."""
    if not split.outer_folds:
        return [HeldOut(split.test, model or fit(split))]
    with own_threads():
        models = list((map_threads if side_by_side else map)(fit, split.outer_folds))
    return [HeldOut(fold.test, one) for fold, one in zip(split.outer_folds, models, strict=True)]


@dataclass(frozen=True)
class OtherSplits:
    """The metrics that a run would have had under another split. Of many rows, a sample will do."""

    dataset: Dataset
    loaded: LoadedItems
    problem: Problem
    relations: Callable[[Indices, Sequence[Indices | None]], Relations]  # among some rows, with some ties
    fit: Callable[[Split], Model]

    def of_candidates(self) -> list[OtherScore]:
        scores = []
        for candidate in self.dataset.candidate_splits:
            split = self._split(candidate.times or self.dataset.times, candidate.keys)
            if candidate.times and not split.in_time:
                continue
            if metrics := self._metrics(split):
                scores.append(OtherScore(candidate, metrics))
        return scores

    def ignoring_time(self) -> Metrics | None:
        return self._metrics(self._split(times=None, keys=None))

    def _split(self, times: Times | None, keys: Indices | None) -> Split:
        main = self.problem.split
        y = self.problem.y
        rows = np.r_[main.train, np.setdiff1d(main.test, main.train, assume_unique=True)]
        rarest = np.bincount(y[rows]).min()
        share = max(_ENOUGH / len(rows), 500 / max(rarest, 1))
        rows = rows[second_random_keys(main.sort_keys[rows]) < share]
        test_fraction = 0 if len(rows) < _FEW and not times else 0.2
        return make_split(
            replace(self.dataset, times=times), self.relations(rows, [main.groups, keys]), y, test_fraction
        )

    def _metrics(self, split: Split) -> Metrics | None:
        y = self.problem.y
        if not all(can_train_on(y[fold.train]) for fold in split.outer_folds or [split]):
            return None
        scored = predict_held_out(self.loaded, fit_held_out(split, self.fit), y, split)
        return metrics_of(scored, self.problem.task, split, self.problem.options)
