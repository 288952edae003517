"""Everything that a run of `train` or `evaluate` found, as data for the reports."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from pixlogit.evaluation.assessment import Assessment, LabelledData
from pixlogit.evaluation.change_checks import OtherScore
from pixlogit.evaluation.findings import Curve, Effect, Finding, Grid
from pixlogit.evaluation.illustrations import Illustrations
from pixlogit.evaluation.invocation import Invocation
from pixlogit.evaluation.metrics import Metrics
from pixlogit.evaluation.verdict import Verdict, judge
from pixlogit.model.drift import Change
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
    invocation: Invocation
    without_similar: Metrics | None = None
    drawings: list[Curve | Grid] = field(default_factory=list)
    other_scores: list[OtherScore] = field(default_factory=list)
    drift: list[Change] = field(default_factory=list)

    @cached_property
    def verdict(self) -> Verdict:
        return judge(self.data, self.assessment, self.findings)

    @cached_property
    def counts(self) -> dict[str, int]:
        return {
            "train": len(self.plan.train) - len(self.plan.test) * self.plan.in_time,
            "test": len(self.plan.test),
            "skipped": len(self.data.skipped),
            "scored": len(self.assessment.scored.rows),
            "groups": int(np.count_nonzero(np.bincount(self.plan.groups[self.plan.groups >= 0]))),
            "similar_to_train": len(self.plan.similar_to_train),
        }

    def to_json(self) -> dict[str, Any]:
        assessment, model = self.assessment, self.model
        return {
            "verdict": self.verdict._asdict(),
            "classes": list(model.classes),
            "positive": model.positive,
            "negative": model.negative,
            "threshold": model.threshold,
            "features": model.encoder.name,
            "method": self.plan.method,
            "group_by": self.data.dataset.reading.get("group_by") or model.record.settings.get("group_by"),
            "order_by": model.record.fit.get("ordered_by"),
            "counts": self.counts,
            "test": assessment.metrics.values(),
            "intervals": {name: e and [e.low, e.high] for name, e in assessment.metrics.estimates.items()},
            "confusion": assessment.metrics.cells if model.is_binary else assessment.metrics.confusion.tolist(),
            "by_class": {
                name: {figure: estimate and estimate._asdict() for figure, estimate in figures.items()}
                for name, figures in zip(model.classes, assessment.metrics.by_class, strict=True)
            },
            "test_without_similar": self.without_similar and self.without_similar.values(),
            "other_scores": [
                {"column": other.doubt.column, "on": other.rows, **other.metrics.values()}
                for other in self.other_scores
            ],
            "drift": [change._asdict() for change in self.drift],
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
