"""Which rows of a table a saved model was trained on.

Where equal rows are rare, a match settles it. Where they are common, one match says nothing, but the table as a whole
may: it has far more of the training table's rare rows than chance would bring, or the very same counts of each.
"""

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.special import chdtr, pdtrc

from pixlogit.core.metadata import CONTENTS, Seen, TrainingMetadata
from pixlogit.core.splitting.split import Split
from pixlogit.support.arrays import Indices
from pixlogit.tables.encode.fingerprints import NO_SALT, WHOLE_TABLE, content_hashes, first_fingerprints
from pixlogit.tables.encode.items import LoadedRows

_BY_CHANCE = 1e-4
_KIND = ["content", "label"]


def count_contents(loaded: LoadedRows, y: Indices, split: Split) -> NDArray[np.uint64]:
    """For the record of a table in which equal rows are common."""
    if loaded.salt == NO_SALT:
        return TrainingMetadata().contents
    rows = np.union1d(split.train, split.test)
    frame = _frame(loaded, rows, y[rows]).with_columns(trained=np.isin(rows, split.train), group=split.groups[rows])
    counted = frame.group_by(_KIND).agg(pl.sum("trained"), rows=pl.len(), groups=pl.n_unique("group"))
    return counted.select(CONTENTS).cast(pl.UInt64).sort(_KIND).to_numpy()


def _frame(loaded: LoadedRows, rows: Indices, y: Indices) -> pl.DataFrame:
    return pl.DataFrame({"content": content_hashes(loaded.parsed)[rows], "label": y.astype(np.uint64)})


def seen_rows(metadata: TrainingMetadata, loaded: LoadedRows, rows: Indices, y: Indices) -> Seen:
    fingerprints = loaded.fingerprints[rows]
    none = np.zeros(len(rows), bool)
    if loaded.lacks_a_column:
        return Seen(none, none, ~none)
    same = np.isin(fingerprints, metadata.trained_on)
    if loaded.salt == NO_SALT:
        again = np.isin(first_fingerprints(loaded.parsed)[rows], metadata.trained_on)
        same |= again & ~np.isin(fingerprints, metadata.tested_on)
        return Seen(same, none, none) if same.mean() > 0.02 else Seen(none, same, none)  # so few may be chance
    has_ids = loaded.salt != WHOLE_TABLE and loaded.table.match(loaded.salt) is not None
    if same.any() and not has_ids:  # the very table
        return Seen(same, none, none)
    if not len(metadata.contents):
        return Seen(same, none, none if has_ids else ~none)

    known = pl.DataFrame(metadata.contents, CONTENTS, orient="row").with_columns(pl.exclude(_KIND).cast(pl.Int64))
    new = _frame(loaded, rows, y).with_columns(order=np.where(same, 0, fingerprints))
    counts = known.join(new.group_by(_KIND).len("now"), _KIND, how="full", coalesce=True).fill_null(0)
    before = counts["rows"].to_numpy().astype(float)
    now = counts["now"].to_numpy().astype(float)
    groups = counts["groups"].to_numpy().astype(float)
    # Good and Turing: a new row is one of those that were seen once about as often as rows were seen twice.
    rare = now[groups == 1].sum()
    by_chance = len(rows) * (2 * np.sum(groups == 2) + 1) / groups.sum()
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
