"""Three or more classes, from training to the export."""

import json
import sys
from pathlib import Path

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from PIL import ImageDraw
from samples import kinds, put, rows_of, scene
from scipy.special import softmax
from sklearn import metrics
from steps import fit_model

import pixlogit
from pixlogit import PixlogitError
from pixlogit.core.calibration import calibrate_softmax
from pixlogit.core.metrics import Predictions, class_metrics
from pixlogit.core.options import ThresholdOptions

TOP = "&top" if sys.platform == "win32" else "<top>"  # markup, as far as a folder's name can be
PLACES = {"left": (4, 16), "middle": (24, 16), "right": (44, 16), TOP: (24, 0)}


def marked(seed, place):
    image = scene(seed)
    x, y = PLACES[place]
    ImageDraw.Draw(image).rectangle((x, y, x + 15, y + 15), fill="white")
    return image


@pytest.fixture(scope="module")
def places(tmp_path_factory):
    root = tmp_path_factory.mktemp("many") / "places"
    for number, place in enumerate(list(PLACES) * 25):
        label = "middle" if number in (0, 4) else place  # two wrong labels
        put(marked(number, place), root / label / f"{number}.png")
    return root


def simulated(n, classes=4, seed=0, sharpness=1.0):
    """A table, and the true probabilities of its rows."""
    weights = np.random.default_rng(0).normal(0, sharpness, (6, classes))
    rng = np.random.default_rng(seed + 1)
    x = rng.normal(size=(n, 3))
    town = rng.integers(0, 3, n)
    proba = softmax(np.c_[x, np.eye(3)[town]] @ weights, axis=1)
    y = (rng.random((n, 1)) > proba.cumsum(axis=1)).sum(axis=1)
    return pd.DataFrame(x, columns=list("abc")).assign(town=np.array(["Oslo", "Lima", "Baku"])[town], y=y), proba


@pytest.mark.slow
def test_photos_from_training_to_sorting(cli, places):
    trained = cli("train", places, "--features", "pixels", "--json").json
    assert (trained["classes"], trained["positive"], trained["threshold"]) == (sorted(PLACES), None, None)
    assert trained["test"]["accuracy"] == np.trace(trained["confusion"]) / 100 == 0.98
    assert trained["by_class"]["middle"]["recall"]["value"] == pytest.approx(25 / 27)
    items = rows_of(Path("places.items.csv"))
    assert {row["item"] for row in items if row["label"] != row["predicted"]} == {"middle/0.png", "middle/4.png"}
    assert {row["item"] for row in items if "wrong label" in row["note"]} == {"middle/0.png", "middle/4.png"}

    for number, place in enumerate(PLACES):
        put(marked(900 + number, place), f"new/{place}/{number}.png")
    Path("new/left/empty.png").touch()
    rows = rows_of(cli("predict", "places.pixlogit", "new", "--sort-into", "sorted").out)
    assert list(rows[0])[:9] == [*pixlogit.Prediction._fields, *(f"p_{name}" for name in sorted(PLACES))]
    for row in (row for row in rows if not row["error"]):
        assert row["label"] == row["item"].split("/")[1]
        assert row["probability"] == row[f"p_{row['label']}"]
        assert sum(float(row[f"p_{name}"]) for name in PLACES) == pytest.approx(1, abs=1e-5)
    top = TOP.replace("<", "＜").replace(">", "＞")
    assert {path.name for path in Path("sorted").iterdir()} == {"left", "middle", "right", top, "review"}
    assert Path("sorted/review/left/empty.png").is_file()
    assert cli("evaluate", "places.pixlogit", "new", "--json").json["test"]["accuracy"] == 1
    assert f"{TOP}, left, middle, right" in cli("info", "places.pixlogit").out


@pytest.mark.slow
@pytest.mark.parametrize("features", ["pixels", None])
def test_the_trace_and_the_export_agree_with_predict(cli, places, stand_in, features):
    fit_model(places, features=features, size=28).save("m")
    path = put(marked(900, "right"), "new.png")
    model = pixlogit.load("m")
    (prediction,) = model.predict(path, precision="f32")
    trace = model.explain(path, precision="f32")
    first, second = sorted(prediction.probabilities, key=prediction.probabilities.get)[:-3:-1]
    assert (trace.label, trace.positive, trace.negative) == (prediction.label, first, second)
    odds = prediction.probabilities[first] / prediction.probabilities[second]
    assert trace.intercept + trace.terms.values.sum() == pytest.approx(np.log(odds), abs=1e-4)
    assert f"Log-odds of {first} against {second}" in cli("explain", "m", path, "-o", "a.html").out
    assert cli("explain", "m", path, "-o", "a.png").code == cli("export", "m", path).code == 0
    session = onnxruntime.InferenceSession("m.onnx")
    decision, proba = session.run(["decision", "probabilities"], {"image": np.asarray(marked(900, "right"))})
    assert json.loads(session.get_modelmeta().custom_metadata_map["classes"])[decision[0]] == prediction.label
    assert proba[0] == pytest.approx(list(prediction.probabilities.values()), abs=0.01)


def test_the_report(cli, places, page, tmp_path):
    trained = cli("train", places, "--features", "pixels", "--json").json
    page.goto((tmp_path / "places.report.html").as_uri())
    cells = [int(text or 0) for text in page.locator(".matrix tbody td").all_inner_texts()]
    assert cells == np.ravel(trained["confusion"]).tolist()
    assert page.locator("#classes tbody th").all_inner_texts() == sorted(PLACES)
    assert page.locator("h3:has-text(\"2 of 27 'middle' taken for 'left'\") + .strip img").count() == 2
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 360


