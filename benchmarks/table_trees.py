"""Test log loss against boosted trees, and against interpret's EBM if it is installed, on the same rows.

    PIXLOGIT_TEST_DATA=... python table_trees.py [TABLE ...]

Targets: a geometric mean of at most 1.02 times the trees'; 0.21 on mlc_churn; nowhere 2% above --linear; and on tate,
an AUC within 0.01 of TF-IDF with a tuned logistic regression.
"""

import sys
import time
from importlib.util import find_spec

import numpy as np
import pandas as pd
from common import data_folder, processor
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import pixlogit

SEEDS = range(5)
TABLES = {
    "mlc_churn": "churn",
    "spam7": "yesno",
    "adult": "income",
    "credit_data": "Status",
    "telco_churn": "Churn",
    "titanic": "Survived",
    "hmda": "deny",
    "attrition": "Attrition",
    "oj": "Purchase",
    "pima": "type",
}
IDENTIFIERS = ["customerID", "PassengerId", "Name", "Ticket", "Cabin"]


def peers(seed):
    yield (
        "trees",
        HistGradientBoostingClassifier(
            max_leaf_nodes=15, learning_rate=0.05, max_iter=1000, early_stopping=True, random_state=0
        ),
    )
    if find_spec("interpret") and not seed:  # it takes minutes
        from interpret.glassbox import ExplainableBoostingClassifier

        yield "EBM", ExplainableBoostingClassifier()


def one_seed(name, seed):
    """The log loss and the seconds of each."""
    path = next(data_folder().glob(f"*tables/{name}.csv"))
    figures = {}
    for what, linear in (("--linear", True), ("pixlogit", False)):
        start = time.perf_counter()
        run = pixlogit.train(path, target=TABLES[name], seed=seed, linear=linear)
        figures[what] = run.test["log_loss"], time.perf_counter() - start
    X = pd.read_csv(path, skipinitialspace=True, na_values="?").drop(columns=IDENTIFIERS, errors="ignore")
    y = X.pop(TABLES[name])
    plan = run.result.split
    X = X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category"))
    for what, peer in peers(seed):
        start = time.perf_counter()
        parts = plan.outer_folds or [plan]
        p = np.concatenate([peer.fit(X.iloc[one.train], y[one.train]).predict_proba(X.iloc[one.test]) for one in parts])
        figures[what] = log_loss(y[np.concatenate([one.test for one in parts])], p), time.perf_counter() - start
    return figures


def text():
    path = data_folder() / "harder_tables/tate.csv"
    areas = []
    table = pd.read_csv(path).fillna("")
    for seed in SEEDS:
        run = pixlogit.train(path, target="recent", seed=seed)
        train = table.iloc[run.result.split.train]
        test = table.iloc[run.result.split.test]
        areas.append([run.test["auc"]])
        for options in ({}, {"ngram_range": (1, 2)}, {"ngram_range": (1, 2), "min_df": 5}):
            words = make_column_transformer(*((TfidfVectorizer(**options), name) for name in ("title", "medium")))
            tuned = GridSearchCV(LogisticRegression(max_iter=2000), {"C": [0.3, 1, 3, 10, 30]}, scoring="neg_log_loss")
            p = make_pipeline(words, tuned).fit(train, train["recent"]).predict_proba(test)[:, 1]
            areas[-1].append(roc_auc_score(test["recent"], p))
    line = "tate: AUC {:.3f}; TF-IDF {:.3f}, with pairs of words {:.3f}, and of those in five rows or more {:.3f}"
    print(line.format(*np.mean(areas, axis=0)))


if __name__ == "__main__":
    print(processor())
    names = sys.argv[1:] or [*TABLES, "tate"]
    firsts = []
    means = []
    for name in (name for name in names if name != "tate"):
        seeds = [one_seed(name, seed) for seed in SEEDS]
        firsts.append(seeds[0])
        means.append({what: np.mean([one[what] for one in seeds], axis=0) for what in seeds[-1]})
        for title, own in ((name, means[-1]), ("  seed 0", seeds[0])):
            print(title, *(f"{what} {loss:.4f} ({seconds:.1f} s)" for what, (loss, seconds) in own.items()), sep=" | ")
    for title, tables in (("All seeds", means), ("Seed 0", firsts)):
        for what in tables[0] if tables else ():
            ratio = np.exp(np.mean([np.log(one[what][0] / one["trees"][0]) for one in tables]))
            print(f"{title}, {what}: {ratio:.3f} times the trees', in {sum(one[what][1] for one in tables):.1f} s")
    if "tate" in names:
        text()
