"""A generated table, and ways to save it and to compare what was read."""

import csv
import io
from datetime import date, timedelta

import numpy as np
import openpyxl

from pixlogit.core.options import TableOptions
from pixlogit.tables.encode.encoder import TableEncoder
from pixlogit.tables.encode.items import read_rows
from pixlogit.tables.read.labelled import ColumnRoles, read_labelled


def customers(count=300, seed=0):
    """A header and rows of Python values. None is a blank."""
    rng = np.random.default_rng(seed)
    rows = [["id", "age", "income", "city", "joined", "churn"]]
    for number in range(count):
        age = int(rng.integers(18, 80))
        city = str(rng.choice(["Zürich", "São Paulo", "Oslo, Norway"]))
        churn = rng.logistic() < (age - 55) / 10 + (city == "Zürich")
        income = None if number % 15 == 7 else round(float(rng.lognormal(8, 1)), 2)
        joined = date(2020, 1, 1) + timedelta(int(rng.integers(1000)))
        rows.append([f"{seed}{number:05}", age, income, city, joined, "yes" if churn else "no"])
    return rows


def as_csv(rows, delimiter=",", newline="\n", **style):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator=newline, **style).writerows(rows)
    return text.getvalue()


def save(path, rows, encoding="utf-8", **style):
    path.write_bytes((rows if isinstance(rows, str) else as_csv(rows, **style)).encode(encoding))
    return path


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def respell(rows, kind, spell):
    return [rows[0]] + [[spell(cell) if type(cell) is kind else cell for cell in row] for row in rows[1:]]


def examine(source, target="churn", options=None, group_by=None, **choices):
    dataset = read_labelled(source, ColumnRoles(target, group_by), options or TableOptions(), **choices)
    return dataset, read_rows(dataset.items)


def learn(source, target="churn", **choices):
    dataset, pool = examine(source, target, **choices)
    return TableEncoder.fit(pool, np.flatnonzero(dataset.labels >= 0))


def meaning(source, target="churn", options=None):
    """All that training takes from a table."""
    dataset, pool = examine(source, target, options)
    rows = np.arange(len(dataset.labels))
    return {
        "names": list(dataset.names),
        "classes": [name.lower() for name in dataset.classes],
        "labels": dataset.labels.tolist(),
        "fingerprints": pool.fingerprints.tolist(),
        "X": TableEncoder.fit(pool, rows).transform(pool, rows).X.tobytes(),
    }
