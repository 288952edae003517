"""Whether a batch of items, taken as a whole, differs from the training data.

A change that is too small to make one item unfamiliar still moves the mean of a statistic over many. That mean is
set against what the batch's own mix of classes would give, so a run of only good parts is no drift.
"""

import threading
from collections import deque
from collections.abc import Callable, Iterable
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from pixlogit.core.items import LoadedItems
from pixlogit.support.arrays import Floats, Indices
from pixlogit.support.progress import log

REFERENCE_COLUMNS = 4  # that are kept of a statistic before its mean in each class; see `learn_reference`
MIN_BATCH = 20
_FALSE_ALARMS = 0.01  # for an unchanged batch, shared among the statistics
_OTHER_LOTS = 3  # the error of the training lots' mean, and that of half as many lots in use
_MAX_DEVIATIONS = 3  # so that a few wild items cannot speak for the batch
_MAX_SAMPLE = 3000  # of the items that are added at once
_STEP = 25  # items
_STEPS_REMEMBERED = 4  # so the latest 100 to 125 items count


class DriftStatistic(NamedTuple):
    """One number for each item, whose mean shows whether a batch is like the training data."""

    name: str  # "brightness", or a column
    values: Floats  # NaN where an item has none
    min_change: float  # a smaller change of the mean does not matter
    describe: Callable[[float, float], str]  # the change in words, from the mean in training and the mean now
    may_fall: bool = False  # only a rise matters
    min_deviations: float = 0.3  # like `min_change`, in standard deviations


class Change(NamedTuple):
    name: str  # of the statistic
    message: str


Statistics = Callable[[Any, Indices], Iterable[DriftStatistic]]  # of some rows of loaded items


def learn_reference(
    statistics: Iterable[DriftStatistic], y: Indices, proba: Floats, groups: Indices, groups_arrive_whole: bool
) -> Floats:
    """A row for each statistic: its mean, its spread, its number of items, its design effect, and its class means.

    Related items share a value, so their mean is less sure than their number suggests: the design effect says how
    many items count as one. A table's subjects arrive whole in a later batch too. A batch of photos is a mix from
    other lots, whose own mean is unsure in the same way as that of the training lots.
    """
    rows = [_reference_row(statistic, y, proba, groups, groups_arrive_whole) for statistic in statistics]
    return np.array(rows) if rows else np.empty((0, 0))


def _reference_row(
    statistic: DriftStatistic, y: Indices, proba: Floats, groups: Indices, groups_arrive_whole: bool
) -> Floats:
    classes = proba.shape[1]
    known = ~np.isnan(statistic.values)
    values = statistic.values[known]
    if len(values) < 2:
        return np.zeros(REFERENCE_COLUMNS + classes)
    mean = values.mean()
    class_sizes = np.bincount(y[known], minlength=classes).clip(1)
    class_means = mean + np.bincount(y[known], values - mean, classes) / class_sizes
    residuals = values - proba[known] @ class_means
    class_means += residuals.mean()
    residuals -= residuals.mean()
    spread = max(residuals.std(), statistic.min_change)
    group_sums = np.bincount(groups[known], residuals / spread)
    design_effect = max(float(np.sum(group_sums**2)) / len(values), 1)
    if groups_arrive_whole:
        return np.r_[mean, spread, len(values), design_effect, class_means]
    effective_size = len(values) / (1 + _OTHER_LOTS * (design_effect - 1))
    return np.r_[mean, spread, effective_size, 1, class_means]


