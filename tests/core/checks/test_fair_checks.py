"""The checks find what is there, and no more."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
from PIL import Image
from samples import cases, kinds, part, put, rows_of, shape, write_shapes
from sklearn.metrics import roc_auc_score
from steps import fit_model

import pixlogit
from pixlogit.core.drift import REFERENCE_COLUMNS, DriftStatistic, learn_reference
from pixlogit.core.evaluation.learning_curve import still_improving
from pixlogit.core.metrics import Estimate


def test_with_many_classes_all_below_the_upper_limit_are_reviewed():
    images = [shape(n, n % 2) for n in range(200)]
    model = fit_model(images, labels=[n % 10 for n in range(200)], features="pixels", size=8)
    predictions = [one for one in model.predict(images, review=(0.3, 0.8)) if not one.unfamiliar]
    assert min(one.probability for one in predictions) < 0.3 < max(one.probability for one in predictions) < 0.8
    assert {one.action for one in predictions} == {"review"}


def test_a_leak_is_found_with_many_classes_and_names_stay_out(tmp_path, rng):
    y = rng.choice(["invalid", "negative", "positive"], 3000, p=[0.04, 0.86, 0.1])
    cycles = np.where(y == "positive", rng.uniform(15, 40, 3000).round(1), 45)
    names = {
        "first_name": rng.choice(["Sansa", "Arya", "Bran", "Rickon"], 3000),
        "Surname": rng.choice(["Stark", "Tully", "Snow"], 3000),
        "clinic_name": rng.choice(["north", "south", "east"], 3000),
    }
    run = pixlogit.train(cases(3000, cycles=cycles, **names).with_columns(y=y), target="y")
    assert ["'cycles'" in one.message for one in run.findings if one.kind == "leak"] == [True]
    assert run.model.scorer.encoder.left_out.keys() == {"first_name", "Surname"}
    run.model.save(tmp_path / "m")
    assert b"Sansa" not in (tmp_path / "m").read_bytes()


def test_the_covid_model_beats_its_own_best_column(real_data):
    result = pixlogit.train(real_data / "harder_tables/covid_testing.csv", target="result").to_json()
    assert result["baselines"][1]["name"] == "ct_result alone"
    assert result["test"]["log_loss"] < 0.8 * result["baselines"][1]["log_loss"]
    assert any("ct_result" in one["message"] for one in result["findings"] if one["kind"] == "leak")


def test_no_single_column_clearly_beats_the_baseline_of_a_rare_class(rng):
    table = cases(8000, strength=0.9, offset=-4.3, state=rng.choice([f"s{chr(97 + n)}" for n in range(26)], 8000))
    run = pixlogit.train(table, target="y")
    baseline = run.to_json()["baselines"][1]
    test = table[run.result.split.test]
    assert baseline["name"] == "x0 alone"
    assert baseline["auc"] == pytest.approx(roc_auc_score(test["y"], test["x0"]), abs=0.02)


@pytest.mark.parametrize("grouped", [{}, {"group_by": "who"}])
def test_evaluate_refuses_a_bad_weight_and_does_without_absent_ones(grouped, rng):
    def table(seed):
        return cases(400, seed, who=np.arange(400) // 4, w=rng.uniform(1, 3, 400))

    model = fit_model(table(0), target="y", weights="w", group_by="who")
    with pytest.raises(pixlogit.PixlogitError, match="'-1' in row 1"):
        pixlogit.evaluate(model, table(1).with_columns(w=pl.Series([-1.0] + [2.0] * 399)), **grouped)
    assert pixlogit.evaluate(model, table(1).drop("who")).result.data.dataset.weights is not None
    assert pixlogit.evaluate(model, table(1).drop("w"), **grouped).result.data.dataset.keys is not None


@pytest.mark.slow
def test_evaluate_leaves_out_resized_copies_and_no_new_smooth_photo(rng):
    def blob(label):
        down, across = np.mgrid[:64, :64] / 64 - rng.uniform(0.2, 0.8, (2, 1, 1))
        grey = rng.uniform(30, 70) + 40 * label + rng.uniform(60, 140) * np.exp(-(down**2 + across**2) / 0.004)
        return Image.fromarray(grey.astype(np.uint8))

    def detailed():
        return Image.fromarray(rng.integers(0, 256, (16, 16, 3), np.uint8)).resize((128, 96))

    old = [blob(n % 2) for n in range(40)] + [detailed() for _ in range(40)]
    model = fit_model(old, labels=[0, 1] * 40, features="pixels", size=8)
    new = [blob(n % 2) for n in range(400)] + [image.resize((96, 72)) for image in old[40:]]
    assert sorted(pixlogit.evaluate(model, new, [0, 1] * 220).result.data.left_out) == list(range(400, 440))


def test_photos_that_come_in_lots_say_less_about_what_is_usual(rng):
    lots = np.arange(1000) // 50
    values = rng.normal(size=20)[lots] + rng.normal(size=1000)
    trait = DriftStatistic("brightness", values, 0.1, str)
    y = np.zeros(1000, int)
    proba = np.tile([1.0, 0.0], (1000, 1))
    in_lots = learn_reference([trait], y, proba, lots, False)[0]
    alone = learn_reference([trait], y, proba, np.arange(1000), False)[0]
    assert in_lots[REFERENCE_COLUMNS - 2] < 30 < 900 < alone[REFERENCE_COLUMNS - 2]


@pytest.mark.slow
def test_a_defect_that_the_model_misses_is_called_that(cli):
    write_shapes("parts", 60, 60, names=("defective", "good"))
    put(shape(900, False), "parts/defective/faint.png")
    findings = cli("train", "parts", "--features", "pixels", "--json").json["findings"]
    (message,) = (one["message"] for one in findings if "faint" in one["message"])
    assert message.startswith("The model missed 1 'defective' photo")
    assert "wrong label" not in message
    notes = {row["item"]: row["note"] for row in rows_of(Path("parts.items.csv"))}
    assert notes["defective/faint.png"].startswith("missed")


@pytest.mark.parametrize(("before", "after", "rising"), [(0.993, 1.0, False), (0.8, 0.85, True), (0.8, 0.805, False)])
def test_a_curve_that_has_reached_the_top_is_flat(before, after, rising):
    assert still_improving([(50, Estimate(before, 0, 1)), (100, Estimate(after, 0, 1))]) == rising


@pytest.mark.slow
def test_the_patch_head_has_a_status_of_its_own(stand_in, monkeypatch):
    images = [part(n, (255, 0, 0) if n % 2 else None) for n in range(80)]
    assert "not_converged" not in kinds(pixlogit.train(images, labels=[0, 1] * 40, size=112))
    monkeypatch.setattr("pixlogit.photos.heads.multiple_instance._MAX_STEPS", 8)
    findings = pixlogit.train(images, labels=[0, 1] * 40, size=112).findings
    assert ["patches" in one.message for one in findings if one.kind == "not_converged"] == [True]
