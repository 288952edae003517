"""The parts of a report that differ between a yes/no model, one of many classes and one of good parts alone."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from pixlogit.core.evaluation.curves import deciles, sweep
from pixlogit.core.evaluation.result import RunResult
from pixlogit.core.task import BinaryTask, Task
from pixlogit.report.commands import Commands
from pixlogit.report.good_parts import about_the_parts, rate_lines
from pixlogit.report.previews import previews_of
from pixlogit.report.text import columns, wrapped
from pixlogit.report.wording import class_rows, confusion_sentences, threshold_sentence, weighting_sentence

_IN_THE_MATRIX = 24
_MAX_CLASSES = 20  # in the terminal


class TaskSections(NamedTuple):
    template: str
    page_values: Callable[[RunResult, Commands], dict[str, Any]]
    terminal_lines: Callable[[RunResult], list[str]]


def sections_for(task: Task) -> TaskSections:
    if not task.gives_probabilities:
        return TaskSections("good_parts.html", about_the_parts, rate_lines)
    if isinstance(task, BinaryTask):
        return TaskSections("two_classes.html", _about_the_threshold, _threshold_lines)
    return TaskSections("many_classes.html", _about_the_classes, _class_lines)


def _threshold_lines(result: RunResult) -> list[str]:
    return [wrapped(threshold_sentence(result))]


def _about_the_threshold(result: RunResult, commands: Commands) -> dict[str, Any]:
    assessment = result.assessment
    rare = assessment.rare_class
    tenths = [] if rare is None else deciles(assessment.scored, assessment.options, rare)
    gains = [(0.0, 0.0), *((number / 10, tenth.found) for number, tenth in enumerate(tenths, 1))]
    steps = sweep(assessment.out_of_fold, assessment.options, result.model.threshold or 0.0)
    thresholds = [step["threshold"] or 0.0 for step in steps]
    return {
        "threshold_sentence": threshold_sentence(result),
        "deciles": tenths,
        "gains": gains,
        "steps": steps,
        "step": thresholds.index(result.model.threshold or 0.0),
        "commands": [commands.at(threshold) for threshold in thresholds],
        "weighting": weighting_sentence(result),
    }


def _about_the_classes(result: RunResult, commands: Commands) -> dict[str, Any]:
    counts = result.assessment.metrics.confusion
    mistakes = counts.sum(axis=0) + counts.sum(axis=1) - 2 * counts.diagonal()
    strips = [previews_of(result, rows) for rows in result.illustrations.confusions]
    return {
        "class_rows": class_rows(result),
        "matrix": counts,
        "in_matrix": np.sort(np.argsort(-mistakes, kind="stable")[:_IN_THE_MATRIX]).tolist(),
        "confusions": list(zip(confusion_sentences(result), strips, strict=True)),
    }


def _class_lines(result: RunResult) -> list[str]:
    rows = class_rows(result)
    recalls = [estimates["recall"] for estimates in result.assessment.metrics.by_class]
    hardest = sorted(range(len(rows)), key=lambda label: recall.value if (recall := recalls[label]) else 2)
    heading = ["Class", "scored", "recall", "95% interval", "precision", "95% interval"]
    lines = columns([heading, *(rows[label] for label in sorted(hardest[:_MAX_CLASSES]))])
    if rows[_MAX_CLASSES:]:
        lines.append(f"These are the {_MAX_CLASSES} hardest. The report has all {len(rows)} classes.")
    if confusions := confusion_sentences(result):
        lines += ["", wrapped(f"Commonest mistakes: {'; '.join(confusions[:3])}.")]
    return lines
