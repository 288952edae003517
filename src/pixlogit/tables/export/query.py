"""One SQL query that scores a table named `items`. It is written only if SQLite agrees with the model."""

import math
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from pixlogit.core.task import Task
from pixlogit.support.arrays import Arrays, Floats
from pixlogit.support.errors import PixlogitError
from pixlogit.tables.encode.amount import Amount
from pixlogit.tables.encode.calendar import Calendar
from pixlogit.tables.encode.category import Category
from pixlogit.tables.encode.encoder import ColumnEncoder, TableEncoder, read_as
from pixlogit.tables.encode.graph import as_cells, sample_rows
from pixlogit.tables.encode.interaction import Axis
from pixlogit.tables.encode.parse import open_table, parse_table
from pixlogit.tables.export.scorecard import Line, Scorecard, scorecard
from pixlogit.tables.export.sql import Columns, Dialect, Step, case, dialect_named, number, total
from pixlogit.tables.export.sql_cells import UNREADABLE, amount, level
from pixlogit.tables.read.cells import as_text
from pixlogit.tables.read.spelling import name_key
from pixlogit.tables.scorer import TableScorer

MAX_GAP = 1e-6
_GAP = "\n      "
_MAX_COLUMNS = 1000
_MAX_CLASSES = 30


def checked_query(
    scorer: TableScorer, task: Task, fingerprint: str, checks: list[Any], dialect: str | None
) -> tuple[bytes, dict[str, float]]:
    """The query, and how many rows it was compared on with the largest gap. A dialect is checked by its SQLite twin."""
    sql = dialect_named(dialect)
    encoder = scorer.encoder
    encoder.refuse_words("A query")
    if len(encoder.columns) > _MAX_COLUMNS or len(task.classes) > _MAX_CLASSES:
        raise PixlogitError(
            f"A query can hold {_MAX_COLUMNS:,} columns and {_MAX_CLASSES} classes. Export it as .onnx."
        )
    if any(name_key(name) == "probability" for name in encoder.names):
        raise PixlogitError(
            "The query adds a column 'probability', and the model reads one. Rename it, and train again."
        )
    query = _query(scorer, task, fingerprint, sql)
    twin = query if dialect is None else _query(scorer, task, fingerprint, dialect_named("sqlite"))
    gaps: list[float] = []
    for check in [None, *checks]:
        for items, feeds in sample_rows(encoder, check):
            gaps += _gaps(scorer, task, twin, items, feeds)
    return query.encode(errors="backslashreplace"), {"items": len(gaps), "probability_gap": max(gaps)}


def _broken_line(x: str, knots: Sequence[float] | Floats, values: Floats) -> list[tuple[str, str]]:
    """Flat on either side. The last branch holds for every number."""
    branches = [(f"{x} <= {number(knots[0])}", number(values[0]))]
    for (low, high), (start, end) in zip(pairwise(knots), pairwise(values), strict=True):
        if high > low:
            slope = f" + ({x} - {number(low)}) * {number((end - start) / (high - low))}" if end != start else ""
            branches.append((f"{x} <= {number(high)}", number(start) + slope))
    return [*branches, (f"{x} IS NOT NULL", number(values[-1]))]


def _line(line: Line, x: str) -> str:
    branches = [(f"{x} = {number(value)}", number(score)) for value, score in line.apart.items()]
    if line.is_open:
        slope = np.diff(line.values)[0] / np.diff(line.knots)[0]
        branches.append((f"{x} IS NOT NULL", f"({x} - {number(line.knots[0])}) * {number(slope)}"))
    else:
        branches += _broken_line(x, line.knots, line.values)
    return case(branches, number(line.blank))


def _lookup(x: str, places: Sequence[int], values: Floats) -> str:
    return case([(str(place), number(value)) for place, value in zip(places, values, strict=True) if value], "0", x)


def _terms(card: Scorecard, encoder: TableEncoder, alias: dict[str, str]) -> Iterator[str]:
    def along(axis: Axis, values: Floats) -> str:
        column = encoder.by_name[axis.column]
        x = alias[axis.column]
        if not isinstance(column, Amount):
            return _lookup(x, axis.levels, values)
        return case(
            [*((f"{x} = {number(value)}", "0") for value in column.apart), *_broken_line(x, axis.knots, values)], "0"
        )

    yield number(card.intercept)
    yield from (_line(line, alias[line.column.name]) for line in card.lines)
    yield from (_lookup(alias[column.name], range(column.width), values) for column, values in card.levels)
    for column, cycles in card.calendars:
        day = f"FLOOR({alias[column.name]}) + 3"
        places = {"weekday": f"{day} - 7 * FLOOR(({day}) / 7)", "month": f"{alias[column.name]}_month - 1"}
        yield from (_lookup(places[cycle], range(len(values)), values) for cycle, values in cycles.items())
    for pair, grid in card.grids:
        yield from (
            f"{along(pair.down, unit)} * {along(pair.across, row)}"
            for unit, row in zip(np.eye(len(grid)), grid, strict=True)
        )


