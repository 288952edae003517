"""One model for several answers about each photo."""

import shlex
from itertools import cycle
from pathlib import Path

import numpy as np
import onnxruntime
import polars as pl
import pytest
from clips import write_clip
from PIL import Image, ImageDraw
from samples import cases, put, rows_of, scene
from web.client import encoded

import pixlogit
from pixlogit.core.options import PredictOptions, TableOptions, TrainOptions
from pixlogit.photos.features.thumbnails import Pixels
from pixlogit.photos.fit import PhotoFitter
from pixlogit.serve.server import ModelServer, access_for
from pixlogit.serve.service import Service
from pixlogit.workflows.read_targets import read_for_training
from pixlogit.workflows.target_columns import TargetColumns

COUNT = 360
TARGETS = ["rust", "miner", "size"]
QUICK = {"photo_column": "id", "features": "pixels", "size": 16}


def leaf(seed, rust, miner, size=0):
    """Rust is a white corner, a miner a black one, and the size is that of a bar."""
    image = scene(seed, (64, 48), 90, 160)
    draw = ImageDraw.Draw(image)
    draw.rectangle((0, 40, 8 + 24 * size, 48), "white")
    if rust:
        draw.rectangle((0, 0, 16, 16), "white")
    if miner:
        draw.rectangle((48, 0, 64, 16), "black")
    return image


def write_leaves(folder, count=COUNT, first=0):
    rng = np.random.default_rng(first)
    table = pl.DataFrame(
        {
            "id": [f"{first + number}.png" for number in range(count)],
            "rust": (rng.random(count) < 0.5) * 1,
            "miner": (rng.random(count) < 0.35) * 1,
            "size": rng.integers(0, 3, count),
        }
    )
    for number, (name, *answers) in enumerate(table.rows()):
        put(leaf(first + number, *answers), Path(folder, name))
    table.write_csv(Path(folder, "leaves.csv"))
    return table


@pytest.fixture(scope="module")
def leaves(tmp_path_factory):
    folder = tmp_path_factory.mktemp("leaves")
    return folder, write_leaves(folder)


@pytest.fixture(scope="module")
def run(leaves):
    return pixlogit.train(leaves[0] / "leaves.csv", target=TARGETS, **QUICK)


@pytest.fixture
def model_file(run, cli):
    run.model.save("m.pixlogit")
    for name, answers in (("both", (1, 1, 2)), ("plain", (0, 0, 0))):
        put(leaf(5000, *answers), f"new/{name}.png")
    return "m.pixlogit"


def trained(leaves, table, **options):
    return pixlogit.train(table, photo_folder=str(leaves[0]), **QUICK, **options)


def as_tags(table):
    tags = [" ; ".join(["Rust"] * rust + ["miner"] * miner) for rust, miner in table["rust", "miner"].rows()]
    return table.select("id", tags=pl.Series(tags))


def test_every_target_is_learned_on_one_split(run):
    assert list(run.targets) == TARGETS
    assert all(metrics["accuracy"] > 0.95 for metrics in run.test.values())
    assert len({frozenset(one.result.split.test.tolist()) for one in run.targets.values()}) == 1
    assert [line.split()[0] for line in str(run).splitlines() if "%  " in line] == TARGETS


def test_each_photo_is_read_once_and_each_stress_test_runs_once(leaves, tmp_path, monkeypatch):
    monkeypatch.setenv("PIXLOGIT_CACHE", str(tmp_path))
    calls = []
    extract = Pixels.extract
    monkeypatch.setattr(Pixels, "extract", lambda *arguments: calls.append(1) or extract(*arguments))
    many = trained(leaves, leaves[1], target=TARGETS)
    stress = many.targets["rust"].result.assessment.stress
    mistakes = sum(len(one.result.illustrations.mistakes) for one in many.targets.values())
    assert len(calls) <= COUNT + sum(test.items for test in stress) + mistakes


