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

from pixlogit.data.tables.cells import as_text
from pixlogit.data.tables.options import TableOptions
from pixlogit.data.tables.spelling import BLANKS_AMONG_AMOUNTS, name_key
from pixlogit.encoders.tables.amount import Amount
from pixlogit.encoders.tables.category import Category
from pixlogit.encoders.tables.encoder import Coded, TableEncoder, as_cells, read_as
from pixlogit.encoders.tables.pair import Axis
from pixlogit.model.calibration import probabilities
from pixlogit.model.classifier import Classifier
from pixlogit.model.exports.scorecard import Line, Scorecard, scorecard, table_encoder
from pixlogit.model.file import fingerprint
from pixlogit.support.arrays import Arrays, Floats
from pixlogit.support.errors import PixlogitError
from pixlogit.support.files import write_text
from pixlogit.support.parallel import Runtime

MOST_GAP = 1e-6
_MOST_COLUMNS, _MOST_CLASSES = 1000, 30


def write_query(model: Classifier, path: Path, checks: list[Any], replace: bool) -> dict[str, float]:
    """Returns how many items were compared, and the largest gap."""
    encoder = table_encoder(model, "A query")
    if len(encoder.columns) > _MOST_COLUMNS or len(model.classes) > _MOST_CLASSES:
        raise PixlogitError(
            f"A query can hold {_MOST_COLUMNS:,} columns and {_MOST_CLASSES} classes. Export it as .onnx."
        )
    if any(name_key(name) == "probability" for name in encoder.names):
        raise PixlogitError(
            "The query adds a column 'probability', and the model reads one. Rename it, and train again."
        )
    query = _query(model, encoder)
    gaps = [
        gap
        for check in [None, *checks]
        for probe in encoder.probes(check)
        for gap in _gaps(model, encoder, query, *probe)
    ]
    write_text(path, query, replace)
    return {"items": len(gaps), "probability_gap": max(gaps)}


