"""What can be had without the model: always the larger class, or one simple cue alone."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri, softmax

from pixlogit.evaluation.findings import Cue
from pixlogit.evaluation.metrics import Estimate, Metrics, Predictions, auc, compute_metrics
from pixlogit.fitting.options import ThresholdOptions
from pixlogit.splitting.folds import fold_pairs
from pixlogit.support.arrays import Floats, Indices
from pixlogit.support.parallel import map_threads

_ENOUGH = 5000  # items of each class, to rank the cues by
_MOST_CUES = 40
_RANGES_MUST_GAIN = 3.0  # in log likelihood
_Fit = Callable[[NDArray[Any]], Floats]  # from a cue's values to (items, classes)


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
    proba = np.full((len(y), classes), 1 / classes)
    for seen, held_out in parts:
        if not len(seen):
            continue
        weights = options.weights(y[seen], None if cases is None else cases[seen])
        fit = _along_an_amount if values.dtype.kind == "f" else _by_level
        proba[held_out] = fit(values[seen], y[seen], weights, classes)(values[held_out])
    return proba


def _by_level(levels: Indices, y: Indices, weights: Floats, classes: int) -> _Fit:
    """The share of each class at each level, smoothed toward the base rates. An unseen level gets those."""
    size = levels.max() + 2
    counts = np.bincount(levels * classes + y, weights, size * classes).reshape(size, -1)
    smoothed = counts + 2 * counts.sum(axis=0) / counts.sum()
    shares = smoothed / smoothed.sum(axis=1, keepdims=True)
    return lambda new: shares[np.minimum(new, size - 1)]


def _along_an_amount(values: Floats, y: Indices, weights: Floats, classes: int) -> _Fit:
    """A steady rise or fall, unless ranges fit clearly better. The other of the two breaks the ties."""
    sample = slice(None, None, len(y) // (10 * _ENOUGH) + 1)
    values, y, weights = values[sample].clip(-1e30, 1e30).astype(np.float32), y[sample], weights[sample]
    fits = [_by_rank(values, y, weights, classes), _by_range(values, y, weights, classes)]
    by_rank, by_range = (weights @ np.log(fit(values)[np.arange(len(y)), y].clip(1e-15)) for fit in fits)
    best, other = fits[::-1] if by_range > by_rank + _RANGES_MUST_GAIN * (classes - 1) else fits

    def fit(new: Floats) -> Floats:
        new = new.clip(-1e30, 1e30).astype(np.float32)
        return 0.999 * best(new) + 0.001 * other(new)

    return fit


def _by_rank(values: Floats, y: Indices, weights: Floats, classes: int) -> _Fit:
    """Linear discriminant analysis of the values' normal scores, which no far value can distort."""
    ordered = np.sort(values[~np.isnan(values)])

    def normal_scores(new: Floats) -> Floats:
        ranks = (np.searchsorted(ordered, new) + np.searchsorted(ordered, new, side="right") + 1) / 2
        return np.where(np.isnan(new), 0, ndtri(ranks / (len(ordered) + 1)))

    z = normal_scores(values)
    sizes = np.bincount(y, weights, classes).clip(1e-9)
    means = np.bincount(y, weights * z, classes) / sizes
    variance = max(np.average((z - means[y]) ** 2, weights=weights), 0.01)
    return lambda new: softmax((normal_scores(new)[:, None] - means / 2) * means / variance + np.log(sizes), axis=1)


def _by_range(values: Floats, y: Indices, weights: Floats, classes: int) -> _Fit:
    """A small tree cuts the amount into ranges, which also finds a class that sits in the middle."""
    from sklearn.tree import DecisionTreeClassifier

    sizes = np.bincount(y, minlength=2)
    least = max(2, min(sizes.min() // 3, len(y) // 20))
    tree = DecisionTreeClassifier(
        max_leaf_nodes=3 * len(sizes), min_samples_leaf=least, min_impurity_decrease=2 / len(y)
    )
    by_leaf = _by_level(tree.fit(values[:, None], y).apply(values[:, None]), y, weights, classes)
    return lambda new: by_leaf(tree.apply(new[:, None]))
