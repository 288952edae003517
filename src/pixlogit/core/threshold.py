"""The probability from which the answer is yes."""

from typing import NamedTuple

import numpy as np

from pixlogit.core.bounds import share_bounds
from pixlogit.core.conformal import NegativeScores, rate_text
from pixlogit.core.options import ThresholdOptions
from pixlogit.support.arrays import Floats, Indices, Mask

_TAIL = 0.10  # one-sided 90% bounds
_CANDIDATES = 200


class Threshold(NamedTuple):
    value: float
    reason: str
    shortfall: str | None = None  # says why the data cannot support the target


def choose_threshold(
    p: Floats, y: Indices, groups: Indices, options: ThresholdOptions, cases: Floats | None = None
) -> Threshold:
    """`p` holds out-of-fold probabilities."""
    if options.threshold:
        return Threshold(float(options.threshold), "as asked")
    if options.max_false_alarms and not y.all():
        no = y == 0
        negatives = NegativeScores.of(p[no], groups[no], None if cases is None else cases[no])
        return _for_false_alarms(negatives, options.max_false_alarms)
    if options.target and not y.any():  # an outer fold took the only group
        return Threshold(0.0, "there are no positives to go by")
    if options.min_recall:
        what = "recall"
        target = options.min_recall
        candidates = _candidates(p, y)[::-1]  # the highest that will do raises the fewest false alarms
        yes = y == 1
        bounds = [_lower_bound(p[yes] >= t, options.weights(y, cases)[yes], groups[yes]) for t in candidates]
    elif options.min_precision:
        what = "precision"
        target = options.min_precision
        candidates = _candidates(p, y)
        weights = options.weights(y, cases)  # the lowest that will do misses the fewest
        bounds = [_lower_bound(y[p >= t], weights[p >= t], groups[p >= t]) for t in candidates]
    else:
        fp = options.cost_fp
        fn = options.cost_fn
        reason = "both mistakes cost the same" if fp == fn else f"a false alarm costs {fp:g} and a miss {fn:g}"
        return Threshold(options.break_even, reason)
    for threshold, bound in zip(candidates, bounds, strict=True):
        if bound >= target:
            return Threshold(float(threshold), f"{what} is at least {100 * target:g}%, with 90% confidence")
    best = int(np.argmax(bounds))
    shortfall = (
        f"The data cannot support a {what} of {100 * target:g}%: the most that it shows, with 90% confidence, "
        f"is {bounds[best]:.1%}."
    )
    return Threshold(float(candidates[best]), f"the nearest to a {what} of {100 * target:g}%", shortfall)


def _for_false_alarms(negatives: NegativeScores, rate: float) -> Threshold:
    value = min(negatives.threshold(rate), 1.0)
    reason = f"at most {rate_text(negatives.promised(rate))} false alarms"
    if not (lacking := negatives.groups_lacking(rate)):
        return Threshold(value, reason)
    shortfall = (
        f"The data cannot support {rate_text(rate)} false alarms: {negatives.groups:,} unrelated negatives can promise "
        f"{rate_text(negatives.promised(rate))}, and it takes {lacking:,} more."
    )
    return Threshold(value, reason, shortfall)


def _candidates(p: Floats, y: Indices) -> Floats:
    """Ascending, and each just under a positive's probability. They are densest among the extremes."""
    steps = (1 - np.cos(np.linspace(0, np.pi, _CANDIDATES))) / 2
    return np.unique(np.quantile(p[y == 1], steps, method="nearest")) * (1 - 1e-6)


def _lower_bound(hits: Mask | Indices, weights: Floats, groups: Indices) -> float:
    return share_bounds(hits.astype(float), weights, groups, _TAIL)[1]
