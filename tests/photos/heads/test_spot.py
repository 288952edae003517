"""The score for each patch, on the stand-in network."""

import shutil

import numpy as np
import pytest
from samples import kinds, part, put, rows_of
from scipy.optimize import approx_fprime
from scipy.special import logsumexp
from steps import fit_model

import pixlogit
from pixlogit.photos.backbone.tiles import Tiling
from pixlogit.photos.cache import Cache
from pixlogit.photos.heads.multiple_instance import fit_multiple_instance, in_blocks


def trained(marks=("red", None), count=120, photo=None, **options):
    chosen = [marks[number % len(marks)] for number in range(count)]
    images = [part(number, mark, **photo or {}) for number, mark in enumerate(chosen)]
    options = {"size": 112, "group_by": list(range(count))} | options
    return pixlogit.train(images, [mark or "plain" for mark in chosen], **options)


def test_the_fit_ends_where_the_loss_is_level():
    rng = np.random.default_rng(0)
    photos = [rng.normal(size=(5 + number % 3, 4)).astype(np.float32) for number in range(60)]
    signs = rng.choice([-1.0, 1.0], (2, 60))
    weights = rng.random((2, 60))
    for patches, sign in zip(photos, signs[0], strict=True):
        patches[0, 0] += 3 * (sign > 0)
    V, b, converged = fit_multiple_instance(in_blocks(list(photos)), signs, weights, 0.5)
    assert converged
    for v, offset, sign, weight in zip(V, b, signs, weights, strict=True):

        def loss(theta, sign=sign, weight=weight):
            scores = np.array([logsumexp(U @ theta[:-1]) - np.log(len(U)) for U in photos]) + theta[-1]
            return weight @ np.logaddexp(0, -sign * scores) + 0.5 * theta[:-1] @ theta[:-1]

        assert np.abs(approx_fprime(np.r_[v, offset], loss, 1e-6)).max() < 0.05
    assert V[0].argmax() == 0


@pytest.mark.slow
@pytest.mark.parametrize("yes", ["red", "plain"])
def test_a_small_mark_is_found_whichever_class_is_yes(cli, stand_in, yes, monkeypatch):
    run = trained(positive=yes, crop="0,0,1,0.9")
    run.model.save("m")
    assert "It looks for a spot that shows 'red'" in cli("info", "m").out
    put(part(999, "red", (448, 336), at=(100, 250), radius=24), "new.png")
    (row,) = rows_of(cli("predict", "m", "new.png", "--spot").out)
    assert (row["label"], int(row["spot_x"]), int(row["spot_y"])) == (
        "red",
        pytest.approx(100, abs=45),
        pytest.approx(250, abs=35),
    )
    trace = cli("explain", "m", "new.png", "--json").json
    assert trace["spot"] == [int(row["spot_x"]), int(row["spot_y"])]
    total = trace["intercept"] + sum(term["value"] for term in trace["terms"])
    assert total == pytest.approx(np.log(trace["probability"] / (1 - trace["probability"])), abs=1e-4)
    model = pixlogit.load("m")
    assert model.explain("new.png").terms.outline
    assert model.explain(part(998)).terms.outline is None
    assert model.export("m.onnx", ["new.png"])["probability_gap"] < 0.01

    monkeypatch.setattr("pixlogit.photos.heads.spot._MAX_CLASSES", 0)
    whole = trained(positive=yes, crop="0,0,1,0.9")
    assert run.test["log_loss"] < 0.7 * whole.test["log_loss"]
    whole.model.save("whole")
    assert "It judges the whole photo" in cli("info", "whole").out
    (row,) = rows_of(cli("predict", "whole", "new.png", "--spot").out)
    terms = whole.model.explain("new.png").terms
    down, across = np.unravel_index((terms.values * (1 if row["label"] == yes else -1)).argmax(), terms.view.grid)
    width, height = terms.view.photo.size
    expected = (across + 0.5) / terms.view.grid[1] * width, (down + 0.5) / terms.view.grid[0] * 0.9 * height
    assert (int(row["spot_x"]), int(row["spot_y"])) == pytest.approx(expected, abs=1)


@pytest.mark.slow
def test_many_classes_each_have_their_spot(stand_in, tmp_path):
    run = trained(("red", "blue", None), 150)
    assert run.test["accuracy"] > 0.9
    trace = run.model.explain(part(999, "blue", at=(90, 20)))
    assert (trace.label, trace.spot) == ("blue", pytest.approx((90, 20), abs=14))
    assert trace.score == pytest.approx(
        np.log(trace.probabilities["blue"] / trace.probabilities[trace.negative]), abs=1e-4
    )
    assert run.model.export(tmp_path / "m.onnx")["probability_gap"] < 0.01


@pytest.mark.slow
def test_random_labels_score_as_chance(stand_in):
    images = [part(number, "red", (56, 56)) for number in range(80)]
    runs = [pixlogit.train(images, np.random.default_rng(seed).permutation(80) % 2, size=56) for seed in range(5)]
    assert np.mean([run.test["auc"] for run in runs]) < 0.56
    assert sum(len(run.model.scorer.patch_heads) for run in runs) <= 1


