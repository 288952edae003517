import numpy as np
import pytest
from scipy.special import expit, ndtr
from scipy.stats import binomtest
from sklearn import metrics

from pixlogit.core.evaluation.curves import sweep
from pixlogit.core.metrics import Predictions, auc, binary_metrics
from pixlogit.core.options import ThresholdOptions


def predictions(y, p, groups, threshold=0.5):
    return Predictions(np.arange(len(y)), y, np.c_[1 - p, p], (p >= threshold) * 1, groups, np.ones(len(y)))


def sample(rng, groups, size, sharpness=2.0, offset=0.0):
    """With known probabilities. Items of a group share their label and most of their score."""
    sizes = rng.integers(1, 2 * size, groups) if size > 1 else np.ones(groups, int)
    group = np.repeat(np.arange(groups), sizes)
    truth = rng.normal(offset, sharpness, groups)
    y = (rng.random(groups) < expit(truth)).astype(np.intp)[group]
    p = expit(truth[group] + (size > 1) * rng.normal(0, 0.7, len(group)))
    return predictions(y, p, group)


def test_the_figures_are_scikit_learns():
    s = sample(np.random.default_rng(0), 300, 1)
    p = s.proba[:, 1].round(1).clip(0.01, 0.99)  # with ties
    s = predictions(s.y, p, s.groups)
    expected = {
        "accuracy": metrics.accuracy_score(s.y, s.predicted),
        "auc": metrics.roc_auc_score(s.y, p),
        "log_loss": metrics.log_loss(s.y, p),
        "brier": metrics.brier_score_loss(s.y, p),
        "false_alarms": metrics.confusion_matrix(s.y, s.predicted, normalize="true")[0, 1],
        "cost": np.sum(metrics.confusion_matrix(s.y, s.predicted) * [[0, 1], [5, 0]]) / 300,
    }
    for name in ("precision", "recall", "f1"):
        expected[f"negative_{name}"], expected[name] = getattr(metrics, f"{name}_score")(s.y, s.predicted, average=None)
    assert binary_metrics(s, ThresholdOptions(cost_fn=5)).values() == pytest.approx(expected)


def test_without_groups_a_share_has_the_exact_binomial_interval():
    s = sample(np.random.default_rng(0), 60, 1)
    exact = binomtest(int(np.sum(s.predicted == s.y)), 60).proportion_ci()
    assert binary_metrics(s, ThresholdOptions())["accuracy"][1:] == pytest.approx(exact)


def test_a_perfect_score_keeps_an_interval_that_counts_groups():
    y = np.repeat([0, 1], 100).astype(np.intp)
    apart, grouped = (
        binary_metrics(predictions(y, y * 1.0, np.arange(200) // size), ThresholdOptions()) for size in (1, 20)
    )
    assert all(low < high for _, low, high in apart.estimates.values())
    assert apart["accuracy"].low == pytest.approx(0.025 ** (1 / 200))
    assert grouped["accuracy"].low == pytest.approx(0.025 ** (1 / 10))


@pytest.mark.slow
@pytest.mark.parametrize(("groups", "size", "sharpness", "offset"), [(50, 1, 2, 0), (200, 1, 8, -4), (30, 8, 3, 0)])
def test_the_intervals_cover_the_truth(groups, size, sharpness, offset):
    rng = np.random.default_rng(0)
    options = ThresholdOptions(cost_fn=3)
    truth = binary_metrics(sample(rng, 200_000 // size, size, sharpness, offset), options).values()
    runs = [binary_metrics(sample(rng, groups, size, sharpness, offset), options).estimates for _ in range(400)]
    for name, value in truth.items():
        assert np.mean([run[name].low <= value <= run[name].high for run in runs if run[name]]) >= 0.93, name


def test_the_sweep_agrees_with_the_figures_at_the_models_threshold():
    s = sample(np.random.default_rng(0), 300, 1)
    options = ThresholdOptions(cost_fn=3, prevalence=0.1)
    (step,) = [step for step in sweep(s, options, 0.5) if step["threshold"] == 0.5]
    figures = binary_metrics(s, options)
    expected = figures.confusion_json() | {name: figures[name].value for name in ("recall", "precision", "cost")}
    assert step == pytest.approx(expected | {"threshold": 0.5})


@pytest.mark.parametrize(
    ("count", "gap", "hopeless"), [(250, 3.9, 0), (250, 5, 0.01), (40, 3, 0), (100, 1, 0), (15, 0, 0)]
)
def test_the_aucs_interval_is_honest_both_ways(count, gap, hopeless):
    """It covers the truth, and is at most twice as wide as the range in which 95% of the estimates fall."""
    rng = np.random.default_rng(0)
    y = np.repeat([0, 1], count)
    truth = (1 - hopeless) * ndtr(gap / 2**0.5) + hopeless / 2
    draws = (expit(rng.normal(gap * y * (rng.random(2 * count) >= hopeless))) for _ in range(1000))
    value, low, high = np.array([auc(y, np.c_[1 - p, p], np.arange(2 * count)) for p in draws]).T
    assert np.mean((low <= truth) & (truth <= high)) >= 0.93
    assert np.median(high - low) < 2 * np.ptp(np.quantile(value, [0.025, 0.975]))
