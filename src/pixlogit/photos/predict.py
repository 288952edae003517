"""`predict` for photos: named, listed in a table, on standard input, as they arrive in a folder, or in videos."""

import os
import sys
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain
from pathlib import Path

from pixlogit.core.drift import DriftMonitor
from pixlogit.core.options import PredictOptions, TableOptions
from pixlogit.core.output import Output, write_predictions
from pixlogit.core.prediction import Columns
from pixlogit.photos.appender import Appender
from pixlogit.photos.predictor import PhotoPredictor
from pixlogit.photos.read.source import as_photo
from pixlogit.photos.rows import PhotoRows
from pixlogit.photos.tally import Tally
from pixlogit.photos.video.clips import holds_a_clip, photos_and_frames
from pixlogit.photos.video.live import LiveSource, live_source
from pixlogit.support.errors import PixlogitError
from pixlogit.support.progress import track

_TABLES = (".csv", ".tsv", ".xlsx", ".parquet")


def predict(
    model: PhotoPredictor, inputs: Sequence[str], output: Output, options: PredictOptions, table: TableOptions
) -> None:
    live = live_source(inputs, options)
    is_endless = live or options.watch or "-" in inputs
    if is_endless and (inputs[1:] or options.cluster or options.photo_column):
        raise PixlogitError("--watch takes one folder, and - stands alone. Neither goes with --cluster or a table.")
    monitor = model.rolling_monitor() if is_endless else model.batch()
    if options.photo_column or (len(inputs) == 1 and Path(inputs[0]).suffix.lower() in _TABLES):
        _listed(model, inputs, output, options, table, monitor)
    elif output.is_a_page:
        raise PixlogitError(f"Cannot write {output.path}: a page shows the events of a video, so add --events.")
    elif output.suffix == ".xlsx":
        raise PixlogitError(f"Cannot write {output.path}: predictions for photos are written as .csv or .json.")
    elif live:
        live.until_interrupted(
            partial(_from_a_camera, PhotoRows(model, [], options, monitor, has_time=True), live, output)
        )
    elif options.watch:
        from pixlogit.photos.watch.loop import watch_folder

        watch_folder(PhotoRows(model, inputs, options, monitor), inputs[0], output)
    elif is_endless:
        _from_standard_input(PhotoRows(model, [], options, monitor), output)
    else:
        _named(PhotoRows(model, inputs, options, monitor, holds_a_clip(inputs)), inputs, output)
    if not is_endless:
        monitor.warn()


def _named(rows: PhotoRows, inputs: Sequence[str], output: Output) -> None:
    tally = Tally()
    answers = tally.counting(track(rows.of(photos_and_frames(inputs, rows.options.frames_a_second)), "Predicting"))
    if first := next(answers, None):  # otherwise no file is made
        write_predictions(chain([first], answers), output, rows.monitor)
    tally.conclude(inputs)


def _from_a_camera(rows: PhotoRows, source: LiveSource, output: Output) -> None:
    rows.model.warm_up(rows.options.precision)
    with Appender(output, rows.columns()) as appender:
        for row in rows.of(source.frames(), live=True):
            appender.write(row)


def _from_standard_input(rows: PhotoRows, output: Output) -> None:
    rows.model.warm_up(rows.options.precision)
    tally = Tally()
    photos = (as_photo(path, 0) for path in _typed_paths())
    with Appender(output, rows.columns()) as appender:
        for row in tally.counting(rows.of(photos, live=True)):
            appender.write(row)
    tally.conclude(["the input"])


def _listed(
    model: PhotoPredictor,
    inputs: Sequence[str],
    output: Output,
    options: PredictOptions,
    table: TableOptions,
    monitor: DriftMonitor,
) -> None:
    from pixlogit.photos.read.labelled import listed_photos  # loads Polars
    from pixlogit.tables.read.sources import read_table
    from pixlogit.tables.scored_table import write_scored_table

    column = options.photo_column or model.photo_column
    if len(inputs) > 1 or not column:
        raise PixlogitError("This model is for photos. For one table that lists them, add --photo-column.")
    listing = read_table(inputs[0], table, [column], every_row=True)
    photos, _ = listed_photos(listing, listing.find(column, "--photo-column"), table.photo_folder)
    rows = track(PhotoRows(model, photos, options, monitor).of(photos), "Predicting")
    tally = Tally()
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
