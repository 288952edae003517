"""Where the rows of `predict` go."""

import csv
import io
import json
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TextIO

from pixlogit.core.drift import DriftMonitor
from pixlogit.core.prediction import Row
from pixlogit.support.errors import PixlogitError
from pixlogit.support.files import atomic
from pixlogit.support.spreadsheet import as_text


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
    def is_a_page(self) -> bool:
        return self.suffix in (".html", ".htm")

    @property
    def as_json(self) -> bool:
        return self.json_asked or self.suffix == ".json"


def write_predictions(
    rows: Iterable[Row], output: Output, monitor: DriftMonitor | None = None, key: str = "predictions"
) -> None:
    """Standard output gets each row as soon as it is known. A file appears only when it is whole."""
    with _destination(output) as file:
        if output.as_json:
            file.write(f'{{"{key}": [')
        for number, row in enumerate(rows):
            if output.as_json:
                file.write((",\n" if number else "\n") + json.dumps(row))
            else:
                file.write(csv_line(row, output.delimiter) if number == 0 else "")
                file.write(csv_line(row.values(), output.delimiter))
            if output.path is None:
                file.flush()
        if output.as_json:
            file.write(f'\n], "drift": {json.dumps(monitor.to_json() if monitor else [])}}}\n')


def csv_line(cells: Iterable[Any], delimiter: str) -> str:
    line = io.StringIO()
    csv.writer(line, delimiter=delimiter, lineterminator="\n").writerow(map(_cell, cells))
    return line.getvalue()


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
