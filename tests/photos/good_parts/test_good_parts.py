"""From good parts alone, and on as defects come in, on the stand-in network."""

import shutil
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from PIL import Image
from samples import kinds, part, put, rows_of
from steps import fit_model

import pixlogit

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("stand_in")]

SIZE = ("--size", 112)


def write(folder, count, mark=None, first=0):
    for seed in range(first, first + count):
        put(part(seed, mark, radius=12), Path(folder, f"{seed}.png"))


def good_parts(count=30, **options):
    return pixlogit.train([part(seed) for seed in range(count)], ["good"] * count, size=112, **options)


def test_day_one(cli):
    write("parts/good", 30)
    Path("parts/scratched").mkdir()
    printed = cli("train", "parts", *SIZE).out
    assert "The share of defects that it finds is unknown" in printed
    groups = len({row["group"] for row in rows_of(Path("parts.items.csv"))})
    assert f"{groups} unrelated good photos can promise" in printed
    assert f"add {99 - groups} more" in " ".join(printed.split())
    report = Path("parts.report.html").read_text()
    assert "The nearest good patch is from" in report
    assert "False alarms after" in report
    assert all(row["p_value"] and not row["probability"] for row in rows_of(Path("parts.items.csv")))

    put(part(900, "red", (224, 224), at=(60, 170), radius=24), "new/odd.png")
    put(part(901), "new/plain.png")
    Path("new/torn.png").write_bytes(b"\x89PNG\r\n\x1a\n")
    odd, plain, torn = rows_of(cli("predict", "parts.pixlogit", "new", "--heat-maps", "maps", "--sort-into", "to").out)
    assert (odd["label"], odd["probability"]) == ("defective", "")
    assert float(odd["p_value"]) == pytest.approx(1 / (groups + 1), abs=1e-5)
    assert (int(odd["spot_x"]), int(odd["spot_y"])) == pytest.approx((60, 170), abs=40)
    assert [row["action"] for row in (odd, plain, torn)] == ["defective", "good", "review"]
    assert list(odd)[-1] == "action"
    assert [path.name for path in Path("maps").iterdir()] == ["odd.png.png"]
    assert Path("to/defective/odd.png").is_file()

    trace = cli("explain", "parts.pixlogit", "new/odd.png", "-o", "odd.html", "--json").json
    total = trace["intercept"] + sum(term["value"] for term in trace["terms"])
    assert (trace["probability"], total) == (None, pytest.approx(float(odd["anomaly_score"]), abs=1e-4))
    for option in (("--threshold", 0.3), ("--review", "0.2,0.8")):
        assert "too few defects to give a probability" in cli("predict", "parts.pixlogit", "new", *option).err
    assert "lies among the photos" in cli("predict", "parts.pixlogit", "new", "--heat-maps", "new/maps").err


def test_the_stated_rate_holds_for_new_good_parts():
    new = [part(seed) for seed in range(1000, 1300)]
    model = good_parts(150, max_false_alarms=0.1).model
    predictions = model.predict(new)
    assert 0.03 < np.mean([one.action != "good" for one in predictions]) < 0.17
    assert all((one.label == "defective") == (one.p_value <= 0.1) for one in predictions)
    assert predictions[0].probabilities == {}


