"""Items that are copies of each other."""

from collections.abc import Iterator

import numpy as np

from pixlogit.core.checks.evidence import Evidence, TrainingEvidence
from pixlogit.core.evaluation.findings import Finding


def about_conflicts(evidence: Evidence) -> Iterator[Finding]:
    data = evidence.data
    conflicted = evidence.relations.conflicted
    copies = evidence.relations.copies
    kept_out = not conflicted[evidence.assessment.scored.rows].any()
    rows = np.flatnonzero(conflicted)
    rows = rows[np.argsort(copies[rows], kind="stable")]
    if len(rows):
        yield Finding(
            "conflict",
            "serious" if len(rows) > 0.1 * len(conflicted) else "warning",
            f"{data.count(len(rows))} have a copy with {data.another} label{', and were not scored' * kept_out}: "
            f"{data.some(rows, 4)}.",
            "Compare them. If they are one photo, decide which label is right, and remove the other.",
            tuple(rows),
            (f"has a copy with {data.another} label",) * len(rows),
        )


def about_copies(evidence: TrainingEvidence) -> Iterator[Finding]:
    """Rows of a table that are equal beyond chance."""
    data = evidence.data
    assessment = evidence.assessment
    rows = np.sort(evidence.relations.rows)
    if data.dataset.copies is None:
        return
    _, first, kinds, counts = np.unique(
        data.dataset.copies[rows], return_index=True, return_inverse=True, return_counts=True
    )
    if (copied := int(np.sum(counts[kinds] > 1))) < 0.05 * len(rows):
        return
    shares = np.bincount(data.y[rows], minlength=len(data.classes)) / len(data.y[rows])
    once = np.bincount(data.y[rows[first]], minlength=len(data.classes)) / len(data.y[rows[first]])
    label = data.task.highest(shares - once)
    message = f"{data.count(copied)} are copies of each other, and were kept on one side of the split"
    if abs(shares[label] - once[label]) < 0.05 or assessment.options.prevalence:
        yield Finding("copies", "note", f"{message}.", "Nothing needs doing: that keeps the score fair.")
    else:
        message += f", but they move the share of {data.quoted(label)} from {once[label]:.0%} to {shares[label]:.0%}."
        advice = "The probabilities follow that share. If the copies were made to balance the classes, remove them."
        yield Finding("copies", "warning", message, advice)
