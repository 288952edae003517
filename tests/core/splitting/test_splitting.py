import shutil

import numpy as np
import pytest
from PIL import Image, ImageDraw
from samples import kinds, put, rows_of, scene, shape, write_shapes
from scipy.cluster.hierarchy import fcluster, linkage

import pixlogit.workflows.train
from pixlogit import PixlogitError
from pixlogit.core.splitting.folds import stratified_group_split
from pixlogit.photos.fit import PhotoFitter
from pixlogit.photos.groups import _average_linkage


def train(folder, **options):
    return pixlogit.train(folder, **{"features": "pixels", "size": 16} | options)


def shrunk(source, target):
    image = Image.open(source)
    return put(image.resize((image.width * 3 // 4, image.height * 3 // 4)), target, quality=70)


def test_the_linkage_is_scipys_average_linkage():
    rng = np.random.default_rng(0)
    unit = rng.normal(size=(60, 40))[rng.integers(0, 60, 600)] + rng.normal(size=(600, 40))
    unit = (unit / np.linalg.norm(unit, axis=1, keepdims=True)).astype(np.float32)
    ours = _average_linkage(unit, np.arange(600), 0.4)
    theirs = fcluster(linkage(unit, "average", "cosine"), 0.6, "distance")
    assert np.array_equal(ours[:, None] == ours, theirs[:, None] == theirs)


def test_dealing_keeps_groups_whole_and_classes_in_proportion():
    rng = np.random.default_rng(0)
    groups = np.r_[rng.integers(0, 80, 700), np.arange(80, 380)]
    y = (rng.random(380) < 0.2).astype(np.intp)[groups]
    part = stratified_group_split(y, groups, rng.random(1000), [0.8, 0.2])
    assert not set(groups[part == 0]) & set(groups[part == 1])
    assert [part[y == label].mean() for label in (0, 1)] == pytest.approx([0.2, 0.2], abs=0.01)


@pytest.mark.slow
def test_the_split_depends_on_content_and_seed_alone(tmp_path, shapes):
    for number, path in enumerate(sorted(shapes.glob("*/*"), reverse=True)):
        put(Image.open(path), tmp_path / path.parent.name / f"{number * 7 % 230}.png")
    first = train(shapes).model
    renamed = train(tmp_path).model
    reseeded = train(shapes, seed=1).model
    assert np.array_equal(first.metadata.tested_on, renamed.metadata.tested_on)
    assert np.array_equal(first.scorer.heads[0].coef, renamed.scorer.heads[0].coef)
    assert not np.array_equal(first.metadata.tested_on, reseeded.metadata.tested_on)


@pytest.mark.slow
def test_copies_stay_together_and_conflicts_stay_out_of_the_test(cli, tmp_path, shapes):
    shutil.copytree(shapes, "data")
    for number in range(12):
        shrunk(f"data/disc/{number:04}.png", f"data/{'disc' if number < 6 else 'not_disc'}/copy{number}.jpg")
    shutil.copy("data/disc/0020.png", "data/not_disc/exact.png")
    result = cli("train", "data", "--features", "pixels", "--json").json
    rows = {row["item"].split("/")[1]: row for row in rows_of(tmp_path / "data.items.csv")}
    for number in range(12):
        original = rows[f"{number:04}.png"]
        copy = rows[f"copy{number}.jpg"]
        assert (original["group"], original["split"]) == (copy["group"], copy["split"])
    conflicts = [row for row in rows.values() if "opposite label" in row["note"]]
    assert (len(conflicts), {row["split"] for row in conflicts}) == (14, {"train"})
    assert result["findings"][0]["kind"] == "conflict"
    assert result["counts"]["test"] > 40


@pytest.fixture
def with_test_folder(tmp_path):
    write_shapes(tmp_path / "train", 20, 30, names=("a", "b"))
    write_shapes(tmp_path / "test", 10, 10, seed=500, names=("a", "b"))
    shutil.copy(tmp_path / "train/a/0000.png", tmp_path / "test/b/exact.png")
    shrunk(tmp_path / "train/a/0001.png", tmp_path / "test/a/smaller.jpg")
    return tmp_path


def test_a_test_folder_is_all_scored_and_its_copies_leave_training(with_test_folder):
    run = train(with_test_folder)
    assert [run.to_json()["counts"][name] for name in ("train", "test", "skipped")] == [48, 22, 2]
    assert "leak" in kinds(run)


@pytest.mark.slow
@pytest.mark.parametrize("options", [{}, {"min_recall": 0.7, "prevalence": 0.1}])
def test_the_test_labels_choose_nothing(with_test_folder, options):
    before = train(with_test_folder, **options)
    for path in list(with_test_folder.glob("test/b/*")):
        path.rename(with_test_folder / "test/a" / path.name)
    after = train(with_test_folder, **options)
    assert np.array_equal(before.model.scorer.heads[0].coef, after.model.scorer.heads[0].coef)
    assert (before.model.scorer.calibration.intercept[0], before.model.threshold) == (
        after.model.scorer.calibration.intercept[0],
        after.model.threshold,
    )
    assert before.model.scorer.encoder.novelty.limit == after.model.scorer.encoder.novelty.limit
    assert after.test["accuracy"] != before.test["accuracy"]


def test_a_test_folder_of_one_class_leaves_figures_undefined(cli, tmp_path):
    write_shapes("data/train", 10, 10)
    write_shapes("data/test", 0, 8, seed=500)
    test = cli("train", "data", "--features", "pixels", "--json").json["test"]
    assert (test["auc"], test["recall"]) == (None, None)
    assert test["accuracy"] > 0.8
    assert "undefined" in (tmp_path / "data.report.html").read_text(encoding="utf-8")


@pytest.mark.slow
def test_relatives_across_a_test_folder_are_a_finding(tmp_path):
    rng = np.random.default_rng(0)
    for subject in range(60):
        for take, part in enumerate(["train", "train", "test"] if subject < 40 else ["test"]):
            noisy = np.asarray(scene(subject)) + rng.normal(0, 8, (6, 8, 1)).repeat(8, 0).repeat(8, 1)
            put(
                Image.fromarray(noisy.clip(0, 255).astype(np.uint8)),
                tmp_path / part / f"{subject % 2}" / f"{subject}-{take}.png",
            )
    result = train(tmp_path).to_json()
    assert 38 <= result["counts"]["similar_to_train"] <= 44
    assert f"without them is {result['test_without_similar']['accuracy']:.1%}" in " ".join(result["notes"])
    assert "leak" in [finding["kind"] for finding in result["findings"]]


@pytest.mark.slow
@pytest.mark.parametrize("yes", [2, 4, 5])
def test_tiles_of_ten_photos_score_as_ten_photos(tmp_path, yes, monkeypatch):
    for photo in range(10):
        image = scene(photo + 10 * yes, (200, 160))
        for tile in range(20):
            x = 8 * (tile % 5)
            y = 8 * (tile // 5)
            put(image.crop((x, y, x + 160, y + 120)), tmp_path / f"{int(photo < yes)}" / f"p{photo}_{tile}.png")
    plans = []
    fit = PhotoFitter.fit
    monkeypatch.setattr(PhotoFitter, "fit", lambda fitter: plans.append(fitter.problem.split) or fit(fitter))
    run = train(tmp_path, group_by=r"^p\d+")
    groups = run.result.split.groups
    assert {len(set(groups[start : start + 20])) for start in range(0, 200, 20)} == {1}
    assert len(plans) == 6
    assert all(set(np.bincount(groups[plan.train])) <= {0, 20} for plan in plans)
    low, high = run.to_json()["intervals"]["accuracy"]
    assert low < 0.5 < high
    assert "no_gain" in kinds(run)


@pytest.mark.slow
@pytest.mark.parametrize("features", ["pixels", None])
@pytest.mark.parametrize("mark", ["object", "moving object", "scratch"])
def test_a_fixed_camera_gives_neither_conflicts_nor_one_group(tmp_path, stand_in, mark, features):
    rng = np.random.default_rng(0)
    background = np.asarray(scene(0, (480, 360)), float)
    for number in range(40):
        noisy = background + rng.normal(0, 2, background.shape) + rng.normal(0, 3)
        image = Image.fromarray(noisy.clip(0, 255).astype(np.uint8))
        x, y = (200, 150) if mark == "object" else rng.integers(0, 300, 2).tolist()
        if number % 2 and mark == "scratch":
            ImageDraw.Draw(image).line((x, y, x + 60, y + 25), "grey")
        elif number % 2:
            ImageDraw.Draw(image).rectangle((x, y, x + 41, y + 41), "black")
        put(image, tmp_path / f"{number % 2}" / f"{number}.jpg", quality=90)
    run = train(tmp_path, features=features, size=56)
    assert "conflict" not in kinds(run)
    assert np.bincount(run.result.split.groups).max() <= 10
    if mark == "object" and features:
        assert run.test["accuracy"] == 1


@pytest.mark.slow
def test_before_and_after_a_scratch_are_not_copies(tmp_path):
    for number in range(15):
        image = scene(number, (480, 360), 120, 220)
        put(image, tmp_path / "good" / f"{number}.png")
        ImageDraw.Draw(image).line((100, 100, 180, 130), "black")
        put(image, tmp_path / "scratched" / f"{number}.png")
    assert "conflict" not in kinds(train(tmp_path))


def test_a_class_of_copies_cannot_be_checked(tmp_path):
    write_shapes(tmp_path, 0, 10)
    for number in range(6):
        put(shape(99, True), tmp_path / "disc" / f"{number}.png")
    with pytest.raises(PixlogitError, match="'disc' are one group"):
        train(tmp_path)


@pytest.mark.slow
def test_past_the_limit_of_the_search_a_key_is_needed(shapes, monkeypatch):
    monkeypatch.setattr("pixlogit.photos.groups.MAX_TO_COMPARE", 100)
    with pytest.raises(PixlogitError, match="--group-by"):
        train(shapes)
    assert train(shapes, group_by=r"\d{3}").to_json()["counts"]["groups"] == 23


@pytest.mark.slow
@pytest.mark.parametrize(("good", "defective"), [(190, 10), (120, 120)])
def test_a_fixed_camera_with_the_defect_always_in_one_place(tmp_path, good, defective):
    rng = np.random.default_rng(0)
    background = np.asarray(scene(0, (160, 120)), float)
    for number in range(good + defective):
        shot = background * rng.normal(1, 0.02) + rng.normal(0, 2, background.shape)
        shot[50:64, 70:84] *= number < good
        put(Image.fromarray(shot.clip(0, 255).astype(np.uint8)), tmp_path / f"{int(number >= good)}" / f"{number}.png")
    run = train(tmp_path)
    assert run.test["accuracy"] == 1
    assert not {"no_gain", "conflict"} & set(kinds(run))
