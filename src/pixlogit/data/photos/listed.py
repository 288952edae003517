"""Finds the photos that a table names."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from pixlogit.data.photos.formats import Unreadable, named_like_a_photo
from pixlogit.data.photos.source import Photo, entries, is_url, resolved
from pixlogit.support.errors import PixlogitError, some_of
from pixlogit.support.progress import log

_SAMPLED = 50  # names
_MAX_FOLDERS = 2000


def find_listed(names: Iterable[str], folder: Path) -> Iterator[Photo]:
    """A name is a URL or a path from `folder`. It may lack its ending, or differ in case, if only one file fits."""
    photos_in = cache(_photos_by_name)
    for name in names:
        if is_url(name):
            yield Photo(name, name)
            continue
        path = folder / name.replace("\\", "/").replace("\0", "")  # a list that was made on Windows has backslashes
        there = os.path.isfile(path)  # noqa: PTH113 (unlike Path.is_file, it never raises)
        fitting = [] if there else photos_in(path.parent).get(path.name.casefold(), [])
        if len(fitting) > 1:
            yield Photo(name, error=f"it could be any of {some_of(fitting)}: give the whole name, with its extension")
        else:
            yield Photo(name, resolved(str(path.parent / fitting[0] if fitting else path)))


def _photos_by_name(folder: Path) -> dict[str, list[str]]:
    try:
        names = [name for name, is_dir in entries(str(folder)) if not is_dir and named_like_a_photo(name)]
    except Unreadable:
        return {}
    found = defaultdict(list)
    for name in names:
        found[name.casefold()].append(name)
        found[name.rpartition(".")[0].casefold()].append(name)
    return found


def find_in_some_folder(names: Sequence[str], beside: Path, given: str | None) -> Iterator[Photo]:
    """The paths start in the `given` folder; or beside the table; or else, if just one fits, in a folder there."""
    if folder := _folder_of(names, beside, given):
        return find_listed(names, folder)
    error = (
        f"no such file in {beside.resolve()}, or in the folders up to two levels below it. "
        "Name the photos' folder with --photo-folder"
    )
    return (Photo(name, name) if is_url(name) else Photo(name, error=error) for name in names)


def _folder_of(names: Sequence[str], beside: Path, given: str | None) -> Path | None:
    if given is not None:
        folder = next((path for path in (Path(given), beside / given) if path.is_dir()), None)
        if folder is None:
            raise PixlogitError(f"--photo-folder is '{given}', which is no folder.")
        return folder
    local = [name for name in names if name and not is_url(name)]
    sample = local[:: len(local) // _SAMPLED + 1]

    def count(folder: Path) -> int:
        return sum(bool(one.error) or os.path.isfile(str(one.location)) for one in find_listed(sample, folder))  # noqa: PTH113

    if not sample or count(beside):
        return beside
    folders = _folders_in(beside)
    folders += [inner for folder in folders for inner in _folders_in(folder)]
    counts = {folder: count(folder) for folder in folders[:_MAX_FOLDERS]}
    fitting = [folder for folder, found in counts.items() if found > max(counts.values()) / 2]
    if len(fitting) > 1:
        raise PixlogitError(
            f"The photos that the table lists, such as '{sample[0]}', could be those in any of "
            f"{some_of(fitting)}. Name their folder with --photo-folder."
        )
    if not fitting:
        return None
    log.info(f"The photos are in {fitting[0]}.")
    return fitting[0]


def _folders_in(folder: Path) -> list[Path]:
    with suppress(Unreadable):
        return [folder / name for name, is_dir in entries(str(folder)) if is_dir]
    return []
