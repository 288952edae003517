"""`predict` for a table: its rows come back with the model's answers beside them."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from pixlogit.core.options import PredictOptions, TableOptions
from pixlogit.core.output import Output
from pixlogit.logistic.threads import own_threads
from pixlogit.support.errors import PixlogitError
from pixlogit.support.parallel import map_threads
from pixlogit.support.progress import log
from pixlogit.tables.encode.encoder import TableEncoder
from pixlogit.tables.encode.items import LoadedRows
from pixlogit.tables.encode.parse import open_table, parse_table
from pixlogit.tables.model import TableModel
from pixlogit.tables.read.column import is_blank
from pixlogit.tables.scored_table import write_scored_table


def predict(
    model: TableModel, inputs: Sequence[str], output: Output, options: PredictOptions, reading: TableOptions
) -> None:
    if options.cluster or "-" in inputs:
        raise PixlogitError(f"{'--cluster' if options.cluster else '-'} is for photos. This model is for tables.")
    if len(inputs) != 1:
        raise PixlogitError(f"This model scores one table at a time, but {len(inputs)} inputs were given.")
    encoder = model.scorer.encoder
    table = open_table(encoder, inputs[0], reading)
    for note in table.notes:
        log.info(note)
    loaded = parse_table(encoder, table)
    _tell_of_blanks(encoder, loaded)
    monitor = model.batch()
    options = replace(options, reasons=not output.as_json)
    answer = partial(model.predict_columns, options=options, monitor=monitor)
    with own_threads():
        write_scored_table(table, map_threads(answer, loaded.blocks(encoder.rows_at_once)), output, monitor)
    monitor.warn()
    errors = loaded.errors
    if len(errors) == len(table) > 0:
        raise PixlogitError(f"No row has a prediction. In the first, {errors[0]}.")
    if errors:
        log.info(f"{len(errors):,} of {len(table):,} rows have no prediction. The error column says why.")


def _tell_of_blanks(encoder: TableEncoder, loaded: LoadedRows) -> None:
    never_blank = [column.name for column in encoder.columns if column.width and not column.blank_share]
    counts = {name: np.delete(is_blank(loaded.parsed[name]), list(loaded.errors)).sum() for name in never_blank}
    if new := [f"{name} ({count:,})" for name, count in counts.items() if count]:
        log.info(
            f"Blanks in columns that had none in training: {', '.join(new[:12])}. "
            "Each counts as the average training row does in that column, and its row is marked unfamiliar."
        )
