"""The simple properties of a photo that a model should not be able to get by on."""

import numpy as np

from pixlogit.core.evaluation.findings import ShortcutFeature
from pixlogit.photos.features.items import LoadedPhotos

_SUSPECT_AUC = 0.85


def shortcut_features(loaded: LoadedPhotos) -> list[ShortcutFeature]:
    brightness = loaded.brightness(range(len(loaded.photos)))
    width, height = np.array([(photo.width, photo.height) for photo in loaded.embeddings], float).clip(1).T
    kinds = np.unique([photo.format for photo in loaded.embeddings], return_inverse=True)[1]
    sources = "The classes may come from different cameras or sources. Collect them all in the same way."
    lighting = "Unless brightness is the very thing to detect, photograph every class in the same light."
    look = "See on the heat maps whether it looks at the evidence, and if not, keep only that region with --crop."
    of_files = {"image size": width * height, "image shape": width / height, "file type": kinds}
    return [
        ShortcutFeature("brightness", brightness, True, _SUSPECT_AUC, "shortcut", lighting, no_gain_advice=look),
        *(ShortcutFeature(name, values, False, _SUSPECT_AUC, "shortcut", sources) for name, values in of_files.items()),
    ]
