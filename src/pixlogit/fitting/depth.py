"""A defect shows in the first layers of a network, and an object only in the last. Fewer layers are quicker."""

from collections.abc import Sequence

import numpy as np

from pixlogit.encoders.photos.encoder import PhotoEncoder
from pixlogit.encoders.photos.pool import PhotoPool
from pixlogit.encoders.pool import Pool, Variation
from pixlogit.fitting.fit import FitResult, fit_model
from pixlogit.fitting.linear import fit_plainly
from pixlogit.fitting.options import ThresholdOptions
from pixlogit.heads.spot import SpotHead
from pixlogit.splitting.plan import Plan
from pixlogit.support.arrays import Indices

_SLACK, _MOST_SLACK = 1.0, 0.2  # in summed log loss, and as a share of it: less than one doubtful photo costs


def shallowest(
    whole: FitResult, pool: Pool, y: Indices, plan: Plan, options: ThresholdOptions, variations: Sequence[Variation]
) -> FitResult:
    """The fit with the fewest layers whose cross-validated loss is as good. It tries the heads that `whole` kept."""
    model, encoder = whole.model, whole.model.encoder
    if not (isinstance(encoder, PhotoEncoder) and isinstance(pool, PhotoPool) and encoder.recipe.extractor.costly):
        return whole
    if not any(model.calibration.slopes):
        return whole
    signs, held = [head.sign for head in model.heads if isinstance(head, SpotHead)], np.flatnonzero(plan.validated)
    labels = y[plan.train[held]]

    def loss(result: FitResult) -> float:
        return -float(options.weights(labels) @ np.log(result.out_of_fold[held, labels].clip(1e-15)))

    def if_as_good(depths: int) -> FitResult | None:
        shallow = encoder.stopping_early(depths, pool, plan.train, plan.folds)
        linear = fit_plainly(shallow, pool, y, len(model.classes), plan, variations)
        tried = fit_model(linear, pool, y, model.classes, plan, options, variations, signs)
        slack = min(_SLACK, _MOST_SLACK * loss(whole))
        return tried if loss(tried) <= loss(whole) + slack else None

    # Whichever is likelier to settle it comes first.
    if signs and model.is_binary:
        return if_as_good(1) or if_as_good(2) or whole
    return (if_as_good(1) or late) if (late := if_as_good(2)) else whole
