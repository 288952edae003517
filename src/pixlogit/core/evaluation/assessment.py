"""All that is measured about a model on held-out items, whether it was just trained or loaded."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy.special import entr

from pixlogit.core.evaluation.baselines import (
    Baseline,
    RankedShortcut,
    majority_class_baseline,
    rank_shortcuts,
    shortcut_alone,
)
from pixlogit.core.evaluation.findings import ShortcutFeature
from pixlogit.core.evaluation.labelled_data import LabelledData
from pixlogit.core.evaluation.learning_curve import still_improving
from pixlogit.core.evaluation.stress import HeldOut, Stress, stress_tests
from pixlogit.core.items import LoadedItems
from pixlogit.core.metrics import Estimate, Metrics, Predictions, auc, beats_chance
from pixlogit.core.options import ThresholdOptions
from pixlogit.core.splitting.folds import list_folds
from pixlogit.core.splitting.split import FORWARD, MIN_TEST_PER_CLASS, NESTED, Split, groups_by_class
from pixlogit.core.task import Task
from pixlogit.support.arrays import Floats

_ACROSS_FOLDS = 1.2
_RARE = 0.2
_NOT_ON_A_LINE = ("blur", "compression", "background")  # stress tests. Any of these is an anomaly


@dataclass(frozen=True)
class Assessment:
    options: ThresholdOptions
    scored: Predictions  # the items behind the metrics
    out_of_fold: Predictions  # the items to look for shortcuts in: the training rows, where there are any
    metrics: Metrics
    baselines: list[Baseline]  # the larger class first
    shortcuts: list[RankedShortcut]
    stress: list[Stress]
    is_training: bool
    learning: list[tuple[int, Estimate]] = field(default_factory=list)
    augmented: bool = False
    shortfall: str | None = None  # why the training data cannot support the target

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

    @cached_property
    def _rates(self) -> Floats:
        if prevalence := self.options.prevalence:
            return np.array([1 - prevalence, prevalence])
        return np.bincount(self.scored.y, self.scored.cases, self.scored.proba.shape[1]) / self.scored.cases.sum()

    @property
    def cost(self) -> Estimate:
        """Of the decisions. Where all mistakes cost the same, it is their share."""
        if self.options.cost_fp != self.options.cost_fn:
            return self.metrics["cost"]
        value, low, high = self.metrics["accuracy"]
        return Estimate(1 - value, 1 - high, 1 - low)

    @property
    def best_constant(self) -> tuple[int, float]:
        """The one answer for all that costs least on the scored items, and that cost."""
        costs = 1 - self._rates
        if self.options.cost_fp != self.options.cost_fn:
            costs = costs * [self.options.cost_fn, self.options.cost_fp]
        cheapest = np.flatnonzero(costs == costs.min())  # a tie goes to the larger class, as the baseline does
        sizes = np.bincount(self.out_of_fold.y, minlength=len(costs))
        return int(cheapest[sizes[cheapest].argmax()]), float(costs.min())

    @property
    def constant_log_loss(self) -> float:
        """Of giving every item the shares of the scored classes."""
        return float(entr(self._rates).sum())

    @property
    def rare_class(self) -> int | None:
        """Of two."""
        if len(self._rates) > 2 or self.metrics.estimates["auc"] is None:
            return None
        label = int(self._rates.argmin())
        in_training = 0 if self.options.prevalence else np.mean(self.out_of_fold.y == label)
        return label if self._rates[label] <= _RARE and in_training < 0.5 else None

    @cached_property
    def scarce_class(self) -> int | None:
        """The class with the fewest scored groups, if they are too few to say how many of it are found."""
        groups = groups_by_class(self.scored.y, self.scored.groups, len(self._rates))
        recall = self.metrics.by_class[label := int(groups.argmin())]["recall"]
        return (
            label if recall is None or groups[label] < MIN_TEST_PER_CLASS or recall.high - recall.low > 0.35 else None
        )

    @property
    def needs_more_data(self) -> bool:
        """The one answer that all advice follows."""
        if self.scarce_class is not None:
            return True
        return still_improving(self.learning) if self.learning else len(self.out_of_fold.y) < 1000

    @property
    def or_more_data(self) -> str:
        return ", or collect more data" if self.is_training and self.needs_more_data else ""


def metrics_of(scored: Predictions, task: Task, split: Split, options: ThresholdOptions) -> Metrics:
    metrics = task.metrics(scored, options)
    # Outer folds train on each other's items, so their errors go together.
    return metrics.widened(_ACROSS_FOLDS) if split.method in (NESTED, FORWARD) else metrics


def assess(
    data: LabelledData,
    options: ThresholdOptions,
    scored: Predictions,
    out_of_fold: Predictions,
    split: Split,
    shortcuts: list[ShortcutFeature],
    stress: list[Stress],
) -> Assessment:
    is_training = len(split.train) > 0
    rows = out_of_fold.rows
    if is_training:
        ranked = rank_shortcuts(shortcuts, out_of_fold, split.folds[split.validated], data.task)
        folds = [(fold.train, fold.test) for fold in split.outer_folds or [split]]
    else:
        ranked = rank_shortcuts(shortcuts, out_of_fold, split.folds, data.task)
        folds = [(rows[train], rows[held_out]) for train, held_out in list_folds(split.folds)]
    known = folds[-1][0] if split.in_time else rows
    baselines = [majority_class_baseline(scored, data.y[known], split.weights_of(known), data.task, options)]
    if best := next((one.shortcut for one in ranked if one.shortcut.baseline), None):
        baselines.append(shortcut_alone(best, data.y, folds, scored, data.task, options, split.weights))
    metrics = metrics_of(scored, data.task, split, options)
    return Assessment(options, scored, out_of_fold, metrics, baselines, ranked, stress, is_training)


def assess_inspection(
    loaded: LoadedItems, held_out: list[HeldOut], scored: Predictions, split: Split, options: ThresholdOptions
) -> Assessment:
    """The stress tests count the false alarms that small changes cause."""
    options = ThresholdOptions(max_false_alarms=options.max_false_alarms)
    good = scored.where(scored.y == 0)
    stress = stress_tests(loaded, held_out, good, split.sort_keys, _NOT_ON_A_LINE) if len(good.y) else []
    metrics = held_out[0].model.task.metrics(scored, options)
    return Assessment(options, scored, scored, metrics, [], [], stress, is_training=False)
