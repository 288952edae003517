"""Labels that the model doubts. What the user said about costs and prevalence has no say in that."""

from dataclasses import replace

import numpy as np
from scipy.special import logit, pdtrc

from pixlogit.core.calibration import base_rate
from pixlogit.core.checks.evidence import Evidence
from pixlogit.core.classes import is_good
from pixlogit.core.evaluation.findings import Finding
from pixlogit.core.evaluation.labelled_data import LabelledData
from pixlogit.core.metrics import Predictions
from pixlogit.support.arrays import Floats, Mask
from pixlogit.support.errors import counted

_MAX_NAMED = 100
_WRONG_LABEL = "may have the wrong label"


def about_the_labels(evidence: Evidence) -> list[Finding]:
    data = evidence.data
    assessment = evidence.assessment
    scored = assessment.scored
    out_of_fold = assessment.out_of_fold
    every = Predictions.joined([out_of_fold.where(~np.isin(out_of_fold.rows, scored.rows)), scored])
    if prevalence := assessment.options.prevalence:
        trained_rate = evidence.model.metadata.fit.get("base_rate") or base_rate(every.y)
        log_odds = data.task.scores(np.log(every.proba.clip(1e-300)))
        every = replace(every, proba=data.task.probabilities(log_odds + logit(trained_rate) - logit(prevalence)))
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
    if not data.dataset.shows_its_label:
        return None
    sure = every.where(np.argsort(-every.proba.max(axis=1), kind="stable")[: max(20, len(every.y) // 4)])
    wrong = sure.where(sure.proba.argmax(axis=1) != sure.y)
    share = len(wrong.y) / len(sure.y)
    guessing = 1 - np.bincount(every.y).max() / len(every.y)
    if not 0.2 <= share < guessing - np.sqrt(guessing * (1 - guessing) / len(sure.y)):
        return None
    return Finding(
        "wrong_labels",
        "warning",
        f"Many labels may be wrong: even of the {len(sure.y):,} photos that the model finds clearest, "
        f"{share:.0%} have {data.another} label, such as {data.some(wrong.rows, 3)}.",
        "Look at those first. If their labels are wrong, go through all of them: no setting makes up for that.",
        tuple(wrong.rows[:_MAX_NAMED]),
        (_WRONG_LABEL,) * len(wrong.rows[:_MAX_NAMED]),
    )


def _some_wrong(data: LabelledData, every: Predictions, auc: float) -> Finding | None:
    """Items that lie deep inside another class. Where the classes overlap, some do so by chance."""
    y = every.y
    likeliest = every.proba.argmax(axis=1)
    p = every.proba.max(axis=1)
    labels = range(len(data.classes))
    usual = [np.quantile(every.proba[y == label, label], 0.1) if label in y else 1 for label in labels]
    deep = (p >= np.clip(usual, 0.8, 0.95)[likeliest]) & (_as_if_balanced(every)[np.arange(len(y)), likeliest] >= 0.8)
    suspect = deep & (likeliest != y)
    found = int(suspect.sum())
    expected = float(np.sum(1 - p[deep]))
    too_many = auc >= 0.85 and found > 1.5 * expected and pdtrc(found - 1, expected) < 0.01
    if not found or not (too_many or auc >= 0.95):
        return None
    doubted = every.where(suspect).where(np.argsort(-p[suspect], kind="stable"))
    is_miss = _are_misses(data, doubted)
    missed = doubted.rows[is_miss]
    others = doubted.rows[~is_miss]
    clauses = []
    advice = "Check each label, and correct it if it is wrong. Keep what is only hard."
    if len(missed):
        kinds = np.unique(doubted.y[is_miss])
        members = data.members(kinds[0], len(missed)) if len(kinds) == 1 else counted(len(missed), "defect")
        clauses.append(f"The model missed {members}, and was sure of its answer ({data.some(missed, 3)})")
        advice = "If such a miss has the right label, add examples like it. Correct only the labels that are wrong."
    if len(others):
        clauses.append(
            f"{data.count(len(others))} may have the wrong label, as the model is sure of {data.another}: "
            f"{data.some(others, 3)}"
        )
    severity = "warning" if found > 0.01 * len(y) else "note"
    notes = dict.fromkeys(missed.tolist(), "missed by the model, or has the wrong label")
    notes |= dict.fromkeys(others.tolist(), _WRONG_LABEL)
    return Finding("wrong_labels", severity, f"{'; and '.join(clauses)}.", advice, tuple(notes), tuple(notes.values()))


def _are_misses(data: LabelledData, doubted: Predictions) -> Mask:
    """A yes that was taken for a no or, of many classes, a defect that was taken for a good part."""
    if data.task.positive:
        return doubted.y == 1
    return np.array([is_good(name) for name in data.classes])[doubted.proba.argmax(axis=1)]


def _as_if_balanced(every: Predictions) -> Floats:
    """Where one part in fifty is bad, a probability of 0.98 for "good" says nothing about the part."""
    odds = every.proba / every.proba.mean(axis=0).clip(1e-12)
    return odds / odds.sum(axis=1, keepdims=True)
