"""`pixlogit summary`: every row, no penalty, and a table of coefficients."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from pixlogit.data.classes import choose_positive, class_pair
from pixlogit.data.dataset import Dataset
from pixlogit.data.labelled import names_in
from pixlogit.data.tables.kinds import AMOUNTS, LEFT_OUT, USED
from pixlogit.data.tables.labelled import read_labelled
from pixlogit.data.tables.options import TableOptions
from pixlogit.data.tables.table import UNREADABLE_ADVICE, Table, unreadable
from pixlogit.data.tables.variables import formula_columns, no_amounts, unit_of
from pixlogit.inference.design import Design, build_design, term_name
from pixlogit.inference.estimates import Inference, infer
from pixlogit.inference.formula import split_formula
from pixlogit.inference.separation import Separation
from pixlogit.report.coefficients import Separated, Summary, Term
from pixlogit.support.errors import PixlogitError, counted, some_of


def summary(
    table: Any,
    target: str | None = None,
    *,
    formula: str | None = None,
    positive: str | None = None,
    firth: bool = False,
    columns: str | Sequence[str] | None = None,
    ignore: str | Sequence[str] | None = None,
    **table_options: str | None,
) -> Summary:
    """Fit a file or a data frame as R's `glm` does, with profile intervals; by Firth's method if need be.

    The options are those of the command. `target` may be left to the formula: "admit ~ gre + factor(rank)".
    """
    left, right = split_formula("." if formula is None else formula)
    if (target := target or left) is None:
        raise PixlogitError("Name the yes/no column with --target, or to the left of a ~ in --formula.")
    options = TableOptions(**table_options)
    data = read_labelled(table, target=target, options=options, columns=names_in(columns), ignore=names_in(ignore))
    if left is not None and left.casefold() not in (target.casefold(), data.reading["target"].casefold()):
        raise PixlogitError(f"--target is '{target}', but the formula explains '{left}'. Make them agree.")
    target = data.reading["target"]
    event = _event(data, positive)
    classes = class_pair(data.classes, event)

    if formula is None and not any(data.items.kind(name) in USED for name in data.items.names if name != target):
        what = unreadable(data.items)
        raise PixlogitError(
            f"{data.items.origin} has no column of numbers, categories or dates to explain '{target}' with. "
            + (f"{what} {UNREADABLE_ADVICE}" if what else "To use one that was left out, name it in --formula.")
        )
    design = build_design(right, formula_columns(data.items), data.labels >= 0, target)
    y = (data.labels[design.rows] == event).astype(float)
    if y.min() == y.max():
        holed = [name for name, count in design.blanks.items() if count]
        raise PixlogitError(
            f"Without the rows that have a blank in {some_of(holed)}, "
            f"'{target}' is always '{classes[int(y[0])]}'. Leave some of those columns out."
        )
    try:
        fit = infer(design.X, y, design.groups, firth)
    except np.linalg.LinAlgError as error:
        raise PixlogitError(
            f"No estimate was found: {error}. Leave out columns that nearly repeat others, and look for "
            "values far outside their column's range."
        ) from error

    terms = [Term(design.names[j], *row) for j, row in zip(fit.kept, fit.table.tolist(), strict=True)]
    categories = [variable for term in design.terms for variable in term if len(variable.levels) > 1]
    return Summary(
        origin=data.items.origin,
        target=target,
        positive=classes[1],
        negative=classes[0],
        method="firth" if fit.firth else "maximum_likelihood",
        terms=[replace(term, unit=unit_of(data.items, term.name)) for term in terms],
        deviance=fit.deviance,
        null_deviance=fit.null_deviance,
        rows_used=len(y),
        rows_left_out=len(design.rows) - len(y),
        events=int(y.sum()),
        references={
            variable.name: variable.levels[0]
            for variable in categories
            if f"{variable.name}[{variable.levels[0]}]" not in design.names
        },
        redundant=[design.names[j] for j in fit.redundant],
        separation=_separated(fit.separation, design, y, classes) if fit.separation else None,
        notes=[*data.notes, *_rows_left_out(data, design), *_columns(data.items, design), *_cautions(fit, design)],
    )


def _event(data: Dataset, positive: str | None) -> int:
    classes, target = data.classes, data.reading["target"]
    if len(classes) == 1:
        raise PixlogitError(f"'{target}' is always '{classes[0]}'. A summary needs both outcomes.")
    if len(classes) > 2 and positive is None:
        raise PixlogitError(
            f"'{target}' has {len(classes)} values: {some_of(classes, 12)}. "
            "Name one with --positive, to set it against the rest."
        )
    event, _ = choose_positive(classes, None if positive is None else str(positive), data.class_counts())
    assert event is not None
    return event


def _separated(found: Separation, design: Design, y: np.ndarray, classes: tuple[str, str]) -> Separated:
    terms = [design.terms[group] for group in found.groups]
    names = [term_name(term) for term in terms]
    pure = []
    for variable in (term[0] for term in terms if len(term) == 1):
        for code, level in enumerate(variable.levels):
            outcomes = y[variable.values == code]
            if outcomes.min() == outcomes.max():
                only = classes[int(outcomes[0])]
                pure.append(f"{variable.name}[{level}] occurs only with '{only}' ({counted(len(outcomes), 'row')})")
    kind = "complete" if found.rows.all() else "partial"
    verb = "predicts" if len(names) == 1 else "each predict" if found.each_alone else "together predict"
    message = (
        f"{kind.capitalize()} separation: {some_of(names, 20)} {verb} the outcome without error in "
        f"{'every row' if found.rows.all() else counted(found.rows.sum(), 'row')}. "
        + ("; ".join(pure[:8]) + (f"; {len(pure) - 8} more levels likewise. " if pure[8:] else ". ") if pure else "")
        + "Maximum likelihood has no finite answer, so these are Firth's estimates."
    )
    return Separated(kind, names, int(found.rows.sum()), message)


def _rows_left_out(data: Dataset, design: Design) -> Iterator[str]:
    broken = data.items.broken
    if broken:
        yield f"Left out {counted(len(broken), 'row')} that cannot be read: {'; '.join(list(broken.values())[:3])}."
    blanks = {data.reading["target"]: len(data.unlabelled) - len(broken), **design.blanks}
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
        if name not in as_levels and table.kind(name) in AMOUNTS:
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
    if kind == "number" and len(bounded := table.column(name).bounded):
        yield f"In '{name}', a limit counts as its value: {table.cells_at(name, bounded, 2)}."
    if table.amounts(name).notation.percent:
        yield f"'{name}' counts in percentage points, as it is written."
    if kind != "number":
        yield f"'{name}' holds " + ("dates, counted in days since 1970." if kind == "date" else "times, in seconds.")


def _cautions(fit: Inference, design: Design) -> Iterator[str]:
    for column, parts in fit.redundant.items():
        sources = [design.names[j] for j in parts if design.groups[j] >= 0]
        why = f"it follows from {some_of(sources, 3)}" if sources else "it is constant"
        yield f"Dropped '{design.names[column]}' as redundant: {why}."
    if len(fit.kept) >= len(design.X):
        yield "There are as many coefficients as rows, so this model would fit any outcome. Use fewer columns."
    if unsettled := [design.names[j] for j in fit.kept[np.isnan(fit.table).any(axis=1)]]:
        yield f"The profile likelihood of {some_of(unsettled)} could not be followed to its end."
