"""Scores held-out items, as they are and slightly altered."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from PIL.Image import Image

from pixlogit.encoders.pool import Pool, Variation
from pixlogit.evaluation.metrics import Estimate, Predictions
from pixlogit.fitting.bounds import share_bounds
from pixlogit.model.model import Model
from pixlogit.splitting.folds import turns
from pixlogit.splitting.plan import Plan
from pixlogit.support.arrays import Floats, Indices, Mask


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


def predict_held_out(pool: Pool, held_out: list[HeldOut], y: Indices, plan: Plan) -> Predictions:
    parts = []
    for rows, model in held_out:
        proba = model.probabilities(model.encoder.transform(pool, rows))
        parts.append(Predictions(rows, y[rows], proba, model.decide(proba), plan.groups[rows], plan.weights_of(rows)))
    return Predictions.joined(parts)


def stress_tests(pool: Pool, held_out: list[HeldOut], scored: Predictions, draws: Floats) -> list[Stress]:
    """Alters some items and encodes them again. The classes take turns, so that a rare one is tested too."""
    order = np.argsort(draws[scored.rows], kind="stable")
    sample = scored.where(order[np.argsort(turns(scored.y[order]), kind="stable")[: pool.stress_size]])
    return [_stress_test(variation, held_out, sample) for variation in pool.variations(sample.rows)]


def _stress_test(variation: Variation, held_out: list[HeldOut], sample: Predictions) -> Stress:
    predicted = sample.predicted.copy()
    for rows, model in held_out:
        if len(mine := np.flatnonzero(np.isin(sample.rows, rows))):
            predicted[mine] = model.decide(model.probabilities(model.encoder.transform(variation.pool, mine)))

    def share(hits: Mask) -> Estimate:
        return Estimate(*share_bounds(hits * 1.0, np.ones(len(hits)), sample.groups))

    before = float(np.mean(sample.predicted == sample.y))
    accuracy, flipped = share(predicted == sample.y), share(predicted != sample.predicted)
    return Stress(variation.name, variation.description, len(predicted), before, accuracy, flipped, variation.sample)
