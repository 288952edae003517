"""The report: one HTML file that opens offline."""

import math
from functools import partial
from itertools import groupby
from typing import Any

import numpy as np

from pixlogit.core.evaluation.curves import trace_curves
from pixlogit.core.evaluation.findings import Curve, Effect, Grid
from pixlogit.core.evaluation.learning_curve import still_improving
from pixlogit.core.evaluation.result import RunResult
from pixlogit.core.trace import Trace
from pixlogit.photos.heat_map import heat_limit
from pixlogit.report.commands import Commands
from pixlogit.report.drawings import curve_chart, grid_cells
from pixlogit.report.pages import render
from pixlogit.report.previews import previews_of
from pixlogit.report.tasks import sections_for
from pixlogit.report.wording import (
    interval,
    metric_rows,
    verdict_details,
)
from pixlogit.support.pictures import data_url

_EFFECTS = 90
_EFFECTS_OF_A_COLUMN = 12
_FOLDED_EFFECTS = 3000
_LISTED = 200
_ENLARGED = 640  # pixels


def report_html(
    result: RunResult, commands: Commands | None = None, layout: str = "base.html", prefix: str = ""
) -> str:
    """As part of another page, it has another `layout`, and a `prefix` for the IDs of its elements."""
    data = result.data
    assessment = result.assessment
    model = result.model
    commands = commands or Commands(result)
    sections = sections_for(model.task)
    return render(
        sections.template,
        **sections.page_values(result, commands),
        layout=layout,
        prefix=prefix,
        result=result,
        data=data,
        model=model,
        noun=data.dataset.noun,
        details=verdict_details(result),
        findings=[(finding, previews_of(result, finding.rows, _LISTED)) for finding in result.findings],
        rows=metric_rows(result),
        curves=trace_curves(assessment.scored, assessment.options) if model.task.gives_probabilities else None,
        **_effects(result.diagnosis.effects),
        partners=partial(_partners, result),
        charts=[curve_chart(one) for one in result.diagnosis.drawings if isinstance(one, Curve)],
        grids=[(one, grid_cells(one)) for one in result.diagnosis.drawings if isinstance(one, Grid)],
        mistakes=[_mistake(result, row, trace) for row, trace in result.illustrations.mistakes.items()],
        groups=_groups(result),
        learning=_learning(result),
        skipped=[(result.data.dataset.title(row), data.skipped[row]) for row in sorted(data.skipped)[:_LISTED]],
        repeat=commands,
        about=model.to_json(),
        samples=[{"name": s.name, "picture": s.sample and data_url(s.sample, 224)} for s in assessment.stress],
        interval=interval,
        odds=_odds,
    )


def _effects(effects: list[Effect]) -> dict[str, Any]:
    """The chief ones stand open, each column's from the most for to the most against. The others are folded away."""
    chief: list[Effect] = []
    others: list[Effect] = []
    for _, group in groupby(effects, lambda effect: effect.column):
        of_a_column = list(group)
        shown = _EFFECTS_OF_A_COLUMN if len(chief) < _EFFECTS else 0
        chief += (
            sorted(of_a_column[:shown], key=lambda effect: -effect.log_odds.max())
            if of_a_column[0].is_level
            else of_a_column[:shown]
        )
        others += of_a_column[shown:]
    return {"effects": chief, "folded_effects": others[:_FOLDED_EFFECTS], "more_effects": len(others[_FOLDED_EFFECTS:])}


def _partners(result: RunResult, column: str) -> list[str]:
    pairs = [one.columns for one in result.diagnosis.drawings if isinstance(one, Grid) and column in one.columns]
    return [other for pair in pairs for other in pair if other != column]


def _mistake(result: RunResult, row: int, trace: Trace) -> dict[str, Any]:
    terms = trace.terms
    data = result.data
    images = terms.view and [terms.view.photo, terms.heat_map(_ENLARGED)]
    return {
        "trace": trace,
        "row": row,
        "name": result.data.dataset.title(row),
        "label": data.spoken(data.y[row]),
        "pictures": images and [data_url(image, _ENLARGED) for image in images],
        "limit": heat_limit(terms.values),
    }


def _groups(result: RunResult) -> dict[str, Any]:
    sizes = np.bincount(result.split.groups[result.split.groups >= 0])
    shown = result.illustrations
    return {
        "count": np.count_nonzero(sizes > 1),
        "members": int(sizes[sizes > 1].sum()),
        "largest": int(sizes.max()),
        "examples": [
            (len(rows), alike, previews_of(result, rows))
            for rows, alike in zip(shown.groups, shown.look_alike, strict=True)
        ],
    }


def _learning(result: RunResult) -> dict[str, Any] | None:
    curve = result.assessment.learning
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
