"""Which rows of a table a saved model was trained on.

Where equal rows are rare, a match settles it. Where they are common, one match says nothing, but the table as a whole
may: it has far more of the training table's rare rows than chance would bring, or the very same counts of each.
"""

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.special import chdtr, pdtrc

from pixlogit.encoders.tables.fingerprints import NO_SALT, WHOLE_TABLE, content_hashes, first_fingerprints
from pixlogit.encoders.tables.pool import TablePool
from pixlogit.evaluation.seen import Seen
from pixlogit.model.record import CONTENTS, Record
from pixlogit.splitting.plan import Plan
from pixlogit.support.arrays import Indices

_BY_CHANCE = 1e-4
_KIND = ["content", "label"]


def count_contents(pool: TablePool, y: Indices, plan: Plan) -> NDArray[np.uint64]:
    """For the record of a table in which equal rows are common."""
    if pool.salt == NO_SALT:
        return Record().contents
    rows = np.union1d(plan.train, plan.test)
    frame = _frame(pool, rows, y[rows]).with_columns(trained=np.isin(rows, plan.train), group=plan.groups[rows])
    counted = frame.group_by(_KIND).agg(pl.sum("trained"), rows=pl.len(), groups=pl.n_unique("group"))
    return counted.select(CONTENTS).cast(pl.UInt64).sort(_KIND).to_numpy()


def _frame(pool: TablePool, rows: Indices, y: Indices) -> pl.DataFrame:
    return pl.DataFrame({"content": content_hashes(pool.parsed)[rows], "label": y.astype(np.uint64)})


def seen_rows(record: Record, pool: TablePool, rows: Indices, y: Indices) -> Seen:
    fingerprints, none = pool.fingerprints[rows], np.zeros(len(rows), bool)
    if pool.lacks_a_column:
        return Seen(none, none, ~none)
    same = np.isin(fingerprints, record.trained_on)
    if pool.salt == NO_SALT:
        again = np.isin(first_fingerprints(pool.parsed)[rows], record.trained_on)
        same |= again & ~np.isin(fingerprints, record.tested_on)
        return Seen(same, none, none) if same.mean() > 0.02 else Seen(none, same, none)  # so few may be chance
    has_ids = pool.salt != WHOLE_TABLE and pool.table.match(pool.salt) is not None
    if same.any() and not has_ids:  # the very table
        return Seen(same, none, none)
    if not len(record.contents):
        return Seen(same, none, none if has_ids else ~none)

    known = pl.DataFrame(record.contents, CONTENTS, orient="row").with_columns(pl.exclude(_KIND).cast(pl.Int64))
    new = _frame(pool, rows, y).with_columns(order=np.where(same, 0, fingerprints))
    counts = known.join(new.group_by(_KIND).len("now"), _KIND, how="full", coalesce=True).fill_null(0)
    before, now, groups = (counts[name].to_numpy().astype(float) for name in ("rows", "now", "groups"))
    # Good and Turing: a new row is one of those that were seen once about as often as rows were seen twice.
    rare, by_chance = now[groups == 1].sum(), len(rows) * (2 * np.sum(groups == 2) + 1) / groups.sum()
    overlaps = rare > 1.5 * by_chance and pdtrc(rare - 1, by_chance) < _BY_CHANCE
    same_counts = chdtr(np.sum(before + now > 1), np.sum((before - now) ** 2 / (before + now))) < _BY_CHANCE
    shared = np.minimum(before, now).sum()
    if (same_counts and shared > 0.9 * before.sum()) or (overlaps and shared > 0.98 * before.sum()):
        place = pl.col("order").rank("ordinal").over(_KIND)
        joined = new.join(known, _KIND, how="left", maintain_order="left")
        return Seen(joined.select(place <= pl.col("trained").fill_null(0)).to_series().to_numpy(), none, none)
    # The label has no say here, or the rows that remain would be those with a surprising one.
    equal = np.isin(new["content"].to_numpy(), known.filter(pl.col("trained") > 0)["content"].to_numpy()) & ~same
    if overlaps and same.sum() < (rare - by_chance) / 2:
        return Seen(same, equal, none)
    return Seen(same, none, none if has_ids else equal)
