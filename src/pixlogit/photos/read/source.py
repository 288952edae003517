"""Where photos are: on disk, behind an fsspec URL, or in memory."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from pixlogit.photos.read import remote
from pixlogit.photos.read.formats import (
    HEAD_BYTES,
    check_bytes,
    check_head,
    named_like_a_photo,
    named_like_a_video,
    named_like_raw,
)
from pixlogit.photos.read.stored_frames import clip_and_time, frame_bytes
from pixlogit.support.errors import PixlogitError, Unreadable, without_passwords
from pixlogit.support.files import printable, with_slashes

_CLUTTER = {"__macosx", "thumbs.db", "desktop.ini", "@eadir", "__pycache__", "$recycle.bin", "icon\r"}
_WHOLE_VIDEO = "a video, where one photo is needed: name one of its frames, as in clip.mp4#t=14.4"
_URL_OF_A_VIDEO = "a video at an address, which has to be copied to this computer first"


@dataclass(frozen=True)
class Photo:
    name: str
    location: str | None = None  # an absolute path, or a URL
    image: Any = None  # a PIL image, an array or a file's bytes. It goes before the location
    error: str | None = None  # known before any attempt to read it
    inside: str | None = None  # its path inside the folder in which it was found, or else its own name
    time: float | None = None  # of a frame in the video at `location`, in seconds
    until: float | None = None  # of a frame in a stream of them: when the next is due

    def __post_init__(self) -> None:
        object.__setattr__(self, "name", without_passwords(printable(self.name)))


def is_url(location: str) -> bool:
    return re.match(r"[a-zA-Z][a-zA-Z0-9+]+://", location) is not None


def content(photo: Photo, only_a_photo: bool = True) -> Any:
    """A file's bytes, or the image in memory."""
    if photo.error:
        raise Unreadable(photo.error)
    if photo.image is not None or photo.location is None:
        if only_a_photo and isinstance(photo.image, bytes):
            check_head(photo.image[:HEAD_BYTES])
        return photo.image
    if photo.time is not None:
        return frame_bytes(photo.location, photo.time)
    if named_like_a_video(photo.location):
        raise Unreadable(_URL_OF_A_VIDEO if is_url(photo.location) else _WHOLE_VIDEO)
    if is_url(photo.location):
        return remote.fetch(photo.location, only_a_photo)
    path = Path(photo.location)
    try:
        if path.exists() and not path.is_file():
            raise Unreadable("not a file, or a folder that cannot be listed")
        with path.open("rb") as file:
            if only_a_photo:
                check_head(file.read(HEAD_BYTES))
            check_bytes(file.seek(0, os.SEEK_END))
            file.seek(0)
            return file.read()
    except FileNotFoundError as error:
        raise Unreadable("no such file") from error
    except OSError as error:
        raise Unreadable(f"cannot be opened: {error.strerror or error}") from error


def read_once(photo: Photo) -> Photo:
    """With its bytes, so that all that is done with it is done with the same ones, even if the file is replaced."""
    try:
        return replace(photo, image=content(photo, only_a_photo=not may_be_a_photo(photo)))
    except Unreadable as error:
        return replace(photo, error=str(error))


def may_be_a_photo(photo: Photo) -> bool:
    """By its name, also if it is damaged."""
    return named_like_a_photo(photo.location or "") or named_like_raw(photo.location or "")


def is_folder(location: str) -> bool:
    if is_url(location):
        return not named_like_a_photo(location) and remote.is_folder(location)
    return os.path.isdir(location)  # noqa: PTH112 (unlike Path.is_dir, it never raises)


def entries(folder: str) -> list[tuple[str, bool]]:
    """The sorted names in a folder, less what systems leave behind, and whether each is a folder."""
    try:
        if is_url(folder):
            found = remote.entries(folder)
        else:
            with os.scandir(folder) as scan:
                found = [(e.name, is_folder(e.path) if e.is_symlink() else e.is_dir()) for e in scan]
    except (OSError, Unreadable) as error:
        raise Unreadable(f"the folder {folder} cannot be listed: {getattr(error, 'strerror', error)}") from error
    return sorted(e for e in found if not e[0].startswith(".") and e[0].casefold() not in _CLUTTER)


