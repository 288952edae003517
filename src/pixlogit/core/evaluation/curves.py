"""The curves of the report, thinned so that their size does not grow with the data."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pixlogit.core.bounds import share_bounds
from pixlogit.core.metrics import Estimate, Predictions
from pixlogit.core.options import ThresholdOptions
from pixlogit.support.arrays import Floats, Indices, Mask

Points = list[tuple[float, float]]

_MAX_POINTS = 400


@dataclass(frozen=True)
class Curves:
    roc: Points  # (share of negatives called yes, recall)
    precision_recall: Points  # (recall, precision)
    reliability: list[tuple[float, Estimate]]  # (mean probability, share that was yes)


def trace_curves(scored: Predictions, options: ThresholdOptions) -> Curves | None:
    from sklearn.metrics import precision_recall_curve, roc_curve

    y = scored.y
    p = scored.proba[:, 1]
    weights = options.weights(scored.y, scored.cases)
    if y.min() == y.max():
        return None
    if scored.proba.shape[1] > 2:  # is the label right as often as its probability says?
        return Curves([], [], _reliability(scored.proba.max(axis=1), scored.predicted == y, weights, scored.groups))

    def thinned(xs: np.ndarray, ys: np.ndarray) -> Points:
        kept = np.unique(np.linspace(0, len(xs) - 1, _MAX_POINTS).round().astype(int))
        return list(zip(xs[kept].tolist(), ys[kept].tolist(), strict=True))

    false_alarms, recall, _ = roc_curve(y, p, sample_weight=weights)
    precisions, recalls, _ = precision_recall_curve(y, p, sample_weight=weights)
    reliability = _reliability(p, y == 1, weights, scored.groups)
    return Curves(thinned(false_alarms, recall), thinned(recalls[:-1], precisions[:-1]), reliability)


def _reliability(p: Floats, came_true: Mask, weights: Floats, groups: Indices) -> list[tuple[float, Estimate]]:
    count = 10 if len(p) >= 1000 else 5
    bins = np.minimum((p * count).astype(int), count - 1)
    points = []
    for rows in (bins == number for number in np.unique(bins)):
        observed = Estimate(*share_bounds(came_true[rows] * 1.0, weights[rows], groups[rows]))
        points.append((float(np.average(p[rows], weights=weights[rows])), observed))
    return points


class Decile(NamedTuple):
    items: int
    members: int  # of the class
    found: float  # the share of the class in this tenth and those before it
    lift: float  # how many times as common the class is in this tenth as overall


def deciles(scored: Predictions, options: ThresholdOptions, label: int) -> list[Decile]:
    """The items in tenths, from the likeliest to be of the class to the least likely."""
    order = np.argsort(-scored.proba[:, label], kind="stable")
    weights = options.weights(scored.y, scored.cases)[order]
    member = (scored.y == label)[order]
    tenth = (10 * (np.cumsum(weights) - weights / 2) / weights.sum()).astype(int)
    shares = np.bincount(tenth, weights * member, 10) / (weights @ member)
    lifts = shares / (np.bincount(tenth, weights, 10) / weights.sum()).clip(1e-12)
    columns = np.bincount(tenth, minlength=10), np.bincount(tenth[member], minlength=10), np.cumsum(shares), lifts
    return [Decile(*row) for row in zip(*(column.tolist() for column in columns), strict=True)]


def sweep(scored: Predictions, options: ThresholdOptions, threshold: float) -> list[dict[str, float | None]]:
    """The confusion matrix, precision and mean cost at many thresholds, the model's own among them."""
    tails = np.array([0.001, 0.002, 0.005])
    grid = np.unique(np.r_[tails, np.arange(1, 100) / 100, 1 - tails, threshold])
    weights = options.weights(scored.y, scored.cases)
    order = np.argsort(scored.proba[:, 1], kind="stable")
    p = scored.proba[order, 1]
    yes = scored.y[order] == 1
    weights = weights[order]
    below = np.searchsorted(p, grid)
    fn, tn, missed, spared = (np.r_[0, np.cumsum(one)][below] for one in (yes, ~yes, weights * yes, weights * ~yes))
    positives = int(yes.sum())
    total = weights @ yes
    found = total - missed
    alarms = weights @ ~yes - spared
    return [
        {
            "threshold": float(grid[index]),
            "tp": int(positives - fn[index]),
            "fn": int(fn[index]),
            "fp": int(len(p) - positives - tn[index]),
            "tn": int(tn[index]),
            "recall": float(found[index] / total) if positives else None,
            "precision": float(found[index] / (found[index] + alarms[index])) if below[index] < len(p) else None,
            "cost": float(options.cost_fn * missed[index] + options.cost_fp * alarms[index]) / len(p),
        }
        for index in range(len(grid))
    ]
