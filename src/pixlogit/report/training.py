"""The report: one HTML file that opens offline."""

import math
from functools import partial
from itertools import groupby, zip_longest
from typing import Any

import numpy as np

from pixlogit.evaluation.curves import deciles, sweep, trace_curves
from pixlogit.evaluation.findings import Curve, Effect, Grid
from pixlogit.evaluation.illustrations import IN_A_FINDING, IN_A_STRIP, PREVIEW
from pixlogit.evaluation.learning import still_improving
from pixlogit.evaluation.outcome import Outcome
from pixlogit.model.pictures import data_url, heat_limit
from pixlogit.model.trace import Trace
from pixlogit.report.commands import Commands
from pixlogit.report.drawings import curve_chart, grid_cells
from pixlogit.report.pages import render
from pixlogit.report.wording import (
    class_rows,
    confusion_sentences,
    figure_rows,
    interval,
    threshold_sentence,
    verdict_details,
    weighting_sentence,
)

_EFFECTS, _EFFECTS_OF_A_COLUMN, _FOLDED_EFFECTS = 90, 12, 3000
_LISTED = 200
_ENLARGED = 640  # pixels
_IN_THE_MATRIX = 24


def report_html(outcome: Outcome) -> str:
    data, assessment, model = outcome.data, outcome.assessment, outcome.model
    commands = Commands(outcome)
    return render(
        "two_classes.html" if model.is_binary else "many_classes.html",
        **(_about_the_threshold(outcome, commands) if model.is_binary else _about_the_classes(outcome)),
        outcome=outcome,
        data=data,
        model=model,
        noun=data.dataset.noun,
        details=verdict_details(outcome),
        findings=[(finding, _previews(outcome, finding.rows, _LISTED)) for finding in outcome.findings],
        rows=figure_rows(outcome),
        curves=trace_curves(assessment.scored, assessment.options),
        **_effects(outcome.effects),
        partners=partial(_partners, outcome),
        charts=[curve_chart(one) for one in outcome.drawings if isinstance(one, Curve)],
        grids=[(one, grid_cells(one)) for one in outcome.drawings if isinstance(one, Grid)],
        mistakes=[_mistake(outcome, row, trace) for row, trace in outcome.illustrations.mistakes.items()],
        groups=_groups(outcome),
        learning=_learning(outcome),
        skipped=[(_name(outcome, row), data.skipped[row]) for row in sorted(data.skipped)[:_LISTED]],
        repeat=commands,
        about=model.to_json(),
        samples=[{"name": s.name, "picture": s.sample and data_url(s.sample, 224)} for s in assessment.stress],
        interval=interval,
        odds=_odds,
    )


def _about_the_threshold(outcome: Outcome, commands: Commands) -> dict[str, Any]:
    assessment = outcome.assessment
    rare = assessment.rare_class
    tenths = [] if rare is None else deciles(assessment.scored, assessment.options, rare)
    gains = [(0.0, 0.0), *((number / 10, tenth.found) for number, tenth in enumerate(tenths, 1))]
    steps = sweep(assessment.out_of_fold, assessment.options, outcome.model.threshold or 0.0)
    thresholds = [step["threshold"] or 0.0 for step in steps]
    return {
        "threshold_sentence": threshold_sentence(outcome),
        "deciles": tenths,
        "gains": gains,
        "steps": steps,
        "step": thresholds.index(outcome.model.threshold or 0.0),
        "commands": [commands.at(threshold) for threshold in thresholds],
        "weighting": weighting_sentence(outcome),
    }


def _effects(effects: list[Effect]) -> dict[str, Any]:
    """The chief ones stand open, each column's from the most for to the most against. The others are folded away."""
    chief: list[Effect] = []
    others: list[Effect] = []
    for _, group in groupby(effects, lambda effect: effect.column):
        own = list(group)
        shown = _EFFECTS_OF_A_COLUMN if len(chief) < _EFFECTS else 0
        chief += sorted(own[:shown], key=lambda effect: -effect.log_odds.max()) if own[0].is_level else own[:shown]
        others += own[shown:]
    return {"effects": chief, "folded_effects": others[:_FOLDED_EFFECTS], "more_effects": len(others[_FOLDED_EFFECTS:])}


def _partners(outcome: Outcome, column: str) -> list[str]:
    pairs = [one.columns for one in outcome.drawings if isinstance(one, Grid) and column in one.columns]
    return [other for pair in pairs for other in pair if other != column]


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


def _name(outcome: Outcome, row: int) -> str:
    dataset = outcome.data.dataset
    return dataset.names[row] if dataset.noun == "photo" else dataset.where(int(row))


def _previews(outcome: Outcome, rows: Any, most: int = IN_A_STRIP) -> list[dict[str, Any]]:
    images = [outcome.illustrations.previews[row] for row in rows[: min(most, IN_A_FINDING)]]
    return [
        {"name": _name(outcome, row), "picture": image and data_url(image, PREVIEW)}
        for row, image in zip_longest(rows[:most], images)
    ]


def _mistake(outcome: Outcome, row: int, trace: Trace) -> dict[str, Any]:
    terms, data = trace.terms, outcome.data
    images = terms.view and [terms.view.photo, terms.heat_map(_ENLARGED)]
    return {
        "trace": trace,
        "row": row,
        "name": _name(outcome, row),
        "label": data.spoken(data.y[row]),
        "pictures": images and [data_url(image, _ENLARGED) for image in images],
        "limit": heat_limit(terms.values),
    }


def _groups(outcome: Outcome) -> dict[str, Any]:
    sizes = np.bincount(outcome.plan.groups[outcome.plan.groups >= 0])
    shown = outcome.illustrations
    return {
        "count": np.count_nonzero(sizes > 1),
        "members": int(sizes[sizes > 1].sum()),
        "largest": int(sizes.max()),
        "examples": [
            (len(rows), alike, _previews(outcome, rows))
            for rows, alike in zip(shown.groups, shown.look_alike, strict=True)
        ],
    }


def _learning(outcome: Outcome) -> dict[str, Any] | None:
    curve = outcome.assessment.learning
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


def _odds(log_odds: float) -> str:
    if abs(log_odds) > math.log(1000):
        return "over 1,000" if log_odds > 0 else "under 0.001"
    return f"{float(f'{math.exp(log_odds):.3g}'):,g}"
