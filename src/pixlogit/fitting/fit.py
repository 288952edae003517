"""From the training rows of a plan to a model. No other row is looked at."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import logit

from pixlogit.encoders.base import Encoder
from pixlogit.encoders.pool import Pool, Variation
from pixlogit.fitting.calibration import base_rate, shift_to_the_shares, slope_and_offset
from pixlogit.fitting.linear import fit_linear
from pixlogit.fitting.options import ThresholdOptions
from pixlogit.fitting.recency import favour_the_latest, recency_weights
from pixlogit.fitting.threshold import choose_threshold
from pixlogit.heads.linear import LinearHead, product
from pixlogit.model.calibration import Calibration, probabilities
from pixlogit.model.model import Model
from pixlogit.model.record import Record
from pixlogit.splitting.plan import Plan
from pixlogit.support.arrays import Floats, Indices


@dataclass(frozen=True)
class FitResult:
    model: Model
    out_of_fold: Floats  # (training rows, classes): calibrated probabilities, or NaN where never held out
    converged: bool
    shortfall: str | None  # why the data cannot support a target for recall or precision


def fit_model(
    encoder: Encoder,
    pool: Pool,
    y: Indices,
    classes: tuple[str, ...],
    plan: Plan,
    options: ThresholdOptions,
    variations: Sequence[Variation] = (),
) -> FitResult:
    """`encoder` has been fitted on the same training rows."""
    rows, y = plan.train, y[plan.train]
    X = encoder.transform(pool, rows).X
    if variations:
        X = np.vstack([X, *(encoder.transform(one.pool, one.positions(rows)).X for one in variations)])
    linear = fit_linear(X, y, len(classes), plan.pairs)
    linear, half_life = favour_the_latest(X, y, plan, linear) if plan.forward else (linear, None)
    held = plan.validated
    scores, y, groups = linear.out_of_fold[held], y[held], plan.groups[rows[held]]

    slope, offset = slope_and_offset(scores, y)
    in_use = 0.0 if options.prevalence is None else float(logit(options.prevalence) - logit(base_rate(y)))
    out_of_fold = np.full((len(rows), len(classes)), np.nan)
    out_of_fold[held] = probabilities(slope * scores + offset + in_use)
    threshold, reason, shortfall = None, None, None
    if len(classes) == 2:
        threshold, reason, shortfall = choose_threshold(out_of_fold[held, 1], y, groups, options)

    if plan.forward:
        # That offset is how far each period lay from those before it. To add it once more would extend a trend.
        final = slope * (product(X, linear.coef)[: len(rows)][held] + linear.intercept)
        offset = shift_to_the_shares(final, y, recency_weights(plan.ages[held], half_life))
    coef, shift = encoder.neutralise(linear.coef)
    calibration = Calibration((slope,), slope * (linear.intercept + shift) + offset + in_use)
    rate = base_rate(y) if len(classes) == 2 else None
    fit = {"C": linear.C, "calibration_slope": slope, "threshold_reason": reason, "base_rate": rate}
    record = Record(fit=fit | {"half_life": half_life and round(half_life * len(rows))})
    model = Model(encoder, (LinearHead(coef),), calibration, classes, threshold, record)
    return FitResult(model, out_of_fold, linear.converged, shortfall)
