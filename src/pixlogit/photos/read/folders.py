"""From a folder of class folders to labelled photos."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np
from numpy.typing import NDArray

from pixlogit.core.classes import NONE, REVIEW, choose_good, class_key, require_shared, same_class
from pixlogit.core.letter_case import one_thing
from pixlogit.photos.read.dataset import PhotoDataset
from pixlogit.photos.read.formats import named_like_a_photo, named_like_raw
from pixlogit.photos.read.source import Photo, entries, holds, resolved, walk
from pixlogit.support.errors import NotInData, PixlogitError, some_of, typed
from pixlogit.support.files import printable

ROLE = re.compile(r"(seg|data)?(?P<role>train|test|val)(ing|id|idation)?(set|data|dataset|split|images|photos)?")


@dataclass(frozen=True)
class _ClassFolder:
    name: str
    inside: str  # its path inside the data folder
    location: str
    is_test: bool


def read_folders(
    roots: str | Sequence[str],
    group_by: str | None = None,
    for_training: bool = True,
    named: Sequence[str] = (),
    good: str | None = None,
) -> PhotoDataset:
    """`named` holds the classes that the user or a model has named, and `good` is the value of --good."""
    roots = [resolved(root) for root in ([roots] if isinstance(roots, str) else roots)]
    notes: list[str] = []
    folders: list[_ClassFolder] = []
    loose: list[Photo] = []
    titles = _titles(roots)
    for root, title in zip(roots, titles, strict=True):
        parts = _parts(root, notes)
        if good and good.casefold() != NONE and _is_a_pile(root, parts):
            folders.append(_ClassFolder(good, title.removesuffix("/"), root, is_test=False))
            continue
        folders += _class_folders(root, title, parts)
        loose += _loose_photos(root, title, parts)
    require_shared({title: [one.name for one in folders if one.inside.startswith(title)] for title in titles})
    if not same_class(REVIEW, named):
        has_good_parts = choose_good(_classes(folders), good) is not None
        folders = _without_review(folders, notes, suffices_alone=has_good_parts or not for_training)
    classes = _classes(folders)

    photos = []
    labels = []
    in_test = []
    for folder in folders:
        found = list(walk(folder.location, apart=[*roots, *(other.location for other in folders)]))
        photos += [Photo(f"{folder.inside}/{inside}".removeprefix("/"), location) for inside, location in found]
        labels += [same_class(folder.name, classes)[0]] * len(found)
        in_test += [folder.is_test] * len(found)
    if for_training:
        trained = {label for label, test in zip(labels, in_test, strict=True) if not test}
        _check_classes(classes, folders, trained, choose_good(classes, good))

    names = [photo.name for photo in photos + loose]
    skipped = dict.fromkeys(range(len(photos), len(names)), "not inside a class folder") | _raw_twins(names)
    labels = [-1 if row in skipped else labels[row] for row in range(len(names))]
    keys_found, key_names = (None, []) if group_by is None else keys_by_pattern(names, group_by, notes)
    return PhotoDataset(
        items=photos + loose,
        names=names,
        classes=classes,
        labels=np.array(labels, dtype=np.intp),
        unlabelled=skipped,
        in_test=np.array(in_test + [False] * len(loose)) if any(in_test) else None,
        keys=keys_found,
        key_names=key_names,
        notes=notes,
    )


def _titles(roots: list[str]) -> list[str]:
    """What the names of each folder's photos start with: as much of its path as tells it from the others."""
    if len(roots) == 1:
        return [""]
    if inner := [(root, other) for root in roots for other in roots if root != other and holds(root, other)]:
        raise PixlogitError("{1} lies inside {0}. Name one of them.".format(*inner[0]))
    paths = [re.split(r"[/\\]", root) for root in roots]
    depth = next(n for n in count(1) if len({tuple(path[-n:]) for path in paths}) == len(set(roots)))
    return [printable("/".join(path[-depth:])) + "/" for path in paths]


