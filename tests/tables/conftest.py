import numpy as np
import polars as pl
import pytest
from samples import cases, days
from steps import fit_model

PLAN = 'the "plan"; DROP TABLE items --'
LEVELS = ["O'Neil", '=1+1 "x"', "a*", "Zürich\\", None]


def rows(count, seed):
    rng = np.random.default_rng(seed + 50)
    table = cases(
        count,
        seed,
        date=days(count, 900 if count > 500 else 1500),
        born=rng.permutation(days(count, 20_000, "1940-01-01")),
    )
    table = table.with_columns(pl.Series(PLAN, [LEVELS[at] for at in rng.integers(0, 5, count)]))
    x0, x1, x2, date = map(pl.col, ("x0", "x1", "x2", "date"))
    score = (
        x0**2
        - 1
        + 2 * x1 * (pl.col(PLAN) == "a*").fill_null(False)
        + 1.5 * x0 * x2
        + (date.dt.weekday() == 7)
        + (date.dt.month() > 9)
    )
    row = pl.int_range(count)
    return table.with_columns(
        y=pl.when(score > rng.logistic(size=count)).then(pl.lit("it's bad")).otherwise(pl.lit("good")),
        x0=pl.when(row % 17 > 0).then(x0),
        x2=pl.when(row % 19 > 0).then(x2).otherwise(-999),
    )


@pytest.fixture(scope="session")
def curved_model():
    model = fit_model(rows(5000, 0), target="y", cost_fn=2)
    assert len(model.scorer.encoder.pairs) >= 2
    assert any(getattr(own, "knots", None) for own in model.scorer.encoder.columns)
    assert model.scorer.encoder.by_name["date"].cycles == ["weekday", "month"]
    return model


@pytest.fixture(scope="session")
def new_rows():
    row = pl.int_range(120)
    return rows(120, 1).with_columns(
        pl.col("x1", "x3") * pl.when(row < 5).then(9).otherwise(1),
        pl.when(row == 7)
        .then(pl.lit("never seen"))
        .when(row == 8)
        .then(pl.lit("ZÜRICH\\"))
        .otherwise(PLAN)
        .alias(PLAN),
        pl.when(row != 9).then("date"),
    )
