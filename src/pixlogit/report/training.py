"""The report: one HTML file that opens offline."""

import math
import shlex
from typing import Any

import numpy as np

from pixlogit.evaluation.curves import sweep, trace_curves
from pixlogit.evaluation.learning import still_improving
from pixlogit.evaluation.outcome import Outcome
from pixlogit.model.file import describe
from pixlogit.report.pages import render
from pixlogit.report.pictures import data_url, heat_limit, heat_map
from pixlogit.report.trace import largest_terms
from pixlogit.report.wording import figure_rows, interval, threshold_sentence, verdict
from pixlogit.support.parallel import map_threads

_MISTAKES = 6
_GROUPS, _OF_A_GROUP = 4, 6
_EFFECTS = 90
_SKIPPED = 200


def report_html(outcome: Outcome) -> str:
    subject, assessment, model = outcome.subject, outcome.assessment, outcome.model
    steps = sweep(assessment.known, subject.wishes, model.threshold)
    effects = model.features.effects(model.coef)
    return render(
        "report.html",
        outcome=outcome,
        subject=subject,
        model=model,
        noun=subject.examples.noun,
        verdict=verdict(outcome),
        findings=[(finding, _previews(outcome, finding.rows[:_OF_A_GROUP])) for finding in outcome.findings],
        rows=figure_rows(outcome),
        curves=trace_curves(assessment.scored, subject.wishes),
        threshold_sentence=threshold_sentence(outcome),
        steps=steps,
        step=[step["threshold"] for step in steps].index(model.threshold),
        effects=sorted(effects, key=lambda effect: -effect.weight)[:_EFFECTS],
        more_effects=max(0, len(effects) - _EFFECTS),
        mistakes=_mistakes(outcome),
        groups=_groups(outcome),
        learning=_learning(outcome),
        skipped=[(subject.dataset.names[row], subject.skipped[row]) for row in sorted(subject.skipped)[:_SKIPPED]],
        command=shlex.join(outcome.command),
        about=describe(model),
        samples=[{"name": s.name, "picture": s.sample and data_url(s.sample, 224)} for s in assessment.stress],
        interval=interval,
        exp=lambda value: math.exp(min(value, 700)),
    )


def _previews(outcome: Outcome, rows: Any) -> list[dict[str, Any]]:
    subject = outcome.subject

    def preview(row: int) -> dict[str, Any]:
        image = subject.examples.preview(row)
        return {"name": subject.dataset.names[row], "picture": image and data_url(image, 160)}

    return list(map_threads(preview, map(int, rows)))


def _mistakes(outcome: Outcome) -> list[dict[str, Any]]:
    subject, scored = outcome.subject, outcome.assessment.scored
    wrong = scored.where(scored.decision != scored.y)
    worst = wrong.where(np.argsort(wrong.p_true, kind="stable")[:_MISTAKES])

    def mistake(index: int) -> dict[str, Any]:
        row = int(worst.rows[index])
        judge = next(judge for rows, judge in outcome.assessment.judges if row in rows)
        terms = subject.examples.terms(judge.features, row, judge.coef)
        return {
            "name": subject.dataset.names[row],
            "label": subject.classes[worst.y[index]],
            "probability": worst.p[index],
            "pictures": terms and terms.photo and [data_url(terms.photo, 300), data_url(heat_map(terms, 300), 300)],
            "limit": terms and heat_limit(terms),
            "terms": largest_terms(terms, 3) if terms else [],
        }

    return list(map_threads(mistake, range(len(worst.rows))))


def _groups(outcome: Outcome) -> dict[str, Any]:
    sizes = np.bincount(outcome.groups[outcome.groups >= 0])
    several = np.flatnonzero(sizes > 1)
    by_size = several[np.argsort(-sizes[several], kind="stable")]
    # From the largest to the middling, since the largest alone are not typical.
    shown = by_size[np.unique(np.linspace(0, len(by_size) // 2, _GROUPS).astype(int))] if len(several) else []
    return {
        "count": len(several),
        "members": int(sizes[several].sum()),
        "largest": int(sizes.max()),
        "examples": [
            (int(sizes[group]), _previews(outcome, np.flatnonzero(outcome.groups == group)[:_OF_A_GROUP]))
            for group in shown
        ],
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
