"""What `train`, `evaluate` and `compare` need of a kind of data. Photos are one kind, and tables the other."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from pixlogit.core.checks.evidence import Evidence
from pixlogit.core.dataset import Dataset
from pixlogit.core.evaluation.findings import Diagnosis, Finding, ShortcutFeature
from pixlogit.core.fitting.fit import FitResult
from pixlogit.core.fitting.problem import Problem
from pixlogit.core.items import LoadedItems
from pixlogit.core.model import Model
from pixlogit.core.options import TrainOptions
from pixlogit.core.splitting.relations import Relations
from pixlogit.core.splitting.split import Split
from pixlogit.support.arrays import Indices
from pixlogit.support.parallel import Runtime


@dataclass(frozen=True)
class LoadedData:
    dataset: Dataset  # with what reading showed of how its items are related
    items: LoadedItems
    shortcuts: list[ShortcutFeature]
    relations_type: type[Relations] = Relations

    def relations(self, rows: Indices, ties: Sequence[Indices | None] = (), seed: int = 0) -> Relations:
        """Among `rows`. The ties default to those that the dataset knows of."""
        ties = ties or [self.dataset.keys, self.dataset.repeats]
        return self.relations_type(self.items, rows, self.dataset.y, ties, seed)


class Trained(NamedTuple):
    fitted: FitResult
    fit_again: Callable[[Split], Model]  # the whole procedure on another split, for a model that only gives scores
    findings: Sequence[Finding] = ()
    side_by_side: bool = False  # several such fits may run at once: they need little memory, and not the GIL


class DataKind(ABC):
    def with_good_class(self, dataset: Any, options: TrainOptions) -> Dataset:
        """With its `good` and `set_aside`, if items of this kind can be compared with good ones."""
        return dataset

    @abstractmethod
    def load(self, dataset: Any, options: TrainOptions, runtime: Runtime, model: Any = None) -> LoadedData:
        """Reads every item: to train on, or as a saved `model` reads them."""

    @abstractmethod
    def fit(self, loaded: Any, problem: Problem, options: TrainOptions) -> Trained: ...

    def read_as_in_use(self, model: Any, loaded: Any, rows: Indices) -> None:  # noqa: B027 (tables have one way)
        """Makes these test items what they would be in `predict`."""

    @abstractmethod
    def diagnose(self, evidence: Evidence) -> Diagnosis:
        """Runs the checks that only this kind of data has."""
