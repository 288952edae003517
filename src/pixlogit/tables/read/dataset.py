"""Labelled rows."""

from dataclasses import dataclass

import polars as pl

from pixlogit.core.dataset import Dataset
from pixlogit.tables.read.table import Table


@dataclass(frozen=True)
class TableDataset(Dataset):
    """Its table lacks the target column."""

    items: Table

    noun = "row"
    shows_its_label = False

    def where(self, row: int) -> str:
        return self.items.where(int(row))

    def title(self, row: int) -> str:
        return self.where(row)

    def annotate(self, listing: pl.DataFrame) -> pl.DataFrame:
        table = self.items
        first_columns = [name for name in listing.columns if name != "predicted"]
        if table.lines is not None:
            listing = listing.with_columns(line=table.lines)
        if table.identifier:
            listing = listing.with_columns(id=table.column(table.identifier).text)
        if not table.is_spelled_out:
            return listing
        # The cases of a table of counts were split one by one. Each row is listed once for each side that it is on.
        sides = listing.with_columns(cases=self.weights).group_by("item", "split", maintain_order=True)
        listing = sides.agg(pl.exclude("cases", "probability").first(), pl.mean("probability"), pl.sum("cases"))
        return listing.select(*first_columns, pl.exclude(first_columns))
