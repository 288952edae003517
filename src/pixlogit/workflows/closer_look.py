"""Whether a weak model of photos would gain from seeing them in more detail: tried on a sample, and not guessed."""

from dataclasses import replace

import numpy as np

from pixlogit.encoders.photos.encoder import PhotoEncoder
from pixlogit.encoders.photos.extractor import Extractor
from pixlogit.encoders.photos.pool import PhotoPool, read_photos
from pixlogit.encoders.photos.tiles import MOST_TILES
from pixlogit.evaluation.findings import Finding
from pixlogit.fitting.fit import fit_model
from pixlogit.fitting.linear import fit_plainly
from pixlogit.fitting.options import ThresholdOptions
from pixlogit.splitting.folds import make_folds, turns
from pixlogit.splitting.plan import Plan
from pixlogit.support.arrays import Floats, Indices

_TILES_TO_TRY = 900  # in all: about as long as reading that many photos
_FEWEST_PHOTOS = 60
_MOST_TIMES = 9  # the present number of tiles


def resolution(pool: PhotoPool, y: Indices, classes: tuple[str, ...], plan: Plan) -> list[Finding]:
    recipe = pool.job.recipe
    (left, top, right, bottom), extractor = recipe.crop, recipe.extractor
    area = float(np.median([pool.embeddings[row].width * pool.embeddings[row].height for row in plan.train]))
    area *= (right - left) * (bottom - top)
    if (closer := _closer(extractor, area)) is None:
        return []
    count = max(_TILES_TO_TRY // closer.tiles, _FEWEST_PHOTOS) if closer.costly else _TILES_TO_TRY
    rows = plan.train[np.argsort(turns(y[plan.train]), kind="stable")[: min(count, max(len(plan.train) // 2, 200))]]
    seen_closer = read_photos(
        [pool.photos[row] for row in rows], replace(recipe, extractor=closer), pool.runtime, None, True
    )
    if seen_closer.errors:
        return []

    folds, places = make_folds(y[rows], plan.groups[rows], plan.draws[rows]), np.arange(len(rows))
    sample = Plan(rows, rows[:0], folds, plan.groups, plan.draws, plan.method)
    before = _losses(pool, y, classes, sample)
    after = _losses(seen_closer, y[rows], classes, replace(sample, train=places, groups=plan.groups[rows]))
    gains = np.bincount(plan.groups[rows], before - after)
    if gains.sum() < max(2 * np.linalg.norm(gains), 0.1 * before.sum()):
        return []
    option = f"--tiles {closer.tiles}" if closer.costly else f"--size {closer.size}"
    message = (
        f"The model sees too little detail: on a sample of {len(rows):,} photos, {option} lowered the log loss from "
        f"{before.mean():.2f} to {after.mean():.2f}."
    )
    slower = (
        f" Each photo then takes about {closer.tiles / extractor.tiles:.0f} times as long." if closer.costly else ""
    )
    return [Finding("resolution", "warning", message, f"Train again with {option}.{slower}")]


def _closer(extractor: Extractor, area: float) -> Extractor | None:
    """The next setting, if photos of this many pixels have at least twice as many as are seen now."""
    times = area / extractor.detail**2
    if times < 2 or extractor.width == 1:
        return None
    if extractor.costly:
        closer = replace(extractor, tiles=min(extractor.tiles * (_MOST_TIMES if times > 16 else 4), MOST_TILES))
    else:
        closer = replace(extractor, size=min(2 * extractor.size, extractor.sizes[-1]))
    return None if closer == extractor else closer


def _losses(pool: PhotoPool, y: Indices, classes: tuple[str, ...], plan: Plan) -> Floats:
    fitted = fit_plainly(PhotoEncoder.fit(pool, plan.train), pool, y, len(classes), plan)
    proba = fit_model(fitted, pool, y, classes, plan, ThresholdOptions()).out_of_fold
    return -np.log(proba[np.arange(len(proba)), y[plan.train]].clip(1e-15))
