"""Whether one model is better than another on the same items. Groups, and not items, count as independent."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from PIL.Image import Image
from scipy.special import ndtr

from pixlogit.core.evaluation.labelled_data import LabelledData
from pixlogit.core.metrics import Metrics, Predictions, costs, log_losses
from pixlogit.core.options import ThresholdOptions
from pixlogit.support.arrays import Floats, Indices
from pixlogit.support.errors import counted

_LEVEL = 0.025  # for each of two tests
_FLIPS = 10_000
_MANY_GROUPS = 1000


class Difference(NamedTuple):
    """Of a mean loss: B's less A's."""

    value: float
    p_value: float

    @property
    def winner(self) -> str | None:
        if self.p_value >= _LEVEL:
            return None
        return "B" if self.value < 0 else "A"


def paired_test(differences: Floats, groups: Indices) -> Difference:
    """Fisher's randomisation test: were the models equally good, each group's sum could as well have either sign."""
    sums = np.bincount(groups, differences)
    sums = np.sort(sums[np.abs(sums) > 1e-9])
    if len(sums) > _MANY_GROUPS:
        p_value = 2 * ndtr(-abs(sums.sum()) / np.linalg.norm(sums))
    else:
        signs = np.random.default_rng(0).choice(np.array([-1, 1], np.int8), (_FLIPS, len(sums)))
        p_value = (1 + np.sum(np.abs(signs @ sums) >= abs(sums.sum()) - 1e-9)) / (1 + _FLIPS)
    return Difference(float(differences.mean()), float(p_value))


@dataclass(frozen=True)
class Comparison:
    names: tuple[str, str]
    title: str
    data: LabelledData  # with B's classes
    options: ThresholdOptions  # B's
    a: Predictions
    b: Predictions
    notes: list[str]
    previews: dict[int, Image | None]  # of the first items that changed

    @cached_property
    def metrics(self) -> list[Metrics]:
        return [self.data.task.metrics(one, self.options) for one in (self.a, self.b)]

    @cached_property
    def differences(self) -> dict[str, Difference]:
        weights = self.options.weights(self.b.y, self.b.cases)
        losses = {"cost": costs(self.b, self.options) - costs(self.a, self.options)}
        if self.data.task.gives_probabilities:
            losses["log_loss"] = log_losses(self.b) - log_losses(self.a)
        return {name: paired_test(weights * gaps, self.b.groups) for name, gaps in losses.items()}

    @cached_property
    def changed(self) -> Indices:
        """The places of the items whose decision changed: first those that B gets wrong, the largest change first."""
        places = np.flatnonzero(self.a.predicted != self.b.predicted)
        moves = np.abs(self.b.p_true - self.a.p_true)[places]
        return places[np.lexsort((-moves, (self.b.predicted == self.b.y)[places]))]

    @cached_property
    def counts(self) -> dict[str, int]:
        was = self.a.predicted == self.a.y
        now = self.b.predicted == self.b.y
        return {
            "scored": len(was),
            "skipped": len(self.data.skipped),
            "groups": len(np.unique(self.b.groups)),
            "changed": len(self.changed),
            "mended": int(np.sum(now & ~was)),
            "broken": int(np.sum(was & ~now)),
        }

    @property
    def better(self) -> str | None:
        """A or B, if a test says so and the other does not say the opposite."""
        winners = {difference.winner for difference in self.differences.values()} - {None}
        return winners.pop() if len(winners) == 1 else None

    @property
    def message(self) -> str:
        named = {"A": f"A ({self.names[0]})", "B": f"B ({self.names[1]})"}
        decisions = self.differences["cost"].winner
        probabilities = self.differences["log_loss"].winner if "log_loss" in self.differences else None
        if better := self.better:
            how = "its decisions and its probabilities" if decisions == probabilities else "its decisions"
            how = how if decisions else "its probabilities, though the decisions cannot be told apart"
            return f"{named[better]} is better than {named['B' if better == 'A' else 'A']}, in {how}."
        if decisions and probabilities:
            return f"{named[decisions]} decides better, and {named[probabilities]} gives the better probabilities."
        groups = (
            f" in {counted(self.counts['groups'], 'group')}" if self.counts["groups"] < self.counts["scored"] else ""
        )
        scored = self.data.count(self.counts["scored"])
        return f"Neither is clearly better: on {scored}{groups}, the difference could be chance."

    def item(self, place: int) -> dict[str, Any]:
        """The probabilities are those of yes or, with more classes, of each model's decision."""
        classes = self.data.classes
        row = int(self.b.rows[place])
        item: dict[str, Any] = {"item": self.data.dataset.names[row], "label": classes[self.b.y[place]]}
        for name, one in (("a", self.a), ("b", self.b)):
            item[f"label_{name}"] = classes[one.predicted[place]]
            probability = float(self.data.task.reported(one.proba[[place]])[0])
            item[f"probability_{name}"] = probability if self.data.task.gives_probabilities else None
        return item

    def to_json(self) -> dict[str, Any]:
        return {
            "better": self.better,
            "message": self.message,
            "counts": self.counts,
            "a": {"name": self.names[0], **self.metrics[0].values()},
            "b": {"name": self.names[1], **self.metrics[1].values()},
            "differences": {name: difference._asdict() for name, difference in self.differences.items()},
            "changed": [self.item(place) for place in self.changed],
            "notes": self.notes,
        }
