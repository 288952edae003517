"""Whether the scores, the intervals and the unfamiliar flag can be believed."""

import re
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from common import photo_features, photo_set
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import pixlogit
from pixlogit.core.metrics import Predictions, binary_metrics
from pixlogit.core.options import ThresholdOptions


def linked(photos, folder):
    """The same photos in the same classes, under names that say nothing."""
    for number, index in enumerate(np.random.default_rng(0).permutation(len(photos))):
        (folder / photos[index].parent.name).mkdir(exist_ok=True)
        (folder / photos[index].parent.name / f"{number}.jpg").symlink_to(photos[index].resolve())
    return folder


def pooled_accuracy(run):
    parts = (run.result.assessment.out_of_fold, run.result.assessment.scored)
    return np.concatenate([part.predicted == part.y for part in parts]).mean()


def leakage():
    data = photo_set("brain_mri_augmented")
    photos = sorted(data.glob("*/*.jpg"))
    with tempfile.TemporaryDirectory() as folder:
        hidden = linked(photos, Path(folder))
        runs = [pixlogit.train(hidden, seed=seed) for seed in range(3)]
    print("scans, names hidden, seeds 0 to 2:", *(f"{pooled_accuracy(run):.1%}" for run in runs))
    runs = [pixlogit.train(data, group_by=r"^(.*)_0_\d+\.jpg$", seed=seed) for seed in range(2)]
    print("scans, by true original, seeds 0 and 1:", *(f"{pooled_accuracy(run):.1%}" for run in runs))
    X, y = photo_features(data)
    peer = make_pipeline(StandardScaler(), LogisticRegression(C=0.01, max_iter=1000))
    originals = [re.sub(r"_0_\d+\.jpg$", "", path.name) for path in photos]
    for what, splitter, groups in (
        ("true original", StratifiedGroupKFold, originals),
        ("chance", StratifiedKFold, None),
    ):
        scores = [
            cross_val_score(peer, X, y, groups=groups, cv=splitter(shuffle=True, random_state=seed)).mean()
            for seed in range(3)
        ]
        print(f"scans, scikit-learn, split by {what}:", *(f"{score:.1%}" for score in scores))
    cells = pixlogit.train(photo_set("elpv"))
    largest = np.bincount(cells.result.split.groups).max()
    print(f"elpv: {pooled_accuracy(cells):.1%}; the largest group has {largest} cells")


def unfamiliar():
    data = photo_set("hotdog")

    def flagged(model, folder):
        return np.mean([p.unfamiliar for p in model.predict(folder) if not p.error])

    model = pixlogit.train(data).model
    for folder in (data / "test", photo_set("elpv"), photo_set("brain_mri_augmented")):
        print(f"unfamiliar to the hot dog model, {folder.name}: {flagged(model, folder):.1%}")
    alarms = []
    for seed in range(100, 110):
        rng = np.random.default_rng(seed)
        some = [
            path
            for name in ("hot_dog", "not_hot_dog")
            for path in rng.permutation(sorted(data.glob(f"train/{name}/*.jpg")))[:20]
        ]
        with tempfile.TemporaryDirectory() as folder:
            alarms.append(flagged(pixlogit.train(linked(some, Path(folder))).model, data / "test"))
    print(f"false alarms from 40 photos, 10 draws: mean {np.mean(alarms):.1%}, worst {max(alarms):.1%}")


def simulated(rng, subjects, rows_each):
    """The rows of one subject share its label, and differ by a little noise."""
    x = rng.normal(size=(subjects, 4))
    y = rng.random(subjects) < expit(x @ [1.5, -1, 0.5, 0] - 0.5)
    subject = np.repeat(np.arange(subjects), rows_each)
    return pl.DataFrame(x[subject] + rng.normal(0, 0.3, (len(subject), 4))).with_columns(
        y=y[subject] * 1, subject=subject
    )


def coverage(repeats=200):
    """The whole of `train`, against what its model really does on fresh rows."""
    rng = np.random.default_rng(0)
    fresh = simulated(rng, 20_000, 1)
    y = fresh["y"].to_numpy()
    for subjects, rows_each in ((60, 1), (200, 1), (500, 1), (150, 5)):
        covered = {}
        for _ in range(repeats):
            run = pixlogit.train(simulated(rng, subjects, rows_each), target="y", group_by="subject")
            p = np.array([prediction.probability for prediction in run.model.predict(fresh)])
            truth = binary_metrics(
                Predictions(
                    np.arange(len(y)), y, np.c_[1 - p, p], p >= run.model.threshold, np.arange(len(y)), np.ones(len(y))
                ),
                ThresholdOptions(),
            ).values()
            for name, bounds in run.to_json()["intervals"].items():
                if bounds and truth[name] is not None:
                    covered.setdefault(name, []).append(bounds[0] <= truth[name] <= bounds[1])
        shares = {name: np.mean(hits) for name, hits in covered.items()}
        worst = min(shares, key=shares.get)
        print(
            f"{subjects} subjects x {rows_each}, {run.result.split.method}: "
            f"accuracy covered {shares['accuracy']:.1%}, least {worst} {shares[worst]:.1%}"
        )


if __name__ == "__main__":
    leakage()
    unfamiliar()
    coverage()
