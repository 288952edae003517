"""One self-contained ONNX file, which is written only if it agrees with the model."""

import os
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from pixlogit.core.items import LoadedItems
from pixlogit.core.scorer import Scorer
from pixlogit.core.task import Task
from pixlogit.support.arrays import Arrays
from pixlogit.support.errors import PixlogitError, import_extra
from pixlogit.support.progress import track

OUTPUTS = ("probability", "decision", "unfamiliar", "log_odds", "probabilities")  # and so no input's name
Sample = tuple[Iterable[LoadedItems], Arrays]  # some items, as the model takes them and as the ONNX file does
_QUIET = "ORT_DISABLE_TELEMETRY"

MAX_PROBABILITY_GAP = 0.01
# Saturated probabilities always agree. At even odds, the gap above is 0.04 in log-odds; far from even
# odds, where rounding grows with the score, this share of the score is allowed besides.
MAX_SCORE_GAP = 0.04
MAX_SCORE_SHARE = 0.01


def checked_onnx(
    scorer: Scorer, task: Task, fingerprint: str, samples: Iterable[Sample]
) -> tuple[bytes, dict[str, float]]:
    """The file, and how many items it was compared on with the largest gaps."""
    data = _onnx(scorer, task, fingerprint)
    session = _session(data)
    each = (gaps for sample in samples for gaps in _gaps(scorer, task, session, sample))
    gaps = np.array(list(track(each, "Checking the export")))
    return data, {"items": len(gaps), "probability_gap": float(gaps[:, 0].max()), "score_gap": float(gaps[:, 1].max())}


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


def _onnx(scorer: Scorer, task: Task, fingerprint: str) -> bytes:
    helper = import_extra("onnx.helper", "export")
    from pixlogit.core.onnx_graph import Graph

    graph = Graph()
    log_odds, unfamiliar = scorer.add_to_graph(graph)
    about = task.add_to_graph(graph, log_odds)
    graph.output("unfamiliar", unfamiliar, np.bool_, ["items"])
    onnx_model = graph.model(order=OUTPUTS)
    helper.set_model_props(onnx_model, about | {"fingerprint": fingerprint})
    return onnx_model.SerializeToString()


def _gaps(scorer: Scorer, task: Task, session: Any, sample: Sample) -> Iterator[tuple[float, float]]:
    """For each item, how far the file's probability and its log-odds lie from the model's."""
    blocks, inputs = sample
    exported = zip(*session.run(["probability", "log_odds"], inputs), strict=True)
    for loaded in blocks:
        log_odds = scorer.decision_function(loaded, np.arange(len(loaded.names))).log_odds
        probabilities = task.reported(task.probabilities(log_odds))
        for row, name in enumerate(loaded.names):
            exported_probability, exported_log_odds = next(exported)
            if row in loaded.errors:
                continue
            gap = abs(exported_probability - probabilities[row])
            score_gaps = np.abs(exported_log_odds - log_odds[row])
            allowed = MAX_SCORE_GAP + MAX_SCORE_SHARE * np.abs(log_odds[row])
            if not (gap <= MAX_PROBABILITY_GAP and all(score_gaps <= allowed)):
                raise PixlogitError(
                    f"Nothing was written: on {name}, the ONNX file gives a probability of "
                    f"{exported_probability:.4f} where the model gives {probabilities[row]:.4f}, and its log-odds "
                    f"differ by {score_gaps.max():.3f}."
                )
            yield float(gap), float(score_gaps.max())
