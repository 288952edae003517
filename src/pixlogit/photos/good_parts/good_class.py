"""Whether some photos have a class of good parts, and which of their defects are enough to learn from."""

from dataclasses import replace
from itertools import islice

import numpy as np

from pixlogit.core.classes import choose_good, same_class
from pixlogit.core.fitting.problem import GoodItems
from pixlogit.core.options import TrainOptions
from pixlogit.core.splitting.split import MIN_GOOD_GROUPS, MIN_GROUPS_PER_CLASS, MIN_PER_CLASS
from pixlogit.photos.features.config import make_feature_config
from pixlogit.photos.heads.anomaly import FEW_DEFECTS
from pixlogit.photos.read.dataset import PhotoDataset
from pixlogit.photos.read.source import Photo, content
from pixlogit.support.arrays import Mask
from pixlogit.support.errors import PixlogitError, Unreadable

MIN_GOOD_PHOTOS = 8
DEFAULT_FALSE_ALARMS = 0.01
CLOSER_SIZE = 336  # pixels, where defects are few: the anomaly score misses small ones at 224


def with_good_class(dataset: PhotoDataset, options: TrainOptions) -> PhotoDataset:
    """If it has a good class, kinds of defect with too few photos are set aside. That may be all of them."""
    good = choose_good(dataset.classes, options.good)
    if good is None:
        return dataset
    name = dataset.classes[good]
    kinds = [label for label in range(len(dataset.classes)) if label != good]
    scarce = [label for label in kinds if not _has_enough(dataset, dataset.labels == label)]
    if options.positive and same_class(options.positive, [name]) and len(kinds) > 1:  # they become one class
        scarce = [] if _has_enough(dataset, np.isin(dataset.labels, kinds)) else kinds
    obstacle = _obstacle(dataset, name, options, learned=len(kinds) - len(scarce))
    if obstacle and (options.good or not kinds):
        raise PixlogitError(f"Parts cannot be compared with the '{name}' photos, as {obstacle}.")
    return dataset if obstacle else replace(dataset.setting_aside(scarce), good=name)


def _obstacle(dataset: PhotoDataset, good: str, options: TrainOptions, learned: int) -> str | None:
    if not make_feature_config(options.features, None, None).extractor.token_width:
        return f"--features {options.features} has no patches. Leave that option out"
    if learned > 1 and options.positive and not same_class(options.positive, [good]):
        return "--positive merges them with other classes. Leave out one of the two options"
    if learned > 1 and "value" in dataset.classes:
        return "the class 'value' would share the column p_value. Rename it"
    return None


def _has_enough(dataset: PhotoDataset, members: Mask) -> bool:
    """Defects that all show one subject cannot check a model, so they are too few however many they are."""
    rows = np.flatnonzero(members if dataset.in_test is None else members & ~dataset.in_test)
    for subjects in (dataset.keys, dataset.repeats):
        if subjects is not None and len(np.unique(subjects[rows])) < MIN_GROUPS_PER_CLASS:
            return False
    photos = filter(_is_a_photo, (dataset.items[row] for row in rows))
    return len(list(islice(photos, MIN_PER_CLASS))) == MIN_PER_CLASS


def _is_a_photo(photo: Photo) -> bool:
    try:
        content(photo)
    except Unreadable:
        return False
    return True


def has_few_defects(dataset: PhotoDataset) -> bool:
    """To train on, beside its good class."""
    if dataset.good is None:
        return False
    is_a_defect = (dataset.labels >= 0) & (dataset.labels != dataset.classes.index(dataset.good))
    return bool(np.sum(is_a_defect if dataset.in_test is None else is_a_defect & ~dataset.in_test) < FEW_DEFECTS)


def can_learn_from(good: GoodItems) -> bool:
    return len(good.rows) >= MIN_GOOD_PHOTOS and len(np.unique(good.groups[good.rows])) >= MIN_GOOD_GROUPS
