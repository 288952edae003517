"""Whether the items to come will be like those that the model learned from."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import logit

from pixlogit.core.checks.evidence import EvaluationEvidence, Evidence, TrainingEvidence
from pixlogit.core.dataset import Times
from pixlogit.core.drift import drift_sentence
from pixlogit.core.evaluation.findings import Finding
from pixlogit.core.evaluation.labelled_data import LabelledData
from pixlogit.core.metrics import Estimate, Predictions

_RETRAIN = "Unless that can be put right, train again on the old and the new data together."


class _Surprise(NamedTuple):
    size: float  # in log-odds
    label: int
    expected: float
    observed: float

    def text(self, data: LabelledData) -> str:
        return f"expected {self.expected:.0%} to be {data.quoted(self.label)}, and {self.observed:.0%} were"


def _surprise(some: Predictions, evidence: Evidence) -> _Surprise | None:
    """The class whose share is furthest from what the probabilities promised, if that is neither chance nor slight."""
    found = []
    weights = evidence.assessment.options.weights(some.y, some.cases)
    groups = np.unique(some.groups, return_inverse=True)[1]
    for label in evidence.data.task.scored_classes.tolist():
        p = some.proba[:, label]
        truly = some.y == label
        expected = float(np.average(p, weights=weights))
        observed = float(np.average(truly, weights=weights))
        gap = observed - expected
        sums = np.bincount(groups, weights * (truly - p - gap))
        spread = np.maximum(sums @ sums, weights**2 @ (p * (1 - p)))
        size = float(abs(np.diff(logit(np.clip([expected, observed], 1e-3, 1 - 1e-3)))[0]))
        if abs(gap) > max(0.03, 4 * spread**0.5 / weights.sum()) and size > 0.5:
            found.append(_Surprise(size, label, expected, observed))
    return max(found, default=None)


def about_time(evidence: TrainingEvidence) -> Iterator[Finding]:
    times = evidence.data.dataset.times
    if times is None or not evidence.split.in_time:
        return
    half_life = evidence.model.metadata.fit["half_life"]
    what = _fall_of_the_auc(evidence) or _most_surprising_period(evidence, times)
    advice = "The next period may differ as much. Score it with pixlogit evaluate, and train again often."
    if half_life:
        what = what or "the older rows follow another rule than the latest"
        advice = f"So the model weighs a row half as much for every {half_life:,} that came after it. {advice}"
    if what:
        yield Finding("over_time", "warning", f"The data change over time: {what}.", advice)


def _fall_of_the_auc(evidence: TrainingEvidence) -> str | None:
    latest = evidence.assessment.metrics.estimates["auc"]
    mixed = evidence.ignoring_time and evidence.ignoring_time.estimates["auc"]
    if latest and mixed and latest.value < mixed.low - 0.03 and latest.high < mixed.value:
        return f"the AUC on the latest rows is {latest.value:.2f}, where a mix of all periods gives {mixed.value:.2f}"
    return None


def _most_surprising_period(evidence: TrainingEvidence, times: Times) -> str | None:
    assessment = evidence.assessment
    out_of_fold = assessment.out_of_fold
    periods = [assessment.scored]
    periods += [
        out_of_fold.where(np.isin(out_of_fold.rows, evidence.split.train[held])) for _, held in evidence.split.forward
    ]
    surprises = [(surprise, period) for period in periods if (surprise := _surprise(period, evidence))]
    if not surprises:
        return None
    surprise, period = max(surprises, key=lambda pair: pair[0])
    first = times.text(np.nanmin(times.values[period.rows]))
    last = times.text(np.nanmax(times.values[period.rows]))
    when = f"for {first}" if first == last else f"from {first} to {last}"
    return f"{when}, a model of the earlier rows {surprise.text(evidence.data)}"


def _is_lower(auc: Estimate, overall: Estimate) -> bool:
    """A few groups give an interval too wide to prove a fall. It is enough then that guessing lies within it."""
    return auc.value < overall.low - 0.02 and (auc.high < overall.value or auc.low <= 0.5 < overall.low)


def about_other_scores(evidence: TrainingEvidence) -> Iterator[Finding]:
    metrics = evidence.assessment.metrics
    for other in evidence.other_scores:
        loss = other.metrics["log_loss"]
        overall = metrics["log_loss"]
        area = other.metrics.estimates["auc"]
        overall_area = metrics.estimates["auc"]
        if area and overall_area and _is_lower(area, overall_area):
            contrast = f"an AUC of {area.value:.2f}, against {overall_area.value:.2f}"
        elif other.candidate.times and loss.low > 1.25 * overall.value:
            contrast = f"a log loss of {loss.value:.2f}, against {overall.value:.2f}"
        else:
            continue
        if other.candidate.times:
            kind = "over_time"
            advice = "If that date says when each row arose"
            message = f"The data change over time: {other.rows} give {contrast} overall."
        else:
            kind = "repeated_id"
            advice = "If the rows to come will have new values there"
            message = f"The score holds only for known values of '{other.candidate.column}': new ones give {contrast}."
        yield Finding(kind, "warning", message, f"{advice}, train again with {other.option}.")


def about_drift(evidence: EvaluationEvidence) -> Iterator[Finding]:
    data = evidence.data
    assessment = evidence.assessment
    unfamiliar = evidence.unfamiliar
    changes = evidence.drift
    noun = data.dataset.noun
    scored = assessment.scored
    if changes:
        yield Finding("drift", "warning", drift_sentence(changes, noun), _RETRAIN)
    # In a set of one class, even a sound model expects a few of the other.
    has_shares = assessment.metrics.estimates["auc"] and data.task.gives_probabilities
    if has_shares and (surprise := _surprise(scored, evidence)):
        message = f"The outcomes have shifted since training: the model {surprise.text(data)}."
        yield Finding(
            "drift", "warning", message, "If these are a fair sample of its use, train again with them included."
        )
    if unfamiliar.sum() > 2 and unfamiliar.mean() > 0.1:
        message = f"{unfamiliar.mean():.0%} of the scored {noun}s are unlike anything seen in training."
        yield Finding("unfamiliar", "warning", message, _RETRAIN)
