"""What a watch has handled, so that a restart goes on where it stopped."""

import hashlib
import os
from collections.abc import Iterable
from typing import Self

from filelock import FileLock, Timeout
from platformdirs import user_state_path

from pixlogit.support.errors import PixlogitError
from pixlogit.support.progress import RepeatedWarnings


def mark_of(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:20]


class Journal:
    """Each folder and purpose have one of their own."""

    def __init__(self, folder: str, *purpose: object) -> None:
        self.path = user_state_path("pixlogit") / f"watch-{mark_of(folder, *purpose)}.txt"
        self._folder = folder
        self._lock = FileLock(self.path.with_suffix(".lock"), blocking=False)
        self._troubles = RepeatedWarnings()
        self._unwritten: list[str] = []
        self.earlier: set[str] = set()  # the marks from before this start

    def __enter__(self) -> Self:
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self._lock.acquire()
            self.path.touch()
            self.earlier = set(self.path.read_text("ascii", "replace").split())
        except Timeout:
            raise PixlogitError(f"Another pixlogit is watching {self._folder} for the same purpose.") from None
        except OSError as error:
            self._tell(error)
        return self

    def __exit__(self, *_: object) -> None:
        self.save()
        self._lock.release()

    def add(self, marks: Iterable[str]) -> None:
        self._unwritten += marks

    def save(self) -> None:
        if not self._unwritten:
            return
        try:
            with self.path.open("a", encoding="ascii") as file:
                print("", *self._unwritten, file=file, flush=True)
                os.fsync(file.fileno())
        except OSError as error:
            self._tell(error)
        else:
            self._unwritten.clear()

    def _tell(self, error: OSError) -> None:
        self._troubles.tell(f"Cannot write {self.path} ({error.strerror}), so a restart will handle some photos again.")
