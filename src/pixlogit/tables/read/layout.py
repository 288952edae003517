"""Finds the table on a sheet: below any title, and without empty rows, repeated headers or a total."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl
from numpy.typing import NDArray

from pixlogit.support.errors import and_more
from pixlogit.tables.read.cells import as_text
from pixlogit.tables.read.dates import share_of_dates
from pixlogit.tables.read.missing import MISSING_AMONG_AMOUNTS
from pixlogit.tables.read.numbers import are_amounts
from pixlogit.tables.read.spelling import QUOTED_FORMULA, name_key
from pixlogit.tables.read.totals import TOTAL, subtotals

HEAD_ROWS = 100  # the header is looked for among this many rows

Row = Sequence[str | None]

_NUMBER = re.compile(r"[\W_]*\d[\W\d]*")
_ALSO_A_GRADE = {"average", "mean"}
_MORE_HEADERS = 3
_NARROW = 3  # columns. Of so few a row may lack every value; of more, `,,,` is a spreadsheet's empty row
_NOT_MEASURED = {
    *("pending", "unknown", "unk", "nd", "n.d.", "tbd", "tbc", "absent", "refused", "error", "failed", "x"),
    *("not known", "not measured", "not done", "not tested", "not detected", "not available", "no data"),
}
HEADER_AGAIN = "the header again"
EMPTY = "empty"
UNITS = "units or another header"
_SURVEY_WORDS = {"Response", "Open-Ended Response"}  # SurveyMonkey's second header


@dataclass
class Grid:
    """A header and everything below it."""

    header: list[str]
    body: pl.DataFrame
    lines: NDArray[np.intp]  # where each row of the body is in the file, from 1
    first_row: int  # of the body, as a spreadsheet numbers it: there, a cell of several lines is in one row
    above: list[int]  # the lines with text above the header
    misfits: dict[int, str] = field(default_factory=dict)  # rows of the body with too few or too many cells
    spacers: set[int] | None = None  # empty lines without a delimiter. In a workbook, every empty row is a spacer
    notes: list[str] = field(default_factory=list)
    originals: dict[str, NDArray[np.object_]] = field(default_factory=dict)  # see `Cells`


def filled(row: Row) -> list[str]:
    return [cell.strip() for cell in row if cell and cell.strip()]


def hits(row: Row, expect: Sequence[str]) -> int:
    return len({name_key(cell) for cell in filled(row)} & {name_key(name) for name in expect})


def find_header(rows: Sequence[Row], expect: Sequence[str]) -> int | None:
    """The first row that holds the expected names, or else the first that is as wide as the data."""
    cells = {index: row for index, row in enumerate(map(filled, rows)) if row}
    if not cells:
        return None
    named = _first_with_the_names(cells, expect)
    return _first_as_wide_as_the_data(cells) if named is None else named


def _first_with_the_names(cells: dict[int, list[str]], expect: Sequence[str]) -> int | None:
    found = {index: hits(row, expect) for index, row in cells.items()} if expect else {}
    if not any(found.values()):
        return None
    most = max(found.values())
    named = [index for index in cells if found[index] == most]
    # A title may name the target too, but it is narrower than the header.
    widest = max(len(cells[index]) for index in named[:3])
    return next(index for index in named if len(cells[index]) > 0.7 * widest)


def _first_as_wide_as_the_data(cells: dict[int, list[str]]) -> int | None:
    widths = [len(row) for row in cells.values()]
    usual = sorted(widths[len(widths) // 2 :])[len(widths) // 4]
    best = None
    for index, row in cells.items():
        if best is None:
            best = index if len(row) >= 0.7 * usual else None
        elif any(_NUMBER.fullmatch(cell) for cell in row) or len(row) <= len(cells[best]):
            break
        elif len(cells[best]) < usual - 1 or index > best + 1:
            best = index
    return best


def distinct_names(header: Sequence[str]) -> list[str]:
    names: dict[str, None] = {}
    seen: Counter[str] = Counter()
    for place, written in enumerate(header, 1):
        shown = re.sub(QUOTED_FORMULA, r"\1", written.replace("\ufeff", ""))
        base = " ".join(shown.split()) or f"column {place}"
        name = base
        while name in names:
            seen[base] += 1
            name = f"{base} ({seen[base] + 1})"
        names[name] = None
    return list(names)


def _rows_where(body: pl.DataFrame, wanted: Sequence[str]) -> list[int]:
    """The rows that equal `wanted`. Few are left after the first column, so the others cost little."""
    rows = pl.int_range(body.height, eager=True)
    for column, cell in zip(body, wanted, strict=True):
        if rows.is_empty():
            break
        cells = column if len(rows) == body.height else column.gather(rows)
        rows = rows.filter(as_text(cells).fill_null("").str.strip_chars() == cell.strip())
    return rows.to_list()


def _text(body: pl.DataFrame, rows: Sequence[int]) -> list[list[str]]:
    text = pl.DataFrame([as_text(column) for column in body[list(rows)]])
    return [[(cell or "").strip() for cell in row] for row in text.rows()]


def _occurs_once(body: pl.DataFrame, place: int, cell: str) -> bool:
    return (as_text(body[:, place]).str.strip_chars() == cell).sum() <= 1


def _is_header(body: pl.DataFrame, row: list[str], others: list[list[str]]) -> bool:
    """Units above columns of numbers, or a survey's questions, and nothing that looks like data."""
    cells = {place: cell for place, cell in enumerate(row) if cell.lower() not in MISSING_AMONG_AMOUNTS}
    if not cells:
        return set(filled(row)) == {"-"}
    below = [filled(column) for column in zip(*others, strict=True)]
    if any(cell in _SURVEY_WORDS and _occurs_once(body, place, cell) for place, cell in cells.items()):
        return True
    if any(cell in below[place] or _NUMBER.fullmatch(cell) for place, cell in cells.items()):
        return False
    over_digits = {place: cell for place, cell in cells.items() if re.search(r"\d", "".join(below[place]))}
    if _are_values(list(over_digits.values())):
        return False
    units = {
        cell.lower() for place, cell in over_digits.items() if 2 * sum(are_amounts(below[place])) > len(below[place])
    }
    if units and units <= _NOT_MEASURED:
        return False
    if not units and not _asks_questions(cells, below):
        return False
    return all(_occurs_once(body, place, cell) for place, cell in cells.items() if below[place])


