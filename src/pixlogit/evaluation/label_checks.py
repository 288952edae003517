"""Labels that the model doubts. What the user said about costs and prevalence has no say in that."""

from dataclasses import replace

import numpy as np
from scipy.special import logit, pdtrc

from pixlogit.evaluation.assessment import Assessment, LabelledData
from pixlogit.evaluation.findings import Finding
from pixlogit.evaluation.metrics import Predictions
from pixlogit.fitting.calibration import base_rate
from pixlogit.model.calibration import probabilities
from pixlogit.support.arrays import Floats

_MOST_NAMED = 100


def about_the_labels(data: LabelledData, assessment: Assessment, trained_rate: float | None) -> list[Finding]:
    """`trained_rate` is the share of yes on which the model was calibrated, if it is known."""
    scored, out_of_fold = assessment.scored, assessment.out_of_fold
    every = Predictions.joined([out_of_fold.where(~np.isin(out_of_fold.rows, scored.rows)), scored])
    if prevalence := assessment.options.prevalence:
        shift = logit(trained_rate or base_rate(every.y)) - logit(prevalence)
        odds = np.log(every.proba.clip(1e-300))
        every = replace(every, proba=probabilities(odds[:, 1:] - odds[:, :1] + shift))
    if assessment.auc is None:
        return []
    found = _many_wrong(data, every)
    if found is None and assessment.beats_chance:
        found = _some_wrong(data, every, assessment.auc.value)
    return [found] if found else []


def _many_wrong(data: LabelledData, every: Predictions) -> Finding | None:
    """A hard task still has easy photos. Where even the clearest often have the other label, the labels are the limit.

    That does not hold for tables, whose outcomes may be mostly chance.
    """
    sure = every.where(np.argsort(-every.proba.max(axis=1), kind="stable")[: max(20, len(every.y) // 4)])
    wrong = sure.where(sure.proba.argmax(axis=1) != sure.y)
    share, guessing = len(wrong.y) / len(sure.y), 1 - np.bincount(every.y).max() / len(every.y)
    if data.dataset.noun != "photo" or not 0.2 <= share < guessing - np.sqrt(guessing * (1 - guessing) / len(sure.y)):
        return None
    return Finding(
        "wrong_labels",
        "warning",
        f"Many labels may be wrong: even of the {len(sure.y):,} photos that the model finds clearest, "
        f"{share:.0%} have {data.another} label, such as {data.some(wrong.rows, 3)}.",
        "Look at those first. If their labels are wrong, go through all of them: no setting makes up for that.",
        tuple(wrong.rows[:_MOST_NAMED]),
    )


def _some_wrong(data: LabelledData, every: Predictions, auc: float) -> Finding | None:
    """Items that lie deep inside another class. Where the classes overlap, some do so by chance."""
    y, likeliest, p = every.y, every.proba.argmax(axis=1), every.proba.max(axis=1)
    labels = range(len(data.classes))
    usual = [np.quantile(every.proba[y == label, label], 0.1) if label in y else 1 for label in labels]
    deep = (p >= np.clip(usual, 0.8, 0.95)[likeliest]) & (_as_if_balanced(every)[np.arange(len(y)), likeliest] >= 0.8)
    suspect = deep & (likeliest != y)
    found, expected = int(suspect.sum()), float(np.sum(1 - p[deep]))
    too_many = auc >= 0.85 and found > 1.5 * expected and pdtrc(found - 1, expected) < 0.01
    if not found or not (too_many or auc >= 0.95):
        return None
    rows = every.rows[suspect][np.argsort(-p[suspect], kind="stable")]
    return Finding(
        "wrong_labels",
        "warning" if found > 0.01 * len(y) else "note",
        f"{data.count(found)} may have the wrong label, as the model is sure of {data.another}: {data.some(rows, 3)}.",
        "Check each label, and correct it if it is wrong. Keep what is only hard.",
        tuple(rows),
    )


def _as_if_balanced(every: Predictions) -> Floats:
    """Where one part in fifty is bad, a probability of 0.98 for "good" says nothing about the part."""
    odds = every.proba / every.proba.mean(axis=0).clip(1e-12)
    return odds / odds.sum(axis=1, keepdims=True)
