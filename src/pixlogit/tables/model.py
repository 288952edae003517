"""A model of a table."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pixlogit.core.metadata import Seen
from pixlogit.core.model import Model
from pixlogit.core.model_file import Document
from pixlogit.core.options import USUAL, PredictOptions, TableOptions
from pixlogit.core.scorer import Calibration
from pixlogit.support.arrays import Arrays, Indices
from pixlogit.support.errors import PixlogitError
from pixlogit.support.parallel import Runtime
from pixlogit.tables.encode.graph import sample_rows
from pixlogit.tables.encode.items import LoadedRows
from pixlogit.tables.encode.parse import open_table, parse_table
from pixlogit.tables.read.table import Table
from pixlogit.tables.scorer import TableScorer


class TableModel(Model[TableScorer]):
    def open(self, items: Any, options: TableOptions | None = None) -> LoadedRows:
        """The whole of a table, read as in training."""
        encoder = self.scorer.encoder
        return parse_table(encoder, open_table(encoder, items, options))

    def read(
        self, items: Any, options: TableOptions, runtime: Runtime, predicting: PredictOptions = USUAL
    ) -> Iterator[LoadedRows]:
        return self.open(items, options).blocks(self.scorer.encoder.rows_at_once)

    def item_in_file(self, path: str, row: int | None, options: TableOptions) -> Table:
        table = self.open(path, options).table  # a table that `predict` refuses is refused here too
        if row is None and len(table) != 1:
            raise PixlogitError(f"{path} has {len(table):,} rows. Say which to explain with --row, counting from 1.")
        return table.row(1 if row is None else row)

    def check(self, options: PredictOptions) -> None:
        super().check(options)
        for name in ("sort_into", "spot", "heat_maps", "review", "watch", "photo_column", "fps", "events"):
            if getattr(options, name) not in (None, False):
                raise PixlogitError(f"--{name.replace('_', '-')} is for photos. This model is for tables.")

    def sample_inputs(self, items: Any | None) -> Iterator[tuple[Any, Arrays]]:
        return sample_rows(self.scorer.encoder, items)

    def recognise(self, loaded: LoadedRows, rows: Indices, y: Indices) -> Seen:
        from pixlogit.tables.seen import seen_rows  # loads the code of training

        return seen_rows(self.metadata, loaded, rows, y)

    def _export_lookups(self, path: Path, checks: list[Any], dialect: str | None) -> tuple[bytes, dict[str, float]]:
        from pixlogit.tables.export.query import checked_query
        from pixlogit.tables.export.workbook import scorecard_workbook  # loads XlsxWriter

        if path.suffix.lower() == ".sql":
            return checked_query(self.scorer, self.task, self.fingerprint, checks, dialect)
        if checks:
            raise PixlogitError(
                "A workbook's formulas are run by the spreadsheet, so it cannot be checked on a table here."
            )
        return scorecard_workbook(self.scorer, self.task, self.fingerprint), {"items": 0}

    @classmethod
    def _restore_scorer(cls, document: Document, arrays: Arrays, calibration: Calibration) -> TableScorer:
        return TableScorer.restore(document, arrays, calibration)
