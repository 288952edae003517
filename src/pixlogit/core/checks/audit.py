"""Where a model chose which photos were labelled, only the random audit sample shows what it will meet."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from pixlogit.core.checks.evidence import TrainingEvidence
from pixlogit.core.evaluation.assessment import Assessment
from pixlogit.core.evaluation.findings import Finding
from pixlogit.core.evaluation.labelled_data import LabelledData
from pixlogit.core.metrics import Predictions
from pixlogit.core.splitting.folds import AUDIT_SHARE
from pixlogit.core.splitting.split import AUDIT, MIN_TEST_GROUPS_PER_CLASS, MIN_TEST_PER_CLASS, Split, groups_by_class
from pixlogit.core.task import Task
from pixlogit.support.arrays import Indices
from pixlogit.support.errors import counted, some_of

ENOUGH_AUDITED = 30  # unrelated photos; a perfect score on fewer leaves one mistake in nine possible


@dataclass(frozen=True)
class Shortfall:
    """What an audit sample lacks."""

    message: str
    checks: float  # about how many more photos it needs
    severity: str = "warning"

    def advice(self, left: int | None = None) -> str:
        """`left` counts the spot checks without an answer, which only the labelling page knows."""
        photos = _about(max(self.checks - (left or 0), 1) / AUDIT_SHARE)
        if left is None:
            return (
                f"Label about {_about(self.checks)} more of the audit sample with pixlogit label. "
                f"If the pile has none left, first add about {photos} photos to it."
            )
        if not left:
            return f"Add about {photos} photos to the pile."
        if left < self.checks:
            return (
                f"Answer the remaining {counted(left, 'spot check')}. You may then need to add about {photos} photos."
            )
        return f"Answer about {_about(self.checks)} more under Spot checks."


def audit_shortfall(y: Indices, groups: Indices, classes: Sequence[str], labelled: Indices) -> Shortfall | None:
    """The one rule of the labelling page and `train`: a score needs 30 unrelated photos, and 5 of each of two classes.

    `y` and `groups` are the audit sample's. `labelled` counts all labels by class, and has at least two.
    """
    size = len(y)
    unrelated = len(np.unique(groups))
    by_class = groups_by_class(y, groups, len(classes))
    scarce = np.lexsort((labelled, by_class))[-2]  # the second best checked; of two classes, the worse
    for_all = (ENOUGH_AUDITED - unrelated) * (size / unrelated if size else 1)
    for_scarce = _checks_until(MIN_TEST_GROUPS_PER_CLASS, by_class[scarce], size, labelled[scarce] / labelled.sum())
    checks = max(for_all, for_scarce)
    if not size:
        message = "No photo of any class was checked, as none of the audit sample has a label."
        return Shortfall(message, checks, "serious")
    if not by_class[scarce]:  # a constant answer would be perfect
        unchecked = some_of(classes[index] for index in np.flatnonzero((by_class == 0) & (labelled > 0)).tolist())
        message = f"No photo of {unchecked} was checked, as the audit sample has only '{classes[y[0]]}'."
        return Shortfall(message, checks, "serious")
    if unrelated < ENOUGH_AUDITED:
        return Shortfall(f"The audit sample has only {_photos(size, unrelated)}, too few for a firm score.", checks)
    if by_class[scarce] < MIN_TEST_GROUPS_PER_CLASS:
        members = _photos(int(np.sum(y == scarce)), by_class[scarce], f"'{classes[scarce]}' photo")
        return Shortfall(f"The audit sample has only {members}, too few for a firm score.", checks)
    return None


def shortfall_of(data: LabelledData, split: Split, assessment: Assessment) -> Shortfall | None:
    """Of a training run, which knows how well its model did."""
    audit = assessment.scored.where(np.full(len(assessment.scored.y), split.method == AUDIT))
    labelled = np.bincount(data.y[np.r_[split.train, split.test]], minlength=len(data.classes))
    if shortfall := audit_shortfall(audit.y, audit.groups, data.classes, labelled):
        return shortfall if assessment.beats_chance else replace(shortfall, severity="serious")
    # A sample that suffices for a score may still leave open how many of one class are found.
    if (scarce := assessment.scarce_class) is None:
        return None
    unrelated = len(np.unique(audit.groups[audit.y == scarce]))
    members = _photos(int(np.sum(audit.y == scarce)), unrelated, f"{data.quoted(scarce)} photo")
    wanted = MIN_TEST_PER_CLASS if unrelated < MIN_TEST_PER_CLASS else 2 * unrelated
    checks = _checks_until(wanted, unrelated, len(audit.y), labelled[scarce] / labelled.sum())
    return Shortfall(f"The audit sample has {members}, too few to say how many of them the model finds.", checks)


def _checks_until(wanted: int, found: int, size: int, labelled_share: float) -> float:
    """How many more photos a sample of `size` needs, to go from `found` groups of a class to `wanted`."""
    rate = found / size if found else min(labelled_share, 1 / max(size, 1))
    return (wanted - found) / rate


def _photos(size: int, groups: int, noun: str = "photo") -> str:
    return counted(size, noun) + (f" in {counted(groups, 'group')}" if groups < size else "")


def _about(count: float) -> str:
    """Rounded up to two digits."""
    step = 10 ** max(len(str(math.ceil(count))) - 2, 0)
    return f"{step * math.ceil(count / step):,}"


def shares_note(data: LabelledData, scored: Predictions) -> str:
    label = _furthest_off(scored, data.task)[0]
    return (
        f"By its probabilities, {scored.proba[:, label].sum():.1f} of those should be {data.quoted(label)}; "
        f"their labels say {np.sum(scored.y == label):,}."
    )


def about_the_audit(evidence: TrainingEvidence) -> Iterator[Finding]:
    data = evidence.data
    split = evidence.split
    assessment = evidence.assessment
    if not data.dataset.actively_sampled:
        return
    if shortfall := shortfall_of(data, split, assessment):
        yield Finding("audit", shortfall.severity, shortfall.message, shortfall.advice())
    if split.method != AUDIT:
        return
    scored = assessment.scored
    label, deviations = _furthest_off(scored, data.task)
    if deviations > 2.6 + 0.2 * np.log(len(data.classes) - 1) and not assessment.options.prevalence:
        message = (
            f"The probabilities do not fit the pile: they make {scored.proba[:, label].mean():.0%} of the audit sample "
            f"{data.quoted(label)}, and {np.mean(scored.y == label):.0%} of it is."
        )
        advice = "Label more photos, and train again. Until then, go by the decisions and not by the probabilities."
        yield Finding("calibration", "warning", message, advice)


def _furthest_off(scored: Predictions, task: Task) -> tuple[int, float]:
    """The class whose count is furthest from the sum of its probabilities, and by how many standard errors."""
    deviations = []
    for label, p in enumerate(scored.proba.T):
        residuals = np.bincount(scored.groups, (scored.y == label) - p)
        variance = max(p @ (1 - p), residuals @ residuals)  # related photos err together
        deviations.append((abs(residuals.sum()) - 0.5) / np.sqrt(variance + 1e-9))
    label = task.highest(np.array(deviations))
    return label, float(deviations[label])
