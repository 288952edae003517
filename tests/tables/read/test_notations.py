"""Cells and rows as spreadsheets and other programs really write them."""

import bz2
import gzip
import lzma
from datetime import datetime, timedelta, timezone

import numpy as np
import pandas as pd
import pytest
from samples import cases, rows_of
from steps import fit_model
from tables.table_samples import save, workbook

import pixlogit
from pixlogit import PixlogitError
from pixlogit.core.options import TableOptions
from pixlogit.tables.read.sources import read_table

RNG = np.random.default_rng(0)
Z = RNG.normal(size=300)
Y = (2 * Z + RNG.logistic(size=300) > 0) * 1
MONTHS = pd.date_range("2021-01-01", periods=30, freq="MS")


@pytest.mark.parametrize(
    ("amount", "zero"),
    [
        (" ${:,.2f} ", " $-   "),
        ("£{:.2f}", "£ -"),
        ("{:.2f} €", "-   €"),
        (" {:,.2f} ", " -   "),
        ("USD {:.2f}", "USD -"),
    ],
)
def test_the_accounting_formats_dash_is_zero(amount, zero, tmp_path):
    values = np.maximum(0, 900 * Z).round(2)
    path = save(tmp_path / "a.csv", [["x", "y"], *([amount.format(x) if x else zero, 1] for x in values)])
    assert read_table(path).parsed("x").tolist() == values.tolist()


@pytest.mark.parametrize(
    "form", ["%b-%y", "%b %y", "%b'%y", "%B/%Y", "%b%Y", "%Y-%b", "%y-%b", "%m/%Y", "%m.%Y", "%m-%Y", "%m/%y", "%YM%m"]
)
def test_a_month_without_a_day_is_a_date(form):
    table = read_table({"when": list(MONTHS.strftime(form)) * 3})
    assert table.kind("when") == "date"
    assert table.parsed("when")[:30].tolist() == (MONTHS - pd.Timestamp(0)).days.tolist()


@pytest.mark.parametrize("cells", [[f"Apr-{day:02}" for day in range(1, 31)], ["07/10", "08/10", "09/10", "10/10"]])
def test_days_without_a_year_and_marks_out_of_ten_are_no_months(cells):
    assert read_table({"x": cells * 9}).kind("x") == "category"


def test_months_order_the_rows_and_may_come_back_in_another_spelling():
    table = {"date": np.repeat(MONTHS.strftime("%b-%y"), 10), "x": Z, "y": Y}
    assert pixlogit.train(table, target="y").to_json()["order_by"] == "date"
    model = fit_model(table | {"date": np.repeat(MONTHS, 10)}, target="y", order_by="none")
    assert model.explain({"date": "Mrz 22", "x": 0}).terms.shown[0] == "2022-03-01"


@pytest.mark.parametrize("options", [{"decimal": "comma"}, {}])
def test_decimal_commas_between_semicolons_are_no_ticked_boxes(options, tmp_path):
    path = save(tmp_path / "a.csv", [["x", "y"], *([f"1,{n}", 1] for n in [2, 3, 4, 5, 6] * 9)], delimiter=";")
    assert read_table(path, TableOptions(**options)).parsed("x")[:5].tolist() == [1.2, 1.3, 1.4, 1.5, 1.6]


@pytest.mark.parametrize("cell", ['="{}"', '"=""{}"""'])
def test_a_cell_that_is_quoted_for_excel(cell, tmp_path):
    lines = [
        ",".join(map(cell.format, row)) for row in [("x", "code"), *((z, f"0{y}") for z, y in zip(Z, Y, strict=True))]
    ]
    table = read_table(save(tmp_path / "a.csv", "\n".join(lines)))
    assert table.parsed("x").tolist() == Z.tolist()
    assert table.parsed("code").names == ["00", "01"]


def regions(label):
    rows = [["region", "amount", "y"]]
    for region, places in zip(("East", "North", "West"), np.split(np.arange(300), 3), strict=True):
        own = [[region, round(100 + 20 * Z[at], 2), int(Y[at])] for at in places]
        rows += [*own, [label.format(region), round(sum(row[1] for row in own), 2), sum(row[2] for row in own)]]
    return [*rows, ["Grand Total", round(100 * 300 + 20 * Z.sum(), 2), int(Y.sum())]]


@pytest.mark.slow
@pytest.mark.parametrize("label", ["{} Total", "Total {}", "Subtotal", "Total", "{} Ergebnis", "Sum of {}"])
def test_subtotals_are_skipped_in_training_and_get_an_error_in_prediction(label, tmp_path):
    for path in (save(tmp_path / "a.csv", regions(label)), workbook(tmp_path / "a.xlsx", A=regions(label))):
        assert pixlogit.summary(path, "y").rows_used == 300
        run = pixlogit.train(path, target="y")
        predictions = run.model.predict(path)
        assert [at for at, one in enumerate(predictions) if one.error] == [100, 201, 302, 303]
        assert "looks like a total" in predictions[100].error
        assert [one.item for one in predictions if not one.error] == list(run.result.data.dataset.names)


def test_a_level_that_is_called_total_is_data(tmp_path):
    kinds = RNG.choice(["Total", "Subtotal", "Basic", "Basic Total", "Partial", "Other", "None", "Laser"], 300)
    rows = [["operation", "days", "y"], *zip(kinds, RNG.integers(1, 30, 300), Y, strict=True), ["Laser", 3, 1]]
    assert len(read_table(save(tmp_path / "a.csv", rows))) == 301


