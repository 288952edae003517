"""Tables through the commands: train, predict, explain, evaluate and export."""

import csv
import io
import subprocess
import sys
from datetime import date, datetime

import numpy as np
import onnxruntime
import openpyxl
import pandas as pd
import pytest
from samples import write_shapes
from steps import fit_model
from tables.table_samples import customers, respell, save

import pixlogit

ROWS = customers(400)
NEW = customers(6, seed=1)
ADDED = ["probability", "label", "unfamiliar", "reason_1", "reason_2", "reason_3", "error"]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("table")
    fit_model(save(folder / "a.csv", ROWS), target="churn").save(folder / "a.pixlogit")
    return folder / "a.pixlogit"


def records(text, **style):
    return list(csv.DictReader(io.StringIO(text), **style))


@pytest.mark.slow
def test_train_predict_explain_and_evaluate_agree(cli, tmp_path):
    path = save(tmp_path / "a.csv", [["Our customers"], [], *ROWS, [*NEW[1][:5], ""]])
    trained = cli("train", path, "--target", "churn", "--json").json
    assert (trained["positive"], trained["counts"]["skipped"]) == ("yes", 1)
    assert trained["test"]["auc"] > 0.75
    items = records((tmp_path / "a.items.csv").read_text(encoding="utf-8-sig"))
    predictions = cli("predict", "a.pixlogit", path, "--json").json["predictions"]
    assert [item["item"] for item in items] == [row["item"] for row in predictions]
    held_out = [n for n, item in enumerate(items) if item["split"] == "test"]
    assert [predictions[n]["probability"] for n in held_out] == pytest.approx(
        [float(items[n]["probability"]) for n in held_out], abs=1e-5
    )
    trace = cli("explain", "a.pixlogit", path, "--row", 12, "--json").json
    assert [term["name"] for term in trace["terms"]] == ["age", "income", "city", "joined"]
    assert trace["probability"] == pytest.approx(predictions[11]["probability"])
    again = cli("evaluate", "a.pixlogit", path, "--json").json
    assert again["test"]["log_loss"] == pytest.approx(trained["test"]["log_loss"])


def test_neither_order_of_rows_nor_a_frame_changes_the_model(model):
    shuffled = pd.DataFrame(ROWS[1:], columns=ROWS[0]).sample(frac=1, random_state=0)
    assert fit_model(shuffled, target="churn").scorer.coef == pytest.approx(pixlogit.load(model).scorer.coef, abs=1e-3)


def test_rows_come_back_as_written(cli, model, tmp_path):
    rows = [
        ["note", "joined", " City", "income", "age", "id", "label"],
        [" as; is ", "13.01.2021", "ZÜRICH", "2.500,50", "40", "00123", "mine"],
        ["=1+1", "13.01.2021", "Lima", "2.500,50", "40", "00124", "@home"],
        ["-5", "13.01.2021", "Zürich", "2.500,50", "", "00125", ""],
        ["", "13.01.2021", "Zürich", "2.500,50", "old", "00126", ""],
        ["", "13.01.2021", "Zürich", "2.500,50", "400", "00127", ""],
    ]
    path = save(tmp_path / "new.csv", rows, "cp1252", delimiter=";", newline="\r\n")
    result = cli("predict", model, path, "-o", "out.csv")
    assert "age (1)" in result.err
    text = (tmp_path / "out.csv").read_bytes().decode("cp1252")
    assert text.count("\r\n") == 6
    header, *written = csv.reader(io.StringIO(text), delimiter=";")
    assert header == rows[0] + [name.replace("label", "predicted_label") for name in ADDED]
    rows[2][0] = "'=1+1"
    rows[2][6] = "'@home"
    assert [row[:7] for row in written] == rows[1:]
    clean = {"age": 40, "income": 2500.5, "city": "Zürich", "joined": date(2021, 1, 13)}
    loaded = pixlogit.load(model)
    assert written[0][7] == f"{loaded.predict(clean)[0].probability:.6f}".replace(".", ",")
    terms = loaded.explain(clean).terms
    top = np.argsort(-np.abs(terms.values))[:3]
    assert written[0][10:13] == [f"{terms.names[n]} ({terms.values[n]:+.2f})" for n in top]
    assert [row[9] for row in written] == ["false", "true", "true", "", "true"]
    assert written[3][7:] == [""] * 6 + ["'old' in 'age' is not a number"]


def test_a_workbook_comes_back_with_its_types(cli, model, tmp_path):
    book = openpyxl.Workbook()
    for row in [[*NEW[0], "note"], *([*row, "x"] for row in NEW[1:])]:
        book.active.append(row)
    book.active["G2"].value = "=1+1"
    book.active["G2"].data_type = "s"
    book.active["C3"] = "N/A"
    book.save(tmp_path / "new.xlsx")
    assert cli("predict", model, "new.xlsx", "-o", "out.xlsx", "--threshold", 0).code == 0
    first = openpyxl.load_workbook(tmp_path / "out.xlsx").active[2]
    joined = datetime.combine(NEW[1][4], datetime.min.time())
    assert [cell.value for cell in first[:7]] == [*NEW[1][:4], joined, NEW[1][5], "=1+1"]
    assert first[6].data_type == "s"
    assert 0 < first[7].value < 1
    assert first[8].value == "yes"


