"""A table's model as plain lookups, which is all that a query or a spreadsheet needs."""

from __future__ import annotations

from dataclasses import dataclass
from typing import cast

import numpy as np

from pixlogit.encoders.tables.amount import Amount
from pixlogit.encoders.tables.calendar import Calendar
from pixlogit.encoders.tables.category import Category
from pixlogit.encoders.tables.encoder import TableEncoder
from pixlogit.encoders.tables.pair import ColumnPair
from pixlogit.heads.linear import LinearHead
from pixlogit.model.classifier import Classifier
from pixlogit.support.arrays import Floats
from pixlogit.support.errors import PixlogitError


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
    grids: list[tuple[ColumnPair, Floats]]


def table_encoder(model: Classifier, form: str) -> TableEncoder:
    if not isinstance(model.encoder, TableEncoder):
        raise PixlogitError(f"{form} can hold only a model of a table, and this one is for photos. Export it as .onnx.")
    model.encoder.refuse_words(form)
    return model.encoder


def scorecard(model: Classifier, output: int) -> Scorecard:
    coef = model.calibration.slopes[0] * cast(LinearHead, model.heads[0]).coef[:, [output]]
    card = Scorecard(float(model.calibration.intercept[output]), [], [], [], [])
    for term, own in cast(TableEncoder, model.encoder).by_term(coef):
        if isinstance(term, Amount):
            knots = np.array(term.knots or term.ends or (term.mean, term.mean + term.scale))
            # A knot may fall on a value that stands apart, which has its own weight.
            along = term.along(knots, own)[:, 0]
            blank, *apart = term.log_odds(np.array([np.nan, *term.apart]), own)[:, 0].tolist()
            card.lines.append(
                Line(term, knots, along, term.ends is None, blank, dict(zip(term.apart, apart, strict=True)))
            )
        elif isinstance(term, Category):
            card.levels.append((term, own[:, 0]))
        elif isinstance(term, Calendar) and term.width:
            card.calendars.append((term, term.by_cycle(own[:, 0])))
        elif isinstance(term, ColumnPair):
            card.grids.append((term, own.reshape(term.down.width, -1)))
    return card
