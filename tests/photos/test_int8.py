"""The network in int8, and the exact second reading that keeps it from changing an answer."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageOps
from safetensors.numpy import save_file
from samples import part, put, scene, shape
from steps import fit_model
from threadpoolctl import threadpool_limits

import pixlogit
from pixlogit.core.task import BinaryTask, MulticlassTask
from pixlogit.photos.backbone import network, quantise
from pixlogit.photos.backbone.activation_statistics import RecordingLayers, measure_activations
from pixlogit.photos.backbone.dinov2 import KEY, MLP_OUT, FloatLayers
from pixlogit.photos.backbone.weights import BACKBONES, load_weights
from pixlogit.photos.fast_path import FastPath
from pixlogit.photos.features.embedding import EXACT
from pixlogit.photos.rescoring import could_change
from pixlogit.support.parallel import Runtime

SIZE = 56
PHOTOS = [shape(seed, seed % 2) for seed in range(220)]
LABELS = [("corner", "disc")[seed % 2] for seed in range(220)]
needs_int8 = pytest.mark.skipif(not network.native_int8(), reason="this processor has no fast kernel for int8")


def as_view(photo, size=SIZE):
    return np.asarray(photo.convert("RGB").resize((size, size), Image.Resampling.BICUBIC))


@pytest.fixture
def in_int8(stand_in, tmp_path, monkeypatch):
    """The stand-in network, with the statistics that int8 needs."""
    path = tmp_path / "statistics"
    save_file(measure_activations(stand_in, [as_view(scene(seed)) for seed in range(30)]), path)
    for module in ("backbone.quantise", "features.patches"):
        monkeypatch.setattr(f"pixlogit.photos.{module}.statistics_file", lambda _: path)
    return stand_in


def tokens(backbone, view, int8):
    inference = network.InferenceConfig("f32", streams=1, threads=1, int8=int8)
    return network.network(backbone, len(view), 3, inference)(view)


def relative_error(backbone, view):
    """Of the mean token of the last layer."""
    fast, exact = (tokens(backbone, view, int8)["last"].mean(axis=0) for int8 in (True, False))
    return np.linalg.norm(fast - exact) / np.linalg.norm(exact)


def precisions(model, photos, **options):
    read = model.read(photos, None, Runtime(), pixlogit.core.options.PredictOptions(**options))
    return [loaded.embeddings[0].precision for loaded in read]


def test_the_default_backbone_has_its_statistics():
    statistics = quantise.load_statistics(BACKBONES["dinov2-small"])
    assert statistics[f"encoder.layer.11.{MLP_OUT}.peak"].shape == (1536,)


def test_the_rotation_leaves_the_function_as_it_is(stand_in):
    weights = load_weights(stand_in)
    rng = np.random.default_rng(0)
    weights |= {
        name: array + rng.normal(0, 0.3, array.shape).astype(np.float32)
        for name, array in weights.items()
        if "norm" in name
    }
    results = []
    for layers in (
        FloatLayers(network.operator, stand_in, weights),
        RecordingLayers(network.operator, stand_in, weights, {}),
    ):
        view, outputs = network._graph(layers, stand_in, SIZE, 3)
        model = network._openvino().Model(list(outputs.values()), [view])
        compiled = network._core().compile_model(model, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
        results.append(np.concatenate([array.ravel() for array in compiled([as_view(scene(1))]).to_tuple()]))
    assert results[1] == pytest.approx(results[0], abs=1e-3)


@pytest.mark.parametrize("layer", [KEY, MLP_OUT])
def test_no_pair_of_products_can_overflow_16_bits(in_int8, layer):
    statistics = quantise.load_statistics(in_int8)
    codes = quantise.quantise(in_int8, load_weights(in_int8), statistics, f"encoder.layer.1.{layer}").codes
    pairs = codes.reshape(len(codes), -1, 2).astype(int)
    worst = 255 * np.maximum(pairs.clip(0).sum(axis=2), (-pairs).clip(0).sum(axis=2))
    assert 30_000 < worst.max() < 2**15


@pytest.mark.parametrize("size", [112, 224, 448])
def test_the_real_ranges_suit_frames_unlike_those_that_made_them(real_data, size):
    rng = np.random.default_rng(0)
    page = np.full((size, size), 255, np.uint8)
    page[4::9] = rng.integers(0, 2, page[4::9].shape) * 255
    frames = [
        Image.new("L", (size, size), 0),
        Image.new("L", (size, size), 255),
        Image.fromarray(rng.integers(0, 256, (size, size, 3), np.uint8)),
        Image.fromarray(page),
        part(0, "red"),
        ImageOps.expand(scene(0), 100, "white"),
    ]
    errors = [relative_error(BACKBONES["dinov2-small"], as_view(frame, size)) for frame in frames]
    assert max(errors) < 0.15


@needs_int8
def test_the_tokens_do_not_depend_on_any_number_of_threads(real_data):
    def with_threads(blas, streams):
        quantise.rotation.cache_clear()
        inference = network.InferenceConfig("f32", streams, threads=2, int8=True)
        with threadpool_limits(blas), ThreadPoolExecutor(1) as worker:  # which cannot change that limit
            built = worker.submit(network.Network, BACKBONES["dinov2-small"], 112, 3, inference).result()
        return built(as_view(scene(1), 112))["last"]

    assert np.array_equal(with_threads(blas=1, streams=2), with_threads(blas=2, streams=1))


@pytest.mark.parametrize(
    ("threshold", "review", "log_odds", "expected"),
    [
        (0.5, None, [-4, -2, 0, 2, 4], [False, True, True, True, False]),
        (0.01, None, [-5.2, -5, -4.2, -4], [False, True, True, False]),
        (0.5, (0.01, 0.999), [-5, -4, 6, 7], [True, False, False, True]),
    ],
)
def test_a_score_is_in_doubt_near_even_odds_and_near_any_boundary(threshold, review, log_odds, expected):
    task = BinaryTask(("no", "yes"), threshold)
    assert could_change(task, np.array(log_odds, float)[:, None], 0.5, review).tolist() == expected


def test_of_many_classes_the_runner_up_is_a_boundary():
    log_odds = np.array([[9, 0, 0], [0, 9, 8.97], [0, 9, 8.9]])
    assert could_change(MulticlassTask(("a", "b", "c")), log_odds, 0.05).tolist() == [False, True, False]


@pytest.mark.slow
@needs_int8
def test_int8_changes_no_answer_and_predict_gives_what_training_saw(in_int8, tmp_path):
    run = pixlogit.train(PHOTOS, labels=LABELS, size=SIZE)
    run.model.save(tmp_path / "m")
    model = pixlogit.load(tmp_path / "m")
    assert model.scorer.fast_path == run.model.scorer.fast_path != FastPath()
    scored = run.result.assessment.scored
    again = model.predict([PHOTOS[row] for row in scored.rows])
    assert [one.probability for one in again] == pytest.approx(scored.proba[:, 1], abs=1e-6)

    model = replace(model, scorer=replace(model.scorer, fast_path=replace(model.scorer.fast_path, int8=True)))
    blends = [Image.blend(shape(500, 0), shape(500, 1), share) for share in np.linspace(0, 1, 40)]
    photos = [*blends, Image.new("RGB", (64, 48))]
    how = precisions(model, photos)
    assert {precision.int8 for precision in how} == {True, False}
    assert how[-1] == EXACT
    for options in ({}, {"threshold": 0.02}, {"review": (0.01, 0.99)}):
        fast = model.predict(photos, **options)
        exact = model.predict(photos, precision="f32", **options)
        assert [(one.label, one.action) for one in fast] == [(one.label, one.action) for one in exact]
        assert [one.probability for one in fast] == pytest.approx([one.probability for one in exact], abs=0.05)
    for photo, prediction in list(zip(photos, model.predict(photos), strict=True))[::5]:
        odds = prediction.probability / (1 - prediction.probability)
        assert model.explain(photo).score == pytest.approx(np.log(odds), abs=1e-3)


@pytest.mark.slow
@needs_int8
def test_floats_are_used_where_most_photos_would_be_read_twice(in_int8, monkeypatch):
    monkeypatch.setattr("pixlogit.photos.fast_path._DEVIATIONS", 1e4)
    model = fit_model(PHOTOS[:60], labels=LABELS[:60], size=SIZE)
    assert not model.scorer.extraction(Runtime()).inference.int8


@pytest.mark.slow
def test_floats_are_used_without_a_fast_kernel_and_by_embed(in_int8, monkeypatch):
    with_statistics = pixlogit.embed(PHOTOS[:3], size=SIZE)
    monkeypatch.setattr("pixlogit.photos.features.embedding.native_int8", lambda: False)
    assert np.array_equal(pixlogit.embed(PHOTOS[:3], size=SIZE), with_statistics)
    assert fit_model(PHOTOS[:60], labels=LABELS[:60], size=SIZE).scorer.fast_path == FastPath()


def test_a_large_jpeg_at_the_threshold_is_decoded_in_full(shapes_model, tmp_path):
    photo = put(shape(900, True, (2000, 1500)), tmp_path / "large.jpg")
    (exact,) = shapes_model.predict(photo, precision="f32")
    assert precisions(shapes_model, photo)[0].reduced
    assert shapes_model.predict(photo, threshold=exact.probability)[0] == exact


@pytest.mark.slow
@needs_int8
def test_an_unfamiliar_photo_is_read_twice_only_near_a_boundary(in_int8):
    model = fit_model(PHOTOS[:80], labels=LABELS[:80], size=SIZE)
    model = replace(model, scorer=replace(model.scorer, fast_path=FastPath(True, 1e-4, 1e-4)))
    encoder = model.scorer.encoder
    photo = [PHOTOS[100]]
    (distance,) = encoder.novelty.distances(encoder.transform(next(model.read(photo, None, Runtime())), np.arange(1)))
    for share, is_exact in ((1 / 3, False), (1, True), (3, False)):
        limited = replace(encoder, novelty=replace(encoder.novelty, limit=float(share * distance)))
        (precision,) = precisions(replace(model, scorer=replace(model.scorer, encoder=limited)), photo)
        assert (precision == EXACT) == is_exact