def test_a_blank_is_left_out_of_its_own_target_and_a_rare_label_is_on_both_sides(leaves):
    numbers = pl.int_range(COUNT)
    table = leaves[1].with_columns(
        pl.when(numbers >= 40).then("miner"), rare=(numbers % 50 == 0) * 1, once=(numbers == 3) * 1, plant=numbers // 3
    )
    many = trained(leaves, table, target="rust,miner,rare,once", group_by="plant")
    assert [many.targets[name].result.counts["skipped"] for name in ("rust", "miner")] == [0, 40]
    assert list(many.left_out) == ["once"]
    assert "Left out 'once'" in str(many)
    split = many.targets["rare"].result.split
    assert 1 <= table["rare"].gather(split.test).sum() <= 3
    assert not set(split.test // 3) & set(split.train // 3)


def test_few_photos_share_their_outer_folds(leaves):
    many = trained(leaves, leaves[1].head(60), target="rust,miner")
    rust, miner = (one.result.split for one in many.targets.values())
    assert rust.method == "nested cross-validation"
    assert np.array_equal(rust.folds, miner.folds)


def test_a_test_set_that_is_too_small_for_one_of_two_targets_is_not_used(leaves):
    many = trained(leaves, leaves[1].head(250), target="rust,miner")
    assert [one.result.counts["scored"] for one in many.targets.values()] == [250, 250]


def test_tags_give_the_same_as_columns(leaves):
    by_tags = trained(leaves, as_tags(leaves[1]), tags="tags")
    by_columns = trained(leaves, leaves[1], target="miner,rust")
    assert list(by_tags.test) == ["miner", "Rust"]
    assert list(by_tags.test.values()) == list(by_columns.test.values())
    assert [one.action for one in by_tags.model.predict([leaf(1, 1, 1), leaf(1, 0, 0)])] == ["miner;Rust", ""]


def test_one_word_and_blanks_is_ambiguous_until_it_is_called_tags(leaves):
    table = leaves[1].with_columns(pl.when(pl.col("rust") == 1).then(pl.lit("x")).alias("rust"))
    with pytest.raises(pixlogit.PixlogitError, match="--tags 'rust'"):
        trained(leaves, table, target="rust,miner")
    assert trained(leaves, table, target="rust,miner", tags="rust").test["rust"]["accuracy"] > 0.95


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["x", "", "-", "none"], {"marks": [1, 0, 0, 0]}),
        (["1", "0", "", "1"], {"marks": [1, 0, 0, 1]}),
        (["RUST;a", "rust", "-", "b, rust"], {"a": [1, 0, 0, 0], "b": [0, 0, 0, 1], "rust": [1, 1, 0, 1]}),
        (["a b\r\nc", "c\n", "", "a  b"], {"a b": [1, 0, 0, 1], "c": [1, 1, 0, 0]}),
        (["['a', 'b']", "[]", "['b']", '["a"]'], {"a": [1, 0, 0, 1], "b": [1, 0, 1, 0]}),
        ([["a", "b"], [], ["b"], None], {"a": [1, 0, 0, 0], "b": [1, 0, 1, 0]}),
        (["marks", "rust", "", "rust;marks"], {"marks": [1, 0, 0, 1], "rust": [0, 1, 0, 1]}),
    ],
)
def test_tags_as_people_write_them(leaves, cells, expected):
    table = leaves[1].head(4).select("id", marks=pl.Series(cells))
    options = TrainOptions(photo_column="id", table=TableOptions(photo_folder=str(leaves[0])))
    listing = read_for_training(table, TargetColumns([], ["marks"]), options)
    assert {name: levels.codes.tolist() for name, levels in listing.targets.items()} == expected


def test_a_photos_number_may_be_written_with_a_point(cli, model_file, leaves):
    Path("list.csv").write_text("id\n1.0\n2.0\n")
    rows = rows_of(cli("predict", model_file, "list.csv", "--photo-folder", leaves[0]).out)
    assert [row["error"] for row in rows] == ["", ""]


def test_tags_that_are_given_as_a_target_get_a_hint(leaves, caplog):
    trained(leaves, as_tags(leaves[1]), target="tags")
    assert "use --tags" in caplog.text


