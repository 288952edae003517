"""The words and number formats that the terminal and the pages share."""

from dataclasses import dataclass

import numpy as np

from pixlogit.core.evaluation.labelled_data import LabelledData
from pixlogit.core.evaluation.result import RunResult
from pixlogit.core.metrics import Estimate
from pixlogit.core.options import ThresholdOptions

_DECIMALS = ("auc", "log_loss", "brier", "cost")


def number(name: str, value: float | None) -> str:
    if value is None:
        return "undefined"
    return f"{value:.3f}" if name in _DECIMALS else f"{value:.1%}"


def interval(name: str, estimate: Estimate | None) -> str:
    return f"{number(name, estimate.low)} to {number(name, estimate.high)}" if estimate else ""


@dataclass(frozen=True)
class MetricRow:
    label: str
    meaning: str
    cells: list[str]  # the model's value, its interval, and each baseline's value


def metric_names(data: LabelledData, options: ThresholdOptions) -> dict[str, tuple[str, str]]:
    """For each figure, its name and what it means."""
    labels = {"accuracy": ("Accuracy", "the share of decisions that are right")}
    for prefix, label in (("", 1), ("negative_", 0)):
        name = data.spoken(label)
        of = f"of {name}" if name == data.classes[label] else f"({name})"
        labels[f"{prefix}recall"] = (f"Recall {of}", "the share of them that it finds")
        labels[f"{prefix}precision"] = (f"Precision {of}", "how often it is right when it says so")
        labels[f"{prefix}f1"] = (f"F1 {of}", "recall and precision in one figure")
    labels |= {
        "false_alarms": ("False alarms", f"the share of the {data.members(0)} that it calls {data.quoted(1)}"),
        "auc": ("AUC", "how well it ranks: 0.5 is guessing, 1 is perfect"),
        "log_loss": ("Log loss", "how good the probabilities are: lower is better"),
        "brier": ("Brier score", "the mean squared error of the probabilities"),
        "cost": (
            "Expected cost",
            f"for each item, at {options.cost_fp:g} a false alarm and {options.cost_fn:g} a miss",
        ),
    }
    if data.task.positive is None:
        labels["auc"] = ("AUC", "how well it tells each class from the rest, on average: 0.5 is guessing, 1 is perfect")
    return labels


def metric_rows(result: RunResult) -> dict[str, MetricRow]:
    assessment = result.assessment
    labels = metric_names(result.data, assessment.options)
    values = assessment.metrics.values()
    if not result.model.task.gives_probabilities:  # the others depend on how many defects there happen to be
        labels = {"recall": ("Defects found", "the share of them that it stops")} | {
            name: labels[name] for name in ("false_alarms", "auc")
        }
    others = [b.metrics.values() for b in assessment.baselines]
    return {
        name: MetricRow(
            label,
            meaning,
            [number(name, values[name]), interval(name, assessment.metrics.estimates[name])]
            + [number(name, other[name]) for other in others],
        )
        for name, (label, meaning) in labels.items()
        if name in values
    }


def class_rows(result: RunResult) -> list[list[str]]:
    """For each class: its name, its scored items, and its recall and precision, each with its interval."""
    metrics = result.assessment.metrics
    rows = []
    for name, count, estimates in zip(
        result.model.classes, metrics.confusion.sum(axis=1), metrics.by_class, strict=True
    ):
        rows.append([name, f"{count:,}"])
        for estimate in (estimates["recall"], estimates["precision"]):
            rows[-1] += [number("share", estimate and estimate.value), interval("share", estimate)]
    return rows


def confusion_sentences(result: RunResult) -> list[str]:
    data = result.data
    scored = result.assessment.scored
    sentences = []
    for rows in result.illustrations.confusions:
        label = data.y[rows[0]]
        (said,) = scored.predicted[scored.rows == rows[0]]
        sentences.append(
            f"{len(rows):,} of {np.sum(scored.y == label):,} {data.quoted(label)} taken for {data.quoted(said)}"
        )
    return sentences


def threshold_sentence(result: RunResult) -> str:
    """A target's promise is about data like the training data, so it is repeated only where the metrics bear it out."""
    model = result.model
    target = result.assessment.options.target
    reason = model.metadata.fit.get("threshold_reason", "as saved")
    if target and (not result.assessment.is_training or any(f.kind == "threshold" for f in result.findings)):
        reason = f"chosen in training, to aim at a {target.name} of {100 * target.value:g}%"
    return f"It says {result.data.quoted(1)} from a probability of {model.threshold:.3g} ({reason})."


def weighting_sentence(result: RunResult) -> str | None:
    """Why the shares do not follow from the counts beside them."""
    data = result.data
    reasons = []
    if prevalence := result.assessment.options.prevalence:
        reasons.append(f"for a use in which {100 * prevalence:g}% are {data.quoted(1)} (--prevalence)")
    if data.dataset.weights is not None and np.ptp(result.assessment.scored.cases) > 0:
        reasons.append("by the cases that each row stands for (--weights)")
    if not reasons:
        return None
    return (
        f"The table counts {data.dataset.noun}s as they are. The shares and the cost are weighted "
        f"{', and '.join(reasons)}, so they do not follow from those counts."
    )


def verdict_details(result: RunResult) -> list[str]:
    """A few plain sentences to stand under the verdict."""
    assessment = result.assessment
    data = result.data
    metrics = assessment.metrics
    if not result.model.task.gives_probabilities:
        return []
    accuracy = assessment.metrics["accuracy"]
    sentences = []
    if assessment.rare_class is None and f"{accuracy.value:.1%}" not in result.verdict.message:
        sentences.append(
            f"Scored on {data.count(len(assessment.scored.rows))}, the model was right "
            f"{accuracy.value:.1%} of the time; on more like them, expect {accuracy.low:.0%} to {accuracy.high:.0%}."
        )
    label = 1 if assessment.rare_class is None else assessment.rare_class
    recall = metrics.by_class[label]["recall"]
    precision = metrics.by_class[label]["precision"]
    if recall and result.model.positive:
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
    if confusions := confusion_sentences(result):
        sentences.append(f"Its commonest mistake: {confusions[0]}.")
    if prevalence := assessment.options.prevalence:
        sentences.append(f"The shares are weighted for a use in which {100 * prevalence:g}% are {data.quoted(1)}.")
    return sentences
