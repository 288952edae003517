"""No level is dropped or merged on a guess, and a declared category is obeyed."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from steps import fit_model
from tables.table_samples import save

import pixlogit
from pixlogit.tables.read.sources import read_table

RNG = np.random.default_rng(0)
DOSE = RNG.integers(0, 3, 600)
Y = (RNG.logistic(size=600) < np.array([-2, 2, 0])[DOSE]) * 1


def levels(*cells):
    return read_table({"x": list(cells) * 9}).levels("x").names


@pytest.mark.parametrize(
    "cells",
    [
        ["AA", "Aa", "aa"],
        ["AABB", "AaBb", "aabb"],
        ["A", "a", "B", "b"],
        ["MW", "mW"],
        ["CO", "Co"],
        ["Ab3X", "aB3x"],
        ["1.1", "1.10", "1.2"],
        ["APAC", "EU", "NA"],
        ["Asia", "Europe", "NA"],
        ["DE", "NA", "NO"],
        ["Ca", "K", "Mg", "Na"],
    ],
    ids=" ".join,
)
def test_these_are_all_levels(cells):
    assert levels(*cells) == cells


@pytest.mark.parametrize(
    ("cells", "count"),
    [
        (["Yes", "YES ", "yes.", "No", "no"], 2),
        (["M", "m", "F", "f"], 2),
        (["UK", "uk", "USA", "Usa"], 2),
        (["McDonald", "MCDONALD", "iPhone", "iphone"], 2),
        (["1", "1.0", "2"], 2),
        (["male", "female", "NA"], 2),
        (["TRUE", "FALSE", "NA"], 2),
        (["YES", "NO", "NA"], 2),
        (["M", "F", "NA"], 2),
    ],
)
def test_evident_spellings_are_one_level_or_a_blank(cells, count):
    assert len(levels(*cells)) == count


@pytest.mark.slow
@pytest.mark.parametrize("names", [["AA", "Aa", "aa"], ["EU", "NA", "APAC"], ["1,2", "1,3", "2,3"]])
def test_each_level_keeps_its_own_probability(names, tmp_path):
    rows = [["x", "z", "y"], *zip(np.array(names)[DOSE], RNG.normal(size=600).round(2), Y, strict=True)]
    path = save(tmp_path / "a.csv", rows)
    fit_model(path, target="y").save(tmp_path / "m")
    model = pixlogit.load(tmp_path / "m")
    alone = [model.predict({"x": name, "z": 0.0})[0].probability for name in names]
    assert alone == pytest.approx([0.12, 0.88, 0.5], abs=0.08)
    assert pixlogit.summary(path, "y").rows_used == 600
    assert pixlogit.evaluate(model, path).to_json()["counts"]["scored"] == 120
    model.export(tmp_path / "m.onnx", check=path)


@pytest.mark.parametrize(
    ("cells", "other", "kind"),
    [
        (["1", "2", "3", "1,2", "1,3", "2,3"], "7", "category"),
        (["1", "3,1", "2,5", "4,2"], "0.5", "category"),
        ([*"123456789", *(f"1,{n}" for n in range(2, 12)), "1,2,3"], "7", "category"),
        (["1", "1,5", "2", "2,5", "3"], "0.5", "number"),
        (["1,2", "3,3", "2,7", "10,1"], "0.5", "number"),
        (["1,2", "1,5", "2,5"], "0,5", "number"),
    ],
)
def test_ticked_choices_are_no_decimals(cells, other, kind, tmp_path):
    assert read_table(save(tmp_path / "a.csv", [["x", "z"], *([cell, other] for cell in cells * 9)])).kind("x") == kind


@pytest.mark.slow
@pytest.mark.parametrize("names", [[3, 1, 2], ["low", "mid", "high"], ["NA", "b", "B"]])
def test_a_declared_category_keeps_its_levels_and_their_order(names, tmp_path):
    text = list(map(str, names))
    polars = pl.DataFrame({"x": pl.Series(text, dtype=pl.Enum(text)).gather(DOSE), "y": Y})
    polars.write_parquet(tmp_path / "a.parquet")
    pandas = pd.DataFrame({"x": pd.Categorical.from_codes(DOSE, [*names, "unused"]), "y": Y})
    for source in (polars, tmp_path / "a.parquet", pandas):
        result = pixlogit.summary(source, "y")
        assert [term.name for term in result.terms[1:]] == [f"x[{name}]" for name in text[1:]]
        assert [term.estimate for term in result.terms[1:]] == pytest.approx([4, 2], abs=0.6)
        model = fit_model(source, target="y")
        assert [row.probability for row in model.predict({"x": names})] == pytest.approx([0.12, 0.88, 0.5], abs=0.08)


def test_a_category_of_numbers_without_an_order(tmp_path):
    codes = np.array([2, 10, 1])[DOSE]
    pd.DataFrame({"x": pd.Categorical(codes), "y": Y}).to_parquet(tmp_path / "a.parquet")
    frame = pl.DataFrame({"x": codes.astype(str), "y": Y}).cast({"x": pl.Categorical})
    for source in (frame, tmp_path / "a.parquet"):
        assert [term.name for term in pixlogit.summary(source, "y").terms[1:]] == ["x[2]", "x[10]"]
