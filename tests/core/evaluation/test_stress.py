"""Stress tests in rounds, on items whose scores before and after a change are known."""

from types import SimpleNamespace

import numpy as np
import pytest

from pixlogit.core.evaluation.stress import FRAGILE, HeldOut, stress_tests
from pixlogit.core.items import PerturbedItems
from pixlogit.core.metrics import Predictions
from pixlogit.core.task import BinaryTask

TASK = BinaryTask(("no", "yes"))
MODEL = SimpleNamespace(task=TASK, predict_proba=lambda scores, rows: TASK.probabilities(scores[rows, None]))
ROWS = np.arange(50)
Y = ROWS % 2


def stress(margins, falls, rounds=3):
    before = (2 * Y - 1) * margins
    after = (2 * Y - 1) * (margins - falls)

    def perturbations(rows, skip):
        return [] if skip else [PerturbedItems("change", "", after[rows])]

    loaded = SimpleNamespace(stress_size=50, stress_rounds=rounds, perturbations=perturbations)
    scored = Predictions(ROWS, Y, MODEL.predict_proba(before, ROWS), Y, ROWS, np.ones(50))
    (result,) = stress_tests(loaded, [HeldOut(ROWS, MODEL)], scored, ROWS * 1.0)
    return result


def test_a_harmless_change_ends_after_one_round():
    result = stress(np.full(50, 5.0), np.full(50, 1.0))
    assert (result.items, result.flipped.value) == (17, 0)


def test_a_ruinous_change_ends_after_one_round():
    result = stress(np.full(50, 5.0), np.full(50, 6.0))
    assert (result.items, result.flipped.value) == (17, 1)


def test_it_goes_on_while_items_with_small_margins_are_to_come():
    result = stress(np.where(ROWS < 34, 5.0, 0.5), np.full(50, 1.0))
    assert (result.items, result.flipped.value) == (50, pytest.approx(16 / 50))


@pytest.mark.slow
def test_rounds_find_what_the_whole_sample_finds(rng):
    found = []
    for _ in range(300):
        margins = rng.gamma(2, rng.uniform(1, 4), 50)
        falls = rng.normal(0, rng.uniform(0.3, 3), 50) + (rng.random(50) < rng.uniform(0, 0.4)) * rng.gamma(2, 4, 50)
        found.append([stress(margins, falls, rounds).flipped.low > FRAGILE for rounds in (1, 3)])
    whole, in_rounds = np.array(found).T
    assert 50 < whole.sum() < 250
    assert np.mean(whole != in_rounds) <= 0.01
