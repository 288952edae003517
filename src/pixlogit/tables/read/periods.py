"""Quarters and weeks, which put rows in order although they are no dates."""

import polars as pl

from pixlogit.support.arrays import Floats
from pixlogit.tables.read.spelling import spread
from pixlogit.tables.read.table import Table

_PERIOD = r"(?i)^\W*(?:(?:FY ?)?(?<year>\d{4})\W?[QWHM](?<part>\d\d?)|[QWH](?<first>\d\d?)\W?(?<last>\d{4}))\W*$"


def periods(table: Table, name: str) -> Floats | None:
    """Numbers in the order of a column such as `2023Q1` or `2023-W05`, if it is one."""
    text = table.column(name).text
    if not len(sample := spread(text)) or sample.str.contains(_PERIOD).sum() < 0.95 * len(sample):
        return None
    parts = text.str.extract_groups(_PERIOD).struct.unnest().cast(pl.Float64)
    return parts.select(100 * pl.coalesce("year", "last") + pl.coalesce("part", "first")).to_series().to_numpy()
