"""Which photos there are, and where everything about them is kept."""

import hashlib
import os
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from pixlogit.core.classes import MAX_CLASSES, class_key, same_class
from pixlogit.photos.read.clip_groups import clip_of, stretches
from pixlogit.photos.read.decode import decode_to_show
from pixlogit.photos.read.folders import read_folders
from pixlogit.photos.read.formats import (
    HEAD_BYTES,
    check_head,
    format_of,
    named_like_a_photo,
    named_like_a_video,
    named_like_raw,
)
from pixlogit.photos.read.labels_file import Answers
from pixlogit.photos.read.listed import find_listed
from pixlogit.photos.read.source import Photo, resolved, walk
from pixlogit.photos.read.stored_frames import clip_and_time
from pixlogit.photos.read.video import pyav
from pixlogit.photos.video.variety import decode_ahead, with_frames_to_label
from pixlogit.support.errors import PixlogitError, some_of
from pixlogit.support.files import printable, with_slashes, write_bytes
from pixlogit.support.progress import log
from pixlogit.workflows.outputs import LABELS_SUFFIX
from pixlogit.workflows.read import data_name

MAX_PHOTOS = 100_000
# Folders that say when or with what, and not what it shows.
_NO_CLASS = re.compile(
    r"unsorted|unlabell?ed|inbox|dcim|1\d\d[a-z_][a-z_\d]{4}|(day|batch|cam|camera)[\W_]*\d+"
    r"|(19|20)\d\d(\D.*|\d{4})?|.*\d\d\W\d\d\W\d\d.*"
)
_BURST = "burst-"


