"""A scorecard as a workbook: points for each range and level, and live formulas that score pasted rows.

Every name and level is written as text into a cell, and formulas only point at those cells.
"""

import io
import math
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

from xlsxwriter import Workbook
from xlsxwriter.utility import xl_col_to_name, xl_range_abs

from pixlogit.core.task import Task
from pixlogit.core.yes_no import SPELLINGS
from pixlogit.support.arrays import Floats
from pixlogit.support.errors import PixlogitError
from pixlogit.tables.encode.amount import Amount
from pixlogit.tables.encode.calendar import Calendar
from pixlogit.tables.encode.category import Category
from pixlogit.tables.encode.encoder import ColumnEncoder, TableEncoder, read_as
from pixlogit.tables.encode.interaction import Axis, Interaction
from pixlogit.tables.export.scorecard import Line, Scorecard, scorecard
from pixlogit.tables.read.dates import CYCLES
from pixlogit.tables.read.missing import MISSING, MISSING_AMONG_AMOUNTS
from pixlogit.tables.scorer import TableScorer

ROWS = 1000
POINTS = 20 / math.log(2)  # for one of log-odds: as is usual, 20 more double the odds
_MAX_COLUMNS = 200
_MAX_LEVELS = 5000
_PASTED = "Score!$E${}:$ALZ${}"
_AS_IN_A_SHEET = {"number": (1, 0), "date": (1, 25_569), "time": (1 / 86_400, 0)}  # a factor, and what is then added


def scorecard_workbook(scorer: TableScorer, task: Task, fingerprint: str) -> bytes:
    encoder = scorer.encoder
    encoder.refuse_words("A scorecard")
    if task.positive is None:
        raise PixlogitError(
            "A scorecard's points are for a yes against a no. Train with --positive, or export as .sql or .onnx."
        )
    if len(encoder.columns) > _MAX_COLUMNS or encoder.width > _MAX_LEVELS:
        raise PixlogitError(
            f"A scorecard can hold {_MAX_COLUMNS} columns and {_MAX_LEVELS:,} levels. Export it as .sql or .onnx."
        )
    file = io.BytesIO()
    with Workbook(file, {"in_memory": True}) as book:
        _Writer(book, encoder).write(scorecard(scorer, 0), task, fingerprint)
    return file.getvalue()


def _array(values: Sequence[float], mark: str) -> str:
    return "{" + mark.join(f"{value:.17G}" for value in values) + "}"


def _in_sheet(column: ColumnEncoder, value: Any) -> Any:
    factor, added = _AS_IN_A_SHEET[read_as(column)]
    return value * factor + added


