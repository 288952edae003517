"""Everything that a run of `train` or `evaluate` found, as data for the reports."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from pixlogit.core.drift import Change
from pixlogit.core.evaluation.assessment import Assessment
from pixlogit.core.evaluation.findings import Diagnosis, Finding
from pixlogit.core.evaluation.held_out import OtherScore
from pixlogit.core.evaluation.illustrations import Illustrations
from pixlogit.core.evaluation.invocation import Invocation
from pixlogit.core.evaluation.kinds_of_defect import KindOfDefect
from pixlogit.core.evaluation.labelled_data import LabelledData
from pixlogit.core.evaluation.verdict import Verdict, judge
from pixlogit.core.metrics import Metrics
from pixlogit.core.model import Model
from pixlogit.core.splitting.split import Split


@dataclass(frozen=True)
class RunResult:
    title: str
    model: Model
    data: LabelledData
    assessment: Assessment
    findings: list[Finding]
    illustrations: Illustrations
    diagnosis: Diagnosis
    split: Split
    notes: list[str]  # how the data was read and split, in plain sentences
    invocation: Invocation
    without_similar: Metrics | None = None
    other_scores: list[OtherScore] = field(default_factory=list)
    drift: list[Change] = field(default_factory=list)
    kinds: list[KindOfDefect] = field(default_factory=list)  # that the model did not learn from

    @cached_property
    def verdict(self) -> Verdict:
        return self._judged().within_its_scope(self.findings)

    def _judged(self) -> Verdict:
        return judge(self.data, self.assessment, self.findings)

    @cached_property
    def counts(self) -> dict[str, int]:
        return {
            "train": len(self.split.train) - len(self.split.test) * self.split.in_time,
            "test": len(self.split.test),
            "skipped": len(self.data.skipped),
            "scored": len(self.assessment.scored.rows),
            "groups": int(np.count_nonzero(np.bincount(self.split.groups[self.split.groups >= 0]))),
            "similar_to_train": len(self.split.similar_to_train),
        }

    def to_json(self) -> dict[str, Any]:
        assessment = self.assessment
        model = self.model
        return {
            "verdict": self.verdict._asdict(),
            "classes": list(model.classes),
            "positive": model.positive,
            "negative": model.negative,
            "threshold": model.threshold,
            "good": model.metadata.fit.get("good"),
            "false_alarm_rate": model.metadata.fit.get("false_alarm_rate"),
            "by_defect": {kind.name: kind.to_json() for kind in self.kinds},
            "features": model.scorer.name,
            "method": self.split.method,
            "group_by": self.data.dataset.reading.get("group_by") or model.metadata.settings.get("group_by"),
            "order_by": model.metadata.fit.get("ordered_by"),
            "counts": self.counts,
            "test": assessment.metrics.values(),
            "intervals": {name: e and [e.low, e.high] for name, e in assessment.metrics.estimates.items()},
            "confusion": assessment.metrics.confusion_json(),
            "by_class": {
                name: {metric: estimate and estimate._asdict() for metric, estimate in estimates.items()}
                for name, estimates in zip(model.classes, assessment.metrics.by_class, strict=True)
            },
            "test_without_similar": self.without_similar and self.without_similar.values(),
            "other_scores": [
                {"column": other.candidate.column, "on": other.rows, **other.metrics.values()}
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
