"""What can be wrong with a table."""

from collections.abc import Iterator, Mapping
from typing import cast

import numpy as np

from pixlogit.core.checks.evidence import Evidence
from pixlogit.core.evaluation.findings import Finding
from pixlogit.core.redundancy import redundant_columns
from pixlogit.support.arrays import Floats, Indices
from pixlogit.support.errors import some_of, typed
from pixlogit.tables.encode.items import LoadedRows
from pixlogit.tables.read.column import Parsed, is_blank
from pixlogit.tables.read.levels import Levels
from pixlogit.tables.read.table import UNREADABLE_ADVICE, Table, unreadable
from pixlogit.tables.shortcuts import level_names

Columns = Mapping[str, Parsed]

_COMPARED_ROWS = 20_000
_COMPARED_NUMBERS = 500


def _loaded(evidence: Evidence) -> LoadedRows:
    return cast(LoadedRows, evidence.loaded)


def unreadable_columns(evidence: Evidence) -> list[Finding]:
    message = unreadable(_loaded(evidence).table)
    return [Finding("unreadable", "warning", message, UNREADABLE_ADVICE)] if message else []


def _listed(parts: list[str]) -> str:
    return "; ".join(parts[:10]) + (f"; and {len(parts) - 10:,} more" if parts[10:] else "")


def _divisions(table: Table, name: str, cells: Parsed) -> Iterator[tuple[Indices, list[str]]]:
    """The ways in which a column sorts the rows into a few sets: each row's set, and the sets' names."""
    blank = is_blank(cells)
    if isinstance(cells, Levels):
        yield cells.codes.astype(np.intp) + 1, level_names(cells)
    yield blank.astype(np.intp), ["filled in", "blank"]
    if not isinstance(cells, Levels) and not blank.all():
        usual = np.quantile(cells[~blank][:_COMPARED_ROWS], 0.5, method="lower")
        if np.mean(cells == usual) > 0.5:  # such as a refund of 0, or a test's "nothing found"
            written = table.as_written(name, cells, usual)
            yield (~blank & (cells != usual)).astype(np.intp), [written, f"not {written}"]


def giveaways(evidence: Evidence) -> list[Finding]:
    """A level, or a cell's being filled, that marks a good part of a rarer class and nothing else.

    Its AUC alone is modest, so the check of whole columns passes it by.
    """
    loaded = _loaded(evidence)
    rows = evidence.rows
    y = evidence.data.y[rows]
    classes = evidence.data.classes
    sizes = np.bincount(y, minlength=len(classes))
    # Of many classes, some have a level to themselves as a matter of course. Of two, a whole class shows in the AUC.
    least, most, purity = (0.3, 0.96, 1.0) if evidence.data.task.positive else (0.8, np.inf, 0.95)
    found = []
    for name, cells in loaded.parsed.items():
        for codes, names in _divisions(loaded.table, name, cells):
            shape = len(names), len(sizes)
            counts = np.bincount(codes[rows] * len(sizes) + y, minlength=np.prod(shape)).reshape(shape)
            marks = (counts >= np.maximum(30, least * sizes)) & (counts < most * sizes)
            marks &= counts >= purity * counts.sum(axis=1, keepdims=True)
            marks[:, sizes.argmax()] = False
            if marks.any():
                place, label = np.unravel_index((counts * marks).argmax(), counts.shape)
                count = counts[place, label]
                total = counts[place].sum()
                share = f"All {total:,}" if count == total else f"{count:,} of the {total:,}"
                of_class = "the rarer class" if evidence.data.task.positive else f"the class '{classes[label]}'"
                message = (
                    f"{share} rows in which '{name}' is {names[place]} are of {of_class}, and they make up "
                    f"{count / sizes[label]:.0%} of it."
                )
                advice = f"If '{name}' is filled in after the outcome, train again with --ignore {typed(name)}."
                found.append(Finding("leak", "warning", message, advice, column=name))
                break
    return found[:3]


def strays(evidence: Evidence) -> list[Finding]:
    table = _loaded(evidence).table
    parsed = _loaded(evidence).parsed
    listed = [
        f"'{name}' has {cells}"
        for name in parsed
        if not isinstance(parsed[name], Levels) and (cells := table.cells_at(name, table.amounts(name).strays))
    ]
    if not listed:
        return []
    message = f"Cells that fit no column of numbers or dates were read as blanks: {_listed(listed)}."
    return [Finding("stray_words", "warning", message, "Correct these cells, or leave them if they do mean unknown.")]


