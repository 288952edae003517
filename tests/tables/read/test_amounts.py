"""Amounts are read however they are commonly written, and no wild value can ruin a model."""

from datetime import date, time, timedelta

import numpy as np
import onnxruntime
import openpyxl
import pandas as pd
import polars as pl
import pytest
from steps import fit_model
from tables.table_samples import save, workbook

import pixlogit
from pixlogit.tables.read.outliers import find_outliers
from pixlogit.tables.read.sources import read_table

RNG = np.random.default_rng(0)
Z = RNG.normal(size=300)
Y = (1.5 * Z + RNG.logistic(size=300) > 0) * 1
PRICES = (2500 * Z + 1000).round(2)
WHOLE = RNG.integers(1, 400, 300) * 50.0
SECONDS = RNG.integers(1, 1400, 300) * 60.0


def german(x):
    return f"{x:,.2f}".translate(str.maketrans(",.", ".,"))


def read(cells, name="x"):
    table = read_table({name: list(cells)})
    return table.kind(name), table.amounts(name).values


SIGNED = {
    "real": lambda x: f"R$ {german(x)}",
    "sign before the real": lambda x: f"{'-' * (x < 0)}R$ {german(abs(x))}",
    "code": lambda x: f"USD {x:,.2f}",
    "code, touching": lambda x: f"USD{x:.2f}",
    "code after": lambda x: f"{german(x)} EUR",
    "code or sign": lambda x: f"{x:.2f} €" if x > 900 else f"EUR {x:.2f}",
    "francs": lambda x: f"Fr. {x:,.2f}".replace(",", "’"),
    "rupees": lambda x: f"Rs.{x:,.2f}",
    "rand": lambda x: f"R{x:,.2f}".replace(",", " ") if x > 0 else f"-R{-x:.2f}",
    "złoty": lambda x: f"{german(x)} zł".replace(".", "\xa0"),
    "a currency that we do not know": lambda x: f"Tk {x:,.2f}",
    "brackets": lambda x: f"US${x:,.2f}" if x > 0 else f"(US${-x:,.2f})",
    "brackets after the sign": lambda x: f" $ {x:,.2f} " if x > 0 else f" $ ({-x:,.2f})",
    "minus last": lambda x: f"{german(abs(x))}{'-' * (x < 0)} €",
    "debits and credits": lambda x: f"{abs(x):,.2f} {'DR' if x < 0 else 'CR'}",
    "credits alone": lambda x: f"{abs(x):,.2f}{' Cr' * (x < 0)}",
    "minus in words": lambda x: f"{'minus ' * (x < 0)}{abs(x):.2f}",
    "degrees": lambda x: f"{x:+.2f} °C",
    "a compound unit": lambda x: f"{x:.2f} mg/dL",
    "a unit now and then": lambda x: f"{x:.2f}{' kg' * (x > 1500)}",
    "a number in the unit": lambda x: f"{x:.2f} l/100km",
    "soles": lambda x: f"S/ {x:,.2f}",
    "a rate": lambda x: f"${x:.2f}/month",
    "about": lambda x: f"{'approx. ' * (x > 3000)}{x:.2f}",
}


@pytest.mark.parametrize("way", SIGNED)
def test_money_and_signs(way):
    kind, values = read(map(SIGNED[way], PRICES.tolist()))
    assert (kind, values.tolist()) == ("number", PRICES.tolist())


@pytest.mark.parametrize(
    "spell",
    [
        lambda x: f"JPY {x:.0f}",
        lambda x: f"PHP {x:.0f}",
        lambda x: f"kr {x:.0f},-",
        lambda x: f"{x:.0f}:-",
        lambda x: f"Rs{x:.0f}/-",
        lambda x: f"{x:g} MB" if x < 15_000 else f"{x / 1000:g} GB",
        lambda x: f"${x / 1000:g}k" if x >= 1000 else f"${x:g}",
        lambda x: f"{x / 1000:g}K" if x >= 5000 else f"{x:g}",
        lambda x: f"{x / 100:g} × 10^2",
        lambda x: f"€{x / 1e6:.5f}m",
        lambda x: f"{x / 1000:g} kg" if x > 15_000 else f"{x:g} g",
        lambda x: f"{x:g} item{'s' * (x > 9000)}",
    ],
)
def test_round_amounts_and_their_multiples(spell):
    kind, values = read(map(spell, WHOLE.tolist()))
    assert (kind, values) == ("number", pytest.approx(WHOLE))


@pytest.mark.parametrize("bound", ["<{}", "< {}", "≤{}", "less than {}", "{} or less"])
@pytest.mark.parametrize("limit", [0.2, 1.5])
def test_a_limit_counts_as_its_value(bound, limit):
    levels = np.exp(Z).round(2)
    kind, values = read(bound.format(limit) if x < limit else str(x) for x in levels)
    assert (kind, values.tolist()) == ("number", np.maximum(levels, limit).tolist())


