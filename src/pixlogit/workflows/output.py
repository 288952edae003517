"""Where the rows of `predict` go."""

import csv
import io
import json
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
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
    def delimiter(self) -> str:
        return "\t" if self.suffix == ".tsv" else ","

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
                    file.write(csv_line(row, output.delimiter) if number == 0 else "")
                    file.write(csv_line(row.values(), output.delimiter))
                file.flush()
        except AllFailed as error:
            failure = error
        if output.as_json:
            file.write(f'\n], "drift": {json.dumps(drift_json(batch))}}}\n')
    if failure:
        raise failure


def csv_line(cells: Iterable[Any], delimiter: str) -> str:
    line = io.StringIO()
    csv.writer(line, delimiter=delimiter, lineterminator="\n").writerow(map(_cell, cells))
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