def outliers(evidence: Evidence) -> list[Finding]:
    table = _loaded(evidence).table
    parsed = _loaded(evidence).parsed
    listed = []
    for name in (name for name in parsed if not isinstance(parsed[name], Levels)):
        found = table.outliers(name)
        if found.apart:
            listed.append(f"'{name}' has {table.cells_equal_to(name, found.apart)}, set apart with a weight of its own")
        if found.far:
            listed.append(f"'{name}' has {table.cells_equal_to(name, found.far)}, drawn in to the edge of the others")
    if not listed:
        return []
    message = f"Some values lie far from all others in their column: {_listed(listed)}."
    return [Finding("outliers", "note", message, "They cannot distort the model. Correct those that are slips.")]


def _same_levels(parsed: Columns, rows: Indices) -> dict[str, list[str]]:
    """Columns that divide the rows in the same way, under other names for the parts."""
    first: dict[bytes, str] = {}
    twins = {}
    for name, cells in parsed.items():
        values = cells.codes[rows] if isinstance(cells, Levels) else cells[rows]
        _, earliest, index = np.unique(values, return_index=True, return_inverse=True)
        if 1 < len(earliest) <= len(rows) / 10:
            other = first.setdefault(earliest[index].tobytes(), name)
            # Two numbers in step, such as a value and its square, may both be of use.
            if other != name and any(isinstance(parsed[one], Levels) for one in (name, other)):
                twins[name] = [other]
    return twins


def _combinations(numbers: Mapping[str, Floats]) -> dict[str, list[str]]:
    """Columns that are a weighted sum of earlier ones."""
    X = np.column_stack(list(numbers.values()))
    names = list(numbers)
    found = redundant_columns(np.nan_to_num(X - np.nanmean(X, axis=0)))
    return {names[column]: [names[part] for part in parts] for column, parts in found.items()}


def redundant(evidence: Evidence) -> list[Finding]:
    table = _loaded(evidence).table
    parsed = _loaded(evidence).parsed
    rows = evidence.rows[np.argsort(_loaded(evidence).fingerprints[evidence.rows])]
    rows = rows[:_COMPARED_ROWS]
    found = _same_levels(parsed, rows)
    numbers = {name: cells[rows] for name, cells in parsed.items() if not isinstance(cells, Levels)}
    numbers = {name: x for name, x in numbers.items() if np.fmax.reduce(x) > np.fmin.reduce(x)}
    if 2 <= len(numbers) <= min(_COMPARED_NUMBERS, len(rows) / 2):
        found |= _combinations(numbers)
    listed = [f"'{name}' follows from {some_of(others, 4)}" for name, others in found.items()]
    listed += [f"'{name}' is constant and was left out" for name in table.names if table.kind(name) == "constant"]
    if not listed:
        return []
    advice = (
        "The predictions do not suffer, but columns that say the same share one effect. "
        "Keep one of each, and drop the others with --ignore."
    )
    return [Finding("redundant", "note", f"Redundant columns: {_listed(listed)}.", advice)]


def blanks(evidence: Evidence) -> list[Finding]:
    """Numbers that are mostly filled in or, for a saved model, columns much emptier than in training."""
    parsed = _loaded(evidence).parsed
    rows = evidence.rows
    shares = {name: is_blank(cells)[rows].mean() for name, cells in parsed.items()}
    if evidence.assessment.is_training:
        many = [name for name in parsed if shares[name] > 0.5 and not isinstance(parsed[name], Levels)]
        what = "Mostly blank, and filled with the training average"
    else:
        inputs = evidence.model.scorer.encoder.inputs
        many = [
            column.name for column in inputs if column.width and shares[column.name] > 2 * column.blank_share + 0.05
        ]
        what = "Blank far more often than in training"
    listed = ", ".join(f"'{name}' ({shares[name]:.0%})" for name in many[:10])
    advice = "Find out why these cells are blank. The model is sound only while the reason stays the same."
    return [Finding("blanks", "warning", f"{what}: {listed}.", advice)] if many else []