def _name(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _text(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def _number(value: float) -> str:
    """With an exponent, which makes it a float in every database."""
    text = repr(float(value))
    text = text if "e" in text else f"{text}e0"
    return f"({text})" if text.startswith("-") else text


def _case(branches: Sequence[tuple[str, str]], otherwise: str, on: str = "") -> str:
    whens = "".join(f" WHEN {condition} THEN {value}" for condition, value in branches)
    return f"CASE{on and ' '}{on}{whens} ELSE {otherwise} END" if branches else otherwise


def _sum(terms: Sequence[str], indent: str = " ") -> str:
    """In brackets of a hundred, since databases limit the depth of an expression."""
    if len(terms) > 100:
        return _sum([f"({_sum(terms[start : start + 100], indent)})" for start in range(0, len(terms), 100)], indent)
    return f"{indent}+ ".join(terms) or "0"


def _piece(text: str, start: int, length: int) -> str:
    return f"CAST(SUBSTRING({text}, {start}, {length}) AS DOUBLE PRECISION)"


def _value(own: Coded, text: str) -> str:
    """From a cell's trimmed text to its level's place, its number, or its days since 1970. NULL is a blank."""
    if isinstance(own, Category):
        spellings = own.spellings()
        places = own.lookup(spellings)[:-1]
        order = np.argsort(places, kind="stable")
        branches = [
            (f"{text} IN ({', '.join(_text(spellings[at]) for at in rows)})", str(places[rows[0]]))
            for rows in np.split(order, np.flatnonzero(np.diff(places[order])) + 1)
        ]
        return _case(branches, str(own.place_of_others))
    value = f"CAST({text} AS DOUBLE PRECISION)"
    if read_as(own) == "date":  # counted from March, so that the leap day ends the year
        year, month, day = _piece(text, 1, 4), _piece(text, 6, 2), _piece(text, 9, 2)
        year, month = (
            f"({year} - CASE WHEN {month} < 3 THEN 1 ELSE 0 END)",
            f"({month} + CASE WHEN {month} < 3 THEN 9 ELSE -3 END)",
        )
        clock = f"{_piece(text, 12, 2)} / 24 + {_piece(text, 15, 2)} / 1440 + {_piece(text, 18, 2)} / 86400"
        value = (
            f"365 * {year} + FLOOR({year} / 4) - FLOOR({year} / 100) + FLOOR({year} / 400)"
            f" + FLOOR((153 * {month} + 2) / 5) + {day} - 719469"
            f" + CASE WHEN SUBSTRING({text}, 18, 1) = '' THEN 0 ELSE {clock} END"
        )
    return _case([(f"LOWER({text}) IN ({', '.join(map(_text, BLANKS_AMONG_AMOUNTS))})", "NULL")], value)


def _broken_line(x: str, knots: Sequence[float] | Floats, values: Floats) -> list[tuple[str, str]]:
    """Flat on either side. The last branch holds for every number."""
    branches = [(f"{x} <= {_number(knots[0])}", _number(values[0]))]
    for (low, high), (start, end) in zip(pairwise(knots), pairwise(values), strict=True):
        if high > low:
            slope = f" + ({x} - {_number(low)}) * {_number((end - start) / (high - low))}" if end != start else ""
            branches.append((f"{x} <= {_number(high)}", _number(start) + slope))
    return [*branches, (f"{x} IS NOT NULL", _number(values[-1]))]


def _line(line: Line, x: str) -> str:
    branches = [(f"{x} = {_number(value)}", _number(own)) for value, own in line.apart.items()]
    if line.is_open:
        slope = np.diff(line.values)[0] / np.diff(line.knots)[0]
        branches.append((f"{x} IS NOT NULL", f"({x} - {_number(line.knots[0])}) * {_number(slope)}"))
    else:
        branches += _broken_line(x, line.knots, line.values)
    return _case(branches, _number(line.blank))


def _lookup(x: str, places: Sequence[int], values: Floats) -> str:
    return _case([(str(place), _number(value)) for place, value in zip(places, values, strict=True) if value], "0", x)


def _terms(card: Scorecard, encoder: TableEncoder, alias: dict[str, str]) -> Iterator[str]:
    def along(axis: Axis, values: Floats) -> str:
        own, x = encoder.by_name[axis.column], alias[axis.column]
        if not isinstance(own, Amount):
            return _lookup(x, axis.levels, values)
        return _case(
            [*((f"{x} = {_number(value)}", "0") for value in own.apart), *_broken_line(x, axis.knots, values)], "0"
        )

    yield _number(card.intercept)
    yield from (_line(line, alias[line.column.name]) for line in card.lines)
    yield from (_lookup(alias[own.name], range(own.width), values) for own, values in card.levels)
    for own, cycles in card.calendars:
        day, text = f"FLOOR({alias[own.name]}) + 3", alias[own.name].replace("x", "t")
        places = {
            "weekday": f"{day} - 7 * FLOOR(({day}) / 7)",
            "month": _case([(f"{alias[own.name]} IS NOT NULL", f"{_piece(text, 6, 2)} - 1")], "NULL"),
        }
        yield from (_lookup(places[cycle], range(len(values)), values) for cycle, values in cycles.items())
    for pair, grid in card.grids:
        yield from (
            f"{along(pair.down, unit)} * {along(pair.across, row)}"
            for unit, row in zip(np.eye(len(grid)), grid, strict=True)
        )


def _query(model: Classifier, encoder: TableEncoder) -> str:
    used = [own for own in encoder.columns if own.width]
    alias, step = {own.name: f"x{number}" for number, own in enumerate(used)}, "\n        "
    texts = [
        f"COALESCE(TRIM(CAST(items.{_name(own.name)} AS VARCHAR(4000))), '') AS t{n}" for n, own in enumerate(used)
    ]
    values = [f"{_value(own, f't{n}')} AS x{n}" for n, own in enumerate(used)] + [
        f"t{n}" for n, own in enumerate(used) if own.kind == "calendar"
    ]
    outputs = range(len(model.calibration.intercept))
    scores = [f"{_sum([*_terms(scorecard(model, n), encoder, alias)], step)} AS z{n}" for n in outputs]
    source = "(VALUES (0)) AS one_row"
    for name, columns in {"texts": texts, "cells": values, "scores": scores}.items():
        source = f"(\n      SELECT {f',{step}'.join(columns)}\n      FROM {source}) AS {name}"

    def exp(power: str) -> str:
        return f"EXP({_case([(f'{power} < -500', '-500'), (f'{power} > 500', '500')], power)})"

    if model.is_binary:
        probability = f"1 / (1 + {exp('-z0')})"
        label = _case(
            [(f"probability >= {_number(model.threshold or 0)}", _text(model.classes[1]))], _text(model.classes[0])
        )
    else:
        leads = [" AND ".join(f"z{n} >= z{other}" for other in outputs if other != n) for n in outputs]
        shares = [f"1 / ({_sum([exp(f'z{other} - z{n}') for other in outputs])})" for n in outputs]
        probability = _case([*zip(leads, shares, strict=True)], "NULL")
        label = f"(SELECT {_case([*zip(leads, map(_text, model.classes), strict=True)], 'NULL')} FROM {source})"
    return (
        f"-- pixlogit model {fingerprint(model)}. Numbers are plain (22.9% is 0.229), times are seconds, and dates\n"
        "-- are of a date type or YYYY-MM-DD. A level that is spelled otherwise than in training adds nothing.\n"
        f"SELECT items.*, {label} AS label\n"
        f"FROM (\n  SELECT items.*, (\n    SELECT {probability}\n"
        f"    FROM {source}\n  ) AS probability\n  FROM items\n) AS items\n"
    )


def _gaps(model: Classifier, encoder: TableEncoder, query: str, items: Any, feeds: Arrays) -> Iterator[float]:
    """A database gets each value in its own type."""
    cells = [
        as_cells(own, feed) if read_as(own) == "date" else pl.Series(own.name, feed.tolist())
        for own, feed in zip(encoder.columns, feeds.values(), strict=True)
    ]
    frame = pl.DataFrame([as_text(column) if column.dtype.is_temporal() else column for column in cells])
    with closing(sqlite3.connect(":memory:")) as database:
        # Not every build of SQLite has these.
        database.create_function("EXP", 1, math.exp)
        database.create_function("FLOOR", 1, lambda x: x and float(math.floor(x)))
        database.execute(f"CREATE TABLE items ({', '.join(map(_name, frame.columns))})")
        database.executemany(f"INSERT INTO items VALUES ({', '.join('?' * frame.width)})", frame.rows())
        answers = iter([row[-2:] for row in database.execute(query)])
    for pool in encoder.read(items, TableOptions(), Runtime()):
        proba = probabilities(model.scores(encoder.transform(pool, np.arange(len(pool.names)))))
        for row, (expected, (probability, _)) in enumerate(zip(model.headline(proba).tolist(), answers, strict=False)):
            if row in pool.errors:
                continue
            if not abs(probability - expected) <= MOST_GAP:
                raise PixlogitError(
                    f"Nothing was written: on {pool.names[row]}, the query gives {probability:.7f} "
                    f"where the model gives {expected:.7f}."
                )
            yield abs(probability - expected)
