"""The left side of a summary's formula: a column of classes, or `cbind(yes, no)` with counts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pixlogit.core.classes import choose_positive, class_pair
from pixlogit.core.options import TableOptions
from pixlogit.inference.formula import FormulaReader
from pixlogit.inference.table_variables import formula_columns
from pixlogit.support.arrays import Floats
from pixlogit.support.errors import PixlogitError, some_of
from pixlogit.tables.read.dataset import TableDataset
from pixlogit.tables.read.labelled import ColumnRoles, features_of, names_a_column, read_labelled, subject_keys
from pixlogit.tables.read.sources import read_table


@dataclass(frozen=True)
class Outcomes:
    data: TableDataset  # a row without an outcome has the label -1
    target: str
    classes: tuple[str, str]
    yes: Floats  # each row's number of cases with the event
    no: Floats


def of_a_column(
    source: Any,
    roles: ColumnRoles,
    positive: str | None,
    options: TableOptions,
    columns: Sequence[str] | None,
    ignore: Sequence[str] | None,
) -> Outcomes:
    data = read_labelled(source, roles, options, columns, ignore)
    classes = data.classes
    target = data.reading["target"]
    if len(classes) == 1:
        raise PixlogitError(f"'{target}' is always '{classes[0]}'. A summary needs both outcomes.")
    if len(classes) > 2 and positive is None:
        raise PixlogitError(
            f"'{target}' has {len(classes)} values: {some_of(classes, 12)}. "
            "Name one with --positive, to set it against the rest."
        )
    event, _ = choose_positive(classes, None if positive is None else str(positive), data.class_counts())
    assert event is not None
    weights = np.ones(len(data.labels)) if data.weights is None else data.weights
    return Outcomes(
        data, target, class_pair(classes, event), weights * (data.labels == event), weights * (data.labels != event)
    )


def of_counts(
    source: Any,
    left: str,
    options: TableOptions,
    group_by: str | None,
    columns: Sequence[str] | None,
    ignore: Sequence[str] | None,
) -> Outcomes:
    table = read_table(source, options)
    reader = FormulaReader(formula_columns(table), left)
    yes, no = reader.counts(left)
    for side in (yes, no):
        if len(wrong := np.flatnonzero((side.values < 0) | np.isinf(side.values) | (side.values % 1 > 0))):
            raise PixlogitError(
                f"In {left}, {side.name} is {side.values[wrong[0]]:g} in {table.row_names[wrong[0]]}. "
                "A count is a whole number from 0 up."
            )
    labels = np.where(yes.values + no.values > 0, 0, -1)
    labels[list(table.broken)] = -1
    reserved = dict.fromkeys(reader.blank, "outcome's")
    data = TableDataset(
        table, table.row_names, [], labels, dict.fromkeys(np.flatnonzero(labels < 0).tolist(), ""), notes=table.notes
    )
    if names_a_column(group_by, table):
        reserved[group_by := table.find(group_by, "--group-by")] = "--group-by"
        data = replace(data, keys=subject_keys(table, group_by)[0])
    items = features_of(table, reserved, columns, ignore, labels >= 0)
    # The right side may name them all the same, as in offset(log(total)).
    items = replace(items, cells=table.cells, chosen=items.chosen | dict.fromkeys(reader.blank, "the outcome"))
    return Outcomes(replace(data, items=items), left, (no.name, yes.name), yes.values, no.values)
