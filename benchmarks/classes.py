"""Eight classes: the printed accuracy, the log loss beside scikit-learn's multinomial fit, and the time."""

import statistics
import tempfile
from pathlib import Path

import numpy as np
from common import PIXLOGIT, photo_features, photo_set, processor, timed
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import pixlogit

DATA = photo_set("eth80")
PENALTIES = {"logisticregression__C": np.logspace(-3, 3, 7)}


def peer_log_loss(X, y, plan):
    """On the same items, tuned on the same folds."""
    losses = []
    for one in plan.outer_folds or [plan]:
        peer = make_pipeline(StandardScaler(), LogisticRegression(max_iter=2000))
        search = GridSearchCV(peer, PENALTIES, scoring="neg_log_loss", cv=PredefinedSplit(one.folds))
        proba = search.fit(X[one.train], y[one.train]).predict_proba(X[one.test])
        losses.extend(-np.log(proba[np.arange(len(one.test)), y[one.test]]))
    return np.mean(losses)


def quality():
    X, y = photo_features(DATA)
    for seed in range(3):
        run = pixlogit.train(DATA, seed=seed)
        by_object = pixlogit.train(DATA, seed=seed, group_by="^[^-]+", test_fraction=0)
        ours = run.test["log_loss"]
        peer = peer_log_loss(X, y, run.result.split)
        print(
            f"seed {seed}, {run.result.split.method}: accuracy {run.test['accuracy']:.1%}, and "
            f"{by_object.test['accuracy']:.1%} by true object; log loss {ours:.4f}, and {peer:.4f} in scikit-learn"
        )


def speed():
    with tempfile.TemporaryDirectory() as folder:
        command = PIXLOGIT, "train", DATA, "-o", Path(folder, "model.pixlogit"), "--force"
        rounds = [(timed(*command)[0], timed(*command, "--positive", "cow")[0]) for _ in range(4)]
    many, one = map(statistics.median, zip(*rounds[1:], strict=True))  # the first round fills the cache
    print(f"warm cache: {many:.1f} s for eight classes, {one:.1f} s with --positive: {many / one:.2f} times as long")


if __name__ == "__main__":
    print(processor())
    quality()
    speed()