@pytest.mark.slow
@pytest.mark.parametrize("classes", [4, 30])
def test_a_table_comes_near_the_true_probabilities(cli, classes):
    table, _ = simulated(6000, classes, sharpness=0.6)
    table.to_csv("a.csv", index=False)
    assert cli("train", "a.csv", "--target", "y", "--json").json["method"] == "test split"
    model = pixlogit.load("a.pixlogit")
    new, truth = simulated(3000, classes, 1, sharpness=0.6)
    predictions = model.predict(new, reasons=True)
    proba = np.array([list(row.probabilities.values()) for row in predictions])
    assert metrics.log_loss(new.y, proba) < 1.03 * metrics.log_loss(new.y, truth)
    new.to_csv("new.csv", index=False)
    written = rows_of(cli("predict", "a.pixlogit", "new.csv").out)[7]
    for name, value in predictions[7].to_dict().items():
        if name not in ("item", "unfamiliar", "error"):
            assert written[name] == (f"{value:.6f}" if isinstance(value, float) else value)
    trace = model.explain(new[7:8])
    assert predictions[7].reasons == tuple(f"{line.name} ({line.value:+.2f})" for line in trace.terms.largest(3))
    assert cli("export", "a.pixlogit", "new.csv").code == 0


def test_the_softmax_undoes_a_known_distortion_and_never_turns_round():
    table, truth = simulated(30_000)
    slope, offsets, _ = calibrate_softmax(3 * np.log(truth) + [6, 0, 0, -3], table.y.to_numpy())
    assert (slope, *(offsets - offsets[1])) == pytest.approx((1 / 3, -2, 0, 0, 1), abs=0.06)
    slope, offsets, _ = calibrate_softmax(-np.log(truth), table.y.to_numpy())
    assert (slope, softmax(offsets)) == (0, pytest.approx(np.bincount(table.y) / 30_000, abs=1e-3))


@pytest.mark.slow
def test_the_figures_are_scikit_learns_and_their_intervals_cover_the_truth():
    def figures(n, seed):
        table, proba = simulated(n, seed=seed, sharpness=2)
        y = table.y.to_numpy()
        rows = np.arange(n)
        return (
            y,
            proba,
            class_metrics(Predictions(rows, y, proba, proba.argmax(axis=1), rows, np.ones(n)), ThresholdOptions()),
        )

    y, proba, truth = figures(100_000, 1000)
    expected = metrics.roc_auc_score(y, proba, multi_class="ovr"), metrics.log_loss(y, proba)
    assert (truth["auc"].value, truth["log_loss"].value) == pytest.approx(expected)
    assert truth["brier"].value == pytest.approx(metrics.brier_score_loss(y, proba, scale_by_half=True))
    recalls = [of_class["recall"].value for of_class in truth.by_class]
    assert recalls == pytest.approx(metrics.recall_score(y, proba.argmax(axis=1), average=None))
    runs = [figures(120, seed)[2] for seed in range(300)]
    for name, value in truth.values().items():
        assert np.mean([run[name].low <= value <= run[name].high for run in runs]) >= 0.93, name


@pytest.mark.slow
def test_noise_scores_as_chance_and_says_so():
    runs = [pixlogit.train(simulated(150, seed=seed, sharpness=0)[0], target="y") for seed in range(10)]
    assert np.mean([run.test["accuracy"] for run in runs]) == pytest.approx(0.25, abs=0.04)
    assert sum("no_gain" in kinds(run) for run in runs) >= 9


@pytest.mark.parametrize("option", ["cost_fn", "cost_fp", "min_recall", "min_precision", "prevalence"])
def test_costs_and_targets_need_a_positive_class(option):
    table, _ = simulated(200)
    with pytest.raises(PixlogitError, match=f"--{option.replace('_', '-')} needs .* --positive"):
        pixlogit.train(table, target="y", **{option: 0.8})
    assert fit_model(table, target="y", positive=2, **{option: 0.8}).classes == ("not 2", "2")


def test_refusals_name_the_class_or_the_limit():
    table, _ = simulated(200)
    model = fit_model(table, target="y")
    with pytest.raises(PixlogitError, match="--positive"):
        model.predict(table, threshold=0.3)
    typed = table.assign(y=table.y.astype(str).mask(table.index < 2, "thre"))
    with pytest.raises(PixlogitError, match=r"3 more of 'thre' \(there are 2\)"):
        pixlogit.train(typed, target="y")
    with pytest.raises(PixlogitError, match="the data has 'thre'"):
        pixlogit.evaluate(model, typed)
    with pytest.raises(PixlogitError, match=r"201 classes .* limit is 200"):
        pixlogit.train({"x": np.arange(1005) % 7, "y": np.arange(1005) % 201}, target="y")


@pytest.mark.slow
def test_a_class_of_two_groups_does_not_spoil_the_others():
    table, _ = simulated(400, sharpness=3)
    table = table.assign(who=np.where(table.y == 0, table.index % 2, table.index + 2))
    run = pixlogit.train(table, target="y", group_by="who")
    assert run.test["auc"] > 0.8
    assert "y = 0 in 2 groups" in " ".join(finding.message for finding in run.findings)


@pytest.mark.slow
def test_a_class_that_comes_from_another_source_is_a_shortcut(tmp_path):
    for number, place in enumerate(list(PLACES) * 15):
        put(marked(number, place), tmp_path / place / f"{number}.{'jpg' if place == 'left' else 'png'}")
    (finding,) = [f for f in pixlogit.train(tmp_path, features="pixels").findings if f.kind == "shortcut"]
    assert "file type alone, for 'left'" in finding.message
