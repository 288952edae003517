"""What a score for each patch brings, with folds by group and no other option.

    PIXLOGIT_TEST_DATA=... python spots.py [ksdd elpv hotdog mosaics]

"Whole photo" is the linear head alone, in the same run.
"""

import sys
import tempfile
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np
from common import data_folder, photo_set, processor
from PIL import Image

import pixlogit

SEEDS = range(3)
train = partial(pixlogit.train, good="none")  # without the anomaly head


@contextmanager
def whole_photo():
    """All layers and no spot head, as in 0.1."""
    with (
        mock.patch("pixlogit.photos.heads.spot._MAX_CLASSES", 0),
        mock.patch("pixlogit.photos.fit.PhotoFitter.select_exit_layer", lambda _, whole: whole),
    ):
        yield


def both(what, figure):
    with whole_photo():
        before = [figure(seed) for seed in SEEDS]
    after = [figure(seed) for seed in SEEDS]
    listed = " ".join(f"{one:.3f}" for one in after)
    print(f"{what}: whole photo {np.mean(before):.3f}, now {np.mean(after):.3f} ({listed})")


def labelled(name):
    paths = np.array(sorted(photo_set(name).glob("*/*.jpg")))
    return paths, np.array([path.parent.name for path in paths])


def ksdd():
    for yes in ("cracked", "sound"):
        both(
            f"ksdd with {yes} as yes, log loss",
            lambda seed, yes=yes: train(photo_set("ksdd"), positive=yes, group_by=r"^kos\d+", seed=seed).test[
                "log_loss"
            ],
        )
    paths, labels = labelled("ksdd")
    parts = np.array([path.name[:5] for path in paths])

    def on_the_mask(seed):
        folds = np.random.default_rng(seed).permutation(len(set(parts)))[np.unique(parts, return_inverse=True)[1]] % 5
        hits = []
        for fold in range(5):
            seen = folds != fold
            model = train(list(paths[seen]), labels[seen], group_by=parts[seen]).model
            for path in paths[~seen & (labels == "cracked")]:
                mask = Image.open(data_folder() / "masks/ksdd" / f"{path.stem}.png").convert("L").convert("F")
                touched = np.asarray(mask.resize((16, 16), Image.Resampling.BOX)).ravel() > 0
                hits.append(touched[model.explain(path).terms.values.argmax()])
        return np.mean(hits)

    with whole_photo():
        before = on_the_mask(0)
    print(f"ksdd, top patch on the mask: whole photo {before:.0%}, now {on_the_mask(0):.0%}")


def elpv():
    paths, labels = labelled("elpv")
    blocks = [int(path.stem[4:]) // 60 for path in paths]  # a module's cells follow each other
    both("elpv, log loss", lambda seed: train(list(paths), labels, group_by=blocks, seed=seed).test["log_loss"])


def hotdog():
    both("hotdog, test log loss", lambda seed: train(photo_set("hotdog"), seed=seed).test["log_loss"])


def without_a_closer_look():
    return mock.patch("pixlogit.photos.kind.suggest_resolution", return_value=[])


def mosaics():
    """Nine photos of ksdd in one, of which one or none is cracked. No part is in both training and test."""
    paths, labels = labelled("ksdd")
    rng = np.random.default_rng(0)
    in_test = np.array([int(path.stem[3:5]) % 3 == 0 for path in paths])
    with tempfile.TemporaryDirectory() as folder:
        for side, own, count in (("train", ~in_test, 160), ("test", in_test, 100)):
            for number in range(count):
                label = ("sound", "cracked")[number % 2]
                chosen = [*rng.choice(paths[own & (labels == "sound")], 8), rng.choice(paths[own & (labels == label)])]
                mosaic = Image.new("L", (1500, 3780))
                for place, path in zip(rng.permutation(9), chosen, strict=True):
                    mosaic.paste(Image.open(path).resize((500, 1260)), (place % 3 * 500, place // 3 * 1260))
                Path(folder, side, label).mkdir(parents=True, exist_ok=True)
                mosaic.save(Path(folder, side, label, f"{number}.jpg"), quality=85)
        with whole_photo(), without_a_closer_look():
            print(f"mosaics, whole photo: AUC {train(folder).test['auc']:.3f}")
        for tiles in (1, 9):
            run = train(folder, tiles=tiles)
            advice = [f"{f.message} {f.advice}" for f in run.findings if f.kind == "resolution"]
            print(f"mosaics, --tiles {tiles}: AUC {run.test['auc']:.3f}", *advice)


if __name__ == "__main__":
    print(processor())
    for name in sys.argv[1:] or ["ksdd", "elpv", "hotdog", "mosaics"]:
        globals()[name]()
