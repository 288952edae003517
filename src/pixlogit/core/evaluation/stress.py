"""Stress tests: whether small changes to held-out items flip the decisions."""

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


def stress_tests(loaded: LoadedItems, held_out: list[HeldOut], scored: Predictions, sort_keys: Floats) -> list[Stress]:
    """Alters some items and encodes them again. The classes take turns, so that a rare one is tested too."""
    order = np.argsort(sort_keys[scored.rows], kind="stable")
    sample = scored.where(order[np.argsort(rank_within_class(scored.y[order]), kind="stable")[: loaded.stress_size]])
    return [_stress_test(perturbed, held_out, sample) for perturbed in loaded.perturbations(sample.rows)]


def _stress_test(perturbed: PerturbedItems, held_out: list[HeldOut], sample: Predictions) -> Stress:
    predicted = sample.predicted.copy()
    for rows, model in held_out:
        if len(mine := np.flatnonzero(np.isin(sample.rows, rows))):
            predicted[mine] = model.task.decide(model.predict_proba(perturbed.loaded, mine))

    def share(hits: Mask) -> Estimate:
        return Estimate(*share_bounds(hits * 1.0, np.ones(len(hits)), sample.groups))

    before = float(np.mean(sample.predicted == sample.y))
    accuracy = share(predicted == sample.y)
    flipped = share(predicted != sample.predicted)
    return Stress(perturbed.name, perturbed.description, len(predicted), before, accuracy, flipped, perturbed.sample)
