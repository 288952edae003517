"""Stress tests: whether small changes to held-out items flip the decisions."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from PIL.Image import Image

from pixlogit.core.bounds import share_bounds
from pixlogit.core.items import LoadedItems, PerturbedItems
from pixlogit.core.metrics import Estimate, Predictions
from pixlogit.core.model import Model
from pixlogit.core.splitting.folds import rank_within_class
from pixlogit.support.arrays import Floats, Indices, Mask

FRAGILE = 0.1  # a model is, if a change surely flips more than this share of its decisions
_MIN_ROUND = 16  # items


class HeldOut(NamedTuple):
    rows: Indices
    model: Model  # which has not seen them


@dataclass(frozen=True)
class Stress:
    name: str
    description: str
    items: int
    before: float  # the accuracy on these items as they are
    accuracy: Estimate
    flipped: Estimate
    sample: Image | None


def stress_tests(
    loaded: LoadedItems,
    held_out: list[HeldOut],
    scored: Predictions,
    sort_keys: Floats,
    skip: Sequence[str] = (),
    among: Indices | None = None,
) -> list[Stress]:
    """Alters some items and encodes them again. The classes take turns, so that a rare one is tested too.

    Where that is costly, it goes in rounds, and a test ends once the remaining items cannot change its finding.
    """
    if among is not None and np.isin(scored.rows, among).any():
        scored = scored.where(np.isin(scored.rows, among))
    order = np.argsort(sort_keys[scored.rows], kind="stable")
    sample = scored.where(order[np.argsort(rank_within_class(scored.y[order]), kind="stable")[: loaded.stress_size]])
    rounds = np.array_split(np.arange(len(sample.rows)), min(loaded.stress_rounds, len(sample.rows) // _MIN_ROUND) or 1)
    tests: dict[str, _StressTest] = {}
    for positions in rounds:
        settled = [name for name, test in tests.items() if test.is_settled()]
        for perturbed in loaded.perturbations(sample.rows[positions], skip=[*skip, *settled]):
            test = tests.setdefault(perturbed.name, _StressTest(perturbed, held_out, sample))
            test.score(perturbed.loaded, positions)
    return [test.result() for test in tests.values()]


def shared_sample(scored: Sequence[tuple[Indices, Indices]], sort_keys: Floats, size: int) -> Indices:
    """For several targets, each given by its classes and its scored rows. All their classes take turns."""
    turns = np.full(len(sort_keys), np.inf)
    for y, rows in scored:
        shuffled = rows[np.argsort(sort_keys[rows], kind="stable")]
        turns[shuffled] = np.minimum(turns[shuffled], rank_within_class(y[shuffled]))
    return np.lexsort((sort_keys, turns))[:size]


class _StressTest:
    """One kind of change, on a growing part of the sample."""

    def __init__(self, perturbed: PerturbedItems, held_out: list[HeldOut], sample: Predictions) -> None:
        self._first = perturbed
        self._held_out = held_out
        self._sample = sample
        self._proba = sample.proba.copy()
        self._predicted = sample.predicted.copy()
        self._tried = np.zeros(len(sample.rows), bool)

    def score(self, loaded: LoadedItems, positions: Indices) -> None:
        """`loaded` has the changed items at these positions of the sample."""
        for rows, model in self._held_out:
            if len(mine := np.flatnonzero(np.isin(self._sample.rows[positions], rows))):
                proba = model.predict_proba(loaded, mine)
                self._proba[positions[mine]] = proba
                self._predicted[positions[mine]] = model.task.decide(proba)
        self._tried[positions] = True

    def is_settled(self) -> bool:
        """An item that is still to come is taken to flip if the largest fall of a margin so far would flip it."""
        before = self._margins(self._sample.proba)
        largest_fall = (before - self._margins(self._proba))[self._tried].max()
        flipped = self._predicted != self._sample.predicted
        within_reach = ~self._tried & (before <= largest_fall)
        everything = np.ones(len(flipped), bool)
        outcomes = [(flipped, self._tried), (flipped, everything), (flipped | within_reach, everything)]
        return len({self._share(hits, among).low > FRAGILE for hits, among in outcomes}) == 1

    def _margins(self, proba: Floats) -> Floats:
        margins = np.zeros(len(proba))
        for rows, model in self._held_out:
            mine = np.isin(self._sample.rows, rows)
            margins[mine] = model.task.margins(proba[mine], self._sample.predicted[mine])
        return margins

    def _share(self, hits: Mask, among: Mask) -> Estimate:
        return Estimate(*share_bounds(hits[among] * 1.0, np.ones(among.sum()), self._sample.groups[among]))

    def result(self) -> Stress:
        sample = self._sample
        return Stress(
            self._first.name,
            self._first.description,
            items=int(self._tried.sum()),
            before=float(np.mean((sample.predicted == sample.y)[self._tried])),
            accuracy=self._share(self._predicted == sample.y, self._tried),
            flipped=self._share(self._predicted != sample.predicted, self._tried),
            sample=self._first.sample(),
        )
