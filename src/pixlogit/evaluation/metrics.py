"""The figures of a classifier on held-out items, each with a 95% interval."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pixlogit.fitting.bounds import effective_bounds, effective_count, loss_bounds, share_bounds
from pixlogit.fitting.options import ThresholdOptions
from pixlogit.support.arrays import Floats, Indices, Mask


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
    confusion: dict[str, int]  # plain counts, never reweighted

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

        return Metrics({name: e and wider(name, e) for name, e in self.estimates.items()}, self.confusion)

    def values(self) -> dict[str, float | None]:
        return {name: estimate.value if estimate else None for name, estimate in self.estimates.items()}


def compute_metrics(scored: Predictions, options: ThresholdOptions) -> Metrics:
    yes, said = scored.y == 1, scored.predicted == 1
    groups, weights = np.unique(scored.groups, return_inverse=True)[1], options.weights(scored.y)
    right = yes == said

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

    log_losses = -np.log(scored.p_true.clip(1e-15))
    costs = np.where(right, 0.0, np.where(yes, options.cost_fn, options.cost_fp))
    worst_cost = max(options.cost_fn, options.cost_fp)
    estimates = {
        "accuracy": share(np.ones(len(yes), bool)),
        "precision": share(said),
        "recall": share(yes),
        "f1": f1(yes | said) if yes.any() else None,
        "negative_precision": share(~said),
        "negative_recall": share(~yes),
        "negative_f1": f1(~yes | ~said) if not yes.all() else None,
        "auc": auc(scored.y, scored.proba[:, 1], groups),
        "log_loss": mean(log_losses, max(log_losses.max(), np.log(len(yes) + 2)), np.inf),
        "brier": mean((1 - scored.p_true) ** 2, 1.0, 1.0),
        "cost": mean(costs, worst_cost, worst_cost),
    }
    cells = {"tp": yes & said, "fn": yes & ~said, "fp": ~yes & said, "tn": ~yes & ~said}
    return Metrics(estimates, {name: int(cell.sum()) for name, cell in cells.items()})


def auc(y: Indices, p: Floats, groups: Indices) -> Estimate | None:
    """With DeLong's variance, summed by group (Obuchowski, 1997)."""
    yes = y == 1
    if yes.all() or not yes.any():
        return None
    ties = np.unique(p, return_inverse=True)[1]
    below = []  # for each class, the share of it that lies below each item, with ties as halves
    for members in (~yes, yes):
        counts = np.bincount(ties, members)
        below.append(((counts.cumsum() - counts / 2) / members.sum())[ties])
    placement = np.where(yes, below[0], 1 - below[1])
    area = float(placement[yes].mean())
    residuals = np.bincount(groups, (placement - area) / np.where(yes, yes.sum(), (~yes).sum()))
    fewest = min(effective_count(np.bincount(groups, members)) for members in (yes, ~yes))
    variance = np.sum(residuals**2) * fewest / max(fewest - 1, 1e-9)
    return Estimate(*effective_bounds(area, variance, fewest, np.inf))


def beats_chance(scored: Predictions) -> bool | None:
    """None with one class. Few groups leave the AUC's interval wide even where guessing could hardly have
    done as well, so Mann and Whitney's test, at 1% and counting groups, also has a say."""
    if (area := auc(scored.y, scored.proba[:, 1], scored.groups)) is None:
        return None
    m, n = (effective_count(np.bincount(scored.groups[scored.y == label])) for label in (0, 1))
    return bool(area.low > 0.5 or area.value - 0.5 > 2.33 * np.sqrt((m + n + 1) / (12 * m * n)))
