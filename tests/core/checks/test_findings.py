import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from PIL import Image
from samples import kinds, put, scene, shape, write_shapes
from steps import fit_model

import pixlogit


def test_a_clean_set_gets_no_findings(shapes):
    run = pixlogit.train(shapes, features="pixels")
    assert run.findings == []
    names = [test["name"] for test in run.to_json()["stress"]]
    assert names == ["lighting", "shift", "noise", "blur", "compression", "background"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("cue", "write"),
    [
        ("brightness", lambda n, yes: (scene(n, low=20 + 100 * yes, high=130 + 100 * yes), "png")),
        ("image size", lambda n, yes: (shape(n, yes, (64 + 64 * yes, 48 + 48 * yes)), "png")),
        ("file type", lambda n, yes: (shape(n, yes), "jpg" if yes else "png")),
    ],
)
def test_a_shortcut_is_named(tmp_path, cue, write):
    for number in range(40):
        image, suffix = write(number, number % 2)
        put(image, tmp_path / f"{number % 2}" / f"{number}.{suffix}")
    shortcuts = [f for f in pixlogit.train(tmp_path, features="pixels").findings if f.kind == "shortcut"]
    assert [f"{cue} alone" in finding.message for finding in shortcuts] == [True]


def test_wrong_labels_are_pointed_out(tmp_path, shapes):
    shutil.copytree(shapes, tmp_path / "data")
    moved = {f"not_disc/{number:04}.png" for number in range(8)}
    for name in moved:
        (tmp_path / "data" / name[4:]).rename(tmp_path / "data" / name)
    run = pixlogit.train(tmp_path / "data", features="pixels")
    (finding,) = [finding for finding in run.findings if finding.kind == "wrong_labels"]
    named = {run.result.data.dataset.names[row] for row in finding.rows}
    assert named <= moved
    assert len(named) > len(moved) / 2


@pytest.mark.slow
def test_a_model_that_leans_on_exact_positions_is_fragile(tmp_path):
    for number in range(120):
        image = np.array(scene(number, (40, 40), 100, 140))
        image[:, 2 * (number % 2) :: 4] += 40
        put(Image.fromarray(image), tmp_path / f"{number % 2}" / f"{number}.png")
    (finding,) = [f for f in pixlogit.train(tmp_path, features="pixels", size=40).findings if f.kind == "fragile"]
    assert "100% of them in the test of shift" in finding.message


@pytest.mark.slow
def test_evaluate_leaves_what_the_model_has_seen_unscored(cli, shapes):
    trained = cli("train", shapes, "--features", "pixels", "--json").json
    again = cli("evaluate", "shapes.pixlogit", shapes, "--json").json
    assert (again["counts"]["test"], again["counts"]["skipped"]) == (
        trained["counts"]["test"],
        trained["counts"]["train"],
    )
    assert again["test"] == pytest.approx(trained["test"])
    assert cli("evaluate", "shapes.pixlogit", shapes).code == 0
    assert len(list(Path().glob("shapes-on-shapes*.report.html"))) == 2


def test_evaluate_knows_a_resized_training_photo_and_matches_classes_by_name(tmp_path):
    detailed = Image.fromarray(np.random.default_rng(0).integers(0, 256, (15, 20, 3), np.uint8)).resize((256, 192))
    put(detailed, tmp_path / "old/not_disc/detailed.png")
    model = fit_model(write_shapes(tmp_path / "old", 15, 15), features="pixels")
    write_shapes(tmp_path / "new", 0, 10, seed=500, names=("", "NOT_DISC"))
    put(detailed.resize((128, 96)), tmp_path / "new/NOT_DISC/copy.jpg", quality=70)
    run = pixlogit.evaluate(model, tmp_path / "new")
    assert (run.to_json()["counts"]["test"], run.test["accuracy"], run.test["auc"]) == (10, 1, None)
    assert "trained_on" in kinds(run)


