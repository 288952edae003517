"""Refuses, before the work starts, an output that could not be written or that would harm an input."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from pixlogit.photos.read.formats import HEAD_BYTES, format_of, named_like_a_photo, named_like_a_video, named_like_raw
from pixlogit.support.errors import PixlogitError
from pixlogit.support.files import AlreadyExists, PathLike

LABELS_SUFFIX = ".labels.csv"

_OUTPUTS = (".pixlogit", ".html", ".htm", ".csv", ".tsv", ".json", ".onnx", ".sql")


def check_output(path: Path, force: bool, inputs: Iterable[PathLike] = (), is_picture: bool = False) -> None:
    try:
        path.stat()
    except (FileNotFoundError, NotADirectoryError):
        pass
    except OSError as error:  # a link that leads to itself, or too long a name
        raise PixlogitError(f"Cannot write {path}: {error.strerror}.") from error
    if path.is_dir():
        raise PixlogitError(f"{path} is a folder. Name a file to write.")
    if path.is_file() and any(_is_in(path, one) for one in inputs):
        raise PixlogitError(f"{path} is also an input. Name another output with -o.")
    # A photo may be an input by way of a link or a list, so none is ever replaced by anything but a picture.
    if not is_picture and (named_like_a_photo(path.name) or named_like_raw(path.name) or _holds_a_photo(path)):
        raise PixlogitError(f"{path} names a photo, and this output is none. Name another with -o.")
    if named_like_a_video(path.name):
        raise PixlogitError(f"{path} names a video, and this output is none. Name another with -o.")
    if path.is_file() and path.name.endswith(LABELS_SUFFIX) and b"audit" in path.read_bytes().partition(b"\n")[0]:
        raise PixlogitError(f"{path} holds labels, which cannot be computed again. Name another output with -o.")
    if path.is_file() and not force:
        raise AlreadyExists.at(path)
    if not path.parent.is_dir():
        raise PixlogitError(f"Cannot write {path}: the folder {path.parent} does not exist.")
    if not os.access(path if path.exists() and not path.is_file() else path.parent, os.W_OK):
        raise PixlogitError(f"Cannot write {path}: the folder {path.parent.resolve()} is read-only.")


def _is_in(path: Path, given: PathLike) -> bool:
    """In an input folder, only what may be an earlier output can be replaced."""
    with suppress(OSError, ValueError):
        if not Path(given).is_dir():
            return path.samefile(given)
        return path.suffix.lower() not in _OUTPUTS and path.resolve().is_relative_to(Path(given).resolve())
    return False


def _holds_a_photo(path: Path) -> bool:
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return format_of(file.read(HEAD_BYTES)) not in (None, "BMP")  # a table may start with "BMI"
    return False
