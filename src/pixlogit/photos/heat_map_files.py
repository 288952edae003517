"""`--heat-maps`: a picture of the evidence for each photo that is not passed. No file is ever replaced."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from pixlogit.core.trace import Trace
from pixlogit.photos.copy_names import path_inside
from pixlogit.photos.heat_map import trace_png
from pixlogit.photos.read.source import Photo, holds, is_folder, resolved
from pixlogit.support.errors import PixlogitError
from pixlogit.support.files import AlreadyExists, numbered, printable, with_slashes, write_bytes


def refuse_among_inputs(folder: Path, items: str | os.PathLike[str] | Iterable[Any]) -> None:
    """There, the pictures would be taken for photos."""
    if folder.exists() and not folder.is_dir():
        raise PixlogitError(f"--heat-maps names {folder}, which is a file. Name a new folder.")
    for item in [items] if isinstance(items, str | os.PathLike) else items:
        is_a_folder = isinstance(item, str | os.PathLike) and is_folder(str(item))
        if is_a_folder and holds(resolved(str(item)), resolved(str(folder))):
            raise PixlogitError(f"--heat-maps names {folder}, which lies among the photos of {item}. Name another.")


def save_heat_map(folder: Path, photo: Photo, trace: Trace) -> str:
    """`a/b.jpg` gets `a/b.jpg.png`. Returns the path."""
    name = path_inside(photo) if photo.location else photo.name
    wanted = folder / (f"{name}.png" if photo.time is None else name)
    wanted.parent.mkdir(parents=True, exist_ok=True)
    picture = trace_png(trace)
    for path in numbered(wanted, ".png"):
        with suppress(AlreadyExists):
            if not (path.is_file() and path.read_bytes() == picture):
                write_bytes(path, picture, replace=False)
            break
    return printable(with_slashes(path))
