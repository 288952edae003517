"""One self-contained ONNX file, which is written only if it agrees with the model."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from itertools import product
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from pixlogit.core.items import LoadedItems
from pixlogit.core.scorer import Scorer
from pixlogit.core.task import Task
from pixlogit.support.arrays import Arrays, Floats
from pixlogit.support.errors import PixlogitError, import_extra
from pixlogit.support.progress import track

if TYPE_CHECKING:
    from pixlogit.core.onnx_graph import Graph

OUTPUTS = ("probability", "decision", "unfamiliar", "log_odds", "probabilities")  # and so no input's name
Sample = tuple[Iterable[LoadedItems], Arrays]  # some items, as the model takes them and as the ONNX file does
_QUIET = "ORT_DISABLE_TELEMETRY"

# For each output, the gap that is allowed, and what share of its value is allowed besides. Saturated probabilities
# always agree, so the log-odds are compared too. Their rounding grows with their size.
_ALLOWED = {"probability": (0.01, 0.0), "log_odds": (0.04, 0.01), "anomaly_score": (0.0, 0.02)}


class Exportable(Protocol):
    @property
    def fingerprint(self) -> str: ...

    def add_to_graph(self, graph: Graph) -> None: ...

    def exported_values(self, loaded: Any) -> Arrays: ...


def add_outputs(graph: Graph, scorer: Scorer, task: Task) -> None:
    log_odds, unfamiliar = scorer.add_to_graph(graph)
    about = task.add_to_graph(graph, log_odds)
    graph.output("unfamiliar", unfamiliar, np.bool_, ["items"])
    graph.describe(**about)


def checked_onnx(model: Exportable, samples: Iterable[Sample]) -> tuple[bytes, dict[str, float]]:
    """The file, and how many items it was compared on with the largest gaps."""
    data = _onnx(model)
    session = _session(data)
    each = (gaps for sample in samples for gaps in _gaps(model, session, sample))
    gaps = list(track(each, "Checking the export"))
    return data, {"items": len(gaps)} | {kind: max(one[kind] for one in gaps) for kind in sorted(gaps[0])}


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


def _onnx(model: Exportable) -> bytes:
    import_extra("onnx", "export")
    from pixlogit.core.onnx_graph import Graph

    graph = Graph()
    model.add_to_graph(graph)
    graph.describe(fingerprint=model.fingerprint)
    return graph.model(order=OUTPUTS).SerializeToString()


def _gaps(model: Exportable, session: Any, sample: Sample) -> Iterator[dict[str, float]]:
    """For each item, how far the file's probabilities and its scores lie from the model's."""
    blocks, inputs = sample
    names = [output.name for output in session.get_outputs()]
    exported = (dict(zip(names, values, strict=True)) for values in zip(*session.run(names, inputs), strict=True))
    for loaded in blocks:
        expected = model.exported_values(loaded)
        for row, item in enumerate(loaded.names):
            theirs = next(exported)
            if row not in loaded.errors:
                yield _largest_gaps(item, theirs, {name: values[row] for name, values in expected.items()})


def _largest_gaps(item: str, exported: Arrays, own: Arrays) -> dict[str, float]:
    largest: dict[str, float] = {}
    for output, measure in product(own, _ALLOWED):
        if output.endswith(measure) and output in exported:
            kind = "probability_gap" if measure == "probability" else "score_gap"
            gap = _gap(item, output, exported[output], own[output], *_ALLOWED[measure])
            largest[kind] = max(largest.get(kind, 0.0), gap)
    return largest


def _gap(item: str, output: str, exported: Floats, own: Floats, gap: float, share: float) -> float:
    gaps = np.abs(exported - own)
    if not np.all(gaps <= gap + share * np.abs(own)):
        raise PixlogitError(
            f"Nothing was written: on {item}, the {output} of the ONNX file lies {gaps.max():.4f} from the model's."
        )
    return float(gaps.max())
