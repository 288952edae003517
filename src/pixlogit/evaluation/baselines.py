"""What can be had without the model: always the larger class, or one simple cue alone."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pixlogit.evaluation.findings import Cue
from pixlogit.evaluation.metrics import Estimate, Metrics, Predictions, auc, compute_metrics
from pixlogit.fitting.options import ThresholdOptions
from pixlogit.splitting.folds import fold_pairs
from pixlogit.support.arrays import Floats, Indices

_ENOUGH = 5000  # items of each class, to rank the cues by
_MOST_CUES = 40


@dataclass(frozen=True)
class Baseline:
    name: str
    metrics: Metrics


def larger_class(scored: Predictions, y_train: Indices, names: tuple[str, ...], options: ThresholdOptions) -> Baseline:
    rate, n = options.prevalence or float(y_train.mean()), len(scored.y)
    constant = replace(scored, proba=np.tile([1 - rate, rate], (n, 1)), predicted=np.full(n, int(rate > 0.5)))
    return Baseline(f"always {names[rate > 0.5]}", compute_metrics(constant, options))


def cue_alone(
    cue: Cue, y: Indices, parts: list[tuple[Indices, Indices]], scored: Predictions, options: ThresholdOptions
) -> Baseline:
    """`parts` pairs the rows to learn from with the rows to score."""
    p = _cue_probabilities(cue.values, y, parts, options)[scored.rows]
    decision = p >= options.cost_fp / (options.cost_fp + options.cost_fn)
    return Baseline(
        f"{cue.name} alone", compute_metrics(replace(scored, proba=np.c_[1 - p, p], predicted=decision * 1), options)
    )


def rank_cues(cues: list[Cue], y: Indices, out_of_fold: Predictions, folds: Indices) -> list[tuple[Cue, Estimate]]:
    """Each cue with its out-of-fold AUC, the strongest first. Empty where there is only one class."""
    by_class = (np.flatnonzero(out_of_fold.y == label) for label in (0, 1))
    sample = np.concatenate([members[:: len(members) // _ENOUGH + 1] for members in by_class])
    rows, groups = out_of_fold.rows[sample], np.unique(out_of_fold.groups[sample], return_inverse=True)[1]
    y = y[rows]
    parts = fold_pairs(folds[sample] % 2 if len(rows) > 2000 else folds[sample])

    def ranked(cues: list[Cue], view: Callable[[NDArray[Any]], NDArray[Any]]) -> list[tuple[Cue, Estimate]]:
        areas = [
            auc(y, _cue_probabilities(view(cue.values[rows]), y, parts, ThresholdOptions()), groups) for cue in cues
        ]
        return sorted(((cue, area) for cue, area in zip(cues, areas, strict=True) if area), key=lambda r: -r[1].value)

    if len(cues) > _MOST_CUES:  # a tree for each of thousands of columns would take minutes
        cues = [cue for cue, _ in ranked(cues, _in_tenths)[:_MOST_CUES]]
    return ranked(cues, np.asarray)


def _in_tenths(values: NDArray[Any]) -> NDArray[Any]:
    if values.dtype.kind != "f":
        return values
    return np.searchsorted(np.sort(values)[:: len(values) // 10 + 1], values, side="right") + 11 * np.isnan(values)


def _cue_probabilities(
    values: NDArray[Any], y: Indices, parts: list[tuple[Indices, Indices]], options: ThresholdOptions
) -> Floats:
    """The share of positives at each level of the cue, smoothed toward the base rate."""
    p = np.full(len(y), 0.5)
    for seen, held_out in parts:
        if not len(seen):
            continue
        seen_levels, levels = _levels(values, y, seen, held_out)
        weights, size = options.weights(y[seen]), max(seen_levels.max(), levels.max()) + 1
        rate = np.average(y[seen], weights=weights)
        positives, totals = (np.bincount(seen_levels, w, size) for w in (weights * y[seen], weights))
        p[held_out] = ((positives + 2 * rate) / (totals + 2))[levels]
    return p


def _levels(values: NDArray[Any], y: Indices, seen: Indices, held_out: Indices) -> tuple[Indices, Indices]:
    """A small tree cuts an amount into ranges, which also finds a class that sits in the middle."""
    if values.dtype.kind != "f":
        return values[seen], values[held_out]
    from sklearn.tree import DecisionTreeClassifier

    def column(rows: Indices) -> Floats:
        return values[rows, None].clip(-1e30, 1e30).astype(np.float32)

    sample = seen[:: len(seen) // (10 * _ENOUGH) + 1]
    rarer = np.bincount(y[sample], minlength=2).min()
    least = max(2, min(rarer // 3, len(sample) // 20))
    tree = DecisionTreeClassifier(max_leaf_nodes=6, min_samples_leaf=least, min_impurity_decrease=2 / len(sample))
    tree.fit(column(sample), y[sample])
    return tree.apply(column(seen)), tree.apply(column(held_out))
