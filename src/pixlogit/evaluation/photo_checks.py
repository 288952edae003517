"""What can be wrong with photos."""

import numpy as np

from pixlogit.data.dataset import Dataset
from pixlogit.encoders.photos.pool import PhotoPool
from pixlogit.evaluation.findings import Cue

_SUSPECT_AUC = 0.85


def cues(pool: PhotoPool, dataset: Dataset) -> list[Cue]:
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
