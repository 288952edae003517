"""From the training rows of a plan to a model. No other row is looked at."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import logit

from pixlogit.encoders.base import Encoder
from pixlogit.encoders.pool import Pool, Variation
from pixlogit.fitting.calibration import base_rate, best_mix, shift_to_the_shares, slope_and_offset
from pixlogit.fitting.linear import Fitted, scores_at
from pixlogit.fitting.options import ThresholdOptions
from pixlogit.fitting.recency import favour_the_latest, recency_weights
from pixlogit.fitting.spot import MOST_CLASSES, SpotProblem
from pixlogit.fitting.threshold import choose_threshold
from pixlogit.heads.base import Head
from pixlogit.heads.linear import LinearHead
from pixlogit.heads.spot import SpotHead
from pixlogit.model.calibration import Calibration, probabilities
from pixlogit.model.model import Model
from pixlogit.model.record import Record
from pixlogit.splitting.folds import Pair
from pixlogit.splitting.plan import Plan
from pixlogit.support.arrays import Floats, Indices

Refit = Callable[[Sequence[Pair]], Floats]  # out-of-fold scores on other pairs, with every choice as it was made


@dataclass(frozen=True)
class FitResult:
    model: Model
    out_of_fold: Floats  # (training rows, classes): calibrated probabilities, or NaN where never held out
    not_converged: list[str]  # the kinds of head whose optimiser stopped early
    shortfall: str | None  # why the data cannot support a target for recall or precision
    refit: Refit


@dataclass(frozen=True)
class _Part:
    """A head, before its calibration."""

    head: Head
    offset: Floats | float  # what its out-of-fold scores have beyond the head's own
    out_of_fold: Floats
    refit: Refit
    converged: bool
    weight: float = 1.0


def fit_model(
    fitted: Fitted,
    pool: Pool,
    y: Indices,
    classes: tuple[str, ...],
    plan: Plan,
    options: ThresholdOptions,
    variations: Sequence[Variation] = (),
    signs: Sequence[int] = (1, -1),
) -> FitResult:
    """Adds a spot head of one of the `signs` if it earns its place, the calibration and the threshold."""
    rows, y, held = plan.train, y[plan.train], plan.validated
    encoder, weights = fitted.encoder, plan.training_weights[held]
    linear, half_life = favour_the_latest(fitted.X, y, plan, fitted.linear) if plan.forward else (fitted.linear, None)
    if fitted.out_of_fold is not None and not half_life:
        linear = replace(linear, out_of_fold=fitted.out_of_fold)
    parts = [_linear_part(replace(fitted, linear=linear), y, plan.training_weights)]
    if linear.C and signs and len(classes) <= MOST_CLASSES:
        encoder, parts = _with_a_spot(encoder, pool, y, len(classes), plan, variations, signs, parts[0])

    scores, y = np.sum([part.weight * part.out_of_fold[held] for part in parts], axis=0), y[held]
    slope, offset = slope_and_offset(scores, y, weights)
    in_use = 0.0 if options.prevalence is None else float(logit(options.prevalence) - logit(base_rate(y, weights)))
    out_of_fold = np.full((len(rows), len(classes)), np.nan)
    out_of_fold[held] = probabilities(slope * scores + offset + in_use)
    threshold, reason, shortfall = None, None, None
    if len(classes) == 2:
        threshold, reason, shortfall = choose_threshold(
            out_of_fold[held, 1], y, plan.groups[rows[held]], options, weights
        )

    slopes = tuple(slope * part.weight for part in parts)
    intercept = np.zeros(scores.shape[1]) + offset + sum(s * part.offset for s, part in zip(slopes, parts, strict=True))
    fit = {
        "C": linear.C,
        "calibration_slope": slope,
        "threshold_reason": reason,
        "base_rate": base_rate(y, weights) if len(classes) == 2 else None,
        "half_life": half_life and round(half_life * len(rows)),
    }
    model = Model(
        encoder, tuple(p.head for p in parts), Calibration(slopes, intercept), classes, threshold, Record(fit=fit)
    )
    if plan.forward:
        # That offset is how far each period lay from those before it. To add it once more would extend a trend.
        final = model.scores(encoder.transform(pool, rows[held]))
        intercept = intercept + shift_to_the_shares(final, y, weights * recency_weights(plan.ages[held], half_life))

    def refit(pairs: Sequence[Pair]) -> Floats:
        return slope * np.sum([part.weight * part.refit(pairs) for part in parts], axis=0) + offset

    model = replace(model, calibration=Calibration(slopes, intercept + in_use))
    return FitResult(model, out_of_fold, [part.head.kind for part in parts if not part.converged], shortfall, refit)


def _linear_part(fitted: Fitted, y: Indices, weights: Floats) -> _Part:
    (coef, shift), linear = fitted.encoder.neutralise(fitted.coef), fitted.linear

    def refit(pairs: Sequence[Pair]) -> Floats:
        return scores_at(fitted.X, y, coef.shape[1], pairs, weights, linear.C)

    return _Part(LinearHead(coef), linear.intercept + shift, linear.out_of_fold, refit, linear.converged)


def _is_all_but_perfect(scores: Floats, y: Indices) -> bool:
    wrong = scores.argmax(axis=1) != y
    return bool(np.mean([wrong[y == label].mean() for label in np.unique(y)]) < 0.01)


def _with_a_spot(
    encoder: Encoder,
    pool: Pool,
    y: Indices,
    classes: int,
    plan: Plan,
    variations: Sequence[Variation],
    signs: Sequence[int],
    linear: _Part,
) -> tuple[Encoder, list[_Part]]:
    """The heads that earn their place, with their weights."""
    if (tokens := encoder.tokens(pool)) is None:
        return encoder, [linear]
    if classes > 2 and _is_all_but_perfect(linear.out_of_fold[plan.validated], y[plan.validated]):
        return encoder, [linear]  # a spot for each class would take longer than all else, with nothing to gain
    varied = [(own, one.positions(plan.train)) for one in variations if (own := encoder.tokens(one.pool))]
    problem, held = SpotProblem((tokens, plan.train), y, classes, varied), plan.validated
    spots = problem.fit(plan.pairs, signs if classes == 2 else [1])
    mixes = [best_mix(linear.out_of_fold[held], spot.out_of_fold[held], y[held]) for spot in spots]
    mix, spot = min(zip(mixes, spots, strict=True), key=lambda pair: pair[0].loss)
    if not mix.second:
        return encoder, [linear]

    def refit(pairs: Sequence[Pair]) -> Floats:
        return problem.fit(pairs, [spot.sign])[0].out_of_fold

    spotting = _Part(
        SpotHead(spot.sign, spot.average), spot.offset, spot.out_of_fold, refit, spot.converged, mix.second
    )
    return tokens.scoring(spot.matrix), [replace(linear, weight=mix.first), spotting] if mix.first else [spotting]
