"""The files that belong to a photo: `a.xmp`, `a.jpg.json` or `a.nef` for `a.jpg`.

A camera may write them before or after the photo, and may use the same names for its next photo.
"""

import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from operator import attrgetter
from pathlib import Path

from pixlogit.photos.read.formats import named_like_a_photo
from pixlogit.photos.read.source import entries
from pixlogit.support.errors import PixlogitError

_SECONDS_AWAITED = 10.0
_SECONDS_TO_WRITE = 0.1


@dataclass
class _Copy:
    paths: list[Path]
    made: float
    sidecars: set[Path] = field(default_factory=set)  # the originals of those that it has


class Sidecars:
    def __init__(self, copy: Callable[[Path, Path], None], was_sorted_before: Callable[[Path], bool]) -> None:
        self._copy = copy
        self._was_sorted_before = was_sorted_before
        self._started = time.time()
        self._listing = lru_cache(maxsize=64)(_sidecars_in)
        self._recent: dict[Path, _Copy] = {}  # by the photo's own path, the oldest first
        self._given: dict[tuple[Path, Path], float] = {}  # by photo and sidecar file, the time of the version that went

    def forget_listings(self) -> None:
        self._listing.cache_clear()

    def has(self, path: Path) -> bool:
        return any(side == path for side, _ in self._listing(path.parent).get(path.stem.casefold(), []))

    def bring_along(self, photo: Path, copies: list[Path]) -> None:
        self._recent.pop(photo, None)
        self._recent[photo] = _Copy(copies, time.time())
        self._forget_old_copies()
        self._bring(photo, seconds_unchanged=0)

    def bring_late_ones(self) -> None:
        self._forget_old_copies()
        for photo in self._recent:
            with suppress(OSError, PixlogitError):  # the photo's row is written, and the next round tries again
                self._bring(photo, _SECONDS_TO_WRITE)

    def _forget_old_copies(self) -> None:
        while self._recent and time.time() - next(iter(self._recent.values())).made > _SECONDS_AWAITED:
            del self._recent[next(iter(self._recent))]

    def _bring(self, photo: Path, seconds_unchanged: float) -> None:
        copy = self._recent[photo]
        beside = self._listing(photo.parent)
        for part in (attrgetter("stem"), attrgetter("name")):
            for side, extension in beside.get(part(photo).casefold(), []):
                written = side.stat().st_mtime
                if side in copy.sidecars or abs(time.time() - written) < seconds_unchanged:
                    continue
                if not self._is_of_an_earlier_photo(photo, side, written):
                    for path in copy.paths:
                        self._copy(side, path.with_name(part(path) + extension))
                    copy.sidecars.add(side)
                    self._given[photo, side] = written

    def _is_of_an_earlier_photo(self, photo: Path, side: Path, written: float) -> bool:
        """Of one under the same name: in this run, or before a restart."""
        if self._given.get((photo, side)) == written:
            return True
        return photo.exists() and written < self._started < photo.stat().st_mtime and self._was_sorted_before(side)


def _sidecars_in(folder: Path) -> dict[str, list[tuple[Path, str]]]:
    """By the longest name or stem of a photo with which they begin, and with what follows that."""
    names = [name for name, is_dir in (entries(str(folder)) if folder.is_dir() else []) if not is_dir]
    photos = {key.casefold() for name in names if named_like_a_photo(name) for key in (name, Path(name).stem)}
    found = defaultdict(list)
    for name in names:
        points = [index for index, letter in enumerate(name) if letter == "." and name[:index].casefold() in photos]
        if points and not named_like_a_photo(name) and (folder / name).is_file():
            found[name[: points[-1]].casefold()].append((folder / name, name[points[-1] :]))
    return found
