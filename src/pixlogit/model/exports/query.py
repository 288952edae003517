"""One SQL query that scores a table named `items`. It is written only if SQLite agrees with the model."""

import math
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from pixlogit.data.tables.cells import as_text
from pixlogit.data.tables.options import TableOptions
from pixlogit.data.tables.spelling import name_key
from pixlogit.encoders.tables.amount import Amount
from pixlogit.encoders.tables.calendar import Calendar
from pixlogit.encoders.tables.category import Category
from pixlogit.encoders.tables.encoder import Coded, TableEncoder, as_cells, read_as
from pixlogit.encoders.tables.pair import Axis
from pixlogit.model.calibration import probabilities
from pixlogit.model.classifier import Classifier
from pixlogit.model.exports.scorecard import Line, Scorecard, scorecard, table_encoder
from pixlogit.model.exports.sql import Columns, Dialect, Step, case, dialect_named, number, total
from pixlogit.model.exports.sql_cells import UNREADABLE, amount, level
from pixlogit.model.file import fingerprint
from pixlogit.support.arrays import Arrays, Floats
from pixlogit.support.errors import PixlogitError
from pixlogit.support.files import write_text
from pixlogit.support.parallel import Runtime

MOST_GAP = 1e-6
_GAP = "\n      "
_MOST_COLUMNS, _MOST_CLASSES = 1000, 30


def write_query(
    model: Classifier, path: Path, checks: list[Any], replace: bool, dialect: str | None = None
) -> dict[str, float]:
    """Returns how many items were compared, and the largest gap. Another dialect is checked by its SQLite twin."""
    sql = dialect_named(dialect)
    encoder = table_encoder(model, "A query")
    if len(encoder.columns) > _MOST_COLUMNS or len(model.classes) > _MOST_CLASSES:
        raise PixlogitError(
            f"A query can hold {_MOST_COLUMNS:,} columns and {_MOST_CLASSES} classes. Export it as .onnx."
        )
    if any(name_key(name) == "probability" for name in encoder.names):
        raise PixlogitError(
            "The query adds a column 'probability', and the model reads one. Rename it, and train again."
        )
    query = _query(model, encoder, sql)
    twin = query if dialect is None else _query(model, encoder, dialect_named("sqlite"))
    gaps = [
        gap
        for check in [None, *checks]
        for probe in encoder.probes(check)
        for gap in _gaps(model, encoder, twin, *probe)
    ]
    write_text(path, query, replace)
    return {"items": len(gaps), "probability_gap": max(gaps)}


def _broken_line(x: str, knots: Sequence[float] | Floats, values: Floats) -> list[tuple[str, str]]:
    """Flat on either side. The last branch holds for every number."""
    branches = [(f"{x} <= {number(knots[0])}", number(values[0]))]
    for (low, high), (start, end) in zip(pairwise(knots), pairwise(values), strict=True):
        if high > low:
            slope = f" + ({x} - {number(low)}) * {number((end - start) / (high - low))}" if end != start else ""
            branches.append((f"{x} <= {number(high)}", number(start) + slope))
    return [*branches, (f"{x} IS NOT NULL", number(values[-1]))]


def _line(line: Line, x: str) -> str:
    branches = [(f"{x} = {number(value)}", number(own)) for value, own in line.apart.items()]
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
        own, x = encoder.by_name[axis.column], alias[axis.column]
        if not isinstance(own, Amount):
            return _lookup(x, axis.levels, values)
        return case(
            [*((f"{x} = {number(value)}", "0") for value in own.apart), *_broken_line(x, axis.knots, values)], "0"
        )

    yield number(card.intercept)
    yield from (_line(line, alias[line.column.name]) for line in card.lines)
    yield from (_lookup(alias[own.name], range(own.width), values) for own, values in card.levels)
    for own, cycles in card.calendars:
        day = f"FLOOR({alias[own.name]}) + 3"
        places = {"weekday": f"{day} - 7 * FLOOR(({day}) / 7)", "month": f"{alias[own.name]}_month - 1"}
        yield from (_lookup(places[cycle], range(len(values)), values) for cycle, values in cycles.items())
    for pair, grid in card.grids:
        yield from (
            f"{along(pair.down, unit)} * {along(pair.across, row)}"
            for unit, row in zip(np.eye(len(grid)), grid, strict=True)
        )


def _unfamiliar(own: Coded, x: str) -> str:
    """As 1 or 0."""
    if isinstance(own, Category):
        return case([(f"{x} < 0", "1")], "0")
    branches = [(f"{x} IS NULL", str(int(own.blank_share == 0)))]
    if isinstance(own, Amount):
        branches += [(f"{x} = {number(value)}", "0") for value in own.apart]
        branches.append((f"{x} < {number(own.low)} OR {x} > {number(own.highest_familiar)}", "1"))
    return case(branches, "0")


