"""When the trial of a closer look may end early. `heads/test_spot.py` follows its advice."""

import numpy as np
import pytest

from pixlogit.photos.resolution import _Trial


@pytest.mark.parametrize(
    ("gain", "spread", "is_settled", "is_a_gain"),
    [(0.4, 0.2, True, True), (-0.1, 0.2, True, False), (0.05, 0.2, False, False), (0.08, 0.2, False, True)],
)
def test_a_trial_is_settled_only_far_from_the_least_gain_that_matters(gain, spread, is_settled, is_a_gain):
    before = np.full(100, 0.6)
    trial = _Trial(before, before - gain + spread * np.resize([1, -1], 100), np.arange(100))
    assert (trial.is_settled, trial.is_a_gain) == (is_settled, is_a_gain)
