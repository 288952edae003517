"""Finds the photos that a table names."""

import filecmp
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

from pixlogit.photos.read.formats import named_like_a_photo
from pixlogit.photos.read.source import Photo, entries, is_url, resolved
from pixlogit.photos.read.stored_frames import clip_and_time
from pixlogit.support.errors import PixlogitError, Unreadable, some_of
from pixlogit.support.progress import log

_SAMPLED = 50  # names
_MAX_FOLDERS = 2000


def find_listed(names: Iterable[str], folder: Path) -> Iterator[Photo]:
    """A name is a URL or a path from `folder`. It may lack its extension, or differ in case, if only one file fits."""
    photos_in = cache(_photos_by_name)
    for name in names:
        if is_url(name):
            yield Photo(name, name)
            continue
        file, time = clip_and_time(name)
        path = folder / file.replace("\\", "/").replace("\0", "")  # a list that was made on Windows has backslashes
        there = os.path.isfile(path)  # noqa: PTH113 (unlike Path.is_file, it never raises)
        fitting = [] if there else _fitting(path.name.casefold(), photos_in(path.parent))
        if len(fitting) > 1:
            yield Photo(name, error=f"it could be any of {some_of(fitting)}: give the whole name, with its extension")
        else:
            yield Photo(name, resolved(str(path.parent / fitting[0] if fitting else path)), time=time)


def _fitting(name: str, photos: dict[str, list[str]]) -> list[str]:
    """Programs write a column of whole numbers as 12.0 once it has a blank."""
    return photos.get(name) or photos.get(name.removesuffix(".0"), [])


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
    """The paths start beside the table or in the `given` folder; or else, if just one fits, in a folder there."""
    top = beside if given is None else _given_folder(given, beside)
    folder = _folder_of(names, top)
    if folder is None:
        error = (
            f"no such file in {top.resolve()}, or in the folders up to two levels below it. "
            "Name the photos' folder with --photo-folder"
        )
        return (Photo(name, name) if is_url(name) else Photo(name, error=error) for name in names)
    if folder == top:
        return find_listed(names, top)
    paths = _in_or_beside(names, folder)
    places = {path.parent for path in paths.values()} or {folder}
    log.info(f"The photos are in {some_of(sorted(map(str, places)), 3)}.")
    found = find_listed((str(paths[name].absolute()) if name in paths else name for name in names), folder)
    return (replace(photo, name=name) for name, photo in zip(names, found, strict=True))


def _given_folder(given: str, beside: Path) -> Path:
    for folder in (Path(given), beside / given):
        if folder.is_dir():
            return folder
    raise PixlogitError(f"--photo-folder is '{given}', which is no folder.")


def _folder_of(names: Sequence[str], top: Path) -> Path | None:
    local = [name for name in names if name and not is_url(name)]
    sample = local[:: len(local) // _SAMPLED + 1]

    def found_in(folder: Path) -> dict[str, str | None]:
        photos = find_listed(sample, folder)
        return {one.name: one.location for one in photos if one.error or os.path.isfile(str(one.location))}  # noqa: PTH113

    if 2 * len(found_in(top)) >= len(set(sample)):
        return top
    folders = _folders_in(top)
    folders += [inner for folder in folders for inner in _folders_in(folder)]
    found = {folder: found_in(folder) for folder in [top, *folders[:_MAX_FOLDERS]]}
    best = max(found, key=lambda folder: len(found[folder]))
    rivals = [folder for folder in found if folder == best or _is_a_rival(found[folder], found[best])]
    if len(rivals) > 1 and best != top:
        raise PixlogitError(
            f"The photos that the table lists, such as '{min(found[best])}', could be those in any of "
            f"{some_of([rival.as_posix() for rival in rivals])}. Name their folder with --photo-folder."
        )
    return best if found[best] else None


def _is_a_rival(other: dict[str, str | None], best: dict[str, str | None]) -> bool:
    """It has most of the names, but not as mere copies, such as --sort-into makes."""
    pairs = [(other[name], best[name]) for name in other.keys() & best.keys()]
    return 2 * len(pairs) > len(best) and not all(a and b and filecmp.cmp(a, b, shallow=False) for a, b in pairs)


def _in_or_beside(names: Sequence[str], folder: Path) -> dict[str, Path]:
    """Bare names may be spread over several folders, as over one for each class."""
    homes = defaultdict(list)
    for other in _folders_in(folder.parent):
        for key in _photos_by_name(other):
            homes[key].append(other)
    return {name: homes[name.casefold()][0] / name for name in names if len(homes[name.casefold()]) == 1}


def _folders_in(folder: Path) -> list[Path]:
    with suppress(Unreadable):
        return [folder / name for name, is_dir in entries(str(folder)) if is_dir]
    return []
