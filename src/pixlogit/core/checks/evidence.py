"""All that a check may look at."""

from dataclasses import dataclass

from pixlogit.core.drift import Change
from pixlogit.core.evaluation.assessment import Assessment
from pixlogit.core.evaluation.held_out import OtherScore
from pixlogit.core.evaluation.labelled_data import LabelledData
from pixlogit.core.fitting.fit import FitResult
from pixlogit.core.items import LoadedItems
from pixlogit.core.metadata import Seen
from pixlogit.core.metrics import Metrics
from pixlogit.core.model import Model
from pixlogit.core.splitting.relations import Relations
from pixlogit.core.splitting.split import Split
from pixlogit.support.arrays import Indices, Mask


@dataclass(frozen=True)
class Evidence:
    model: Model
    data: LabelledData
    loaded: LoadedItems
    relations: Relations
    split: Split
    assessment: Assessment

    @property
    def rows(self) -> Indices:
        """The items to look for flaws in: those that were trained on or, for a saved model, those that were scored."""
        return self.split.train if self.assessment.is_training else self.split.test


@dataclass(frozen=True)
class TrainingEvidence(Evidence):
    fitted: FitResult
    other_scores: list[OtherScore]
    ignoring_time: Metrics | None  # for rows in time: under a split that mixes all periods
    without_similar: Metrics | None  # without the test items that have a similar one in training


@dataclass(frozen=True)
class EvaluationEvidence(Evidence):
    seen: Seen  # of the usable items
    drift: list[Change]
    unfamiliar: Mask  # of the scored items
