"""How well the learner does, from the audit sample alone, and what to do next."""

from typing import Any

import numpy as np

from pixlogit.evaluation.audit_checks import ENOUGH_AUDITED
from pixlogit.fitting.bounds import share_bounds
from pixlogit.labelling.learner import Learner, Sample
from pixlogit.splitting.plan import LEAST_GROUPS_OF_A_CLASS, LEAST_OF_A_CLASS, groups_by_class
from pixlogit.support.errors import counted, some_of

_FEWEST_FOR_A_FIGURE = 5
_FEWEST_TO_SETTLE = 45


def score(learner: Learner) -> dict[str, Any]:
    sample, rows = learner.sample, learner.sample.audited
    y, groups, classes = sample.marks.y[rows], sample.survey.groups[rows], sample.marks.classes
    right = learner.guesses[rows] == y
    measured = learner.model is not None and len(rows) >= _FEWEST_FOR_A_FIGURE
    unrelated = groups_by_class(y, groups, len(classes)) if classes else y
    return {
        "checked": len(rows),
        "left": len(sample.to_audit),
        "accuracy": share_bounds(right * 1.0, np.ones(len(rows)), groups) if measured else None,
        "constant": float(np.bincount(y).max() / len(y)) if measured else None,
        "enough": len(np.unique(groups)) >= ENOUGH_AUDITED,
        "found": [[int(right[y == label].sum()), int(np.sum(y == label))] for label in range(len(classes))],
        "unmeasured": [name for name, count in zip(classes, unrelated, strict=True) if count < _FEWEST_FOR_A_FIGURE],
    }


def has_settled(learner: Learner) -> bool:
    """Whether the last third of the labels changed hardly a guess or, where the guesses keep moving, gained nothing."""
    sample, rows = learner.sample, learner.sample.training
    if len(rows) < _FEWEST_TO_SETTLE or len(learner.known) < len(sample.marks.classes) or not learner.model:
        return False
    earlier, read, audited = Learner.fit(sample, rows[: 2 * len(rows) // 3]), sample.survey.read, sample.audited
    changed = np.count_nonzero((earlier.guesses != learner.guesses)[read])
    rarest = np.bincount(learner.guesses[read], minlength=len(sample.marks.classes)).min()
    if changed <= min(0.02 * read.sum(), 0.1 * rarest):
        return True
    before, now = (np.sum(one.guesses[audited] == sample.marks.y[audited]) for one in (earlier, learner))
    return bool(len(rows) >= 150 and len(audited) >= 2 * ENOUGH_AUDITED and now <= before)


def lacking(sample: Sample) -> str | None:
    """Why `train` would refuse these labels."""
    y, classes = sample.marks.y, sample.marks.classes
    used, rows = np.unique(y[y >= 0]), sample.training
    wanted = used if len(used) >= 2 else np.arange(len(classes))
    if len(wanted) < 2:
        return "Name at least two classes."
    counts = np.bincount(y[rows], minlength=len(classes))
    short = [
        f"{LEAST_OF_A_CLASS - counts[at]} more of '{classes[at]}'" for at in wanted if counts[at] < LEAST_OF_A_CLASS
    ]
    if short:
        return f"To finish, it needs {' and '.join(short[:3])}" + (
            f", and more of {counted(len(short) - 3, 'other')}." if short[3:] else "."
        )
    groups = groups_by_class(y[rows], sample.survey.groups[rows], len(classes))
    if alike := [classes[at] for at in wanted if groups[at] < LEAST_GROUPS_OF_A_CLASS]:
        return f"To finish, it needs {some_of(alike)} from another burst or of another subject."
    return None
