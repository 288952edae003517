"""Whether the items to come will be like those that the model learned from."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import logit

from pixlogit.data.dataset import Doubt, Times
from pixlogit.evaluation.assessment import Assessment, LabelledData
from pixlogit.evaluation.findings import Finding
from pixlogit.evaluation.metrics import Estimate, Metrics, Predictions
from pixlogit.fitting.options import ThresholdOptions
from pixlogit.model.drift import Change, drift_sentence
from pixlogit.splitting.plan import Plan
from pixlogit.support.arrays import Mask
from pixlogit.support.errors import typed

_RETRAIN = "Unless that can be put right, train again on the old and the new data together."


class OtherScore(NamedTuple):
    """The figures under a split that may be the right one."""

    doubt: Doubt
    metrics: Metrics

    @property
    def rows(self) -> str:
        column = self.doubt.column
        return f"the latest rows by '{column}'" if self.doubt.times else f"new values of '{column}'"

    @property
    def option(self) -> str:
        return f"{'--order-by' if self.doubt.times else '--group-by'} {typed(self.doubt.column)}"


class _Surprise(NamedTuple):
    size: float  # in log-odds
    label: int
    expected: float
    observed: float

    def text(self, data: LabelledData) -> str:
        return f"expected {self.expected:.0%} to be {data.quoted(self.label)}, and {self.observed:.0%} were"


def _surprise(some: Predictions, options: ThresholdOptions) -> _Surprise | None:
    """The class whose share is furthest from what the probabilities promised, if that is neither chance nor slight."""
    found, weights, groups = [], options.weights(some.y, some.cases), np.unique(some.groups, return_inverse=True)[1]
    for label in range(some.proba.shape[1] == 2, some.proba.shape[1]):
        p, truly = some.proba[:, label], some.y == label
        expected, observed = (float(np.average(values, weights=weights)) for values in (p, truly))
        gap = observed - expected
        sums = np.bincount(groups, weights * (truly - p - gap))
        spread = np.maximum(sums @ sums, weights**2 @ (p * (1 - p)))
        size = float(abs(np.diff(logit(np.clip([expected, observed], 1e-3, 1 - 1e-3)))[0]))
        if abs(gap) > max(0.03, 4 * spread**0.5 / weights.sum()) and size > 0.5:
            found.append(_Surprise(size, label, expected, observed))
    return max(found, default=None)


def about_time(
    data: LabelledData, times: Times, plan: Plan, assessment: Assessment, mixed: Metrics | None, half_life: int | None
) -> list[Finding]:
    """`mixed` holds the figures of a split that ignores the order."""
    out_of_fold, metrics = assessment.out_of_fold, assessment.metrics
    periods = [out_of_fold.where(np.isin(out_of_fold.rows, plan.train[held])) for _, held in plan.forward]
    surprises = [(_surprise(one, assessment.options), one) for one in (assessment.scored, *periods)]
    worst = max(((surprise, one) for surprise, one in surprises if surprise), key=lambda pair: pair[0], default=None)
    area, mixed_area = metrics.estimates["auc"], mixed and mixed.estimates["auc"]
    if area and mixed_area and area.value < mixed_area.low - 0.03 and area.high < mixed_area.value:
        what = (
            f"the AUC on the latest rows is {area.value:.2f}, where a mix of all periods gives {mixed_area.value:.2f}"
        )
    elif worst:
        span = times.values[worst[1].rows]
        first = times.text(np.nanmin(span))
        last = times.text(np.nanmax(span))
        period = f"for {first}" if first == last else f"from {first} to {last}"
        what = f"{period}, a model of the earlier rows {worst[0].text(data)}"
    elif half_life:
        what = "the older rows follow another rule than the latest"
    else:
        return []
    advice = "The next period may differ as much. Score it with pixlogit evaluate, and train again often."
    if half_life:
        advice = f"So the model weighs a row half as much for every {half_life:,} that came after it. {advice}"
    return [Finding("over_time", "warning", f"The data change over time: {what}.", advice)]


def _is_lower(auc: Estimate, usual: Estimate) -> bool:
    """A few groups give an interval too wide to prove a fall. It is enough then that guessing lies within it."""
    return auc.value < usual.low - 0.02 and (auc.high < usual.value or auc.low <= 0.5 < usual.low)


def about_other_scores(others: list[OtherScore], metrics: Metrics) -> Iterator[Finding]:
    for other in others:
        loss, usual = other.metrics["log_loss"], metrics["log_loss"]
        area, usual_area = other.metrics.estimates["auc"], metrics.estimates["auc"]
        if area and usual_area and _is_lower(area, usual_area):
            figures = f"an AUC of {area.value:.2f}, against {usual_area.value:.2f}"
        elif other.doubt.times and loss.low > 1.25 * usual.value:
            figures = f"a log loss of {loss.value:.2f}, against {usual.value:.2f}"
        else:
            continue
        if other.doubt.times:
            kind, advice = "over_time", "If that date says when each row arose"
            message = f"The data change over time: {other.rows} give {figures} overall."
        else:
            kind, advice = "repeated_id", "If the rows to come will have new values there"
            message = f"The score holds only for known values of '{other.doubt.column}': new ones give {figures}."
        yield Finding(kind, "warning", message, f"{advice}, train again with {other.option}.")


def about_drift(
    data: LabelledData, assessment: Assessment, changes: list[Change], unfamiliar: Mask
) -> Iterator[Finding]:
    noun, scored = data.dataset.noun, assessment.scored
    if changes:
        yield Finding("drift", "warning", drift_sentence(changes, noun), _RETRAIN)
    # In a set of one class, even a sound model expects a few of the other.
    if assessment.metrics.estimates["auc"] and (surprise := _surprise(scored, assessment.options)):
        message = f"The outcomes have shifted since training: the model {surprise.text(data)}."
        yield Finding(
            "drift", "warning", message, "If these are a fair sample of its use, train again with them included."
        )
    if unfamiliar.mean() > 0.1 and unfamiliar.sum() > 2:
        message = f"{unfamiliar.mean():.0%} of the scored {noun}s are unlike anything seen in training."
        yield Finding("unfamiliar", "warning", message, _RETRAIN)
