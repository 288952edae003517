"""What a model is, and its arithmetic:  features -> scores -> calibration -> probability -> decision."""

from dataclasses import dataclass, field

import numpy as np

from pixlogit.encoders.base import Encoder, Features, Parts
from pixlogit.encoders.pool import Pool
from pixlogit.heads.base import Head
from pixlogit.model.calibration import Calibration, probabilities
from pixlogit.model.record import Record
from pixlogit.model.trace import Terms, Trace
from pixlogit.support.arrays import Floats, Indices


@dataclass(frozen=True, eq=False, repr=False)
class Classifier:
    encoder: Encoder
    heads: tuple[Head, ...]
    calibration: Calibration
    classes: tuple[str, ...]  # negative, positive
    threshold: float
    record: Record = field(default_factory=Record)

    def __repr__(self) -> str:
        return f"<pixlogit model: {self.positive!r} or {self.negative!r}, by {self.encoder.name}>"

    @property
    def negative(self) -> str:
        return self.classes[0]

    @property
    def positive(self) -> str:
        return self.classes[1]

    def scores(self, features: Features) -> Floats:
        return self.calibration.combine([head.scores(features) for head in self.heads])

    def probabilities(self, features: Features) -> Floats:
        return probabilities(self.scores(features))

    def decide(self, proba: Floats, threshold: float | None = None) -> Indices:
        return (proba[:, 1] >= (self.threshold if threshold is None else threshold)).astype(np.intp)

    def terms(self, parts: Parts, output: int = 0) -> tuple[float, Floats]:
        """The score of the average training item, and (items, parts): what each part adds to that."""
        averages, terms = zip(*(head.terms(parts, output) for head in self.heads), strict=True)
        slopes = np.array(self.calibration.slopes)
        return float(self.calibration.intercept[output] + slopes @ averages), np.tensordot(slopes, terms, 1)

    def trace(self, pool: Pool, row: int) -> Trace:
        rows = np.array([row])
        features, parts = self.encoder.transform(pool, rows), self.encoder.parts(pool, rows)
        proba = self.probabilities(features)
        intercept, (values,) = self.terms(parts)
        return Trace(
            item=pool.names[row],
            terms=Terms(parts.names, values, parts.shown, parts.view),
            intercept=intercept,
            score=intercept + float(values.sum()),
            probability=float(proba[0, 1]),
            threshold=self.threshold,
            label=self.classes[self.decide(proba)[0]],
            positive=self.positive,
            negative=self.negative,
            unfamiliar=bool(features.unfamiliar[0]),
        )
