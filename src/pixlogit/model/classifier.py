"""What a model is, and its arithmetic:  features -> scores -> calibration -> probability -> decision."""

from dataclasses import dataclass, field
from typing import cast

import numpy as np
from numpy.typing import NDArray

from pixlogit.encoders.base import Encoder, Features, Parts
from pixlogit.encoders.pool import Pool
from pixlogit.heads.base import Head
from pixlogit.heads.linear import LinearHead
from pixlogit.heads.spot import SpotHead
from pixlogit.model.calibration import Calibration, probabilities
from pixlogit.model.record import Record
from pixlogit.model.spots import Spot, outline
from pixlogit.model.trace import Terms, Trace
from pixlogit.support.arrays import Floats, Indices
from pixlogit.support.errors import PixlogitError


@dataclass(frozen=True, eq=False, repr=False)
class Classifier:
    encoder: Encoder
    heads: tuple[Head, ...]
    calibration: Calibration
    classes: tuple[str, ...]  # of two, the negative one comes first
    threshold: float | None  # None with more than two classes, of which the likeliest is chosen
    record: Record = field(default_factory=Record)

    def __repr__(self) -> str:
        classes = f"{self.positive!r} or {self.negative!r}" if self.is_binary else f"{len(self.classes)} classes"
        return f"<pixlogit model: {classes}, by {self.encoder.name}>"

    @property
    def is_binary(self) -> bool:
        return len(self.classes) == 2

    @property
    def negative(self) -> str | None:
        return self.classes[0] if self.is_binary else None

    @property
    def positive(self) -> str | None:
        return self.classes[1] if self.is_binary else None

    def check_threshold(self, threshold: float | None) -> None:
        if threshold is not None and not self.is_binary:
            raise PixlogitError(
                f"A threshold needs a yes and a no, and this model has {len(self.classes)} classes. "
                "Train one with --positive NAME."
            )
        if threshold is not None and not 0 <= threshold <= 1:
            raise PixlogitError(f"--threshold is {threshold}. It is a probability, from 0 to 1.")

    def scores(self, features: Features) -> Floats:
        return self.calibration.combine([head.scores(features) for head in self.heads])

    def probabilities(self, features: Features) -> Floats:
        return probabilities(self.scores(features))

    def decide(self, proba: Floats, threshold: float | None = None) -> Indices:
        if self.threshold is None:
            return proba.argmax(axis=1)
        return (proba[:, 1] >= (self.threshold if threshold is None else threshold)).astype(np.intp)

    def headline(self, proba: Floats) -> Floats:
        """The one probability that is given for each item: of "yes", or else of its label."""
        return proba[:, 1] if self.is_binary else proba.max(axis=1)

    def _terms(self, parts: Parts, output: int) -> Floats:
        """(items, 1 + parts): the score of the average training item, and what each part adds to it."""
        averages, terms = zip(*(head.terms(parts, output) for head in self.heads), strict=True)
        slopes = np.array(self.calibration.slopes)
        average = self.calibration.intercept[output] + slopes @ averages
        return np.insert(np.tensordot(slopes, terms, 1), 0, average, axis=1)

    def _contrast(self, parts: Parts, scores: Floats) -> tuple[Indices, Floats]:
        """Two classes for each item, and the terms of their log-odds: yes against no, or the label against the next."""
        if self.is_binary:
            return np.tile([1, 0], (len(scores), 1)), self._terms(parts, 0)
        pairs = np.argsort(-scores, axis=1, kind="stable")[:, :2]
        terms = np.zeros((len(scores), 1 + len(parts.names)))
        for output in np.unique(pairs):
            terms += ((pairs == output) @ np.array([1, -1]))[:, None] * self._terms(parts, output)
        return pairs, terms

    def largest_terms(self, pool: Pool, scores: Floats, most: int) -> tuple[NDArray[np.object_], Floats]:
        """(items, most) each: the names of the parts that weigh most, and their terms to two decimals."""
        parts = self.encoder.parts(pool, np.arange(len(scores)))
        terms = self._contrast(parts, scores)[1][:, 1:]
        places = np.argsort(-np.abs(terms), axis=1, kind="stable")[:, :most]
        return np.array(parts.names, object)[places], np.take_along_axis(terms, places, axis=1).round(2) + 0.0

    @property
    def _spot_head(self) -> SpotHead | None:
        return next((head for head in self.heads if isinstance(head, SpotHead)), None)

    def _spot_terms(self, features: Features, row: int, label: int) -> Floats | None:
        head = self._spot_head
        return head.evidence(features.patches[row], 0 if self.is_binary else label) if head else None

    def _spot(self, pool: Pool, row: int, terms: Floats | None) -> Spot | None:
        return None if terms is None else Spot(*self.encoder.locate(pool, row, int(terms.argmax())))

    def _strongest_part(self, pool: Pool, row: int, label: int) -> Spot | None:
        """Of a model that judges the whole photo: the patch or pixel that speaks most for the label."""
        terms = self.trace(pool, row).terms.values
        return self._spot(pool, row, -terms if self.is_binary and not label else terms)

    def _words(self, parts: Parts, toward: int, against: int) -> dict[str, list[tuple[str, float]]]:
        if not parts.words:
            return {}
        coef, X = self.calibration.slopes[0] * cast(LinearHead, self.heads[0]).coef, parts.X.tocoo()
        values = X.data * (coef[X.col, 0] if self.is_binary else coef[X.col, toward] - coef[X.col, against])
        found: dict[str, list[tuple[str, float]]] = {}
        for at in np.argsort(-np.abs(values), kind="stable"):
            if X.col[at] in parts.words:
                found.setdefault(parts.names[X.row[at]], []).append((parts.words[X.col[at]], float(values[at])))
        return {name: words[:10] for name, words in found.items()}

    def method(self) -> list[str]:
        """In plain words, how a model of photos decides."""
        if (head := self._spot_head) is None:
            return ["It judges the whole photo."] if self.encoder.noun == "photo" else []
        shown = f"'{self.classes[(head.sign + 1) // 2]}'" if self.is_binary else "a class"
        return [
            f"It looks for a spot that shows {shown}{', and also judges the whole photo' if self.heads[1:] else ''}."
        ]

    def trace(self, pool: Pool, row: int) -> Trace:
        rows = np.array([row])
        features, parts = self.encoder.transform(pool, rows), self.encoder.parts(pool, rows)
        scores = self.scores(features)
        ((toward, against),), (terms,) = self._contrast(parts, scores)
        proba, spot = probabilities(scores), self._spot_terms(features, 0, toward)
        box = outline(spot, parts.view.grid) if spot is not None and parts.view else None
        return Trace(
            item=pool.names[row],
            terms=Terms(parts.names, terms[1:], parts.shown, parts.view, box, self._words(parts, toward, against)),
            intercept=float(terms[0]),
            score=float(terms.sum()),
            probability=float(proba[0, toward]),
            probabilities=dict(zip(self.classes, proba[0].tolist(), strict=True)),
            threshold=self.threshold,
            label=self.classes[self.decide(proba)[0]],
            positive=self.classes[toward],
            negative=self.classes[against],
            unfamiliar=bool(features.unfamiliar[0]),
            target=self.record.settings.get("target"),
            spot=self._spot(pool, row, spot),
        )
