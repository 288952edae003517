import hashlib

import numpy as np
import pytest
from samples import part, put, stand_in_weights

import pixlogit
from pixlogit.encoders.photos.weights import BACKBONES, Backbone
from pixlogit.fitting import depth


@pytest.fixture
def four_layers(tmp_path, monkeypatch):
    (tmp_path / "model.safetensors").write_bytes(weights := stand_in_weights(channels=32, layers=4))
    backbone = Backbone("dinov2-small", "stand/in", "0" * 40, hashlib.sha256(weights).hexdigest(), 32, 2, layers=4)
    monkeypatch.setitem(BACKBONES, backbone.name, backbone)
    monkeypatch.setenv("PIXLOGIT_WEIGHTS", str(tmp_path))


@pytest.mark.parametrize("depths", [1, 2])
def test_a_network_that_stops_early_gives_what_training_saw(four_layers, tmp_path, monkeypatch, depths):
    stop = depth.PhotoEncoder.stopping_early
    monkeypatch.setattr(depth.PhotoEncoder, "stopping_early", lambda self, _, *rest: stop(self, depths, *rest))
    monkeypatch.setattr(depth, "_SLACK", np.inf)
    monkeypatch.setattr(depth, "_MOST_SLACK", np.inf)
    for n in range(100):
        put(part(n, ("red", None)[n % 2]), tmp_path / "data" / ("train", "test")[n >= 60] / f"{n % 2}/{n}.png")
    run = pixlogit.train(tmp_path / "data", size=112, precision="f32")
    run.model.save(tmp_path / "m")
    model, photos = pixlogit.load(tmp_path / "m"), sorted(tmp_path.glob("data/test/*/*.png"))
    assert f"the first {depths + 1} layers" in model.encoder.describe()[0]
    scored = run.outcome.assessment.scored
    again = model.predict(
        [tmp_path / "data" / name for name in run.outcome.data.names_of(scored.rows)], precision="f32"
    )
    assert np.array([one.probability for one in again]) == pytest.approx(scored.proba[:, 1], abs=1e-4)
    # These smooth pictures can share a sketch by chance, and evaluate must score the same ones as train.
    monkeypatch.setattr("pixlogit.evaluation.seen.resaved", lambda sketches, _: np.full(len(sketches), -1))
    evaluated = pixlogit.evaluate(model, tmp_path / "data/test", precision="f32")
    assert evaluated.test == pytest.approx(run.test, abs=1e-4)
    trace = model.explain(photos[0])
    assert trace.score == pytest.approx(np.log(trace.probability / (1 - trace.probability)), abs=1e-4)
    assert model.export(tmp_path / "m.onnx", photos[:3])["probability_gap"] < 0.01