def test_the_copies_in_sorted_folders_do_not_make_the_photos_ambiguous(cli, model_file):
    Path("list.csv").write_text("id\nboth.png\n")
    assert cli("predict", model_file, "new", "--sort-into", "to").code == 0
    assert rows_of(cli("predict", model_file, "list.csv").out)[0]["action"] == "rust;miner;size=2"
    put(leaf(1, 0, 0), "to/rust/both.png")
    assert "could be those in any of 'new', 'to/rust'" in cli("predict", model_file, "list.csv").err


def test_roboflows_export_works_as_it_is(cli):
    for part, first in (("train", 0), ("valid", 1000)):
        rows = write_leaves(f"data/{part}", 40, first).rows()
        lines = ["filename, Unlabeled, miner, rust"]
        for name, rust, miner, _ in rows:
            renamed = Path("data", part, name).rename(f"data/{part}/{int(name[:-4]) // 2}_png.rf.{name}")
            lines.append(f"{renamed.name}, 0, {miner}, {rust}")
        Path("data", part, "_classes.csv").write_text("\n".join(lines))
    result = cli("train", "data", "--features", "pixels", "--json").json
    assert (list(result["targets"]), list(result["left_out"])) == (["miner", "rust"], [])
    assert result["targets"]["rust"]["counts"]["groups"] <= 40
    assert cli("train", "data/train/_classes.csv", "--features", "pixels").code == 0
    assert cli("evaluate", "train.pixlogit", "data/valid", "--json").json["targets"]["rust"]["counts"]["scored"] == 40


def test_options_go_to_every_yes_no_target_or_to_one(cli, leaves):
    command = ["train", leaves[0] / "leaves.csv", "--photo-column", "id", "--features", "pixels", "--size", 16]
    command += ["--target", "rust", "--target", "miner,size", "--force", "--json"]
    targets = cli(*command, "--cost-fn", 3, "--threshold", "miner=0.9").json["targets"]
    assert [one["threshold"] for one in targets.values()] == [0.25, 0.9, None]
    targets = cli(*command, "--positive", "size=2", "--positive", "rust=0").json["targets"]
    assert [one["positive"] for one in targets.values()] == ["0", "1", "2"]
    assert "the targets are 'rust', 'miner', 'size'" in cli(*command, "--cost-fn", "rest=2").err
    assert "say whose class" in cli(*command, "--positive", "2").err
    assert "'size': --threshold needs a yes and a no" in cli(*command, "--threshold", "size=0.2").err
    assert "once for each target" in cli(*command, "--threshold", "rust=0.2,miner=0.3").err
    assert "Keep one" in cli(*command, "--threshold", "rust=0.2", "--threshold", "rust=0.3").err


def test_a_table_of_features_is_refused_unless_a_column_has_that_very_name():
    table = cases(200)
    with pytest.raises(pixlogit.PixlogitError, match="share nothing"):
        pixlogit.train(table, target="y,x0")
    assert pixlogit.train(table.rename({"y": "y,x0"}), target="y,x0").model.classes == ("0", "1")
    with pytest.raises(pixlogit.PixlogitError, match="only a model of several"):
        pixlogit.train(table, target="y", threshold={"y": 0.3})


def test_predict_has_every_answer_and_sorts_under_each_label(cli, model_file, run):
    Path("new/torn.png").write_bytes(b"\x89PNG\r\n\x1a\n")
    Path("new/both.xmp").write_text("notes")
    both, _, plain, torn = rows_of(cli("predict", model_file, "new", "--sort-into", "to", "--heat-maps", "maps").out)
    assert list(both)[:3] + list(both)[-1:] == ["item", "rust_probability", "rust_label", "action"]
    assert [row["action"] for row in (both, plain, torn)] == ["rust;miner;size=2", "size=0", "review"]
    assert (both["size_label"], float(both["size_p_2"])) == ("2", float(both["size_probability"]))
    for target, own in run.model.targets.items():
        assert float(both[f"{target}_probability"]) == pytest.approx(
            own.predict_one("new/both.png").probability, abs=1e-6
        )
    sorted_copies = {path.as_posix() for path in Path("to").glob("*/*")}
    with_labels = {f"to/{label}/both.{kind}" for label in ("rust", "miner", "size=2") for kind in ("png", "xmp")}
    assert sorted_copies == {*with_labels, "to/size=0/plain.png", "to/review/torn.png"}
    assert [path.name for path in Path("maps/rust").iterdir()] == ["both.png.png"]
    assert not any(row["also_in"] for row in rows_of(cli("predict", model_file, "new", "--sort-into", "to").out))


