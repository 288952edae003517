import numpy as np
import polars as pl
import pytest
from samples import cases, days, kinds, rows_of
from steps import fit_model

import pixlogit


def order_of(table, **options):
    result = pixlogit.train(table, target="y", **options).to_json()
    return result["order_by"], [other["column"] for other in result["other_scores"]]


@pytest.mark.slow
def test_the_latest_rows_are_the_test_and_the_model_then_learns_from_all(cli, tmp_path):
    table = cases(1000, placed=days(1000)).sample(fraction=1, shuffle=True, seed=0)
    table.write_csv("t.csv")
    result = cli("train", "t.csv", "--target", "y", "--json").json
    test = np.array([row["split"] == "test" for row in rows_of(tmp_path / "t.items.csv")])
    assert table.filter(test)["placed"].min() > table.filter(~test)["placed"].max()
    assert (result["counts"]["train"], result["counts"]["test"], result["findings"]) == (800, 200, [])
    assert any("in time by 'placed'" in note for note in result["notes"])
    assert cli("info", "t.pixlogit", "--json").json["counts"]["train"] == 1000


@pytest.mark.slow
def test_every_fit_is_validated_on_later_rows_of_other_subjects():
    when = days(1200)
    who = np.tile(np.arange(100), 12)
    run = pixlogit.train(cases(1200, visit_date=when, patient=who), target="y")
    plan = run.result.split
    assert sorted(np.concatenate([one.test for one in plan.outer_folds])) == sorted(plan.test)
    pairs = [(one.train, one.test) for one in plan.outer_folds]
    pairs += [(one.train[a], one.train[b]) for one in (plan, *plan.outer_folds) for a, b in one.cv]
    for earlier, later in pairs:
        assert when[earlier].max() < when[later].min()
        assert not set(who[earlier]) & set(who[later])


def test_the_test_labels_choose_nothing():
    table = cases(1000, date=days(1000))
    flipped = table.with_columns(y=pl.when(pl.int_range(1000) < 800).then("y").otherwise(1 - pl.col("y")))
    first = pixlogit.train(table, target="y").result.assessment.scored
    second = pixlogit.train(flipped, target="y").result.assessment.scored
    assert first.proba == pytest.approx(second.proba)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "span", "expected"),
    [
        ("order_date", 300, ("order_date", [])),
        ("Datum", 20_000, ("Datum", [])),
        ("c7", 300, ("c7", [])),
        ("c7", 20_000, (None, ["c7"])),
        ("signup_date", 300, (None, ["signup_date"])),
        ("last_login", 300, (None, ["last_login"])),
        ("DateOfBirth", 300, (None, [])),
    ],
)
def test_which_dates_say_when_a_row_arose(name, span, expected):
    assert order_of(cases(600, **{name: days(600, span, "1960-01-01")})) == expected


@pytest.mark.slow
@pytest.mark.parametrize("written", ["%YQ%q", "%G-W%V", "%Y%m", "%Y%m%d", "%s"])
def test_periods_and_numbers_that_are_dates(written):
    cells = pl.Series(days(600, 1000)).cast(pl.Datetime).dt.to_string(written)
    assert order_of(cases(600, created_at=cells)) == ("created_at", [])


