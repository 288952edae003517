"""From photos to log-odds: an encoder, and one head or more."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np

from pixlogit.core.drift import DriftStatistic
from pixlogit.core.model_file import Document, checked_field, under_prefix, with_prefix
from pixlogit.core.scorer import Calibration, Description, Explanation, Scorer, Scores
from pixlogit.core.task import Task
from pixlogit.core.trace import Spot
from pixlogit.photos.fast_path import FastPath
from pixlogit.photos.features.embedding import ExtractionConfig
from pixlogit.photos.features.encoder import PhotoEncoder
from pixlogit.photos.features.items import LoadedPhotos
from pixlogit.photos.heads.anomaly import AnomalyHead
from pixlogit.photos.heads.base import PatchHead, PhotoBatch, PhotoHead
from pixlogit.photos.heads.catalogue import HEADS
from pixlogit.photos.heat_map import outline_of_spot
from pixlogit.support.arrays import Arrays, Floats, Indices
from pixlogit.support.parallel import Runtime

if TYPE_CHECKING:
    from pixlogit.core.onnx_graph import Graph


@dataclass(frozen=True, eq=False)
class PhotoScorer(Scorer[LoadedPhotos]):
    encoder: PhotoEncoder
    heads: tuple[PhotoHead, ...]
    fast_path: FastPath | None = None  # a file in an earlier format has none, and keeps to floats

    noun = "photo"

    @property
    def name(self) -> str:
        return self.encoder.config.extractor.name

    @property
    def patch_heads(self) -> list[PatchHead]:
        """Those that have a say in the score."""
        return [head for head, _ in self._weighted_heads if isinstance(head, PatchHead)]

    @property
    def _weighted_heads(self) -> list[tuple[PhotoHead, float]]:
        """All but an anomaly head that stays only as a check."""
        pairs = zip(self.heads, self.calibration.slopes, strict=True)
        return [(head, slope) for head, slope in pairs if slope or head is not self.anomaly or len(self.heads) == 1]

    @property
    def anomaly(self) -> AnomalyHead | None:
        return next((head for head in self.heads if isinstance(head, AnomalyHead)), None)

    def without(self, rows: Indices) -> Self:
        """As if its bank of good patches had nothing from these training photos."""
        return replace(
            self, heads=tuple(head.without(rows) if isinstance(head, AnomalyHead) else head for head in self.heads)
        )

    def extraction(self, runtime: Runtime) -> ExtractionConfig:
        """How photos are read for this scorer."""
        extraction = ExtractionConfig.of(
            self.encoder.config, runtime, int8=bool(self.fast_path and self.fast_path.int8)
        )
        scorers = tuple(head.patch_scorer for head in self.heads if isinstance(head, PatchHead))
        return replace(extraction, patch_scorers=scorers)

    def decision_function(self, loaded: LoadedPhotos, rows: Indices) -> Scores:
        photos = PhotoBatch(self.encoder, loaded, rows)
        log_odds = self.calibration.combine([head.decision_function(photos) for head in self.heads])
        more = self.anomaly.columns(photos) if self.anomaly else {}
        return Scores(log_odds, self.encoder.unfamiliar(loaded, rows, photos.X), more)

    def explain(self, loaded: LoadedPhotos, rows: Indices, contrast: Floats) -> Explanation:
        """Of one photo."""
        (row,) = rows
        photo = PhotoBatch(self.encoder, loaded, rows)
        parts = self.encoder.parts(loaded, row)
        averages, terms = zip(*(head.explain(photo, parts, contrast[0]) for head in self.heads), strict=True)
        slopes = np.array(self.calibration.slopes)
        intercepts = contrast @ self.calibration.intercept + slopes @ averages
        explanation = Explanation(parts.names, intercepts, (slopes @ np.array(terms))[None], view=parts.view)
        if not self.patch_heads:
            return explanation
        output = int(contrast.argmax())
        evidence = self.patch_heads[0].evidence(photo, output)
        spot = self.spot(self.patch_heads[0], loaded, row, output)
        return replace(explanation, outline=outline_of_spot(evidence, parts.view.grid), spot=spot)

    def spot(self, head: PatchHead, loaded: LoadedPhotos, row: int, output: int) -> Spot:
        patch = head.strongest_patch(PhotoBatch(self.encoder, loaded, np.array([row])), output)
        return self.encoder.locate(loaded, row, patch)

    def drift_statistics(self, loaded: LoadedPhotos, rows: Indices) -> Iterator[DriftStatistic]:
        return self.encoder.drift_statistics(loaded, rows)

    def describe(self, task: Task) -> Description:
        method = ", and also ".join(head.describe(task) for head, _ in reversed(self._weighted_heads))
        check = [self.anomaly.describe_the_check(task)] if self.anomaly and task.gives_probabilities else []
        return Description(self.encoder.describe(), [f"It {method}.", *check])

    def state(self) -> tuple[Document, Arrays]:
        features, arrays = self.encoder.state()
        arrays = with_prefix("features.", arrays)
        heads = []
        for number, (head, slope) in enumerate(zip(self.heads, self.calibration.slopes, strict=True)):
            heads.append({"kind": head.kind, "slope": slope})
            arrays |= with_prefix(f"heads.{number}.", head.state())
        return {"features": features, "heads": heads, "fast_path": self.fast_path and asdict(self.fast_path)}, arrays

    @classmethod
    def restore(cls, document: Document, arrays: Arrays, calibration: Calibration) -> Self:
        encoder = PhotoEncoder.restore(document["features"], under_prefix("features.", arrays))
        by_kind = {head.kind: head for head in HEADS}
        heads = tuple(
            by_kind[head["kind"]].restore(under_prefix(f"heads.{number}.", arrays), encoder, len(calibration.intercept))
            for number, head in enumerate(document["heads"])
        )
        measured = checked_field(document, "fast_path", dict | None)
        return cls(calibration, encoder, heads, None if measured is None else FastPath(**measured))

    def add_to_graph(self, graph: Graph) -> tuple[str, str]:
        features = self.encoder.add_to_graph(graph)
        scores = [head.add_to_graph(graph, features) for head in self.heads]
        return self.calibration.add_to_graph(graph, scores), features.unfamiliar
