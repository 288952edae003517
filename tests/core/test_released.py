"""Model files that released versions saved, from generated data, must open whole and give the same answers.

`released/VERSION/` holds a file of each kind, the inputs, and what that version made of them. Never edit them.
"""

import json
from pathlib import Path

import pytest

import pixlogit

FILES = sorted(Path(__file__).with_name("released").glob("*/*.pixlogit"))
FINGERPRINTS = {
    ("0.1.0", "contrast"): "27a65ff57fefc771",
    ("0.1.0", "dinov2-small"): "725831a0289ca71d",
    ("0.1.0", "pixels"): "09f12d723e62f5a0",
    ("0.1.0", "table"): "66ea425a08dfc62b",
    ("0.1.0", "table-notations"): "0c902bb003d75894",
    ("0.2.0", "table-notations"): "c33a7a7b88d5c30e",
    ("0.2.0", "dinov2-small"): "34a40c180715be23",
    ("0.2.0", "dinov2-small-spot"): "16dda14d56a8cea0",
    ("0.2.0", "pixels"): "1a686d48f86560cd",
    ("0.2.0", "contrast"): "c3540d786ba38e29",
    ("0.2.0", "pixels-classes"): "7bdc2cafb8eda686",
    ("0.2.0", "table"): "4ca239d830acab5b",
    ("0.2.0", "table-words"): "a26377d6f6f418c2",
    ("0.3.0", "contrast"): "cb3112f92559424a",
    ("0.3.0", "dinov2-small"): "f1ad0535cca957ad",
    ("0.3.0", "dinov2-small-good-class"): "cd053b4b9a8ee557",
    ("0.3.0", "dinov2-small-good-parts"): "2460555783bc1490",
    ("0.3.0", "dinov2-small-spot"): "4af8adeb5bea946c",
    ("0.3.0", "pixels"): "cc7b083ea8017a79",
    ("0.3.0", "pixels-classes"): "54f56aa9c509fa05",
    ("0.3.0", "pixels-targets"): "f8130f3a0c7027c5",
    ("0.3.0", "table"): "6cd48b7e67bcb536",
    ("0.3.0", "table-notations"): "e893758628aa5ba3",
    ("0.3.0", "table-words"): "ebbf3c2e2528e433",
}


def test_every_released_file_is_there():
    assert {(path.parent.name, path.stem) for path in FILES} == FINGERPRINTS.keys()


@pytest.mark.slow
@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_released_file_opens_whole_and_predicts_the_same(path, request, tmp_path):
    expected = json.loads(path.with_name("expected.json").read_text(encoding="utf-8"))[path.stem]
    model = pixlogit.load(path)
    assert model.to_json()["fingerprint"] == FINGERPRINTS[path.parent.name, path.stem]
    model.save(tmp_path / "again")
    assert pixlogit.load(tmp_path / "again").to_json() == model.to_json()
    if "targets" in expected:
        assert list(model.targets) == list(expected["targets"])
        each = [(model.targets[name], own) for name, own in expected["targets"].items()]
    else:
        each = [(model, expected)]
    for one, own in each:
        assert_same_description(one, own)
    if path.stem.startswith("dinov2"):
        request.getfixturevalue("real_data")  # the real weights go with the real data
    items = path.with_name(expected["input"])
    for one, own in each:
        assert_same_predictions(one.predict(items, precision="f32"), own)
    if "actions" in expected:
        assert [p.action for p in model.predict(items)] == expected["actions"]


def assert_same_description(model, expected):
    assert (model.positive, model.negative, model.threshold) == tuple(expected["decision"])
    assert list(model.classes) == expected.get("classes", expected["decision"][1::-1])
    assert (model.metadata.test, model.to_json()["counts"]) == (expected["test"], expected["counts"])


def assert_same_predictions(predictions, expected):
    assert [p.probability for p in predictions] == pytest.approx(expected["probabilities"], abs=1e-3)
    assert [p.unfamiliar for p in predictions] == expected["unfamiliar"]
    if "anomaly_scores" in expected:
        assert [p.anomaly_score for p in predictions] == pytest.approx(expected["anomaly_scores"], abs=1e-3)
