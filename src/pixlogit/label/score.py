"""How well the learner does, from the audit sample alone, and what to do next."""

from functools import lru_cache
from typing import Any

import numpy as np

from pixlogit.core.bounds import share_bounds
from pixlogit.core.checks.audit import ENOUGH_AUDITED, Shortfall, audit_shortfall
from pixlogit.core.metrics import Predictions, beats_chance
from pixlogit.core.splitting.split import MIN_TEST_GROUPS_PER_CLASS, groups_by_class, split_as_given
from pixlogit.label.index import EmbeddingIndex
from pixlogit.label.learner import Learner, Sample
from pixlogit.photos.groups import PhotoRelations, find_groups
from pixlogit.support.arrays import Indices

_MIN_FOR_A_FIGURE = 5
_MIN_TO_SETTLE = 45
_AMPLE = 1000  # labels, which are no longer all hard ones


def score(learner: Learner, settled: bool, stopped: bool) -> dict[str, Any]:
    """`stopped` says that Finish has already advised against the model of these very labels."""
    sample = learner.sample
    classes = sample.annotations.classes
    audit = _audit(learner)
    y = audit.y
    right = audit.predicted == y
    measured = learner.model is not None and len(y) >= _MIN_FOR_A_FIGURE
    unrelated = groups_by_class(y, audit.groups, len(classes)) if classes else y
    labelled = np.bincount(sample.annotations.y[sample.annotations.y >= 0], minlength=len(classes))
    shortfall = audit_shortfall(y, audit.groups, classes, labelled) if learner.model else None
    return {
        "checked": len(y),
        "left": len(sample.to_audit),
        "skipped": int(np.sum((sample.annotations.audit == 1) & (sample.annotations.y < 0))),
        "accuracy": share_bounds(right * 1.0, audit.cases, audit.groups) if measured else None,
        "constant": float(np.bincount(y).max() / len(y)) if measured else None,
        "one_class": len(np.unique(y)) < 2,
        "enough": learner.model is not None and shortfall is None,
        "found": [[int(right[y == label].sum()), int(np.sum(y == label))] for label in range(len(classes))],
        "unmeasured": [
            name for name, count in zip(classes, unrelated, strict=True) if count < MIN_TEST_GROUPS_PER_CLASS
        ],
        "settled": settled,
        "advice": _advice(sample, audit, shortfall, settled, stopped) if learner.model else None,
    }


def _advice(sample: Sample, audit: Predictions, shortfall: Shortfall | None, settled: bool, stopped: bool) -> str:
    if shortfall:
        return f"{shortfall.message} {shortfall.advice(len(sample.to_audit))}"
    if stopped:
        return "Finish advises against the model of these labels. Its report says why."
    if not _beats_guessing(audit):
        return (
            "So far it is not clearly better than guessing. More labels may help, and so may Finish's stronger model."
        )
    if settled:
        return "More labels have stopped helping. You can finish."
    if sample.open.any():
        return "More labels may still help."
    return "No photo is left to learn from. You can finish."


def _beats_guessing(audit: Predictions) -> bool:
    """As `train` asks: it ranks better than chance, and decides better than a constant answer."""
    return bool(beats_chance(audit) and np.sum(audit.predicted == audit.y) > np.bincount(audit.y).max())


def _audit(learner: Learner) -> Predictions:
    sample = learner.sample
    rows = sample.audited
    y = sample.annotations.y[rows]
    groups = _groups_among(sample.index, tuple(rows.tolist()), tuple(y.tolist())) if len(rows) else rows
    return Predictions(rows, y, learner.proba[rows], learner.guesses[rows], groups, np.ones(len(rows)))


@lru_cache(maxsize=1)
def _groups_among(index: EmbeddingIndex, rows: tuple[int, ...], y: tuple[int, ...]) -> Indices:
    """`train` looks for similar photos again within the audit sample, and so may count fewer groups than the pile."""
    position = np.array(rows)
    return find_groups(index.groups[position], np.array(y), index.loaded.appearance(position))[0]


def has_settled(learner: Learner) -> bool:
    """Whether the last third of the labels changed hardly a guess or, where the guesses keep moving, gained nothing."""
    sample = learner.sample
    rows = learner.sample.training
    if len(rows) < _MIN_TO_SETTLE or len(learner.known) < len(sample.annotations.classes) or not learner.model:
        return False
    earlier = Learner.fit(sample, rows[: 2 * len(rows) // 3])
    read = sample.index.read
    audited = sample.audited
    changed = np.count_nonzero((earlier.guesses != learner.guesses)[read])
    rarest = np.bincount(learner.guesses[read], minlength=len(sample.annotations.classes)).min()
    is_steady = changed <= min(0.02 * read.sum(), 0.1 * rarest)
    before = np.sum(earlier.guesses[audited] == sample.annotations.y[audited])
    now = np.sum(learner.guesses[audited] == sample.annotations.y[audited])
    gains_nothing = len(rows) >= 150 and len(audited) >= 2 * ENOUGH_AUDITED and now <= before
    return bool(is_steady or gains_nothing) and _can_be_calibrated(learner)


def _can_be_calibrated(learner: Learner) -> bool:
    """Finish calibrates on these folds of the taught photos. Those are the pile's hardest, so a few dozen of them may
    show no pattern there, however well the model does on the rest."""
    sample = learner.sample
    if not len(sample.audited):
        return False
    if len(sample.training) > _AMPLE:
        return True
    y = sample.annotations.y.clip(0)
    relations = PhotoRelations(sample.index.loaded, np.r_[sample.training, sample.audited], y, [sample.index.groups], 0)
    split = split_as_given(relations, y, sample.reserved, is_audit=True)
    rows = split.train
    proba = learner.out_of_fold(rows, split.folds)
    return bool(beats_chance(Predictions(rows, y[rows], proba, proba.argmax(axis=1), rows, np.ones(len(rows)))))
