import shutil
import sqlite3
import subprocess
from contextlib import closing

import numpy as np
import openpyxl
import polars as pl
import pytest
from samples import cases, days, rows_of

import pixlogit

PLAN = 'the "plan"; DROP TABLE items --'
LEVELS = ["O'Neil", '=1+1 "x"', "a*", "Zürich", None]


def rows(count, seed):
    rng = np.random.default_rng(seed + 50)
    table = cases(
        count,
        seed,
        date=days(count, 900 if count > 500 else 1500),
        born=rng.permutation(days(count, 20_000, "1940-01-01")),
    )
    table = table.with_columns(pl.Series(PLAN, [LEVELS[at] for at in rng.integers(0, 5, count)]))
    x0, x1, x2, date = map(pl.col, ("x0", "x1", "x2", "date"))
    score = (
        x0**2
        - 1
        + 2 * x1 * (pl.col(PLAN) == "a*").fill_null(False)
        + 1.5 * x0 * x2
        + (date.dt.weekday() == 7)
        + (date.dt.month() > 9)
    )
    row = pl.int_range(count)
    return table.with_columns(
        y=pl.when(score > rng.logistic(size=count)).then(pl.lit("it's bad")).otherwise(pl.lit("good")),
        x0=pl.when(row % 17 > 0).then(x0),
        x2=pl.when(row % 19 > 0).then(x2).otherwise(-999),
    )


@pytest.fixture(scope="module")
def model():
    model = pixlogit.train(rows(5000, 0), target="y", cost_fn=2).model
    assert len(model.encoder.pairs) >= 2
    assert any(getattr(own, "knots", None) for own in model.encoder.columns)
    assert model.encoder.by_name["date"].cycles == ["weekday", "month"]
    return model


@pytest.fixture(scope="module")
def new():
    row = pl.int_range(120)
    return rows(120, 1).with_columns(
        pl.col("x1", "x3") * pl.when(row < 5).then(9).otherwise(1),
        pl.when(row == 7).then(pl.lit("never seen")).when(row == 8).then(pl.lit("ZÜRICH")).otherwise(PLAN).alias(PLAN),
        pl.when(row != 9).then("date"),
    )


def in_sqlite(query, table):
    with closing(sqlite3.connect(":memory:")) as database:
        table.with_columns(pl.col(pl.Date).cast(str)).to_pandas().to_sql("items", database, index=False)
        cursor = database.execute(query)
        return pl.DataFrame(cursor.fetchall(), [column[0] for column in cursor.description], orient="row")


@pytest.mark.parametrize("as_text", [False, True])
def test_the_query_gives_what_predict_does(cli, model, new, tmp_path, as_text):
    model.save("m")
    new.write_csv("new.csv")
    assert cli("export", "m", "new.csv", "-o", "m.sql", "--json").json["probability_gap"] < 1e-6
    scored = in_sqlite((tmp_path / "m.sql").read_text(), new.cast(str).fill_null("") if as_text else new)
    assert scored.columns == [*new.columns, "probability", "label"]
    expected = model.predict(new)
    assert scored["probability"].to_list() == pytest.approx([one.probability for one in expected], abs=1e-6)
    assert scored["label"].to_list() == [one.label for one in expected]


def test_a_query_of_many_classes(tmp_path):
    table = cases(900).with_columns(y=pl.col("x0").round().clip(-1, 1).cast(int))
    model = pixlogit.train(table, target="y").model
    model.export(tmp_path / "m.sql")
    scored = in_sqlite((tmp_path / "m.sql").read_text(), table)
    assert scored["label"].to_list() == [one.label for one in model.predict(table)]
    with pytest.raises(pixlogit.PixlogitError, match="yes against a no"):
        model.export(tmp_path / "m.xlsx")


def test_a_query_that_disagrees_is_not_written(model, tmp_path, monkeypatch):
    monkeypatch.setattr("pixlogit.model.exports.query._number", lambda value: f"({value:.3f})")
    with pytest.raises(pixlogit.PixlogitError, match="Nothing was written"):
        model.export(tmp_path / "m.sql")
    assert not list(tmp_path.iterdir())


def test_onnx_has_the_curves_and_pairs(model, new, tmp_path):
    assert model.export(tmp_path / "m.onnx", new)["probability_gap"] < 1e-5


def test_the_scorecard_scores_pasted_rows_in_libreoffice(model, new, tmp_path):
    if not shutil.which("soffice"):
        pytest.skip("LibreOffice is not on PATH")
    model.export(tmp_path / "m.xlsx")
    book = openpyxl.load_workbook(tmp_path / "m.xlsx")
    assert all(cell.data_type != "f" for row in book["Scorecard"].iter_rows() for cell in row)
    pasted = new.select(reversed(new.columns)).rename({"x0": "X0"})
    for line, row in enumerate([pasted.columns, *pasted.rows()], 1):
        for place, value in enumerate(row, 5):
            cell = book["Score"].cell(line, place, value)
            cell.data_type = "s" if isinstance(value, str) else cell.data_type
    book.remove(score := book["Score"])
    book._add_sheet(score, 0)
    book.save(tmp_path / "pasted.xlsx")
    command = ["soffice", f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}", "--headless", "--convert-to"]
    subprocess.run(
        [*command, "csv:Text - txt - csv (StarCalc):44,34,76,,,,,,false,,,1", "pasted.xlsx"], cwd=tmp_path, check=True
    )
    scored, expected = rows_of(next(tmp_path.glob("pasted*.csv"))), model.predict(new)
    assert [float(row["probability"]) for row in scored[:120]] == pytest.approx(
        [one.probability for one in expected], abs=1e-6
    )
    assert [row["label"] for row in scored[:121]] == [*(one.label for one in expected), ""]


def test_what_a_format_cannot_hold_is_refused(cli, shapes):
    pixlogit.train(shapes, features="contrast").model.save("m")
    assert "only a model of a table" in cli("export", "m", "-o", "m.sql").err
    assert ".onnx, .sql, .xlsx" in cli("export", "m", "-o", "m.txt").err