class DriftMonitor:
    """Keeps sums over the items so far, in constant memory. A model without a reference notices nothing."""

    def __init__(self, statistics_of: Statistics, reference: Floats, noun: str) -> None:
        self._statistics_of = statistics_of
        self._reference = reference
        self._noun = noun
        self._lock = threading.RLock()
        self._sums = np.zeros((len(reference), 4))  # of ones, values, residuals, and bounded residuals in spreads
        self._statistics: list[DriftStatistic] = []  # without their values

    def add(self, loaded: LoadedItems, rows: Indices, proba: Floats) -> None:
        """`proba` goes with `rows`."""
        if not len(rows) or not len(self._reference):
            return
        step = len(rows) // _MAX_SAMPLE + 1
        statistics = list(self._statistics_of(loaded, rows[::step]))
        reference = self._reference
        values = np.array([statistic.values for statistic in statistics], float)  # (statistics, items)
        residuals = values - np.einsum("sc,ic->si", reference[:, REFERENCE_COLUMNS:], proba[::step])
        spreads = np.where(reference[:, 1] > 0, reference[:, 1], np.inf)
        bounded = np.clip(residuals / spreads[:, None], -_MAX_DEVIATIONS, _MAX_DEVIATIONS)
        known = ~np.isnan(values)
        sums = np.column_stack([np.sum(part, axis=1, where=known) for part in (known, values, residuals, bounded)])
        with self._lock:
            self._sums += sums
        self._statistics = [statistic._replace(values=np.empty(0)) for statistic in statistics]

    def changes(self) -> list[Change]:
        """One for each column. Those with a direction come first, and among them the largest."""
        found = []
        z_limit = -NormalDist().inv_cdf(_FALSE_ALARMS / max(2 * len(self._statistics), 1))
        for statistic, reference, (n, *sums) in zip(self._statistics, self._reference, self._sums, strict=False):
            mean, spread, n_train, design_effect = reference[:REFERENCE_COLUMNS]
            if n < MIN_BATCH or not n_train:
                continue
            now, residual, bounded = np.array(sums) / n
            sign = 1 if statistic.may_fall else np.sign(residual)
            shift = min(sign * residual, sign * (now - mean))
            is_large = shift > max(statistic.min_change, statistic.min_deviations * spread)
            is_significant = sign * bounded > z_limit * np.sqrt(design_effect * (1 / n + 1 / n_train))
            if is_large and is_significant:
                change = Change(statistic.name, statistic.describe(mean, now))
                found.append((statistic.may_fall, -abs(bounded), change))
        largest: dict[str, Change] = {}
        for *_, change in sorted(found):
            largest.setdefault(change.name, change)
        return list(largest.values())

    def to_json(self) -> list[dict[str, str]]:
        return [change._asdict() for change in self.changes()]

    def warn(self) -> None:
        if changes := self.changes():
            advice = "The model may be wrong more often on them: check some by eye, or score them with evaluate."
            log.warning(f"{drift_sentence(changes, self._noun)} {advice}")


class RollingDriftMonitor(DriftMonitor):
    """For items without end, from any thread. It forgets the old ones, and logs each change when it first shows."""

    def __init__(self, statistics_of: Statistics, reference: Floats, noun: str) -> None:
        super().__init__(statistics_of, reference, noun)
        self._logged: set[str] = set()
        self._checkpoints: deque[Floats] = deque([self._sums.copy()], maxlen=_STEPS_REMEMBERED)
        self._since_checkpoint = 0

    def add(self, loaded: LoadedItems, rows: Indices, proba: Floats) -> None:
        with self._lock:
            if self._since_checkpoint >= _STEP:
                self._begin_step()
            super().add(loaded, rows, proba)
            self._since_checkpoint += len(loaded.names)
            if self._since_checkpoint >= _STEP:
                names = {change.name for change in self.changes()}
                if names - self._logged:
                    self.warn()
                self._logged = names

    def _begin_step(self) -> None:
        if len(self._checkpoints) == _STEPS_REMEMBERED:
            oldest = self._checkpoints[0].copy()
            for sums in (self._sums, *self._checkpoints):
                sums -= oldest
        self._checkpoints.append(self._sums.copy())
        self._since_checkpoint = 0

    def changes(self) -> list[Change]:
        with self._lock:
            return super().changes()


def drift_sentence(changes: list[Change], noun: str) -> str:
    rest = [f"and so on for {', '.join(repr(change.name) for change in changes[4:20])}"] if changes[4:] else []
    listed = "; ".join([*(change.message for change in changes[:4]), *rest])
    return f"As a whole, these {noun}s differ from the training data: {listed}."
