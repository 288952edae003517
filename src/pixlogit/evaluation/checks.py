"""What can be wrong with any split or fit."""

from collections.abc import Iterator

import numpy as np

from pixlogit.evaluation.assessment import Assessment, LabelledData
from pixlogit.evaluation.findings import Finding
from pixlogit.evaluation.metrics import Metrics
from pixlogit.evaluation.seen import Seen
from pixlogit.fitting.fit import FitResult
from pixlogit.model.record import Record
from pixlogit.splitting.plan import AUDIT, Plan
from pixlogit.support.arrays import Indices, Mask


def about_the_split(data: LabelledData, plan: Plan, metrics: Metrics, apart: Metrics | None) -> Iterator[Finding]:
    """`apart` holds the figures without the test items that have a similar one in training."""
    noun = data.dataset.noun
    if len(rows := plan.copied_from_test) and plan.method == AUDIT:
        message = (
            f"Left out of training: {data.count(len(rows))} in a group with the audit sample ({data.some(rows, 3)})."
        )
        yield Finding("leak", "note", message, "That keeps the score fair.", tuple(rows))
    elif len(rows):
        yield Finding(
            "leak",
            "warning" if len(rows) > 0.01 * len(plan.test) else "note",
            f"Left out of training: {data.count(len(rows))} with a copy in the test folder ({data.some(rows, 3)}).",
            "The score is not affected. Delete the copies from the training folder.",
            tuple(rows),
        )
    if len(rows := plan.similar_to_train):
        accuracy, share = metrics["accuracy"], len(rows) / len(plan.test)
        flattered = apart is not None and apart["accuracy"].value < min(accuracy.low, accuracy.value - 0.02)
        if flattered or share > 0.25:
            rest = f", and without them the accuracy is {apart['accuracy'].value:.1%}" if apart else ""
            yield Finding(
                "leak",
                "serious" if flattered or share > 0.75 else "warning",
                f"{len(rows):,} of the {data.count(len(plan.test), 'test')} have a similar one in training{rest}.",
                "Give related photos the same text in the column group of the labels file, or use --group-by."
                if plan.method == AUDIT
                else "Merge the two folders and let pixlogit make the split, or test on photos of other subjects.",
            )
    if plan.recut:
        yield Finding(
            "look_alike",
            "note",
            f"Much of one class looks alike, so related {noun}s could not be told from unrelated ones there.",
            "If they show the same few subjects, the score is too good: name the subject with --group-by.",
        )


def about_new_data(data: LabelledData, seen: Seen, related: Mask, record: Record) -> Iterator[Finding]:
    """`related` marks the scored items that share their key with training."""
    noun = data.dataset.noun
    if related.any():
        # For a model of rows in time, it is normal that its subjects come back.
        expected = record.fit.get("ordered_by") is not None
        yield Finding(
            "leak",
            "note" if expected else "serious" if related.mean() > 0.1 else "warning",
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


def about_copies(data: LabelledData, rows: Indices, assessment: Assessment) -> Iterator[Finding]:
    """Rows of a table that are equal beyond chance."""
    if data.dataset.copies is None:
        return
    _, first, kinds, counts = np.unique(
        data.dataset.copies[rows], return_index=True, return_inverse=True, return_counts=True
    )
    if (copied := int(np.sum(counts[kinds] > 1))) < 0.05 * len(rows):
        return
    shares, once = (np.bincount(y, minlength=len(data.classes)) / len(y) for y in (data.y[rows], data.y[rows[first]]))
    label = 1 if len(shares) == 2 else int(np.argmax(shares - once))
    message = f"{data.count(copied)} are copies of each other, and were kept on one side of the split"
    if abs(shares[label] - once[label]) < 0.05 or assessment.options.prevalence:
        yield Finding("copies", "note", f"{message}.", "Nothing needs doing: that keeps the score fair.")
    else:
        message += f", but they move the share of {data.quoted(label)} from {once[label]:.0%} to {shares[label]:.0%}."
        advice = "The probabilities follow that share. If the copies were made to balance the classes, remove them."
        yield Finding("copies", "warning", message, advice)


def about_conflicts(data: LabelledData, conflicted: Mask, copies: Indices, kept_out: bool) -> Iterator[Finding]:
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


def about_the_fit(data: LabelledData, fitted: FitResult, assessment: Assessment) -> Iterator[Finding]:
    if not any(fitted.model.calibration.slopes):
        rates = assessment.out_of_fold.proba.mean(axis=0)
        label = 1 if fitted.model.is_binary else int(rates.argmax())
        yield Finding(
            "base_rate",
            "serious",
            f"No pattern held up on unseen {data.dataset.noun}s, so the model gives every one the base rate, "
            f"{rates[label]:.0%} {data.quoted(label)}.",
            f"Do not use this model. Check the labels{assessment.or_more_data}.",
        )
    if fitted.shortfall:
        advice = f"Ask for less{assessment.or_more_data}."
        yield Finding("threshold", "serious", fitted.shortfall, advice)
    for head in fitted.not_converged:
        advice = "The figures are still true of this model. Look for extreme values in the data."
        what = "The fit of the patches' scores" if head == "spot" else "The fit"
        yield Finding("not_converged", "warning", f"{what} stopped short of the best weights.", advice)
