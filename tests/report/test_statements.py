"""What a report says is true, and each command that it shows runs as shown."""

import html
import re
import shlex
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from samples import cases, put, shape, write_shapes

import pixlogit


def opened(page, path):
    page.goto(Path(path).resolve().as_uri())
    return page.inner_text("main")


def run_as_shown(cli, command):
    return cli(*shlex.split(command)[1:], "--json").json


def test_every_command_runs_as_shown_and_keeps_the_users_costs(cli, page):
    for name, seed in (("old", 0), ("new", 1)):
        Path("my data").mkdir(exist_ok=True)
        text = cases(600, seed).write_csv(separator="^").replace("\n", "\nm^m^m^m^\n", 1)
        Path(f"my data/{name}.csv").write_text(text)
    Path("models").mkdir()
    options = ("--target", "y", "--delimiter", "^")
    first = cli(
        "train", Path("my data/old.csv").resolve(), *options, "--cost-fn", "5", "-o", "models/m.pixlogit", "--json"
    )
    second = cli("evaluate", "models/m.pixlogit", "my data/new.csv", *options, "--json")
    for result in (first.json, second.json):
        text = opened(page, result["files"]["report"])
        assert run_as_shown(cli, page.inner_text("h2:text('Repeat this run') + pre"))["test"] == result["test"]
        assert run_as_shown(cli, page.inner_text("#at-command"))["test"] == result["test"]
        page.fill("#threshold", "42")
        moved = run_as_shown(cli, page.inner_text("#at-command"))
        assert moved["threshold"] == float(page.inner_text("#at-threshold")) != result["threshold"]
        cells = moved["confusion"]
        assert moved["test"]["cost"] == pytest.approx((cells["fp"] + 5 * cells["fn"]) / sum(cells.values()))
        mistakes = re.findall(r"given ([\d.]+)% for.*?(pixlogit explain [^\n]*)", text, re.DOTALL)
        assert len(mistakes) == 6
        for given, command in mistakes:
            assert f"{100 * run_as_shown(cli, command)['probability']:.1f}" == given


@pytest.mark.slow
def test_a_run_on_a_frame_is_repeated_in_python(tmp_path):
    data = cases(200)
    run = pixlogit.train(data, target="y", cost_fn=2)
    run.save_report(tmp_path / "r.html")
    call = html.unescape(re.search(r"Repeat this run</h2>\s*<pre>(.*?)</pre>", (tmp_path / "r.html").read_text())[1])
    assert eval(call, {"pixlogit": pixlogit, "data": data}).test == run.test


def test_a_column_in_a_pair_has_no_one_effect(tmp_path, page, rng):
    table = cases(4000, strength=0, plan=rng.choice(["no", "yes"], 4000))
    score = pl.when(pl.col("plan") == "yes").then(1 + 3 * pl.col("x0")).otherwise(0) + pl.col("x1")
    table = table.with_columns(y=(score > rng.logistic(size=4000)).cast(int))
    run = pixlogit.train(table, target="y")
    run.save_report(tmp_path / "r.html")
    text = opened(page, tmp_path / "r.html")
    with_plan = run.model.predict(table.with_columns(plan=pl.lit("yes")))
    without = run.model.predict(table.with_columns(plan=pl.lit("no")))
    raised = np.mean([a.probability > b.probability for a, b in zip(with_plan, without, strict=True)])
    said = re.search(r"yes\s+It depends on x0: it raises the odds in (\d+)% of the rows", text)
    assert int(said[1]) == pytest.approx(100 * raised, abs=4)
    assert re.search(r"x1\s+\+1\s+\d\.\d+\s", text)


def test_a_mistake_of_a_fit_that_is_not_the_saved_model_says_so(tmp_path, page):
    for rows, nested in ((120, True), (900, False)):
        pixlogit.train(cases(rows), target="y").save_report(tmp_path / "r.html")
        assert ("was scored by a fit that had not seen it" in opened(page, tmp_path / "r.html")) == nested


def test_weighted_shares_are_explained_and_a_row_of_counts_is_one_mistake(tmp_path, page):
    pixlogit.train(cases(600), target="y", prevalence=0.05).save_report(tmp_path / "r.html")
    assert opened(page, tmp_path / "r.html").count("weighted for a use in which 5% are 'y = 1' (--prevalence)") == 2
    counts = {
        "dose": np.repeat(np.arange(6), 2),
        "y": [0, 1] * 6,
        "n": [90, 10, 80, 20, 60, 40, 40, 60, 20, 80, 10, 90],
    }
    pixlogit.train(counts, target="y", weights="n").save_report(tmp_path / "r.html")
    opened(page, tmp_path / "r.html")
    names = page.locator(".mistakes figure > strong").all_inner_texts()
    assert len(names) == len(set(names)) > 3


def test_photos_that_merely_look_alike_are_called_that(cli, page):
    write_shapes("photos", 60, 60)
    for n in range(5):
        put(shape(900, True).rotate(n, fillcolor=(120, 120, 120)), f"photos/disc/near-{n}.png")
    cli("train", "photos", "--features", "pixels")
    text = opened(page, "photos.report.html")
    assert re.search(r"A group of \d+ look-alikes\s+(\S+\s+){0,5}disc/near", text)
    assert "Related photos" not in text


def test_amounts_stay_whole_on_a_phone(cli, page, rng):
    table = cases(4000, strength=0, plan=rng.choice(["gold", "basic"], 4000))
    y = (2 * pl.col("x0") * pl.col("x1") + (pl.col("plan") == "gold") > rng.logistic(size=4000)).cast(int)
    dollars = (pl.format("${}", (53_802 + 9000 * pl.col(name)).round()).alias(name) for name in ("x0", "x1"))
    table.with_columns(*dollars, y=y).write_csv("t.csv")
    cli("train", "t.csv", "--target", "y")
    page.set_viewport_size({"width": 360, "height": 700})
    opened(page, "t.report.html")
    lines = """cells => cells.map(cell => {
        const range = document.createRange();
        range.selectNodeContents(cell.firstChild);
        return cell.textContent.includes("$") ? range.getClientRects().length : null;
    })"""
    assert set(page.locator(".pair th, td.change").evaluate_all(lines)) == {1, None}
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_a_name_with_two_spaces_keeps_both(cli, page):
    write_shapes("parts", 60, 60, names=("bad", "good"))
    put(shape(900, False), "parts/bad/a  b.png")
    assert "'bad/a  b.png'" in cli("train", "parts", "--features", "pixels").out
    text = opened(page, "parts.report.html")
    assert "a  b.png" in text
    assert "a b.png" not in text


@pytest.mark.slow
def test_the_result_of_a_wide_table_is_not_pushed_off_the_screen(cli):
    cases(400, width=170).write_csv("t.csv")
    lines = cli("train", "t.csv", "--target", "y", "--linear").out.splitlines()
    assert any(line.startswith("Accuracy") for line in lines[:10])
    assert "x169" in cli("info", "t.pixlogit").out
    assert "x169" in Path("t.report.html").read_text(encoding="utf-8").partition("Repeat this run")[2]
