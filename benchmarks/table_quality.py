"""Test log loss against a tuned scikit-learn pipeline on the same split, and German credit's published costs.

    PIXLOGIT_TEST_DATA=... python benchmarks/table_quality.py [TABLE ...]

Targets: a log loss at most 2% above the pipeline's, and a lower test cost with --cost-fn 5 than without.
"""

import os
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from common import processor
from sklearn.metrics import log_loss
from table_peer import pipeline

import pixlogit

SEEDS = range(5)

# The target, its "yes", and the columns that a careful user would not give to the pipeline.
TABLES = {
    "titanic": ("Survived", "1", ["PassengerId", "Name", "Ticket", "Cabin"]),
    "telco_churn": ("Churn", "Yes", ["customerID"]),
    "adult": ("income", ">50K", []),
}


def train(path, **options):
    """The model, the test rows and every row's probability."""
    run = pixlogit.train(path, **options)
    return run.model, run.result.split.test, np.array([row.probability for row in run.model.predict(path)])


def compare(path, target, positive, dropped, seed):
    _, test, ours = train(path, target=target, positive=positive, seed=seed)
    X = pd.read_csv(path, skipinitialspace=True, na_values="?").drop(columns=dropped)
    y = X.pop(target).astype(str) == positive
    peer = pipeline(X, np.logspace(-3, 2, 11)).fit(X.drop(test), y.drop(test)).predict_proba(X.loc[test])
    return log_loss(y[test], ours[test]), log_loss(y[test], peer)


def cost(path, cost_fn, seed):
    model, test, p = train(path, target="class", positive="2", cost_fn=cost_fn, seed=seed)
    bad = pd.read_csv(path)["class"][test] == 2
    refused = p[test] >= model.threshold
    return np.mean(5 * (bad & ~refused) + (~bad & refused))


if __name__ == "__main__":
    folder = Path(os.environ["PIXLOGIT_TEST_DATA"], "tables")
    print(f"{processor()}, {len(SEEDS)} seeds")
    for name in sys.argv[1:] or [*TABLES, "german_credit"]:
        path = folder / f"{name}.csv"
        if name in TABLES:
            ours, peer = np.array([compare(path, *TABLES[name], seed) for seed in SEEDS]).T
            gaps = " ".join(f"{gap:+.2%}" for gap in ours / peer - 1)
            print(f"{name}: log loss {ours.mean():.4f}, pipeline {peer.mean():.4f}; gap by seed: {gaps}")
        else:
            plain = np.mean([cost(path, 1, seed) for seed in SEEDS])
            told = np.mean([cost(path, 5, seed) for seed in SEEDS])
            print(f"{name}: cost per test row {plain:.3f} by default, {told:.3f} with --cost-fn 5")