def test_signed_numbers_and_blanks_come_back_unchanged(cli, model, tmp_path):
    rows = [[*NEW[0], "a", "b"], [*NEW[1], "-1.5", "+2"], [*NEW[2], "", "-"], [*NEW[3], "=A1", ""]]
    out = records(cli("predict", model, save(tmp_path / "new.csv", rows)).out)
    assert [(row["a"], row["b"]) for row in out] == [("-1.5", "+2"), ("", "-"), ("'=A1", "")]


def test_predict_names_what_is_missing_and_spares_the_input(cli, model, tmp_path):
    result = cli("predict", model, save(tmp_path / "new.csv", [row[2:] for row in NEW]), "-o", "out.csv")
    assert result.code
    assert "needs the column 'age'" in result.err
    assert not (tmp_path / "out.csv").exists()
    before = save(tmp_path / "new.csv", NEW).read_bytes()
    assert cli("predict", model, "new.csv", "-o", "new.csv", "--force").code
    assert (tmp_path / "new.csv").read_bytes() == before
    assert cli("predict", model, save(tmp_path / "none.csv", NEW[:1])).out == ",".join(NEW[0] + ADDED) + "\n"


@pytest.mark.parametrize("leak", [lambda yes, n: "closed" if yes else "open", lambda yes, n: n % 9 if yes else None])
def test_a_column_that_gives_the_answer_away(cli, tmp_path, leak):
    rows = [[*ROWS[0], "after"], *([*row, leak(row[5] == "yes", n)] for n, row in enumerate(ROWS[1:]))]
    findings = cli("train", save(tmp_path / "a.csv", rows), "--target", "churn", "--json").json["findings"]
    assert ["after" in finding["message"] for finding in findings if finding["kind"] == "leak"] == [True]


@pytest.mark.slow
def test_the_export_takes_one_input_for_each_column(cli, model, tmp_path):
    assert cli("export", model, save(tmp_path / "new.csv", NEW), "-o", "m.onnx").code == 0
    inputs = {
        "age": np.array([40.0, np.nan, 40, 400]),
        "income": np.array([np.nan, 900, 900, 900]),
        "city": np.array(["ZÜRICH", "Zürich", "Lima", "Zürich"], object),
        "joined": np.array([18_640.0] * 4),
    }
    session = onnxruntime.InferenceSession(tmp_path / "m.onnx")
    probability, unfamiliar = session.run(["probability", "unfamiliar"], inputs)
    expected = pixlogit.load(model).predict(inputs | {"joined": ["2021-01-13"] * 4})
    assert probability == pytest.approx([row.probability for row in expected], abs=1e-5)
    assert unfamiliar.tolist() == [row.unfamiliar for row in expected] == [False, True, True, True]


def test_a_column_named_like_an_output_is_exported(tmp_path):
    rows = [["id", "probability", *ROWS[0][2:]], *respell(ROWS, int, float)[1:]]
    fit_model(save(tmp_path / "a.csv", rows), target="churn").export(tmp_path / "m.onnx")
    assert onnxruntime.InferenceSession(tmp_path / "m.onnx").get_inputs()[0].name == "input:probability"


@pytest.mark.slow
def test_a_table_that_lists_photos(cli, tmp_path):
    photos = sorted(path for path in write_shapes(tmp_path / "img", 20, 20).rglob("*") if path.is_file())
    rows = [[path.relative_to(tmp_path), n % 20, path.parent.name] for n, path in enumerate(photos)]
    save(tmp_path / "list.csv", [["file", "day", "shape"], *rows, ["img/gone.png", 1, "disc"]])
    options = ("--target", "shape", "--photo-column", "file", "--group-by", "day", "--features", "pixels")
    assert cli("train", "list.csv", *options, "--json").json["counts"]["skipped"] == 1
    items = records((tmp_path / "list.items.csv").read_text(encoding="utf-8-sig"))
    assert [item["group"] for item in items[:20]] == [item["group"] for item in items[20:40]]


def test_tables_need_neither_pandas_nor_pyarrow(model, tmp_path):
    program = (
        "import sys; sys.modules['pandas'] = sys.modules['pyarrow'] = None\n"
        "import pixlogit; print(len(pixlogit.load(sys.argv[1]).predict(sys.argv[2])))"
    )
    pd.DataFrame(NEW[1:], columns=NEW[0]).to_excel(tmp_path / "new.xlsx", index=False)
    assert subprocess.check_output([sys.executable, "-c", program, model, tmp_path / "new.xlsx"]).split() == [b"6"]


@pytest.mark.parametrize(("name", "target", "most"), [("titanic", "Survived", 0.55), ("telco_churn", "Churn", 0.45)])
def test_real_tables(cli, real_data, name, target, most):
    trained = cli("train", real_data / "tables" / f"{name}.csv", "--target", target, "--json").json
    assert trained["test"]["log_loss"] < most
    assert trained["counts"]["skipped"] == 0
    assert not {"leak", "repeated_id"} & {finding["kind"] for finding in trained["findings"]}
