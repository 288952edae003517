"""`predict` for photos: named, listed in a table, on standard input, or as they arrive in a folder."""

import os
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path

from pixlogit.core.drift import DriftMonitor
from pixlogit.core.model import Model
from pixlogit.core.options import PredictOptions, TableOptions
from pixlogit.core.output import Output, write_predictions
from pixlogit.core.prediction import Columns, Row
from pixlogit.photos.appender import Appender
from pixlogit.photos.read.source import as_photo, photos_in
from pixlogit.photos.rows import NOT_COPIED, PhotoRows
from pixlogit.support.errors import PixlogitError
from pixlogit.support.progress import log, track

_TABLES = (".csv", ".tsv", ".xlsx", ".parquet")


def predict(model: Model, inputs: Sequence[str], output: Output, options: PredictOptions, table: TableOptions) -> None:
    is_endless = options.watch or "-" in inputs
    if is_endless and (inputs[1:] or options.cluster or options.photo_column):
        raise PixlogitError("--watch takes one folder, and - stands alone. Neither goes with --cluster or a table.")
    monitor = model.rolling_monitor() if is_endless else model.batch()
    if options.photo_column or (len(inputs) == 1 and Path(inputs[0]).suffix.lower() in _TABLES):
        _listed(model, inputs, output, options, table, monitor)
    elif output.suffix == ".xlsx":
        raise PixlogitError(f"Cannot write {output.path}: predictions for photos are written as .csv or .json.")
    elif options.watch:
        from pixlogit.photos.watch.loop import watch_folder

        watch_folder(PhotoRows(model, inputs, options, monitor), inputs[0], output)
    elif is_endless:
        _from_standard_input(PhotoRows(model, [], options, monitor), output)
    else:
        _named(PhotoRows(model, inputs, options, monitor), inputs, output)
    if not is_endless:
        monitor.warn()


def _named(rows: PhotoRows, inputs: Sequence[str], output: Output) -> None:
    tally = _Tally()
    answers = tally.counting(track(rows.of(photos_in(inputs)), "Predicting"))
    if first := next(answers, None):  # otherwise no file is made
        write_predictions(chain([first], answers), output, rows.monitor)
    tally.conclude(inputs)


def _from_standard_input(rows: PhotoRows, output: Output) -> None:
    rows.model.warm_up(rows.options.precision)
    tally = _Tally()
    photos = (as_photo(path, 0) for path in _typed_paths())
    with Appender(output, rows.columns()) as appender:
        for row in tally.counting(rows.of(photos, live=True)):
            appender.write(row)
    tally.conclude(["the input"])


def _listed(
    model: Model,
    inputs: Sequence[str],
    output: Output,
    options: PredictOptions,
    table: TableOptions,
    monitor: DriftMonitor,
) -> None:
    from pixlogit.photos.read.labelled import listed_photos  # loads Polars
    from pixlogit.tables.read.sources import read_table
    from pixlogit.tables.scored_table import write_scored_table

    column = options.photo_column or model.metadata.settings.get("photo_column")
    if len(inputs) > 1 or not column:
        raise PixlogitError("This model is for photos. For one table that lists them, add --photo-column.")
    listing = read_table(inputs[0], table, [column], every_row=True)
    photos, _ = listed_photos(listing, listing.find(column, "--photo-column"), table.photo_folder)
    rows = track(PhotoRows(model, photos, options, monitor).of(photos), "Predicting")
    tally = _Tally()
    answers = list(tally.counting(rows))
    if answers:
        columns: Columns = {name: [row[name] for row in answers] for name in answers[0]}
        write_scored_table(listing, [columns], output, monitor)
    tally.conclude(inputs)


def _typed_paths() -> Iterator[str]:
    """Windows puts quotes around a path that is copied, and PowerShell a byte order mark before the first."""
    for line in sys.stdin.buffer:
        path = os.fsdecode(line.removeprefix(b"\xef\xbb\xbf").rstrip(b"\r\n")).replace("\0", "")
        if path.strip():
            yield path if os.path.lexists(path) else path.strip().strip('"')


class _Tally:
    """Counts the rows that need attention, to tell of them at the end."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._examples: dict[str, str] = {}

    def counting(self, rows: Iterable[Row]) -> Iterator[Row]:
        for row in rows:
            for column in ("item", "error", "unfamiliar", "also_in"):
                if row.get(column):
                    self._counts[column] += 1
                    self._examples.setdefault(column, f"{row['item']}: {row[column]}")
            yield row

    def conclude(self, inputs: Sequence[str]) -> None:
        """The command fails if every row has an error, but only after the rows have been written."""
        counts = self._counts
        total = counts["item"]
        if not total:
            raise PixlogitError(f"There are no files in {', '.join(inputs)}.")
        if counts["error"] == total:
            verb = "copied" if f": {NOT_COPIED}" in self._examples["error"] else "read"
            raise PixlogitError(f"No photo could be {verb} ({self._examples['error']}).")
        if counts["error"]:
            log.info(f"{counts['error']:,} of {total:,} files have an error, such as {self._examples['error']}.")
        if counts["unfamiliar"]:
            log.info(f"Unlike anything seen in training, so check by eye: {counts['unfamiliar']:,} of {total:,}.")
        if counts["also_in"]:
            log.warning(
                f"{counts['also_in']:,} of {total:,} photos are now in both their new folder and another, where "
                f"they were sorted earlier ({self._examples['also_in']}). The also_in column names "
                "those copies. They are kept, as you may have moved them there yourself: delete them, or sort into "
                "a new folder."
            )