@pytest.mark.parametrize("odd", ["Ann,,declined", ",years,USD", "Total,180,140000", "Source: the shop's till,,"])
@pytest.mark.parametrize("place", [0, 4])
def test_every_row_comes_back(cli, odd, place, tmp_path):
    fit_model({"age": 45 + 10 * Z, "income": 4e4 + 1e4 * Z[::-1], "y": Y}, target="y").save("m")
    lines = ["Bo,30,20000", "Cy,40,30000", "Di,50,40000", "Ed,60,50000"]
    lines.insert(place, odd)
    rows = rows_of(cli("predict", "m", save(tmp_path / "new.csv", "\n".join(["name,age,income", *lines]))).out)
    assert [row["name"] for row in rows] == [line.split(",")[0] for line in lines]
    assert rows[place]["error"] or rows[place]["unfamiliar"] == "true"
    assert rows[4]["error"] or not place
    assert sum(row["unfamiliar"] == "false" for row in rows) == 4


@pytest.mark.parametrize(
    ("name", "write", "cause"),
    [
        ("a.csv.gz", lambda frame, path: path.write_bytes(gzip.compress(b"x,y")), "compressed file. Unpack"),
        ("a.csv", lambda frame, path: path.write_bytes(bz2.compress(b"x,y")), "compressed file. Unpack"),
        ("a.xz", lambda frame, path: path.write_bytes(lzma.compress(b"x,y")), "compressed file. Unpack"),
        ("a.csv.zip", pd.DataFrame.to_csv, "archive. Unpack"),
        ("a.dta", pd.DataFrame.to_stata, "Stata file"),
        ("b.dta", lambda frame, path: frame.to_stata(path, version=118), "Stata file"),
        ("a.json", lambda frame, path: frame.to_json(path, orient="records"), "JSON. Export"),
    ],
)
def test_another_format_is_refused_for_the_true_cause(name, write, cause, tmp_path):
    write(pd.DataFrame({"x": Z, "y": Y}), tmp_path / name)
    for call in (pixlogit.summary, pixlogit.train):
        with pytest.raises(PixlogitError, match=cause):
            call(tmp_path / name, target="y")


def test_a_percent_sign_that_is_lost_or_added_costs_its_row():
    points = (20 + 5 * Z).round()
    percents = [f"{value}%" for value in points]
    with_sign = fit_model({"rate": percents, "y": Y}, target="y")
    written, share, bare = with_sign.predict([{"rate": "20%"}, {"rate": 0.2}, {"rate": 20}])
    assert written.probability == share.probability
    assert bare.error == "'20' in 'rate' lacks the % sign that the training cells had"
    without = fit_model({"rate": points, "y": Y}, target="y")
    assert [bool(one.error) for one in without.predict([{"rate": 20}, {"rate": "20%"}])] == [False, True]
    assert read_table({"rate": [*percents, "20"]}).amounts("rate").strays.tolist() == [300]


def test_the_weekday_is_the_one_that_is_written():
    zone = timezone(timedelta(hours=-5))
    moments = [datetime(2024, 1, 1, 23, 30, tzinfo=zone) + timedelta(day // 3) for day in range(900)]
    y = [int(RNG.random() < (0.9 if moment.weekday() == 4 else 0.1)) for moment in moments]
    friday = datetime(2025, 1, 3, 23, 30, tzinfo=zone)
    for dates in ([moment.isoformat() for moment in moments], pd.Series(moments)):
        model = fit_model(pd.DataFrame({"date": dates, "y": y}), target="y")
        for new in ({"date": friday.isoformat()}, {"date": "2025-01-03"}, pd.DataFrame({"date": [friday]})):
            trace = model.explain(new)
            assert (trace.terms.shown, trace.label) == (["2025-01-03 (Friday)"], "1")


def test_a_small_percentage_without_its_sign_costs_its_row(rng):
    rates = rng.uniform(0, 3.5, 300)
    table = {"rate": [f"{rate:.1f}%" for rate in rates], "y": (rates + rng.normal(size=300) > 2) * 1}
    bare, share = fit_model(table, target="y").predict([{"rate": 0.8}, {"rate": 0.008}])
    assert ("lacks the % sign" in bare.error, share.error) == (True, None)


def test_each_record_may_spell_a_columns_name_in_its_own_way():
    model = fit_model(cases(300, width=1).rename({"x0": "Monthly Charges"}), target="y")
    first, second = model.predict([{"Monthly Charges": 1.5}, {"monthly_charges": 1.5}])
    assert first.probability == second.probability


def test_months_that_look_like_decimals_order_the_rows():
    months = [f"{2021 + row // 240}.{row // 20 % 12 + 1:02}" for row in range(600)]
    assert pixlogit.train(cases(600, month=months), target="y").to_json()["order_by"] == "month"


def test_a_row_of_blanks_comes_back_and_an_empty_line_does_not(tmp_path):
    model = fit_model(cases(200, width=2), target="y")
    for spacer in ("", "\n"):
        (tmp_path / "new.csv").write_text(f"x0,x1\n1,2\n,\n{spacer}3,4\n,\n,\n")
        answers = model.predict(tmp_path / "new.csv")
        assert [one.item for one in answers] == ["row 1", "row 2", "row 3"]
        assert [one.error for one in answers] == [None, "line 3 looks like a row of blanks", None]
