"""The sentences under a summary: what was left out, how columns were read, and what to beware of."""

from collections.abc import Iterator

import numpy as np

from pixlogit.inference.coefficients import Separated
from pixlogit.inference.design import Design, term_name
from pixlogit.inference.estimates import Inference
from pixlogit.inference.separation import Separation
from pixlogit.inference.table_variables import no_amounts
from pixlogit.support.errors import counted, some_of
from pixlogit.tables.read.dataset import TableDataset
from pixlogit.tables.read.kinds import AMOUNTS, LEFT_OUT
from pixlogit.tables.read.table import UNREADABLE_ADVICE, Table, unreadable


def describe_separation(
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
    plural = "each predict" if found.each_alone else "together predict"
    verb = "predicts" if len(names) == 1 else plural
    where = "every row" if found.rows.all() else counted(found.rows.sum(), "row")
    message = f"{kind.capitalize()} separation: {some_of(names, 20)} {verb} the outcome without error in {where}. "
    if pure:
        message += "; ".join(pure[:8]) + (f"; {len(pure) - 8} more levels likewise. " if pure[8:] else ". ")
    message += "Maximum likelihood has no finite answer, so these are Firth's estimates."
    return Separated(kind, names, int(found.rows.sum()), message)


def on_rows_left_out(data: TableDataset, target: str, design: Design) -> Iterator[str]:
    broken = data.items.broken
    if broken:
        yield f"Left out {counted(len(broken), 'row')} that cannot be read: {'; '.join(list(broken.values())[:3])}."
    blanks = {target: len(data.unlabelled) - len(broken), **design.blanks}
    if count := int((~design.rows).sum()) - len(broken):
        where = ", ".join(f"'{name}' ({number:,})" for name, number in blanks.items() if number)
        yield f"Left out {counted(count, 'row')} with a blank in {where}."


def on_columns(table: Table, design: Design) -> Iterator[str]:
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
    kind = table.kind(name)
    outliers = table.outliers(name)
    dropped = no_amounts(table, name)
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


def on_the_fit(fit: Inference, design: Design, cases: float) -> Iterator[str]:
    for column, parts in fit.redundant.items():
        sources = [design.names[j] for j in parts if design.groups[j] >= 0]
        why = f"it follows from {some_of(sources, 3)}" if sources else "it is constant"
        yield f"Dropped '{design.names[column]}' as redundant: {why}."
    if len(fit.kept) >= len(design.X) and len(design.X) == cases:
        yield "There are as many coefficients as rows, so this model would fit any outcome. Use fewer columns."
    if unsettled := [design.names[j] for j in fit.kept[np.isnan(fit.table).any(axis=1)]]:
        yield f"The profile likelihood of {some_of(unsettled)} could not be followed to its end."
