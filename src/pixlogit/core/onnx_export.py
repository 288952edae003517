"""One self-contained ONNX file, which is written only if it agrees with the model."""

import os
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from pixlogit.core.items import LoadedItems
from pixlogit.core.scorer import Scorer
from pixlogit.core.task import Task
from pixlogit.support.arrays import Arrays, Floats
from pixlogit.support.errors import PixlogitError, import_extra
from pixlogit.support.progress import track

OUTPUTS = ("probability", "decision", "unfamiliar", "log_odds", "probabilities")  # and so no input's name
Sample = tuple[Iterable[LoadedItems], Arrays]  # some items, as the model takes them and as the ONNX file does
_QUIET = "ORT_DISABLE_TELEMETRY"

# For each output, the gap that is allowed, and what share of its value is allowed besides. Saturated probabilities
# always agree, so the log-odds are compared too. Their rounding grows with their size.
_ALLOWED = {"probability": (0.01, 0.0), "log_odds": (0.04, 0.01), "anomaly_score": (0.0, 0.02)}


def checked_onnx(
    scorer: Scorer, task: Task, fingerprint: str, samples: Iterable[Sample]
) -> tuple[bytes, dict[str, float]]:
    """The file, and how many items it was compared on with the largest gaps."""
    data = _onnx(scorer, task, fingerprint)
    session = _session(data)
    each = (gaps for sample in samples for gaps in _gaps(scorer, task, session, sample))
    gaps = np.array(list(track(each, "Checking the export")))
    probability_gap, score_gap = gaps.max(axis=0).tolist()
    of_probabilities = {"probability_gap": probability_gap} if task.gives_probabilities else {}
    return data, {"items": len(gaps), **of_probabilities, "score_gap": score_gap}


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
    helper.set_model_props(onnx_model, about | graph.metadata | {"fingerprint": fingerprint})
    return onnx_model.SerializeToString()


def _gaps(scorer: Scorer, task: Task, session: Any, sample: Sample) -> Iterator[tuple[float, float]]:
    """For each item, how far the file's probability and its log-odds lie from the model's."""
    blocks, inputs = sample
    names = [output.name for output in session.get_outputs()]
    exported = (dict(zip(names, values, strict=True)) for values in zip(*session.run(names, inputs), strict=True))
    for loaded in blocks:
        log_odds, _, more = scorer.decision_function(loaded, np.arange(len(loaded.names)))
        expected = {"probability": task.reported(task.probabilities(log_odds)), "log_odds": log_odds, **more}
        for row, item in enumerate(loaded.names):
            theirs = next(exported)
            if row not in loaded.errors:
                gaps = {name: _gap(item, name, theirs[name], expected[name][row]) for name in _ALLOWED if name in names}
                yield gaps.pop("probability", 0.0), max(gaps.values())


def _gap(item: str, output: str, exported: Floats, own: Floats) -> float:
    gap, share = _ALLOWED[output]
    gaps = np.abs(exported - own)
    if not np.all(gaps <= gap + share * np.abs(own)):
        raise PixlogitError(
            f"Nothing was written: on {item}, the {output} of the ONNX file lies {gaps.max():.4f} from the model's."
        )
    return float(gaps.max())
