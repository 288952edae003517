"""The terms of a formula as a design matrix. Patsy chooses which levels get a column."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import patsy

from pixlogit.inference.formula import Columns, FormulaReader, Variable
from pixlogit.support.errors import PixlogitError, some_of

_MOST_TERMS = 1000
_MOST_CELLS = 250_000_000


@dataclass(frozen=True)
class Design:
    rows: np.ndarray  # True for each row of the table that is in X
    X: np.ndarray
    names: list[str]  # of the columns of X
    groups: np.ndarray  # for each column of X, an index into `terms`, or -1 for the intercept
    terms: list[list[Variable]]  # over the rows of X; the first of a category's levels is its reference
    blanks: dict[str, int]  # every column that was read, with its number of blanks


def term_name(term: Sequence[Variable]) -> str:
    return ":".join(variable.name for variable in term)


def build_design(formula: str, columns: Columns, labelled: np.ndarray, target: str) -> Design:
    """`formula` is a right-hand side. As in R, a row is dropped if any column that it uses is blank there."""
    reader = FormulaReader(columns, target)
    intercept, terms = reader.read(formula)
    rows = labelled & ~np.any([np.zeros_like(labelled), *reader.blank.values()], axis=0)
    blanks = {name: int((blank & labelled).sum()) for name, blank in reader.blank.items()}
    if not rows.any():
        worst = sorted(filter(blanks.get, blanks), key=lambda name: -blanks[name])
        raise PixlogitError(f"Every row has a blank, most in {some_of(worst)}. Leave some columns out.")
    terms = [[_cut(variable, rows, columns.row_names) for variable in term] for term in terms]
    X, names, groups = _code(terms, intercept, int(rows.sum()))
    if not X.any():
        raise PixlogitError("The formula leaves nothing to estimate. Name a column, or keep the intercept.")
    return Design(rows, X, names, groups, terms, blanks)


def _cut(variable: Variable, rows: np.ndarray, row_names: Sequence[str]) -> Variable:
    """Keep `rows` and the levels that occur in them, with the reference first."""
    if len(undefined := np.flatnonzero(rows & ~np.isfinite(variable.values))):
        raise PixlogitError(
            f"{variable.name} is not a finite number in {len(undefined):,} of the rows, first in "
            f"{row_names[undefined[0]]}. Change the formula; log1p(x), for one, allows zeros."
        )
    if not variable.levels:
        return replace(variable, values=variable.values[rows])
    codes = variable.values[rows].astype(int)
    order = sorted(np.unique(codes).tolist(), key=lambda code: code != variable.reference)
    if variable.reference not in (None, order[0]):
        raise PixlogitError(f"Every row with the reference level of '{variable.name}' has a blank. Name another.")
    place = np.zeros(len(variable.levels))
    place[order] = range(len(order))
    return Variable(variable.name, place[codes], tuple(variable.levels[code] for code in order))


def _check_size(terms: list[list[Variable]], widths: list[int], rows: int) -> None:
    if sum(widths) > _MOST_TERMS or rows * sum(widths) > _MOST_CELLS:
        widest = int(np.argmax(widths[-len(terms) :]))
        raise PixlogitError(
            f"The model has {sum(widths):,} coefficients or more for {rows:,} rows, which is too large for a summary; "
            f"'{term_name(terms[widest])}' takes {max(widths):,}. Leave columns out with --ignore "
            "or --formula, or use `pixlogit train`."
        )


def _code(terms: list[list[Variable]], intercept: bool, rows: int) -> tuple[np.ndarray, list[str], np.ndarray]:
    """The matrix, the names of its columns, and each column's term. The order is R's."""
    _check_size(terms, [math.prod(max(len(one.levels) - 1, 1) for one in term) for term in terms], rows)
    if not terms:
        return np.ones((rows, int(intercept))), ["(Intercept)"] if intercept else [], np.full(int(intercept), -1)
    variables = list({(one.name, one.levels): one for term in terms for one in term}.values())
    factors, data = {}, {}
    for number, one in enumerate(variables):
        # Patsy gives a lone level no column. As a number it keeps one, to be reported as redundant.
        levels = range(len(one.levels)) if len(one.levels) > 1 else None
        factors[one.name, one.levels] = patsy.LookupFactor(f"_{number}", levels is not None, levels=levels)
        data[f"_{number}"] = one.values.astype(int) if levels else one.values + len(one.levels)
    listed = [patsy.Term([factors[one.name, one.levels] for one in term]) for term in terms]
    listed = [patsy.INTERCEPT, *listed] if intercept else listed
    first_row = {name: values[:1] for name, values in data.items()}
    (info,) = patsy.design_matrix_builders([listed], lambda: iter([first_row]), 0)
    columns = [range(len(info.column_names))[info.term_slices[term]] for term in listed]
    _check_size(terms, list(map(len, columns)), rows)
    order = [column for of_a_term in columns for column in of_a_term]
    (matrix,) = patsy.build_design_matrices([info], data)

    def shown(found: re.Match[str]) -> str:
        variable = variables[int(found[1])]
        return f"{variable.name}[{variable.levels[int(found[2] or 0)]}]" if variable.levels else variable.name

    names = [info.column_names[column].replace("Intercept", "(Intercept)") for column in order]
    names = [re.sub(r"_(\d+)(?:\[(?:T\.)?(\d+)\])?", shown, name) for name in names]
    groups = np.repeat(np.arange(len(listed)) - intercept, list(map(len, columns)))
    return np.asarray(matrix).T[order].T, names, groups
