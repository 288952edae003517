"""What each term of a table's model does, in the user's units. Those that vary most come first."""

from collections.abc import Iterator
from functools import partial
from typing import cast

import numpy as np

from pixlogit.encoders.tables.amount import Amount
from pixlogit.encoders.tables.category import Category
from pixlogit.encoders.tables.encoder import AnyTerm, TableEncoder
from pixlogit.encoders.tables.pair import Axis, ColumnPair
from pixlogit.encoders.tables.text import Text
from pixlogit.evaluation.findings import Curve, Effect, Grid
from pixlogit.heads.linear import LinearHead
from pixlogit.model.classifier import Classifier
from pixlogit.support.arrays import Floats


def weighted_terms(model: Classifier) -> Iterator[tuple[AnyTerm, Floats]]:
    """Each with its calibrated weights."""
    coef = model.calibration.slopes[0] * cast(LinearHead, model.heads[0]).coef
    return cast(TableEncoder, model.encoder).by_term(coef)


def effects(model: Classifier) -> list[Effect]:
    found = [(*term.changes(coef), term) for term, coef in weighted_terms(model) if not isinstance(term, ColumnPair)]
    return [
        Effect(term.name, change, log_odds, isinstance(term, Category | Text))
        for _, changes, term in sorted(found, key=lambda one: -one[0])
        for change, log_odds in changes.items()
    ]


def drawings(model: Classifier) -> list[Curve | Grid]:
    """With many classes, each is drawn for the class that it moves most."""
    by_name = cast(TableEncoder, model.encoder).by_name

    def ticks(axis: Axis) -> list[str]:
        own = by_name[axis.column]
        if isinstance(own, Category):
            return [own.levels[at] or "blank" for at in axis.levels]
        return [cast(Amount, own).text(knot, 3) for knot in axis.knots]

    found: list[tuple[bool, float, Curve | Grid]] = []
    for term, coef in weighted_terms(model):
        if isinstance(term, ColumnPair):
            shares, values = term.average, coef
        elif isinstance(term, Amount) and term.knots:
            shares, values = np.array(term.knot_shares), term.log_odds(np.array(term.knots), coef)
        else:
            continue
        moves = values - term.average @ coef
        output = int(np.argmax(variances := shares @ moves**2))
        label, moves = output + model.is_binary, moves[:, output]
        drawing: Curve | Grid
        if isinstance(term, ColumnPair):
            names, shape = (term.down.column, term.across.column), (term.down.width, term.across.width)
            drawing = Grid(
                names, (ticks(term.down), ticks(term.across)), shares.reshape(shape), moves.reshape(shape), label
            )
        else:
            drawing = Curve(term.name, np.array(term.knots), partial(term.text, digits=3), shares, moves, label)
        found.append((isinstance(term, ColumnPair), -variances[output], drawing))
    return [drawing for *_, drawing in sorted(found, key=lambda one: one[:2])]
