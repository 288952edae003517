"""What a cell means, and what kind of column it is in."""

import math

import numpy as np
import pytest
from tables.table_samples import customers, examine, learn, save

from pixlogit import PixlogitError
from pixlogit.core.options import TableOptions
from pixlogit.photos.read.labelled import read_photo_list
from pixlogit.tables.read.labelled import ColumnRoles
from pixlogit.tables.read.sources import read_table

RNG = np.random.default_rng(0)
AMOUNTS = [f"{x:.1f}" for x in RNG.normal(50, 9, 200)]


def test_numbers():
    cells = {
        "1e3": 1000, " +2 ": 2, "1,234.5": 1234.5, "1.234,5": 1234.5, "1 234,5": 1234.5, "1'234.5": 1234.5,
        "12,34,567": 1234567, "(3.5)": -3.5, "7-": -7, "−4": -4, "-$5": -5, "5 $": 5, "<5": 5, "1.1%": 0.011,
        "１２": 12, "0,123": 0.123,
    }  # fmt: skip
    words = ["12abc", "1-2", "1 2", "1,2,3", "inf", "1e999", "5 €", "%"]
    amounts = read_table({"x": [*cells, *words, "n/a", None]}).column("x").amounts("number")
    assert amounts.values[: len(cells)].tolist() == list(cells.values())
    assert np.isnan(amounts.values[len(cells) :]).all()
    assert amounts.strays.tolist() == list(range(len(cells), len(cells) + len(words)))


def test_dates():
    cells = {
        "1970-01-02": 1, "1970/1/3 12:00": 2.5, "1970-01-02T06:00:00+06:00": 1, "1970-01-01T18:00-0600": 1,
        "13.01.1970": 12, "14/1/70 6:00 PM": 13.75, "2-Feb-70": 32, "March 1st, 1970": 59, "1970-02": 31,
    }  # fmt: skip
    amounts = read_table({"x": [*cells, "1970-02-30", "soon"]}).column("x").amounts("date")
    assert amounts.values[:-2].tolist() == list(cells.values())
    assert amounts.strays.tolist() == [9, 10]


@pytest.mark.parametrize(
    ("name", "cells", "kind"),
    [
        ("x", AMOUNTS, "number"),
        ("x", ["1", "2"] * 95 + [f"word{n}" for n in range(10)], "number"),
        ("x", AMOUNTS + ["unknown"] * 40, "number"),
        ("x", ["0", "1", "2", "3+"] * 9, "category"),
        ("x", ["01", "02", "10"] * 9, "category"),
        ("x", ["1st", "2nd", "3rd"] * 9, "category"),
        ("x", ["+", "-"] * 9, "category"),
        ("x", ["A11", "A12"] * 9, "category"),
        ("year", list(range(1950, 2020)), "number"),
        ("amount", RNG.integers(10**6, 10**7, 200).tolist(), "number"),
        ("x", list(range(1, 60)), "identifier"),
        ("CustomerID", RNG.integers(10**6, 10**7, 200).tolist(), "identifier"),
        ("customer", [f"C{n}" for n in range(50)] * 12, "identifier"),
        ("shop_id", list(range(30)) * 150, "category"),
        ("paid", RNG.integers(10**6, 10**7, 200).tolist(), "number"),
        ("x", [f"a{n}@example.org" for n in range(50)], "identifier"),
        ("x", [f"called us {n} times" for n in range(50)], "free text"),
        ("x", [f"called us {n} times" for n in range(50)] + ["no comment"] * 400, "free text"),
        ("x", ["same", "Same "] * 9, "constant"),
        ("x", ["x", ""] * 9, "category"),
        ("x", ["", "NA"] * 9, "empty"),
        ("x", ["2024-01-31", "2023-05-01"], "date"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_kinds(name, cells, kind):
    assert read_table({name: cells}).kind(name) == kind


def test_classes():
    def classes(*cells):
        found = read_table({"y": list(cells)}).classes("y")
        return found.names, found.codes.tolist()

    assert classes("Yes", " yes", "Yes", "NO", "?") == (["NO", "Yes"], [1, 1, 1, 0, -1])
    assert classes("1.0", "0", "1") == (["0", "1"], [1, 0, 1])
    assert classes(1.0, 0.0, math.nan) == (["0", "1"], [1, 0, -1])
    assert classes("None", "Severe") == (["None", "Severe"], [0, 1])
    with pytest.raises(PixlogitError, match="holds no classes"):
        classes(*AMOUNTS)


@pytest.mark.slow
def test_columns_and_ignore_overrule_the_guess(tmp_path):
    path = save(tmp_path / "a.csv", customers())

    def kinds(**choices):
        return {column.name: column.kind for column in learn(path, **choices).columns}

    assert kinds() == {"age": "number", "income": "number", "city": "category", "joined": "date"}
    assert kinds(columns=["ID", "age:category"]) == {"id": "number", "age": "category"}
    assert kinds(columns=["*", "age:category"], ignore=["joined"], group_by="city") == {
        "age": "category",
        "income": "number",
    }
    for wrong, message in [
        ("churn", "--target"),
        ("age:colour", "number, category"),
        ("city:number", "none"),
    ]:
        with pytest.raises(PixlogitError, match=message):
            kinds(columns=[wrong])


def test_too_many_levels_are_refused():
    codes = [f"k{n}" for n in range(100_001)]
    with pytest.raises(PixlogitError, match="100,001 different values"):
        examine({"x": codes, "churn": np.arange(len(codes)) % 2}, columns=["x:category"])


def test_a_table_of_photos(tmp_path):
    text = "file,who,y\nimg/a.jpg,ann,1\nimg\\b.jpg,Ann,0\n,bob,1\nc.jpg,,0\nd.jpg,,0\n"
    (tmp_path / "c.jpg").touch()
    dataset = read_photo_list(save(tmp_path / "a.csv", text), ColumnRoles("y", group_by="who"), "file", TableOptions())
    assert [photo.location for photo in dataset.items[:2]] == [f"{tmp_path.as_posix()}/img/{n}.jpg" for n in "ab"]
    assert dataset.keys.tolist() == [0, 0, 1, 2, 3]
    assert dataset.unlabelled == {2: "its 'file' is blank"}
    assert dataset.reading == {"target": "y", "photo_column": "file"}
