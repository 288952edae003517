"""Finds the cells of a later table that the model's notation may misread.

A model reads each cell by what it stored, so other cells never change a probability. But they can show that the table
is written in another way than the training table was. There is a recogniser for each sign of that.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from pixlogit.support.arrays import Floats, Indices
from pixlogit.support.errors import PixlogitError
from pixlogit.tables.read.column import Amounts, Column
from pixlogit.tables.read.conventions import OPTION, QUESTION, cell_at, either_option, has_points
from pixlogit.tables.read.table import Table

Columns = Mapping[str, Amounts]
_MEANING = {".": "a decimal point", ",": "a decimal comma", "dmy": "the day first", "mdy": "the month first"}
_OTHER = {".": ",", ",": ".", "dmy": "mdy", "mdy": "dmy"}
_MAX_IN_DOUBT = 0.2  # of a file's rows. With more, it is the file that is written in another way


class _Sign(NamedTuple):
    in_doubt: Indices  # the rows that would be misread
    reason: str
    of_the_file: bool = True  # and not only of those rows


def _cell(table: Table, name: str, row: int) -> str:
    return cell_at(table.column(name).text, row)


def _other_convention(table: Table, name: str, columns: Columns) -> _Sign | None:
    """More cells go against the convention than with it: in this column or, if it shows nothing, in another."""
    amounts = columns[name]
    alike = [other for other, read in columns.items() if read.convention == amounts.convention]
    is_vouched_for = any(columns[other].vouching > len(columns[other].against) for other in alike)
    for witness in [name] if is_vouched_for else [name, *alike]:
        against = columns[witness].against
        matters = len(amounts.ambiguous) or (witness == name and amounts.kind == "date")
        if (
            len(against) > columns[witness].vouching
            and matters
            and (amounts.notation.convention or amounts.kind == "number")
        ):
            other = _OTHER[amounts.convention]
            reason = (
                f"{_cell(table, witness, against[0])}, with {_MEANING[other]}, and the model reads "
                f"'{name}' with {_MEANING[amounts.convention]}. If the whole table is written in that way, add "
                f"{OPTION[other]}. If not, correct that cell."
            )
            is_a_slip = table.is_records and len(against) == 1
            return _Sign(np.intersect1d(amounts.ambiguous, against) if is_a_slip else amounts.ambiguous, reason)
    return None


def _other_delimiter(table: Table, name: str, columns: Columns) -> _Sign | None:
    amounts = columns[name]
    delimiter = table.conventions.delimiter
    has_changed = amounts.notation.delimiter not in (None, delimiter) and len(table.names) > 1
    suggests_otherwise = (amounts.notation.convention, delimiter) in ((".", ";"), (",", ","))
    if not (has_changed and suggests_otherwise and len(amounts.ambiguous)):
        return None
    if amounts.vouching or amounts.convention in table.conventions.decimals:
        return None
    reason = (
        f"{_cell(table, name, amounts.ambiguous[0])}. The training table had {_MEANING[amounts.convention]}, "
        f"but this one has '{delimiter}' between its cells, which suggests otherwise. {either_option('number')}"
    )
    return _Sign(amounts.ambiguous, reason)


def _never_shown(table: Table, name: str, columns: Columns) -> _Sign | None:
    """Training met no cell that was written like these."""
    amounts = columns[name]
    if amounts.notation.convention not in (None, "mdy"):
        return None
    cells = table.column(name).text.gather(amounts.ambiguous).to_list()
    if amounts.kind == "number":
        is_settled = amounts.vouching or table.conventions.of_table("number") == "."
        in_doubt = [not (is_settled or table.conventions.is_usual(cell)) for cell in cells]
    elif amounts.notation.convention:
        in_doubt = [has_points(cell) and not amounts.vouching for cell in cells]
    else:
        in_doubt = [not has_points(cell) for cell in cells]
    if not any(in_doubt):
        return None
    rows = amounts.ambiguous[in_doubt]
    reason = (
        f"{_cell(table, name, rows[0])}, and the training table did not show whether "
        f"{QUESTION[amounts.kind]} in such a cell. {either_option(amounts.kind)}"
    )
    return _Sign(rows, reason, len(rows) > max(1, _MAX_IN_DOUBT * len(table)))


_RECOGNISERS = (_other_convention, _other_delimiter, _never_shown)


def rows_in_doubt(table: Table, columns: Columns) -> dict[int, str]:
    """Each with its reason. A file or frame that is written in another way as a whole is refused."""
    columns = {name: read for name, read in columns.items() if read.convention and not read.is_overruled}
    errors: dict[int, str] = {}
    for name in columns:
        for sign in filter(None, (recogniser(table, name, columns) for recogniser in _RECOGNISERS)):
            if sign.of_the_file and not table.is_records:
                raise PixlogitError(sign.reason)
            errors |= dict.fromkeys(sign.in_doubt.tolist(), sign.reason.removesuffix("."))
    return errors


def misplaced_percents(column: Column, read: Amounts, familiar: Floats) -> Indices:
    """The rows with a bare 20 where training had `20%`, or the reverse. `familiar` spans the training values."""
    marked = column.rows_with("percent")
    largest = np.nanmax(np.abs(familiar))
    if read.notation.percent:
        highest_share = min(max(largest, 1), 3 * largest)
        return np.setdiff1d(np.flatnonzero(np.abs(read.values) > highest_share), marked)
    return marked if largest > 5 and not read.notation.provisional else marked[:0]
