"""The model that follows the answers, and the orders in which it offers the photos.

It is the linear head alone, at a fixed penalty, so that a fit takes milliseconds. No audit photo, nor any of its
group, is trained on, guessed at or offered here.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pixlogit.heads.linear import LinearHead
from pixlogit.labelling.survey import FIRST_PHOTOS, Survey
from pixlogit.logistic.solve import solve
from pixlogit.model.calibration import Calibration, probabilities
from pixlogit.model.classifier import Classifier
from pixlogit.splitting.plan import LEAST_OF_A_CLASS
from pixlogit.support.arrays import Floats, Indices, Mask

_C = 0.03
_HANDFUL = 20
_ENOUGH = 4000  # photos, to look for a missing class among


@dataclass(frozen=True, eq=False)
class Marks:
    """The answers, by photo."""

    classes: list[str]
    y: Indices  # -1 for no label
    answered: Mask  # also by a skip
    audit: Indices  # 1, 0, or -1 while it is not known
    sequence: Indices  # the answered photos, the earliest first


@dataclass(frozen=True, eq=False)
class Sample:
    """The part that each photo plays."""

    survey: Survey
    marks: Marks

    @cached_property
    def reserved(self) -> Mask:
        """For the audit. What the file says of one member holds for its group, whatever the draw."""
        groups, marks = self.survey.groups, self.marks
        audited, taught = (
            np.bincount(groups, own) > 0 for own in (marks.audit == 1, (marks.audit == 0) & (marks.y >= 0))
        )
        return (audited | (self.survey.drawn & ~taught))[groups]

    @cached_property
    def training(self) -> Indices:
        rows = self.marks.sequence
        return rows[(self.survey.read & (self.marks.y >= 0) & ~self.reserved)[rows]]

    @cached_property
    def audited(self) -> Indices:
        return np.flatnonzero(self.survey.read & (self.marks.y >= 0) & self.reserved & (self.marks.audit != 0))

    @cached_property
    def open(self) -> Mask:
        return self.survey.read & ~self.reserved & ~self.marks.answered

    @property
    def to_audit(self) -> Indices:
        order = self.survey.order
        return order[(self.reserved & ~self.marks.answered)[order]]


@dataclass(frozen=True, eq=False)
class Learner:
    sample: Sample
    model: Classifier | None  # None until two classes have photos
    known: Indices  # its classes, among all
    scores: Floats  # (photos, outputs)

    @classmethod
    def fit(cls, sample: Sample, rows: Indices | None = None) -> "Learner":
        rows, survey = sample.training if rows is None else rows, sample.survey
        X, y = survey.X[rows], sample.marks.y[rows]
        if len(known := np.unique(y)) < 2:
            return cls(sample, None, known, np.empty((len(survey.X), 0)))
        fits = [solve(X, y == label, _C, tol=1e-3) for label in known[1 if len(known) == 2 else 0 :]]
        coef, intercept = np.column_stack([fit.coef for fit in fits]), np.array([fit.intercept for fit in fits])
        names, threshold = tuple(sample.marks.classes[at] for at in known), 0.5 if len(known) == 2 else None
        model = Classifier(survey.encoder, (LinearHead(coef),), Calibration((1.0,), intercept), names, threshold)
        return cls(sample, model, known, survey.X @ coef.astype(np.float32) + intercept)

    @cached_property
    def proba(self) -> Floats:
        """(photos, all classes)"""
        proba = np.zeros((len(self.scores), len(self.sample.marks.classes)))
        if self.model:
            proba[:, self.known] = probabilities(self.scores)
        return proba

    @cached_property
    def guesses(self) -> Indices:
        return self.proba.argmax(axis=1) if self.model else np.full(len(self.scores), -1)

    @cached_property
    def most_useful(self) -> Indices:
        """A few typical photos; then those nearest to even odds or, while a class is missing, farthest from all."""
        sample, taught = self.sample, self.sample.training
        first = sample.survey.typical if len(np.unique(sample.survey.copies[taught])) < FIRST_PHOTOS else taught[:0]
        if not self.model:
            return np.r_[first, self._farthest()]
        top = np.partition(self.scores, -2, axis=1) if len(self.known) > 2 else np.c_[0 * self.scores, self.scores]
        unsure = np.argsort(np.abs(top[:, -1] - top[:, -2]), kind="stable")
        explores = len(self.known) < len(sample.marks.classes) and len(sample.marks.sequence) % 2
        return np.r_[first, self._farthest()[: 3 if explores else 0], self._wanted(unsure), unsure]

    def _wanted(self, order: Indices) -> Indices:
        """However sure the guess: those of a class that has too few labels to train on, as an easy one would for ever;
        and those of a rare class of which only a handful are left."""
        sample, rows = self.sample, order[self.sample.open[order]]
        guesses, taught = self.guesses[rows], np.bincount(sample.marks.y[sample.training])
        is_short = (taught[guesses] < LEAST_OF_A_CLASS) & (taught.sum() >= LEAST_OF_A_CLASS * len(self.known))
        return rows[is_short | (np.bincount(guesses)[guesses] <= min(_HANDFUL, 0.05 * len(rows)))]

    def _farthest(self) -> Indices:
        survey, taught = self.sample.survey, self.sample.training
        rows = survey.order[self.sample.open[survey.order]][:_ENOUGH]
        return rows[np.argsort(survey.likeness(taught[-500:], rows).max(axis=1, initial=-1), kind="stable")]

    def likeliest(self, label: int) -> Indices:
        """With no model for the class yet, those most like its photos."""
        members = self.sample.training[self.sample.marks.y[self.sample.training] == label]
        if not len(members):
            return members
        if self.model:
            return np.argsort(-self.proba[:, label], kind="stable")
        return np.argsort(-self.sample.survey.likeness(members[-50:]).max(axis=1), kind="stable")

    def out_of_fold(self, rows: Indices, folds: Indices) -> Floats:
        """(rows, all classes): the probabilities from a fit to the other folds."""
        sample = self.sample
        proba = np.zeros((len(rows), len(sample.marks.classes)))
        for fold in np.unique(folds):
            other = Learner.fit(sample, rows[folds != fold])
            held = (folds == fold) & np.isin(sample.marks.y[rows], other.known)
            proba[held] = other.proba[rows[held]]
        return proba

    @cached_property
    def doubted(self) -> tuple[Indices, Indices]:
        """The training photos that a fit without their group gives another class, the surest first; and that class."""
        sample = self.sample
        rows = sample.training
        proba = self.out_of_fold(rows, np.unique(sample.survey.groups[rows], return_inverse=True)[1] % 5)
        lead = proba.max(axis=1, initial=0) - proba[np.arange(len(rows)), sample.marks.y[rows]]
        order = np.argsort(-lead, kind="stable")[: np.count_nonzero(lead > 0.5)]
        return rows[order], proba[order].argmax(axis=1) if len(order) else order
