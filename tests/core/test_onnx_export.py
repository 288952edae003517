import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from samples import put, shape, write_shapes
from steps import fit_model

from pixlogit.photos.features.thumbnails import Pixels


@pytest.mark.slow
@pytest.mark.parametrize("crop", [None, "0.13,0.2,0.9,0.77"])
@pytest.mark.parametrize(("features", "size"), [(None, 56), ("pixels", None), ("contrast", None)])
def test_the_export_agrees_with_the_model(tmp_path, stand_in, features, size, crop):
    model = fit_model(write_shapes(tmp_path / "data", 15, 15), features=features, size=size, crop=crop, cost_fn=3)
    model.export(tmp_path / "m.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "m.onnx")
    assert session.get_modelmeta().custom_metadata_map["fingerprint"] == model.fingerprint
    images = [
        np.asarray(shape(seed, seed % 2, size))
        for seed, size in enumerate([(64, 48), (999, 31), (17, 300), (1, 1)], 70)
    ]
    images.append(np.pad(np.zeros((20, 20, 3), np.uint8), ((10, 10), (10, 10), (0, 0)), constant_values=255))
    expected = model.predict(images, precision="f32")
    for image, prediction in zip(images, expected, strict=True):
        probability, decision, unfamiliar = session.run(["probability", "decision", "unfamiliar"], {"image": image})
        assert probability[0] == pytest.approx(prediction.probability, abs=0.01)
        assert (decision[0], unfamiliar[0]) == (prediction.label == model.positive, prediction.unfamiliar)
    assert {prediction.unfamiliar for prediction in expected} == {True, False}


def test_an_export_that_disagrees_is_not_written(cli, shapes_model, monkeypatch):
    shapes_model.save("m")
    right = Pixels.add_to_graph
    monkeypatch.setattr(
        Pixels, "add_to_graph", lambda self, graph, frame: right(self, graph, graph.op("Mul", frame, 0.9))
    )
    result = cli("export", "m")
    assert "Nothing was written" in result.err
    assert not Path("m.onnx").exists()


@pytest.mark.slow
def test_the_users_photos_join_the_check(cli, shapes):
    fit_model(shapes, features="contrast").save("m")
    assert (
        cli("export", "m", shapes / "disc", "--json").json["items"]
        == cli("export", "m", "--force", "--json").json["items"] + 110
    )


def test_a_missing_extra_prints_its_install_command(cli, shapes, monkeypatch):
    fit_model(shapes, features="contrast").save("m")
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    advice = cli("export", "m").err
    assert 'pip install ".[export]"' in advice
    assert re.search(r'pip install "onnx>=[\d.]+" "onnxruntime>=[\d.]+"$', advice)


def test_the_lines_in_the_guide_run_the_file(tmp_path, shapes_model):
    shapes_model.export(tmp_path / "digits.onnx")
    photo = put(shape(999, True), tmp_path / "pixlogit-demo/new/eight-000.png")
    guide = (Path(__file__).parents[2] / "docs/guide/exporting.md").read_text(encoding="utf-8")
    (code,) = [block for block in re.findall(r"```python\n(.*?)```", guide, re.DOTALL) if "digits.onnx" in block]
    assert "pixlogit" not in code.replace("pixlogit-demo/", "")
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True)
    label, probability, _ = printed.split()
    assert (label, float(probability)) == ("disc", pytest.approx(shapes_model.predict(photo)[0].probability, abs=1e-4))
