"""The terms of a formula as a design matrix. Patsy chooses which levels get a column."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import patsy

from pixlogit.inference.formula import FormulaReader
from pixlogit.inference.variables import Columns, Source, Variable
from pixlogit.support.errors import PixlogitError, some_of

_MAX_TERMS = 1000
_MAX_CELLS = 250_000_000


@dataclass(frozen=True)
class Design:
    rows: np.ndarray  # True for each row of the table that is in X
    X: np.ndarray
    names: list[str]  # of the columns of X
    groups: np.ndarray  # for each column of X, an index into `terms`, or -1 for the intercept
    terms: list[list[Variable]]  # over the rows of X; the first of a category's levels is its reference
    blanks: dict[str, int]  # every column that was read, with its number of blanks
    offset: np.ndarray
    reader: FormulaReader
    offsets: list[Variable]
    variables: list[Variable]  # of all terms, once each
    factors: list[list[tuple[int, int]]]  # each column of X is a product: of variables, each at a level or a column

    def evaluate(self, source: Source) -> tuple["_Evaluated", np.ndarray | float]:
        """The variables and the offset of other rows."""
        rows = len(source(*next(iter(self.reader.read_columns))).values) if self.reader.read_columns else 1
        offset = sum((self.reader.again(one.code, source, rows).values for one in self.offsets), 0.0)
        return _Evaluated(self, source, rows), offset

    def matrix(self, variables: "_Evaluated", columns: np.ndarray) -> np.ndarray:
        return _products(variables, [self.factors[column] for column in columns], variables.rows)

    def _uses(self, variable: Variable, name: str) -> bool:
        return name in self.reader.placeholders.columns_in(variable.code)

    def depends(self, column: int, name: str) -> bool:
        return any(self._uses(self.variables[index], name) for index, _ in self.factors[column])

    def has_steps(self, name: str) -> bool:
        """Whether a number enters by way of a category, as in cut(), so that it has no one slope."""
        return any(one.levels and self._uses(one, name) for one in self.variables)

    @property
    def explanatory(self) -> list[str]:
        used = (sorted(self.reader.placeholders.columns_in(one.code)) for one in self.variables)
        return list(dict.fromkeys(name for names in used for name in names))


class _Evaluated(dict[int, Variable]):
    """Each variable when it is first asked for, with its levels in the design's order."""

    def __init__(self, design: Design, source: Source, rows: int) -> None:
        self._design = design
        self._source = source
        self.rows = rows

    def __missing__(self, index: int) -> Variable:
        fitted = self._design.variables[index]
        new = self._design.reader.again(fitted.code, self._source, self.rows)
        if fitted.levels:
            places = {level: place for place, level in enumerate(fitted.levels)}
            codes = np.array([*(places.get(level, np.nan) for level in new.levels), np.nan])
            new = replace(fitted, values=codes[np.nan_to_num(new.values, nan=-1).astype(int)])
        return self.setdefault(index, new)


def _products(
    variables: "Sequence[Variable] | _Evaluated", factors: list[list[tuple[int, int]]], rows: int
) -> np.ndarray:
    X = np.ones((len(factors), rows))
    for column, product_of in zip(X, factors, strict=True):
        for index, part in product_of:
            values = variables[index].values
            column *= (values == part) + 0 * values if variables[index].levels else values.reshape(rows, -1)[:, part]
    return X.T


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
    offsets = [term[0] for term in terms if len(term) == 1 and reader.is_offset(term[0])]
    terms = [term for term in terms if len(term) > 1 or not reader.is_offset(term[0])]
    variables = list({(one.name, one.levels): one for term in terms for one in term}.values())
    factors, groups = _code(terms, variables, intercept, int(rows.sum()))
    X = _products(variables, factors, int(rows.sum()))

    def shown(index: int, part: int) -> str:
        one = variables[index]
        if one.levels:
            return f"{one.name}[{one.levels[part]}]"
        return f"{one.name}[{part + 1}]" if _width(one) > 1 else one.name

    names = [":".join(shown(*factor) for factor in product_of) or "(Intercept)" for product_of in factors]
    if not X.any():
        raise PixlogitError("The formula leaves nothing to estimate. Name a column, or keep the intercept.")
    offset = sum((one.values for one in offsets), np.zeros(len(X)))
    return Design(rows, X, names, groups, terms, blanks, offset, reader, offsets, variables, factors)


def _cut(variable: Variable, rows: np.ndarray, row_names: Sequence[str]) -> Variable:
    """Keep `rows` and the levels that occur in them, with the reference first."""
    if len(undefined := np.flatnonzero(rows & ~np.isfinite(variable.values).reshape(len(rows), -1).all(axis=1))):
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
    return Variable(variable.name, place[codes], tuple(variable.levels[code] for code in order), code=variable.code)


def _check_size(terms: list[list[Variable]], widths: list[int], rows: int) -> None:
    if sum(widths) > _MAX_TERMS or rows * sum(widths) > _MAX_CELLS:
        widest = int(np.argmax(widths[-len(terms) :]))
        raise PixlogitError(
            f"The model has {sum(widths):,} coefficients or more for {rows:,} rows, which is too large for a summary; "
            f"'{term_name(terms[widest])}' takes {max(widths):,}. Leave columns out with --ignore "
            "or --formula, or use `pixlogit train`."
        )


def _width(variable: Variable) -> int:
    return max(len(variable.levels) - 1, math.prod(variable.values.shape[1:]))


def _code(
    terms: list[list[Variable]], variables: list[Variable], intercept: bool, rows: int
) -> tuple[list[list[tuple[int, int]]], np.ndarray]:
    """Each column's factors, and its term. The order is R's."""
    _check_size(terms, [math.prod(map(_width, term)) for term in terms], rows)
    if not terms:
        return [[]] * intercept, np.full(int(intercept), -1)
    factors = {}
    data = {}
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
    parts = (re.findall(r"_(\d+)(?:\[(?:T\.)?(\d+)\])?", info.column_names[column]) for column in order)
    groups = np.repeat(np.arange(len(listed)) - intercept, list(map(len, columns)))
    return [[(int(index), int(part or 0)) for index, part in product_of] for product_of in parts], groups