def test_a_threshold_or_a_band_for_one_target(cli, model_file):
    def action(*options):
        return rows_of(cli("predict", model_file, "new/both.png", *options).out)[0]["action"]

    assert action("--threshold", "Rust=1") == "miner;size=2"
    assert action("--threshold", "1", "--threshold", "rust=0.5") == "rust;size=2"
    assert action("--review", "miner=0.5,1") == "review"
    assert "names 'rest'" in cli("predict", model_file, "new", "--threshold", "rest=1").err
    (prediction,) = pixlogit.load(model_file).predict("new/both.png", threshold={"miner": 1.0})
    assert (prediction.label, prediction.targets["miner"].label) == ("rust;size=2", "0")


def test_a_listed_table_comes_back_with_the_answers(cli, model_file, leaves):
    row, *_ = rows_of(cli("predict", model_file, leaves[0] / "leaves.csv").out)
    assert [row[f"{target}_label"] for target in TARGETS] == [row[target] for target in TARGETS]


def test_explain_info_and_the_file(cli, model_file, run):
    traces = cli("explain", model_file, "new/both.png", "-o", "why.png", "--json").json["targets"]
    prediction = run.model.predict_one("new/both.png")
    for target, trace in traces.items():
        assert trace["probability"] == pytest.approx(prediction.targets[target].probability)
    assert Image.open("why.png").height > 3 * 480
    assert cli("explain", model_file, "new/both.png", "-o", "why.html").out.count("Decision:") == 3
    assert Path("why.html").read_text().count("<h2>The sum</h2>") == 3
    assert cli("info", model_file, "--json").json["fingerprint"] == run.model.fingerprint
    assert cli("info", model_file).out.count("Scored by") == 3
    assert "models of one target" in cli("compare", model_file, model_file, "new").err


def test_evaluate_scores_the_targets_that_the_table_has(cli, model_file, leaves):
    write_leaves("later", 60, first=2000).drop("miner").write_csv("later/leaves.csv")
    result = cli("evaluate", model_file, "later/leaves.csv", "--threshold", "rust=0.4", "--json").json
    assert (list(result["targets"]), list(result["left_out"])) == (["rust", "size"], ["miner"])
    assert (result["targets"]["rust"]["threshold"], result["targets"]["rust"]["test"]["accuracy"]) == (0.4, 1)
    assert list(rows_of(Path(result["files"]["items"]))[0])[:4] == ["item", "split", "group", "rust_label"]
    again = cli("evaluate", model_file, leaves[0] / "leaves.csv", "--json").json["targets"]["rust"]
    assert again["counts"]["scored"] <= COUNT // 4


def test_video_gives_events_of_the_labels_together(cli, leaves):
    trained(leaves, as_tags(leaves[1]), tags="tags").model.save("m")
    answers = [(0, 0)] * 3 + [(1, 0)] * 3 + [(1, 1)] * 3 + [(0, 0)] * 3
    write_clip("a.mp4", [leaf(6000 + number, *own) for number, own in enumerate(answers)], rate=5)
    rows = rows_of(cli("predict", "m", "a.mp4", "--events", "--sort-into", "to").out)
    found = [(row["action"], float(row["start"])) for row in rows]
    assert found == [("", 0), ("Rust", 0.6), ("miner;Rust", 1.2), ("", 1.8)]
    assert [len(list(Path("to", name).iterdir())) for name in ("none", "Rust", "miner")] == [2, 2, 1]
    assert [row["time"] for row in rows_of(cli("predict", "m", "a.mp4").out)][:2] == ["0.000000", "0.200000"]
    assert cli("predict", "m", "a.mp4", "--events", "-o", "a.html").code == 0
    assert Path("a.html").read_text().count("<polyline") == 2