@dataclass
class Pile:
    """A photo's name is its path from the folder of the labels file."""

    labels: Path
    folder: Path | None  # None if the pile is only what a labels file lists
    photos: list[Photo]
    clip: Path | None = None  # if the pile is the frames of this one

    @property
    def name(self) -> str:
        return self.labels.name.removesuffix(LABELS_SUFFIX)

    @property
    def _added(self) -> Path:
        return self.labels.with_name(f"{self.name}.added")

    @classmethod
    def at(cls, source: str) -> "Pile":
        """Of a folder, a clip or a labels file. `gather` then finds its photos."""
        path = Path(resolved(source))
        if source.endswith(LABELS_SUFFIX) and path.is_file():
            return cls(path, None, [])
        labels = Path(resolved(f"{data_name(source)}{LABELS_SUFFIX}"))
        if named_like_a_video(source) and path.is_file():
            pyav()
            return cls(labels, None, [], path)
        if not path.is_dir():
            raise PixlogitError(
                f"{source} is neither a folder of photos nor a video on this computer, nor a file NAME{LABELS_SUFFIX}."
            )
        return cls(labels, path, [])

    def gather(self, answers: Answers, crop: str | None = None) -> None:
        """In an order that is as good as random, so that those read so far are a fair sample."""
        listed = list(find_listed(answers, self.labels.parent))
        places = [Path(os.path.normpath(self.labels.parent / clip_and_time(photo.name)[0])) for photo in listed]
        original = [place for place in places if not place.is_relative_to(self._added)]
        top = self.folder or self.clip
        if top is None:
            self._find_its_source(original)
        elif not any(place.is_relative_to(top) for place in original) and any(map(os.path.exists, original)):
            raise PixlogitError(
                f"{self.labels.name} is about other photos, such as {original[0]}."
                " Rename it, or start from another folder."
            )
        known = {(photo.location, photo.time) for photo in listed}
        found = [photo for top in (self.folder, self._added) for photo in self._under(top)]
        found += [self._photo(self.clip, str(self.clip))] if self.clip else []
        everything = with_frames_to_label(found, crop)
        everything = [p for p in everything if p.name not in answers and (p.location, p.time) not in known]
        everything += [replace(p, inside=self._inside(place)) for p, place in zip(listed, places, strict=True)]
        if len(everything) > MAX_PHOTOS:
            raise PixlogitError(f"The limit is {MAX_PHOTOS:,} photos. Label a part of them, and predict the rest.")
        self.photos = sorted(everything, key=lambda photo: hashlib.sha256(photo.name.encode()).digest())
        decode_ahead(self.photos)

    def _find_its_source(self, places: list[Path]) -> None:
        """A labels file is named after its folder or its clip."""
        for place in places[:1]:
            if named_like_a_video(place.name) and place.stem == self.name:
                self.clip = place
            else:
                self.folder = next((top for top in place.parents if top.name == self.name), None)

    def _under(self, top: Path | None) -> list[Photo]:
        if top is None or not top.is_dir():
            return []
        ours = re.compile(rf"(^|/){re.escape(self.name)}(\.added|(-\d+)?\.sorted(-\d+)?)/")
        files = {inside: location for inside, location in walk(str(top)) if not ours.search(inside)}
        developed = {inside.rpartition(".")[0] for inside in files if named_like_a_photo(inside)}
        return [
            self._photo(top / inside, location)
            for inside, location in files.items()
            if named_like_a_photo(inside)
            or named_like_a_video(inside)
            or (inside.rpartition(".")[0] not in developed if named_like_raw(inside) else _holds_a_photo(location))
        ]

    def _photo(self, place: Path, location: str | None) -> Photo:
        name = str(place)
        with suppress(ValueError):  # on another drive
            name = os.path.relpath(place, self.labels.parent)
        name = with_slashes(name)
        is_plain = printable(name) == name == name.strip() and "\\" not in name
        error = None if is_plain else "its name has odd signs: rename it"
        return Photo(name, location, error=error, inside=self._inside(place))

    def _inside(self, place: Path) -> str:
        """Its path in the pile, which its sorted copy keeps."""
        top = os.path.join(self.folder or place.parent, "")  # noqa: PTH118 (far quicker than comparing paths)
        return with_slashes(str(place).removeprefix(top)) if str(place).startswith(top) else place.name

    def folder_labels(self, classes: list[str]) -> dict[str, str]:
        """By photo, where the pile has class folders. Of `classes` that the user named, only those count."""
        try:
            dataset = read_folders(str(self.folder), for_training=False) if self.folder else None
        except PixlogitError:
            dataset = None
        if dataset is None:
            return {}
        if classes:
            names = [
                next((classes[position] for position in same_class(name, classes)), "") for name in dataset.classes
            ]
        else:
            names = [name * (not _NO_CLASS.fullmatch(class_key(name))) for name in dataset.classes]
        by_place = {p.location: names[y] for p, y in zip(dataset.items, dataset.labels.tolist(), strict=True) if y >= 0}
        ours = f"{self._added.name}/"
        labels = {p.name: by_place[p.location] for p in self.photos if by_place.get(p.location) and ours not in p.name}
        labels = labels if classes or 2 <= len(set(labels.values())) <= MAX_CLASSES else {}
        if others := [name for name, original in zip(dataset.classes, names, strict=True) if not (labels and original)]:
            log.info(f"Not taken for class folders: {some_of(others)}. If they are, name them with --classes.")
        return labels

    def without_class_folder(self, photo: Photo, classes: list[str]) -> str:
        """Its path in the pile, less the folder that is named after a class."""
        *folders, name = (photo.inside or PurePosixPath(photo.name).name).split("/")
        named = next((position for position, folder in enumerate(folders) if same_class(folder, classes)), len(folders))
        return "/".join([*folders[:named], *folders[named + 1 :], name])

    def ties(self, photos: list[Photo]) -> list[str]:
        """For each photo, what it shares with related ones: a burst, a clip or, of a lone clip, a stretch of time."""
        clips = [*map(clip_of, photos)]
        if len(set(clips) - {""}) == 1:
            clips = stretches(photos)
        return [clip or self.burst_of(photo) for clip, photo in zip(clips, photos, strict=True)]

    def burst_of(self, photo: Photo) -> str:
        """The frames of one burst lie in one folder."""
        folder = photo.name.removeprefix(f"{self._added.name}/").partition("/")[0]
        return folder if folder.startswith(_BURST) and photo.name.startswith(f"{self._added.name}/{folder}/") else ""

    def store(self, data: bytes, name: str, burst: str = "") -> Photo:
        """A dropped photo or a frame, beside the labels file and never among the originals."""
        check_head(data[:HEAD_BYTES])
        extension = decode_to_show(data, None, 64).format.lower().replace("jpeg", "jpg")
        folder = self._added / (_BURST + _plain(burst) if burst else "")
        path = folder / f"{_plain(PurePosixPath(name).stem)}-{hashlib.sha256(data).hexdigest()[:10]}.{extension}"
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise PixlogitError(f"Cannot write {folder}: {error.strerror}.") from error
        write_bytes(path, data)
        return self._photo(path, str(path))


def _plain(text: str) -> str:
    return re.sub(r"\W+", "-", text)[:40].strip("-") or "photo"


def _holds_a_photo(location: str) -> bool:
    with suppress(OSError):
        if not Path(location).suffix[1:].isalpha() and Path(location).is_file():
            with Path(location).open("rb") as file:
                return format_of(file.read(HEAD_BYTES)) is not None
    return False