def _unfamiliar(column: ColumnEncoder, x: str) -> str:
    """As 1 or 0."""
    if isinstance(column, Category):
        return case([(f"{x} < 0", "1")], "0")
    branches = [(f"{x} IS NULL", str(int(column.blank_share == 0)))]
    if isinstance(column, Amount):
        branches += [(f"{x} = {number(value)}", "0") for value in column.apart]
        branches.append((f"{x} < {number(column.low)} OR {x} > {number(column.highest_familiar)}", "1"))
    return case(branches, "0")


def _steps(scorer: TableScorer, sql: Dialect) -> list[Step]:
    """From the user's row to its scores. The names are ones that no table of theirs has."""
    encoder = scorer.encoder
    used = [column for column in encoder.columns if column.width]
    alias = {column.name: f"pixlogit_x{place}" for place, column in enumerate(used)}
    texts: Columns = {}
    values: Columns = {}
    for place, column in enumerate(used):
        is_date = read_as(column) == "date"
        name = f"pixlogit_t{place}"
        text = f"COALESCE(TRIM({sql.cell(column.name, is_date)}), '')"
        texts[name] = sql.iso_date(text) if is_date else text
        values[alias[column.name]] = (
            level(sql, column, name) if isinstance(column, Category) else amount(sql, column, name)
        )
        if isinstance(column, Calendar):
            month = sql.as_number(f"SUBSTRING({name}, 6, 2)")
            values[f"{alias[column.name]}_month"] = case(
                [(f"{name} LIKE '____-0_%' OR {name} LIKE '____-1_%'", month)], "NULL"
            )
    unreadable = total(
        [
            case([(f"{alias[column.name]} >= {UNREADABLE}", "1")], "0")
            for column in used
            if not isinstance(column, Category)
        ]
    )
    scores = {
        f"pixlogit_z{output}": case(
            [(f"{unreadable} = 0", total([*_terms(scorecard(scorer, output), encoder, alias)], _GAP))], "NULL"
        )
        for output in range(len(scorer.calibration.intercept))
    }
    unfamiliar = total([_unfamiliar(column, alias[column.name]) for column in used])
    scores["pixlogit_unfamiliar"] = case([(f"{unreadable} + {unfamiliar} > 0", "1")], "0")
    return [("texts", texts), ("cells", values), ("scores", scores)]


def _exp(power: str) -> str:
    return f"EXP({case([(f'{power} < -500', '-500'), (f'{power} > 500', '500')], power)})"


def _answers(task: Task, sql: Dialect) -> Columns:
    labels = [sql.text(name) for name in task.classes]
    if task.threshold is not None:
        probability = f"1 / (1 + {_exp('-pixlogit_z0')})"
        is_yes = f"{probability} >= {number(task.threshold)}"
        label = case([(is_yes, labels[1]), ("pixlogit_z0 IS NOT NULL", labels[0])], "NULL")
    else:
        scores = [f"pixlogit_z{output}" for output in range(len(labels))]
        leads = [" AND ".join(f"{score} >= {other}" for other in scores if other != score) for score in scores]
        shares = [f"1 / ({total([_exp(f'{other} - {score}') for other in scores])})" for score in scores]
        probability = case([*zip(leads, shares, strict=True)], "NULL")
        label = case([*zip(leads, labels, strict=True)], "NULL")
    return {"probability": probability, "label": label, "unfamiliar": "pixlogit_unfamiliar > 0"}


def _query(scorer: TableScorer, task: Task, fingerprint: str, sql: Dialect) -> str:
    return (
        f"-- pixlogit model {fingerprint}. Numbers are plain (22.9% is 0.229), times are seconds or H:MM:SS,\n"
        "-- and dates are of a date type or YYYY-MM-DD. A row with any other amount gets no probability.\n"
        + sql.select(_steps(scorer, sql), _answers(task, sql))
    )


def _gaps(scorer: TableScorer, task: Task, query: str, items: Any, feeds: Arrays) -> Iterator[float]:
    encoder = scorer.encoder
    table = open_table(encoder, items)

    def in_a_database(column: ColumnEncoder, feed: NDArray[Any]) -> pl.Series:
        if isinstance(column, Category):
            return table.column(column.name).text.alias(column.name)
        return as_text(as_cells(column, feed)) if read_as(column) == "date" else pl.Series(column.name, feed.tolist())

    frame = pl.DataFrame(map(in_a_database, encoder.columns, feeds.values()))
    with closing(sqlite3.connect(":memory:")) as database:
        # Not every build of SQLite has these.
        database.create_function("EXP", 1, math.exp)
        database.create_function("FLOOR", 1, lambda x: x and float(math.floor(x)))
        database.execute(f"CREATE TABLE items ({', '.join(map(Dialect().name, frame.columns))})")
        database.executemany(f"INSERT INTO items VALUES ({', '.join('?' * frame.width)})", frame.rows())
        probabilities = [row[-3] for row in database.execute(query)]
    loaded = parse_table(encoder, table)
    log_odds = scorer.decision_function(loaded, np.arange(len(table))).log_odds
    for row, expected in enumerate(task.reported(task.probabilities(log_odds)).tolist()):
        probability = probabilities[row]
        if row in loaded.errors:
            continue
        if probability is None or not abs(probability - expected) <= MAX_GAP:
            raise PixlogitError(
                f"Nothing was written: on {loaded.names[row]}, the query gives {probability} "
                f"where the model gives {expected:.7f}."
            )
        yield abs(probability - expected)
