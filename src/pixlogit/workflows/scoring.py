"""Splits the items as the model will be used, and scores what each fit has not seen."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from pixlogit.data.dataset import Dataset, Doubt, Times
from pixlogit.encoders.pool import Pool
from pixlogit.evaluation.assessment import metrics_of
from pixlogit.evaluation.change_checks import OtherScore
from pixlogit.evaluation.metrics import Metrics, Predictions
from pixlogit.evaluation.stress import HeldOut, predict_held_out
from pixlogit.model.model import Model
from pixlogit.splitting.forward import plan_by_time
from pixlogit.splitting.plan import LEAST_OF_A_CLASS, Plan, plan_as_given, plan_by_groups
from pixlogit.splitting.relations import Relations
from pixlogit.support.arrays import Indices
from pixlogit.workflows.settings import Settings

_ENOUGH = 20_000  # rows, for a score that stands beside the main one
_FEW = 8_000  # rows, which are all scored for it


def make_plan(dataset: Dataset, relations: Relations, y: Indices, test_fraction: float) -> Plan:
    if dataset.in_test is not None and dataset.in_test[relations.rows].any():
        return plan_as_given(relations, y, dataset.in_test, dataset.steered)
    by_time = dataset.times and plan_by_time(relations, y, dataset.times.values, test_fraction)
    return (by_time or plan_by_groups(relations, y, test_fraction)).weighted(dataset.weights)


@dataclass(frozen=True)
class Scorer:
    dataset: Dataset
    pool: Pool
    y: Indices
    settings: Settings
    fit: Callable[[Plan], Model]

    def held_out(self, plan: Plan, model: Model | None = None) -> list[HeldOut]:
        """`model` is the plan's own, if it has been fitted."""
        if plan.rounds:
            return [HeldOut(one.test, self.fit(one)) for one in plan.rounds]
        return [HeldOut(plan.test, model or self.fit(plan))]

    def predictions(self, plan: Plan, held_out: list[HeldOut]) -> Predictions:
        return predict_held_out(self.pool, held_out, self.y, plan)

    def other_scores(self, plan: Plan) -> list[OtherScore]:
        scores = ((doubt, self._under(plan, doubt.times or self.dataset.times, doubt)) for doubt in self.dataset.doubts)
        return [OtherScore(doubt, metrics) for doubt, metrics in scores if metrics]

    def ignoring_time(self, plan: Plan) -> Metrics | None:
        return self._under(plan, None, Doubt(""))

    def _under(self, plan: Plan, times: Times | None, doubt: Doubt) -> Metrics | None:
        """The figures under another split. Of many rows, a sample will do."""
        rows, y = np.r_[plan.train, np.setdiff1d(plan.test, plan.train, assume_unique=True)], self.y
        rare = np.bincount(y[rows]).min()
        rows = rows[plan.draws[rows] * 1000 % 1 < max(_ENOUGH / len(rows), 500 / max(rare, 1))]
        relations = Relations(self.pool, rows, y, [plan.groups, doubt.keys], self.settings.seed)
        fraction = 0 if len(rows) < _FEW and not times else 0.2
        other = make_plan(replace(self.dataset, times=times), relations, y, fraction)
        trainable = all(np.sum(np.bincount(y[one.train]) >= LEAST_OF_A_CLASS) > 1 for one in other.rounds or [other])
        if not trainable or (doubt.times and not other.in_time):
            return None
        return metrics_of(self.predictions(other, self.held_out(other)), other, self.settings.threshold)
