"""`pixlogit summary`: every row, no penalty, and a table of coefficients."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import gammaln, xlogy

from pixlogit.core.options import TableOptions, names_in
from pixlogit.inference.coefficients import Clusters, Summary, Term, Test
from pixlogit.inference.design import Design, build_design, term_name
from pixlogit.inference.effects import Fitted
from pixlogit.inference.estimates import Inference, infer
from pixlogit.inference.likelihood import Sample
from pixlogit.inference.notes import describe_separation, on_columns, on_rows_left_out, on_the_fit
from pixlogit.inference.outcomes import Outcomes, of_a_column, of_counts
from pixlogit.inference.placeholders import split_formula
from pixlogit.inference.table_variables import as_named, for_a_formula, formula_columns, unit_of
from pixlogit.inference.variables import Source, Variable
from pixlogit.support.arrays import Floats, Indices
from pixlogit.support.errors import PixlogitError, some_of
from pixlogit.tables.encode.category import Category
from pixlogit.tables.read.dataset import TableDataset
from pixlogit.tables.read.kinds import USED
from pixlogit.tables.read.labelled import ColumnRoles
from pixlogit.tables.read.mismatch import misplaced_percents, rows_in_doubt
from pixlogit.tables.read.sources import read_table
from pixlogit.tables.read.table import UNREADABLE_ADVICE, Table, unreadable
from pixlogit.tables.structure.detect import by_subject


def summary(
    table: Any,
    target: str | None = None,
    *,
    formula: str | None = None,
    positive: str | None = None,
    firth: bool = False,
    weights: str | None = None,
    group_by: str | None = None,
    columns: str | Sequence[str] | None = None,
    ignore: str | Sequence[str] | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    date_order: str | None = None,
) -> Summary:
    """Fit a file or a data frame as R's `glm` does, with profile intervals; by Firth's method if need be.

    The options are those of the command. `target` may be left to the formula: "admit ~ gre + factor(rank)".
    """
    left, right = split_formula("." if formula is None else formula)
    options = TableOptions(sheet, encoding, delimiter, decimal, date_order)
    if left and re.match(r"cbind\s*\(", left):
        if target or positive or weights:
            raise PixlogitError(
                "cbind(yes, no) gives the outcome and its counts. Drop --target, --positive and --weights."
            )
        outcomes = of_counts(table, left, options, group_by, names_in(columns), names_in(ignore))
    elif (target := target or left) is None:
        raise PixlogitError("Name the yes/no column with --target, or to the left of a ~ in --formula.")
    else:
        roles = ColumnRoles(target, group_by=group_by, weights=weights)
        outcomes = of_a_column(table, roles, positive, options, names_in(columns), names_in(ignore))
        if left is not None and left.casefold() not in (target.casefold(), outcomes.target.casefold()):
            raise PixlogitError(f"--target is '{target}', but the formula explains '{left}'. Make them agree.")
    data, subject = (outcomes.data, group_by) if group_by else _by_subject(outcomes.data, right)
    outcomes = replace(outcomes, data=data)
    if formula is None:
        _require_a_column(data.items, outcomes.target)
    design = build_design(right, formula_columns(data.items), data.labels >= 0, outcomes.target)
    cases = _cases(outcomes, design, subject)
    return _summarise(outcomes, design, cases, _infer(design, cases, firth))


@dataclass(frozen=True)
class _Cases:
    """A row of counts is fitted as two, one for each outcome."""

    yes: Floats  # for each row of the design, its cases with the event
    no: Floats
    rows: Indices  # for each row that is fitted, its row of the design
    y: Indices
    cluster_codes: Indices | None
    clusters: Clusters | None


def _require_a_column(table: Table, target: str) -> None:
    if not any(table.kind(name) in USED for name in table.names if name != target):
        what = unreadable(table)
        raise PixlogitError(
            f"{table.origin} has no column of numbers, categories or dates to explain '{target}' with. "
            + (f"{what} {UNREADABLE_ADVICE}" if what else "To use one that was left out, name it in --formula.")
        )


def _cases(outcomes: Outcomes, design: Design, subject: str | None) -> _Cases:
    yes = outcomes.yes[design.rows]
    no = outcomes.no[design.rows]
    if not (yes.any() and no.any()):
        with_blanks = [name for name, count in design.blanks.items() if count]
        raise PixlogitError(
            f"Without the rows that have a blank in {some_of(with_blanks)}, "
            f"'{outcomes.target}' is always '{outcomes.classes[int(yes.any())]}'. Leave some of those columns out."
        )
    rows, y = np.nonzero(np.column_stack([no, yes]))
    if outcomes.data.keys is None:
        return _Cases(yes, no, rows, y, None, None)
    subjects, codes = np.unique(outcomes.data.keys[design.rows][rows], return_inverse=True)
    if len(subjects) == 1:
        raise PixlogitError(f"All rows have the same '{subject}', so errors cannot be clustered by it.")
    return _Cases(yes, no, rows, y, codes, Clusters(str(subject), len(subjects)))


def _infer(design: Design, cases: _Cases, firth: bool) -> Inference:
    rows = cases.rows
    sample = Sample(cases.y.astype(float), np.where(cases.y, cases.yes[rows], cases.no[rows]), design.offset[rows])
    X = design.X if len(rows) == len(design.X) else design.X[rows]
    variables_by_term = [frozenset(variable.name for variable in term) for term in design.terms]
    try:
        return infer(X, sample, design.groups, firth, variables_by_term, cases.cluster_codes)
    except np.linalg.LinAlgError as error:
        raise PixlogitError(
            f"No estimate was found: {error}. Leave out columns that nearly repeat others, and look for "
            "values far outside their column's range."
        ) from error


def _summarise(outcomes: Outcomes, design: Design, cases: _Cases, fit: Inference) -> Summary:
    data = outcomes.data
    table = data.items
    yes = cases.yes
    no = cases.no
    totals = yes + no
    fitted = Fitted(design, fit.kept, fit.table[:, 0], fit.covariance, fit.error_df)
    # R measures counts against a model that fits each row, and its AIC counts the orders of a row's cases.
    saturated = -2 * float(np.sum(xlogy(yes, yes / totals) + xlogy(no, no / totals)))
    orders = float(np.sum(gammaln(totals + 1) - gammaln(yes + 1) - gammaln(no + 1)))

    def term(name: str, values: Any) -> Term:
        return replace(Term(name, *np.array(values).tolist()), unit=unit_of(table, name))

    def predict(new: Any, reading: TableOptions) -> Floats:
        return fitted.predict(_as_fitted(read_table(new, reading, every_row=True), table, design.reader.read_columns))

    return Summary(
        origin=table.origin,
        target=outcomes.target,
        positive=outcomes.classes[1],
        negative=outcomes.classes[0],
        method="firth" if fit.firth else "maximum_likelihood",
        terms=[term(design.names[j], row) for j, row in zip(fit.kept, fit.table, strict=True)],
        deviance=fit.deviance - saturated,
        null_deviance=fit.null_deviance - saturated,
        aic=fit.deviance - 2 * orders + 2 * len(fit.kept),
        rows_used=len(yes),
        rows_left_out=len(design.rows) - len(yes),
        cases=_plain(totals.sum()),
        events=_plain(yes.sum()),
        clusters=cases.clusters,
        tests=[Test(term_name(design.terms[index]), *values) for index, values in fit.tests.items()],
        marginal_effects=[term(name, row) for name, row in fitted.marginal_effects(totals)],
        covariance=fit.covariance,
        _predict=predict,
        references=_reference_levels(design),
        redundant=[design.names[j] for j in fit.redundant],
        separation=describe_separation(fit.separation, design, cases.rows, cases.y, outcomes.classes)
        if fit.separation
        else None,
        notes=[
            *data.notes,
            *on_rows_left_out(data, outcomes.target, design),
            *on_columns(table, design),
            *on_the_fit(fit, design, totals.sum()),
        ],
    )


def _reference_levels(design: Design) -> dict[str, str]:
    categories = [variable for term in design.terms for variable in term if len(variable.levels) > 1]
    firsts = {variable.name: variable.levels[0] for variable in categories}
    return {name: level for name, level in firsts.items() if f"{name}[{level}]" not in design.names}


def _plain(total: float) -> float:
    return int(total) if total == int(total) else float(total)


def _by_subject(data: TableDataset, formula: str) -> tuple[TableDataset, str | None]:
    """As `train` would group the rows. A subject that is a term of the formula is allowed for already."""
    if not np.any(data.labels >= 0):
        return data, None
    found = by_subject(replace(data, notes=[]), np.flatnonzero(data.labels >= 0))
    if found.repeats is not None:
        return replace(data, keys=found.repeats), "rows with the same measurements"
    name = found.reading.get("group_by")
    if name is None or re.search(rf"(?<![\w.]){re.escape(name)}(?![\w.])", formula, re.IGNORECASE):
        return data, None
    return replace(found, notes=data.notes), name


def _as_fitted(new: Table, fitted: Table, read: dict[tuple[str, bool], Variable]) -> Source:
    """The columns of a new table, read as those of the fitted one were."""

    def variable(name: str, as_category: bool) -> Variable:
        known = read[name, as_category]
        column = new.column(name)
        table = as_named(fitted, name, as_category)
        if known.levels:
            levels = ["", *table.levels(name).names] if table.levels(name).is_tick_box else list(known.levels)
            category = Category(name, levels, [1] * len(levels))
            cells = category.read(column)
            places = category.lookup(cells.names)[cells.codes]
            values = np.where(places < 0, np.nan, places)
        else:
            amounts = column.amounts_as(table.amount_kind(name), table.amounts(name).notation)
            values = for_a_formula(amounts.values, table, name)
            values[list(rows_in_doubt(new, {name: amounts}))] = np.nan
            values[misplaced_percents(column, amounts, table.amounts(name).values)] = np.nan
        values[list(new.broken)] = np.nan
        return replace(known, values=values)

    return variable
