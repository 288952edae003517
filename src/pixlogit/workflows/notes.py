"""Plain sentences on how the items of a training run were split and scored."""

from collections.abc import Iterator

import numpy as np

from pixlogit.core.checks.audit import shares_note
from pixlogit.core.evaluation.held_out import OtherScore
from pixlogit.core.evaluation.labelled_data import LabelledData
from pixlogit.core.metrics import Metrics, Predictions
from pixlogit.core.splitting.split import AUDIT, FORWARD, MIN_TEST_PER_CLASS, NESTED, Split


def split_notes(
    data: LabelledData, split: Split, scored: Predictions, without_similar: Metrics | None
) -> Iterator[str]:
    trained = data.count(len(split.train))
    tested = f"{len(split.test):,}"
    times = data.dataset.times
    if times and split.in_time:
        start = times.text(np.nanmin(times.values[split.test]))
        by = (
            "each by a model of the periods before its own"
            if split.method == FORWARD
            else "by a model of the earlier ones"
        )
        yield (
            f"The rows are in time by '{times.column}' (--order-by overrules). Scored on the latest {tested}, from "
            f"{start} on, {by}. The saved model was then trained on all {trained}."
        )
        return
    if times:
        yield f"By '{times.column}' the rows are in time, but too few of a class are early or late to score them so."
    if not len(split.test):
        yield (
            f"Trained on all {trained} and scored by {NESTED}, as a test split would not hold "
            f"{MIN_TEST_PER_CLASS} of each class from several unrelated groups."
        )
    elif split.method == AUDIT:
        yield f"Trained on {trained}, and scored on the {tested} of the random audit sample."
        yield shares_note(data, scored)
    elif split.method == "test split":
        yield f"Trained on {trained}, and scored on {tested} others that were set aside first."
    else:
        yield f"Trained on {trained}, and scored on the {tested} in the test folder."
        rest = f" The accuracy without them is {without_similar['accuracy'].value:.1%}." if without_similar else ""
        yield f"Test photos with a similar one in training: {len(split.similar_to_train):,}.{rest}"


def other_score_note(other: OtherScore) -> str:
    what = "may say when each row arose" if other.candidate.times else "may be a subject or a category"
    area = other.metrics.estimates["auc"]
    accuracy = other.metrics["accuracy"].value
    ranking = f" and the AUC {area.value:.3f} ({area.low:.3f} to {area.high:.3f})" if area else ""
    return (
        f"'{other.candidate.column}' {what}. On {other.rows}, the accuracy is {accuracy:.1%}{ranking}; "
        f"{other.option} makes that the score."
    )
