"""Can I use this? That follows from the decisions, their intervals against a constant answer, and the findings."""

from typing import NamedTuple

import numpy as np

from pixlogit.evaluation.assessment import Assessment, LabelledData
from pixlogit.evaluation.findings import Finding
from pixlogit.support.errors import counted


class Verdict(NamedTuple):
    level: str  # "use", "caution" or "stop"
    message: str  # one sentence


def judge(data: LabelledData, assessment: Assessment, findings: list[Finding]) -> Verdict:
    """`findings` has the most serious first."""
    serious, warnings = ([f for f in findings if f.severity == severity] for severity in ("serious", "warning"))
    change = next((f for f in warnings if f.kind in ("over_time", "drift")), None)
    if serious:
        level, reason = "stop", _clause(serious[0])
        if change:
            reason += ", and the data " + ("change over time" if change.kind == "over_time" else "have changed")
    elif _never_found(assessment) and len(data.classes) == 2:
        level, reason = "stop", "its decisions are of no use"
    elif change:
        level, reason = "caution", _clause(change)
    elif doubt := _doubt(data, assessment):
        level, reason = "caution", doubt
    elif warnings:
        level, reason = "caution", _clause(warnings[0])
    else:
        level, reason = "use", "the checks found no reason to doubt that"

    if (rare := assessment.rare_class) is not None:
        confusion = assessment.metrics.confusion
        found, alarms = confusion[rare, rare], confusion[1 - rare, rare]
        members = data.members(rare, confusion[rare].sum())
        lead = f"It finds {found:,} of the {members}"
        lead += "" if assessment.options.prevalence else f", with {counted(alarms, 'false alarm')}"
        return Verdict(level, f"{lead}{', and' if level == 'use' else ';'} {reason}.")
    if level == "use":
        return Verdict(level, f"{_gain(data, assessment)}, and {reason}.")
    return Verdict(level, f"{reason[0].upper()}{reason[1:]}.")


def _clause(finding: Finding) -> str:
    return finding.message[0].lower() + finding.message[1:].removesuffix(".")


def _never_found(assessment: Assessment) -> list[int]:
    confusion = assessment.metrics.confusion
    return np.flatnonzero((confusion.diagonal() == 0) & (confusion.sum(axis=1) >= 5)).tolist()


def _figures(data: LabelledData, assessment: Assessment) -> tuple[str, str, bool]:
    """What the model achieves, what can be had without one, and whether the model's interval leaves that out."""
    metrics, options, (label, constant) = assessment.metrics, assessment.options, assessment.best_constant
    always = f"always saying {data.quoted(label)}"
    if options.target and (precision := metrics.estimates["precision"]):
        rate = options.prevalence or np.average(assessment.scored.y, weights=assessment.scored.cases)
        own = f"at a recall of {metrics['recall'].value:.0%}, its yes is right {precision.value:.0%} of the time"
        return (
            f"{own} ({precision.low:.0%} to {precision.high:.0%})",
            f"{rate:.0%} for a blind guess",
            precision.low > rate,
        )
    if options.cost_fp != options.cost_fn:
        cost = assessment.cost
        own = f"its mistakes cost {cost.value:.3g} for each {data.dataset.noun} ({cost.low:.3g} to {cost.high:.3g})"
        return own, f"{constant:.3g} for {always}", cost.high < constant
    accuracy = metrics["accuracy"]
    own = f"it is right {accuracy.value:.1%} of the time ({accuracy.low:.1%} to {accuracy.high:.1%})"
    return own, f"{1 - constant:.1%} for {always}", accuracy.low > 1 - constant


def _gain(data: LabelledData, assessment: Assessment) -> str:
    own, other, _ = _figures(data, assessment)
    return f"{own[0].upper()}{own[1:]}, against {other}"


def _doubt(data: LabelledData, assessment: Assessment) -> str | None:
    """About the decisions themselves. With one class scored, a constant answer cannot be beaten."""
    if assessment.metrics.estimates["auc"] is None:
        return None
    if missed := _never_found(assessment):
        return f"it finds none of the {data.members(missed[0], assessment.metrics.confusion[missed[0]].sum())}"
    options, rare, confusion = assessment.options, assessment.rare_class, assessment.metrics.confusion
    unasked = not options.target and options.cost_fp == options.cost_fn
    if rare is not None and unasked and 2 * confusion[rare, rare] < confusion[rare].sum():
        option = f"train again with --cost-{'fn' if rare else 'fp'}"
        way = option if assessment.is_training else "try another --threshold"
        return f"it misses most of them, so {way} if a miss is worse than a false alarm"
    own, other, clear = _figures(data, assessment)
    return None if clear else f"{own}, which cannot be told from {other}"
