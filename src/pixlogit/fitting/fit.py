"""From the training rows of a plan to a model. No other row is looked at."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import logit

from pixlogit.encoders.base import Encoder
from pixlogit.encoders.pool import Pool, Variation
from pixlogit.fitting.calibration import base_rate, calibrate, calibrate_softmax
from pixlogit.fitting.linear import fit_linear
from pixlogit.fitting.options import ThresholdOptions
from pixlogit.fitting.threshold import choose_threshold
from pixlogit.heads.linear import LinearHead
from pixlogit.model.calibration import Calibration, probabilities
from pixlogit.model.model import Model
from pixlogit.model.record import Record
from pixlogit.splitting.plan import Plan
from pixlogit.support.arrays import Floats, Indices


@dataclass(frozen=True)
class FitResult:
    model: Model
    out_of_fold: Floats  # (training rows, classes): calibrated probabilities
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
    linear = fit_linear(X, y, len(classes), plan.folds)

    offset: float | Floats
    if len(classes) == 2:
        slope, offset = calibrate(linear.out_of_fold[:, 0], y)
    else:
        slope, offset, _ = calibrate_softmax(linear.out_of_fold, y)
    if options.prevalence is not None:
        offset += float(logit(options.prevalence) - logit(base_rate(y)))
    out_of_fold = probabilities(slope * linear.out_of_fold + offset)
    threshold, reason, shortfall = None, None, None
    if len(classes) == 2:
        threshold, reason, shortfall = choose_threshold(out_of_fold[:, 1], y, plan.groups[rows], options)

    coef, shift = encoder.neutralise(linear.coef)
    calibration = Calibration((slope,), slope * (linear.intercept + shift) + offset)
    record = Record(fit={"C": linear.C, "calibration_slope": slope, "threshold_reason": reason})
    model = Model(encoder, (LinearHead(coef),), calibration, classes, threshold, record)
    return FitResult(model, out_of_fold, linear.converged, shortfall)
