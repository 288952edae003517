"""All that is measured about a model on held-out items, whether it was just trained or loaded."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy.special import entr

from pixlogit.data.classes import spoken
from pixlogit.data.dataset import Dataset
from pixlogit.evaluation.baselines import Baseline, RankedCue, cue_alone, larger_class, rank_cues
from pixlogit.evaluation.findings import Cue
from pixlogit.evaluation.learning import still_improving
from pixlogit.evaluation.metrics import Estimate, Metrics, Predictions, auc, beats_chance, compute_metrics
from pixlogit.evaluation.stress import Stress
from pixlogit.fitting.options import ThresholdOptions
from pixlogit.splitting.folds import fold_pairs
from pixlogit.splitting.plan import FORWARD, LEAST_IN_A_TEST, NESTED, Plan, groups_by_class
from pixlogit.support.arrays import Floats, Indices
from pixlogit.support.errors import and_more, counted

_ACROSS_FOLDS = 1.2
_RARE = 0.2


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

    def some(self, rows: Sequence[int] | Indices, most: int) -> str:
        listed = ", ".join(self.dataset.where(int(row)) for row in rows[:most])
        return listed + and_more(len(rows) - most)

    def spoken(self, label: int) -> str:
        return spoken(self.classes[label], self.dataset.reading.get("target"))

    def quoted(self, label: int) -> str:
        return f"'{self.spoken(label)}'"

    def members(self, label: int, n: int | None = None) -> str:
        """As in "12 'cracked' photos" or "12 rows with Survived = 1"."""
        name, noun = self.spoken(label), self.dataset.noun + ("" if n == 1 else "s")
        if name == self.classes[label]:
            text = f"'{name}' {noun}"
        else:
            text = f"{noun} {'with' if 'target' in self.dataset.reading else 'of'} {name}"
        return text if n is None else f"{n:,} {text}"

    @property
    def another(self) -> str:
        return "the opposite" if len(self.classes) == 2 else "another"


@dataclass(frozen=True)
class Assessment:
    options: ThresholdOptions
    scored: Predictions  # the items behind the figures
    out_of_fold: Predictions  # the items to look for shortcuts in: the training rows, where there are any
    metrics: Metrics
    baselines: list[Baseline]  # the larger class first
    cues: list[RankedCue]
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
        return label if recall is None or groups[label] < LEAST_IN_A_TEST or recall.high - recall.low > 0.35 else None

    @property
    def needs_more_data(self) -> bool:
        """The one answer that all advice follows."""
        if self.scarce_class is not None:
            return True
        return still_improving(self.learning) if self.learning else len(self.out_of_fold.y) < 1000

    @property
    def or_more_data(self) -> str:
        return ", or collect more data" if self.is_training and self.needs_more_data else ""


def metrics_of(scored: Predictions, plan: Plan, options: ThresholdOptions) -> Metrics:
    metrics = compute_metrics(scored, options)
    # Such rounds train on each other's items, so their errors go together.
    return metrics.widened(_ACROSS_FOLDS) if plan.method in (NESTED, FORWARD) else metrics


def assess(
    data: LabelledData,
    options: ThresholdOptions,
    scored: Predictions,
    out_of_fold: Predictions,
    plan: Plan,
    cues: list[Cue],
    stress: list[Stress],
) -> Assessment:
    is_training, rows = len(plan.train) > 0, out_of_fold.rows
    ranked = rank_cues(cues, out_of_fold, plan.folds[plan.validated] if is_training else plan.folds)
    parts = [(one.train, one.test) for one in plan.rounds or [plan]]
    if not is_training:
        parts = [(rows[train], rows[held_out]) for train, held_out in fold_pairs(plan.folds)]
    known = parts[-1][0] if plan.in_time else rows
    baselines = [larger_class(scored, data.y[known], plan.weights_of(known), data.classes, options)]
    if best := next((one.cue for one in ranked if one.cue.baseline), None):
        baselines.append(cue_alone(best, data.y, parts, scored, options, plan.weights))
    metrics = metrics_of(scored, plan, options)
    return Assessment(options, scored, out_of_fold, metrics, baselines, ranked, stress, is_training)