class _Writer:
    """In a formula for the sheet Terms, `@` stands for the row's number."""

    def __init__(self, book: Workbook, encoder: TableEncoder) -> None:
        self._encoder = encoder
        self._card, self._score, self._terms = map(book.add_worksheet, ("Scorecard", "Score", "Terms"))
        self._spellings = book.add_worksheet("Spellings")
        self._spellings.hide()
        self._spelling_row = 0
        self._level_names: dict[str, str] = {}  # where each category's are
        styles = {"date": "yyyy-mm-dd", "time": "[h]:mm:ss", "percent": "0.0%", "points": "0.0", "number": "General"}
        self._styles = {
            name: book.add_format({"num_format": style, "align": "right"}) for name, style in styles.items()
        }
        self._bold = book.add_format({"bold": True})
        self._row = 0
        self._used = [column for column in encoder.columns if column.width]
        # Terms has each column's cell, cleaned, and then the points.
        self._cell = {column.name: f"{xl_col_to_name(place)}@" for place, column in enumerate(self._used)}

    def _put(self, cells: Sequence[Any], styles: Sequence[Any] = ()) -> None:
        for place, cell in enumerate(cells):
            style = styles[place] if place < len(styles) else None
            if cell is not None:
                (self._card.write_string if isinstance(cell, str) else self._card.write_number)(
                    self._row, place, cell, style
                )
        self._row += 1

    def _title(self, *cells: str) -> None:
        self._row += 1
        self._put(cells, [self._bold] * len(cells))

    def _last(self, rows: int, first: int, last: int | None = None) -> str:
        """Some columns of the rows that were just written."""
        return "Scorecard!" + xl_range_abs(self._row - rows, first, self._row - 1, first if last is None else last)

    def _style(self, column: ColumnEncoder) -> Any:
        return self._styles["percent" if isinstance(column, Amount) and column.notation.percent else read_as(column)]

    def _points(self, label: Any, log_odds: float, style: Any = None) -> str:
        self._put([label, None, POINTS * log_odds], [style, None, self._styles["points"]])
        return self._last(1, 2)

    def _line(self, line: Line) -> str:
        column = line.column
        x = self._cell[line.column.name]
        points = self._styles["points"]
        knots = _in_sheet(column, line.knots)
        values = POINTS * line.values
        style = self._style(column)
        if line.is_open or knots[0] == knots[-1]:
            self._title(column.name, "", "Points", "And for each 1 more")
            self._put(
                [knots[0], None, values[0], (values[1] - values[0]) / (knots[1] - knots[0] or 1)], [style, None, points]
            )
            formula = f"{self._last(1, 2)}+({x}-{self._last(1, 0)})*{self._last(1, 3)}"
        else:
            self._title(f"{column.name}, from", "to", "Points at the start", "And for each 1 more")
            for (low, high), (start, end) in zip(pairwise(knots), pairwise(values), strict=True):
                self._put([low, high, start, (end - start) / (high - low)], [style, style, points])
            starts, ends, first, slopes = (self._last(len(knots) - 1, place) for place in range(4))
            within = f"MEDIAN({x},MIN({starts}),MAX({ends}))"
            start = f"LOOKUP({within},{starts})"
            slope = f"LOOKUP({within},{starts},{slopes})"
            formula = f"LOOKUP({within},{starts},{first})+({within}-{start})*{slope}"
        for value, log_odds in line.apart.items():
            points_cell = self._points(_in_sheet(column, value), log_odds, style)
            formula = f"IF({x}={self._last(1, 0)},{points_cell},{formula})"
        return f'IF({x}="",{self._points("blank", line.blank)},{formula})'

    def _matches(self, column: Category, names: str) -> str:
        x = self._cell[column.name]
        return f'EXACT({names}&"",{x})'

    def _levels(self, column: Category, values: Floats) -> str:
        self._title(column.name, "", "Points")
        for level, value in zip(column.levels, values, strict=True):
            self._put(
                [level or None, None if level else "(blank)", POINTS * value], [None, None, self._styles["points"]]
            )
        self._level_names[column.name] = self._last(column.width, 0)
        return f"SUMPRODUCT({self._matches(column, self._last(column.width, 0))}*{self._last(column.width, 2)})"

    def _calendar(self, column: Calendar, cycle: str, values: Floats) -> str:
        self._title(f"{column.name}: {cycle}", "", "Points")
        for name, value in zip(CYCLES[cycle].names, values, strict=True):
            self._points(name, value)
        x = self._cell[column.name]
        place = f"WEEKDAY({x},2)" if cycle == "weekday" else f"MONTH({x})"
        return f'IF({x}="",0,INDEX({self._last(len(values), 2)},{place}))'

    def _ticks(self, axis: Axis) -> tuple[list[Any], Any]:
        column = self._encoder.by_name[axis.column]
        if isinstance(column, Category):
            return [column.levels[index] or None for index in axis.levels], self._bold
        return [_in_sheet(column, knot) for knot in axis.knots], self._style(column)

    def _weights(self, axis: Axis, ticks: str, mark: str) -> tuple[str, list[str]]:
        """An array of how much each row or column of a grid counts, and the conditions under which none does."""
        column = self._encoder.by_name[axis.column]
        x = self._cell[axis.column]
        if not isinstance(column, Amount):
            return self._matches(column, ticks), []  # type: ignore[arg-type]
        knots = self._ticks(axis)[0]
        within = f"MEDIAN({x},MIN({ticks}),MAX({ticks}))"
        low = _array([knots[0] - 1, *knots[:-1]], mark)
        high = _array([*knots[1:], knots[-1] + 1], mark)
        rising = f"({within}>{low})*({within}<{ticks})*({within}-{low})/({ticks}-{low})"
        falling = f"({within}>={ticks})*({within}<{high})*({high}-{within})/({high}-{ticks})"
        return f"({rising}+{falling})", [f'{x}=""', *(f"{x}={_in_sheet(column, value):.17G}" for value in column.apart)]

    def _grid(self, pair: Interaction, grid: Floats) -> str:
        self._title(
            f"{pair.down.column} (down) with {pair.across.column} (across): points, and in between in proportion"
        )
        (down, down_style), (across, across_style) = map(self._ticks, pair.axes)
        self._put([None, *across], [across_style] * (1 + len(across)))
        columns, unless = self._weights(pair.across, self._last(1, 1, len(across)), ",")
        for tick, values in zip(down, POINTS * grid, strict=True):
            self._put([tick, *values], [down_style, *[self._styles["points"]] * len(across)])
        rows, nor = self._weights(pair.down, self._last(len(down), 0), ";")
        total = f"SUMPRODUCT({self._last(len(down), 1, len(across))}*{rows}*{columns})"
        return f"IF(OR({','.join(unless + nor)}),0,{total})" if unless or nor else total

    def _formulas(self, card: Scorecard) -> Iterator[tuple[str, str]]:
        yield from ((line.column.name, self._line(line)) for line in card.lines)
        yield from ((column.name, self._levels(column, values)) for column, values in card.levels)
        for column, cycles in card.calendars:
            yield from (
                (f"{column.name}: {cycle}", self._calendar(column, cycle, values)) for cycle, values in cycles.items()
            )
        yield from ((pair.name, self._grid(pair, grid)) for pair, grid in card.grids)

    def _respelled(self, text: str, spellings: dict[str, Any], by_case: bool, otherwise: str) -> str:
        """What the text stands for, by a list on the hidden sheet."""
        pairs = spellings if by_case else {spelling.lower(): value for spelling, value in spellings.items()}
        first = self._spelling_row
        for spelling, value in pairs.items():
            self._spellings.write_string(self._spelling_row, 0, f"|{spelling}")  # so that no cell is empty
            (self._spellings.write_string if isinstance(value, str) else self._spellings.write_number)(
                self._spelling_row, 1, value
            )
            self._spelling_row += 1
        known = f"Spellings!{xl_range_abs(first, 0, self._spelling_row - 1, 0)}"
        values = f"Spellings!{xl_range_abs(first, 1, self._spelling_row - 1, 1)}"
        compared = text if by_case else f"LOWER({text})"
        row = f'SUMPRODUCT(EXACT({known},"|"&{compared})*(ROW({known})-{first}))'
        return f'IF({row}=0,{otherwise},IF(INDEX({values},{row})="","",INDEX({values},{row})))'

    def _cleaned(self, column: ColumnEncoder, place: int) -> str:
        """The pasted cell under this column's name: empty for a blank, and an error for text among numbers."""
        cell = f"INDEX({_PASTED.format('@', '@')},1,{xl_col_to_name(place)}${ROWS + 3})"
        # A spreadsheet would write TRUE in its own language.
        text = f'IF(ISLOGICAL({cell}),IF({cell},"true","false"),TRIM({cell}&""))'
        if isinstance(column, Category):
            levels = {spelling: column.levels[index] for spelling, index in column.spellings().items()}
            otherwise = '"filled in"' if column.kind == "presence" else text
            return self._respelled(text, dict.fromkeys(MISSING, "") | levels, column.has_cased_levels, otherwise)
        answers = {word: int(answer) for word, answer in SPELLINGS.items()} if column.notation.yes_no else {}
        value = f"IF(ISNUMBER({cell}),{cell},VALUE({cell}))"
        return self._respelled(text, dict.fromkeys(MISSING_AMONG_AMOUNTS, "") | answers, False, value)

    def _is_unfamiliar(self, column: ColumnEncoder) -> str:
        x = self._cell[column.name]
        if isinstance(column, Category):
            return f"SUMPRODUCT(--{self._matches(column, self._level_names[column.name])})=0"
        beyond = "FALSE"
        if isinstance(column, Amount):
            low = f"{_in_sheet(column, column.low):.17G}"
            high = f"{_in_sheet(column, column.highest_familiar):.17G}"
            others = "".join(f",{x}<>{_in_sheet(column, value):.17G}" for value in column.apart)
            beyond = f"AND(OR({x}<{low},{x}>{high}){others})"
        return f'IF({x}="",{str(column.blank_share == 0).upper()},{beyond})'

    def write(self, card: Scorecard, task: Task, fingerprint: str) -> None:
        base = self._write_introduction(card, task, fingerprint)
        cells = [(column.name, self._cleaned(column, place)) for place, column in enumerate(self._used)]
        points = [(f"Points: {name}", formula) for name, formula in self._formulas(card)]
        flags = [(f"Unfamiliar: {column.name}", f"IF({self._is_unfamiliar(column)},1,0)") for column in self._used]
        self._write_terms(cells + points + flags)
        first_flag = len(cells) + len(points)
        self._write_score(base, _in_terms(len(cells), len(points)), _in_terms(first_flag, len(flags)))
        last_column = first_flag + len(flags) + 12
        self._card.set_column(0, 0, 34)
        self._card.set_column(1, last_column, 19)
        self._score.set_column(0, last_column, 19)
        self._terms.set_column(0, last_column, 19)

    def _write_introduction(self, card: Scorecard, task: Task, fingerprint: str) -> str:
        """Returns the cell with the points that every row starts with."""
        self._put([f"Scorecard of the pixlogit model {fingerprint}"], [self._bold])
        self._put(
            ["Add up a row's points. At 0 the odds are even, and 20 more double them. A new level has none, and a"]
        )
        self._put(
            [f"number beyond the ranges counts as their end. Paste up to {ROWS:,} rows, with a header, at E1 of Score."]
        )
        self._row += 1
        self._put(["Yes is", None, task.positive])
        self._put(["No is", None, task.negative])
        self._put(["Yes from a probability of", None, task.threshold])
        return self._points("Every row starts with", card.intercept)

    def _write_terms(self, formulas: list[tuple[str, str]]) -> None:
        terms = self._terms
        for place, (name, formula) in enumerate(formulas):
            terms.write_string(0, place, name, self._bold)
            for row in range(2, ROWS + 2):
                _formula(terms, row, place, f'IF(COUNTA({_PASTED.format("@", "@")})=0,"",{formula})')
        terms.write_string(ROWS + 1, 0, "Where each column is among those pasted:", self._bold)
        for place in range(len(self._used)):
            found = f"EXACT(LOWER(TRIM({_PASTED.format(1, 1)})),LOWER({xl_col_to_name(place)}1))"
            _formula(terms, ROWS + 3, place, f"MATCH(1,INDEX(--{found},0),0)", array=True)

    def _write_score(self, base: str, points: str, flags: str) -> None:
        score = self._score
        score.write_row(0, 0, ["probability", "label", "points", "unfamiliar"], self._bold)
        for place, column in enumerate(self._used):
            score.write_string(0, 4 + place, column.name, self._bold)
        for row in range(2, ROWS + 2):
            _formula(score, row, 0, 'IF(C@="","",1/(1+2^MEDIAN(-C@/20,-900,900)))')
            _formula(score, row, 1, 'IF(C@="","",IF(A@>=Scorecard!$C$7,Scorecard!$C$5,Scorecard!$C$6))')
            _formula(score, row, 2, f'IF(COUNTA(E@:ALZ@)=0,"",{base}+SUM({points}))')
            _formula(score, row, 3, f'IF(C@="","",SUM({flags})>0)')
        score.freeze_panes(1, 0)


def _formula(sheet: Any, row: int, place: int, formula: str, array: bool = False) -> None:
    """Without a stored result, so that every program computes it."""
    formula = "=" + formula.replace("@", str(row))
    if array:
        sheet.write_array_formula(row - 1, place, row - 1, place, formula, None, "")
    else:
        sheet.write_formula(row - 1, place, formula, None, "")


def _in_terms(first: int, count: int) -> str:
    """Some columns of the present row of the sheet Terms."""
    return f"Terms!{xl_col_to_name(first)}@:{xl_col_to_name(first + count - 1)}@"
