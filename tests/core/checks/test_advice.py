"""Advice must be safe to follow: each finding that names an option is followed here, and the result stays honest."""

import re
import shlex
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from samples import cases, days, put, shape


def noise_by_subject(name, subjects=8):
    """Features that tell the subjects apart, and say nothing of a new one's label."""
    rng = np.random.default_rng(0)
    who = np.arange(640) % subjects
    features = {f"m{k}": (rng.normal(size=subjects)[who] + 0.3 * rng.normal(size=640)).round(3) for k in range(6)}
    return pl.DataFrame({**features, name: [f"P{n:02}" for n in who], "y": who % 2})


def train(cli, table, *options):
    table.write_csv("t.csv")
    return cli("train", "t.csv", "--target", "y", "--force", "--json", *options).json


def advised(result, kind):
    """The options that a finding names with their values."""
    (advice,) = {one["advice"] for one in result["findings"] if one["kind"] == kind and "--" in one["advice"]}
    return shlex.split(re.search(r"--[\w-]+ ('[^']+'|\d+)", advice)[0])


def kinds(result):
    return {one["kind"] for one in result["findings"]}


@pytest.mark.slow
@pytest.mark.parametrize("options", [(), ("--ignore", "patient_id")])
def test_a_named_subject_is_grouped_however_few_there_are(cli, options):
    result = train(cli, noise_by_subject("patient_id"), *options)
    assert (result["group_by"], result["counts"]["groups"]) == ("patient_id", 8)
    assert "few_subjects" in kinds(result)
    assert result["verdict"]["level"] != "use"
    assert not any("--ignore" in one["advice"] for one in result["findings"])


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["leak", "repeated_id"])
def test_a_column_that_may_be_a_subject_is_to_be_grouped_by_and_not_ignored(cli, kind):
    table = noise_by_subject("batch")
    options = advised(train(cli, table), kind)
    assert options == ["--group-by", "batch"]
    result = train(cli, table, *options)
    assert result["intervals"]["auc"][0] < 0.5
    assert "use" not in (result["verdict"]["level"], train(cli, table, "--ignore", "batch")["verdict"]["level"])


@pytest.mark.slow
@pytest.mark.parametrize("share", [1, 0.5], ids=["the whole class", "half of it"])
def test_ignoring_a_leak_gives_the_honest_score_and_keeps_what_was_ignored_before(cli, share, rng):
    table = cases(900, offset=-1.5)
    leaky = table.with_columns(refund=pl.col("y") * pl.Series(rng.random(900) < share) * rng.integers(5, 90, 900))
    options = ["--ignore", "x3"]
    options += advised(train(cli, leaky, *options), "leak")
    assert train(cli, leaky, *options)["test"] == train(cli, table.drop("x3"))["test"]


@pytest.mark.slow
def test_dropping_a_redundant_column_keeps_the_subjects_apart(cli):
    table = noise_by_subject("patient", 40).with_columns(twice=2 * pl.col("m0"))
    assert "redundant" in kinds(train(cli, table))
    assert train(cli, table, "--ignore", "twice,patient")["group_by"] == "patient"


def test_no_advice_takes_copies_apart(cli):
    result = train(cli, pl.concat([cases(200, strength=0)] * 3))
    assert "copies" in kinds(result)
    assert not any("--group-by none" in one["advice"] for one in result["findings"])


@pytest.mark.slow
def test_ordering_by_a_date_in_doubt_gives_the_score_of_the_latest_rows(cli, rng):
    table = cases(2000, strength=0, signup=days(2000))
    turned = pl.col("x0") * pl.when(pl.int_range(2000) < 1600).then(3).otherwise(-3)
    table = table.with_columns(y=(turned > rng.logistic(size=2000)).cast(int))
    before = train(cli, table)
    after = train(cli, table, *advised(before, "over_time"))
    assert after["test"]["auc"] < 0.5 < before["test"]["auc"]
    assert after["verdict"]["level"] == "stop"