def test_evaluate_knows_a_training_photo_whose_tones_have_shifted_a_little(tmp_path):
    """As they do when a program drops the colour profile."""
    grain = np.random.default_rng(0).integers(0, 100, (15, 20, 3)) + np.linspace(0, 140, 20)[:, None]
    detailed = Image.fromarray(grain.astype(np.uint8)).resize((256, 192))
    put(detailed, tmp_path / "old/not_disc/detailed.png")
    model = fit_model(write_shapes(tmp_path / "old", 15, 15), features="pixels")
    write_shapes(tmp_path / "new", 0, 10, seed=500, names=("", "not_disc"))
    put(detailed.point(lambda level: level * 1.03), tmp_path / "new/not_disc/copy.jpg")
    assert pixlogit.evaluate(model, tmp_path / "new").to_json()["counts"]["test"] == 10


def test_evaluate_refuses_other_classes_and_the_training_set(tmp_path):
    model = fit_model(write_shapes(tmp_path / "old", 8, 8), features="pixels")
    with pytest.raises(pixlogit.PixlogitError, match="Nothing is left"):
        pixlogit.evaluate(model, tmp_path / "old")
    with pytest.raises(pixlogit.PixlogitError, match="the data has 'cat'"):
        pixlogit.evaluate(model, write_shapes(tmp_path / "new", 3, 3, seed=99, names=("disc", "cat")))


def test_evaluate_scores_a_training_photo_that_has_since_been_damaged(tmp_path):
    for number in range(20):
        detailed = Image.fromarray(np.random.default_rng(number).integers(0, 256, (15, 20, 3), np.uint8)).resize(
            (256, 192)
        )
        put(detailed, tmp_path / "old" / ("yes", "no")[number % 2] / f"{number}.png")
        if number % 2:
            detailed.paste("white", (20, 100, 200, 101))
            put(detailed, tmp_path / "new" / "yes" / f"{number}.png")
    model = fit_model(tmp_path / "old", features="pixels")
    assert pixlogit.evaluate(model, tmp_path / "new").to_json()["counts"]["test"] == 10


def test_evaluate_notices_the_subjects_of_training(tmp_path):
    model = fit_model(write_shapes(tmp_path / "old", 30, 30), features="pixels", group_by=r"^\d{3}")
    for number in range(10):
        put(shape(900 + number, True), tmp_path / "new" / "disc" / f"{number:03}.png")
    assert "6 of the 10 scored photos share" in pixlogit.evaluate(model, tmp_path / "new").findings[0].message


def test_a_test_folder_of_one_class_does_not_hide_a_useless_model(tmp_path):
    for number in range(40):
        put(scene(number), tmp_path / (f"train/{number % 2}" if number < 30 else "test/1") / f"{number}.png")
    assert "no_gain" in kinds(pixlogit.train(tmp_path, features="pixels"))


def test_a_thin_crop_still_gets_its_report(tmp_path):
    for number in range(20):
        put(scene(number, (3000, 40)), tmp_path / "data" / f"{number % 2}" / f"{number}.jpg")
    pixlogit.train(tmp_path / "data", features="pixels", crop="0,0.4,1,0.6").save_report(tmp_path / "r.html")
    assert "Its heat map" in (tmp_path / "r.html").read_text(encoding="utf-8")


@pytest.mark.slow
@pytest.mark.parametrize(("rows", "columns"), [(220_000, 2), (300, 100)])
def test_a_giveaway_is_found_in_a_long_or_a_wide_table(rows, columns):
    rng = np.random.default_rng(0)
    y = rng.integers(0, 2, rows)
    table = pl.DataFrame(rng.normal(size=(rows, columns))).with_columns(refund=rng.normal(8 * y), y=y)
    result = pixlogit.train(table, target="y").to_json()
    assert result["baselines"][1]["name"] == "refund alone"
    assert "refund alone" in result["findings"][0]["message"]
    assert result["test"]["auc"] > 0.999