def _is_a_pile(root: str, parts: dict[str, bool]) -> bool:
    """It has no class folders. Beside sub-folders, a name that none of them has is more likely a slip."""
    return parts == {"": False} and not _subfolders(root, root)


def _class_folders(root: str, title: str, parts: dict[str, bool]) -> list[_ClassFolder]:
    folders = [
        _ClassFolder(
            unicodedata.normalize("NFC", printable(name)),
            title + prefix + name,
            resolved(f"{root}/{prefix}{name}"),
            test,
        )
        for prefix, test in parts.items()
        for name in _subfolders(f"{root}/{prefix}", root)
    ]
    if not folders:
        raise PixlogitError(
            f"{root} holds no class folders. To sort its photos in the browser, run: pixlogit label {typed(root)}\n"
            "Or put them into one folder for each class, such as cracked/ and sound/, and name the folder above.\n"
            "If all of them are good parts, say so with --good NAME."
        )
    return folders


def _without_review(folders: list[_ClassFolder], notes: list[str], suffices_alone: bool) -> list[_ClassFolder]:
    others = [folder for folder in folders if class_key(folder.name) != REVIEW]
    if len(others) < len(folders):
        note = (
            f"Left out {REVIEW}/, where --sort-into puts the photos that it is unsure of. "
            "Move each into its class folder, or rename the folder if it is a class."
        )
        if len({class_key(folder.name) for folder in others}) < (1 if suffices_alone else 2):
            raise PixlogitError(f"Too few classes are left. {note}")
        notes.append(note)
    return others


def _classes(folders: list[_ClassFolder]) -> list[str]:
    """A test folder's spelling gives way to the training folder's. `AA/` and `Aa/`, side by side, are two."""
    spellings: dict[str, list[str]] = {}
    for folder in sorted(folders, key=lambda folder: folder.is_test):
        names = spellings.setdefault(class_key(folder.name), [])
        siblings = [
            other.name for other in folders if other.inside.rpartition("/")[0] == folder.inside.rpartition("/")[0]
        ]
        if not names or (folder.name not in names and names[0] in siblings):
            names.append(folder.name)
    return [
        name
        for key, names in sorted(spellings.items())
        for name in (names[:1] if one_thing({name.strip(" .") for name in names}, spellings) else names)
    ]


def _raw_twins(names: list[str]) -> dict[int, str]:
    """A camera may save each shot twice."""
    developed = {name.rpartition(".")[0].casefold(): name for name in names if named_like_a_photo(name)}
    return {
        row: f"the RAW file of {twin.rpartition('/')[2]}"
        for row, name in enumerate(names)
        if named_like_raw(name) and (twin := developed.get(name.rpartition(".")[0].casefold()))
    }


def _subfolders(folder: str, root: str) -> list[str]:
    """Less links that lead back up, and second names for one folder."""
    folder = resolved(folder)
    found: dict[str, str] = {}
    for name, is_dir in entries(folder):
        location = resolved(f"{folder}/{name}") if is_dir else root
        leads_up = holds(location, folder) or holds(location, root)
        if not leads_up and (location not in found or location.endswith(f"/{name}")):
            found[location] = name
    return sorted(found.values())


def _roles(root: str, names: list[str]) -> dict[str, str]:
    """Those of the folders in `root` that are the train, test or val part of a data set, with that role."""
    roles = {name: match["role"] for name in names if (match := ROLE.fullmatch(re.sub(r"[\W_]", "", name.casefold())))}
    if not roles:
        return {}
    inside = {name: _subfolders(f"{root}/{name}", root) for name in names}
    # "train" beside "bus" is a class, since it holds no class folders itself.
    parts = {name: role for name, role in roles.items() if inside[name] and any(walk(f"{root}/{name}"))}
    if not parts and len(set(roles.values())) > 1:
        raise PixlogitError(
            f"{some_of(roles)} hold no class folders. Sort the photos in each into one folder for each class."
        )
    # Alone, such a name may also be a class whose photos are in sub-folders, like its neighbours'.
    inside_others = [inside[name] for name in names if name not in parts]
    if len(roles) > 1 or not any(inside_others):
        return parts
    if any(len(inside[part]) > 1 and inside[part] in inside_others for part in parts):
        raise PixlogitError(
            f"{some_of(names)} hold the same sub-folders, so it is not clear which are the classes. Name the one "
            f"folder to train on; or call a test folder 'test'; or rename {some_of(parts)} if it is a class."
        )
    return {}


