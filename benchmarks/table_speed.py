"""A CSV of 30 mixed columns, from file to model and report, against pandas with scikit-learn.

    python benchmarks/table_speed.py [ROWS]

Whole processes, one after the other. Targets at 1,000,000 rows: 3 times as fast, in under 3 GB.
"""

import json
import sys
import tempfile
from pathlib import Path

from common import PIXLOGIT, processor, timed

LEVELS = [2, 2, 3, 3, 4, 5, 6, 8, 12, 20, 50, 200]


def write_table(path, rows):
    """An ID, 17 correlated numbers (skewed, whole, some with blanks), 12 uneven categories and the label."""
    import numpy as np
    import polars as pl

    rng = np.random.default_rng(0)
    shared = rng.normal(size=rows)
    columns = {"id": "C" + pl.Series(rng.permutation(rows)).cast(pl.String)}
    score = -1.2
    for n in range(17):
        z = 0.5 * shared + rng.normal(size=rows)
        x = [(50 + 10 * z).round(2), np.exp(7 + 0.6 * z).round(2), rng.poisson(np.exp(1 + 0.4 * z))][n % 3]
        score = score + rng.normal(0, 0.25) * (x - x.mean()) / x.std()
        blanks = np.flatnonzero(rng.random(rows) < (0.05 if n % 4 == 0 else 0))
        columns[f"number_{n}"] = pl.Series(x).scatter(blanks, None)
    for n, count in enumerate(LEVELS):
        shares = 1 / np.arange(1, count + 1)
        codes = rng.choice(count, rows, p=shares / shares.sum())
        score = score + rng.normal(0, 0.3, count)[codes]
        blanks = np.flatnonzero(rng.random(rows) < (0.03 if n % 4 == 0 else 0))
        columns[f"kind_{n}"] = ("level_" + pl.Series(codes).cast(pl.String)).scatter(blanks, None)
    columns["churn"] = pl.Series(["no", "yes"]).gather((rng.logistic(size=rows) < score).astype(int))
    pl.DataFrame(columns).write_csv(path)


def main(rows):
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder, "table.csv")
        model = Path(folder, "table.pixlogit")
        write_table(table, rows)
        print(f"{processor()}\n{rows:,} rows, {table.stat().st_size / 1e6:.0f} MB")
        ours, memory, printed = timed(PIXLOGIT, "train", table, "--target", "churn", "-o", model, "--json")
        print(
            f"pixlogit train    {ours:6.1f} s {memory:6.0f} MB   log loss {json.loads(printed)['test']['log_loss']:.4f}"
        )
        peer, memory, printed = timed(sys.executable, Path(__file__).with_name("table_peer.py"), table, "churn", "id")
        print(f"pandas + sklearn  {peer:6.1f} s {memory:6.0f} MB   log loss {float(printed):.4f} (on its own split)")
        print(f"pixlogit is {peer / ours:.1f} times as fast")
        seconds, memory, _ = timed(PIXLOGIT, "predict", model, table, "-o", Path(folder, "out.csv"))
        print(f"pixlogit predict  {seconds:6.1f} s {memory:6.0f} MB")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000)
