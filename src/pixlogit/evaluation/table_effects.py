"""What each term of a table's model does, in the user's units. Those that vary most come first."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, cast

import numpy as np

from pixlogit.encoders.tables.amount import Amount
from pixlogit.encoders.tables.category import Category
from pixlogit.encoders.tables.encoder import AnyTerm, TableEncoder
from pixlogit.encoders.tables.pair import Axis, ColumnPair
from pixlogit.encoders.tables.pool import TablePool
from pixlogit.encoders.tables.text import Text
from pixlogit.evaluation.findings import Curve, Effect, Grid
from pixlogit.heads.linear import LinearHead
from pixlogit.model.classifier import Classifier
from pixlogit.support.arrays import Floats, Indices

_ENOUGH_ROWS = 1000


def weighted_terms(model: Classifier) -> Iterator[tuple[AnyTerm, Floats]]:
    """Each with its calibrated weights."""
    coef = model.calibration.slopes[0] * cast(LinearHead, model.heads[0]).coef
    return cast(TableEncoder, model.encoder).by_term(coef)


def effects(model: Classifier, pool: TablePool, rows: Indices) -> list[Effect]:
    """What a column in a pair does differs from row to row, and is measured on some of the `rows`."""
    rows = rows[:_ENOUGH_ROWS]
    found = [(*term.changes(coef), term) for term, coef in weighted_terms(model) if not isinstance(term, ColumnPair)]
    listed = []
    for _, changes, term in sorted(found, key=lambda one: -one[0]):
        shifts = _through_pairs(model, term, pool, rows) if isinstance(term, Amount | Category) else None
        for change, log_odds in changes.items():
            by_row = log_odds + shifts(change) if shifts else None
            mean = log_odds if by_row is None else by_row.mean(axis=0)
            listed.append(Effect(term.name, change, mean, isinstance(term, Category | Text), by_row))
    return listed


def _through_pairs(
    model: Classifier, own: Amount | Category, pool: TablePool, rows: Indices
) -> Callable[[str], Floats] | None:
    """For each of the column's changes, (rows, outputs): what its pairs add to that. None if it is in no pair."""
    encoder = cast(TableEncoder, model.encoder)
    pairs = [(term, coef) for term, coef in weighted_terms(model) if isinstance(term, ColumnPair)]
    pairs = [(pair, coef) for pair, coef in pairs if own.name in (pair.down.column, pair.across.column)]
    if not pairs:
        return None
    columns = {axis.column: encoder.by_name[axis.column] for pair, _ in pairs for axis in pair.axes}
    values = {name: encoder.measured(one, encoder.values(one, pool, rows)) for name, one in columns.items()}

    def scores(changed: Any) -> Floats:
        given = values | {own.name: np.broadcast_to(changed, len(rows))}
        entries = ((pair.entries((given[pair.down.column], given[pair.across.column])), coef) for pair, coef in pairs)
        return np.sum([weights[:, None] * coef[places] for some, coef in entries for places, weights in some], axis=0)

    if isinstance(own, Amount):
        words, size = own.step
        return lambda change: scores(values[own.name] + size if change == words else np.nan) - scores(values[own.name])
    paired = {at for pair, _ in pairs for axis in pair.axes if axis.column == own.name for at in axis.levels}
    by_level = {own.levels[at] or "blank": scores(at) for at in paired}
    average = np.sum([own.average[at] * by_level[own.levels[at] or "blank"] for at in paired], axis=0)
    return lambda change: by_level.get(change, 0) - average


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
