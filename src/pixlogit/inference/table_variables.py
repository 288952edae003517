"""A table's columns as the variables of a formula."""

from dataclasses import replace

import numpy as np

from pixlogit.core.yes_no import truth
from pixlogit.inference.variables import Columns, Variable
from pixlogit.support.arrays import Floats
from pixlogit.tables.read.kinds import USED
from pixlogit.tables.read.labelled import kind_if_named
from pixlogit.tables.read.levels import Levels
from pixlogit.tables.read.table import Table


def no_amounts(table: Table, name: str) -> tuple[float, ...]:
    """Codes such as -999, which count as blanks unless the user has vouched for the column's kind."""
    return () if name in table.chosen else table.outliers(name).no_amounts


def for_a_formula(values: Floats, table: Table, name: str) -> Floats:
    """With blanks in place of the column's codes, and with percentages in points."""
    values = np.where(np.isin(values, no_amounts(table, name)), np.nan, values)
    # Rounding takes off what the multiplication adds: 0.07 * 100 is a little over 7.
    return np.round(100 * values, 10) if table.amounts(name).notation.percent else values


def unit_of(table: Table, name: str) -> str:
    """One unit of a column, as its cells would write it. Empty for a plain number, or a name that is no column's."""
    if name not in table.names or table.kind(name) != "number":
        return ""
    notation = table.amounts(name).notation
    return "" if (one := notation.text(1 / notation.shown_per_unit)) == "1" else one


def as_named(table: Table, name: str, as_category: bool) -> Table:
    """A column that would be left out is used if a formula names it."""
    named = table if table.kind(name) in USED else replace(table, chosen={})
    if as_category or named.kind(name) not in USED:
        kind = "category" if as_category else kind_if_named(named, name)
        return replace(table, chosen={name: "category" if kind == "text" else kind})
    return named


def formula_columns(table: Table) -> Columns:
    def variable(name: str, as_category: bool) -> Variable:
        named = as_named(table, name, as_category)
        cells = named.parsed(name)
        if isinstance(cells, Levels) and cells.is_tick_box:
            return Variable(
                name, cells.codes + 1.0, ("blank" if truth(cells.names[0]) is False else "no", *cells.names)
            )
        if isinstance(cells, Levels):
            return Variable(name, np.where(cells.codes < 0, np.nan, cells.codes), tuple(cells.names))
        return Variable(name, for_a_formula(cells, named, name))

    usable = [name for name in table.names if table.kind(name) in USED]
    return Columns(table.names, usable, table.row_names, lambda name: table.find(name, "--formula"), variable)
