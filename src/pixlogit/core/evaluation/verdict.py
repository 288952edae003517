"""Can I use this? That follows from the decisions, their intervals against a constant answer, and the findings."""

from typing import NamedTuple

import numpy as np

from pixlogit.core.evaluation.assessment import Assessment
from pixlogit.core.evaluation.findings import SAME_CLIP, Finding
from pixlogit.core.evaluation.labelled_data import LabelledData
from pixlogit.support.errors import counted


class Verdict(NamedTuple):
    level: str  # "use", "caution" or "stop"
    message: str  # one sentence, and for a score from the training clip a second

    def within_its_scope(self, findings: list[Finding]) -> "Verdict":
        limits = [one.message for one in findings if one.kind == SAME_CLIP and one.message[1:-1] not in self.message]
        return self._replace(message=" ".join([self.message, *limits]))


def judge(data: LabelledData, assessment: Assessment, findings: list[Finding]) -> Verdict:
    """`findings` has the most serious first."""
    level, reason = _level(data, assessment, findings)
    if (rare := assessment.rare_class) is not None:
        confusion = assessment.metrics.confusion
        found = confusion[rare, rare]
        alarms = confusion[1 - rare, rare]
        members = data.members(rare, confusion[rare].sum())
        lead = f"It finds {found:,} of the {members}"
        lead += "" if assessment.options.prevalence else f", with {counted(alarms, 'false alarm')}"
        return Verdict(level, f"{lead}{', and' if level == 'use' else ';'} {reason}.")
    if level == "use":
        return Verdict(level, f"{_gain(data, assessment)}, and {reason}.")
    return Verdict(level, f"{reason[0].upper()}{reason[1:]}.")


def _level(data: LabelledData, assessment: Assessment, findings: list[Finding]) -> tuple[str, str]:
    """The level, and its reason as a clause. The first rule that applies wins."""
    warnings = [finding for finding in findings if finding.severity == "warning"]
    change = next((finding for finding in warnings if finding.kind in ("over_time", "drift")), None)
    if findings and findings[0].severity == "serious":
        reason = as_clause(findings[0])
        if change:
            reason += ", and the data " + ("change over time" if change.kind == "over_time" else "have changed")
        return "stop", reason
    if _never_found(assessment) and data.task.positive:
        return "stop", "its decisions are of no use"
    if change:
        return "caution", as_clause(change)
    if doubt := _doubt(data, assessment):
        return "caution", doubt
    if warnings:
        return "caution", as_clause(warnings[0])
    return "use", "the checks found no reason to doubt that"


def as_clause(finding: Finding) -> str:
    return finding.message[0].lower() + finding.message[1:].removesuffix(".")


def _never_found(assessment: Assessment) -> list[int]:
    confusion = assessment.metrics.confusion
    return np.flatnonzero((confusion.diagonal() == 0) & (confusion.sum(axis=1) >= 5)).tolist()


def _against_a_constant(data: LabelledData, assessment: Assessment) -> tuple[str, str, bool]:
    """What the model achieves, what can be had without one, and whether the model's interval leaves that out."""
    metrics = assessment.metrics
    options = assessment.options
    label, constant = assessment.best_constant
    always = f"always saying {data.quoted(label)}"
    if options.target and (precision := metrics.estimates["precision"]):
        rate = options.prevalence or np.average(assessment.scored.y, weights=assessment.scored.cases)
        achieved = f"at a recall of {metrics['recall'].value:.0%}, its yes is right {precision.value:.0%} of the time"
        return (
            f"{achieved} ({precision.low:.0%} to {precision.high:.0%})",
            f"{rate:.0%} for a blind guess",
            precision.low > rate,
        )
    if options.cost_fp != options.cost_fn:
        cost = assessment.cost
        achieved = f"the average cost of a {data.dataset.noun} is {cost.value:.3g} ({cost.low:.3g} to {cost.high:.3g})"
        return achieved, f"{constant:.3g} for {always}", cost.high < constant
    accuracy = metrics["accuracy"]
    achieved = f"it is right {accuracy.value:.1%} of the time ({accuracy.low:.1%} to {accuracy.high:.1%})"
    return achieved, f"{1 - constant:.1%} for {always}", accuracy.low > 1 - constant


def _gain(data: LabelledData, assessment: Assessment) -> str:
    achieved, other, _ = _against_a_constant(data, assessment)
    return f"{achieved[0].upper()}{achieved[1:]}, against {other}"


def _doubt(data: LabelledData, assessment: Assessment) -> str | None:
    """About the decisions themselves. With one class scored, a constant answer cannot be beaten."""
    if assessment.metrics.estimates["auc"] is None:
        return None
    if missed := _never_found(assessment):
        return f"it finds none of the {data.members(missed[0], assessment.metrics.confusion[missed[0]].sum())}"
    options = assessment.options
    rare = assessment.rare_class
    confusion = assessment.metrics.confusion
    unasked = not options.target and options.cost_fp == options.cost_fn
    if rare is not None and unasked and 2 * confusion[rare, rare] < confusion[rare].sum():
        option = f"train again with --cost-{'fn' if rare else 'fp'}"
        way = option if assessment.is_training else "try another --threshold"
        return f"it misses most of them, so {way} if a miss is worse than a false alarm"
    achieved, other, clear = _against_a_constant(data, assessment)
    return None if clear else f"{achieved}, which cannot be told from {other}"
