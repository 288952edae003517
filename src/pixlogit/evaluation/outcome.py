"""Everything that a run of `train` or `evaluate` found, as data for the reports."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from pixlogit.evaluation.assessment import Assessment, LabelledData
from pixlogit.evaluation.findings import Effect, Finding
from pixlogit.evaluation.illustrations import Illustrations
from pixlogit.evaluation.metrics import Estimate, Metrics
from pixlogit.model.model import Model
from pixlogit.splitting.plan import Plan


@dataclass(frozen=True)
class Outcome:
    title: str
    model: Model
    data: LabelledData
    assessment: Assessment
    findings: list[Finding]
    illustrations: Illustrations
    effects: list[Effect]
    plan: Plan
    notes: list[str]  # how the data was read and split, in plain sentences
    command: list[str]  # that repeats the run
    without_similar: Metrics | None = None
    learning: list[tuple[int, Estimate]] = field(default_factory=list)

    @cached_property
    def counts(self) -> dict[str, int]:
        return {
            "train": len(self.plan.train),
            "test": len(self.plan.test),
            "skipped": len(self.data.skipped),
            "scored": len(self.assessment.scored.rows),
            "groups": int(np.count_nonzero(np.bincount(self.plan.groups[self.plan.groups >= 0]))),
            "similar_to_train": len(self.plan.similar_to_train),
        }

    def to_json(self) -> dict[str, Any]:
        assessment, model = self.assessment, self.model
        return {
            "classes": list(model.classes),
            "positive": model.positive,
            "negative": model.negative,
            "threshold": model.threshold,
            "features": model.encoder.name,
            "method": self.plan.method,
            "counts": self.counts,
            "test": assessment.metrics.values(),
            "intervals": {name: e and [e.low, e.high] for name, e in assessment.metrics.estimates.items()},
            "confusion": assessment.metrics.cells if model.is_binary else assessment.metrics.confusion.tolist(),
            "by_class": {
                name: {figure: estimate and estimate._asdict() for figure, estimate in figures.items()}
                for name, figures in zip(model.classes, assessment.metrics.by_class, strict=True)
            },
            "test_without_similar": self.without_similar and self.without_similar.values(),
            "baselines": [{"name": b.name, **b.metrics.values()} for b in assessment.baselines],
            "stress": [
                {
                    "name": s.name,
                    "items": s.items,
                    "accuracy": s.accuracy.value,
                    "flipped": s.flipped.value,
                    "flipped_interval": [s.flipped.low, s.flipped.high],
                }
                for s in assessment.stress
            ],
            "findings": [
                {"kind": f.kind, "severity": f.severity, "message": f.message, "advice": f.advice}
                for f in self.findings
            ],
            "notes": self.notes,
        }
