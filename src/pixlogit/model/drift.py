"""Whether a batch of items, taken as a whole, differs from the training data.

A change that is too small to make one item unfamiliar still moves the mean of a trait over many. That mean is set
against what the batch's own mix of classes would give, so a run of only good parts is no drift.
"""

import threading
from collections import deque
from collections.abc import Iterable
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from pixlogit.encoders.base import Encoder, Trait
from pixlogit.encoders.pool import Pool
from pixlogit.support.arrays import Floats, Indices
from pixlogit.support.progress import log

FIGURES = 4  # that are kept of a trait before its mean in each class; see `learn_usual`
FEWEST_IN_A_BATCH = 20
_FALSE_ALARMS = 0.01  # for an unchanged batch, shared among the traits
_OTHER_LOTS = 3  # the error of the training lots' mean, and that of half as many lots in use
_MOST_DEVIATIONS = 3  # so that a few wild items cannot speak for the batch
_ENOUGH = 3000  # items of one pool
_STEP, _STEPS_REMEMBERED = 25, 4  # so the latest 100 to 125 items count


class Change(NamedTuple):
    name: str  # "brightness", "sharpness", "content", or a column
    message: str


def learn_usual(traits: Iterable[Trait], y: Indices, proba: Floats, groups: Indices, come_whole: bool) -> Floats:
    """For each trait: its mean, its spread, its number of items, how many items count as one, and its class means.

    Related items share a trait, so their mean is less sure than their number suggests. A table's subjects `come_whole`
    into a later batch too. A batch of photos is a mix from other lots, whose own mean is unsure in the same way.
    """
    classes, figures = proba.shape[1], []
    for trait in traits:
        known = ~np.isnan(trait.values)
        values, labels = trait.values[known], y[known]
        if len(values) < 2:
            figures.append(np.zeros(FIGURES + classes))
            continue
        mean = values.mean()
        means = mean + np.bincount(labels, values - mean, classes) / np.bincount(labels, minlength=classes).clip(1)
        residuals = values - proba[known] @ means
        means += residuals.mean()
        residuals -= residuals.mean()
        spread = max(residuals.std(), trait.least)
        together = max(float(np.sum(np.bincount(groups[known], residuals / spread) ** 2)) / len(values), 1)
        evidence = (len(values), together) if come_whole else (len(values) / (1 + _OTHER_LOTS * (together - 1)), 1)
        figures.append(np.r_[mean, spread, evidence, means])
    return np.array(figures) if figures else np.empty((0, 0))


class Batch:
    """Sums over the items so far, in constant memory. A model without `usual` figures notices nothing."""

    def __init__(self, encoder: Encoder, usual: Floats) -> None:
        self._encoder, self._usual = encoder, usual
        self._sums = np.zeros((len(usual), 4))  # of ones, values, residuals, and bounded residuals in spreads
        self._traits: list[Trait] = []

    def add(self, pool: Pool, proba: Floats, rows: Indices | None = None) -> None:
        """`proba` goes with `rows`, which default to the whole pool."""
        if rows is None:
            rows = np.delete(np.arange(len(proba)), list(pool.errors))
            proba = proba[rows]
        step = len(rows) // _ENOUGH + 1
        traits = zip(self._encoder.traits(pool, rows[::step]), self._usual, self._sums, strict=False)
        for place, (trait, usual, sums) in enumerate(traits if len(rows) and len(self._usual) else ()):
            known = ~np.isnan(trait.values)
            residuals = trait.values[known] - proba[::step][known] @ usual[FIGURES:]
            bounded = np.clip(residuals / (usual[1] or np.inf), -_MOST_DEVIATIONS, _MOST_DEVIATIONS)
            sums += known.sum(), trait.values[known].sum(), residuals.sum(), bounded.sum()
            self._traits[place : place + 1] = [trait._replace(values=np.empty(0))]

    def changes(self) -> list[Change]:
        """One for each column. Those with a direction come first, and among them the largest."""
        found = []
        limit = -NormalDist().inv_cdf(_FALSE_ALARMS / max(2 * len(self._traits), 1))
        for trait, usual, (n, *sums) in zip(self._traits, self._usual, self._sums, strict=False):
            mean, spread, trained, together = usual[:FIGURES]
            if n < FEWEST_IN_A_BATCH or not trained:
                continue
            now, residual, bounded = np.array(sums) / n
            sign = 1 if trait.may_fall else np.sign(residual)
            large = min(sign * residual, sign * (now - mean)) > max(trait.least, trait.least_shift * spread)
            if large and sign * bounded > limit * np.sqrt(together * (1 / n + 1 / trained)):
                found.append((trait.may_fall, -abs(bounded), Change(trait.name, trait.change(mean, now))))
        largest: dict[str, Change] = {}
        for *_, change in sorted(found):
            largest.setdefault(change.name, change)
        return list(largest.values())

    def warn(self) -> None:
        if changes := self.changes():
            advice = "The model may be wrong more often on them: check some by eye, or score them with evaluate."
            log.warning(f"{drift_sentence(changes, self._encoder.noun)} {advice}")


class RecentBatch(Batch):
    """For items without end, from any thread. It forgets the old ones, and logs each change when it first shows."""

    def __init__(self, encoder: Encoder, usual: Floats) -> None:
        super().__init__(encoder, usual)
        self._lock, self._told = threading.RLock(), set[str]()
        self._earlier: deque[Floats] = deque([self._sums.copy()], maxlen=_STEPS_REMEMBERED)
        self._count = 0

    def add(self, pool: Pool, proba: Floats, rows: Indices | None = None) -> None:
        with self._lock:
            if self._count >= _STEP:
                if len(self._earlier) == _STEPS_REMEMBERED:
                    oldest = self._earlier[0].copy()
                    for sums in (self._sums, *self._earlier):
                        sums -= oldest
                self._earlier.append(self._sums.copy())
                self._count = 0
            super().add(pool, proba, rows)
            self._count += len(proba)
            if self._count >= _STEP:
                names = {change.name for change in self.changes()}
                if names - self._told:
                    self.warn()
                self._told = names

    def changes(self) -> list[Change]:
        with self._lock:
            return super().changes()


def drift_sentence(changes: list[Change], noun: str) -> str:
    rest = [f"and so on for {', '.join(repr(change.name) for change in changes[4:20])}"] if changes[4:] else []
    listed = "; ".join([*(change.message for change in changes[:4]), *rest])
    return f"As a whole, these {noun}s differ from the training data: {listed}."
