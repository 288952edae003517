import hashlib
from types import SimpleNamespace

import numpy as np
import pytest
from samples import part, put, stand_in_weights

import pixlogit
from pixlogit.photos.backbone.weights import BACKBONES, Backbone
from pixlogit.photos.features.config import make_feature_config
from pixlogit.photos.fit import PhotoFitter


@pytest.fixture
def four_layers(tmp_path, monkeypatch):
    weights = stand_in_weights(channels=32, layers=4)
    (tmp_path / "model.safetensors").write_bytes(weights)
    backbone = Backbone("dinov2-small", "stand/in", "0" * 40, hashlib.sha256(weights).hexdigest(), 32, 2, layers=4)
    monkeypatch.setitem(BACKBONES, backbone.name, backbone)
    monkeypatch.setenv("PIXLOGIT_WEIGHTS", str(tmp_path))


@pytest.mark.slow
def test_a_plain_mark_stops_the_network_early_and_predict_gives_what_training_saw(four_layers, tmp_path):
    for n in range(100):
        put(part(n, ("red", None)[n % 2]), tmp_path / "data" / ("train", "test")[n >= 60] / f"{n % 2}/{n}.png")
    run = pixlogit.train(tmp_path / "data", size=112, precision="f32")
    run.model.save(tmp_path / "m")
    model = pixlogit.load(tmp_path / "m")
    photos = sorted(tmp_path.glob("data/test/*/*.png"))
    assert "the first 2 layers" in model.scorer.encoder.describe()[0]
    scored = run.result.assessment.scored
    names = run.result.data.dataset.names
    again = model.predict([tmp_path / "data" / names[row] for row in scored.rows], precision="f32")
    assert np.array([one.probability for one in again]) == pytest.approx(scored.proba[:, 1], abs=1e-4)
    evaluated = pixlogit.evaluate(model, tmp_path / "data/test", precision="f32")
    assert evaluated.test == pytest.approx(run.test, abs=1e-4)
    trace = model.explain(photos[0])
    assert trace.score == pytest.approx(np.log(trace.probability / (1 - trace.probability)), abs=1e-4)
    assert model.export(tmp_path / "m.onnx", photos[:3])["probability_gap"] < 0.01


class KnownLosses(PhotoFitter):
    """Each exit has the loss that the test gives it."""

    def __init__(self, losses):
        vars(self).update(losses=losses, problem=SimpleNamespace(task=SimpleNamespace(positive="bad")))

    def fit_heads(self, exit_point=3, kept=None):
        encoder = SimpleNamespace(config=make_feature_config(None, None, None))
        scorer = SimpleNamespace(encoder=encoder, heads=(), patch_heads=[])
        return SimpleNamespace(exit_point=exit_point, found_a_pattern=True, model=SimpleNamespace(scorer=scorer))

    def _loss(self, fitted):
        return self.losses[fitted.exit_point - 1]


@pytest.mark.parametrize(
    ("losses", "exit_point"),
    [((20.9, 20.9, 20), 1), ((21.1, 20.9, 20), 2), ((21.1, 21.1, 20), 3), ((1.3, 1.3, 1), 3), ((1.3, 1.1, 1), 2)],
)
def test_an_earlier_exit_may_lose_less_than_one_doubtful_photo_and_a_fifth_of_the_loss(losses, exit_point):
    assert KnownLosses(losses).fit().exit_point == exit_point
