"""What can be wrong with photos."""

import numpy as np

from pixlogit.encoders.photos.pool import PhotoPool
from pixlogit.evaluation.findings import Cue, Finding
from pixlogit.support.arrays import Indices

_SUSPECT_AUC = 0.85


def cues(pool: PhotoPool) -> list[Cue]:
    brightness = pool.brightness(range(len(pool.photos)))
    width, height = np.array([(photo.width, photo.height) for photo in pool.embeddings], float).clip(1).T
    kinds = np.unique([photo.format for photo in pool.embeddings], return_inverse=True)[1]
    sources = "The classes may come from different cameras or sources. Collect them all in the same way."
    lighting = "Unless brightness is the very thing to detect, photograph every class in the same light."
    of_files = {"image size": width * height, "image shape": width / height, "file type": kinds}
    return [
        Cue("brightness", brightness, True, _SUSPECT_AUC, "shortcut", lighting),
        *(Cue(name, values, False, _SUSPECT_AUC, "shortcut", sources) for name, values in of_files.items()),
    ]


def resolution(pool: PhotoPool, rows: Indices) -> list[Finding]:
    """For a model that gained little over the baseline."""
    (left, top, right, bottom), extractor = pool.job.recipe.crop, pool.job.recipe.extractor
    photos = (pool.embeddings[row] for row in rows)
    side = np.median([max(photo.width * (right - left), photo.height * (bottom - top)) for photo in photos])
    if side < 1.1 * extractor.size:
        return []
    message = (
        f"The photos are about {side:,.0f} pixels across, and the model sees them at {extractor.size}, "
        "so something as fine as a hairline scratch is lost on the way."
    )
    larger = min(2 * extractor.size, extractor.sizes[-1])
    advice = "If the labels are right and the evidence is small, train again on only its region with --crop"
    advice += f", or with --size {larger}." if larger > extractor.size else "."
    if not extractor.costly:
        advice += " The default features see far more than these."
    return [Finding("resolution", "warning", message, advice)]
