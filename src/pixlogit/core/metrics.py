"""The metrics of a classifier on held-out items, each with a 95% interval."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from pixlogit.core.bounds import area_bounds, effective_count, loss_bounds, share_bounds, widening
from pixlogit.core.options import ThresholdOptions
from pixlogit.support.arrays import Floats, Indices, Mask

_STRAY = 0.4  # the share of the other class that an unseen hard item would be ranked behind


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Predictions:
    """Items, and what a model that had not seen them made of them."""

    rows: Indices
    y: Indices
    proba: Floats  # (items, classes)
    predicted: Indices
    groups: Indices
    cases: Floats  # that each stands for

    def where(self, keep: Mask | Indices) -> "Predictions":
        return Predictions(*(array[keep] for array in vars(self).values()))

    @staticmethod
    def joined(parts: Sequence["Predictions"]) -> "Predictions":
        return Predictions(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))

    @property
    def p_true(self) -> Floats:
        """The probability that each item's own label was given."""
        return self.proba[np.arange(len(self.y)), self.y]


@dataclass(frozen=True)
class Metrics:
    estimates: dict[str, Estimate | None]  # None where a figure is undefined
    by_class: list[dict[str, Estimate | None]]  # precision, recall and f1
    confusion: Indices  # (true, predicted): plain counts, never reweighted

    def __getitem__(self, name: str) -> Estimate:
        estimate = self.estimates[name]
        assert estimate is not None
        return estimate

    def widened(self, factor: float) -> Self:
        """With every interval so many times as wide."""

        def widen(name: str, estimate: Estimate) -> Estimate:
            value, low, high = estimate
            ceiling = np.inf if name in ("log_loss", "cost") else 1.0
            return Estimate(
                value, max(0.0, value - factor * (value - low)), min(ceiling, value + factor * (high - value))
            )

        def widen_all(estimates: dict[str, Estimate | None]) -> dict[str, Estimate | None]:
            return {name: estimate and widen(name, estimate) for name, estimate in estimates.items()}

        return replace(self, estimates=widen_all(self.estimates), by_class=[*map(widen_all, self.by_class)])

    def confusion_json(self) -> Any:
        return self.confusion.tolist()

    def values(self) -> dict[str, float | None]:
        return {name: estimate.value if estimate else None for name, estimate in self.estimates.items()}


def log_losses(scored: Predictions) -> Floats:
    return -np.log(scored.p_true.clip(1e-15))


def costs(scored: Predictions, options: ThresholdOptions) -> Floats:
    return np.where(scored.y == scored.predicted, 0.0, np.where(scored.y == 1, options.cost_fn, options.cost_fp))


class BinaryMetrics(Metrics):
    def confusion_json(self) -> dict[str, int]:
        (tn, fp), (fn, tp) = self.confusion.tolist()
        return {"tp": tp, "fn": fn, "fp": fp, "tn": tn}


class _Sample:
    """Scored items, with their weights and groups."""

    def __init__(self, scored: Predictions, options: ThresholdOptions) -> None:
        self.groups = np.unique(scored.groups, return_inverse=True)[1]
        self.weights = options.weights(scored.y, scored.cases)
        self._is_right = scored.y == scored.predicted

    def share_right(self, among: Mask) -> Estimate | None:
        if not among.any():
            return None
        return Estimate(*share_bounds(self._is_right[among] * 1.0, self.weights[among], self.groups[among]))

    def mean_loss(self, losses: Floats, bad: float, most: float) -> Estimate:
        value, low, high = loss_bounds(losses, self.weights, self.groups, bad)
        return Estimate(value, low, min(high, most))

    def of_class(self, truly: Mask, said: Mask) -> dict[str, Estimate | None]:
        # F1 = 2J / (1 + J), where J is the share right among the items that are, or are called, the class.
        jaccard = self.share_right(truly | said) if truly.any() else None
        f1 = Estimate(*(2 * j / (1 + j) for j in jaccard)) if jaccard else None
        return {"precision": self.share_right(said), "recall": self.share_right(truly), "f1": f1}


def class_metrics(scored: Predictions, options: ThresholdOptions) -> Metrics:
    """Those that any number of classes have."""
    return _class_metrics(scored, _Sample(scored, options))


