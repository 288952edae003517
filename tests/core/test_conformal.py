"""A rate of false alarms that is promised, and kept."""

import numpy as np
import pytest
from samples import cases, kinds
from scipy.stats import norm

import pixlogit
from pixlogit.core.conformal import NegativeScores, rate_text


def test_a_p_value_is_the_share_that_score_at_least_as_high():
    negatives = NegativeScores.of(np.arange(9.0), np.arange(9))
    assert negatives.p_values(np.array([-1, 0, 7.5, 8, 8.5])) == pytest.approx([1, 1, 0.2, 0.2, 0.1])
    assert 7 < negatives.threshold(0.2) < 7 + 1e-9
    assert (negatives.promised(0.01), negatives.groups_lacking(0.01), negatives.groups_lacking(0.1)) == (0.1, 90, 0)


def test_copies_count_once():
    once = NegativeScores.of(np.arange(20.0), np.arange(20))
    copied = NegativeScores.of(np.repeat(np.arange(20.0), 7), np.repeat(np.arange(20), 7))
    assert (copied.promised(0.01), copied.threshold(0.1)) == (once.promised(0.01), once.threshold(0.1))


@pytest.mark.parametrize("rate", [0.01, 0.05])
@pytest.mark.parametrize(("groups", "size"), [(8, 1), (200, 1), (30, 2), (30, 7), (120, 3)])
@pytest.mark.parametrize("correlation", [0, 0.7])
def test_the_promised_rate_holds_and_is_not_far_too_cautious(rate, groups, size, correlation, rng):
    codes = np.repeat(np.arange(groups), size)
    alarms = []
    for _ in range(1000):
        scores = correlation**0.5 * rng.normal(size=groups)[codes]
        scores += (1 - correlation) ** 0.5 * rng.normal(size=len(codes))
        negatives = NegativeScores.of(scores, codes)
        alarms.append(negatives.threshold(rate))
    alarms = norm.sf(alarms)
    promised = negatives.promised(rate)
    attainable = np.floor(promised * (groups + 1) + 1e-9) / (groups + 1)  # with one item of each group
    assert 0.45 * attainable < alarms.mean() < 1.03 * promised + 3 * alarms.std() / len(alarms) ** 0.5


@pytest.mark.parametrize(
    ("rate", "text"), [(0.01, "1%"), (0.05, "5%"), (1 / 21, "4.8%"), (1 / 9, "12%"), (0.001, "0.1%")]
)
def test_a_promise_is_rounded_up(rate, text):
    assert rate_text(rate) == text


def test_the_rate_sets_the_threshold_of_a_table():
    run = pixlogit.train(cases(4000), target="y", max_false_alarms=0.05)
    new = cases(20_000, seed=1)
    said = np.array([one.label == run.model.positive for one in run.model.predict(new)])
    assert 0.035 < said[new["y"].cast(str).to_numpy() != run.model.positive].mean() < 0.062
    assert run.test["false_alarms"] == pytest.approx(1 - run.test["negative_recall"])
    assert "at most 5% false alarms" in str(run)
    assert "False alarms" in str(pixlogit.train(cases(100), target="y"))


def test_a_rate_that_the_rows_cannot_support_is_a_finding():
    run = pixlogit.train(cases(100), target="y", max_false_alarms=0.001)
    assert "cannot support 0.1% false alarms" in run.findings[kinds(run).index("threshold")].message


@pytest.mark.parametrize("other", ["min_recall", "min_precision", "threshold"])
def test_only_one_option_may_set_the_threshold(other):
    with pytest.raises(pixlogit.PixlogitError, match="--max-false-alarms each set the threshold"):
        pixlogit.train(cases(100), target="y", max_false_alarms=0.05, **{other: 0.9})
