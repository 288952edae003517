"""The names of the folders and the files that are written for classes and photos."""

import re
from collections.abc import Iterable
from pathlib import Path, PurePosixPath
from urllib.parse import urlsplit

from pixlogit.core.classes import REVIEW
from pixlogit.photos.read.source import Photo, is_url
from pixlogit.support.files import numbered

# Windows allows none of these in a name. Their wide forms keep `<5mm` and `>5mm` apart, and read the same.
_SAFE = str.maketrans('/\\:<>"|?*' + "".join(map(chr, range(32))), "___＜＞＂｜？＊" + "_" * 32)
_RESERVED = re.compile(rf"{REVIEW}|(con|prn|aux|nul|com\d|lpt\d)(\..*)?|\..*|", re.IGNORECASE)
_MAX_NAME_LENGTH = 60  # characters, of up to 4 bytes each


def folder_names(classes: Iterable[str]) -> dict[str, str]:
    """A class may come from a cell of a table. Its folder is safe on any system, and differs from the others'."""
    names: dict[str, str] = {}
    for label in classes:
        name = label.translate(_SAFE)[:_MAX_NAME_LENGTH].rstrip(". ")
        name = f"class {name}".strip() if _RESERVED.fullmatch(name) else name
        taken = {other.casefold() for other in names.values()}
        names[label] = next(path.name for path in numbered(Path(name), "") if path.name.casefold() not in taken)
    return names


def path_inside(photo: Photo) -> PurePosixPath:
    """A photo from a folder keeps its sub-folders. A frame is named by its clip and its time, and sorts by that."""
    path = _file_inside(photo)
    return path if photo.time is None else path.with_name(f"{path.name}-{photo.time:09.3f}s.png")


def _file_inside(photo: Photo) -> PurePosixPath:
    assert photo.location is not None
    if not is_url(photo.location):
        return PurePosixPath(photo.inside or Path(photo.location).name)
    parts = (photo.inside or PurePosixPath(urlsplit(photo.location).path).name).split("/")
    return PurePosixPath(*(part.translate(_SAFE).lstrip(".") or "_" for part in parts))
