"""All that is measured about a model on held-out items, whether it was just trained or loaded."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pixlogit.data.dataset import Dataset
from pixlogit.evaluation.baselines import Baseline, RankedCue, cue_alone, larger_class, rank_cues
from pixlogit.evaluation.findings import Cue
from pixlogit.evaluation.metrics import Estimate, Metrics, Predictions, auc, beats_chance, compute_metrics
from pixlogit.evaluation.stress import Stress
from pixlogit.fitting.options import ThresholdOptions
from pixlogit.splitting.folds import fold_pairs
from pixlogit.splitting.plan import NESTED, Plan
from pixlogit.support.arrays import Indices
from pixlogit.support.errors import counted

_ACROSS_FOLDS = 1.2


@dataclass(frozen=True)
class LabelledData:
    """The inputs of a run, as the checks and the report speak of them."""

    dataset: Dataset
    y: Indices  # into `classes`
    classes: tuple[str, ...]  # the model's
    unusable: dict[int, str]  # the items that cannot be read or have no label, and why
    left_out: dict[int, str]  # the usable ones that would have spoiled the score, and why

    @cached_property
    def skipped(self) -> dict[int, str]:
        return self.unusable | self.left_out

    def names_of(self, rows: Indices) -> list[str]:
        return [self.dataset.names[row] for row in rows.tolist()]

    def count(self, n: int, kind: str = "") -> str:
        """As in "3 test photos"."""
        return counted(n, f"{kind} {self.dataset.noun}".strip())


@dataclass(frozen=True)
class Assessment:
    options: ThresholdOptions
    scored: Predictions  # the items behind the figures
    out_of_fold: Predictions  # the items to look for shortcuts in: the training rows, where there are any
    metrics: Metrics
    baselines: list[Baseline]  # the larger class first
    cues: list[RankedCue]
    stress: list[Stress]

    @cached_property
    def _ranked(self) -> Predictions:
        """Where the test items are all of one class, the out-of-fold rows must show whether the model ranks."""
        return self.scored if self.metrics.estimates["auc"] else self.out_of_fold

    @cached_property
    def auc(self) -> Estimate | None:
        return self.metrics.estimates["auc"] or auc(self._ranked.y, self._ranked.proba, self._ranked.groups)

    @cached_property
    def beats_chance(self) -> bool:
        return bool(beats_chance(self._ranked))

    @cached_property
    def weak(self) -> bool:
        """It makes over a third of the mistakes that always giving the larger class would."""
        return 1 - self.metrics["accuracy"].value > (1 - self.baselines[0].metrics["accuracy"].value) / 3


def assess(
    data: LabelledData,
    options: ThresholdOptions,
    scored: Predictions,
    out_of_fold: Predictions,
    plan: Plan,
    cues: list[Cue],
    stress: list[Stress],
) -> Assessment:
    ranked, rows = rank_cues(cues, out_of_fold, plan.folds), out_of_fold.rows
    baselines = [larger_class(scored, out_of_fold.y, data.classes, options)]
    if best := next((one.cue for one in ranked if one.cue.baseline), None):
        parts = [(rows, scored.rows)]
        if np.isin(scored.rows[:1], rows).any():
            parts = [(rows[train], rows[held_out]) for train, held_out in fold_pairs(plan.folds)]
        baselines.append(cue_alone(best, data.y, parts, scored, options))
    metrics = compute_metrics(scored, options)
    if plan.method == NESTED:  # the folds train on each other's items, so their errors go together
        metrics = metrics.widened(_ACROSS_FOLDS)
    return Assessment(options, scored, out_of_fold, metrics, baselines, ranked, stress)
