"""Outputs that appear whole or not at all, and that replace nothing unasked."""

import os
import secrets
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import BinaryIO

from pixlogit.support.errors import PixlogitError

PathLike = str | os.PathLike[str]
_PAUSES = (0.05, 0.1, 0.2, 0.4, 0.8, 1.5, 2.0)  # seconds


class AlreadyExists(PixlogitError):
    @classmethod
    def at(cls, path: PathLike) -> "AlreadyExists":
        return cls(f"{path} already exists. Add --force to replace it, or name another with -o.")


class InUse(PixlogitError):
    def __init__(self, target: Path, spare: Path) -> None:
        super().__init__(f"Another program holds {target.name}, so the new file is saved as {spare.name}.")
        self.spare = spare


@contextmanager
def atomic(path: PathLike, replace: bool = True, durable: bool = True) -> Iterator[BinaryIO]:
    """Write to a hidden neighbour, which takes the place of `path` only if the block ends well.

    Without `replace`, just one of several processes that write the same path succeeds. A durable file reaches
    the disk before it is renamed, so that a power cut cannot empty it.
    """
    partial = None
    try:
        if os.path.exists(path) and not os.path.isfile(path):  # noqa: PTH110, PTH113 (these never raise)
            with Path(path).open("wb") as stream:  # a pipe or a device must not be replaced
                yield stream
            return
        target = Path(os.path.realpath(path))
        partial = target.with_name(f".{secrets.token_hex(6)}.partial")
        with partial.open("xb") as file:
            if replace:
                _inherit(target, partial)
            yield file
            if durable:
                file.flush()
                os.fsync(file.fileno())
        if replace:
            _replace(partial, target, patient=durable)
        else:
            _create(partial, target)
    except FileExistsError:
        raise AlreadyExists.at(path) from None
    except BrokenPipeError:
        raise
    except OSError as error:
        raise PixlogitError(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        if partial is not None:
            with suppress(OSError):
                partial.unlink()


def _replace(partial: Path, target: Path, patient: bool) -> None:
    """Windows refuses while another program has the target open, which is usually for a moment."""
    for pause in _PAUSES if patient else ():
        with suppress(PermissionError):
            partial.replace(target)
            return
        time.sleep(pause)
    try:
        partial.replace(target)
    except PermissionError:
        if not patient:
            raise
        spare = spare_name(target)
        partial.replace(spare)
        raise InUse(target, spare) from None


def _inherit(old: Path, new: Path) -> None:
    """Before anything is written, so that a private file is never open to others."""
    try:
        status = old.stat()
    except FileNotFoundError:
        return
    with suppress(OSError):  # some disks have no modes, and few users may give a file away
        shutil.copymode(old, new)
        if hasattr(os, "chown"):
            os.chown(new, -1, status.st_gid)
            os.chown(new, status.st_uid, -1)


def _create(partial: Path, target: Path) -> None:
    try:
        target.hardlink_to(partial)
    except FileExistsError:
        raise
    except OSError:  # memory cards and many shared disks have no links, so the name is claimed first
        target.touch(exist_ok=False)
        partial.replace(target)


def write_bytes(path: PathLike, data: bytes, replace: bool = True) -> None:
    with atomic(path, replace) as file:
        file.write(data)


def write_text(path: PathLike, text: str, replace: bool = True) -> None:
    write_bytes(path, text.encode(errors="backslashreplace"), replace)


def stamp(path: Path) -> tuple[int, ...] | None:
    """Changes whenever the file does. None if there is none."""
    with suppress(OSError):
        status = path.stat()
        return status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino
    return None


def spare_name(path: Path) -> Path:
    """The first of `a-2.csv`, `a-3.csv` and so on that is free."""
    return next(other for other in numbered(path, path.suffix, 2) if not os.path.lexists(other))


def numbered(path: Path, extension: str, start: int = 1) -> Iterator[Path]:
    """`a.jpg`, `a-2.jpg`, `a-3.jpg` and so on, for an `extension` of ".jpg"."""
    for number in count(start):
        yield path if number == 1 else path.with_name(f"{path.name.removesuffix(extension)}-{number}{extension}")


def with_slashes(path: str | os.PathLike[str]) -> str:
    """Also on Windows, which takes both kinds, so that paths can be joined and compared as text."""
    return str(path).replace(os.sep, "/")


def printable(name: str) -> str:
    """A file name in some old encoding, with its stray bytes spelled out."""
    return name.encode(errors="surrogateescape").decode(errors="backslashreplace").replace("\r", "\\r")
