"""The exported query gives what `predict` does, in each database."""

from functools import partial

import numpy as np
import polars as pl
import pytest
from samples import cases
from steps import fit_model
from tables.export import engines
from tables.table_samples import save

import pixlogit

TARGETS = [
    (name, dialect) for name in engines.ENGINES for dialect in (None, name) if (name, dialect) != ("mysql", None)
]
everywhere = pytest.mark.parametrize(("engine", "dialect"), TARGETS)
typed_or_text = pytest.mark.parametrize("as_text", [False, True], ids=["typed", "text"])


def assert_agrees(model, path, run, dialect, as_text=False):
    query = path.with_suffix(".sql")
    model.export(query, dialect=dialect)
    names, answers = run(query.read_text(encoding="utf-8"), path, as_text)
    expected = model.predict(path)
    assert names == [*engines.header_of(path), "probability", "label", "unfamiliar"]
    assert [row[0] for row in answers] == pytest.approx([one.probability for one in expected], abs=1e-6)
    assert [row[1:] for row in answers] == [(one.label, one.unfamiliar is not False) for one in expected]


@pytest.mark.slow
@everywhere
@typed_or_text
def test_curves_pairs_dates_and_awkward_names(curved_model, new_rows, tmp_path, engine, dialect, as_text):
    new_rows.write_csv(tmp_path / "new.csv")
    assert_agrees(curved_model, tmp_path / "new.csv", engines.ENGINES[engine], dialect, as_text)


@pytest.mark.parametrize("dialect", [None, "postgres"])
@pytest.mark.parametrize("style", ["German", "SQL, MDY", "SQL, DMY", "Postgres, MDY"])
def test_the_date_style_makes_no_difference(curved_model, new_rows, tmp_path, dialect, style):
    new_rows.write_csv(tmp_path / "new.csv")
    assert_agrees(curved_model, tmp_path / "new.csv", partial(engines.postgres, date_style=style), dialect)


@pytest.fixture(scope="module")
def retyped(tmp_path_factory):
    """A model of columns to which a loader gives a type of its own, and its table."""
    rng = np.random.default_rng(0)
    levels = {
        "paid": ["Yes", "No"],
        "member": ["True", "False"],
        "flag": ["1", "0"],
        "box": ["Car", ""],
        "code": ["01", "02"],
        "gene": ["AA", "Aa"],
        "took": ["14:30", "09:05"],
        "seen": ["2021-03-05 23:30:00", "1999-12-31 01:00:00"],
    }
    codes = rng.integers(0, 2, (len(levels), 600))
    y = np.array(["a", "b", "c"])[((codes.sum(axis=0) + rng.logistic(size=600)) // 2.5).clip(0, 2).astype(int)]
    columns = [np.array(own)[row] for own, row in zip(levels.values(), codes, strict=True)]
    path = save(tmp_path_factory.mktemp("retyped") / "t.csv", [[*levels, "y"], *zip(*columns, y, strict=True)])
    return fit_model(path, target="y", order_by="none"), path


@pytest.mark.slow
@everywhere
@typed_or_text
def test_many_classes_and_the_types_of_a_loader(retyped, engine, dialect, as_text):
    assert_agrees(*retyped, engines.ENGINES[engine], dialect, as_text)


@pytest.mark.slow
@everywhere
def test_a_cell_that_is_no_amount_costs_its_row_alone(curved_model, new_rows, tmp_path, engine, dialect):
    rows = new_rows[10:18].cast(str)
    rows = rows.with_columns(
        x1=pl.Series(["declined", "1.2.3", "1e", "--1", "-1.5e-1", ".", "0", "0"]),
        born=pl.Series([*["1980-02-29T23:30:00-05:00"] * 6, "03/04/1980", "soon"]),
    )
    rows.write_csv(tmp_path / "new.csv")
    assert [bool(one.error) for one in curved_model.predict(rows)] == [True] * 4 + [False] * 2 + [True] * 2
    assert_agrees(curved_model, tmp_path / "new.csv", engines.ENGINES[engine], dialect, as_text=True)


@pytest.fixture(scope="module", params=[("tables/telco_churn", "Churn"), ("harder_tables/hotel", "market_segment")])
def real(request, real_data, tmp_path_factory):
    name, target = request.param
    table = pl.read_csv(real_data / f"{name}.csv", infer_schema=False)
    path = tmp_path_factory.mktemp("real") / "t.csv"
    table[:500].write_csv(path)
    return fit_model(table[::3], target=target), path


@pytest.mark.slow
@everywhere
def test_real_tables(real, engine, dialect):
    assert_agrees(*real, engines.ENGINES[engine], dialect)


@pytest.mark.slow
@everywhere
def test_the_odd_spellings_that_training_met(tmp_path, engine, dialect):
    table = cases(400)
    spellings = ["Acme Inc", "Acme Inc", "Acme Inc.", "Acme  Inc", "O'Neil", "O'Neil", "O’Neil", "O'Neil"]
    table = table.with_columns(firm=pl.Series([spellings[4 * y + row % 4] for row, y in enumerate(table["y"])]))
    table.write_csv(tmp_path / "t.csv")
    fit_model(tmp_path / "t.csv", target="y").save(tmp_path / "m")
    assert_agrees(pixlogit.load(tmp_path / "m"), tmp_path / "t.csv", engines.ENGINES[engine], dialect)


def test_a_table_to_check_on_is_checked_as_it_is_written(tmp_path):
    table = cases(400)
    table = table.with_columns(firm=pl.col("y").replace_strict({0: "Acme Inc", 1: "Other"}))
    model = fit_model(table, target="y")
    with pytest.raises(pixlogit.PixlogitError, match="Nothing was written"):
        model.export(tmp_path / "q.sql", check=table.with_columns(pl.col("firm").str.replace(" ", "  ")))


def test_a_query_that_disagrees_is_not_written(curved_model, tmp_path, monkeypatch):
    monkeypatch.setattr("pixlogit.tables.export.query.number", lambda value: f"({value:.3f})")
    with pytest.raises(pixlogit.PixlogitError, match="Nothing was written"):
        curved_model.export(tmp_path / "m.sql")
    assert not list(tmp_path.iterdir())


def test_the_command(cli, curved_model, new_rows):
    curved_model.save("m")
    new_rows.write_csv("new.csv")
    assert cli("export", "m", "new.csv", "-o", "m.sql", "--dialect", "mysql", "--json").json["probability_gap"] < 1e-6
    assert "Choose sqlite, duckdb, postgres, mysql" in cli("export", "m", "-o", "n.sql", "--dialect", "oracle").err
    assert "--dialect is for a query" in cli("export", "m", "--dialect", "mysql").err


def test_a_scorecard_of_many_classes_is_refused(tmp_path):
    table = cases(900).with_columns(y=pl.col("x0").round().clip(-1, 1).cast(int))
    with pytest.raises(pixlogit.PixlogitError, match="yes against a no"):
        fit_model(table, target="y").export(tmp_path / "m.xlsx")
