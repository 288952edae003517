"""The pieces of the anomaly score."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from pixlogit.core.classes import choose_good
from pixlogit.photos.good_parts.coreset import farthest_points
from pixlogit.photos.good_parts.fit import stand_apart
from pixlogit.photos.heads.memory_bank import MemoryBank, Whitening


def test_a_patch_gets_its_distance_to_the_nearest_entry_that_is_not_hidden(rng):
    whitening = Whitening.of(rng.normal(size=(16, 6)), np.zeros(16))
    codes = rng.integers(-127, 128, (1500, 2, 8)).astype(np.int8)
    bank = MemoryBank.of(whitening, whitening(codes[:50]))
    hidden = np.arange(50) % 2 == 0
    expected = cdist(whitening(codes), bank.entries)
    expected[:, hidden] = np.inf
    found = bank.hiding(hidden)({"codes": codes})
    assert found[:, 0] == pytest.approx(expected.min(axis=1), abs=0.01)
    assert np.array_equal(found[:, 1], expected.argmin(axis=1))
    assert bank.hiding(hidden).key != bank.key


def test_the_coreset_leaves_no_row_much_farther_than_plain_greedy_choice_does(rng):
    X = rng.standard_t(4, (3000, 5)).astype(np.float32)
    distances = cdist(X, X[:1])[:, 0]
    for _ in range(299):
        distances = np.minimum(distances, cdist(X, X[[distances.argmax()]])[:, 0])
    chosen = farthest_points(X, 300, np.arange(1))
    assert len(set(chosen)) == 300
    assert cdist(X, X[chosen]).min(axis=1).max() < 1.15 * distances.max()


@pytest.mark.parametrize("count", [8, 30, 200])
def test_only_scores_far_above_all_others_stand_apart(count, rng):
    groups = np.arange(count + 1)
    draws = np.exp(rng.normal(0, 0.06, (200, count)))
    assert np.mean([stand_apart(scores, groups).sum() for scores in draws]) < 0.03
    assert all(stand_apart(np.r_[scores, 1.9], groups)[-1] for scores in draws)


@pytest.mark.parametrize(
    ("classes", "asked", "expected"),
    [
        (["bad", "OK"], None, 1),
        (["healthy", "rust", "miner"], None, 0),
        (["no", "yes"], None, None),
        (["0", "1"], None, None),
        (["negative", "positive"], None, None),
        (["good", "ok", "poor"], None, None),
        (["bad", "good"], "none", None),
        (["0", "1"], "0", 0),
    ],
)
def test_which_class_is_the_good_one(classes, asked, expected):
    assert choose_good(classes, asked) == expected
