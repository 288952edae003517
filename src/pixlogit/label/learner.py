"""The model that follows the answers, and the orders in which it offers the photos.

It is the linear head alone, at a fixed penalty, so that a fit takes milliseconds. No audit photo, nor any of its
group, is trained on, guessed at or offered here.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pixlogit.core.scorer import Calibration
from pixlogit.core.splitting.split import MIN_PER_CLASS
from pixlogit.core.task import task_for
from pixlogit.label.index import FIRST_PHOTOS, EmbeddingIndex
from pixlogit.logistic.solve import solve
from pixlogit.photos.heads.whole_photo import WholePhotoHead
from pixlogit.photos.model import PhotoModel
from pixlogit.photos.scorer import PhotoScorer
from pixlogit.support.arrays import Floats, Indices, Mask

_C = 0.03
_HANDFUL = 20
_ENOUGH = 4000  # photos, to look for a missing class among


@dataclass(frozen=True, eq=False)
class Annotations:
    """The answers, by photo."""

    classes: list[str]
    y: Indices  # -1 for no label
    answered: Mask  # also by a skip
    audit: Indices  # 1, 0, or -1 while it is not known
    sequence: Indices  # the answered photos, the earliest first


@dataclass(frozen=True, eq=False)
class Sample:
    """The part that each photo plays."""

    index: EmbeddingIndex
    annotations: Annotations

    @cached_property
    def reserved(self) -> Mask:
        """For the audit. What the file says of one member holds for its group, whatever the draw."""
        groups = self.index.groups
        annotations = self.annotations
        audited = np.bincount(groups, annotations.audit == 1) > 0
        taught = np.bincount(groups, (annotations.audit == 0) & (annotations.y >= 0)) > 0
        return (audited | (self.index.drawn & ~taught))[groups]

    @cached_property
    def training(self) -> Indices:
        rows = self.annotations.sequence
        return rows[(self.index.read & (self.annotations.y >= 0) & ~self.reserved)[rows]]

    @cached_property
    def audited(self) -> Indices:
        return np.flatnonzero(
            self.index.read & (self.annotations.y >= 0) & self.reserved & (self.annotations.audit != 0)
        )

    @cached_property
    def open(self) -> Mask:
        return self.index.read & ~self.reserved & ~self.annotations.answered

    @property
    def to_audit(self) -> Indices:
        order = self.index.order
        return order[(self.reserved & ~self.annotations.answered)[order]]


@dataclass(frozen=True, eq=False)
class Learner:
    sample: Sample
    model: PhotoModel | None  # None until two classes have photos
    known: Indices  # its classes, among all
    scores: Floats  # (photos, outputs)

    @classmethod
    def fit(cls, sample: Sample, rows: Indices | None = None) -> "Learner":
        rows = sample.training if rows is None else rows
        index = sample.index
        X = index.X[rows]
        y = sample.annotations.y[rows]
        if len(known := np.unique(y)) < 2:
            return cls(sample, None, known, np.empty((len(index.X), 0)))
        task = task_for([sample.annotations.classes[label] for label in known])
        fits = [solve(X, y == label, _C, tol=1e-3) for label in known[task.scored_classes]]
        coef = np.column_stack([fit.coef for fit in fits])
        intercept = np.array([fit.intercept for fit in fits])
        model = PhotoModel(PhotoScorer(Calibration((1.0,), intercept), index.encoder, (WholePhotoHead(coef),)), task)
        return cls(sample, model, known, index.X @ coef.astype(np.float32) + intercept)

    @cached_property
    def proba(self) -> Floats:
        """(photos, all classes)"""
        proba = np.zeros((len(self.scores), len(self.sample.annotations.classes)))
        if self.model:
            proba[:, self.known] = self.model.task.probabilities(self.scores)
        return proba

    @cached_property
    def guesses(self) -> Indices:
        return self.proba.argmax(axis=1) if self.model else np.full(len(self.scores), -1)

    @cached_property
    def most_useful(self) -> Indices:
        """A few typical photos; then those nearest to even odds or, while a class is missing, farthest from all."""
        sample = self.sample
        taught = self.sample.training
        first = sample.index.typical if len(np.unique(sample.index.copies[taught])) < FIRST_PHOTOS else taught[:0]
        if not self.model:
            return np.r_[first, self._farthest()]
        task = self.model.task
        lead = (task.contrast(task.compared_classes(self.scores)) * self.scores).sum(axis=1)
        unsure = np.argsort(np.abs(lead), kind="stable")
        explores = len(self.known) < len(sample.annotations.classes) and len(sample.annotations.sequence) % 2
        return np.r_[first, self._farthest()[: 3 if explores else 0], self._wanted(unsure), unsure]

    def _wanted(self, order: Indices) -> Indices:
        """However sure the guess: those of a class that has too few labels to train on, as an easy one would for ever;
        and those of a rare class of which only a handful are left."""
        sample = self.sample
        rows = order[self.sample.open[order]]
        guesses = self.guesses[rows]
        taught = np.bincount(sample.annotations.y[sample.training])
        is_short = (taught[guesses] < MIN_PER_CLASS) & (taught.sum() >= MIN_PER_CLASS * len(self.known))
        return rows[is_short | (np.bincount(guesses)[guesses] <= min(_HANDFUL, 0.05 * len(rows)))]

    def _farthest(self) -> Indices:
        index = self.sample.index
        taught = self.sample.training
        rows = index.order[self.sample.open[index.order]][:_ENOUGH]
        return rows[np.argsort(index.likeness(taught[-500:], rows).max(axis=1, initial=-1), kind="stable")]

    def likeliest(self, label: int) -> Indices:
        """With no model for the class yet, those most like its photos."""
        members = self.sample.training[self.sample.annotations.y[self.sample.training] == label]
        if not len(members):
            return members
        if self.model:
            return np.argsort(-self.proba[:, label], kind="stable")
        return np.argsort(-self.sample.index.likeness(members[-50:]).max(axis=1), kind="stable")

    def out_of_fold(self, rows: Indices, folds: Indices) -> Floats:
        """(rows, all classes): the probabilities from a fit to the other folds."""
        sample = self.sample
        proba = np.zeros((len(rows), len(sample.annotations.classes)))
        for fold in np.unique(folds):
            other = Learner.fit(sample, rows[folds != fold])
            held = (folds == fold) & np.isin(sample.annotations.y[rows], other.known)
            proba[held] = other.proba[rows[held]]
        return proba

    @cached_property
    def doubted(self) -> tuple[Indices, Indices]:
        """The training photos that a fit without their group gives another class, the surest first; and that class."""
        sample = self.sample
        rows = sample.training
        proba = self.out_of_fold(rows, np.unique(sample.index.groups[rows], return_inverse=True)[1] % 5)
        lead = proba.max(axis=1, initial=0) - proba[np.arange(len(rows)), sample.annotations.y[rows]]
        order = np.argsort(-lead, kind="stable")[: np.count_nonzero(lead > 0.5)]
        return rows[order], proba[order].argmax(axis=1) if len(order) else order
