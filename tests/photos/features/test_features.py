from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from samples import put, scene, shape, write_shapes
from steps import fit_model

import pixlogit
from pixlogit import PixlogitError
from pixlogit.photos.backbone import network as engine
from pixlogit.photos.backbone.weights import load_weights
from pixlogit.photos.cache import Cache
from pixlogit.photos.features.config import make_feature_config
from pixlogit.photos.features.embedding import ExtractionConfig, embed_all
from pixlogit.photos.features.thumbnails import Pixels, contrast
from pixlogit.photos.read.source import photos_in
from pixlogit.support.parallel import Runtime


def vectors(items, features="pixels", size=None, crop=None, precision="fast"):
    runtime = Runtime(precision)
    job = ExtractionConfig.of(make_feature_config(features, size, crop), runtime)
    return np.array([photo.vector for photo in embed_all(photos_in(items), job, runtime)])


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("PIXLOGIT_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def computed(monkeypatch):
    calls = []
    extract = Pixels.extract
    monkeypatch.setattr(Pixels, "extract", lambda *arguments: calls.append(1) or extract(*arguments))
    return calls


@pytest.mark.parametrize("size", [(8, 8), (40, 24), (37, 501)])
def test_contrast_is_the_centre_minus_the_rest(size):
    grey = np.random.default_rng(0).integers(0, 256, size, np.uint8)
    fine = np.kron(grey / 255, np.ones((4, 4)))  # so that the central half is whole pixels
    centre = np.zeros(fine.shape, bool)
    centre[size[0] : 3 * size[0], size[1] : 3 * size[1]] = True
    expected = (fine[centre].mean() - fine[~centre].mean()) / 0.5
    assert contrast(grey / 255) == pytest.approx(expected)
    assert vectors([grey], "contrast")[0, 0] == pytest.approx(expected, abs=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("features", ["pixels", None])
def test_the_outer_tenth_of_a_wide_photo_is_seen(tmp_path, stand_in, features):
    for number in range(30):
        image = scene(number, (150, 50), 100, 140)
        image.paste("white" if number % 2 else "black", (135, 0, 150, 50))
        put(image, tmp_path / f"{number % 2}" / f"{number}.png")
    assert pixlogit.train(tmp_path, features=features, size=56).test["accuracy"] > 0.9


@pytest.mark.slow
def test_the_model_remembers_size_and_crop(tmp_path, stand_in):
    run = pixlogit.train(write_shapes(tmp_path / "data", 12, 12), size=60, crop="0.25,0.25,0.75,0.75")
    run.model.save(tmp_path / "m")
    model = pixlogit.load(tmp_path / "m")
    image = shape(99, True)
    outside = Image.new("RGB", image.size, "red")
    outside.paste(image.crop((16, 12, 48, 36)), (16, 12))
    assert model.predict(image)[0].probability == model.predict(outside)[0].probability
    assert model.explain(image).terms.view.seen.size == (56, 56)


@pytest.mark.parametrize(
    "options", [{"crop": "0,0,1"}, {"crop": "0.5,0,0.4,1"}, {"crop": "0,0,640,480"}, {"size": 5000}, {"features": "x"}]
)
def test_bad_feature_options_are_named(shapes, options):
    with pytest.raises(PixlogitError, match=f"--{next(iter(options))} is"):
        pixlogit.train(shapes, **options)


def test_the_cache_goes_by_content_and_settings(tmp_path, cache, computed):
    path = put(scene(0), tmp_path / "a.png")
    first = vectors(path)
    assert np.array_equal(vectors(path.rename(tmp_path / "b.png")), first)
    assert len(computed) == 1
    for options in ({"size": 8}, {"crop": "0,0,1,0.5"}, {"precision": "f32"}):
        vectors(tmp_path / "b.png", **options)
    assert len(computed) == 4
    assert not np.array_equal(vectors(put(scene(1), tmp_path / "b.png")), first)


@pytest.mark.parametrize("damage", [lambda b: b[:100], lambda b: b"", lambda b: b[:-9] + bytes([b[-9] ^ 1]) + b[-8:]])
def test_a_damaged_entry_is_computed_again(tmp_path, cache, computed, damage):
    path = put(scene(0), tmp_path / "a.png")
    first = vectors(path)
    (entry,) = cache.rglob("*.entry")
    entry.write_bytes(damage(entry.read_bytes()))
    assert np.array_equal(vectors(path), first)
    vectors(path)
    assert len(computed) == 2


@pytest.mark.slow
def test_the_cache_stays_under_its_limit_and_keeps_what_is_used(cache, monkeypatch):
    monkeypatch.setenv("PIXLOGIT_CACHE_MB", "1")
    store = Cache()
    for number in range(1500):
        store.put(str(number), {"vector": np.zeros(1000, np.uint8)})
    assert 500_000 < sum(path.stat().st_size for path in cache.rglob("*.entry")) <= 1_000_000
    assert store.get("1499") is not None


def test_a_cache_that_cannot_be_written_stops_nothing(tmp_path, cache, caplog):
    cache.write_text("a file is in the way")
    assert vectors([put(scene(n), tmp_path / f"{n}.png") for n in range(3)]).shape == (3, 1024)
    assert "PIXLOGIT_CACHE" in caplog.text


def test_weights_with_another_hash_are_refused(stand_in):
    with pytest.raises(PixlogitError, match="is not the dinov2-small weights"):
        load_weights(replace(stand_in, sha256="0" * 64))


def test_a_failed_download_names_both_ways_out(stand_in, monkeypatch):
    asked = {}

    def refuse(*_, **options):
        asked.update(options)
        raise ConnectionError

    monkeypatch.delenv("PIXLOGIT_WEIGHTS")
    monkeypatch.setenv("HF_HUB_DISABLE_TELEMETRY", "1")
    monkeypatch.setattr("huggingface_hub.hf_hub_download", refuse)
    with pytest.raises(PixlogitError, match=r"PIXLOGIT_WEIGHTS.*--features pixels"):
        load_weights(stand_in)
    assert asked == {"revision": stand_in.revision, "token": False}


@pytest.mark.parametrize(
    ("native", "precision", "used"), [(True, "fast", "bf16"), (True, "f32", "f32"), (False, "fast", "f32")]
)
def test_bf16_is_used_only_where_it_is_native(monkeypatch, native, precision, used):
    monkeypatch.setattr("pixlogit.photos.features.embedding.native_bf16", lambda: native)
    assert ExtractionConfig.of(make_feature_config(None, None, None), Runtime(precision)).inference.precision == used


def test_predict_one_agrees_with_predict_and_compiles_once(tmp_path, stand_in, monkeypatch):
    model = fit_model(write_shapes(tmp_path / "data", 12, 12), size=56)
    frame = np.asarray(shape(99, True))
    expected = model.predict([frame], precision="f32")[0]
    monkeypatch.setenv("PIXLOGIT_CACHE", str(tmp_path / "cache"))
    model.predict_one(frame, precision="f32")
    compiled = engine._networks.cache_info().misses
    for result in (
        model.predict_one(frame, precision="f32"),
        model.predict_one(frame[..., ::-1], bgr=True, precision="f32"),
    ):
        assert result.probability == pytest.approx(expected.probability, abs=1e-4)
        assert (result.label, result.unfamiliar) == (expected.label, expected.unfamiliar)
    assert 0 <= model.predict_one(frame[..., 0], precision="f32").probability <= 1
    assert engine._networks.cache_info().misses == compiled
    assert not (tmp_path / "cache").exists()
    with pytest.raises(PixlogitError, match="int64"):
        model.predict_one(frame.astype(np.int64))
