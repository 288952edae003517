"""Where a model chose which photos were labelled, only the random audit sample shows what it will meet."""

from collections.abc import Iterator

import numpy as np

from pixlogit.evaluation.assessment import Assessment, LabelledData
from pixlogit.evaluation.findings import Finding
from pixlogit.evaluation.metrics import Predictions
from pixlogit.splitting.plan import AUDIT, Plan

ENOUGH_AUDITED = 30  # unrelated photos; a perfect score on fewer leaves one mistake in nine possible
_MORE = "Run pixlogit label again, and label more photos under Spot checks."


def shares_note(data: LabelledData, scored: Predictions) -> str:
    label = _furthest_off(scored)[0]
    return (
        f"By its probabilities, {scored.proba[:, label].sum():.1f} of those should be {data.quoted(label)}; "
        f"their labels say {np.sum(scored.y == label):,}."
    )


def about_the_audit(data: LabelledData, plan: Plan, assessment: Assessment) -> Iterator[Finding]:
    scored, accuracy = assessment.scored, assessment.metrics["accuracy"]
    if plan.method != AUDIT:
        message = "No photo of the audit sample has a label, so the score rests on photos that are no fair sample."
        yield Finding("audit", "warning", message, _MORE)
        return
    if (groups := len(np.unique(scored.groups))) < ENOUGH_AUDITED:
        related = f" in {groups} groups" if 1 < groups < len(scored.y) else ""
        message = (
            f"The audit sample has only {data.count(len(scored.y))}{related}, too few for a score: the accuracy could "
            f"be anywhere from {accuracy.low:.0%} to {accuracy.high:.0%}."
        )
        yield Finding("audit", "warning" if assessment.beats_chance else "serious", message, _MORE)
    elif (scarce := assessment.scarce_class) is not None:
        members = data.members(scarce, int(np.sum(scored.y == scarce)))
        message = f"The audit sample has {members}, too few to say how many of them the model finds."
        yield Finding("audit", "warning", message, _MORE)
    label, deviations = _furthest_off(scored)
    if deviations > 2.6 + 0.2 * np.log(len(data.classes) - 1) and not assessment.options.prevalence:
        message = (
            f"The probabilities do not fit the pile: they make {scored.proba[:, label].mean():.0%} of the audit sample "
            f"{data.quoted(label)}, and {np.mean(scored.y == label):.0%} of it is."
        )
        advice = "Label more photos, and train again. Until then, go by the decisions and not by the probabilities."
        yield Finding("calibration", "warning", message, advice)


def _furthest_off(scored: Predictions) -> tuple[int, float]:
    """The class whose count is furthest from the sum of its probabilities, and by how many standard errors."""
    deviations = []
    for label, p in enumerate(scored.proba.T):
        residuals = np.bincount(scored.groups, (scored.y == label) - p)
        variance = max(p @ (1 - p), residuals @ residuals)  # related photos err together
        deviations.append((abs(residuals.sum()) - 0.5) / np.sqrt(variance + 1e-9))
    label = 1 if len(deviations) == 2 else int(np.argmax(deviations))
    return label, float(deviations[label])