def _steps(model: Classifier, encoder: TableEncoder, sql: Dialect) -> list[Step]:
    """From the user's row to its scores. The names are ones that no table of theirs has."""
    used = [own for own in encoder.columns if own.width]
    alias = {own.name: f"pixlogit_x{place}" for place, own in enumerate(used)}
    texts: Columns = {}
    values: Columns = {}
    for place, own in enumerate(used):
        is_date = read_as(own) == "date"
        name = f"pixlogit_t{place}"
        text = f"COALESCE(TRIM({sql.cell(own.name, is_date)}), '')"
        texts[name] = sql.iso_date(text) if is_date else text
        values[alias[own.name]] = level(sql, own, name) if isinstance(own, Category) else amount(sql, own, name)
        if isinstance(own, Calendar):
            month = sql.as_number(f"SUBSTRING({name}, 6, 2)")
            values[f"{alias[own.name]}_month"] = case(
                [(f"{name} LIKE '____-0_%' OR {name} LIKE '____-1_%'", month)], "NULL"
            )
    unreadable = total(
        [case([(f"{alias[own.name]} >= {UNREADABLE}", "1")], "0") for own in used if not isinstance(own, Category)]
    )
    scores = {
        f"pixlogit_z{output}": case(
            [(f"{unreadable} = 0", total([*_terms(scorecard(model, output), encoder, alias)], _GAP))], "NULL"
        )
        for output in range(len(model.calibration.intercept))
    }
    unfamiliar = total([_unfamiliar(own, alias[own.name]) for own in used])
    scores["pixlogit_unfamiliar"] = case([(f"{unreadable} + {unfamiliar} > 0", "1")], "0")
    return [("texts", texts), ("cells", values), ("scores", scores)]


def _exp(power: str) -> str:
    return f"EXP({case([(f'{power} < -500', '-500'), (f'{power} > 500', '500')], power)})"


def _answers(model: Classifier, sql: Dialect) -> Columns:
    labels = [sql.text(name) for name in model.classes]
    if model.is_binary:
        probability = f"1 / (1 + {_exp('-pixlogit_z0')})"
        is_yes = f"{probability} >= {number(model.threshold or 0)}"
        label = case([(is_yes, labels[1]), ("pixlogit_z0 IS NOT NULL", labels[0])], "NULL")
    else:
        scores = [f"pixlogit_z{output}" for output in range(len(labels))]
        leads = [" AND ".join(f"{own} >= {other}" for other in scores if other != own) for own in scores]
        shares = [f"1 / ({total([_exp(f'{other} - {own}') for other in scores])})" for own in scores]
        probability = case([*zip(leads, shares, strict=True)], "NULL")
        label = case([*zip(leads, labels, strict=True)], "NULL")
    return {"probability": probability, "label": label, "unfamiliar": "pixlogit_unfamiliar > 0"}


def _query(model: Classifier, encoder: TableEncoder, sql: Dialect) -> str:
    return (
        f"-- pixlogit model {fingerprint(model)}. Numbers are plain (22.9% is 0.229), times are seconds or H:MM:SS,\n"
        "-- and dates are of a date type or YYYY-MM-DD. A row with any other amount gets no probability.\n"
        + sql.select(_steps(model, encoder, sql), _answers(model, sql))
    )


def _gaps(model: Classifier, encoder: TableEncoder, query: str, items: Any, feeds: Arrays) -> Iterator[float]:
    table = encoder.open(items)

    def in_a_database(own: Coded, feed: NDArray[Any]) -> pl.Series:
        if isinstance(own, Category):
            return table.column(own.name).text.alias(own.name)
        return as_text(as_cells(own, feed)) if read_as(own) == "date" else pl.Series(own.name, feed.tolist())

    frame = pl.DataFrame(map(in_a_database, encoder.columns, feeds.values()))
    with closing(sqlite3.connect(":memory:")) as database:
        # Not every build of SQLite has these.
        database.create_function("EXP", 1, math.exp)
        database.create_function("FLOOR", 1, lambda x: x and float(math.floor(x)))
        database.execute(f"CREATE TABLE items ({', '.join(map(Dialect().name, frame.columns))})")
        database.executemany(f"INSERT INTO items VALUES ({', '.join('?' * frame.width)})", frame.rows())
        answers = iter([row[-3:] for row in database.execute(query)])
    for pool in encoder.read(items, TableOptions(), Runtime()):
        proba = probabilities(model.scores(encoder.transform(pool, np.arange(len(pool.names)))))
        for row, (expected, (probability, *_)) in enumerate(zip(model.headline(proba).tolist(), answers, strict=False)):
            if row in pool.errors:
                continue
            if probability is None or not abs(probability - expected) <= MOST_GAP:
                raise PixlogitError(
                    f"Nothing was written: on {pool.names[row]}, the query gives {probability} "
                    f"where the model gives {expected:.7f}."
                )
            yield abs(probability - expected)
