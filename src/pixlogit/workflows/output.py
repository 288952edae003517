"""Where the rows of `predict` go."""

import csv
import json
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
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


class AllFailed(PixlogitError):
    """Every row is an error row. The rows are still written, and the command fails."""


def write_predictions(rows: Iterable[Row], output: Output, batch: Batch | None = None) -> None:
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
            file.write(f'\n], "drift": {json.dumps(drift_json(batch))}}}\n')
    if failure:
        raise failure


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
