"""What each term of a table's model does, in the user's units. Those that vary most come first."""

from collections.abc import Callable
from functools import partial
from typing import Any, cast

import numpy as np

from pixlogit.core.evaluation.findings import Curve, Effect, Grid
from pixlogit.support.arrays import Floats, Indices
from pixlogit.tables.encode.amount import Amount
from pixlogit.tables.encode.category import Category
from pixlogit.tables.encode.interaction import Axis, Interaction
from pixlogit.tables.encode.items import LoadedRows
from pixlogit.tables.encode.text import Text
from pixlogit.tables.model import TableModel

_ENOUGH_ROWS = 1000


def effects(model: TableModel, loaded: LoadedRows, rows: Indices) -> list[Effect]:
    """What a column in a pair does differs from row to row, and is measured on some of the `rows`."""
    rows = rows[:_ENOUGH_ROWS]
    found = [
        (*term.changes(coef), term) for term, coef in model.scorer.weighted_terms() if not isinstance(term, Interaction)
    ]
    listed = []
    for _, changes, term in sorted(found, key=lambda one: -one[0]):
        shifts = _through_pairs(model, term, loaded, rows) if isinstance(term, Amount | Category) else None
        for change, log_odds in changes.items():
            by_row = log_odds + shifts(change) if shifts else None
            mean = log_odds if by_row is None else by_row.mean(axis=0)
            listed.append(Effect(term.name, change, mean, isinstance(term, Category | Text), by_row))
    return listed


def _through_pairs(
    model: TableModel, column: Amount | Category, loaded: LoadedRows, rows: Indices
) -> Callable[[str], Floats] | None:
    """For each of the column's changes, (rows, outputs): what its pairs add to that. None if it is in no pair."""
    encoder = model.scorer.encoder
    pairs = [(term, coef) for term, coef in model.scorer.weighted_terms() if isinstance(term, Interaction)]
    pairs = [(pair, coef) for pair, coef in pairs if column.name in (pair.down.column, pair.across.column)]
    if not pairs:
        return None
    columns = {axis.column: encoder.by_name[axis.column] for pair, _ in pairs for axis in pair.axes}
    values = {name: encoder.measured(one, encoder.values(one, loaded, rows)) for name, one in columns.items()}

    def scores(changed: Any) -> Floats:
        given = values | {column.name: np.broadcast_to(changed, len(rows))}
        entries = ((pair.entries((given[pair.down.column], given[pair.across.column])), coef) for pair, coef in pairs)
        return np.sum([weights[:, None] * coef[places] for some, coef in entries for places, weights in some], axis=0)

    if isinstance(column, Amount):
        words, size = column.step
        return lambda change: (
            scores(values[column.name] + size if change == words else np.nan) - scores(values[column.name])
        )
    paired = {index for pair, _ in pairs for axis in pair.axes if axis.column == column.name for index in axis.levels}
    by_level = {column.levels[index] or "blank": scores(index) for index in paired}
    average = np.sum([column.average[index] * by_level[column.levels[index] or "blank"] for index in paired], axis=0)
    return lambda change: by_level.get(change, 0) - average


def drawings(model: TableModel) -> list[Curve | Grid]:
    """With many classes, each is drawn for the class that it moves most."""
    by_name = model.scorer.encoder.by_name

    def ticks(axis: Axis) -> list[str]:
        column = by_name[axis.column]
        if isinstance(column, Category):
            return [column.levels[index] or "blank" for index in axis.levels]
        return [cast(Amount, column).text(knot, 3) for knot in axis.knots]

    found: list[tuple[bool, float, Curve | Grid]] = []
    for term, coef in model.scorer.weighted_terms():
        if isinstance(term, Interaction):
            shares = term.average
            values = coef
        elif isinstance(term, Amount) and term.knots:
            shares = np.array(term.knot_shares)
            values = term.log_odds(np.array(term.knots), coef)
        else:
            continue
        moves = values - term.average @ coef
        output = int(np.argmax(variances := shares @ moves**2))
        label = int(model.task.scored_classes[output])
        moves = moves[:, output]
        drawing: Curve | Grid
        if isinstance(term, Interaction):
            names = (term.down.column, term.across.column)
            shape = (term.down.width, term.across.width)
            drawing = Grid(
                names, (ticks(term.down), ticks(term.across)), shares.reshape(shape), moves.reshape(shape), label
            )
        else:
            drawing = Curve(term.name, np.array(term.knots), partial(term.text, digits=3), shares, moves, label)
        found.append((isinstance(term, Interaction), -variances[output], drawing))
    return [drawing for *_, drawing in sorted(found, key=lambda one: one[:2])]
