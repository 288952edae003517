"""A cell's reading follows from the cell, the file's types and the model. Other cells can only get it refused."""

from datetime import date, timedelta

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from steps import fit_model
from tables.table_samples import save, workbook

import pixlogit
from pixlogit import PixlogitError

RNG = np.random.default_rng(0)
Z = RNG.normal(size=200)
Y = (2 * Z + RNG.logistic(size=200) > 0) * 1
DAYS = [date(2024, 6, 1) + timedelta(int(60 * z)) for z in Z + RNG.normal(size=200)]
STYLES = {
    "German": (";", lambda x: f"{x:,.2f}".translate(str.maketrans(",.", ".,")), "{:%d/%m/%Y}"),
    "American": (",", "{:,.2f}".format, "{:%m/%d/%Y}"),
    "plain": (",", round, "{}"),
}


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    trained = {}
    for style, (delimiter, number, day) in STYLES.items():
        rows = [["x", "day", "took", "gene", "y"]]
        for n, (z, when, y) in enumerate(zip(Z, DAYS, Y, strict=True)):
            gene = ["AA", "Aa", "aa", "NA", "EU", "1", "01"][n % 4 + 3 * y]
            rows.append([number(5000 + 1500 * z), day.format(when), f"{n % 9 + y}:{n % 60:02}", gene, y])
        table = save(folder / "a.csv", rows, delimiter=delimiter)
        fit_model(table, target="y", order_by="none", linear=True).save(folder / style)
        trained[style] = pixlogit.load(folder / style)
    return trained


def probability(model, x=5000.0, day="2024-01-08"):
    """BLAS rounds the sums of one row and of several differently."""
    return pytest.approx(model.predict({"x": x, "day": day, "took": "1:00", "gene": "AA"})[0].probability, rel=1e-12)


def predict(model, tmp_path, *rows, delimiter=";", **options):
    rows = [["x", "day", "took", "gene", "unused"], *([x, day, "1:00", "AA", other] for x, day, other in rows)]
    return model.predict(save(tmp_path / "new.csv", rows, delimiter=delimiter), **options)


@pytest.mark.slow
def test_an_unused_column_has_no_say(models, tmp_path):
    for other in ("2.1", "2,1", "01/13/2024"):
        (row,) = predict(models["German"], tmp_path, ["8.500", "08/01/2024", other])
        assert row.probability == probability(models["German"], 8500.0)


def test_each_column_keeps_its_own_convention(tmp_path):
    rows = [
        ["a", "b", "y"],
        *([f"{z:.2f}", f"{5000 + 900 * z:.1f}".replace(".", ","), y] for z, y in zip(Z, Y, strict=True)),
    ]
    model = fit_model(save(tmp_path / "a.csv", rows, delimiter=";"), target="y")
    assert model.explain(save(tmp_path / "b.csv", "a;b\n1.500;1.500\n")).terms.shown == ["1.5", "1500"]


@pytest.mark.slow
def test_a_file_that_contradicts_training_is_refused_until_an_option_settles_it(models, tmp_path):
    model = models["American"]
    rows = [["5000", "01/08/2024", ""], ["5000", "13/01/2024", ""]]
    assert predict(model, tmp_path, rows[0])[0].probability == probability(model)
    with pytest.raises(PixlogitError, match=r"Row 2 .*'13/01/2024'.*--date-order dmy"):
        predict(model, tmp_path, *rows)
    assert predict(model, tmp_path, *rows, date_order="dmy")[0].probability == probability(model, day="2024-08-01")
    first, slip, _ = predict(model, tmp_path, *rows, ["5000", "01/25/2024", ""])
    assert (first.probability, slip.probability) == (probability(model), None)
    assert "'13/01/2024' in 'day' does not fit the column's --date-order" in slip.error

    model = models["German"]
    rows = [["8.500", "2024-01-08", ""], ["2.5", "2024-01-08", ""]]
    with pytest.raises(PixlogitError, match=r"Row 2 .*'2\.5'.*--decimal point"):
        predict(model, tmp_path, *rows)
    assert predict(model, tmp_path, *rows, decimal="point")[0].probability == probability(model, 8.5)
    assert predict(model, tmp_path, rows[1])[0].probability == probability(model, 2.5)


