import math

import numpy as np
import polars as pl
import pytest
from samples import cases
from steps import fit_model

import pixlogit


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    amount = rng.normal(5e6, 1e6, 200)
    return pl.DataFrame(
        {
            "year": rng.integers(2015, 2025, 200),
            "amount": amount,
            "plan": rng.choice(["basic", "plus"], 200),
            "left": np.where(rng.logistic(size=200) < (amount - 5e6) / 1e6, "yes", "no"),
        }
    )


@pytest.fixture
def summarise(cli, tmp_path):
    def call(frame, *options):
        frame.write_csv(tmp_path / "table.csv")
        return cli("summary", "table.csv", *options)

    return call


def first_rows(frame, count, **cells):
    early = pl.int_range(pl.len()) < count
    return frame.with_columns(pl.when(early).then(pl.lit(v)).otherwise(k).alias(k) for k, v in cells.items())


def test_json_text_and_python_agree(summarise, frame):
    shown = summarise(frame, "--target", "left", "--json").json
    assert [term["name"] for term in shown["terms"]] == ["(Intercept)", "year", "amount", "plan[plus]"]
    assert (shown["method"], shown["references"]) == ("maximum_likelihood", {"plan": "basic"})
    result = pixlogit.summary(frame, formula="left ~ .")
    assert shown["terms"][3] == pytest.approx(result["plan[plus]"].to_dict())
    assert shown["terms"][3]["odds_ratio_high"] == pytest.approx(math.exp(result["plan[plus]"].high))
    text = summarise(frame, "--target", "left").out
    assert "left is 'yes'" in text
    assert f"AIC {shown['deviance'] + 8:.3f}" in text
    amount = next(line for line in text.splitlines() if line.startswith("amount")).split()
    assert float(amount[1]) == pytest.approx(result["amount"].estimate, rel=0.01)
    assert math.log(float(amount[6])) == pytest.approx(result["amount"].estimate, rel=0.05)
    assert summarise(frame, "--target", "left", "--firth", "--json").json["method"] == "firth"


def test_redundant_columns_are_named_and_change_nothing(frame):
    wide = frame.with_columns(again=pl.col("amount"), constant=7, age=2030 - pl.col("year"))
    result = pixlogit.summary(wide, "left")
    assert result.redundant == ["again", "age"]
    assert "Dropped 'again' as redundant: it follows from 'amount'." in result.notes
    assert "Not used: 'constant' (constant)." in result.notes
    for term in pixlogit.summary(frame, "left").terms:
        assert result[term.name].to_dict() == pytest.approx(term.to_dict())
    assert pixlogit.summary(wide, "left", formula="constant + year").redundant == ["constant"]


@pytest.mark.parametrize("level", ["a reference", "vip"])
def test_a_category_seen_only_with_yes(summarise, frame, level):
    shown = summarise(first_rows(frame, 6, plan=level, left="yes"), "--target", "left", "--json").json
    assert shown["method"] == "firth"
    assert (shown["separation"]["columns"], shown["separation"]["rows"]) == (["plan"], 6)
    assert f"plan[{level}] occurs only with 'yes'" in shown["separation"]["message"]
    assert all(term["low"] < term["estimate"] < term["high"] for term in shown["terms"])


