import re
import shlex

import numpy as np
import polars as pl
import pytest
from samples import cases, kinds, put, scene, shape, write_shapes
from steps import fit_model

import pixlogit
from pixlogit.report.training import report_html


def test_a_sound_model_may_be_used_says_every_output(cli, tmp_path):
    cases(1000).write_csv("t.csv")
    verdict = cli("train", "t.csv", "--target", "y", "--json").json["verdict"]
    assert verdict["level"] == "use"
    assert not re.search(r"\. ", verdict["message"])
    assert f"Verdict: use. {verdict['message']}" in " ".join(
        cli("train", "t.csv", "--target", "y", "--force").out.split()
    )
    assert verdict["message"].replace("'", "&#39;") in (tmp_path / "t.report.html").read_text()


def test_a_model_that_finds_no_defect_is_stopped_and_its_advice_mends_that(cli):
    cases(3000, strength=0.8, offset=-3.3).write_csv("t.csv")
    result = cli("train", "t.csv", "--target", "y", "--json").json
    assert result["verdict"]["level"] == "stop"
    assert result["verdict"]["message"].startswith("It finds 0 of the")
    assert "--cost-fn" in result["findings"][0]["advice"]
    again = cli("train", "t.csv", "--target", "y", "--cost-fn", "20", "--force", "--json").json
    assert again["verdict"]["level"] != "stop"
    cases(3000, 1, strength=0.8, offset=-3.3).write_csv("new.csv")
    lax = cli("evaluate", "t.pixlogit", "new.csv", "--threshold", "0.99", "--json").json
    assert (lax["verdict"]["level"], lax["threshold"]) == ("stop", 0.99)
    assert "--threshold" in lax["findings"][0]["advice"]


@pytest.mark.slow
def test_an_interval_that_covers_the_baseline_is_a_caution():
    results = [pixlogit.train(cases(1000, seed, strength=1, offset=-1), target="y").to_json() for seed in range(6)]
    covered = [
        r for r in results if r["intervals"]["accuracy"][0] < r["baselines"][0]["accuracy"] < r["test"]["accuracy"]
    ]
    assert covered
    assert all(r["verdict"]["level"] == "caution" and "cannot be told from" in r["verdict"]["message"] for r in covered)


@pytest.mark.slow
def test_a_shortcut_that_the_model_far_outdoes_is_only_a_caution(tmp_path):
    for number in range(240):
        yes = number % 2
        light = np.random.default_rng(number).normal()
        image = shape(number, yes).point(lambda value, more=12 * light + 24 * yes: value * 0.7 + 20 + more)
        put(image, tmp_path / f"{yes}" / f"{number}.png")
    run = pixlogit.train(tmp_path, features="pixels")
    assert (kinds(run)[0], run.verdict.level) == ("shortcut", "caution")


@pytest.mark.slow
def test_many_swapped_labels_are_suspected_before_the_resolution(tmp_path):
    for number, swapped in enumerate(np.random.default_rng(0).random(400) < 0.36):
        put(shape(number, number % 2), tmp_path / f"{(number + swapped) % 2}" / f"{number}.png")
    run = pixlogit.train(tmp_path, features="pixels", size=8)
    assert run.verdict.level != "use"
    assert "wrong_labels" in kinds(run)
    assert "resolution" not in kinds(run)


def test_suspicion_of_a_label_depends_on_neither_costs_nor_prevalence():
    def suspects(run):
        return [set(finding.rows) for finding in run.findings if finding.kind == "wrong_labels"]

    table, new = (
        cases(1500, seed, strength=8).with_columns(y=pl.col("y") ^ (pl.int_range(1500) < 9).cast(int))
        for seed in (0, 1)
    )
    runs = [pixlogit.train(table, target="y", **told) for told in ({}, {"prevalence": 0.01}, {"cost_fn": 20})]
    for first, *others in (runs, [pixlogit.evaluate(run.model, new) for run in runs]):
        assert suspects(first)
        assert [suspects(run) for run in others] == [suspects(first)] * 2


def test_a_target_that_evaluate_finds_missed_is_no_longer_promised():
    model = fit_model(cases(2000, strength=4), target="y", positive=1, min_recall=0.95)
    run = pixlogit.evaluate(model, cases(2000, 1, strength=1.2))
    assert (kinds(run)[0], run.verdict.level) == ("threshold", "stop")
    assert "at least 95%" not in str(run) + report_html(run.result)


@pytest.mark.slow
@pytest.mark.parametrize("count", [25, 110])
def test_there_is_one_answer_on_more_data(tmp_path, count):
    page = report_html(pixlogit.train(write_shapes(tmp_path, count, count), features="pixels").result)
    assert ("ollect more" in page) != ("Probably little" in page)


@pytest.mark.slow
def test_a_simple_rule_is_shown_and_can_be_trained(cli):
    table = cases(1000, width=30).with_columns(wait=(pl.col("x1") * 10 + 40).round())
    table.with_columns(y=(pl.col("wait") > 45) ^ (pl.int_range(1000) % 8 == 0)).drop("x1").write_csv("t.csv")
    (finding,) = [
        f for f in cli("train", "t.csv", "--target", "y", "--json").json["findings"] if f["kind"] == "no_gain"
    ]
    assert "where 'wait' is at least 46" in finding["advice"]
    option = shlex.split(re.search(r"--columns \S+(?=\.$)", finding["advice"])[0])
    assert cli("train", "t.csv", "--target", "y", "--force", "--json", *option).json["test"]["accuracy"] > 0.78


def test_noise_is_stopped(tmp_path):
    for number in range(40):
        put(scene(number), tmp_path / f"{number % 2}" / f"{number}.png")
    assert pixlogit.train(tmp_path, features="pixels").verdict.level == "stop"
