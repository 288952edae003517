"""Whether the test items are independent of the training items."""

from collections.abc import Iterator

from pixlogit.core.checks.evidence import Evidence, TrainingEvidence
from pixlogit.core.evaluation.findings import Finding
from pixlogit.core.splitting.split import AUDIT


def about_the_split(evidence: TrainingEvidence) -> Iterator[Finding]:
    data = evidence.data
    split = evidence.split
    metrics = evidence.assessment.metrics
    apart = evidence.without_similar
    if len(rows := split.copied_from_test) and split.method == AUDIT:
        message = (
            f"Left out of training: {data.count(len(rows))} in a group with the audit sample ({data.some(rows, 3)})."
        )
        yield Finding("leak", "note", message, "That keeps the score fair.", tuple(rows))
    elif len(rows):
        yield Finding(
            "leak",
            "warning" if len(rows) > 0.01 * len(split.test) else "note",
            f"Left out of training: {data.count(len(rows))} with a copy in the test folder ({data.some(rows, 3)}).",
            "The score is not affected. Delete the copies from the training folder.",
            tuple(rows),
        )
    if len(rows := split.similar_to_train):
        accuracy = metrics["accuracy"]
        share = len(rows) / len(split.test)
        flattered = apart is not None and apart["accuracy"].value < min(accuracy.low, accuracy.value - 0.02)
        if flattered or share > 0.25:
            rest = f", and without them the accuracy is {apart['accuracy'].value:.1%}" if apart else ""
            yield Finding(
                "leak",
                "serious" if flattered or share > 0.75 else "warning",
                f"{len(rows):,} of the {data.count(len(split.test), 'test')} have a similar one in training{rest}.",
                "Give related photos the same text in the column group of the labels file, or use --group-by."
                if split.method == AUDIT
                else "Merge the two folders and let pixlogit make the split, or test on photos of other subjects.",
            )
    yield from about_look_alikes(evidence)


def about_look_alikes(evidence: Evidence) -> Iterator[Finding]:
    noun = evidence.data.dataset.noun
    if evidence.split.recut:
        yield Finding(
            "look_alike",
            "note",
            f"Much of one class looks alike, so related {noun}s could not be told from unrelated ones there.",
            "If they show the same few subjects, the score is too good: name the subject with --group-by.",
        )
