import shutil
import subprocess

import numpy as np
import openpyxl
import pytest
from samples import rows_of
from steps import fit_model


def test_onnx_has_the_curves_and_pairs(curved_model, new_rows, tmp_path):
    assert curved_model.export(tmp_path / "m.onnx", new_rows)["probability_gap"] < 1e-5


def in_libreoffice(model, rows, folder):
    """The sheet Score, with a header and rows pasted into it."""
    if not shutil.which("soffice"):
        pytest.skip("LibreOffice is not on PATH")
    model.export(folder / "m.xlsx")
    book = openpyxl.load_workbook(folder / "m.xlsx")
    assert all(cell.data_type != "f" for row in book["Scorecard"].iter_rows() for cell in row)
    for line, row in enumerate(rows, 1):
        for place, value in enumerate(row, 5):
            cell = book["Score"].cell(line, place, value)
            cell.data_type = "s" if isinstance(value, str) else cell.data_type
    book.remove(score := book["Score"])
    book._add_sheet(score, 0)
    book.save(folder / "pasted.xlsx")
    command = ["soffice", f"-env:UserInstallation={(folder / 'profile').as_uri()}", "--headless", "--convert-to"]
    subprocess.run(
        [*command, "csv:Text - txt - csv (StarCalc):44,34,76,,,,,,false,,,1", "pasted.xlsx"], cwd=folder, check=True
    )
    return rows_of(next(folder.glob("pasted*.csv")))


def assert_same(scored, expected):
    probabilities = [float(row["probability"]) for row in scored[: len(expected)]]
    assert probabilities == pytest.approx([one.probability for one in expected], abs=1e-6)
    assert [row["label"] for row in scored[: len(expected) + 1]] == [*(one.label for one in expected), ""]
    assert [row["unfamiliar"] in ("TRUE", "1") for row in scored[: len(expected)]] == [
        one.unfamiliar for one in expected
    ]


@pytest.mark.slow
def test_the_scorecard_scores_pasted_rows_in_libreoffice(curved_model, new_rows, tmp_path):
    pasted = new_rows.select(reversed(new_rows.columns)).rename({"x0": "X0"})
    assert_same(
        in_libreoffice(curved_model, [pasted.columns, *pasted.rows()], tmp_path), curved_model.predict(new_rows)
    )


@pytest.mark.slow
def test_the_scorecard_knows_levels_that_the_spreadsheet_has_turned_into_numbers(tmp_path):
    rng = np.random.default_rng(0)
    codes = rng.integers(0, 3, (4, 900))
    levels = {"share": ["50%", "5%", "all"], "code": ["01", "02", "10"], "paid": ["Yes", "No", "No"], "flag": [1, 0, 0]}
    table = {name: np.array(own)[row] for (name, own), row in zip(levels.items(), codes, strict=True)}
    model = fit_model(table | {"y": (codes == 0).sum(axis=0) > 1 + rng.logistic(size=900)}, target="y")
    pasted = [[0.5, 1, True, True], [0.05, 2, 0, "no"], [0.7, 10, "No", 0]]
    written = [["50%", "01", "Yes", 1], ["5%", "02", "No", 0], ["70%", "10", "No", 0]]
    expected = model.predict([dict(zip(levels, row, strict=True)) for row in written])
    assert [one.unfamiliar for one in expected] == [False, False, True]
    assert_same(in_libreoffice(model, [list(levels), *pasted], tmp_path), expected)
    assert model.predict([dict(zip(levels, row, strict=True)) for row in pasted]) == expected


def test_what_a_format_cannot_hold_is_refused(cli, shapes):
    fit_model(shapes, features="contrast").save("m")
    assert "only a model of a table" in cli("export", "m", "-o", "m.sql").err
    assert ".onnx, .sql, .xlsx" in cli("export", "m", "-o", "m.txt").err
