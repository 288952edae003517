"""With the real backbone, on real photos."""

import re

import numpy as np
import pytest
from PIL import Image
from samples import part

import pixlogit
from pixlogit.photos.features.config import make_feature_config
from pixlogit.photos.features.items import read_for_training
from pixlogit.photos.groups import PhotoRelations
from pixlogit.photos.read.decode import decode
from pixlogit.photos.read.folders import read_folders
from pixlogit.photos.read.source import content, photos_in
from pixlogit.support.parallel import Runtime

pytestmark = pytest.mark.usefixtures("two_threads")


@pytest.fixture(scope="module")
def hotdog(real_data):
    return pixlogit.train(real_data / "photos" / "hotdog")


def test_hot_dogs(hotdog, real_data, tmp_path):
    assert hotdog.test["accuracy"] >= 0.96
    assert hotdog.test["log_loss"] <= 0.10
    assert list(hotdog.result.data.skipped.values()) == ["it has a copy in the test folder"]
    assert {finding.severity for finding in hotdog.findings} == {"note"}
    hotdog.model.save(tmp_path / "m")
    predictions = pixlogit.load(tmp_path / "m").predict(real_data / "photos/hotdog/test")
    assert sorted(p.probability for p in predictions) == pytest.approx(
        np.sort(hotdog.result.assessment.scored.proba[:, 1]), abs=1e-6
    )
    assert np.mean([p.unfamiliar for p in predictions]) <= 0.03


@pytest.mark.parametrize("name", ["elpv", "brain_mri_augmented"])
def test_scans_and_solar_cells_are_unfamiliar(hotdog, real_data, name):
    photos = sorted((real_data / "photos" / name).glob("*/*.jpg"))[::50]
    assert np.mean([p.unfamiliar for p in hotdog.model.predict(photos)]) >= 0.95


def test_a_crack_needs_fewer_layers_than_a_hot_dog(hotdog, real_data):
    run = pixlogit.train(real_data / "photos/ksdd", test_fraction=0.45, good="none")
    assert (
        run.model.scorer.encoder.config.extractor.exit_point < hotdog.model.scorer.encoder.config.extractor.exit_point
    )
    assert run.test["accuracy"] > 0.96
    assert all(p.unfamiliar for p in run.model.predict(sorted(real_data.glob("photos/elpv/*/*.jpg"))[::200]))


def test_every_format_is_read(real_data):
    photos = [photo for photo in photos_in(real_data / "formats") if not photo.name.endswith(".txt")]
    assert len(photos) > 60
    assert {decode(content(photo), {}, side=224).image.mode for photo in photos} == {"RGB"}


def test_the_eight_orientations_come_out_upright(real_data):
    """Each file has its own number drawn on the picture, so their probabilities need not agree."""
    frames = [np.asarray(decode(content(photo), {}).image) for photo in photos_in(real_data / "formats" / "exif")]
    assert len(frames) == 8
    assert max(np.abs(frame.astype(int) - frames[0]).mean() for frame in frames) < 5


def test_the_trace_and_the_export_agree_with_predict(hotdog, real_data, tmp_path):
    photos = sorted((real_data / "photos/hotdog/test/hot_dog").glob("*.jpg"))[:4]
    for photo, prediction in zip(photos, hotdog.model.predict(photos), strict=True):
        assert hotdog.model.explain(photo).probability == pytest.approx(prediction.probability, abs=1e-4)
    hotdog.model.export(tmp_path / "m.onnx", check=[*photos, Image.open(photos[0]).resize((2000, 300))])
    assert (tmp_path / "m.onnx").stat().st_size > 80e6


def test_nine_in_ten_pairs_of_augmented_scans_are_grouped_unaided(real_data):
    """In ten sets of about 25 originals, which together hold every scan. No name plays a part."""
    dataset = read_folders(str(real_data / "photos/brain_mri_augmented"))
    pool = read_for_training(dataset.items, make_feature_config(None, None, None), Runtime())
    _, original = np.unique([re.sub(r".*/|_0_\d+\.jpg$", "", name) for name in dataset.names], return_inverse=True)
    joined = []
    for draw in range(10):
        relations = PhotoRelations(pool, np.flatnonzero(original % 10 == draw), dataset.labels, [], seed=0)
        rows = relations.rows
        groups = relations.groups(rows)[0][rows]
        siblings = np.triu(original[rows, None] == original[rows], 1)
        joined.append((groups[:, None] == groups)[siblings].mean())
        assert np.bincount(groups).max() < len(rows) / 5
    assert np.mean(joined) > 0.9
    assert min(joined) > 0.75


def test_the_rate_of_false_alarms_holds_for_few_photos_at_a_small_size(real_data):
    new = [part(seed) for seed in range(1000, 1060)]
    stopped = []
    for first in range(0, 48, 8):
        model = pixlogit.train([part(first + seed) for seed in range(8)], ["good"] * 8, size=56).model
        stopped += [p.action != "good" for p in model.predict(new)]
    assert np.mean(stopped) < 2 / 9  # twice the promise. Six models' mean has an error of 0.04
