"""What a run found about a model of good parts alone."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from PIL.Image import Image

from pixlogit.core.conformal import rate_text
from pixlogit.core.evaluation.result import RunResult
from pixlogit.core.evaluation.verdict import Verdict, as_clause
from pixlogit.core.trace import Trace
from pixlogit.support.arrays import Floats
from pixlogit.support.errors import counted

_SURELY_FOUND = 0.8  # the lower bound from which a model is fit for use


class Oddity(NamedTuple):
    row: int
    trace: Trace
    close_up: Image  # of its oddest patch
    nearest_row: int | None = None  # only training knows where the nearest good patch comes from
    nearest: Image | None = None


@dataclass(frozen=True, kw_only=True)
class InspectionResult(RunResult):
    rate: float  # of false alarms, as promised
    anomaly_scores: Floats  # of every item, as if it were new; NaN for one that was not used
    p_values: Floats
    oddest: list[Oddity]  # of the good photos
    defects: list[Oddity]  # some of them, the least odd first

    def _judged(self) -> Verdict:
        lead = f"{self._share_found}, and it stops at most {rate_text(self.rate)} of good parts"
        worst = self.findings[0] if self.findings else None
        if worst and worst.severity == "serious":
            return Verdict("stop", worst.message)
        if any(finding.kind == "hidden_defects" for finding in self.findings):
            lead += " that are like those it kept"
        if worst and worst.severity == "warning":
            return Verdict("caution", f"{lead}; {as_clause(worst)}.")
        found = self.assessment.metrics.estimates["recall"]
        return Verdict("use" if found and found.low >= _SURELY_FOUND else "caution", f"{lead}.")

    @property
    def _share_found(self) -> str:
        found = self.assessment.metrics.estimates["recall"]
        if found is None:
            return "The share of defects that it finds is unknown, as there was no defect to test on"
        missed, stopped = self.assessment.metrics.confusion[1]
        return f"It finds {stopped:,} of {counted(missed + stopped, 'defect')} ({found.low:.0%} to {found.high:.0%})"

    @property
    def has_unseen_good_parts(self) -> bool:
        """Otherwise its false alarms are counted on the very photos that set the threshold."""
        return bool(np.any(self.data.y[self.split.test] == 0))

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {"oddest": [self.data.dataset.names[one.row] for one in self.oddest]}
