"""What can be had without the model: always the larger class, or one simple feature alone."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri, softmax

from pixlogit.core.evaluation.findings import ShortcutFeature
from pixlogit.core.metrics import Estimate, Metrics, Predictions, auc
from pixlogit.core.options import ThresholdOptions
from pixlogit.core.splitting.folds import Fold, list_folds
from pixlogit.core.task import Task
from pixlogit.support.arrays import Floats, Indices, Mask
from pixlogit.support.parallel import map_threads

_ENOUGH = 5000  # items of each class, to rank the features by
_MAX_SHORTCUTS = 40
_RANGES_MUST_GAIN = 3.0  # in log likelihood
_Fit = Callable[[NDArray[Any]], Floats]  # from a feature's values to (items, classes)


class Rule(NamedTuple):
    feature: ShortcutFeature
    text: str | None  # where it says yes, if that can be put in a few words
    is_monotone: bool  # so that one weight can stand for it


@dataclass(frozen=True)
class Baseline:
    name: str
    metrics: Metrics
    rule: Rule | None = None


class RankedShortcut(NamedTuple):
    shortcut: ShortcutFeature
    auc: Estimate  # out of fold
    marks: int | None  # one of many classes that this feature alone tells from all the others


def majority_class_baseline(
    scored: Predictions, y_train: Indices, cases: Floats, task: Task, options: ThresholdOptions
) -> Baseline:
    rates = np.bincount(y_train, cases, len(task.classes)) / cases.sum()
    n = len(scored.y)
    if options.prevalence:
        rates = np.array([1 - options.prevalence, options.prevalence])
    constant = replace(scored, proba=np.tile(rates, (n, 1)), predicted=np.full(n, rates.argmax()))
    return Baseline(f"always {task.classes[rates.argmax()]}", task.metrics(constant, options))


def shortcut_alone(
    shortcut: ShortcutFeature,
    y: Indices,
    folds: list[Fold],
    scored: Predictions,
    task: Task,
    options: ThresholdOptions,
    cases: Floats | None,
) -> Baseline:
    """Each fold has the rows to learn from, and the rows to score."""
    task = task.at_costs(options)
    proba = _shortcut_probabilities(shortcut.values, y, len(task.classes), folds, options, cases)[scored.rows]
    metrics = task.metrics(replace(scored, proba=proba, predicted=task.decide(proba)), options)
    return Baseline(f"{shortcut.name} alone", metrics, _rule(shortcut, y, task, folds[0][0], options))


def _rule(shortcut: ShortcutFeature, y: Indices, task: Task, rows: Indices, options: ThresholdOptions) -> Rule:
    if task.positive is None or not len(rows):
        return Rule(shortcut, None, True)
    rows = rows[:: len(rows) // (10 * _ENOUGH) + 1]
    values, first = np.unique(shortcut.values[rows], return_index=True)
    proba = _shortcut_probabilities(shortcut.values, y, 2, [(rows, rows)], options)
    yes = task.decide(proba[rows[first]]) == 1
    if values.dtype.kind == "f":
        known = ~np.isnan(values)
        conditions = ["blank"] if yes[~known].any() else []
        yes = yes[known]
        conditions += _ranges(values[known], yes, shortcut.text)
        is_monotone = int(np.diff(yes).sum()) <= 1
    else:
        conditions = [shortcut.text(value) for value in values[yes]]
        is_monotone = True
    is_brief = 0 < len(conditions) <= 8 and not yes.all()
    return Rule(shortcut, f"'{shortcut.name}' is {' or '.join(conditions)}" if is_brief else None, is_monotone)


def _ranges(values: Floats, yes: Mask, text: Callable[[Any], str]) -> Iterator[str]:
    """In words, each run of the sorted `values` that says yes."""
    for start, stop in np.flatnonzero(np.diff(np.r_[False, yes, False])).reshape(-1, 2):
        low = text(values[start])
        high = text(values[stop - 1])
        if start == 0:
            yield f"at most {high}"
        elif stop == len(yes):
            yield f"at least {low}"
        else:
            yield f"{low} to {high}"


def rank_shortcuts(
    shortcuts: list[ShortcutFeature], out_of_fold: Predictions, folds: Indices, task: Task
) -> list[RankedShortcut]:
    """The strongest first. Empty where there is only one class."""
    classes = out_of_fold.proba.shape[1]
    by_class = (np.flatnonzero(out_of_fold.y == label) for label in range(classes))
    sample = np.concatenate([members[:: len(members) * classes // (2 * _ENOUGH) + 1] for members in by_class])
    rows = out_of_fold.rows[sample]
    y = out_of_fold.y[sample]
    groups = np.unique(out_of_fold.groups[sample], return_inverse=True)[1]
    parts = list_folds(folds[sample] % 2 if len(rows) > 2000 else folds[sample])

    def marked_class(proba: Floats) -> int | None:
        predicted = proba.argmax(axis=1)
        marked = (
            label for label in np.unique(y) if np.sum((y == label) != (predicted == label)) < 0.05 * np.sum(y == label)
        )
        return next(marked, None) if task.positive is None else None

    def ranked(shortcuts: list[ShortcutFeature], view: Callable[[NDArray[Any]], NDArray[Any]]) -> list[RankedShortcut]:
        def rank(shortcut: ShortcutFeature) -> RankedShortcut | None:
            proba = _shortcut_probabilities(view(shortcut.values[rows]), y, classes, parts, ThresholdOptions())
            return RankedShortcut(shortcut, area, marked_class(proba)) if (area := auc(y, proba, groups)) else None

        found = filter(None, map_threads(rank, shortcuts))
        return sorted(found, key=lambda one: -one.auc.value)

    if len(shortcuts) > _MAX_SHORTCUTS:  # a tree for each of thousands of columns would take minutes
        shortcuts = [one.shortcut for one in ranked(shortcuts, _in_tenths)[:_MAX_SHORTCUTS]]
    return ranked(shortcuts, np.asarray)


def _in_tenths(values: NDArray[Any]) -> NDArray[Any]:
    if values.dtype.kind != "f":
        return values
    return np.searchsorted(np.sort(values)[:: len(values) // 10 + 1], values, side="right") + 11 * np.isnan(values)


def _shortcut_probabilities(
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
    values = values[sample].clip(-1e30, 1e30).astype(np.float32)
    y = y[sample]
    weights = weights[sample]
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