def _class_metrics(scored: Predictions, sample: _Sample) -> Metrics:
    y = scored.y
    classes = scored.proba.shape[1]
    losses = log_losses(scored)
    squares = ((scored.proba**2).sum(axis=1) - scored.p_true**2 + (1 - scored.p_true) ** 2) / 2
    estimates = {
        "accuracy": sample.share_right(np.ones(len(y), bool)),
        "auc": auc(y, scored.proba, sample.groups, scored.cases),
        "log_loss": sample.mean_loss(losses, bad=max(losses.max(), np.log(len(y) + 2)), most=np.inf),
        "brier": sample.mean_loss(squares.clip(0), bad=1.0, most=1.0),
    }
    by_class = [sample.of_class(y == label, scored.predicted == label) for label in range(classes)]
    confusion = np.bincount(classes * y + scored.predicted, minlength=classes**2).reshape(classes, -1)
    return Metrics(estimates, by_class, confusion)


def binary_metrics(scored: Predictions, options: ThresholdOptions) -> Metrics:
    """These add the precision, recall and F1 of each class by name, the rate of false alarms, and the cost."""
    sample = _Sample(scored, options)
    common = _class_metrics(scored, sample)
    negative, positive = common.by_class
    passed = negative["recall"]
    worst = max(options.cost_fn, options.cost_fp)
    estimates = {
        "accuracy": common.estimates["accuracy"],
        **positive,
        **{f"negative_{name}": estimate for name, estimate in negative.items()},
        "false_alarms": passed and Estimate(1 - passed.value, 1 - passed.high, 1 - passed.low),
        **common.estimates,
        "cost": sample.mean_loss(costs(scored, options), bad=worst, most=worst),
    }
    return BinaryMetrics(estimates, common.by_class, common.confusion)


def _ranked_classes(y: Indices, proba: Floats) -> Indices:
    """Those whose AUC against the rest counts: none where there is only one, and of two the second."""
    present = np.flatnonzero(np.bincount(y))
    if len(present) < 2:
        return present[:0]
    return present[1:] if proba.shape[1] == 2 else present


def auc(y: Indices, proba: Floats, groups: Indices, cases: Floats | None = None) -> Estimate | None:
    """With DeLong's variance, summed by group (Obuchowski, 1997). Of many classes, the mean of each one's."""
    if not len(labels := _ranked_classes(y, proba)):
        return None
    area = 0.0
    residuals = np.zeros(groups.max() + 1)
    w = np.ones(len(y)) if cases is None else cases
    for label in labels:
        yes = y == label
        ties = np.unique(proba[:, label], return_inverse=True)[1]
        below = []  # for the rest and for the class, the share of it that lies below each item, with ties as halves
        for members in (~yes, yes):
            counts = np.bincount(ties, w * members)
            below.append(((counts.cumsum() - counts / 2) / counts.sum())[ties])
        placement = np.where(yes, below[0], 1 - below[1])
        class_area = float(np.average(placement[yes], weights=w[yes]))
        area += class_area / len(labels)
        residuals += np.bincount(groups, w * (placement - class_area) / np.where(yes, w @ yes, w @ ~yes)) / len(labels)
    sizes = [effective_count(np.bincount(groups[y == label], w[y == label])) for label in np.unique(y)]
    fewest = min(sizes) * len(sizes) / 2
    variance = np.sum(residuals**2) * fewest / max(fewest - 1, 1e-9) * widening(fewest, 0.025)
    units = min(np.count_nonzero(np.bincount(groups[y == label])) for label in np.unique(y)) * len(sizes) / 2
    return Estimate(*area_bounds(area, variance, _STRAY / units))


def beats_chance(scored: Predictions) -> bool | None:
    """None with one class. Few groups leave the AUC's interval wide even where guessing could hardly have
    done as well, so Mann and Whitney's test, at 1% and counting groups, also has a say."""
    if (area := auc(scored.y, scored.proba, scored.groups, scored.cases)) is None:
        return None
    variances = []
    for label in np.unique(scored.y):
        m = effective_count(np.bincount(scored.groups[scored.y == label], scored.cases[scored.y == label]))
        n = effective_count(np.bincount(scored.groups[scored.y != label], scored.cases[scored.y != label]))
        variances.append((m + n + 1) / (12 * m * n))
    return bool(area.low > 0.5 or area.value - 0.5 > 2.33 * np.sqrt(np.mean(variances) / (len(variances) - 1)))
