"""Whether the items on which a saved model is scored are new to it."""

from collections.abc import Iterator

import numpy as np

from pixlogit.core.checks.evidence import EvaluationEvidence
from pixlogit.core.evaluation.findings import Finding


def about_new_data(evidence: EvaluationEvidence) -> Iterator[Finding]:
    data = evidence.data
    seen = evidence.seen
    metadata = evidence.model.metadata
    related = np.isin(data.dataset.key_hashes(evidence.rows), metadata.keys)
    noun = data.dataset.noun
    if related.any():
        # For a model of rows in time, it is normal that its subjects come back.
        expected = metadata.fit.get("ordered_by") is not None
        severity = "serious" if related.mean() > 0.1 else "warning"
        yield Finding(
            "leak",
            "note" if expected else severity,
            f"{related.sum():,} of the {data.count(len(related), 'scored')} share their subject with "
            "training data, so the score may be too good for new subjects.",
            "To score those, evaluate on other subjects.",
        )
    unscored = {"that the model was trained on": seen.same, f"that may be a copy of a training {noun}": seen.alike}
    if parts := [f"{data.count(mask.sum())} {what}" for what, mask in unscored.items() if mask.any()]:
        advice = "Nothing needs doing: the figures are for the others."
        yield Finding("trained_on", "note", f"Left unscored: {', and '.join(parts)}.", advice)
    if seen.unknown.any():
        yield Finding(
            "trained_on",
            "note",
            f"For {data.count(seen.unknown.sum(), 'scored')} it cannot be known whether the model was trained on them.",
            "The figures hold only if it was not. It takes all the columns of training to tell, and where equal rows "
            "are common, a column of IDs too.",
        )
