"""`predict` for photos: named, listed in a table, on standard input, or as they arrive in a folder."""

import os
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import tee
from pathlib import Path

from pixlogit.data.photos.source import Photo, as_photo, photos_in, printable
from pixlogit.data.tables.options import TableOptions
from pixlogit.model.drift import Batch, RecentBatch
from pixlogit.model.model import Model
from pixlogit.support.errors import PixlogitError
from pixlogit.support.progress import log, track
from pixlogit.workflows.output import AllFailed, Appender, Output, PredictOptions, Row, write_predictions
from pixlogit.workflows.sorting import Sorted, Sorter

_TABLES = (".csv", ".tsv", ".xlsx", ".parquet")


def predict(model: Model, inputs: Sequence[str], output: Output, options: PredictOptions, table: TableOptions) -> None:
    if options.spot and not model.encoder.patch_scores:
        raise PixlogitError(
            "This model judges the whole photo, so --spot has no spot to give. explain draws a heat map."
        )
    is_endless = options.watch or "-" in inputs
    if is_endless and (inputs[1:] or options.cluster or options.photo_column):
        raise PixlogitError("--watch takes one folder, and - stands alone. Neither goes with --cluster or a table.")
    batch = RecentBatch(model.encoder, model.record.usual) if is_endless else model.batch()
    if options.photo_column or (len(inputs) == 1 and Path(inputs[0]).suffix.lower() in _TABLES):
        _listed(model, inputs, output, options, table, batch)
    elif output.suffix == ".xlsx":
        raise PixlogitError(f"Cannot write {output.path}: predictions for photos are written as .csv or .json.")
    elif options.watch:
        _watch(_Rows(model, inputs, options, batch), inputs[0], output)
    elif is_endless:
        model.warm_up(options.precision)
        answers = _Rows(model, [], options, batch).of((as_photo(path, 0) for path in _typed_paths()), live=True)
        appender = Appender(output)
        for row in _summed_up(answers, ["the input"]):
            appender.write(row)
    else:
        rows = _Rows(model, inputs, options, batch)
        write_predictions(_summed_up(track(rows.of(photos_in(inputs)), "Predicting"), inputs), output, batch)
    if not is_endless:
        batch.warn()


def _listed(
    model: Model, inputs: Sequence[str], output: Output, options: PredictOptions, table: TableOptions, batch: Batch
) -> None:
    from pixlogit.data.tables.labelled import listed_photos  # loads Polars
    from pixlogit.data.tables.read import read_table
    from pixlogit.workflows.hand_back import hand_back_rows

    column = options.photo_column or model.record.settings.get("photo_column")
    if len(inputs) > 1 or not column:
        raise PixlogitError("This model is for photos. For one table that lists them, add --photo-column.")
    listing = read_table(inputs[0], table, [column])
    photos, _ = listed_photos(listing, listing.find(column, "--photo-column"))
    rows = track(_Rows(model, photos, options, batch).of(photos), "Predicting")
    hand_back_rows(listing, _summed_up(rows, inputs), output, batch)


def _typed_paths() -> Iterator[str]:
    """Windows puts quotes around a path that is copied, and PowerShell a byte order mark before the first."""
    for line in sys.stdin.buffer:
        path = os.fsdecode(line.removeprefix(b"\xef\xbb\xbf").rstrip(b"\r\n")).replace("\0", "")
        if path.strip():
            yield path if os.path.lexists(path) else path.strip().strip('"')


class _Rows:
    def __init__(self, model: Model, inputs: Sequence[str | Photo], options: PredictOptions, batch: Batch) -> None:
        self.model, self.options, self._batch = model, options, batch
        self.sorter = options.sort_into and Sorter(options.sort_into, model, inputs, options.link)

    def of(self, photos: Iterable[Photo], live: bool = False) -> Iterator[Row]:
        """A row for every photo, as soon as it is known."""
        options, sorter = self.options, self.sorter
        originals, photos = tee(sorter.originals(photos) if sorter else photos)
        predictions = self.model.stream(
            photos,
            threshold=options.threshold,
            review=options.review,
            batch=self._batch,
            precision=options.precision,
            cluster=options.cluster,
            live=live,
        )
        for prediction, photo in zip(predictions, originals, strict=True):
            row = prediction.to_dict() | (Sorted()._asdict() if sorter else {})
            if options.spot:
                row["spot_x"], row["spot_y"] = prediction.spot or (None, None)
            if sorter and not prediction.error:
                try:
                    is_sure = prediction.action == prediction.label and not prediction.unfamiliar
                    row |= sorter.place(photo, prediction.label if is_sure else None)._asdict()
                except (PixlogitError, OSError) as error:
                    row["error"] = printable(f"not copied: {getattr(error, 'strerror', error)}")
            row["action"] = row.pop("action")  # the last column
            yield row


def _watch(rows: _Rows, folder: str, output: Output) -> None:
    from pixlogit.workflows.watch import Watcher

    watcher = Watcher(folder, rows.options.sort_into, rows.options.watch, output.path)
    appender = Appender(output)
    with watcher, suppress(KeyboardInterrupt):
        rows.model.warm_up(rows.options.precision)
        log.info(f"Watching {folder}. Ctrl-C stops. To handle its photos again, delete {watcher.journal}.")
        for arrivals in watcher.batches():
            if rows.sorter and watcher.has_side_files:
                rows.sorter.forget_listings()
            # One at a time, a photo is answered soonest; a backlog is quicker on all streams.
            answers = rows.of([arrival.photo for arrival in arrivals], live=len(arrivals) < 8)
            for arrival, row in zip(arrivals, answers, strict=True):
                if row["label"] is None and not arrival.is_final:
                    watcher.later(arrival)
                    continue
                appender.write(row)
                was_not_copied = row["label"] and row["error"]  # a restart tries that again
                watcher.done(arrival, for_good=not was_not_copied)


def _summed_up(rows: Iterable[Row], inputs: Sequence[str]) -> Iterator[Row]:
    tally: Counter[str] = Counter()
    examples: dict[str, str] = {}
    for row in rows:
        for column in ("item", "error", "unfamiliar", "also_in"):
            if row.get(column):
                tally[column] += 1
                examples.setdefault(column, f"{row['item']}: {row[column]}")
        yield row
    if not (count := tally["item"]):
        raise PixlogitError(f"There are no files in {', '.join(inputs)}.")
    if tally["error"] == count:
        job = "copied" if ": not copied" in examples["error"] else "read"
        raise AllFailed(f"No photo could be {job} ({examples['error']}).")
    if tally["error"]:
        log.info(f"{tally['error']:,} of {count:,} files have an error, such as {examples['error']}.")
    if tally["unfamiliar"]:
        log.info(f"Unlike anything seen in training, so check by eye: {tally['unfamiliar']:,} of {count:,}.")
    if tally["also_in"]:
        log.warning(
            f"{tally['also_in']:,} of {count:,} photos are now in both their new folder and another, where they were "
            f"sorted earlier ({examples['also_in']}). The also_in column names those copies. They are kept, as you "
            "may have moved them there yourself: delete them, or sort into a new folder."
        )
