"""A scorecard as a workbook: points for each range and level, and live formulas that score pasted rows.

Every name and level is written as text into a cell, and formulas only point at those cells.
"""

import io
import math
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

from xlsxwriter import Workbook
from xlsxwriter.utility import xl_col_to_name, xl_range_abs

from pixlogit.data.tables.dates import CYCLES
from pixlogit.data.tables.missing import MISSING, MISSING_AMONG_AMOUNTS
from pixlogit.data.yes_no import SPELLINGS
from pixlogit.encoders.tables.amount import Amount
from pixlogit.encoders.tables.calendar import Calendar
from pixlogit.encoders.tables.category import Category
from pixlogit.encoders.tables.encoder import Coded, TableEncoder, read_as
from pixlogit.encoders.tables.pair import Axis, ColumnPair
from pixlogit.model.classifier import Classifier
from pixlogit.model.exports.scorecard import Line, Scorecard, scorecard, table_encoder
from pixlogit.model.file import fingerprint
from pixlogit.support.arrays import Floats
from pixlogit.support.errors import PixlogitError
from pixlogit.support.files import write_bytes

ROWS = 1000
POINTS = 20 / math.log(2)  # for one of log-odds: as is usual, 20 more double the odds
_MOST_COLUMNS, _MOST_LEVELS = 200, 5000
_PASTED = "Score!$E${}:$ALZ${}"
_AS_IN_A_SHEET = {"number": (1, 0), "date": (1, 25_569), "time": (1 / 86_400, 0)}  # a factor, and what is then added


def write_workbook(model: Classifier, path: Path, checks: list[Any], replace: bool) -> dict[str, float]:
    encoder = table_encoder(model, "A scorecard")
    if not model.is_binary:
        raise PixlogitError(
            "A scorecard's points are for a yes against a no. Train with --positive, or export as .sql or .onnx."
        )
    if len(encoder.columns) > _MOST_COLUMNS or encoder.width > _MOST_LEVELS:
        raise PixlogitError(
            f"A scorecard can hold {_MOST_COLUMNS} columns and {_MOST_LEVELS:,} levels. Export it as .sql or .onnx."
        )
    if checks:
        raise PixlogitError(
            "A workbook's formulas are run by the spreadsheet, so it cannot be checked on a table here."
        )
    file = io.BytesIO()
    with Workbook(file, {"in_memory": True}) as book:
        _Writer(book, model, encoder).write(scorecard(model, 0))
    write_bytes(path, file.getvalue(), replace)
    return {"items": 0}


def _array(values: Sequence[float], mark: str) -> str:
    return "{" + mark.join(f"{value:.17G}" for value in values) + "}"


def _in_sheet(own: Coded, value: Any) -> Any:
    factor, added = _AS_IN_A_SHEET[read_as(own)]
    return value * factor + added


