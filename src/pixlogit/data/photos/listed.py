"""Finds the photos that a table names."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

from pixlogit.data.photos.formats import Unreadable, named_like_a_photo
from pixlogit.data.photos.source import Photo, entries, is_url, resolved
from pixlogit.support.errors import some_of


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
