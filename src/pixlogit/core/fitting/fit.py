"""From fitted heads to a model: the calibration and the threshold, which come from out-of-fold scores."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np
from scipy.special import logit

from pixlogit.core.calibration import base_rate
from pixlogit.core.drift import DriftStatistic, learn_reference
from pixlogit.core.fitting.problem import HeadFit, Problem, Refit
from pixlogit.core.fitting.recency import recency_weights
from pixlogit.core.items import LoadedItems
from pixlogit.core.model import Model
from pixlogit.core.scorer import Calibration
from pixlogit.core.splitting.folds import Fold
from pixlogit.core.task import Task
from pixlogit.support.arrays import Floats, Indices, Mask

M = TypeVar("M", bound=Model)


@dataclass(frozen=True)
class FitResult(Generic[M]):
    model: M
    out_of_fold: Floats  # (training rows, classes): calibrated probabilities, or NaN where never held out
    not_converged: list[str]  # the names of the fits whose optimiser stopped early
    shortfall: str | None  # why the data cannot support a target for recall or precision
    refit: Refit

    @property
    def found_a_pattern(self) -> bool:
        """Otherwise every item gets the base rate."""
        return any(self.model.scorer.calibration.slopes)


def calibrate(
    make_model: Callable[[Calibration, Task], M], fits: Sequence[HeadFit], loaded: LoadedItems, problem: Problem
) -> FitResult[M]:
    """The first fit is that of the linear head. The model has a head for each fit that has a weight, or stays."""
    linear = fits[0]
    fits = [fit for fit in fits if fit.weight or fit.stays]
    task = problem.task
    split = problem.split
    held = split.validated
    y = problem.y_train[held]
    weights = split.training_weights[held]

    scores = np.sum([fit.weight * fit.out_of_fold[held] for fit in fits], axis=0)
    slope, offset = task.calibrate(scores, y, weights)
    prior_shift = _prior_shift(problem.options.prevalence, y, weights)
    out_of_fold = np.full((len(split.train), len(task.classes)), np.nan)
    out_of_fold[held] = task.probabilities(slope * scores + offset + prior_shift)
    tuning = task.tune(out_of_fold[held], y, problem.threshold_groups[held], problem.options, weights)

    slopes = tuple(slope * fit.weight for fit in fits)
    intercept = np.zeros(task.outputs) + offset + sum(slope * fit.weight * fit.offset for fit in fits)
    if split.forward:
        # That offset is how far each period lay from those before it. To add it once more would extend a trend.
        scorer = make_model(Calibration(slopes, intercept), task).scorer
        final = scorer.decision_function(loaded, split.train[held]).log_odds
        recent = weights * recency_weights(split.ages[held], linear.half_life)
        intercept = intercept + _match_class_shares(task, final, y, recent)

    def refit(cv: Sequence[Fold]) -> Floats:
        return slope * np.sum([fit.weight * fit.refit(cv) for fit in fits], axis=0) + offset

    details = {
        "C": linear.C,
        "calibration_slope": slope,
        "threshold_reason": tuning.reason,
        "base_rate": tuning.base_rate,
        "half_life": linear.half_life and round(linear.half_life * len(split.train)),
    }
    model = make_model(Calibration(slopes, intercept + prior_shift), tuning.task).with_metadata(fit=details)
    return FitResult(model, out_of_fold, [fit.name for fit in fits if not fit.converged], tuning.shortfall, refit)


def drift_reference(
    out_of_fold: Floats, statistics: Iterable[DriftStatistic], problem: Problem, sample: Mask, groups_arrive_whole: bool
) -> Floats:
    """The statistics are those of a `sample` of the training rows."""
    split = problem.split
    y = problem.y_train[sample]
    as_labelled = np.eye(len(problem.task.classes))[y]
    proba = np.where(split.validated[sample, None], out_of_fold[sample], as_labelled)
    return learn_reference(statistics, y, proba, split.groups[split.train[sample]], groups_arrive_whole)


def _prior_shift(prevalence: float | None, y: Indices, weights: Floats) -> float:
    """What takes the log-odds from the share of "yes" in training to the share in use."""
    if prevalence is None:
        return 0.0
    return float(logit(prevalence) - logit(base_rate(y, weights)))


def _match_class_shares(task: Task, scores: Floats, y: Indices, weights: Floats) -> Floats:
    """What to add to the scores so that the mean probabilities are the classes' shares: iterative scaling."""
    classes = len(task.classes)
    shares = (np.bincount(y, weights, classes) + 0.5) / (weights.sum() + classes / 2)
    shift = np.zeros(task.outputs)
    for _ in range(200):
        step = np.log(shares / np.average(task.probabilities(scores + shift), axis=0, weights=weights))
        shift += task.scores(step)
        if np.abs(step).max() < 1e-3:
            break
    return shift
