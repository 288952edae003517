"""The report: one HTML file that opens offline."""

import math
import shlex
from typing import Any

import numpy as np

from pixlogit.evaluation.curves import sweep, trace_curves
from pixlogit.evaluation.illustrations import IN_A_STRIP
from pixlogit.evaluation.learning import still_improving
from pixlogit.evaluation.outcome import Outcome
from pixlogit.model.pictures import data_url, heat_limit, heat_map
from pixlogit.model.trace import Trace
from pixlogit.report.pages import render
from pixlogit.report.wording import class_rows, confusion_sentences, figure_rows, interval, threshold_sentence, verdict

_EFFECTS = 90
_SKIPPED = 200
_IN_THE_MATRIX = 24


def report_html(outcome: Outcome) -> str:
    data, assessment, model = outcome.data, outcome.assessment, outcome.model
    return render(
        "two_classes.html" if model.is_binary else "many_classes.html",
        **(_about_the_threshold(outcome) if model.is_binary else _about_the_classes(outcome)),
        outcome=outcome,
        data=data,
        model=model,
        noun=data.dataset.noun,
        verdict=verdict(outcome),
        findings=[(finding, _previews(outcome, finding.rows)) for finding in outcome.findings],
        rows=figure_rows(outcome),
        curves=trace_curves(assessment.scored, assessment.options),
        effects=outcome.effects[:_EFFECTS],
        more_effects=max(0, len(outcome.effects) - _EFFECTS),
        mistakes=[_mistake(outcome, row, trace) for row, trace in outcome.illustrations.mistakes.items()],
        groups=_groups(outcome),
        learning=_learning(outcome),
        skipped=[(data.dataset.names[row], data.skipped[row]) for row in sorted(data.skipped)[:_SKIPPED]],
        command=shlex.join(outcome.command),
        about=model.to_json(),
        samples=[{"name": s.name, "picture": s.sample and data_url(s.sample, 224)} for s in assessment.stress],
        interval=interval,
        exp=lambda value: math.exp(min(value, 700)),
    )


def _about_the_threshold(outcome: Outcome) -> dict[str, Any]:
    threshold = outcome.model.threshold or 0.0
    steps = sweep(outcome.assessment.out_of_fold, outcome.assessment.options, threshold)
    step = [step["threshold"] for step in steps].index(threshold)
    return {"threshold_sentence": threshold_sentence(outcome), "steps": steps, "step": step}


def _about_the_classes(outcome: Outcome) -> dict[str, Any]:
    counts = outcome.assessment.metrics.confusion
    mistakes = counts.sum(axis=0) + counts.sum(axis=1) - 2 * counts.diagonal()
    strips = [_previews(outcome, rows) for rows in outcome.illustrations.confusions]
    return {
        "class_rows": class_rows(outcome),
        "matrix": counts,
        "in_matrix": np.sort(np.argsort(-mistakes, kind="stable")[:_IN_THE_MATRIX]).tolist(),
        "confusions": list(zip(confusion_sentences(outcome), strips, strict=True)),
    }


def _previews(outcome: Outcome, rows: Any) -> list[dict[str, Any]]:
    images = [(row, outcome.illustrations.previews[row]) for row in rows[:IN_A_STRIP]]
    return [
        {"name": outcome.data.dataset.names[row], "picture": image and data_url(image, 160)} for row, image in images
    ]


def _mistake(outcome: Outcome, row: int, trace: Trace) -> dict[str, Any]:
    terms = trace.terms
    return {
        "trace": trace,
        "label": outcome.data.classes[outcome.data.y[row]],
        "pictures": terms.view
        and [data_url(terms.view.photo, 300), data_url(heat_map(terms.values, terms.view, 300), 300)],
        "limit": heat_limit(terms.values),
    }


def _groups(outcome: Outcome) -> dict[str, Any]:
    sizes = np.bincount(outcome.plan.groups[outcome.plan.groups >= 0])
    return {
        "count": np.count_nonzero(sizes > 1),
        "members": int(sizes[sizes > 1].sum()),
        "largest": int(sizes.max()),
        "examples": [(len(rows), _previews(outcome, rows)) for rows in outcome.illustrations.groups],
    }


def _learning(outcome: Outcome) -> dict[str, Any] | None:
    curve = outcome.learning
    if not curve:
        return None
    floor = min(math.floor(20 * min(area.low for _, area in curve)) / 20, 0.95)
    return {
        "improving": still_improving(curve),
        "curve": curve,
        "floor": floor,
        "sizes": [f"{size:,}" for size, _ in curve],
        "bars": [
            (i / (len(curve) - 1), [(v - floor) / (1 - floor) for v in area]) for i, (_, area) in enumerate(curve)
        ],
    }
