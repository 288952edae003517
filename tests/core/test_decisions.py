import numpy as np
import polars as pl
import pytest
from samples import kinds, put, scene, shape, write_shapes
from scipy.special import expit, logit
from scipy.stats import beta
from steps import fit_model

import pixlogit
from pixlogit import PixlogitError
from pixlogit.core.calibration import platt_scaling
from pixlogit.core.fitting import linear
from pixlogit.core.options import ThresholdOptions
from pixlogit.core.threshold import choose_threshold


def simulated(n, seed=0, offset=0.0):
    rng = np.random.default_rng(seed)
    score = rng.normal(offset, 2, n)
    return score, (rng.random(n) < expit(score)).astype(np.intp)


def test_calibration_undoes_a_known_distortion():
    score, y = simulated(50_000)
    assert platt_scaling(3 * score + 6, y) == pytest.approx((1 / 3, -2), abs=0.04)


def test_calibration_stays_sane_on_separated_scores():
    y = np.repeat([0, 1], 10).astype(np.intp)
    slope, offset = platt_scaling(y * 80.0 - 40, y)
    assert expit(slope * 40 + offset) == pytest.approx(10.5 / 11, abs=1e-3)


def test_calibration_never_turns_the_model_upside_down():
    score, y = simulated(500, offset=-1)
    assert platt_scaling(-score, y) == (0, pytest.approx(logit(y.mean())))


def test_the_threshold_follows_from_the_costs(shapes):
    assert fit_model(shapes, features="contrast", cost_fp=2, cost_fn=6).threshold == 0.25


@pytest.mark.slow
@pytest.mark.parametrize("wish", ["recall", "precision"])
def test_a_wish_holds_in_nine_samples_of_ten(wish):
    score, y = simulated(200_000)
    p = expit(score)
    reached = []
    for seed in range(1, 1001):
        sample, labels = simulated(400, seed)
        threshold = choose_threshold(expit(sample), labels, np.arange(400), ThresholdOptions(**{f"min_{wish}": 0.8}))
        said = p >= threshold.value
        reached.append(said[y == 1].mean() if wish == "recall" else y[said].mean())
    assert np.mean(np.array(reached) >= 0.8) >= 0.9
    assert np.median(reached) < 0.87


@pytest.mark.slow
def test_a_wish_that_the_data_cannot_support_is_said(tmp_path):
    run = pixlogit.train(write_shapes(tmp_path, 10, 30), features="pixels", min_recall=0.99)
    (finding,) = [finding for finding in run.findings if finding.kind == "threshold"]
    assert f"{beta.ppf(0.1, 10, 1):.1%}" in finding.message


def test_prevalence_shifts_the_intercept_and_reweights_the_figures():
    score, y = simulated(5000)
    table = pl.DataFrame({"x": score, "y": y})
    plain = pixlogit.train(table, target="y", prevalence=None)
    rare = pixlogit.train(table, target="y", prevalence=0.05)
    rate = plain.result.assessment.out_of_fold.y.mean()
    assert np.array_equal(plain.model.scorer.coef, rare.model.scorer.coef)
    assert rare.model.scorer.calibration.intercept[0] - plain.model.scorer.calibration.intercept[0] == pytest.approx(
        logit(0.05) - logit(rate)
    )
    found = rare.test["recall"]
    spared = rare.test["negative_recall"]
    assert rare.test["accuracy"] == pytest.approx(0.05 * found + 0.95 * spared)
    assert rare.test["precision"] == pytest.approx(0.05 * found / (0.05 * found + 0.95 * (1 - spared)))


@pytest.mark.parametrize(
    "options",
    [
        {"cost_fn": 0},
        {"cost_fp": float("nan")},
        {"min_recall": 95},
        {"prevalence": 1},
        {"test_fraction": 20},
        {"min_recall": 0.9, "min_precision": 0.9},
    ],
)
def test_impossible_wishes_are_named(shapes, options):
    with pytest.raises(PixlogitError, match="--" + next(iter(options)).replace("_", "-")):
        pixlogit.train(shapes, **options)


@pytest.mark.slow
def test_noise_scores_as_chance_and_says_so(tmp_path):
    runs = []
    for seed in range(10):
        for number in range(30):
            put(scene(100 * seed + number), tmp_path / f"{seed}" / f"{number % 2}" / f"{number}.png")
        runs.append(pixlogit.train(tmp_path / f"{seed}", features="pixels", size=8))
    assert np.mean([run.test["accuracy"] for run in runs]) == pytest.approx(0.5, abs=0.06)
    assert sum("no_gain" in kinds(run) for run in runs) >= 9
    flat = [run for run in runs if "base_rate" in kinds(run)]
    assert flat
    assert {p.probability for run in flat for p in run.model.predict([scene(1), scene(2)])} == {0.5}


@pytest.mark.slow
def test_all_ten_of_a_rare_class_count(cli):
    write_shapes("data", 10, 190)
    result = cli("train", "data", "--features", "pixels", "--json").json
    assert result["method"] == "nested cross-validation"
    assert result["confusion"]["tp"] + result["confusion"]["fn"] == 10
    assert result["intervals"]["recall"][0] < 0.7
    assert (result["baselines"][0]["name"], result["baselines"][0]["accuracy"]) == (
        "always not_disc",
        pytest.approx(0.95),
    )
    assert "few_examples" in [finding["kind"] for finding in result["findings"]]


@pytest.mark.slow
def test_variations_train_with_their_originals_and_are_never_scored(shapes, monkeypatch):
    seen = []
    walk = linear.cross_validate
    monkeypatch.setattr(
        linear, "cross_validate", lambda X, y, folds, *a, **k: seen.append((X, folds)) or walk(X, y, folds, *a, **k)
    )
    counts = pixlogit.train(shapes, features="pixels", size=8, augment=True).to_json()["counts"]
    ((X, folds),) = seen
    n = counts["train"]
    assert (len(X), counts["scored"]) == (3 * n, counts["test"])
    assert not np.array_equal(X[:n], X[n : 2 * n])
    for trained, held_out in folds:
        assert held_out.max() < n
        assert len(trained) == 3 * (n - len(held_out))
        assert not set(trained % n) & set(held_out)


def test_unfamiliar_photos_are_flagged(shapes_model):
    model = shapes_model
    stripes = np.tile(np.repeat(np.array([0, 255], np.uint8), 6), (48, 5))
    assert model.predict(stripes)[0].unfamiliar
    assert np.mean([p.unfamiliar for p in model.predict([shape(seed, seed % 2) for seed in range(900, 1000)])]) <= 0.03
