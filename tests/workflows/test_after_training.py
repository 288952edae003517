"""Drift, `compare`, and training again with more data."""

import numpy as np
import polars as pl
import pytest
from PIL import Image, ImageEnhance, ImageFilter
from samples import cases, days, kinds, put, rows_of, shape, write_shapes

import pixlogit
from pixlogit.core.evaluation.comparison import paired_test


def grainy(seed, disc):
    grain = np.random.default_rng(seed).normal(0, 6, (48, 64, 1))
    return Image.fromarray((np.asarray(shape(seed, disc)) * 0.7 + grain).clip(0, 255).astype(np.uint8))


@pytest.fixture(scope="module")
def camera():
    return pixlogit.train([grainy(n, n % 2) for n in range(200)], [n % 2 for n in range(200)], features="pixels").model


def changes(model, items):
    model.predict(items, batch=(batch := model.batch()))
    return [change.name for change in batch.changes()]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("change", "name"),
    [
        (lambda image: ImageEnhance.Brightness(image).enhance(0.7), "brightness"),
        (lambda image: ImageEnhance.Brightness(image).enhance(1.25), "brightness"),
        (lambda image: image.filter(ImageFilter.GaussianBlur(1)), "sharpness"),
        (lambda image: image.rotate(180), "content"),
    ],
)
def test_a_changed_batch_of_photos_is_noticed(camera, change, name):
    assert name in changes(camera, [change(grainy(1000 + n, n % 2)) for n in range(50)])


def test_neither_an_unchanged_batch_nor_one_of_a_single_class_is(camera):
    for batch in range(12):
        assert changes(camera, [grainy(1000 + 50 * batch + n, [n % 2, 0, 1][batch % 3]) for n in range(50)]) == []


def test_the_commands_say_so(cli, camera, tmp_path):
    camera.save("m.pixlogit")
    for n in range(30):
        put(ImageEnhance.Brightness(grainy(1000 + n, n % 2)).enhance(0.7), tmp_path / f"new/{n % 2}/{n}.png")
    result = cli("predict", "m.pixlogit", "new", "--json")
    assert "% lower" in result.err
    assert "brightness" in [change["name"] for change in result.json["drift"]]
    scored = cli("evaluate", "m.pixlogit", "new", "--json").json
    assert scored["verdict"]["level"] != "use"
    assert "drift" in [finding["kind"] for finding in scored["findings"]]


@pytest.mark.slow
def test_a_table_names_the_columns_that_changed(caplog):
    def rows(count, seed):
        plans = np.random.default_rng(seed + 999).choice([*"abcde"], count, p=[0.5, 0.3, 0.1, 0.07, 0.03])
        return cases(count, seed, plan=plans, date=days(count, start=f"{2000 + min(seed, 5)}-01-01"))

    model = pixlogit.train(rows(2000, 0), target="y").model
    assert sum(bool(changes(model, rows(50, seed))) for seed in range(1, 101)) <= 5
    new = rows(50, 1)
    assert changes(model, new.with_columns(pl.col("x0") + 1.5)) == ["x0"]
    assert changes(model, new.with_columns(pl.col("x1") * 3)) == ["x1"]
    assert changes(model, new.with_columns(plan=pl.lit("new"))) == ["plan"]
    assert changes(model, new.with_columns(pl.when(pl.int_range(50) % 3 > 0).then("x2"))) == ["x2"]
    assert changes(model, new.with_columns(pl.col("x0") + 9)[:5]) == []
    model.predict(new.with_columns(pl.col("x3") + 2))
    assert "'x3' averages" in caplog.text


