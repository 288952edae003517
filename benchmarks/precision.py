"""What the default precision costs on each set of photos, against --precision f32.

    python precision.py [SET ...]

It trains both ways on one split, and then has the default model predict the held-out photos both ways.
"""

import sys
from unittest import mock

import numpy as np
from common import photo_set, processor

import pixlogit
from pixlogit.photos.features.embedding import EXACT, Precision
from pixlogit.photos.features.items import read_photos
from pixlogit.photos.read.source import photos_in
from pixlogit.support.parallel import Runtime

SETS = ["hotdog", "ksdd", "elpv", "eth80", "brain_mri_augmented"]
MAX_PHOTOS = 500


def score_errors(model, photos):
    """The root mean square of the error in log-odds, in int8 and in floats, before any photo is read again."""
    extraction = model.scorer.extraction(Runtime())

    def scores(precision):
        loaded = read_photos(photos, extraction.at(precision), Runtime())
        return model.scorer.decision_function(loaded, np.arange(len(photos))).log_odds

    exact = scores(EXACT)
    contrast = model.task.contrast(model.task.compared_classes(exact))
    errors = (scores(Precision(extraction.inference.precision, int8, True)) - exact for int8 in (True, False))
    return [np.sqrt(np.mean(np.sum(contrast * error, axis=1) ** 2)) for error in errors]


def compare(name):
    run = pixlogit.train(photo_set(name), good="none")
    # Similar photos are grouped by their features, so another precision would give another test set.
    with mock.patch("pixlogit.workflows.one_target.make_split", lambda *_: run.result.split):
        in_f32 = pixlogit.train(photo_set(name), good="none", precision="f32")
    model = run.model
    rows = run.result.assessment.scored.rows[:MAX_PHOTOS]
    photos = list(photos_in([photo_set(name) / run.result.data.dataset.names[row] for row in rows]))
    fast, exact = (model.predict(photos, precision=precision) for precision in ("fast", "f32"))
    moved = max(abs(a.probability - b.probability) for a, b in zip(fast, exact, strict=True))
    changed = sum((a.label, a.unfamiliar) != (b.label, b.unfamiliar) for a, b in zip(fast, exact, strict=True))
    loaded = read_photos(photos, model.extraction(Runtime()), Runtime())
    twice = np.mean([embedding.precision == EXACT for embedding in loaded.embeddings])
    int8, floats = score_errors(model, photos)
    print(f"{name}: log loss {run.test['log_loss']:.4f}, and {in_f32.test['log_loss']:.4f} in f32")
    print(f"  {model.scorer.fast_path}; the scores' errors are {int8:.3f} in int8 and {floats:.3f} in floats")
    print(f"  of {len(photos)} photos, {twice:.0%} end in f32, {changed} decisions change,", end=" ")
    print(f"and a probability moves by up to {moved:.3f}", flush=True)


if __name__ == "__main__":
    print(processor())
    for name in sys.argv[1:] or SETS:
        compare(name)