def test_related_photos_count_once():
    by_key = good_parts(30, group_by=np.arange(30) // 3)
    copied = pixlogit.train([part(seed // 3) for seed in range(30)], ["good"] * 30, size=112)
    assert by_key.to_json()["false_alarm_rate"] == copied.to_json()["false_alarm_rate"] == 1 / 11


def test_a_defect_among_the_good_photos_is_named_and_teaches_nothing():
    photos = [*map(part, range(40)), part(40, "red", radius=12)]
    run = pixlogit.train(photos, ["good"] * 41, size=112)
    assert run.findings[kinds(run).index("hidden_defects")].rows == (40,)
    assert run.to_json()["oddest"][0] == "image 40"
    assert "like those it kept" in run.verdict.message
    assert run.model.predict_one(part(99, "red", radius=12)).label == "defective"


def test_a_pile_is_good_only_if_the_user_says_so(cli):
    write("pile", 8)
    assert "--good NAME" in cli("train", "pile", *SIZE).err
    assert cli("train", "pile", "--good", "fine", *SIZE, "--json").json["classes"] == ["fine", "defective"]
    Path("pile/0.png").unlink()
    assert "add 1 more" in cli("train", "pile", "--good", "fine", "--force", *SIZE).err
    write("parts/lot-1", 8)
    assert "with --good" in cli("train", "parts", *SIZE).err
    assert "has no patches" in cli("train", "parts", "--good", "lot-1", "--features", "pixels").err


def test_mvtecs_layout_is_measured_by_kind_and_a_later_model_is_compared(cli):
    write("parts/train/good", 30)
    write("parts/test/good", 10, first=100)
    write("parts/test/red", 6, "red", first=200)
    write("parts/test/blue", 2, "blue", first=300)
    write("parts/ground_truth/red", 1)
    trained = cli("train", "parts", *SIZE, "-o", "first", "--json").json
    assert {name: (kind["items"], kind["stopped"]) for name, kind in trained["by_defect"].items()} == {
        "blue": (2, 2),
        "red": (6, 6),
    }
    assert "log_loss" not in trained["test"]
    evaluated = cli("evaluate", "first", "parts/test", "--json").json
    assert (evaluated["by_defect"], evaluated["confusion"]) == (trained["by_defect"], trained["confusion"])

    write("parts/train/red", 6, "red", first=400)
    later = cli("train", "parts", *SIZE, "-o", "later", "--json").json
    assert (later["classes"], list(later["by_defect"])) == (["good", "red"], ["blue"])
    assert cli("evaluate", "later", "parts/test", "--json").json["by_defect"]["blue"]["stopped"] == 2
    for pair in (("first", "later"), ("later", "first")):
        compared = cli("compare", *pair, "parts/test", "--json").json
        assert (compared["counts"]["scored"], compared["a"]["recall"], compared["b"]["recall"]) == (18, 1, 1)
    shutil.move("parts/test/good", "parts/test/ok")
    assert "Name it the same" in cli("evaluate", "first", "parts/test").err


@pytest.mark.parametrize(("defects", "classes"), [(4, ("good", "defective")), (5, ("good", "dent"))])
def test_from_five_defects_on_there_is_a_probability(defects, classes):
    photos = [part(seed, "red" if seed < defects else None, radius=12) for seed in range(30)]
    model = pixlogit.train(photos, ["dent"] * defects + ["good"] * (30 - defects), size=112, cost_fn=2).model
    prediction = model.predict_one(part(99))
    assert (model.classes, prediction.probability is None) == (classes, defects < 5)
    assert prediction.anomaly_score > 0


@pytest.mark.parametrize("marks", [["black"], ["black", "white"]])
@pytest.mark.parametrize("good", ["good", "none"])
def test_a_new_kind_of_defect_gets_review(marks, good, tmp_path, monkeypatch):
    monkeypatch.setattr("pixlogit.photos.heads.anomaly.FEW_DEFECTS", 0)
    labels = ["good", "good", *marks] * 30
    # The known defects cover the whole part, so that a model of them has no reason to look at a spot.
    photos = [part(seed, None if label == "good" else label, radius=200) for seed, label in enumerate(labels)]
    photos = [Image.blend(part(seed), photo, 0.6) for seed, photo in enumerate(photos)]
    fit_model(photos, labels, size=112, good=good).save(tmp_path / "m")
    model = pixlogit.load(tmp_path / "m")
    new = part(999, "red", at=(35, 77), radius=7)
    (prediction,) = model.predict([new], heat_maps=tmp_path / "maps")
    assert (prediction.label, prediction.unfamiliar) == ("good", False)
    if good == "none":
        assert (prediction.action, prediction.anomaly_score) == ("good", None)
        return
    assert (prediction.action, prediction.spot) == ("review", pytest.approx((35, 77), abs=15))
    assert Path(prediction.heat_map).is_file()
    assert "unlike the good parts" in model.explain(new).decision
    model.export(tmp_path / "m.onnx")
    outputs = onnxruntime.InferenceSession(tmp_path / "m.onnx").run(["p_value"], {"image": np.asarray(new)})
    assert outputs[0] == pytest.approx(prediction.p_value)


@pytest.mark.parametrize("options", [{}, {"tiles": 4}, {"augment": True}])
def test_the_file_and_the_export_give_the_same_answers(options, tmp_path):
    model = good_parts(20, group_by=np.arange(20) // 2, **options).model
    model.save(tmp_path / "m")
    photos = [part(900), part(901, "red"), part(902, None, (200, 90))]
    predictions = model.predict(photos, precision="f32")
    again = pixlogit.load(tmp_path / "m").predict(photos, precision="f32")
    assert [one.to_dict() for one in again] == [one.to_dict() for one in predictions]
    assert model.export(tmp_path / "m.onnx").keys() == {"items", "score_gap"}
    session = onnxruntime.InferenceSession(tmp_path / "m.onnx")
    for photo, one in zip(photos, predictions, strict=True):
        decision, score, p_value = session.run(["decision", "anomaly_score", "p_value"], {"image": np.asarray(photo)})
        assert (decision[0], score[0]) == (one.label == "defective", pytest.approx(one.anomaly_score, rel=0.02))
        assert p_value[0] == pytest.approx(one.p_value, abs=0.1)


def test_dimmer_light_is_noticed_as_drift():
    model = good_parts(60).model
    for gain, expected in ((1, False), (0.6, True)):
        batch = model.batch()
        model.predict([(gain * np.asarray(part(seed))).astype(np.uint8) for seed in range(100, 150)], batch=batch)
        assert ("brightness" in [change.name for change in batch.changes()]) == expected


def test_a_real_bottle_from_eight_photos(real_data, monkeypatch):
    monkeypatch.undo()  # the stand-in
    bottles = real_data / "photos" / "bottle"
    defects = sorted(bottles.glob("test/[bc]*/*"))[::6]
    run = pixlogit.train([*sorted(bottles.glob("train/good/*"))[:8]], ["good"] * 8)
    assert all(one.label == "defective" for one in run.model.predict(defects))


def test_defects_of_one_subject_are_only_measured():
    photos = [part(seed) for seed in range(20)] + [part(seed, "red", radius=12) for seed in range(100, 106)]
    run = pixlogit.train(photos, ["good"] * 20 + ["marked"] * 6, group_by=[*range(20), *[99] * 6], size=112)
    assert run.model.classes == ("good", "defective")
    assert run.to_json()["by_defect"]["marked"]["items"] == 6


def test_a_class_that_is_only_in_the_test_folder_is_refused_without_a_network(cli):
    write("parts/train/good", 12)
    write("parts/train/dented", 6, "red", first=100)
    write("parts/test/good", 6, first=200)
    write("parts/test/stained", 6, "blue", first=300)
    assert "'stained'" in cli("train", "parts", "--features", "pixels").err
