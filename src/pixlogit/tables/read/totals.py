"""Finds the subtotals among a sheet's rows. "Total" may also be a brand or a kind of operation."""

import re

import numpy as np
import polars as pl

from pixlogit.support.arrays import Indices, Mask
from pixlogit.tables.read.cells import as_text
from pixlogit.tables.read.notation import Notation
from pixlogit.tables.read.numbers import WrittenNumbers

_WORDS = ["total", "sum", "gesamt", "ergebnis", "average", "mean", "итог", "合计", "合計", "小计", "小計"]
_TOTAL = rf"(?:grand |sub[- ]?|zwischen)?(?:totals|totale|totaal|summe|gesamtergebnis|итого|{'|'.join(_WORDS)})"
TOTAL = re.compile(rf"{_TOTAL}\W*")
_LABEL = rf"^(?:(?<before>.+?)[- :]+)?{_TOTAL}(?:[- :]+(?:for |of )?(?<after>.+))?\W*$"


def subtotals(body: pl.DataFrame) -> list[int]:
    """The rows with a label such as `East Total` that stands once, under `East`; or whose figures are sums."""
    found: list[int] = []
    marks = body.select(pl.col(pl.String).str.contains_any(_WORDS, ascii_case_insensitive=True))
    for name in (mark.name for mark in marks if 0 < mark.sum() <= body.height / 2):
        text = body[name].str.strip_chars().str.to_lowercase()
        rows = text.str.contains(_LABEL).arg_true().to_numpy().astype(np.intp)
        labels = text.gather(rows)
        groups = labels.str.extract_groups(_LABEL).struct.unnest().select(pl.coalesce("before", "after")).to_series()
        is_under_its_group = (groups == text.forward_fill().shift().gather(rows)).fill_null(False) & labels.is_unique()
        sums = pl.DataFrame({"label": labels, "sums": _hold_sums(body, rows)})
        always_sums = sums.select(pl.mean("sums").over("label") > 0.7).to_series()
        found += rows[(is_under_its_group | always_sums).to_numpy()].tolist()
    return found


def _hold_sums(body: pl.DataFrame, rows: Indices) -> Mask:
    """Whether a cell of each is the sum of those since the last of them. In a few small numbers, that may be chance."""
    starts = np.r_[0, rows + 1][:-1]
    found = np.zeros(len(rows), bool)
    for column in body if len(rows) else ():
        readings = WrittenNumbers(as_text(column)).read(Notation())
        for values in map(np.nan_to_num, (readings.first, readings.second)):
            totals = np.r_[0, np.cumsum(values)]
            counts = np.r_[0, np.cumsum(values != 0)]
            is_sum = np.isclose(totals[rows] - totals[starts], values[rows], rtol=1e-4)
            found |= is_sum & (counts[rows] - counts[starts] > 1) & (np.abs(values[rows]) > 9)
    return found
