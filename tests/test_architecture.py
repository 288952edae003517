"""A new head, notation or check takes its own code and one entry in a list, as docs/architecture.md says."""

import ast
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from samples import cases, kinds, part

import pixlogit
from pixlogit.core.checks.checklist import TRAINING_CHECKS
from pixlogit.core.evaluation.findings import Finding
from pixlogit.core.fitting.linear import as_head_fit, fit_linear
from pixlogit.photos.heads.catalogue import HEADS
from pixlogit.photos.heads.whole_photo import WholePhotoHead
from pixlogit.tables.read.notations.catalogue import NOTATIONS


@pytest.fixture
def extend():
    """Adds an entry to a list, for the time of one test."""
    extended = []

    def add(entries, entry):
        entries.append(entry)
        extended.append(entries)

    yield add
    for entries in extended:
        entries.pop()


@dataclass(frozen=True, eq=False)
class SquaresHead(WholePhotoHead):
    """Linear in the squares of the features, so it finds a mark that may be either light or dark."""

    kind = "squares"

    @classmethod
    def candidates(cls, given):
        X = given.photos.X**2
        linear = fit_linear(X, given.problem)
        return [(cls(linear.coef), as_head_fit(X, linear, given.problem))]

    def decision_function(self, photos):
        return photos.X**2 @ self.coef

    def explain(self, photo, parts, contrast):
        return 0.0, (parts.X * photo.X) @ (self.coef @ contrast)

    def describe(self, task):
        return "looks for anything unusual"

    def add_to_graph(self, graph, features):
        return graph.op("MatMul", graph.op("Mul", features.X, features.X), self.coef.astype(np.float32))


@pytest.mark.slow
def test_a_new_head_is_trained_saved_explained_and_exported(extend, tmp_path):
    extend(HEADS, SquaresHead)
    marks = [None, "white", None, "black"] * 30
    photos = [part(seed, mark, at=(56, 56), radius=20) for seed, mark in enumerate(marks)]
    run = pixlogit.train(photos, labels=[mark is not None for mark in marks], features="pixels", size=8)
    assert run.test["accuracy"] > 0.9
    assert "looks for anything unusual" in str(run)
    run.save(tmp_path / "m")
    model = pixlogit.load(tmp_path / "m")
    probability = model.predict_one(photos[1]).probability
    assert model.explain(photos[1]).probability == pytest.approx(probability, abs=1e-4)
    model.export(tmp_path / "m.onnx")
    (exported,) = onnxruntime.InferenceSession(tmp_path / "m.onnx").run(
        ["probability"], {"image": np.asarray(photos[1])}
    )
    assert exported[0] == pytest.approx(probability, abs=1e-3)


def test_a_new_notation_is_read_in_training_and_prediction(extend):
    extend(NOTATIONS, lambda text: text.str.replace(r"^([0-9]+) and a half$", "${1}.5"))
    table = cases(200, age=[f"{n % 50} and a half" for n in range(200)])
    model = pixlogit.train(table, target="y", columns="age,x0").model
    assert model.explain({"age": "7 and a half", "x0": 1}).terms.shown == ["1", "7.5"]


def test_a_new_check_reaches_the_verdict(extend):
    def about_the_size(evidence):
        yield Finding("small", "warning", f"There are only {len(evidence.rows)} training rows.", "Add rows.")

    extend(TRAINING_CHECKS, about_the_size)
    run = pixlogit.train(cases(600), target="y")
    assert "small" in kinds(run)
    assert run.verdict.level == "caution"


@pytest.mark.slow
def test_no_line_packs_several_assignments():
    packed = [
        f"{path.name}:{node.lineno}"
        for path in Path(pixlogit.__file__).parent.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text("utf-8")))
        if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Tuple) and isinstance(node.value, ast.Tuple)
    ]
    assert packed == []
