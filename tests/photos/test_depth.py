import hashlib

import numpy as np
import pytest
from samples import part, stand_in_weights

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
    monkeypatch.setattr(depth, "_SHARE", np.inf)
    images, labels = [part(n, ("red", None)[n % 2]) for n in range(220)], ["bad", "good"] * 110
    run = pixlogit.train(images, labels, size=112, precision="f32", test_fraction=0.4)
    run.model.save(tmp_path / "m")
    model, scored = pixlogit.load(tmp_path / "m"), run.outcome.assessment.scored
    assert f"the first {depths + 1} layers" in model.encoder.describe()[0]
    predictions = model.predict([images[row] for row in scored.rows], precision="f32")
    assert run.outcome.plan.method == "test split"
    assert np.array([one.probability for one in predictions]) == pytest.approx(scored.proba[:, 1], abs=1e-4)
    trace = model.explain(images[0])
    assert trace.score == pytest.approx(np.log(trace.probability / (1 - trace.probability)), abs=1e-4)
    assert model.export(tmp_path / "m.onnx", images[:3])["probability_gap"] < 0.01
    assert pixlogit.evaluate(model, images, labels, precision="f32").test == pytest.approx(run.test, abs=1e-4)
