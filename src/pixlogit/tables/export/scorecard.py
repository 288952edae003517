"""A table's model as plain lookups, which is all that a query or a spreadsheet needs."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from pixlogit.support.arrays import Floats
from pixlogit.tables.encode.amount import Amount
from pixlogit.tables.encode.calendar import Calendar
from pixlogit.tables.encode.category import Category
from pixlogit.tables.encode.interaction import Interaction
from pixlogit.tables.scorer import TableScorer


@dataclass(frozen=True)
class Line:
    """Straight from knot to knot. Beyond them it is flat or, if it is `open`, goes on."""

    column: Amount
    knots: Floats
    values: Floats
    is_open: bool
    blank: float
    apart: dict[float, float]


@dataclass(frozen=True)
class Scorecard:
    """Of one score: its log-odds are the intercept and one value from each lookup."""

    intercept: float
    lines: list[Line]
    levels: list[tuple[Category, Floats]]
    calendars: list[tuple[Calendar, dict[str, Floats]]]  # by cycle
    grids: list[tuple[Interaction, Floats]]


def scorecard(scorer: TableScorer, output: int) -> Scorecard:
    card = Scorecard(float(scorer.calibration.intercept[output]), [], [], [], [])
    for term, coef in scorer.encoder.by_term(scorer.calibrated_coef[:, [output]]):
        if isinstance(term, Amount):
            knots = np.array(term.knots or term.ends or (term.mean, term.mean + term.scale))
            # A knot may fall on a value that stands apart, which has its own weight.
            along = term.along(knots, coef)[:, 0]
            blank, *apart = term.log_odds(np.array([np.nan, *term.apart]), coef)[:, 0].tolist()
            card.lines.append(
                Line(term, knots, along, term.ends is None, blank, dict(zip(term.apart, apart, strict=True)))
            )
        elif isinstance(term, Category):
            card.levels.append((term, coef[:, 0]))
        elif isinstance(term, Calendar) and term.width:
            card.calendars.append((term, term.by_cycle(coef[:, 0])))
        elif isinstance(term, Interaction):
            card.grids.append((term, coef.reshape(term.down.width, -1)))
    return card