def resolved(location: str) -> str:
    return location.rstrip("/") if is_url(location) else with_slashes(os.path.realpath(location))


def holds(folder: str, location: str) -> bool:
    """Whether a walk of `folder` comes to `location` without following a link. Both are resolved."""
    outer = Path(folder)
    inner = Path(location)
    return inner.is_relative_to(outer) and not any(p.startswith(".") for p in inner.relative_to(outer).parts)


def walk(top: str, apart: Sequence[str] = ()) -> Iterator[tuple[str, str]]:
    """Each file under a folder, once: its path inside the folder, and its location.

    Links are followed, unless they lead to where the walk goes anyway, back up past `top`,
    or to one of the folders to be kept `apart`.
    """
    top = resolved(top)
    followed = {top}

    def visit(folder: str, prefix: str) -> Iterator[tuple[str, str]]:
        try:
            found = entries(folder)
        except Unreadable:
            if not prefix:
                raise
            yield prefix, folder  # as one input that cannot be read
            return
        for name, is_dir in found:
            location = f"{folder}/{name}"
            if not is_url(location) and Path(location).is_symlink():
                location = resolved(location)
                places = map(with_slashes, (Path(location), *Path(location).parents))
                if any(place in followed and holds(place, location) for place in places):
                    continue
                if is_dir and any(holds(location, other) for other in (top, *apart)):
                    continue
                followed.add(location)
            elif location in followed:
                continue
            if is_dir:
                yield from visit(location, f"{prefix}{name}/")
            else:
                yield prefix + name, location

    return visit(top, "")


def _in_memory(name: str, image: Any) -> Photo:
    """A copy, since the caller may refill or close the image while it waits its turn."""
    try:
        return Photo(name, image=image.copy())
    except (OSError, ValueError, SyntaxError, AssertionError) as error:  # Pillow decodes only now
        return Photo(name, error=f"damaged or closed: {error}")


def photos_in(items: Any) -> Iterator[Photo]:
    """Paths, folders, PIL images, arrays and bytes, alone or in any iterable or column, as a stream of photos."""
    for number, item in enumerate(listed(items)):
        yield from photos_of(item, number)


def photos_of(item: Any, number: int) -> Iterator[Photo]:
    if isinstance(item, str | os.PathLike) and is_folder(path := str(item)):
        for inside, location in walk(path):
            yield Photo(f"{with_slashes(path).rstrip('/')}/{inside}", location, inside=inside)
    else:
        yield as_photo(item, number)


def listed(items: Any) -> Iterable[Any]:
    if hasattr(items, "columns"):
        if len(items.columns) != 1:
            advice = "Give the one that holds the photos; or, to train on a table, name its answers with target=."
            raise PixlogitError(f"The frame has {len(items.columns)} columns. {advice}")
        return items[items.columns[0]]
    if isinstance(items, np.ndarray) and items.dtype.kind in "OUS":
        return items.ravel()
    if isinstance(items, np.ndarray):
        if items.ndim == 3 and len(items) == 3 and items.shape[2] > 4:
            raise PixlogitError(
                f"The array has the shape {items.shape}. Put the colours last, or give a list of grey images."
            )
        return [items] if items.ndim == 2 or (items.ndim == 3 and items.shape[2] <= 4) else items
    return [items] if isinstance(items, str | bytes | os.PathLike) or not isinstance(items, Iterable) else items


def as_photo(item: Any, number: int) -> Photo:
    name = f"image {number}"
    if isinstance(item, Mapping) and item.keys() == {"bytes", "path"}:  # how Hugging Face's data sets store one
        item = item["bytes"] or item["path"]
    if isinstance(item, Photo):
        return item
    if isinstance(item, str | os.PathLike):
        path, time = clip_and_time(str(item))
        inside = None if is_url(path) else Path(path).name
        return Photo(with_slashes(item), resolved(path), inside=inside, time=time)
    if isinstance(item, bytes):
        return Photo(name, image=item)
    if isinstance(item, Image.Image | np.ndarray):
        return _in_memory(name, item)
    if item is None or (isinstance(item, float) and np.isnan(item)):
        return Photo(name, error="it is missing")
    raise PixlogitError(f"Item {number} is a {type(item).__name__}. Give paths, PIL images or arrays.")
