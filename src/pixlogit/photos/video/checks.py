"""What a score from frames of the training clips can show, and what it cannot."""

from collections import defaultdict
from collections.abc import Iterator
from typing import cast

import numpy as np

from pixlogit.core.checks.evidence import Evidence
from pixlogit.core.evaluation.findings import SAME_CLIP, Finding
from pixlogit.photos.features.items import LoadedPhotos
from pixlogit.photos.read.clip_groups import clip_of


def about_the_clips(evidence: Evidence) -> Iterator[Finding]:
    if not evidence.assessment.is_training:
        return
    photos = cast(LoadedPhotos, evidence.loaded).photos
    split = evidence.split
    groups = defaultdict(set)
    classes = defaultdict(set)
    for row in np.union1d(split.train, split.test).tolist():
        if clip := clip_of(photos[row]):
            groups[clip].add(split.groups[row])
            classes[clip].add(evidence.data.y[row])
    divided = [clip for clip in groups if len(groups[clip]) > 1]
    if not divided:
        return
    if evidence.model.task.gives_probabilities and all(len(classes[clip]) == 1 for clip in divided):
        yield Finding(
            SAME_CLIP,
            "serious",
            "A class comes from one clip alone, so the score shows only that the model knows that recording, "
            "and not that it knows the class.",
            "Add at least one more clip of each class, filmed at another time.",
        )
    else:
        yield Finding(
            SAME_CLIP,
            "warning",
            "It was checked on other stretches of time in the clip that it learned from, which shows how it does on "
            "more of that recording, but not on another day, in other light or from another angle.",
            "Add clips from other days, or score it on one with evaluate.",
        )
