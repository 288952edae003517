"""The score that `train` prints with no options, beside the score that its model then meets.

    PIXLOGIT_TEST_DATA=... python in_use.py

Targets: the printed AUC is on average at most 0.03 too high (0.1 where the rule keeps drifting). On `hotel`, the
printed log loss is within a quarter of the next three months', or the verdict is not `use` and names the change.
"""

from datetime import date, timedelta

import numpy as np
import polars as pl
from common import data_folder
from sklearn.metrics import log_loss, roc_auc_score

import pixlogit

DRAWS = 20


def labelled(rng, X, score, **columns):
    return pl.DataFrame(X.round(3)).with_columns(**columns, y=(rng.logistic(size=len(X)) < score) * 1)


def independent(rng, n, strength):
    X = rng.normal(size=(n, 60))
    return labelled(rng, X, strength * X[:, :3].sum(axis=1) - 0.5)


def tripled(strength):
    return lambda rng: (pl.concat([independent(rng, 300, strength)] * 3), independent(rng, 5000, strength))


def rarer_class_repeated(rng):
    table = independent(rng, 600, 0).with_columns(y=(rng.random(600) < 0.15) * 1)
    return pl.concat([table, *[table.filter(y=1)] * 4]), independent(rng, 5000, 0)


def over_time(turn):
    """Two years of rows, and the next half year. `turn` gives the angle of the rule at each share of the two years."""

    def make(rng):
        t = np.sort(rng.uniform(0, 1.25, 5000))
        X = rng.normal(size=(5000, 6))
        days = pl.Series([date(2022, 1, 1) + timedelta(int(730 * share)) for share in t])
        table = labelled(rng, X, 2 * (np.cos(turn(t)) * X[:, 0] + np.sin(turn(t)) * X[:, 1]), column_x=days)
        return table.filter(t < 1).sample(fraction=1, shuffle=True, seed=0), table.filter(t >= 1)

    return make


def subjects(code, rows_each):
    """Under a name that says nothing. Each subject has a leaning of its own, and measurements that give it away."""

    def some(rng, count, first):
        who = rng.permutation(np.repeat(np.arange(count), rows_each(rng, count)))
        own = rng.normal(size=(count, 20))
        X = np.c_[own[who] + rng.normal(0, 0.2, (len(who), 20)), rng.normal(size=len(who))]
        score = X[:, 0] / 2 + X[:, -1] / 2 + rng.normal(0, 2, count)[who]
        return labelled(rng, X, score, column_x=pl.Series([code(first + one) for one in who.tolist()]))

    return lambda rng: (some(rng, 100, 1), some(rng, 2000, 1000))


def verbagg(rng):
    table = pl.read_csv(data_folder() / "harder_tables/verbagg.csv").rename({"r2": "y"})
    table = table.with_columns((pl.col("y") == "Y").cast(int))
    new = table["respondent"].is_in(rng.permutation(table["respondent"].unique().sort())[:100].tolist())
    return table.filter(~new), table.filter(new)


CASES = {
    "verbagg, new respondents": verbagg,
    "noise, each row three times": tripled(0),
    "a weak rule, each row three times": tripled(0.5),
    "noise, the rarer class five times": rarer_class_repeated,
    "subjects with codes, 12 rows each": subjects("K{:04}".format, lambda rng, n: 12),
    "subjects with numbers, 12 rows each": subjects(int, lambda rng, n: 12),
    "subjects with codes, 4 to 20 rows each": subjects("K{:04}".format, lambda rng, n: rng.integers(4, 21, n)),
    "a steady rule, in time": over_time(lambda t: 0 * t),
    "a rule that changes once": over_time(lambda t: 1.5 * (t > 0.6)),
    "a rule that keeps drifting": over_time(lambda t: 1.5 * t),
}


def met(run, table):
    return [prediction.probability for prediction in run.model.predict(table, batch=run.model.batch())]


def hotel():
    table = pl.read_csv(data_folder() / "harder_tables/hotel.csv", try_parse_dates=True)
    day = table["arrival_date"]
    cut = day.sort()[4 * len(table) // 5]
    run = pixlogit.train(table.filter(day < cut), target="dear")
    after = table.filter(day >= cut)
    p = np.array(met(run, after))
    y = after["dear"] == "yes"
    print(f"hotel: accuracy {run.test['accuracy']:.1%} printed, {np.mean((p >= 0.5) == y.to_numpy()):.1%} met")
    print(f"  log loss {run.test['log_loss']:.3f} printed, {log_loss(y, p):.3f} met\n  {run.verdict}")


if __name__ == "__main__":
    hotel()
    for name, make in CASES.items():
        figures = []
        for draw in range(DRAWS):
            train, after = make(np.random.default_rng(draw))
            run = pixlogit.train(train, target="y")
            changes = any(finding.kind == "over_time" for finding in run.findings)
            figures.append([run.test["auc"], roc_auc_score(after["y"], met(run, after)), changes])
        printed, truth, changes = np.mean(figures, axis=0)
        print(f"{name}: AUC {printed:.3f} printed, {truth:.3f} met, {printed - truth:+.3f}; change named {changes:.0%}")
