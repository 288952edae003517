"""What can be had without the model: always the larger class, or one simple cue alone."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pixlogit.evaluation.findings import Cue
from pixlogit.evaluation.metrics import Estimate, Metrics, Predictions, auc, compute_metrics
from pixlogit.fitting.options import ThresholdOptions
from pixlogit.splitting.folds import fold_pairs
from pixlogit.support.arrays import Floats, Indices
from pixlogit.support.parallel import map_threads

_ENOUGH = 5000  # items of each class, to rank the cues by
_MOST_CUES = 40


class Rule(NamedTuple):
    column: str
    text: str | None  # where it says yes, if that can be put in a few words
    is_monotone: bool  # so that one weight can stand for it


@dataclass(frozen=True)
class Baseline:
    name: str
    metrics: Metrics
    rule: Rule | None = None


class RankedCue(NamedTuple):
    cue: Cue
    auc: Estimate  # out of fold
    marks: int | None  # one of many classes that this cue alone tells from all the others


def larger_class(
    scored: Predictions, y_train: Indices, cases: Floats, names: tuple[str, ...], options: ThresholdOptions
) -> Baseline:
    rates, n = np.bincount(y_train, cases, len(names)) / cases.sum(), len(scored.y)
    if options.prevalence:
        rates = np.array([1 - options.prevalence, options.prevalence])
    constant = replace(scored, proba=np.tile(rates, (n, 1)), predicted=np.full(n, rates.argmax()))
    return Baseline(f"always {names[rates.argmax()]}", compute_metrics(constant, options))


def cue_alone(
    cue: Cue,
    y: Indices,
    parts: list[tuple[Indices, Indices]],
    scored: Predictions,
    options: ThresholdOptions,
    cases: Floats | None,
) -> Baseline:
    """`parts` pairs the rows to learn from with the rows to score."""
    proba = _cue_probabilities(cue.values, y, scored.proba.shape[1], parts, options, cases)[scored.rows]
    metrics = compute_metrics(replace(scored, proba=proba, predicted=_decide(proba, options)), options)
    return Baseline(f"{cue.name} alone", metrics, _rule(cue, y, proba.shape[1], parts[0][0], options))


def _decide(proba: Floats, options: ThresholdOptions) -> Indices:
    if proba.shape[1] > 2:
        return proba.argmax(axis=1)
    return (proba[:, 1] >= options.cost_fp / (options.cost_fp + options.cost_fn)).astype(np.intp)


def _rule(cue: Cue, y: Indices, classes: int, rows: Indices, options: ThresholdOptions) -> Rule:
    if classes > 2 or not len(rows):
        return Rule(cue.name, None, True)
    rows = rows[:: len(rows) // (10 * _ENOUGH) + 1]
    values, first = np.unique(cue.values[rows], return_index=True)
    yes = _decide(_cue_probabilities(cue.values, y, 2, [(rows, rows)], options)[rows[first]], options) == 1
    if values.dtype.kind != "f":
        parts, monotone = [cue.text(value) for value in values[yes]], True
    else:
        known = ~np.isnan(values)
        parts, values, yes = ["blank"] * bool(yes[~known].any()), values[known], yes[known]
        runs = np.flatnonzero(np.diff(np.r_[False, yes, False])).reshape(-1, 2)
        for start, stop in runs:
            low, high = cue.text(values[start]), cue.text(values[stop - 1])
            parts.append(
                f"at most {high}" if not start else f"at least {low}" if stop == len(yes) else f"{low} to {high}"
            )
        monotone = int(np.diff(yes).sum()) <= 1
    is_told = 0 < len(parts) <= 8 and not yes.all()
    return Rule(cue.name, f"'{cue.name}' is {' or '.join(parts)}" if is_told else None, monotone)


def rank_cues(cues: list[Cue], out_of_fold: Predictions, folds: Indices) -> list[RankedCue]:
    """The strongest first. Empty where there is only one class."""
    classes = out_of_fold.proba.shape[1]
    by_class = (np.flatnonzero(out_of_fold.y == label) for label in range(classes))
    sample = np.concatenate([members[:: len(members) * classes // (2 * _ENOUGH) + 1] for members in by_class])
    rows, y = out_of_fold.rows[sample], out_of_fold.y[sample]
    groups = np.unique(out_of_fold.groups[sample], return_inverse=True)[1]
    parts = fold_pairs(folds[sample] % 2 if len(rows) > 2000 else folds[sample])

    def marked_class(proba: Floats) -> int | None:
        predicted = proba.argmax(axis=1)
        marked = (
            label for label in np.unique(y) if np.sum((y == label) != (predicted == label)) < 0.05 * np.sum(y == label)
        )
        return next(marked, None) if classes > 2 else None

    def ranked(cues: list[Cue], view: Callable[[NDArray[Any]], NDArray[Any]]) -> list[RankedCue]:
        def rank(cue: Cue) -> RankedCue | None:
            proba = _cue_probabilities(view(cue.values[rows]), y, classes, parts, ThresholdOptions())
            return RankedCue(cue, area, marked_class(proba)) if (area := auc(y, proba, groups)) else None

        found = filter(None, map_threads(rank, cues))
        return sorted(found, key=lambda one: -one.auc.value)

    if len(cues) > _MOST_CUES:  # a tree for each of thousands of columns would take minutes
        cues = [one.cue for one in ranked(cues, _in_tenths)[:_MOST_CUES]]
    return ranked(cues, np.asarray)


def _in_tenths(values: NDArray[Any]) -> NDArray[Any]:
    if values.dtype.kind != "f":
        return values
    return np.searchsorted(np.sort(values)[:: len(values) // 10 + 1], values, side="right") + 11 * np.isnan(values)


def _cue_probabilities(
    values: NDArray[Any],
    y: Indices,
    classes: int,
    parts: list[tuple[Indices, Indices]],
    options: ThresholdOptions,
    cases: Floats | None = None,
) -> Floats:
    """The share of each class at each level of the cue, smoothed toward the base rates."""
    proba = np.full((len(y), classes), 1 / classes)
    for seen, held_out in parts:
        if not len(seen):
            continue
        seen_levels, levels = _levels(values, y, seen, held_out)
        size = max(seen_levels.max(), levels.max()) + 1
        counts = np.bincount(
            seen_levels * classes + y[seen],
            options.weights(y[seen], None if cases is None else cases[seen]),
            size * classes,
        ).reshape(size, -1)
        smoothed = counts[levels] + 2 * counts.sum(axis=0) / counts.sum()
        proba[held_out] = smoothed / smoothed.sum(axis=1, keepdims=True)
    return proba


def _levels(values: NDArray[Any], y: Indices, seen: Indices, held_out: Indices) -> tuple[Indices, Indices]:
    """A small tree cuts an amount into ranges, which also finds a class that sits in the middle."""
    if values.dtype.kind != "f":
        return values[seen], values[held_out]
    from sklearn.tree import DecisionTreeClassifier

    def column(rows: Indices) -> Floats:
        return values[rows, None].clip(-1e30, 1e30).astype(np.float32)

    sample = seen[:: len(seen) // (10 * _ENOUGH) + 1]
    sizes = np.bincount(y[sample], minlength=2)
    least = max(2, min(sizes.min() // 3, len(sample) // 20))
    tree = DecisionTreeClassifier(
        max_leaf_nodes=3 * len(sizes), min_samples_leaf=least, min_impurity_decrease=2 / len(sample)
    )
    tree.fit(column(sample), y[sample])
    return tree.apply(column(seen)), tree.apply(column(held_out))