def _are_values(cells: list[str]) -> bool:
    """Whether any is an amount or a date."""
    cells = [cell.removeprefix("1/") for cell in cells]  # `1/min` is a unit
    return bool(cells) and (any(are_amounts(cells)) or share_of_dates(pl.Series(cells)) > 0)


def _asks_questions(cells: dict[int, str], below: list[list[str]]) -> bool:
    """A question is longer than any of the few answers under it."""
    questions = []
    for place, cell in cells.items():
        answers = below[place]
        if len(set(answers)) <= len(answers) / 3 and len(cell) > 2 * max(map(len, answers), default=0):
            questions.append(cell)
    return len(questions) >= 2 and any(cell.endswith("?") for cell in questions)


def _more_headers(body: pl.DataFrame, top: list[int]) -> list[int]:
    rows = _text(body, top)
    # Qualtrics ends its header with a row of IDs, whatever the questions above that look like.
    for index, row in enumerate(rows[:_MORE_HEADERS]):
        if filled(row) and all(cell.startswith('{"ImportId"') for cell in filled(row)):
            return top[: index + 1]
    count = 0
    while count < min(_MORE_HEADERS, len(rows) - 3) and _is_header(body, rows[count], rows[count + 1 :]):
        count += 1
    return top[:count]


def _footer(body: pl.DataFrame, rows: list[list[str]]) -> list[str]:
    """Why each of the last rows is no data, from the bottom up."""
    reasons: list[str] = []
    for index in range(len(rows) - 1, 1, -1):
        cells = filled(rows[index])
        place = rows[index].index(cells[0])
        above = [row[place] for row in rows[:index]]
        if TOTAL.fullmatch(cells[0].lower()) and all(map(_NUMBER.fullmatch, cells[1:])):
            # "Average" may be a level like "good", unless the row lacks what the others have.
            as_full = len(cells) >= len(filled(rows[0]))
            if cells[0].lower() in _ALSO_A_GRADE and as_full and len(set(above)) < len(above) / 2 + 2:
                break
            reason = "a total"
        elif len(cells) == 1 and len(rows[index]) > 2 and place == 0 and len(cells[0].split()) > 1:
            # A name with nothing beside it is a row of data; a remark is unlike the cells above it.
            if np.median([len(cell.split()) for cell in above]) > 1 and ":" not in cells[0]:
                break
            reason = "a note below the table"
        else:
            break
        if not _occurs_once(body, place, cells[0]):
            break
        reasons.append(reason)
    return reasons


def not_data(grid: Grid) -> dict[int, str]:
    """The rows of the body that are no rows of data, and why."""
    body = grid.body
    skipped = dict.fromkeys(_rows_where(body, grid.header), HEADER_AGAIN)
    empty = set(_rows_where(body, [""] * body.width)) - set(grid.misfits)
    skipped |= dict.fromkeys(empty, EMPTY)
    kept = np.delete(np.arange(body.height), list(skipped))
    if grid.spacers is not None and body.width <= _NARROW:
        skipped |= {row: "a row of blanks" for row in empty - grid.spacers if row < kept.max(initial=0)}
    skipped |= dict.fromkeys(_more_headers(body, kept[:30].tolist()), UNITS)
    skipped |= dict.fromkeys(subtotals(body), "a total")
    bottom = [row for row in kept[-30:].tolist() if row not in skipped]
    last = [(row, cells) for row, cells in zip(bottom, _text(body, bottom), strict=True) if any(cells)]
    for (row, _), reason in zip(reversed(last), _footer(body, [cells for _, cells in last]), strict=False):
        skipped[row] = reason
    return skipped


def describe_skipped(lines: dict[int, str]) -> str:
    """One sentence that accounts for the lines, given by number with a reason."""
    parts = []
    for reason in dict.fromkeys(lines[line] for line in sorted(lines)):
        numbers = sorted(line for line in lines if lines[line] == reason)
        rest = and_more(len(numbers) - 6)
        parts.append(f"{'lines' if numbers[1:] else 'line'} {', '.join(map(str, numbers[:6]))}{rest} ({reason})")
    return f"Skipped {'; '.join(parts)}."
