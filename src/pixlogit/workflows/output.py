"""Where the rows of `predict` go."""

import csv
import io
import json
import os
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TextIO

from pixlogit.model.drift import Batch
from pixlogit.support.errors import PixlogitError
from pixlogit.support.files import atomic
from pixlogit.support.spreadsheet import as_text

Row = dict[str, Any]  # the fields of a `Prediction` and, with --sort-into, those of `Sorted`


@dataclass(frozen=True)
class Output:
    path: Path | None = None  # None for standard output
    replace: bool = False
    json_asked: bool = False

    def __post_init__(self) -> None:
        if self.suffix in (".xls", ".ods", ".parquet"):
            raise PixlogitError(f"Cannot write {self.path}: name a .csv or .json file, or for a table an .xlsx.")

    @property
    def suffix(self) -> str:
        return self.path.suffix.lower() if self.path else ""

    @property
    def as_json(self) -> bool:
        return self.json_asked or self.suffix == ".json"


@dataclass(frozen=True)
class PredictOptions:
    threshold: float | None = None
    precision: str = "fast"
    cluster: str | None = None
    sort_into: Path | None = None
    photo_column: str | None = None
    spot: bool = False
    link: bool = False
    review: tuple[float, float] | None = None
    watch: Path | None = None  # the model's file, by which a restart is known

    def __post_init__(self) -> None:
        if self.link and not self.sort_into:
            raise PixlogitError("--link goes with --sort-into.")


def band(text: str | None) -> tuple[float, float] | None:
    if text is None:
        return None
    with suppress(ValueError):
        low, high = map(float, text.split(","))
        if 0 <= low <= high <= 1:
            return low, high
    raise PixlogitError(f"--review is '{text}'. Give two probabilities, the lower first, such as 0.2,0.8.")


class AllFailed(PixlogitError):
    """Every row is an error row. The rows are still written, and the command fails."""


def write_predictions(rows: Iterable[Row], output: Output, batch: Batch | None = None) -> None:
    failure = None
    with _destination(output) as file:
        try:
            # The header waits for the first row, so that an early error leaves standard output empty.
            for number, row in enumerate(rows):
                if output.as_json:
                    file.write((",\n" if number else '{"predictions": [\n') + json.dumps(row))
                else:
                    file.write(_csv_line(row) * (number == 0) + _csv_line(row.values()))
                file.flush()
        except AllFailed as error:
            failure = error
        if output.as_json:
            file.write(f'\n], "drift": {json.dumps(drift_json(batch))}}}\n')
    if failure:
        raise failure


class Appender:
    """For rows without end: each is written at once, and in JSON as a line of its own.

    A file is only added to. It is opened for each row, so it may be moved away at any time.
    """

    def __init__(self, output: Output) -> None:
        self._output, self._has_begun = output, False
        if not self._first_line().startswith(b'{"item"' if output.as_json else b"item,probability,") and self._size():
            raise PixlogitError(f"{output.path} holds something else than rows like these. Name another with -o.")

    def _size(self) -> int:
        path = self._output.path
        return path.stat().st_size if path and path.is_file() else 0

    def _first_line(self) -> bytes:
        if not (self._output.path and self._size()):
            return b""
        with self._output.path.open("rb") as file:
            return file.readline(100_000).removeprefix(b"\xef\xbb\xbf").rstrip()

    def write(self, row: Row) -> None:
        path, as_json = self._output.path, self._output.as_json
        heading = "" if as_json else _csv_line(row)
        line = json.dumps(row) + "\n" if as_json else _csv_line(row.values())
        if path is None or (path.exists() and not path.is_file()):
            with path.open("w", encoding="utf-8") if path else nullcontext(sys.stdout) as stream:
                print(line if self._has_begun else heading + line, end="", file=stream, flush=True)
            self._has_begun = True
            return
        if heading and self._first_line() not in (b"", heading.rstrip().encode()):
            raise PixlogitError(f"{path} has other columns than these rows. Name another with -o.")
        with path.open("ab+") as file:
            if file.seek(0, os.SEEK_END):
                file.seek(-1, os.SEEK_END)
                heading = "" if file.read() == b"\n" else "\n"  # a row that a full disk cut short spoils no other
            file.write((heading + line).encode())


def _csv_line(cells: Iterable[Any]) -> str:
    line = io.StringIO()
    csv.writer(line, lineterminator="\n").writerow(map(_cell, cells))
    return line.getvalue()


def drift_json(batch: Batch | None) -> list[dict[str, str]]:
    return [change._asdict() for change in batch.changes()] if batch else []


def _cell(value: str | float | bool | None) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return f"{value:.6f}" if isinstance(value, float) else as_text("" if value is None else str(value))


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
