"""`pixlogit summary`: every row, no penalty, and a table of coefficients."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import gammaln, xlogy

from pixlogit.data.dataset import Dataset
from pixlogit.data.labelled import names_in
from pixlogit.data.tables.kinds import AMOUNTS, LEFT_OUT, USED
from pixlogit.data.tables.mismatch import misplaced_percents, rows_in_doubt
from pixlogit.data.tables.options import TableOptions
from pixlogit.data.tables.read import read_table
from pixlogit.data.tables.table import UNREADABLE_ADVICE, Table, unreadable
from pixlogit.data.tables.variables import as_named, for_a_formula, formula_columns, no_amounts, unit_of
from pixlogit.encoders.tables.category import Category
from pixlogit.inference.design import Design, build_design, term_name
from pixlogit.inference.effects import Fitted
from pixlogit.inference.estimates import Inference, infer
from pixlogit.inference.likelihood import Sample
from pixlogit.inference.placeholders import split_formula
from pixlogit.inference.separation import Separation
from pixlogit.inference.variables import Source, Variable
from pixlogit.report.coefficients import Clusters, Separated, Summary, Term, Test
from pixlogit.support.errors import PixlogitError, counted, some_of
from pixlogit.workflows.arranging import by_subject
from pixlogit.workflows.outcomes import of_a_column, of_counts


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
    **table_options: str | None,
) -> Summary:
    """Fit a file or a data frame as R's `glm` does, with profile intervals; by Firth's method if need be.

    The options are those of the command. `target` may be left to the formula: "admit ~ gre + factor(rank)".
    """
    left, right = split_formula("." if formula is None else formula)
    options = TableOptions.from_keywords(summary, table_options)
    chosen = {"columns": names_in(columns), "ignore": names_in(ignore)}
    if left and re.match(r"cbind\s*\(", left):
        if target or positive or weights:
            raise PixlogitError(
                "cbind(yes, no) gives the outcome and its counts. Drop --target, --positive and --weights."
            )
        outcomes = of_counts(table, left, options, group_by, **chosen)
    elif (target := target or left) is None:
        raise PixlogitError("Name the yes/no column with --target, or to the left of a ~ in --formula.")
    else:
        outcomes = of_a_column(table, target, positive, options, weights=weights, group_by=group_by, **chosen)
        if left is not None and left.casefold() not in (target.casefold(), outcomes.target.casefold()):
            raise PixlogitError(f"--target is '{target}', but the formula explains '{left}'. Make them agree.")
    data, subject = (outcomes.data, group_by) if group_by else _by_subject(outcomes.data, right)
    target, classes = outcomes.target, outcomes.classes

    if formula is None and not any(data.items.kind(name) in USED for name in data.items.names if name != target):
        what = unreadable(data.items)
        raise PixlogitError(
            f"{data.items.origin} has no column of numbers, categories or dates to explain '{target}' with. "
            + (f"{what} {UNREADABLE_ADVICE}" if what else "To use one that was left out, name it in --formula.")
        )
    design = build_design(right, formula_columns(data.items), data.labels >= 0, target)
    yes, no = outcomes.yes[design.rows], outcomes.no[design.rows]
    if not (yes.any() and no.any()):
        holed = [name for name, count in design.blanks.items() if count]
        raise PixlogitError(
            f"Without the rows that have a blank in {some_of(holed)}, "
            f"'{target}' is always '{classes[int(yes.any())]}'. Leave some of those columns out."
        )
    # A row of counts is fitted as two, one for each outcome.
    rows, y = np.nonzero(np.column_stack([no, yes]))
    sample = Sample(y.astype(float), np.where(y, yes[rows], no[rows]), design.offset[rows])
    clusters = None if data.keys is None else np.unique(data.keys[design.rows][rows], return_inverse=True)[1]
    if clusters is not None and not clusters.any():
        raise PixlogitError(f"All rows have the same '{subject}', so errors cannot be clustered by it.")
    try:
        sets = [frozenset(variable.name for variable in term) for term in design.terms]
        fit = infer(design.X if len(rows) == len(yes) else design.X[rows], sample, design.groups, firth, sets, clusters)
    except np.linalg.LinAlgError as error:
        raise PixlogitError(
            f"No estimate was found: {error}. Leave out columns that nearly repeat others, and look for "
            "values far outside their column's range."
        ) from error

    terms = [Term(design.names[j], *row) for j, row in zip(fit.kept, fit.table.tolist(), strict=True)]
    fitted = Fitted(design, fit.kept, fit.table[:, 0], fit.covariance, fit.error_df)
    effects = [
        replace(Term(name, *np.array(row).tolist()), unit=unit_of(data.items, name))
        for name, row in fitted.marginal_effects(yes + no)
    ]
    # R measures counts against a model that fits each row, and its AIC counts the orders of a row's cases.
    saturated = -2 * float(np.sum(xlogy(yes, yes / (yes + no)) + xlogy(no, no / (yes + no))))
    orders = float(np.sum(gammaln(yes + no + 1) - gammaln(yes + 1) - gammaln(no + 1)))
    categories = [variable for term in design.terms for variable in term if len(variable.levels) > 1]
    return Summary(
        origin=data.items.origin,
        target=target,
        positive=classes[1],
        negative=classes[0],
        method="firth" if fit.firth else "maximum_likelihood",
        terms=[replace(term, unit=unit_of(data.items, term.name)) for term in terms],
        deviance=fit.deviance - saturated,
        null_deviance=fit.null_deviance - saturated,
        aic=fit.deviance - 2 * orders + 2 * len(terms),
        rows_used=len(yes),
        rows_left_out=len(design.rows) - len(yes),
        cases=_plain(np.sum(yes + no)),
        events=_plain(yes.sum()),
        clusters=None if clusters is None else Clusters(str(subject), int(clusters.max()) + 1),
        tests=[Test(term_name(design.terms[at]), *figures) for at, figures in fit.tests.items()],
        marginal_effects=effects,
        covariance=fit.covariance,
        _predict=lambda new, reading: fitted.predict(
            _as_fitted(read_table(new, reading, every_row=True), data.items, design.reader.read_columns)
        ),
        references={
            variable.name: variable.levels[0]
            for variable in categories
            if f"{variable.name}[{variable.levels[0]}]" not in design.names
        },
        redundant=[design.names[j] for j in fit.redundant],
        separation=_separated(fit.separation, design, rows, y, classes) if fit.separation else None,
        notes=[
            *data.notes,
            *_rows_left_out(data, target, design),
            *_columns(data.items, design),
            *_cautions(fit, design, np.sum(yes + no)),
        ],
    )


def _plain(total: float) -> float:
    return int(total) if total == int(total) else float(total)


def _by_subject(data: Dataset, formula: str) -> tuple[Dataset, str | None]:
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
        known, column = read[name, as_category], new.column(name)
        table = as_named(fitted, name, as_category)
        if known.levels:
            levels = ["", *table.levels(name).names] if table.levels(name).is_tick_box else list(known.levels)
            own = Category(name, levels, [1] * len(levels))
            cells = own.read(column)
            places = own.lookup(cells.names)[cells.codes]
            values = np.where(places < 0, np.nan, places)
        else:
            amounts = column.amounts_as(table.amount_kind(name), table.amounts(name).notation)
            values = for_a_formula(amounts.values, table, name)
            values[list(rows_in_doubt(new, {name: amounts}))] = np.nan
            values[misplaced_percents(column, amounts, table.amounts(name).values)] = np.nan
        values[list(new.broken)] = np.nan
        return replace(known, values=values)

    return variable


def _separated(
    found: Separation, design: Design, rows: np.ndarray, y: np.ndarray, classes: tuple[str, str]
) -> Separated:
    terms = [design.terms[group] for group in found.groups]
    names = [term_name(term) for term in terms]
    pure = []
    for variable in (term[0] for term in terms if len(term) == 1):
        for code, level in enumerate(variable.levels):
            outcomes = y[variable.values[rows] == code]
            if outcomes.min() == outcomes.max():
                only = classes[int(outcomes[0])]
                pure.append(f"{variable.name}[{level}] occurs only with '{only}' ({counted(len(outcomes), 'row')})")
    kind = "complete" if found.rows.all() else "partial"
    verb = "predicts" if len(names) == 1 else "each predict" if found.each_alone else "together predict"
    where = "every row" if found.rows.all() else counted(found.rows.sum(), "row")
    message = f"{kind.capitalize()} separation: {some_of(names, 20)} {verb} the outcome without error in {where}. "
    if pure:
        message += "; ".join(pure[:8]) + (f"; {len(pure) - 8} more levels likewise. " if pure[8:] else ". ")
    message += "Maximum likelihood has no finite answer, so these are Firth's estimates."
    return Separated(kind, names, int(found.rows.sum()), message)


def _rows_left_out(data: Dataset, target: str, design: Design) -> Iterator[str]:
    broken = data.items.broken
    if broken:
        yield f"Left out {counted(len(broken), 'row')} that cannot be read: {'; '.join(list(broken.values())[:3])}."
    blanks = {target: len(data.unlabelled) - len(broken), **design.blanks}
    if count := int((~design.rows).sum()) - len(broken):
        where = ", ".join(f"'{name}' ({number:,})" for name, number in blanks.items() if number)
        yield f"Left out {counted(count, 'row')} with a blank in {where}."


def _columns(table: Table, design: Design) -> Iterator[str]:
    left_out = [name for name in table.names if name not in design.blanks and table.kind(name) in LEFT_OUT]
    if left_out:
        yield f"Not used: {', '.join(f'{name!r} ({table.kind(name)})' for name in left_out)}."
    if message := unreadable(table):
        yield f"{message} {UNREADABLE_ADVICE}"
    as_levels = {variable.name for term in design.terms for variable in term if variable.levels}
    for name in design.blanks:
        if name in table.names and name not in as_levels and table.kind(name) in AMOUNTS:
            yield from _amounts(table, name)


def _amounts(table: Table, name: str) -> Iterator[str]:
    kind, outliers, dropped = table.kind(name), table.outliers(name), no_amounts(table, name)
    if strays := table.cells_at(name, table.amounts(name).strays):
        yield f"Counted as blanks in '{name}': {strays}."
    if dropped:
        yield (
            f"Counted as blanks in '{name}', as they cannot be measurements: {table.cells_equal_to(name, dropped)}. "
            f"If they are, add --columns '*,{name}:{kind}'."
        )
    if kept := [value for value in (*outliers.apart, *outliers.far) if value not in dropped]:
        yield (
            f"'{name}' has values far from all others, which weigh heavily on its estimate: "
            f"{table.cells_equal_to(name, kept)}. Correct or clear those that are no measurements."
        )
    if kind == "number" and len(bounded := table.column(name).rows_with("bounded")):
        yield f"In '{name}', a limit counts as its value: {table.cells_at(name, bounded, 2)}."
    if table.amounts(name).notation.percent:
        yield f"'{name}' counts in percentage points, as it is written."
    if kind != "number":
        yield f"'{name}' holds " + ("dates, counted in days since 1970." if kind == "date" else "times, in seconds.")


def _cautions(fit: Inference, design: Design, cases: float) -> Iterator[str]:
    for column, parts in fit.redundant.items():
        sources = [design.names[j] for j in parts if design.groups[j] >= 0]
        why = f"it follows from {some_of(sources, 3)}" if sources else "it is constant"
        yield f"Dropped '{design.names[column]}' as redundant: {why}."
    if len(fit.kept) >= len(design.X) and len(design.X) == cases:
        yield "There are as many coefficients as rows, so this model would fit any outcome. Use fewer columns."
    if unsettled := [design.names[j] for j in fit.kept[np.isnan(fit.table).any(axis=1)]]:
        yield f"The profile likelihood of {some_of(unsettled)} could not be followed to its end."