def _loose_photos(root: str, title: str, parts: Iterable[str]) -> Iterator[Photo]:
    """Those that lie beside the class folders."""
    for prefix in dict.fromkeys(["", *parts]):
        for name, is_dir in entries(f"{root}/{prefix}"):
            if not is_dir and named_like_a_photo(name):
                yield Photo(title + prefix + name, f"{root}/{prefix}{name}")


def _parts(root: str, notes: list[str]) -> dict[str, bool]:
    """The folders that hold class folders, as prefixes of paths, and whether each is the test set."""
    names = _subfolders(root, root)
    parts = _roles(root, names)
    if not parts:
        return {"": False}
    others = [name for name in names if name not in parts]
    if others:
        notes.append(f"Not used: {some_of(others)}. Only train, test and val folders that hold class folders count.")
    test = "test" if "test" in parts.values() else "val"
    for name, role in parts.items():
        if role == "val":
            notes.append(f"{name}/ " + ("is the test set." if test == "val" else "joins the training photos."))
    return {f"{name}/": role == test for name, role in parts.items()}


def _check_classes(classes: list[str], folders: list[_ClassFolder], trained: set[int], good: int | None) -> None:
    """Beside good parts, a kind of defect may have no photo to train on."""
    for_training = {class_key(folder.name): folder for folder in folders if not folder.is_test}
    if not for_training:
        raise PixlogitError(f"There are test folders ({some_of(f.inside for f in folders)}), but no train folder.")
    for label, name in enumerate([] if good in trained else classes):
        if class_key(name) not in for_training:
            raise PixlogitError(
                f"The test folder has the class '{name}', but the training classes are "
                f"{some_of(f.name for f in for_training.values())}. Give the class folders the same names or, "
                "if the test photos have no labels, name the train folder alone."
            )
        if label not in trained:
            raise PixlogitError(
                f"The class folder '{for_training[class_key(name)].inside}' is empty (the classes are "
                f"{some_of(classes, 12)}). Put photos into it, or remove it."
            )


def keys_by_pattern(names: list[str], pattern: str, notes: list[str]) -> tuple[NDArray[np.intp], list[str]]:
    """Photos share a key where the pattern (its groups, if it has any) finds the same text.

    It is tried on the file's name, so that `^` means what users expect, and then on the whole path.
    """
    try:
        regex = re.compile(pattern)
    except re.error as error:
        raise PixlogitError(f"--group-by '{pattern}' is not a regular expression: {error}.") from error
    matches = [regex.search(name.rpartition("/")[2]) or regex.search(name) for name in names]
    if not any(matches):
        raise NotInData(
            f"--group-by '{pattern}' matches none of the photos, such as {some_of(names[:2])}. "
            "Give a regular expression for the part of the name that related photos share.",
            "--group-by",
        )
    if missed := [name for name, match in zip(names, matches, strict=True) if not match]:
        notes.append(f"--group-by does not match {some_of(missed, 3)}; each of these stands alone.")
    found = [match and repr(match.groups() or match[0]) for match in matches]
    codes = {key: code for code, key in enumerate(dict.fromkeys(filter(None, found)))}
    return np.array([codes[key] if key else len(codes) + row for row, key in enumerate(found)], np.intp), list(codes)