@pytest.mark.slow
def test_the_first_event_orders_the_rows_also_where_lines_share_an_order():
    when = days(200).repeat(3)
    later = when + np.random.default_rng(0).integers(1, 60, 600)
    assert order_of(cases(600, opened=when, handled=later)) == ("opened", [])
    assert order_of(cases(600, order_id=np.arange(600) // 3, order_date=when)) == ("order_date", [])
    assert order_of(cases(600, date=np.where(np.arange(600) < 590, when[0], when[-1]))) == (None, [])


@pytest.mark.slow
def test_a_date_that_only_one_outcome_has_orders_nothing():
    table = cases(800, offset=2, date=days(800))
    assert order_of(table.with_columns(pl.when(pl.col("y") == 1).then("date"))) == (None, [])
    assert order_of(table.with_columns(pl.when(pl.int_range(800) % 9 > 0).then("date"))) == ("date", [])


@pytest.mark.slow
def test_the_option_overrules():
    table = cases(600, date=days(600), batch=np.arange(600) // 7)
    assert order_of(table, order_by="none", group_by="none") == (None, [])
    run = pixlogit.train(table.drop("date"), target="y", order_by="batch")
    assert run.result.split.test.min() > 470
    assert "batch" not in run.model.scorer.encoder.names
    with pytest.raises(pixlogit.PixlogitError, match="dates or numbers"):
        pixlogit.train(cases(60, word=["a", "b"] * 30), target="y", order_by="word")
    with pytest.raises(pixlogit.PixlogitError, match="too few of a class"):
        pixlogit.train(cases(200).sort("y").with_columns(n=np.arange(200) // 150), target="y", order_by="n")


@pytest.mark.parametrize("name", ["date", "joined"])
def test_a_later_date_is_neither_strange_nor_a_trend(name):
    when = days(1500, 59)
    model = fit_model(cases(1500, offset=np.linspace(-2, 2, 1500), **{name: when}), target="y")
    row = dict.fromkeys(["x0", "x1", "x2", "x3"], 0.0)
    march = model.predict(row | {name: "2023-03-07"})[0]
    much_later = model.predict(row | {name: "2025-03-04"})[0]
    assert (march.unfamiliar, much_later.unfamiliar) == (False, False)
    assert march.probability == pytest.approx(much_later.probability)


@pytest.mark.slow
def test_weekday_and_season_are_features_where_they_matter(tmp_path):
    when = pl.Series(days(4000, 1100))
    offset = 2 * (when.dt.weekday() == 7).to_numpy() - 2 * (when.dt.month() == 12).to_numpy()
    model = fit_model(cases(4000, offset=offset, date=when), target="y")
    model.save(tmp_path / "m.pixlogit")
    model = pixlogit.load(tmp_path / "m.pixlogit")
    row = dict.fromkeys(["x0", "x1", "x2", "x3"], 0.0)
    monday = model.explain(row | {"date": "2027-05-03"})
    sunday = model.explain(row | {"date": "2027-05-02"})
    december = model.explain(row | {"date": "2027-12-06"})
    assert (sunday.score - monday.score, december.score - monday.score) == pytest.approx((2, -2), abs=0.6)
    assert sunday.terms.shown[-1] == "2027-05-02 (Sunday, May)"
    assert model.export(tmp_path / "m.onnx")["score_gap"] < 1e-4


def test_a_date_that_gives_no_feature_still_exports(tmp_path):
    model = fit_model(cases(400, date=days(400)), target="y")
    assert model.scorer.encoder.width == 4
    assert not model.predict(cases(1))[0].error
    assert "cannot be known" in pixlogit.evaluate(model, cases(400)).findings[-1].message
    assert model.export(tmp_path / "m.onnx")["score_gap"] < 1e-4


@pytest.mark.slow
def test_a_rule_that_changes_is_named_and_the_latest_one_is_learned():
    run = pixlogit.train(cases(2000, strength=np.where(np.arange(2000) < 1200, 2, -2), date=days(2000)), target="y")
    assert run.verdict.level == "caution"
    assert "change over time" in run.verdict.message
    after = pixlogit.evaluate(run.model, cases(2000, 1, strength=-2, date=days(2000, 60, "2023-11-01")))
    assert after.test["auc"] > 0.83
    assert run.test["auc"] == pytest.approx(after.test["auc"], abs=0.05)


def test_in_doubt_the_forward_score_stands_beside_the_usual_one():
    table = cases(2000, strength=np.where(np.arange(2000) < 1600, 3, -3), signup=days(2000))
    run = pixlogit.train(table, target="y")
    assert run.to_json()["other_scores"][0]["auc"] < 0.3 < 0.7 < run.test["auc"]
    assert "--order-by 'signup'" in run.findings[kinds(run).index("over_time")].advice


@pytest.mark.slow
def test_a_small_table_and_many_classes_are_validated_forward():
    table = cases(150, date=days(150)).with_columns(y=pl.col("x0").round().clip(-1, 1).cast(int))
    run = pixlogit.train(table, target="y")
    assert (run.result.split.method, run.to_json()["counts"]["scored"]) == ("forward validation", 90)
    assert run.test["accuracy"] > 0.8


def test_hotel(real_data, tmp_path):
    table = pl.read_csv(real_data / "harder_tables/hotel.csv")
    run = pixlogit.train(table[:12_321], target="dear")
    assert run.verdict.level != "use"
    assert "change over time" in run.verdict.message
    later = kinds(pixlogit.evaluate(run.model, table[12_321:]))
    assert "drift" in later
    assert not {"wrong_labels", "unfamiliar"} & set(later)
