"""`predict` for photos: named, listed in a table, on standard input, or as they arrive in a folder."""

import os
import sys
import time
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, suppress
from functools import partial
from itertools import starmap, tee
from pathlib import Path

from pixlogit.data.photos.source import (
    Photo,
    as_photo,
    is_url,
    photos_in,
    printable,
    read_once,
    resolved,
)
from pixlogit.data.tables.options import TableOptions
from pixlogit.model.drift import Batch, RecentBatch
from pixlogit.model.model import Model
from pixlogit.model.prediction import Prediction
from pixlogit.support.errors import PixlogitError
from pixlogit.support.parallel import map_threads
from pixlogit.support.progress import Troubles, log, track
from pixlogit.workflows.appender import Appender
from pixlogit.workflows.output import AllFailed, Output, PredictOptions, Row, write_predictions
from pixlogit.workflows.sorting import Sorted, Sorter

_NOT_COPIED = "not copied"
_TABLES = (".csv", ".tsv", ".xlsx", ".parquet")


def predict(model: Model, inputs: Sequence[str], output: Output, options: PredictOptions, table: TableOptions) -> None:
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
        rows = _Rows(model, [], options, batch)
        answers = rows.of((as_photo(path, 0) for path in _typed_paths()), live=True)
        with Appender(output, rows.columns()) as appender:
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
    listing = read_table(inputs[0], table, [column], every_row=True)
    photos, _ = listed_photos(listing, listing.find(column, "--photo-column"), table.photo_folder)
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

    def scored(self, photos: Iterable[Photo], live: bool = False) -> Iterator[tuple[Photo, Prediction]]:
        """Every photo, as soon as its prediction is known."""
        options, sorter = self.options, self.sorter
        if sorter:
            photos = sorter.originals(photos)
        if sorter or options.spot:
            photos = map(read_once, photos) if live else map_threads(read_once, photos)
        originals, photos = tee(photos)
        predictions = self.model.stream(
            photos,
            threshold=options.threshold,
            review=options.review,
            spot=options.spot,
            batch=self._batch,
            precision=options.precision,
            cluster=options.cluster,
            live=live,
        )
        return zip(originals, predictions, strict=True)

    def row(self, photo: Photo, prediction: Prediction) -> Row:
        """This also makes its copy."""
        row = prediction.to_dict() | (Sorted()._asdict() if self.sorter else {})
        if self.options.spot:
            row["spot_x"], row["spot_y"] = prediction.spot or (None, None)
        if self.sorter and not photo.error:
            try:
                row |= self._sorted(self.sorter, photo, prediction)._asdict()
            except (PixlogitError, OSError) as error:
                row["error"] = row["error"] or printable(f"{_NOT_COPIED}: {getattr(error, 'strerror', error)}")
        row["action"] = row.pop("action")  # the last column
        return row

    @staticmethod
    def _sorted(sorter: Sorter, photo: Photo, prediction: Prediction) -> Sorted:
        if prediction.error and sorter.is_a_side_file(photo):
            return Sorted()
        is_sure = prediction.action == prediction.label and not prediction.unfamiliar
        return sorter.place(photo, prediction.label if is_sure else None)

    def columns(self) -> list[str]:
        unread = Photo("", error="no photo")
        return list(next(self.of([unread], live=True)))

    def of(self, photos: Iterable[Photo], live: bool = False) -> Iterator[Row]:
        return starmap(self.row, self.scored(photos, live))


def _watch(rows: _Rows, folder: str, output: Output) -> None:
    from pixlogit.workflows.journal import Journal
    from pixlogit.workflows.watch import Arrival, Watcher

    if is_url(folder) or not Path(folder).is_dir():
        raise PixlogitError(f"--watch needs one folder on this computer, and {folder} is none.")
    options = rows.options
    purpose = (path and path.absolute() for path in (options.watch, output.path))
    journal = Journal(resolved(folder), options.sort_into and resolved(str(options.sort_into)), *purpose)
    copying = Troubles()
    unfinished: deque[Arrival] = deque()

    def answer(arrivals: list[Arrival]) -> None:
        unfinished.extend(arrivals)
        # One at a time, a photo is answered soonest; a backlog is quicker on all streams.
        scored = rows.scored([one.photo for one in arrivals], live=len(arrivals) < 8) if arrivals else ()
        for arrival, (photo, prediction) in zip(arrivals, scored, strict=True):
            if prediction.error and not arrival.is_final:
                watcher.later(arrival)
            else:
                row = rows.row(photo, prediction)
                is_copied = row["error"] == prediction.error
                if not is_copied:
                    copying.tell(f"Photos cannot be copied into {options.sort_into}. Their rows say why.")
                marks = arrival.marks if is_copied else ()  # a restart tries a failed copy again
                appender.write(row, partial(journal.add, marks))
            unfinished.popleft()

    with journal, Appender(output, rows.columns()) as appender, suppress(KeyboardInterrupt):
        rows.model.warm_up(options.precision)
        log.info(f"Watching {folder}. Ctrl-C stops. To handle its photos again, delete {journal.path}.")
        watcher = Watcher(folder, options.sort_into, journal.earlier)
        try:
            with closing(watcher.batches()) as batches:
                for arrivals in batches:
                    if rows.sorter and watcher.other_file_changed_at:
                        rows.sorter.side_files.forget_listings()
                        if time.monotonic() < watcher.other_file_changed_at + 1:
                            rows.sorter.side_files.bring_late_ones()
                    answer(arrivals)
                    appender.flush()
                    journal.save()
        except (KeyboardInterrupt, SystemExit):
            answer(watcher.irreplaceable(unfinished))
            raise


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
        job = "copied" if f": {_NOT_COPIED}" in examples["error"] else "read"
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