class _Writer:
    """In a formula for the sheet Terms, `@` stands for the row's number."""

    def __init__(self, book: Workbook, model: Classifier, encoder: TableEncoder) -> None:
        self._model, self._encoder = model, encoder
        self._card, self._score, self._terms = map(book.add_worksheet, ("Scorecard", "Score", "Terms"))
        self._spellings = book.add_worksheet("Spellings")
        self._spellings.hide()
        self._spelling_row = 0
        self._level_names: dict[str, str] = {}  # where each category's are
        styles = {"date": "yyyy-mm-dd", "time": "[h]:mm:ss", "percent": "0.0%", "points": "0.0", "number": "General"}
        self._styles = {
            name: book.add_format({"num_format": style, "align": "right"}) for name, style in styles.items()
        }
        self._bold, self._row = book.add_format({"bold": True}), 0
        self._used = [own for own in encoder.columns if own.width]
        # Terms has each column's cell, cleaned, and then the points.
        self._cell = {own.name: f"{xl_col_to_name(place)}@" for place, own in enumerate(self._used)}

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

    def _style(self, own: Coded) -> Any:
        return self._styles["percent" if isinstance(own, Amount) and own.notation.percent else read_as(own)]

    def _points(self, label: Any, log_odds: float, style: Any = None) -> str:
        self._put([label, None, POINTS * log_odds], [style, None, self._styles["points"]])
        return self._last(1, 2)

    def _line(self, line: Line) -> str:
        own, x, points = line.column, self._cell[line.column.name], self._styles["points"]
        knots, values, style = _in_sheet(own, line.knots), POINTS * line.values, self._style(own)
        if line.is_open or knots[0] == knots[-1]:
            self._title(own.name, "", "Points", "And for each 1 more")
            self._put(
                [knots[0], None, values[0], (values[1] - values[0]) / (knots[1] - knots[0] or 1)], [style, None, points]
            )
            formula = f"{self._last(1, 2)}+({x}-{self._last(1, 0)})*{self._last(1, 3)}"
        else:
            self._title(f"{own.name}, from", "to", "Points at the start", "And for each 1 more")
            for (low, high), (start, end) in zip(pairwise(knots), pairwise(values), strict=True):
                self._put([low, high, start, (end - start) / (high - low)], [style, style, points])
            starts, ends, first, slopes = (self._last(len(knots) - 1, place) for place in range(4))
            within = f"MEDIAN({x},MIN({starts}),MAX({ends}))"
            start, slope = f"LOOKUP({within},{starts})", f"LOOKUP({within},{starts},{slopes})"
            formula = f"LOOKUP({within},{starts},{first})+({within}-{start})*{slope}"
        for value, log_odds in line.apart.items():
            points_cell = self._points(_in_sheet(own, value), log_odds, style)
            formula = f"IF({x}={self._last(1, 0)},{points_cell},{formula})"
        return f'IF({x}="",{self._points("blank", line.blank)},{formula})'

    def _matches(self, own: Category, names: str) -> str:
        x = self._cell[own.name]
        return f'EXACT({names}&"",{x})'

    def _levels(self, own: Category, values: Floats) -> str:
        self._title(own.name, "", "Points")
        for level, value in zip(own.levels, values, strict=True):
            self._put(
                [level or None, None if level else "(blank)", POINTS * value], [None, None, self._styles["points"]]
            )
        self._level_names[own.name] = self._last(own.width, 0)
        return f"SUMPRODUCT({self._matches(own, self._last(own.width, 0))}*{self._last(own.width, 2)})"

    def _calendar(self, own: Calendar, cycle: str, values: Floats) -> str:
        self._title(f"{own.name}: {cycle}", "", "Points")
        for name, value in zip(CYCLES[cycle].names, values, strict=True):
            self._points(name, value)
        x = self._cell[own.name]
        place = f"WEEKDAY({x},2)" if cycle == "weekday" else f"MONTH({x})"
        return f'IF({x}="",0,INDEX({self._last(len(values), 2)},{place}))'

    def _ticks(self, axis: Axis) -> tuple[list[Any], Any]:
        own = self._encoder.by_name[axis.column]
        if isinstance(own, Category):
            return [own.levels[at] or None for at in axis.levels], self._bold
        return [_in_sheet(own, knot) for knot in axis.knots], self._style(own)

    def _weights(self, axis: Axis, ticks: str, mark: str) -> tuple[str, list[str]]:
        """An array of how much each row or column of a grid counts, and the conditions under which none does."""
        own, x = self._encoder.by_name[axis.column], self._cell[axis.column]
        if not isinstance(own, Amount):
            return self._matches(own, ticks), []  # type: ignore[arg-type]
        knots, within = self._ticks(axis)[0], f"MEDIAN({x},MIN({ticks}),MAX({ticks}))"
        low, high = _array([knots[0] - 1, *knots[:-1]], mark), _array([*knots[1:], knots[-1] + 1], mark)
        rising = f"({within}>{low})*({within}<{ticks})*({within}-{low})/({ticks}-{low})"
        falling = f"({within}>={ticks})*({within}<{high})*({high}-{within})/({high}-{ticks})"
        return f"({rising}+{falling})", [f'{x}=""', *(f"{x}={_in_sheet(own, value):.17G}" for value in own.apart)]

    def _grid(self, pair: ColumnPair, grid: Floats) -> str:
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
        yield from ((own.name, self._levels(own, values)) for own, values in card.levels)
        for own, cycles in card.calendars:
            yield from (
                (f"{own.name}: {cycle}", self._calendar(own, cycle, values)) for cycle, values in cycles.items()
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
        known, values = (f"Spellings!{xl_range_abs(first, at, self._spelling_row - 1, at)}" for at in (0, 1))
        compared = text if by_case else f"LOWER({text})"
        row = f'SUMPRODUCT(EXACT({known},"|"&{compared})*(ROW({known})-{first}))'
        return f'IF({row}=0,{otherwise},IF(INDEX({values},{row})="","",INDEX({values},{row})))'

    def _cleaned(self, own: Coded, place: int) -> str:
        """The pasted cell under this column's name: empty for a blank, and an error for text among numbers."""
        cell = f"INDEX({_PASTED.format('@', '@')},1,{xl_col_to_name(place)}${ROWS + 3})"
        # A spreadsheet would write TRUE in its own language.
        text = f'IF(ISLOGICAL({cell}),IF({cell},"true","false"),TRIM({cell}&""))'
        if isinstance(own, Category):
            levels = {spelling: own.levels[at] for spelling, at in own.spellings().items()}
            otherwise = '"filled in"' if own.kind == "presence" else text
            return self._respelled(text, dict.fromkeys(MISSING, "") | levels, own.has_cased_levels, otherwise)
        answers = {word: int(answer) for word, answer in SPELLINGS.items()} if own.notation.yes_no else {}
        value = f"IF(ISNUMBER({cell}),{cell},VALUE({cell}))"
        return self._respelled(text, dict.fromkeys(MISSING_AMONG_AMOUNTS, "") | answers, False, value)

    def _is_unfamiliar(self, own: Coded) -> str:
        x = self._cell[own.name]
        if isinstance(own, Category):
            return f"SUMPRODUCT(--{self._matches(own, self._level_names[own.name])})=0"
        beyond = "FALSE"
        if isinstance(own, Amount):
            low, high = (f"{_in_sheet(own, value):.17G}" for value in (own.low, own.highest_familiar))
            others = "".join(f",{x}<>{_in_sheet(own, value):.17G}" for value in own.apart)
            beyond = f"AND(OR({x}<{low},{x}>{high}){others})"
        return f'IF({x}="",{str(own.blank_share == 0).upper()},{beyond})'

    def write(self, card: Scorecard) -> None:
        model, score, terms = self._model, self._score, self._terms
        self._put([f"Scorecard of the pixlogit model {fingerprint(model)}"], [self._bold])
        self._put(
            ["Add up a row's points. At 0 the odds are even, and 20 more double them. A new level has none, and a"]
        )
        self._put(
            [f"number beyond the ranges counts as their end. Paste up to {ROWS:,} rows, with a header, at E1 of Score."]
        )
        self._row += 1
        self._put(["Yes is", None, model.classes[1]])
        self._put(["No is", None, model.classes[0]])
        self._put(["Yes from a probability of", None, model.threshold])
        base = self._points("Every row starts with", card.intercept)
        columns = [(own.name, self._cleaned(own, place)) for place, own in enumerate(self._used)]
        points = [(f"Points: {name}", formula) for name, formula in self._formulas(card)]

        flags = [(f"Unfamiliar: {own.name}", f"IF({self._is_unfamiliar(own)},1,0)") for own in self._used]
        for place, (name, formula) in enumerate(columns + points + flags):
            terms.write_string(0, place, name, self._bold)
            for row in range(2, ROWS + 2):
                _formula(terms, row, place, f'IF(COUNTA({_PASTED.format("@", "@")})=0,"",{formula})')
        terms.write_string(ROWS + 1, 0, "Where each column is among those pasted:", self._bold)
        for place, own in enumerate(self._used):
            found = f"EXACT(LOWER(TRIM({_PASTED.format(1, 1)})),LOWER({xl_col_to_name(place)}1))"
            _formula(terms, ROWS + 3, place, f"MATCH(1,INDEX(--{found},0),0)", array=True)
            score.write_string(0, 4 + place, own.name, self._bold)
        score.write_row(0, 0, ["probability", "label", "points", "unfamiliar"], self._bold)
        first_flag = len(columns) + len(points)
        own_flags = f"Terms!{xl_col_to_name(first_flag)}@:{xl_col_to_name(first_flag + len(flags) - 1)}@"
        own_points = f"Terms!{xl_col_to_name(len(columns))}@:{xl_col_to_name(len(columns) + len(points) - 1)}@"
        for row in range(2, ROWS + 2):
            _formula(score, row, 0, 'IF(C@="","",1/(1+2^MEDIAN(-C@/20,-900,900)))')
            _formula(score, row, 1, 'IF(C@="","",IF(A@>=Scorecard!$C$7,Scorecard!$C$5,Scorecard!$C$6))')
            _formula(score, row, 2, f'IF(COUNTA(E@:ALZ@)=0,"",{base}+SUM({own_points}))')
            _formula(score, row, 3, f'IF(C@="","",SUM({own_flags})>0)')
        self._card.set_column(0, 0, 34)
        for sheet in (self._card, score, terms):
            sheet.set_column(1 if sheet is self._card else 0, first_flag + len(flags) + 12, 19)
        score.freeze_panes(1, 0)


def _formula(sheet: Any, row: int, place: int, formula: str, array: bool = False) -> None:
    """Without a stored result, so that every program computes it."""
    formula = "=" + formula.replace("@", str(row))
    if array:
        sheet.write_array_formula(row - 1, place, row - 1, place, formula, None, "")
    else:
        sheet.write_formula(row - 1, place, formula, None, "")