@pytest.mark.parametrize(
    ("spell", "unit"),
    [
        (lambda n: f"₹{n * 100_000:,}" if n < 100 else f"₹{n / 100:.2f} Cr", 1e5),
        (lambda n: f"₹{n} L" if n < 100 else f"₹{n / 100:.2f} Cr", 1e5),
        (lambda n: f"{n}p" if n < 100 else f"£{n / 100:.2f}", 0.01),
        (lambda n: f"{n}¢" if n < 100 else f"${n / 100:.2f}", 0.01),
        (lambda n: f"{n // 12}'{n % 12}\"" if n < 120 else f"{n} in", 1),
        (lambda n: f"{n // 16} lb {n % 16} oz", 1),
    ],
)
def test_a_larger_and_a_smaller_unit(spell, unit):
    counts = np.random.default_rng(0).integers(20, 150, 300)
    kind, values = read(map(spell, counts.tolist()))
    assert (kind, values) == ("number", pytest.approx(counts * unit))


def test_a_point_that_appears_from_a_thousand_on_is_in_doubt(tmp_path):
    rows = [
        ["x", "z", "y"],
        *([f"{x:,.0f} €".replace(",", "."), z, y] for x, z, y in zip(WHOLE / 9, Z, Y, strict=True)),
    ]
    with pytest.raises(pixlogit.PixlogitError, match="--decimal"):
        pixlogit.train(save(tmp_path / "a.csv", rows), target="y")


def test_a_length_of_time_fits_a_column_of_numbers_only_by_its_unit():
    minutes = (100 + 20 * Z).round()
    named = fit_model({"x": [f"{x:g} min" for x in minutes], "y": Y}, target="y")
    assert named.predict({"x": ["2 h"]}) == named.predict({"x": ["120 min"]})
    bare = fit_model({"x": minutes, "y": Y}, target="y")
    with pytest.raises(pixlogit.PixlogitError, match="2:00:00"):
        bare.predict_one({"x": timedelta(hours=2)})


@pytest.mark.parametrize(
    "shape", ["%d%b%Y:10:30:00", "%A, %B %d, %Y 10:30", "%a, %d %b %Y 10:30:00 GMT", "%Y/%m/%d 11:30:00 AM GMT+1"]
)
def test_dates_as_other_programs_write_them(shape):
    kind, values = read((date(1970, 1, 1) + timedelta(day)).strftime(shape) for day in range(19_000, 19_040))
    assert (kind, values.tolist()) == ("date", pytest.approx(np.arange(19_000, 19_040) + 10.5 / 24, abs=1e-6))


def test_after_years_m_is_months():
    assert read(["5y 6m", "5 years 6 months", "5.5 years", "1y 0m"] * 9)[1][:3].tolist() == [5.5 * 365.25 * 86_400] * 3


@pytest.mark.parametrize(
    ("top", "codes"),
    [
        (2, [77, 88, 99]),
        (10, [66, 77, 88, 99]),
        (5, [-99, -77, -66]),
        (99, range(9994, 10_000)),
        (99, [-666666666, -222222222]),
    ],
)
def test_several_codes_for_not_known(top, codes):
    rng = np.random.default_rng(0)
    values = np.where(rng.random(400) < 0.2, rng.choice(codes, 400), rng.integers(0, top, 400))
    assert find_outliers(values.astype(float), may_be_coded=True).apart == tuple(codes)


def test_some_values_in_another_unit_cannot_ruin_the_model():
    x = np.where(np.arange(300) % 20, 1, 1000) * (50 + 10 * Z)
    low, high = fit_model({"x": x, "y": Y}, target="y").predict({"x": [35, 65]})
    assert low.probability < 0.3 < 0.7 < high.probability


