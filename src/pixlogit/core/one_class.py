"""The task of a model that has seen only good parts: is this one like them?"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from pixlogit.core.options import ThresholdOptions
from pixlogit.core.task import BinaryTask, Task
from pixlogit.support.arrays import Floats, Indices
from pixlogit.support.errors import PixlogitError

if TYPE_CHECKING:
    from pixlogit.core.metrics import Metrics, Predictions
    from pixlogit.core.onnx_graph import Graph

DEFECTIVE = "defective"
NO_PROBABILITY = "This model has seen too few defects to give a probability"
_EVEN_ODDS = BinaryTask(("", ""))


@dataclass(frozen=True)
class OneClassTask(BinaryTask):
    """Its score and its threshold are anomaly scores. The good class comes first.

    Its `probabilities` are none: they keep the order of the scores, and are a half at the threshold, so that decisions
    and rankings are measured as for any other model. They are never reported.
    """

    gives_probabilities = False

    def probabilities(self, scores: Floats) -> Floats:
        return super().probabilities(scores - self.threshold)

    def scores(self, log_proba: Floats) -> Floats:
        return super().scores(log_proba) + self.threshold

    def with_threshold(self, threshold: float) -> Task:
        raise PixlogitError(f"{NO_PROBABILITY}. For another threshold, train again with --max-false-alarms.")

    def decide(self, proba: Floats) -> Indices:
        # A score that ties with a good part's lies just below the threshold, and rounds to a half.
        return (proba[:, 1] > 0.5 + 1e-12).astype(np.intp)

    def margins(self, proba: Floats, classes: Indices) -> Floats:
        return _EVEN_ODDS.margins(proba, classes)

    def metrics(self, scored: Predictions, options: ThresholdOptions) -> Metrics:
        metrics = super().metrics(scored, options)
        kept = {name: one for name, one in metrics.estimates.items() if name not in ("log_loss", "brier", "cost")}
        return replace(metrics, estimates=kept)

    def reported(self, proba: Floats) -> Floats:
        return np.full(len(proba), np.nan)

    def add_to_graph(self, graph: Graph, scores: str) -> dict[str, str]:
        decision = graph.op("Greater", graph.op("Squeeze", scores, [1]), self.threshold)
        graph.output("decision", decision, np.bool_, ["items"])
        return {"positive": self.positive, "negative": self.negative, "threshold": repr(self.threshold)}
