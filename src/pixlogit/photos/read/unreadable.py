"""Stops a run in which so many photos are unreadable that the rest are no fair sample."""

import re
from collections import Counter, defaultdict

from pixlogit.photos.read.dataset import PhotoDataset
from pixlogit.photos.read.formats import NOT_A_PHOTO, named_like_a_photo, named_like_a_video, named_like_raw
from pixlogit.photos.read.video import pyav
from pixlogit.support.errors import PixlogitError

_OTHER_PICTURES = re.compile(r"\.(dcm|dicom|jxl|jp2|psd|exr|fits)$", re.I)


def refuse_if_many_are_lost(dataset: PhotoDataset, errors: dict[int, str]) -> None:
    """Notes and label files beside the photos are no loss, nor is a RAW file beside its JPEG."""
    names = dataset.names
    read = [row for row in range(len(names)) if row not in errors and row not in dataset.unlabelled]
    stems = {names[row].rpartition(".")[0] for row in read}

    def is_loss(row: int) -> bool:
        name = names[row]
        if named_like_raw(name) or _OTHER_PICTURES.search(name):
            return name.rpartition(".")[0] not in stems
        is_a_damaged_clip = named_like_a_video(name) and errors[row].startswith("damaged")
        return named_like_a_photo(name) or is_a_damaged_clip or dataset.listed

    lost = [row for row in errors if row not in dataset.unlabelled and is_loss(row)]
    if not read and not lost:
        if any(map(named_like_a_video, names)):
            pyav()
        raise PixlogitError(f"There are no photos in the class folders: what is there, if anything, is {NOT_A_PHOTO}.")

    if not read and len({errors[row] for row in lost}) == 1:
        raise PixlogitError(f"None of the {len(lost):,} photos can be read. For '{names[lost[0]]}': {errors[lost[0]]}.")

    _refuse_a_large_share(dataset, errors, "photos", lost, len(read), max_share=0.25)
    kept = Counter(_part(dataset, row) for row in read)
    lost_by_part = defaultdict(list)
    for row in lost:
        lost_by_part[_part(dataset, row)].append(row)
    for part, rows in lost_by_part.items():
        _refuse_a_large_share(dataset, errors, part, rows, kept[part], max_share=0.5)


def _part(dataset: PhotoDataset, row: int) -> str:
    is_tested = dataset.in_test is not None and dataset.in_test[row]
    return f"{'test photos' if is_tested else 'photos'} of '{dataset.classes[dataset.labels[row]]}'"


def _refuse_a_large_share(
    dataset: PhotoDataset, errors: dict[int, str], what: str, lost: list[int], kept: int, max_share: float
) -> None:
    total = len(lost) + kept
    if len(lost) > max_share * total:
        listed = "".join(f"\n  {dataset.names[row]}: {errors[row]}" for row in lost[:8])
        raise PixlogitError(
            f"{len(lost):,} of {total:,} {what} cannot be read, too many for the rest to be a fair "
            f"sample. Repair or remove them. {'The first' if len(lost) > 8 else 'They'} are:{listed}"
        )