def test_a_declared_category_may_have_many_levels():
    assert read_table(pd.DataFrame({"x": pd.Categorical(np.arange(300) // 2)})).kind("x") == "category"


def test_many_words_among_many_amounts():
    words = ["ND", "pending", "QNS", "haemolysed", "see note"]
    kind, values = read(words[n // 4 % 5] if n % 4 == 0 else str(x) for n, x in enumerate(PRICES))
    assert (kind, np.isnan(values).sum()) == ("number", 75)


@pytest.mark.parametrize(
    "cells",
    [
        ["<=50K", ">50K"] * 30,
        ["<30", "30-50", ">50"] * 20,
        ["< 1 year", "1 year", "2 years", "10+ years"] * 20,
        ["R1", "R2", "R3"] * 20,
        [f"Room {n}" for n in range(12)] * 9,
        [f"E{n}.9" for n in range(10, 24)] * 9,
        [f"FR{100 + 37 * n}" for n in range(20)] * 9,
        [f"rs{1000 + 3771 * n}" for n in range(20)] * 9,
        [f"iOS {12 + n // 5}.{n % 5}" for n in range(25)] * 9,
        ["70:30", "60:40", "50:50"] * 20,
        ["2-door", "4-door"] * 20,
        ["32B", "34B", "34C", "36"] * 20,
        ["1:10", "1:20", "1:40", "1:80", "1:160"] * 9,
    ],
)
def test_labels_with_digits_stay_labels(cells):
    assert read(cells)[0] == "category"


@pytest.mark.parametrize(
    "spell",
    ["INV {}".format, "SKU-{}".format, "{}-VHVEG".format, "555-{}".format, "INR-00{}".format, "+1-555-010-{}".format],
)
def test_codes_are_still_identifiers(spell):
    assert read(map(spell, RNG.permutation(np.arange(1000, 9999))[:300]))[0] == "identifier"


@pytest.mark.slow
@pytest.mark.parametrize(
    "spell",
    [
        lambda x: f"{'USD' if x > 900 else 'EUR'} {x:.2f}",
        lambda x: f"{x:.1f} {'kg' if x > 900 else 'stone'}",
        lambda x: f"{abs(x) % 180:.0f}/{abs(x) % 97:.0f}",
        lambda x: f"{abs(x):.1f} to {abs(x) + 5:.1f}",
    ],
)
def test_what_cannot_be_read_is_named_with_the_way_out(spell):
    table = {"z": Z, "x": list(map(spell, PRICES.tolist())), "y": Y}
    for said in (str(pixlogit.train(table, target="y")), str(pixlogit.summary(table, "y"))):
        said = " ".join(said.split())
        assert "x (identifier)" not in said
        assert any(f"'x' has '{cell}' in row" in said for cell in table["x"])
        assert ":category" in said
    with pytest.raises(pixlogit.PixlogitError, match="one unit or currency"):
        pixlogit.summary(table, formula="y ~ x")


def test_another_currency_is_an_error():
    model = fit_model({"x": [f"${x:.2f}" for x in PRICES], "y": Y}, target="y")
    plain, *same, other = model.predict({"x": ["1500", "USD 1,500.00", "$1.5k", "1500 €"]})
    assert [row.probability for row in same] == [plain.probability] * 2
    assert other.error == "'1500 €' in 'x' is not a number in $"


TIMES = {
    "a clock": lambda s: f"{s // 3600:02}:{s // 60 % 60:02}",
    "with seconds": lambda s: str(timedelta(seconds=s)),
    "with seconds now and then": lambda s: str(timedelta(seconds=s))[: None if s % 7 else -3],
    "twelve hours": lambda s: f"{time(s // 3600, s // 60 % 60):%I:%M %p}",
    "French": lambda s: f"{s // 3600}h{s // 60 % 60:02}",
    "words": lambda s: f"{s // 3600}h {s // 60 % 60}m" if s >= 3600 else f"{s // 60} min",
    "long words": lambda s: f"{s // 3600} hours and {s // 60 % 60} minutes",
    "ISO": lambda s: f"PT{s // 3600}H{s // 60 % 60}M",
    "pandas' text": lambda s: str(pd.Timedelta(seconds=s)),
    "Python's times": lambda s: time(s // 3600, s // 60 % 60),
    "Python's durations": lambda s: timedelta(seconds=s),
}


@pytest.mark.parametrize("way", TIMES)
def test_times(way):
    kind, values = read(map(TIMES[way], SECONDS.astype(int).tolist()))
    assert (kind, values.tolist()) == ("time", SECONDS.tolist())


def test_hours_that_show_only_once_they_are_full():
    assert read(["59:30", "1:02:10", "48:00.5", "41:10"] * 5)[1][:3].tolist() == [3570, 3730, 2880.5]
    assert read(["27:03:00", "2 days, 0:00:01", "-0:30:00"] * 5)[1][:3].tolist() == [97_380, 172_801, -1800]


@pytest.mark.slow
def test_times_mean_the_same_in_every_kind_of_file_and_come_back_as_written(cli, tmp_path):
    took = [timedelta(seconds=90_000 + 20_000 * round(z, 2)) for z in Z]
    at = [time(n % 24, 7) for n in range(300)]
    frame = pl.DataFrame({"took": took, "at": at, "y": Y})
    frame.write_parquet("a.parquet")
    book = workbook(tmp_path / "a.xlsx", Data=[frame.columns, *frame.rows(), ["n/a", time(1), 1]])
    assert cli("train", book, "--target", "y", "--json").json["test"]["auc"] > 0.7
    assert cli("predict", "a.pixlogit", book, "-o", "out.csv").code == 0
    assert (tmp_path / "out.csv").read_text().splitlines()[1].startswith("25:43:20,00:07:00,")
    assert cli("predict", "a.pixlogit", book, "-o", "out.xlsx").code == 0
    assert [cell.value for cell in openpyxl.load_workbook("out.xlsx").active[2][:2]] == [took[0], at[0]]
    model = pixlogit.load("a.pixlogit")
    expected = [row.probability for row in model.predict(book)[:300]]
    for source in (frame, pd.DataFrame(frame.to_dict(as_series=False)), "a.parquet", "out.csv", "out.xlsx"):
        assert [row.probability for row in model.predict(source)[:300]] == pytest.approx(expected)
    model.export("a.onnx", check=book)


def test_serial_day_numbers_are_dates_where_training_had_dates(cli, tmp_path):
    days = np.datetime64("2024-01-01") + (100 * Z).astype(int)
    fit_model({"day": days.astype(str), "y": Y}, target="y").save("m")
    model = pixlogit.load("m")
    expected = model.predict({"day": "2024-01-31"})[0].probability
    for source in ({"day": 45322}, {"day": "20240131"}, save(tmp_path / "a.csv", "day\n45322.0\n")):
        assert model.predict(source)[0].probability == expected
    result = cli("predict", "m", save(tmp_path / "b.csv", "day\n2024\nsoon\n"))
    assert (result.code, result.out.count("is not a date")) == (1, 2)


def spoiled(values, share=0.0):
    rng = np.random.default_rng(1)
    z = rng.normal(size=1000)
    x = (26 + 4 * z).round(1)
    y = (2 * z + rng.logistic(size=1000) > 0) * 1
    rows = rng.permutation(1000)[: int(1000 * share) or len(values)]
    wild = x.copy()
    wild[rows] = np.resize(values, len(rows))
    x[rows] = np.nan
    return {"x": wild, "y": y}, {"x": x, "y": y}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("values", "share"),
    [([-999], 0.05), ([999_999_999] * 3, 0), ([-999, -998, 9999], 0.3), ([2.61e7, 1e12, -3e30], 0), ([-5555], 0.05)],
)
def test_wild_values_are_named_and_cannot_ruin_the_model(values, share, tmp_path):
    wild, clean = spoiled(values, share)
    run = pixlogit.train(wild, target="y")
    fit = pixlogit.summary(wild, "y")
    expected = pixlogit.summary(clean, "y")
    (finding,) = [finding for finding in run.findings if finding.kind == "outliers"]
    for said in (finding.message, str(fit)):
        assert all(repr(float(value)).removesuffix(".0") in said for value in values)
    assert fit["x"].estimate == pytest.approx(expected["x"].estimate)
    low, high = (np.log(row.probability / (1 - row.probability)) for row in run.model.predict({"x": [22, 30]}))
    assert (high - low) / 8 == pytest.approx(expected["x"].estimate, rel=0.2)
    assert run.test["log_loss"] < 0.62
    run.model.export(tmp_path / "m.onnx", check=wild)
    exported = onnxruntime.InferenceSession(tmp_path / "m.onnx").run(["unfamiliar"], {"x": wild["x"]})[0]
    assert exported.tolist() == [row.unfamiliar for row in run.model.predict(wild)]


def test_a_code_that_tells_the_outcome_is_learned_from():
    x = np.where(Y & (RNG.random(300) < 0.6), -999, RNG.integers(0, 5000, 300))
    coded, usual = fit_model({"x": x, "y": Y}, target="y").predict({"x": [-999, 10]})
    assert (coded.probability > 0.9, usual.probability < 0.5, coded.unfamiliar) == (True, True, False)


def test_a_summary_takes_the_values_as_they_stand_if_asked():
    assert pixlogit.summary(spoiled([-999], 0.05)[0], "y", columns="x:number").rows_used == 1000


@pytest.mark.parametrize(
    "values",
    [
        RNG.lognormal(0, 1, 1000),
        RNG.integers(0, 1000, 1000),
        RNG.integers(0, 2, 1000) * 999,
        np.where(RNG.random(1000) < 0.95, 0, RNG.integers(500, 900, 1000)),
        np.r_[np.zeros(900), 1, RNG.integers(500, 900, 99)],
        RNG.choice([1, 10, 100, 1000], 1000),
        np.r_[RNG.normal(0, 1, 800), RNG.normal(500, 1, 200)],
    ],
)
def test_skewed_or_sparse_columns_have_no_outliers(values):
    found = find_outliers(values.astype(float), may_be_coded=True)
    assert (found.apart, found.far) == ((), ())