def test_blanks_and_stray_words_are_left_out_and_counted(frame):
    holed = first_rows(frame.cast(pl.String), 5, amount="")
    result = pixlogit.summary(first_rows(first_rows(holed, 2, left=None), 1, year="ask Ann"), "left")
    assert (result.rows_used, result.rows_left_out) == (195, 5)
    assert "Left out 5 rows with a blank in 'left' (2), 'amount' (3)." in result.notes
    assert "Counted as blanks in 'year': 'ask Ann' in row 1." in result.notes
    assert result.deviance == pytest.approx(pixlogit.summary(frame[5:], "left").deviance)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("common", "rare", "positive", "event"),
    [
        ("Up", "Down", None, "Down"),
        ("ham", "spam", None, "spam"),
        ("fraud", "not fraud", None, "fraud"),
        ("with_mask", "without_mask", None, "with_mask"),
        ("tumour present", "tumour absent", None, "tumour present"),
        ("yes", "no", "NO", "no"),
    ],
)
def test_train_and_summary_take_the_same_class_as_yes(frame, common, rare, positive, event):
    frame = first_rows(frame, 40, left="yes").with_columns(pl.col("left").replace({"yes": common, "no": rare}))
    result = pixlogit.summary(frame, "left", positive=positive)
    assert result.positive == fit_model(frame, target="left", positive=positive).positive == event
    assert (result["amount"].estimate > 0) == (event == common)


def test_one_class_against_the_rest(summarise, frame):
    three = first_rows(frame, 20, left="maybe")
    assert "Name one with --positive" in summarise(three, "--target", "left").err
    shown = summarise(three, "--target", "left", "--positive", "maybe", "--json").json
    assert (shown["events"], shown["rows_used"]) == (20, 200)


def test_columns_and_ignore(frame):
    assert [t.name for t in pixlogit.summary(frame, "left", ignore="year,plan").terms[1:]] == ["amount"]
    assert pixlogit.summary(frame, "left", columns=["year:category"]).references == {"year": "2015"}


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (None, [], "--target"),
        (None, ["--target", "left", "--ignore", "year,amount,plan"], "no column of numbers"),
        (None, ["--target", "left", "--formula", "plan ~ year"], "Make them agree"),
        (None, ["--target", "left", "-o", "table.txt"], ".html"),
        (pl.lit("no").alias("left"), ["--target", "left"], "always 'no'"),
        (pl.when(left="no").then("year"), ["--target", "left"], "blank in 'year', 'left' is always 'no'"),
        (pl.lit(None).alias("year"), ["--formula", "left ~ year"], "Every row has a blank"),
        (None, ["--formula", "left ~ factor(amount) * factor(year)"], "too large"),
    ],
)
def test_bad_input(summarise, frame, change, options, message):
    result = summarise(frame if change is None else frame.with_columns(change), *options)
    assert (result.code, result.out) == (1, "")
    assert message in result.err


def test_the_page_plots_each_interval_and_keeps_text_as_text(summarise, frame, page, tmp_path):
    name = "<img src=x>"
    frame = first_rows(frame, 30, plan=name, left="no").select("left", pl.col("plan").alias(name))
    shown = summarise(frame, "--target", "left", "--formula", f"C(`{name}`, ref='basic')", "-o", "a.html", "--json")
    assert summarise(frame, "--target", "left", "-o", "a.html").code == 1
    page.goto((tmp_path / "a.html").as_uri())
    assert page.locator("img").count() == 0
    assert page.locator(".scroll tbody th").all_inner_texts() == [term["name"] for term in shown.json["terms"]]

    def middle(selector):
        box = page.locator(selector).last.bounding_box()
        return box["x"] + box["width"] / 2

    last_tick = float(page.locator(".axis text").last.text_content())
    share = (middle("circle") - middle(".one")) / (middle(".axis text") - middle(".one"))
    assert share * math.log(last_tick) == pytest.approx(shown.json["terms"][-1]["estimate"], abs=0.03)
    assert page.locator(".down path").count() == 1  # the separated level's interval runs off the scale
    page.set_viewport_size({"width": 340, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 340


def test_an_ignored_column_that_the_formula_names_is_predicted_as_it_was_fitted():
    table = cases(200).with_columns(x0=pl.when(pl.int_range(200) < 6).then(-999).otherwise(pl.col("x0") + 9))
    p = pixlogit.summary(table, formula="y ~ x0", ignore="x0").predict(table)
    assert np.isnan(p).tolist() == [True] * 6 + [False] * 194
