"""One self-contained ONNX file, which is written only if it agrees with the model."""

import json
import os
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from pixlogit.data.tables.options import TableOptions
from pixlogit.encoders.base import OUTPUTS
from pixlogit.model.calibration import probabilities
from pixlogit.model.classifier import Classifier
from pixlogit.model.file import fingerprint
from pixlogit.support.errors import PixlogitError, import_extra
from pixlogit.support.files import write_bytes
from pixlogit.support.parallel import Runtime
from pixlogit.support.progress import track

_QUIET = "ORT_DISABLE_TELEMETRY"

MOST_PROBABILITY_GAP = 0.01
# Saturated probabilities always agree. At even odds, the gap above is 0.04 in log-odds; far from even
# odds, where rounding grows with the score, this share of the score is allowed besides.
MOST_SCORE_GAP, MOST_SCORE_SHARE = 0.04, 0.01


def write_onnx(model: Classifier, path: Path, checks: list[Any], replace: bool) -> dict[str, float]:
    """Returns how many items were compared, and the largest gaps."""
    data = _onnx(model)
    gaps = np.array(list(track(_gaps(model, _session(data), checks), "Checking the export")))
    write_bytes(path, data, replace)
    return {"items": len(gaps), "probability_gap": float(gaps[:, 0].max()), "score_gap": float(gaps[:, 1].max())}


def _session(data: bytes) -> Any:
    # ONNX Runtime reads this once, as it starts. The host program's environment is then put back.
    before = os.environ.get(_QUIET)
    os.environ[_QUIET] = "1"
    try:
        onnxruntime = import_extra("onnxruntime", "export")
        onnxruntime.disable_telemetry_events()
        return onnxruntime.InferenceSession(data, providers=["CPUExecutionProvider"])
    finally:
        os.environ.pop(_QUIET, None)
        if before is not None:
            os.environ[_QUIET] = before


def _onnx(model: Classifier) -> bytes:
    helper = import_extra("onnx.helper", "export")
    from pixlogit.encoders.graph import Graph

    graph = Graph()
    features, calibration = model.encoder.add_to_graph(graph), model.calibration
    scaled = zip(calibration.slopes, (head.add_to_graph(graph, features) for head in model.heads), strict=True)
    scores = graph.op("Sum", calibration.intercept.astype(np.float32), *(graph.op("Mul", *pair) for pair in scaled))
    about = (_add_decision if model.is_binary else _add_choice)(graph, scores, model)
    graph.output("unfamiliar", features.unfamiliar, np.bool_, ["items"])
    onnx_model = graph.model(order=OUTPUTS)
    helper.set_model_props(onnx_model, about | {"fingerprint": fingerprint(model)})
    return onnx_model.SerializeToString()


def _add_decision(graph: Any, scores: str, model: Classifier) -> dict[str, str]:
    score = graph.op("Squeeze", scores, [1])
    # ONNX Runtime's own Sigmoid is an approximation, which is coarse near 0.
    odds_against = graph.op("Exp", graph.op("Neg", graph.cast(score, np.float64)))
    probability = graph.cast(graph.op("Reciprocal", graph.op("Add", odds_against, np.float64(1))), np.float32)
    graph.output("probability", probability, np.float32, ["items"])
    graph.output("decision", graph.op("GreaterOrEqual", probability, model.threshold), np.bool_, ["items"])
    graph.output("log_odds", score, np.float32, ["items"])
    return {"positive": model.classes[1], "negative": model.classes[0], "threshold": repr(model.threshold)}


def _add_choice(graph: Any, scores: str, model: Classifier) -> dict[str, str]:
    proba, shape = graph.op("Softmax", scores, axis=1), ["items", len(model.classes)]
    graph.output("probability", graph.op("ReduceMax", proba, [1], keepdims=0), np.float32, ["items"])
    graph.output("decision", graph.op("ArgMax", scores, axis=1, keepdims=0), np.int64, ["items"])
    graph.output("log_odds", scores, np.float32, shape)
    graph.output("probabilities", proba, np.float32, shape)
    return {"classes": json.dumps(model.classes, ensure_ascii=False)}


def _gaps(model: Classifier, session: Any, checks: list[Any]) -> Iterator[tuple[float, float]]:
    encoder = model.encoder
    for items, inputs in chain.from_iterable(map(encoder.probes, [None, *checks])):
        exported = zip(*session.run(["probability", "log_odds"], inputs), strict=True)
        for pool in encoder.read(items, TableOptions(), Runtime("f32")):
            expected = model.scores(encoder.transform(pool, np.arange(len(pool.names))))
            answers = zip(pool.names, expected, model.headline(probabilities(expected)), strict=True)
            for row, (name, scores, probability) in enumerate(answers):
                exported_probability, exported_scores = next(exported)
                if row in pool.errors:
                    continue
                gap, score_gaps = abs(exported_probability - probability), np.abs(exported_scores - scores)
                if not (
                    gap <= MOST_PROBABILITY_GAP and all(score_gaps <= MOST_SCORE_GAP + MOST_SCORE_SHARE * abs(scores))
                ):
                    raise PixlogitError(
                        f"Nothing was written: on {name}, the ONNX file gives a probability of "
                        f"{exported_probability:.4f} where the model gives {probability:.4f}, and its log-odds "
                        f"differ by {score_gaps.max():.3f}."
                    )
                yield float(gap), float(score_gaps.max())
