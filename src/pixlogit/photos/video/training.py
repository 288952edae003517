"""Labelled photos, with each clip among them as some of its frames."""

from collections import Counter
from dataclasses import replace

import numpy as np

from pixlogit.core.classes import choose_good
from pixlogit.core.options import TrainOptions
from pixlogit.core.splitting.groups import join
from pixlogit.photos.read.clip_groups import clip_of, groups_for_training
from pixlogit.photos.read.dataset import PhotoDataset
from pixlogit.photos.read.source import Photo
from pixlogit.photos.read.video import pyav
from pixlogit.photos.video.clips import LIVE_PHOTO, ClipFinder, is_a_video
from pixlogit.photos.video.variety import decode_ahead, varied_frames
from pixlogit.support.arrays import Indices
from pixlogit.support.errors import counted

_NO_PYAV = "a video, which needs the 'video' extra"
_FRAMES_FOR_A_CLASS = 300  # which its clips share


def with_frames(dataset: PhotoDataset, options: TrainOptions, for_training: bool) -> PhotoDataset:
    if any(map(is_a_video, dataset.items)):
        dataset = _with_sampled_clips(dataset, options)
    if all(photo.time is None for photo in dataset.items):
        return dataset
    decode_ahead(dataset.items)
    if dataset.is_growing:  # a labels file has its own groups
        return dataset
    groups = [clip_of(photo) for photo in dataset.items]
    if for_training:
        labels = dataset.labels if dataset.in_test is None else np.where(dataset.in_test, -1, dataset.labels)
        groups = groups_for_training(dataset.items, labels, choose_good(dataset.classes, options.good))
    codes = _codes(groups)
    return replace(dataset, repeats=codes if dataset.repeats is None else join(dataset.repeats, codes))


def _codes(groups: list[str]) -> Indices:
    return np.unique([group or str(row) for row, group in enumerate(groups)], return_inverse=True)[1]


def _with_sampled_clips(dataset: PhotoDataset, options: TrainOptions) -> PhotoDataset:
    finder = ClipFinder()
    videos = [row for row, photo in enumerate(dataset.items) if is_a_video(photo) and dataset.labels[row] >= 0]
    if dataset.listed:
        pyav()  # it was named, so it may not be skipped
    clips = [row for row in videos if dataset.listed or finder.is_a_clip(dataset.items[row])]
    skipped = dict.fromkeys(set(videos) - set(clips), LIVE_PHOTO)
    if clips and not finder.can_read_clips():
        return replace(dataset, unlabelled=dataset.unlabelled | skipped | dict.fromkeys(clips, _NO_PYAV))
    frames = _frames_by_row(dataset, clips, options)
    found = [frames.get(row, [photo]) for row, photo in enumerate(dataset.items)]
    items = [photo for photos in found for photo in photos]
    rows = np.repeat(np.arange(len(found)), [*map(len, found)])
    taken = replace(dataset, unlabelled=dataset.unlabelled | skipped).take(rows)
    count = sum(photo.time is not None for photo in items)
    notes = [f"Took {counted(count, 'frame')} from {counted(len(clips), 'clip')}."] if count else []
    return replace(taken, items=items, names=[photo.name for photo in items], notes=[*dataset.notes, *notes])


def _frames_by_row(dataset: PhotoDataset, clips: list[int], options: TrainOptions) -> dict[int, list[Photo]]:
    def part(row: int) -> tuple[int, bool]:
        return dataset.labels[row], dataset.in_test is not None and dataset.in_test[row]

    counts = Counter(map(part, clips))
    return {
        row: varied_frames(dataset.items[row], _FRAMES_FOR_A_CLASS // counts[part(row)], options.crop) for row in clips
    }
