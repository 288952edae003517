"""What a model is fitted to, and what each of its heads hands back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pixlogit.core.options import ThresholdOptions
from pixlogit.core.splitting.folds import Fold
from pixlogit.core.splitting.split import Split
from pixlogit.core.task import Task
from pixlogit.support.arrays import Floats, Indices

Refit = Callable[[Sequence[Fold]], Floats]  # out-of-fold scores on other folds, with every choice as it was made


class GoodItems(NamedTuple):
    """The training items of the good class."""

    label: int
    rows: Indices
    groups: Indices  # of every item; strict ones, and -1 for the others


@dataclass(frozen=True)
class Problem:
    """A fit looks only at the training rows of its split."""

    y: Indices  # of every item
    task: Task
    split: Split
    options: ThresholdOptions
    good: GoodItems | None = None

    @cached_property
    def y_train(self) -> Indices:
        return self.y[self.split.train]

    @cached_property
    def threshold_groups(self) -> Indices:
        """Of the training rows. A promise about good parts counts them as a model of those alone does."""
        if self.options.max_false_alarms and self.good and self.good.label == 0:
            return self.good.groups[self.split.train]
        return self.split.groups[self.split.train]

    @cached_property
    def can_be_validated(self) -> bool:
        """False where a class is a single group, so that some fold has nothing to learn from."""
        return all(len(np.unique(self.y_train[train])) > 1 for train, _ in self.split.cv)


@dataclass(frozen=True)
class HeadFit:
    """How a head did, before its calibration."""

    out_of_fold: Floats  # (training rows, outputs), with NaN for a row that is never held out
    offset: Floats | float  # what those scores have beyond the head's own
    refit: Refit
    converged: bool
    name: str = "The fit"  # as a finding speaks of it
    weight: float = 1.0  # among the model's heads
    min_share: float = 0.0  # of the mixed score, whatever cross-validation says
    stays: bool = False  # in the model, even without a weight
    C: float | None = None  # of a linear head: the inverse of its penalty
    half_life: float | None = None  # see `recency_weights`
