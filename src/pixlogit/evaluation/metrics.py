"""The figures of a classifier on held-out items, each with a 95% interval."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from pixlogit.fitting.bounds import area_bounds, effective_count, loss_bounds, share_bounds, widening
from pixlogit.fitting.options import ThresholdOptions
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

    def widened(self, factor: float) -> "Metrics":
        def wider(name: str, e: Estimate) -> Estimate:
            high = e.value + factor * (e.high - e.value)
            unbounded = name in ("log_loss", "cost")
            return Estimate(
                e.value, max(0.0, e.value - factor * (e.value - e.low)), high if unbounded else min(1.0, high)
            )

        estimates, *by_class = (
            {name: e and wider(name, e) for name, e in one.items()} for one in (self.estimates, *self.by_class)
        )
        return replace(self, estimates=estimates, by_class=by_class)

    @property
    def cells(self) -> dict[str, int]:
        """The confusion matrix of two classes."""
        (tn, fp), (fn, tp) = self.confusion.tolist()
        return {"tp": tp, "fn": fn, "fp": fp, "tn": tn}

    def values(self) -> dict[str, float | None]:
        return {name: estimate.value if estimate else None for name, estimate in self.estimates.items()}


def log_losses(scored: Predictions) -> Floats:
    return -np.log(scored.p_true.clip(1e-15))


def costs(scored: Predictions, options: ThresholdOptions) -> Floats:
    return np.where(scored.y == scored.predicted, 0.0, np.where(scored.y == 1, options.cost_fn, options.cost_fp))


def compute_metrics(scored: Predictions, options: ThresholdOptions) -> Metrics:
    y, predicted, classes = scored.y, scored.predicted, scored.proba.shape[1]
    groups, weights = np.unique(scored.groups, return_inverse=True)[1], options.weights(scored.y, scored.cases)
    right = y == predicted

    def share(among: Mask) -> Estimate | None:
        """Of right decisions."""
        return Estimate(*share_bounds(right[among] * 1.0, weights[among], groups[among])) if among.any() else None

    def f1(among: Mask) -> Estimate | None:
        """F1 = 2J / (1 + J), where J is the share right among the items that are or are called the class."""
        overlap = share(among)
        return Estimate(*(2 * j / (1 + j) for j in overlap)) if overlap else None

    def mean(losses: Floats, bad: float, most: float) -> Estimate:
        value, low, high = loss_bounds(losses, weights, groups, bad)
        return Estimate(value, low, min(high, most))

    def of_class(truly: Mask, said: Mask) -> dict[str, Estimate | None]:
        return {"precision": share(said), "recall": share(truly), "f1": f1(truly | said) if truly.any() else None}

    by_class = [of_class(y == label, predicted == label) for label in range(classes)]
    estimates = {"accuracy": share(np.ones(len(y), bool))}
    if classes == 2:
        estimates |= by_class[1] | {f"negative_{name}": estimate for name, estimate in by_class[0].items()}
    losses = log_losses(scored)
    squares = ((scored.proba**2).sum(axis=1) - scored.p_true**2 + (1 - scored.p_true) ** 2) / 2
    estimates |= {
        "auc": auc(y, scored.proba, groups, scored.cases),
        "log_loss": mean(losses, max(losses.max(), np.log(len(y) + 2)), np.inf),
        "brier": mean(squares.clip(0), 1.0, 1.0),
    }
    if classes == 2:
        worst = max(options.cost_fn, options.cost_fp)
        estimates["cost"] = mean(costs(scored, options), worst, worst)
    return Metrics(estimates, by_class, np.bincount(classes * y + predicted, minlength=classes**2).reshape(classes, -1))


def _ranked_classes(y: Indices, proba: Floats) -> Indices:
    """Those whose AUC against the rest counts: none where there is only one, and of two the second."""
    present = np.flatnonzero(np.bincount(y))
    return present[:0] if len(present) < 2 else present[1:] if proba.shape[1] == 2 else present


def auc(y: Indices, proba: Floats, groups: Indices, cases: Floats | None = None) -> Estimate | None:
    """With DeLong's variance, summed by group (Obuchowski, 1997). Of many classes, the mean of each one's."""
    if not len(labels := _ranked_classes(y, proba)):
        return None
    area, residuals, w = 0.0, np.zeros(groups.max() + 1), np.ones(len(y)) if cases is None else cases
    for label in labels:
        yes, ties = y == label, np.unique(proba[:, label], return_inverse=True)[1]
        below = []  # for the rest and for the class, the share of it that lies below each item, with ties as halves
        for members in (~yes, yes):
            counts = np.bincount(ties, w * members)
            below.append(((counts.cumsum() - counts / 2) / counts.sum())[ties])
        placement = np.where(yes, below[0], 1 - below[1])
        own = float(np.average(placement[yes], weights=w[yes]))
        area += own / len(labels)
        residuals += np.bincount(groups, w * (placement - own) / np.where(yes, w @ yes, w @ ~yes)) / len(labels)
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
        m, n = (
            effective_count(np.bincount(scored.groups[side], scored.cases[side]))
            for side in (scored.y == label, scored.y != label)
        )
        variances.append((m + n + 1) / (12 * m * n))
    return bool(area.low > 0.5 or area.value - 0.5 > 2.33 * np.sqrt(np.mean(variances) / (len(variances) - 1)))
