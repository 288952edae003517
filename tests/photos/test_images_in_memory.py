"""Training, evaluating and embedding from Python's own objects."""

import io
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from PIL import Image
from samples import shape
from sklearn.compose import make_column_transformer
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from steps import fit_model

import pixlogit
from pixlogit import PixlogitError

LABELS = ["not_disc", "disc"] * 15
IMAGES = [shape(number, number % 2) for number in range(30)]
QUICK = {"features": "pixels", "size": 8}


def png(image):
    file = io.BytesIO()
    image.save(file, "PNG")
    return file.getvalue()


def test_paths_with_labels_give_the_model_of_their_folders(shapes):
    paths = sorted(shapes.glob("*/*"), reverse=True)
    frame = pd.DataFrame({"path": paths, "label": [path.parent.name for path in paths]})
    expected = fit_model(shapes, **QUICK).fingerprint
    assert fit_model(frame.path, labels=frame.label, **QUICK).fingerprint == expected
    assert fit_model(pl.Series(map(str, paths)), pl.Series(frame.label.tolist()), **QUICK).fingerprint == expected


@pytest.mark.slow
def test_every_form_of_the_same_pixels_gives_the_same_model(tmp_path):
    run = pixlogit.train(IMAGES, labels=LABELS, **QUICK)
    assert (run.model.positive, run.test["accuracy"]) == ("disc", 1)
    expected = fit_model(IMAGES, labels=LABELS, **QUICK).fingerprint
    arrays = list(map(np.asarray, IMAGES))
    for images in (
        arrays,
        np.stack(arrays),
        iter(IMAGES),
        pd.Series(IMAGES, index=range(90, 30, -2)),
        pd.Series(arrays),
    ):
        assert fit_model(images, labels=np.array(LABELS), **QUICK).fingerprint == expected
    run.save(tmp_path / "m.pixlogit")
    assert pixlogit.load(tmp_path / "m.pixlogit").predict(shape(99, True))[0].label == "disc"


@pytest.mark.slow
@pytest.mark.parametrize(
    "stored", [lambda image: image, np.asarray, png, lambda image: {"bytes": png(image), "path": None}]
)
def test_a_frame_may_hold_the_images(stored):
    frame = pd.DataFrame({"image": pd.Series(map(stored, IMAGES)), "y": LABELS, "lot": np.arange(30) // 3})
    run = pixlogit.train(frame, target="y", photo_column="image", group_by="lot", **QUICK)
    assert (run.test["accuracy"], run.to_json()["counts"]["groups"]) == (1, 10)
    assert [row.label for row in run.model.predict(frame.image)] == LABELS


def test_copies_keys_and_missing_labels():
    images = [*IMAGES, IMAGES[0], IMAGES[1], None]
    labels = [*np.arange(30) % 2, 0, None, 1]
    run = pixlogit.train(images, labels, group_by=[f"lot {number // 2}" for number in range(33)], **QUICK)
    assert run.result.data.skipped == {31: "it has no label", 32: "it is missing"}
    assert run.result.split.groups[0] == run.result.split.groups[1] == run.result.split.groups[30]
    assert "lot" not in str(run.model.to_json())
    later = pixlogit.evaluate(run.model, [*IMAGES[:4], shape(90, False), shape(91, True)], labels=[0, 1] * 3)
    assert (later.to_json()["counts"]["scored"], later.test["accuracy"]) == (2, 1)


def test_images_that_differ_only_in_their_palette_are_not_mistaken_for_each_other():
    image = IMAGES[0].convert("P")
    other = image.copy()
    other.putpalette([255 - value for value in image.getpalette()])
    first, second = pixlogit.embed([image, other], **QUICK)
    assert first + second == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"labels": LABELS[1:]}, "30 photos, and labels has 29"),
        ({"labels": np.eye(30)}, "no flat list"),
        ({"labels": LABELS, "group_by": [1, 2]}, "group_by has 2"),
        ({"labels": LABELS, "target": "y"}, "labels= goes with"),
        ({}, "with labels="),
    ],
)
def test_labels_that_do_not_fit(arguments, message):
    with pytest.raises(PixlogitError, match=message):
        pixlogit.train(IMAGES, **arguments, **QUICK)


def test_embed_gives_the_vectors_behind_a_model_with_all_layers(stand_in, monkeypatch):
    monkeypatch.setattr("pixlogit.photos.fit.PhotoFitter.select_exit_layer", lambda _, whole: whole)
    X = pixlogit.embed(IMAGES, size=28)
    assert (X.shape, X.dtype) == ((30, 64), np.float32)
    assert X.mean(axis=0) == pytest.approx(fit_model(IMAGES, LABELS, size=28).scorer.encoder.mean, abs=1e-5)
    assert np.array_equal(pixlogit.embed(IMAGES[3], size=28), X[3:4])
    with pytest.raises(PixlogitError, match=r"1 of 2 photos cannot be read \(gone\.png: no such file"):
        pixlogit.embed([IMAGES[0], "gone.png"], size=28)


def test_the_embedder_works_in_a_pipeline():
    pipeline = make_pipeline(pixlogit.PhotoEmbedder(**QUICK), pixlogit.LogisticRegression(C=100))
    assert cross_val_score(pipeline, IMAGES, LABELS, cv=3).min() > 0.8
    assert pickle.loads(pickle.dumps(pipeline.fit(IMAGES, LABELS))).predict([shape(99, True)]).tolist() == ["disc"]
    frame = pd.DataFrame({"photo": pd.Series(IMAGES), "age": range(30)})
    for column in ("photo", ["photo"]):
        both = make_column_transformer((pixlogit.PhotoEmbedder(**QUICK), column), remainder="passthrough")
        assert both.set_output(transform="pandas").fit_transform(frame).shape == (30, 65)


def test_the_embedder_learns_the_range_of_deep_photos():
    deep = [np.asarray(image.convert("L"), np.uint16) * 16 for image in IMAGES]
    embedder = pixlogit.PhotoEmbedder(**QUICK).fit(deep)
    dim = deep[0] // 4
    assert embedder.transform([dim]).mean() == pytest.approx(dim.mean() / 4095, abs=0.01)
    assert embedder.transform([Image.fromarray(dim)]).tolist() == embedder.transform([dim]).tolist()
