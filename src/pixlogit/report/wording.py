"""The words and number formats that the terminal and the pages share."""

from dataclasses import dataclass

import numpy as np

from pixlogit.evaluation.metrics import Estimate
from pixlogit.evaluation.outcome import Outcome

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


def figure_rows(outcome: Outcome) -> dict[str, FigureRow]:
    options, assessment = outcome.assessment.options, outcome.assessment
    labels = {"accuracy": ("Accuracy", "the share of decisions that are right")}
    for prefix, name in (("", outcome.model.positive), ("negative_", outcome.model.negative)):
        labels[f"{prefix}recall"] = (f"Recall of {name}", "the share of them that it finds")
        labels[f"{prefix}precision"] = (f"Precision of {name}", "how often it is right when it says so")
        labels[f"{prefix}f1"] = (f"F1 of {name}", "recall and precision in one figure")
    labels |= {
        "auc": ("AUC", "how well it ranks: 0.5 is guessing, 1 is perfect"),
        "log_loss": ("Log loss", "how good the probabilities are: lower is better"),
        "brier": ("Brier score", "the mean squared error of the probabilities"),
        "cost": (
            "Expected cost",
            f"for each item, at {options.cost_fp:g} a false alarm and {options.cost_fn:g} a miss",
        ),
    }
    if not outcome.model.is_binary:
        labels["auc"] = ("AUC", "how well it tells each class from the rest, on average: 0.5 is guessing, 1 is perfect")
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
            f"{len(rows):,} of {np.sum(scored.y == label):,} '{data.classes[label]}' taken for '{data.classes[said]}'"
        )
    return sentences


def threshold_sentence(outcome: Outcome) -> str:
    model = outcome.model
    reason = model.record.fit.get("threshold_reason", "as saved")
    return f"It says '{model.positive}' from a probability of {model.threshold:.3g} ({reason})."


def verdict(outcome: Outcome) -> tuple[str, list[str]]:
    """A level (good, warning or serious), and a few plain sentences of which the first is the judgement."""
    assessment, data = outcome.assessment, outcome.data
    metrics, larger = assessment.metrics, assessment.baselines[0]
    accuracy, yes = metrics["accuracy"], outcome.model.positive
    worst = outcome.findings[0] if outcome.findings else None
    if worst and worst.severity == "serious":
        level, sentences = "serious", ["Do not rely on this result yet.", worst.message]
    elif worst and worst.severity == "warning":
        level, sentences = "warning", ["This result holds, with the cautions under Findings."]
    else:
        level, sentences = "good", ["The checks found no reason to doubt this result."]
    sentences.append(
        f"On {data.count(len(assessment.scored.rows))} that it had not seen, the model was right "
        f"{accuracy.value:.1%} of the time; on more like them, expect {accuracy.low:.0%} to {accuracy.high:.0%}. "
        f"To say {larger.name} would be right {larger.metrics['accuracy'].value:.1%} of the time."
    )
    recall, precision = metrics.estimates.get("recall"), metrics.estimates.get("precision")
    if recall and precision:
        sentences.append(
            f"It found {recall.value:.0%} of the '{yes}' {data.dataset.noun}s, and when it said '{yes}' it was "
            f"right {precision.value:.0%} of the time."
        )
    if confusions := confusion_sentences(outcome):
        sentences.append(f"Its commonest mistake: {confusions[0]}.")
    if assessment.options.prevalence:
        sentences.append(
            f"These figures are weighted for a use in which {100 * assessment.options.prevalence:g}% are '{yes}'."
        )
    return level, sentences