@pytest.fixture
def at_three_depths(stand_in, leaves, monkeypatch, tmp_path):
    """The second target needs the whole network, and the others stop early."""
    exit_points = cycle([1, 3, 2])
    monkeypatch.setattr(PhotoFitter, "select_exit_layer", lambda fitter, _: fitter.fit_heads(next(exit_points)))
    table = leaves[1].head(80)
    run = pixlogit.train(table, photo_folder=str(leaves[0]), photo_column="id", target=TARGETS, size=56)
    run.model.save(tmp_path / "m")
    return pixlogit.load(tmp_path / "m")


@pytest.mark.slow
def test_each_target_answers_at_its_own_depth_as_it_would_alone(at_three_depths):
    model = at_three_depths
    assert [one.features.extractor.exit_point for one in model.targets.values()] == [1, 3, 2]
    photo = leaf(7000, 1, 0, 1)
    together = model.predict_one(photo, precision="f32")
    traces = model.explain(photo, precision="f32")
    for target, one in model.targets.items():
        alone = one.explain(photo, precision="f32")
        assert together.targets[target].probability == pytest.approx(alone.probability, abs=1e-5)
        assert traces[target].score == pytest.approx(alone.score, abs=1e-3)
        assert traces[target].terms.view.description == one.description.features[0]


@pytest.mark.slow
def test_the_export_has_every_answer_and_one_network(at_three_depths, tmp_path):
    model = at_three_depths
    model.export(tmp_path / "all.onnx")
    model.targets["miner"].export(tmp_path / "one.onnx")
    assert (tmp_path / "all.onnx").stat().st_size < 1.4 * (tmp_path / "one.onnx").stat().st_size
    photo = leaf(7000, 1, 0, 1)
    names = [f"{target}_probability" for target in TARGETS]
    exported = onnxruntime.InferenceSession(tmp_path / "all.onnx").run(names, {"image": np.asarray(photo)})
    row = model.predict_one(photo, precision="f32").to_dict()
    assert np.ravel(exported) == pytest.approx([row[name] for name in names], abs=0.01)


def test_the_service_and_its_page(model_file, served, tab):
    service = Service(Path(model_file), PredictOptions.of({"miner": 1.0}, None), TableOptions())
    client = served(ModelServer(service, access_for("127.0.0.1")).app())
    photo = encoded(leaf(5000, 1, 1, 2))
    answer = client.json("/predict", photo)
    assert answer["action"] == "rust;size=2"
    assert answer.keys() <= client.json("/openapi.json")["components"]["schemas"]["Prediction"]["properties"].keys()
    assert client.json("/explain", photo)["targets"]["miner"]["label"] == "0"
    assert [one["threshold"] for one in client.json("/health")["targets"]] == [0.5, 1, None]
    tab.goto(client.address)
    tab.get_by_text("It answers for rust, miner, size.").wait_for()
    tab.set_input_files("#files", "new/both.png")
    tab.get_by_alt_text("Heat map of size").wait_for()
    assert "rust, size=2" in tab.inner_text("#answer")
    assert "miner = 0" in tab.inner_text("#answer")


def test_each_section_of_the_report_has_its_own_slider_and_commands(cli, leaves, page):
    command = ["train", leaves[0] / "leaves.csv", "--photo-column", "id", "--features", "pixels", "--size", 16]
    assert cli(*command, "--target", "rust,miner,size", "--min-recall", 0.8).code == 0
    page.goto(Path("leaves.report.html").absolute().as_uri())
    ids = page.eval_on_selector_all("[id]", "elements => elements.map(one => one.id)")
    assert len(ids) == len(set(ids))
    before = page.text_content("#target-1-at-threshold")
    page.get_by_role("link", name="miner").click()
    page.fill("#target-2-threshold", "3")
    threshold = float(page.inner_text("#target-2-at-threshold"))
    assert page.text_content("#target-1-at-threshold") == before
    assert page.inner_text("#target-2-at-predict") == f"--threshold miner={threshold:g}"
    _, verb, _, *options = shlex.split(page.inner_text("#target-2-at-command"))
    targets = cli(verb, leaves[0] / "leaves.csv", *options, "--json").json["targets"]
    assert [targets[name]["threshold"] for name in ("rust", "miner")] == pytest.approx(
        [float(before), threshold], rel=1e-3
    )