@pytest.mark.slow
def test_the_one_column_that_will_do_is_scored_with_the_subjects_apart(cli, rng):
    table = cases(1200, width=30, patient=np.arange(1200) // 10, strength=0)
    table = table.with_columns(y=(pl.col("x0").gt(0).cast(int) * 3 - 1.5 > rng.logistic(size=1200)).cast(int))
    result = train(cli, table, *advised(train(cli, table, "--linear"), "no_gain"))
    assert result["group_by"] == "patient"
    assert result["intervals"]["auc"][0] < 0.82  # the best that can be had


@pytest.mark.slow
@pytest.mark.parametrize("options", [("--cost-fn", "20"), ("--min-recall", "0.7")])
def test_a_cost_or_a_target_moves_the_threshold_and_not_the_ranking(cli, options):
    table = cases(3000, strength=0.7, offset=-3.5)
    before = train(cli, table)
    assert any(options[0] in one["advice"] for one in before["findings"])
    after = train(cli, table, *options)
    assert after["test"]["auc"] == before["test"]["auc"]
    assert after["test"]["recall"] > before["test"]["recall"] == 0


def test_asking_for_less_gives_a_target_that_is_met(cli):
    table = cases(3000, strength=1, offset=-1)
    assert "threshold" in kinds(train(cli, table, "--min-precision", "0.99"))
    assert train(cli, table, "--min-precision", "0.5")["intervals"]["precision"][1] > 0.5


def test_one_class_against_the_rest_does_not_turn_noise_into_a_model(cli, rng):
    table = cases(900).with_columns(y=pl.Series(rng.choice(3, 900, p=[0.8, 0.1, 0.1])))
    assert train(cli, table, "--positive", "1", "--min-recall", "0.8")["verdict"]["level"] == "stop"


@pytest.mark.slow
def test_an_unreadable_column_taken_as_labels_is_no_evidence(cli, rng):
    pressure = [f"{high}/{low}" for high, low in rng.integers(60, 180, (400, 2))]
    table = cases(400, strength=0, pressure=pressure)
    options = advised(train(cli, table), "unreadable")
    assert train(cli, table, options[0], options[1].replace("NAME", "pressure"))["verdict"]["level"] == "stop"


@pytest.mark.slow
@pytest.mark.parametrize(
    "options", [("--augment",), ("--size", "64"), ("--crop", "0.2,0.2,0.8,0.8"), ("--group-by", r"^\d+")]
)
def test_no_advice_on_photos_turns_random_labels_into_a_model(cli, options, rng):
    results = []
    for draw in range(4):  # one draw of 40 labels can fit by luck
        for subject, label in enumerate(rng.permutation(["good", "bad"] * 20)):
            for quality in (95, 80, 60):
                put(shape(subject, subject % 2), f"photos{draw}/{label}/{subject}-{quality}.jpg", quality=quality)
        results.append(cli("train", Path(f"photos{draw}"), "--features", "pixels", "--json", *options).json)
    assert np.mean([result["test"]["auc"] for result in results]) == pytest.approx(0.5, abs=0.12)
    assert "use" not in {result["verdict"]["level"] for result in results}
    assert {result["counts"]["groups"] for result in results} == {40}


def test_an_option_that_is_given_twice_is_never_dropped_in_silence(cli):
    cases(100).write_csv("t.csv")
    assert "--target is given as both 'x0' and 'y'" in cli("summary", "t.csv", "--target", "x0", "--target=y").err
    assert "train a model for each target" in cli("train", "t.csv", "--target", "x0", "--target=y").err
    result = cli("summary", "t.csv", "--target", "y", "--target", "y", "--ignore", "x1", "--ignore", "x2", "--json")
    assert [term["name"] for term in result.json["terms"][1:]] == ["x0", "x3"]


@pytest.mark.slow
def test_numbered_lots_are_doubted_as_named_ones_are(cli):
    table = noise_by_subject("cage").with_columns(pl.col("cage").str.slice(1).cast(int) + 1)
    assert advised(train(cli, table, "--ignore", "cage"), "repeated_id") == ["--group-by", "cage"]


def test_evaluate_says_when_it_has_no_weights(cli, rng):
    train(cli, cases(400, w=rng.integers(1, 9, 400)), "--weights", "w")
    cases(300, seed=1).write_csv("new.csv")
    assert "Training had --weights 'w', which this data lacks" in cli("evaluate", "t.pixlogit", "new.csv").out