def test_the_paired_test_is_exact_and_counts_groups():
    assert paired_test(np.r_[np.ones(5), np.zeros(95)], np.arange(100)).p_value == pytest.approx(2 / 32, abs=0.008)
    assert paired_test(np.ones(100), np.arange(100) // 25).p_value == pytest.approx(2 / 16, abs=0.01)
    rng = np.random.default_rng(0)
    null = [paired_test(rng.normal(size=1500), np.arange(1500)).p_value for _ in range(400)]
    assert np.mean(np.array(null) < 0.05) == pytest.approx(0.05, abs=0.03)


@pytest.mark.slow
def test_compare_names_the_better_model_on_rows_that_neither_has_seen(cli, tmp_path):
    for week in range(3):
        table = cases(600, week)
        table.with_columns(x1=pl.col("x0") + pl.col("x1")).write_csv(f"{week}.csv")
    assert cli("train", "0.csv", "--target", "y", "--ignore", "x0", "--positive", "0", "-o", "a.pixlogit").code == 0
    assert cli("train", "0.csv", "1.csv", "--target", "y", "--positive", "1", "-o", "b.pixlogit").code == 0
    result = cli("compare", "a.pixlogit", "b.pixlogit", "0.csv", "1.csv", "2.csv", "--json").json
    assert result["better"] == "B"
    assert 600 + 100 < result["counts"]["scored"] <= 600 + 240
    counts = result["counts"]
    changed = rows_of(tmp_path / "a-vs-b.items.csv")
    assert counts["mended"] - counts["broken"] == round(
        counts["scored"] * (result["b"]["accuracy"] - result["a"]["accuracy"])
    )
    assert len(changed) == counts["changed"] == len(result["changed"])
    assert all(row["label_a"] != row["label_b"] for row in changed)

    alone = cli("evaluate", "a.pixlogit", "2.csv", "--json").json["test"]
    swapped = pixlogit.compare("b.pixlogit", "a.pixlogit", "2.csv")
    assert (swapped.better, swapped.to_json()["b"]["log_loss"]) == ("A", pytest.approx(alone["log_loss"]))
    assert pixlogit.compare("a.pixlogit", "b.pixlogit", "2.csv").to_json()["a"]["log_loss"] == pytest.approx(
        alone["log_loss"]
    )
    assert "Neither is clearly better" in cli("compare", "b.pixlogit", "b.pixlogit", "2.csv").out


def test_compare_refuses_models_of_different_questions(camera):
    table = cases(200)
    rows = pixlogit.train(table, target="y").model
    with pytest.raises(pixlogit.PixlogitError, match="One model is for photos"):
        pixlogit.compare(camera, rows, table)
    other = pixlogit.train(table.with_columns(pl.col("y").replace_strict({0: "cat", 1: "dog"})), target="y").model
    with pytest.raises(pixlogit.PixlogitError, match="different questions"):
        pixlogit.compare(rows, other, table)


@pytest.mark.slow
def test_next_weeks_photos_can_be_added(cli, tmp_path):
    write_shapes("may/line", 12, 12)
    write_shapes("june/line", 0, 8, seed=100, names=("", "Not_Disc"))
    assert cli("train", "may/line", "june/line", "--features", "pixels", "--json").json["counts"]["train"] == 32
    assert {row["item"].rpartition("/")[0] for row in rows_of(tmp_path / "line.items.csv")} == {
        *("may/line/disc", "may/line/not_disc", "june/line/Not_Disc")
    }
    for data, fault in (
        (["may/line", "may/line"], "twice"),
        (["may", "may/line"], "inside"),
        (["may/line", "line.items.csv"], "only folders"),
    ):
        assert fault in cli("train", *data, "-o", "x.pixlogit").err


@pytest.mark.slow
def test_tables_that_are_written_in_different_ways_give_the_model_of_one(tmp_path):
    table = cases(600, date=days(600), plan=["a", "b", "c"] * 200).with_columns(pl.col("x1").round(3))
    table[:200].write_csv(tmp_path / "a.csv", date_format="%m/%d/%Y")
    table[200:400].select(reversed(table.columns)).rename({"x0": "X0"}).write_csv(
        tmp_path / "b.csv", separator=";", decimal_comma=True, date_format="%d/%m/%Y"
    )
    table[400:].write_parquet(tmp_path / "c.parquet")
    paths = [tmp_path / name for name in ("a.csv", "b.csv", "c.parquet")]
    whole = pixlogit.train(table, target="y")
    joined = pixlogit.train(paths, target="y")
    assert joined.test == pytest.approx(whole.test)
    assert joined.result.data.dataset.names[200] == "row 1 of b.csv"
    assert kinds(joined) == kinds(whole)

    table[400:].drop("x2").write_parquet(paths[2])
    with pytest.raises(pixlogit.PixlogitError, match=r"c\.parquet lacks 'x2'"):
        pixlogit.train(paths, target="y")
    assert "x2" not in pixlogit.train(paths, target="y", ignore="x2").model.scorer.encoder.names


def test_tables_that_disagree_are_refused():
    table = cases(100).with_columns(x1=(30 + 5 * pl.col("x1")).round(1))
    with pytest.raises(pixlogit.PixlogitError, match="no % sign"):
        pixlogit.train([table.with_columns(x1=pl.format("{}%", "x1")), table], target="y")
    with pytest.raises(pixlogit.PixlogitError, match="same names"):
        pixlogit.train([table.with_columns(pl.col("y").replace_strict({0: "stay", 1: "go"})), table], target="y")
