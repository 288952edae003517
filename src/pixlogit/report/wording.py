"""The words and number formats that the terminal and the pages share."""

from dataclasses import dataclass

import numpy as np

from pixlogit.evaluation.assessment import LabelledData
from pixlogit.evaluation.metrics import Estimate
from pixlogit.evaluation.outcome import Outcome
from pixlogit.fitting.options import ThresholdOptions

_DECIMALS = ("auc", "log_loss", "brier", "cost")


def number(name: str, value: float | None) -> str:
    if value is None:
        return "undefined"
    return f"{value:.3f}" if name in _DECIMALS else f"{value:.1%}"


def interval(name: str, estimate: Estimate | None) -> str:
    return f"{number(name, estimate.low)} to {number(name, estimate.high)}" if estimate else ""


@dataclass(frozen=True)
class FigureRow:
    label: str
    meaning: str
    cells: list[str]  # the model's value, its interval, and each baseline's value


def figure_names(data: LabelledData, options: ThresholdOptions) -> dict[str, tuple[str, str]]:
    """For each figure, its name and what it means."""
    labels = {"accuracy": ("Accuracy", "the share of decisions that are right")}
    for prefix, label in (("", 1), ("negative_", 0)):
        name = data.spoken(label)
        of = f"of {name}" if name == data.classes[label] else f"({name})"
        labels[f"{prefix}recall"] = (f"Recall {of}", "the share of them that it finds")
        labels[f"{prefix}precision"] = (f"Precision {of}", "how often it is right when it says so")
        labels[f"{prefix}f1"] = (f"F1 {of}", "recall and precision in one figure")
    labels |= {
        "auc": ("AUC", "how well it ranks: 0.5 is guessing, 1 is perfect"),
        "log_loss": ("Log loss", "how good the probabilities are: lower is better"),
        "brier": ("Brier score", "the mean squared error of the probabilities"),
        "cost": (
            "Expected cost",
            f"for each item, at {options.cost_fp:g} a false alarm and {options.cost_fn:g} a miss",
        ),
    }
    if len(data.classes) > 2:
        labels["auc"] = ("AUC", "how well it tells each class from the rest, on average: 0.5 is guessing, 1 is perfect")
    return labels


def figure_rows(outcome: Outcome) -> dict[str, FigureRow]:
    assessment = outcome.assessment
    labels = figure_names(outcome.data, assessment.options)
    values, others = assessment.metrics.values(), [b.metrics.values() for b in assessment.baselines]
    return {
        name: FigureRow(
            label,
            meaning,
            [number(name, values[name]), interval(name, assessment.metrics.estimates[name])]
            + [number(name, other[name]) for other in others],
        )
        for name, (label, meaning) in labels.items()
        if name in values
    }


def class_rows(outcome: Outcome) -> list[list[str]]:
    """For each class: its name, its scored items, and its recall and precision, each with its interval."""
    metrics, rows = outcome.assessment.metrics, []
    for name, count, figures in zip(
        outcome.model.classes, metrics.confusion.sum(axis=1), metrics.by_class, strict=True
    ):
        rows.append([name, f"{count:,}"])
        for estimate in (figures["recall"], figures["precision"]):
            rows[-1] += [number("share", estimate and estimate.value), interval("share", estimate)]
    return rows


def confusion_sentences(outcome: Outcome) -> list[str]:
    data, scored = outcome.data, outcome.assessment.scored
    sentences = []
    for rows in outcome.illustrations.confusions:
        label, (said,) = data.y[rows[0]], scored.predicted[scored.rows == rows[0]]
        sentences.append(
            f"{len(rows):,} of {np.sum(scored.y == label):,} {data.quoted(label)} taken for {data.quoted(said)}"
        )
    return sentences


def threshold_sentence(outcome: Outcome) -> str:
    """A target's promise is about data like the training data, so it is repeated only where the figures bear it out."""
    model, target = outcome.model, outcome.assessment.options.target
    reason = model.record.fit.get("threshold_reason", "as saved")
    if target and (not outcome.assessment.is_training or any(f.kind == "threshold" for f in outcome.findings)):
        reason = f"chosen in training, to aim at a {target[0]} of {100 * target[1]:g}%"
    return f"It says {outcome.data.quoted(1)} from a probability of {model.threshold:.3g} ({reason})."


def weighting_sentence(outcome: Outcome) -> str | None:
    """Why the shares do not follow from the counts beside them."""
    data = outcome.data
    reasons = []
    if prevalence := outcome.assessment.options.prevalence:
        reasons.append(f"for a use in which {100 * prevalence:g}% are {data.quoted(1)} (--prevalence)")
    if data.dataset.weights is not None and np.ptp(outcome.assessment.scored.cases) > 0:
        reasons.append("by the cases that each row stands for (--weights)")
    if not reasons:
        return None
    return (
        f"The table counts {data.dataset.noun}s as they are. The shares and the cost are weighted "
        f"{', and '.join(reasons)}, so they do not follow from those counts."
    )


def verdict_details(outcome: Outcome) -> list[str]:
    """A few plain sentences to stand under the verdict."""
    assessment, data = outcome.assessment, outcome.data
    metrics, accuracy, sentences = assessment.metrics, assessment.metrics["accuracy"], []
    if assessment.rare_class is None and f"{accuracy.value:.1%}" not in outcome.verdict.message:
        sentences.append(
            f"Scored on {data.count(len(assessment.scored.rows))}, the model was right "
            f"{accuracy.value:.1%} of the time; on more like them, expect {accuracy.low:.0%} to {accuracy.high:.0%}."
        )
    label = 1 if assessment.rare_class is None else assessment.rare_class
    recall, precision = (metrics.by_class[label][name] for name in ("recall", "precision"))
    if recall and outcome.model.is_binary:
        said = (
            f", and when it said {data.quoted(label)} it was right {precision.value:.0%} of the time"
            if precision
            else ""
        )
        sentences.append(
            f"It found {recall.value:.0%} of the {data.members(label)} ({recall.low:.0%} to {recall.high:.0%}){said}."
        )
    if assessment.rare_class is not None:
        sentences.append("Where a class is this rare, accuracy says little: most answers are right without any model.")
    if confusions := confusion_sentences(outcome):
        sentences.append(f"Its commonest mistake: {confusions[0]}.")
    if prevalence := assessment.options.prevalence:
        sentences.append(f"The shares are weighted for a use in which {100 * prevalence:g}% are {data.quoted(1)}.")
    return sentences
