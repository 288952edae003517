"""Writes rows without end: each at once, and in JSON as a line of its own."""

import json
import os
import sys
from collections import deque
from collections.abc import Callable
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Self

from pixlogit.core.output import Output, csv_line
from pixlogit.core.prediction import Row
from pixlogit.support.errors import PixlogitError, counted
from pixlogit.support.files import spare_name
from pixlogit.support.progress import RepeatedWarnings, log


class Appender:
    """A file is only added to. It is opened for each row, so it may be moved away at any time.

    While it cannot be written, as when Excel holds it, the rows wait.
    """

    def __init__(self, output: Output, columns: list[str]) -> None:
        self._output = output
        self._has_begun = False
        self._waiting: deque[tuple[Row, Callable[[], None]]] = deque()
        self._troubles = RepeatedWarnings()
        start = '{"item"' if output.as_json else csv_line(columns, output.delimiter).rstrip()
        with suppress(OSError):
            if output.path and (line := _first_line(output.path)) and not line.startswith(start.encode()):
                raise PixlogitError(f"{output.path} holds something else, or has other columns. Name another with -o.")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: object, *_: object) -> None:
        """The rows that still wait go into a file beside it or, failing that, to standard output."""
        path = self._output.path
        if not (self._waiting and path) or error in (PixlogitError, BrokenPipeError):
            return
        self.flush()
        if self._waiting:
            spare = spare_name(path)
            count = counted(len(self._waiting), "row")
            try:
                self._write_waiting(spare)
                log.warning(f"{count} could not be added to {path}, and went into {spare}.")
            except OSError:
                self._has_begun = False
                self._write_waiting(None)

    def write(self, row: Row, when_written: Callable[[], None] = lambda: None) -> None:
        self._waiting.append((row, when_written))
        self.flush()

    def flush(self) -> None:
        path = self._output.path
        try:
            self._write_waiting(path)
            self._troubles.end(f"{path} can be written again, and has all the rows.")
        except (OSError, PixlogitError) as error:
            if path is None or isinstance(error, BrokenPipeError):
                raise
            self._troubles.tell(f"The rows wait, as {path} cannot be written: {getattr(error, 'strerror', error)}")

    def _write_waiting(self, path: Path | None) -> None:
        while self._waiting:
            row, when_written = self._waiting[0]
            self._append(row, path)
            self._waiting.popleft()
            self._has_begun = True
            when_written()

    def _append(self, row: Row, path: Path | None) -> None:
        output = self._output
        heading = "" if output.as_json else csv_line(row, output.delimiter)
        line = json.dumps(row) + "\n" if output.as_json else csv_line(row.values(), output.delimiter)
        if path is None or path.is_fifo() or path.is_char_device():
            with path.open("w", encoding="utf-8") if path else nullcontext(sys.stdout) as stream:
                print(line if self._has_begun else heading + line, end="", file=stream, flush=True)
            return
        if heading and _first_line(path) not in (b"", heading.rstrip().encode()):
            raise PixlogitError(f"{path} has other columns than these rows. Move it away, or name another with -o.")
        with path.open("ab+") as file:
            if file.seek(0, os.SEEK_END):
                file.seek(-1, os.SEEK_END)
                heading = "" if file.read() == b"\n" else "\n"  # a row that a full disk cut short spoils no other
            file.write((heading + line).encode())


def _first_line(path: Path) -> bytes:
    if not path.is_file():
        return b""
    with path.open("rb") as file:
        return file.readline(100_000).removeprefix(b"\xef\xbb\xbf").rstrip()