@pytest.mark.slow
def test_the_test_photos_shape_nothing(stand_in, tmp_path):
    arrays = []
    for marks in (("red", None), (None, "blue")):
        shutil.rmtree(tmp_path / "test", ignore_errors=True)
        for number in range(60):
            side, own = ("train", ("red", None)) if number < 50 else ("test", marks)
            put(part(number, own[number % 2]), tmp_path / side / f"{number % 2}" / f"{number}.png")
        model = fit_model(tmp_path, size=112)
        arrays.append(np.r_[model.scorer.patch_heads[0].projection.matrix.ravel(), model.scorer.calibration.slopes])
    assert arrays[0] == pytest.approx(arrays[1])


@pytest.mark.slow
def test_no_probability_depends_on_the_cache_and_predict_stores_no_tokens(stand_in, tmp_path, monkeypatch):
    paths = [put(part(n, ("red", None)[n % 2]), tmp_path / "data" / f"{n % 2}" / f"{n}.png") for n in range(60)]
    model = fit_model(tmp_path / "data", size=112)
    expected = model.predict(paths)
    monkeypatch.setenv("PIXLOGIT_CACHE", str(tmp_path / "cache"))
    assert model.predict(paths) == model.predict(paths, reasons=True) == expected
    assert not list((tmp_path / "cache").rglob("*.tokens"))

    monkeypatch.setenv("PIXLOGIT_CACHE_MB", "0")
    monkeypatch.setenv("PIXLOGIT_CACHE", str(tmp_path / "none"))
    monkeypatch.setattr("pixlogit.photos.features.items._TOKENS_IN_MEMORY", 0)
    assert fit_model(tmp_path / "data", size=112).fingerprint == model.fingerprint


@pytest.mark.slow
def test_a_sample_of_the_photos_is_enough(stand_in, monkeypatch):
    monkeypatch.setattr("pixlogit.photos.heads.spot_fit._PATCHES_TO_FIT", 64 * 60)
    run = trained(("red", None, None, None), 240)
    assert run.model.scorer.patch_heads
    assert run.test["accuracy"] > 0.9
    out_of_fold = run.result.assessment.out_of_fold
    assert np.mean(out_of_fold.predicted == out_of_fold.y) > 0.9


def test_tokens_give_way_to_vectors_in_the_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("PIXLOGIT_CACHE", str(tmp_path))
    Cache().put("large", {"codes": np.zeros(20_000_000, np.int8)}, large=True)
    assert Cache().get("large", large=True) is not None
    monkeypatch.setenv("PIXLOGIT_CACHE_MB", "2")
    for number in range(200):
        Cache().put(f"{number}", {"vector": np.zeros(1000, np.int8)})
        Cache().put(f"{number}", {"codes": np.zeros(30_000, np.int8)}, large=True)
    assert all(Cache().get(f"{number}") for number in range(200))
    assert sum(path.stat().st_size for path in tmp_path.rglob("*.*")) < 2_000_000


@pytest.mark.parametrize("tiles", [1, 2, 4, 9, 30])
@pytest.mark.parametrize(("height", "width"), [(3000, 4000), (1260, 500), (500, 500), (10, 5000)])
def test_tiles_cover_the_frame_in_its_shape(tiles, height, width):
    tiling = Tiling(tiles, 16)
    grid = tiling.grid(height, width)
    axes = [tiling.axis(patches) for patches in grid]
    assert 0.5 * tiles <= len(axes[0].starts) * len(axes[1].starts) <= 1.34 * tiles
    if min(grid) > 16:
        assert grid[0] / grid[1] == pytest.approx(height / width, rel=0.04)
    for patches, (starts, sources) in zip(grid, axes, strict=True):
        assert (starts[sources // 16] + sources % 16 == np.arange(patches)).all()
        assert np.diff(starts).max(initial=0) <= 14


@pytest.mark.slow
def test_the_advice_on_resolution_was_tried_and_can_be_followed(stand_in, tmp_path):
    photo = {"size": (280, 224), "radius": 12}
    coarse = trained(photo=photo, size=56)
    assert "--tiles 9" in coarse.findings[kinds(coarse).index("resolution")].advice
    run = trained(photo=photo, size=56, tiles=9)
    assert run.test["auc"] > max(0.97, coarse.test["auc"])
    run.model.save(tmp_path / "m")
    model = pixlogit.load(tmp_path / "m")
    for size, at in (((280, 224), (255, 200)), ((150, 400), (20, 370))):
        trace = model.explain(image := part(999, "red", size, at, 12))
        rows, columns = trace.terms.view.grid
        assert (trace.terms.names[-1], columns / rows) == (
            f"patch[{rows - 1},{columns - 1}]",
            pytest.approx(size[0] / size[1], rel=0.15),
        )
        assert trace.spot == pytest.approx(at, abs=22)
        assert model.export(tmp_path / "m.onnx", image)["probability_gap"] < 0.01
    noise = pixlogit.train([part(number, **photo) for number in range(60)], np.arange(60) % 2, size=56)
    assert "resolution" not in kinds(noise)


@pytest.mark.parametrize("options", [{"tiles": 0}, {"tiles": 101}, {"tiles": 4, "features": "pixels"}])
def test_impossible_tiles_are_refused(shapes, options):
    with pytest.raises(pixlogit.PixlogitError, match="--tiles"):
        pixlogit.train(shapes, **options)


@pytest.mark.slow
def test_outer_folds_give_the_same_score_side_by_side_as_one_by_one(stand_in, monkeypatch):
    side_by_side = trained(count=40)
    monkeypatch.setattr("pixlogit.photos.features.items.LoadedPhotos.is_all_in_memory", False)
    assert side_by_side.result.split.outer_folds
    assert trained(count=40).test == side_by_side.test
