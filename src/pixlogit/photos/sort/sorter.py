"""`--sort-into`: copies of the photos in a folder for each class. No file is ever changed or removed."""

import hashlib
import io
import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from pixlogit.core.classes import REVIEW, class_key
from pixlogit.photos.copy_names import folder_names, path_inside
from pixlogit.photos.predictor import PhotoPredictor
from pixlogit.photos.read.decode import decode
from pixlogit.photos.read.folders import ROLE
from pixlogit.photos.read.formats import named_like_a_photo
from pixlogit.photos.read.source import Photo, content, entries, holds, is_folder, is_url, resolved, walk
from pixlogit.photos.sort.sidecars import Sidecars
from pixlogit.support.errors import PixlogitError
from pixlogit.support.files import AlreadyExists, numbered, printable, with_slashes, write_bytes


class Sorted(NamedTuple):
    destination: str | None = None
    also_in: str | None = None  # another class's folder, or review/, has the same photo from before


class Sorter:
    def __init__(self, target: Path, model: PhotoPredictor, inputs: Sequence[str | Photo], link: bool = False) -> None:
        self._target = target
        self._place = resolved(str(target))
        self._link = link
        self._folders = folder_names(model.labels)
        self._inside_an_input = self._check(inputs, {*model.class_folders, *self._folders.values()})
        # What was there before, by size, so that few files have to be read.
        self._earlier: dict[int, list[Path]] = defaultdict(list)
        for folder in (target / name for name in (*self._folders.values(), REVIEW)):
            for inside, location in walk(str(folder)) if folder.is_dir() else ():
                with suppress(OSError):
                    self._earlier[Path(location).stat().st_size].append(folder / inside)
        self._earlier_of_size = cache(self._by_content)
        self._tried: Counter[Path] = Counter()  # of the names that a wanted one leads to
        self._copies: dict[tuple[Path, bytes], Path] = {}
        self.sidecars = Sidecars(self._copy_sidecar, self._was_sorted_before)

    def _check(self, inputs: Sequence[str | Photo], classes: set[str]) -> bool:
        """Whether the target lies inside an input folder, where it must not be read in its turn."""
        if self._target.exists() and not self._target.is_dir():
            raise PixlogitError(f"--sort-into names {self._target}, which is a file. Name a new folder.")
        written = [resolved(str(self._target / name)) for name in (*self._folders.values(), REVIEW)]
        inside = False
        for item in inputs:
            location = resolved(item) if isinstance(item, str) else item.location or ""
            harmed = location == self._place or any(holds(folder, location) for folder in written)
            if isinstance(item, str) and is_folder(item) and not harmed:
                if holds(location, self._place):
                    inside = True
                    harmed = _holds_data(Path(location), Path(self._place), classes)
                else:  # a class folder may be a link into the input
                    harmed = any(holds(location, folder) for folder in written)
            if harmed:
                name = item if isinstance(item, str) else item.name
                raise PixlogitError(
                    f"--sort-into names {self._target}, which would put copies among the photos of {name}. "
                    "Name a new folder."
                )
        return inside

    def originals(self, photos: Iterable[Photo]) -> Iterator[Photo]:
        return (photo for photo in photos if not (self._inside_an_input and holds(self._place, photo.location or "")))

    def is_a_sidecar(self, photo: Photo) -> bool:
        """Such a file comes along with its photo."""
        if photo.location is None or is_url(photo.location):
            return False
        return self.sidecars.has(Path(photo.location))

    def place(self, photo: Photo, labels: Sequence[str | None]) -> Sorted:
        """Under each label, where None is review/. Raises PixlogitError or OSError if this photo cannot be copied."""
        assert photo.location is not None
        folders = [self._folder_of(label) for label in labels]
        is_a_frame = photo.time is not None
        data = _as_png(photo) if is_a_frame else content(photo, only_a_photo=False)
        digest = hashlib.sha256(data).digest()
        original = None if is_a_frame or is_url(photo.location) else Path(photo.location)
        copies = [self._copy(original, data, digest, folder / path_inside(photo)) for folder in folders]
        if original:
            for copy in copies:
                _copy_dates(original, copy)
            self.sidecars.bring_along(original, copies)
        earlier = self._earlier_of_size(len(data)).get(digest, [])
        others = [path for path in earlier if not any(map(path.is_relative_to, folders))]
        also_in = printable(with_slashes(others[0])) if others else None
        return Sorted(printable(";".join(map(with_slashes, copies))), also_in)

    def _folder_of(self, label: str | None) -> Path:
        return self._target / (REVIEW if label is None else self._folders.get(label) or folder_names([label])[label])

    def _by_content(self, size: int) -> dict[bytes, list[Path]]:
        found = defaultdict(list)
        for path in self._earlier.get(size, []):
            found[_digest(path)].append(path)
        return found

    def _copy(self, original: Path | None, data: bytes, digest: bytes, wanted: Path) -> Path:
        """Another photo of the same name is kept, and the same photo is not copied twice. Each name is tried once."""
        wanted.parent.mkdir(parents=True, exist_ok=True)
        names = numbered(wanted, wanted.suffix, self._tried[wanted] + 1)
        while (wanted, digest) not in self._copies:
            path = next(names)
            if not os.path.lexists(path):
                with suppress(AlreadyExists, FileExistsError):  # another run got there first
                    if not (self._link and original and _link(original, path, digest)):
                        write_bytes(path, data, replace=False)
                    if path == wanted:  # the usual case, which needs no memory
                        return path
            self._tried[wanted] += 1
            self._copies.setdefault((wanted, _digest(path)), path)
        return self._copies[wanted, digest]

    def _copy_sidecar(self, side: Path, wanted: Path) -> None:
        data = side.read_bytes()
        _copy_dates(side, self._copy(side, data, hashlib.sha256(data).digest(), wanted))

    def _was_sorted_before(self, path: Path) -> bool:
        return _digest(path) in self._earlier_of_size(path.stat().st_size)


def _holds_data(given: Path, target: Path, classes: set[str]) -> bool:
    """Whether a target inside an input folder is, or lies in, a class folder or a part of a data set."""
    keys = {class_key(name) for name in classes} | {REVIEW}
    parts = target.relative_to(given).parts
    if any(class_key(part) in keys or (ROLE.fullmatch(part.casefold()) and target.exists()) for part in parts):
        return True
    files = [name for name, is_dir in (entries(str(target)) if target.is_dir() else []) if not is_dir]
    return any(map(named_like_a_photo, files))


def _as_png(frame: Photo) -> bytes:
    """Without loss, so that the copy scores as the frame did."""
    file = io.BytesIO()
    decode(content(frame), None).image.save(file, "PNG", compress_level=1)
    return file.getvalue()


def _link(original: Path, link: Path, digest: bytes) -> bool:
    """Unless the original is no longer what was scored.

    A hard link outlives the original's name. Across disks there can only be a symbolic one.
    """
    if _digest(original) != digest:
        return False
    try:
        link.hardlink_to(original.resolve())
    except OSError:
        link.symlink_to(original.resolve())
    return True


def _copy_dates(original: Path, copy: Path) -> None:
    with suppress(OSError):  # some shared disks do not allow it
        status = original.stat()
        if not copy.samefile(original):
            os.utime(copy, ns=(status.st_atime_ns, status.st_mtime_ns))


def _digest(path: Path) -> bytes:
    if not path.is_file():
        return b""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()
