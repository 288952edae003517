"""`predict` on photos: a row for every input, written as soon as it is known."""

import csv
import json
import sys
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import tee
from pathlib import Path
from typing import Any, TextIO

from pixlogit.data.photos.source import Photo, photos_in, printable
from pixlogit.model.model import Model
from pixlogit.support.errors import PixlogitError
from pixlogit.support.files import atomic
from pixlogit.support.progress import log, track
from pixlogit.support.spreadsheet import as_text
from pixlogit.workflows.sorting import Sorted, Sorter

Row = dict[str, Any]  # the fields of a `Prediction` and, with --sort-into, those of `Sorted`


@dataclass(frozen=True)
class Output:
    path: Path | None = None  # None for standard output
    replace: bool = False
    json_asked: bool = False

    @property
    def suffix(self) -> str:
        return self.path.suffix.lower() if self.path else ""

    @property
    def as_json(self) -> bool:
        return self.json_asked or self.suffix == ".json"


class AllFailed(PixlogitError):
    """Every row is an error row. The rows are still written, and the command fails."""


def predict_photos(
    model: Model,
    inputs: Sequence[str | Photo],
    *,
    sort_into: Path | None = None,
    threshold: float | None = None,
    precision: str = "fast",
    cluster: str | None = None,
) -> Iterator[Row]:
    sorter = sort_into and Sorter(sort_into, model, inputs)
    originals, photos = tee(sorter.originals(photos_in(inputs)) if sorter else photos_in(inputs))
    predictions = model.stream(photos, threshold=threshold, precision=precision, cluster=cluster)
    tally: Counter[str] = Counter()
    examples: dict[str, str] = {}
    for prediction, photo in zip(track(predictions, "Predicting"), originals, strict=True):
        row = prediction._asdict() | (Sorted()._asdict() if sorter else {})
        if sorter and not prediction.error:
            try:
                row |= sorter.place(photo, prediction)._asdict()
            except (PixlogitError, OSError) as error:
                row["error"] = printable(f"not copied: {getattr(error, 'strerror', error)}")
        for column in ("item", "error", "unfamiliar", "also_in"):
            if row.get(column):
                tally[column] += 1
                examples.setdefault(column, f"{row['item']}: {row[column]}")
        yield row
    _sum_up(tally, examples, inputs)


def _sum_up(tally: Counter[str], examples: dict[str, str], inputs: Sequence[str | Photo]) -> None:
    if not (rows := tally["item"]):
        raise PixlogitError(f"There are no files in {', '.join(map(str, inputs)) or 'the list'}.")
    if tally["error"] == rows:
        job = "copied" if ": not copied" in examples["error"] else "read"
        raise AllFailed(f"No photo could be {job} ({examples['error']}).")
    if tally["error"]:
        log.info(f"{tally['error']:,} of {rows:,} files have an error, such as {examples['error']}.")
    if tally["unfamiliar"]:
        log.info(f"Unlike anything seen in training, so check by eye: {tally['unfamiliar']:,} of {rows:,}.")
    if tally["also_in"]:
        log.warning(
            f"{tally['also_in']:,} of {rows:,} photos are now in both their new folder and another, where they were "
            f"sorted earlier ({examples['also_in']}). The also_in column names those copies. They are kept, as you "
            "may have moved them there yourself: delete them, or sort into a new folder."
        )


def write_predictions(rows: Iterable[Row], output: Output) -> None:
    failure = None
    with _destination(output) as file:
        writer = csv.writer(file, lineterminator="\n")
        try:
            # The header waits for the first row, so that an early error leaves standard output empty.
            for number, row in enumerate(rows):
                if output.as_json:
                    file.write((",\n" if number else '{"predictions": [\n') + json.dumps(row))
                else:
                    if number == 0:
                        writer.writerow(row.keys())
                    writer.writerow(map(_cell, row.values()))
                file.flush()
        except AllFailed as error:
            failure = error
        if output.as_json:
            file.write("\n]}\n")
    if failure:
        raise failure


def _cell(value: str | float | bool | None) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return f"{value:.6f}" if isinstance(value, float) else as_text(value or "")


@contextmanager
def _destination(output: Output) -> Iterator[TextIO]:
    """Rows gather in a file without a name, which not even a kill can leave behind."""
    if output.path is None:
        yield sys.stdout
        return
    folder = None if output.path.exists() and not output.path.is_file() else output.path.parent
    with tempfile.TemporaryFile("w+", encoding="utf-8", newline="", dir=folder) as rows:
        yield rows
        rows.seek(0)
        with atomic(output.path, output.replace) as file:
            file.writelines(line.encode() for line in rows)