def test_what_training_did_not_show_is_not_guessed_from_other_rows(models, tmp_path):
    unclear, clear = predict(models["plain"], tmp_path, ["5000", "01/08/2024", ""], ["5000", "01/13/2024", ""])
    assert "--date-order" in unclear.error
    assert clear.probability == probability(models["plain"], day="2024-01-13")
    assert "--decimal" in predict(models["plain"], tmp_path, ["8.500", "2024-01-08", "2,1"])[0].error
    with pytest.raises(PixlogitError, match="--date-order"):  # here it is the file that is written in another way
        predict(models["plain"], tmp_path, *[["5000", "01/08/2024", ""], ["5000", "01/13/2024", ""]] * 2)


def test_each_record_is_read_by_itself(models):
    def errors(style, *days):
        records = [{"x": 5000, "day": day, "took": "1:00", "gene": "AA"} for day in days]
        return [bool(one.error) for one in models[style].predict(records)]

    assert errors("plain", "2024-01-08", "04/03/2024", "05/03/2024") == [False, True, True]
    assert errors("American", "01/08/2024", "13/01/2024") == [False, True]
    assert errors("American", "01/08/2024", "2024-01-08", "13/01/2024", "14/01/2024") == [True, False, True, True]


def test_a_real_number_is_never_read_as_text(models, tmp_path):
    rows = [["x", "day", "took", "gene"], *([x, "2024-01-08", "1:00", "AA"] for x in (8.125, "8.125", "n/a"))]
    expected = [probability(models["German"], x) for x in (8.125, 8125.0)]
    for source in (
        workbook(tmp_path / "a.xlsx", Data=rows),
        [dict(zip(rows[0], row, strict=True)) for row in rows[1:]],
    ):
        assert [row.probability for row in models["German"].predict(source)[:2]] == expected


def test_a_comma_in_a_file_of_one_column_is_no_delimiter(tmp_path):
    model = fit_model({"x": Z, "y": Y}, target="y")
    assert model.predict(save(tmp_path / "a.csv", "x\n0,5\n-1,25\n")) == model.predict({"x": [0.5, -1.25]})


NUMBERS = ["8.500", "8,500", "2.1", "2,1", "4200", "1.234,5", "1,234.5", "<0.2", "$5", "5k", "-999", "", "NA", "1,3"]
DATES = ["01/08/2024", "13/01/2024", "01/13/2024", "01.08.2024", "2024-03-04", "45322", "", "soon"]
CLEAR = ("4200", "2024-03-04", "2:30", "AA")  # every model must answer it
ROW = st.tuples(
    st.sampled_from(NUMBERS),
    st.sampled_from(DATES),
    st.sampled_from(["2:30", "59:30", "1:02:10", "45 min", ""]),
    st.sampled_from(["AA", "Aa", "aa", "aA", "NA", "na", "EU", "1", "1.0", "01", "1,0", ""]),
    st.sampled_from(NUMBERS + DATES),
)


@pytest.mark.slow
@settings(max_examples=50, derandomize=True, deadline=None, database=None, phases=["generate"])
@given(
    st.sampled_from(list(STYLES)),
    st.sampled_from([";", ",", "\t", None]),
    st.lists(ROW, min_size=2, max_size=4),
    st.data(),
)
def test_other_rows_and_unused_columns_change_no_result(models, tmp_path_factory, style, delimiter, rows, data):
    header = ["x", "day", "took", "gene", "unused"]
    rows = [*rows, (*CLEAR, "")]
    results = {row[:4]: set() for row in rows}

    def note(some, places):
        table = [[row[place] for place in places] for row in (header, *some)]
        source = [dict(zip(table[0], row, strict=True)) for row in table[1:]]
        if delimiter:
            source = save(tmp_path_factory.getbasetemp() / "any.csv", table, delimiter=delimiter)
        try:
            predictions = models[style].predict(source)
        except PixlogitError as refusal:
            assert "--decimal" in str(refusal) or "--date-order" in str(refusal)
            return
        for row, prediction in zip(some, predictions, strict=True):
            if not prediction.error:
                results[row[:4]].add((round(prediction.probability, 9), prediction.unfamiliar))

    rows = [row for row in rows if any(row[:4])]
    note(rows, range(5))
    note(data.draw(st.permutations(rows)), data.draw(st.permutations(range(4))))
    for row in rows:
        note([row], range(4))
        note([row], range(5))
    assert all(len(found) <= 1 for found in results.values())
    assert len(results[CLEAR]) == 1
