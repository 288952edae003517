"""Progress and messages, on standard error."""

import logging
import sys
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")

# Notes for the user go here. The command shows INFO and above; a program chooses for itself.
log = logging.getLogger("pixlogit")

_QUIET_SECONDS = 1.0
_SECONDS_BETWEEN_LINES = 15.0


class RepeatedWarnings:
    """For work that goes on unattended: each trouble is told when it begins, and not at every try."""

    def __init__(self) -> None:
        self._told: set[str] = set()

    def tell(self, message: str) -> None:
        if message not in self._told:
            self._told.add(message)
            log.warning(message)

    def end(self, message: str) -> None:
        if self._told:
            self._told.clear()
            log.info(message)


def track(results: Iterable[T], what: str, total: int | None = None) -> Iterator[T]:
    """Pass results on. Long work gets a bar on a terminal, and a line now and then elsewhere."""
    start = time.monotonic()
    last_line = start
    bar = None
    try:
        for done, result in enumerate(results, 1):
            yield result
            now = time.monotonic()
            if now - start < _QUIET_SECONDS:
                continue
            if sys.stderr.isatty():
                if bar is None:
                    from rich.console import Console
                    from rich.progress import MofNCompleteColumn, Progress

                    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
                    bar = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
                    task = bar.add_task(what, total=total)
                    bar.start()
                bar.update(task, completed=done)
            elif now - last_line > _SECONDS_BETWEEN_LINES:
                last_line = now
                log.info(f"{what}: {done:,}" + (f" of {total:,}" if total else ""))
    finally:
        if bar is not None:
            bar.stop()
