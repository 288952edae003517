"""Whether a weak model of photos would gain from seeing them in more detail: tried on a sample, and not guessed."""

from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from pixlogit.core.checks.evidence import Evidence
from pixlogit.core.evaluation.findings import Finding
from pixlogit.core.fitting.problem import Problem
from pixlogit.core.options import ThresholdOptions
from pixlogit.core.splitting.folds import make_folds, rank_within_class
from pixlogit.core.splitting.split import Split
from pixlogit.core.task import Task
from pixlogit.photos.backbone.tiles import MAX_TILES
from pixlogit.photos.features.extractor import Extractor
from pixlogit.photos.features.items import LoadedPhotos, read_for_training
from pixlogit.photos.fit import PhotoFitter
from pixlogit.support.arrays import Floats, Indices

_TILES_TO_TRY = 900  # in all: about as long as reading that many photos
_MIN_PHOTOS = 60
_MIN_FIRST_LOOK = 50  # photos. The classes take turns, so the first half has most of a rare one
_MIN_GAIN = 0.1  # of the loss
_MAX_TIMES = 9  # the present number of tiles


@dataclass(frozen=True)
class _Trial:
    """Each photo's out-of-fold loss, at the present and at the closer setting."""

    before: Floats
    after: Floats
    groups: Indices

    @property
    def _gain(self) -> float:
        return float(np.sum(self.before - self.after))

    @property
    def _error(self) -> float:
        return float(np.linalg.norm(np.bincount(self.groups, self.before - self.after)))

    @property
    def is_a_gain(self) -> bool:
        return self._gain >= max(2 * self._error, _MIN_GAIN * self.before.sum())

    @property
    def is_settled(self) -> bool:
        """The gain lies so far from the least that matters, on either side, that more photos are not needed."""
        return abs(self._gain - _MIN_GAIN * self.before.sum()) > 2.5 * self._error


def suggest_resolution(evidence: Evidence) -> list[Finding]:
    if not (evidence.assessment.is_training and evidence.assessment.weak):
        return []
    loaded = cast(LoadedPhotos, evidence.loaded)
    y = evidence.data.y
    split = evidence.split
    config = loaded.extraction.config
    extractor = config.extractor
    area = median_area(loaded, split.train)
    if (closer := _closer(extractor, area)) is None:
        return []
    count = max(_TILES_TO_TRY // closer.tiles, _MIN_PHOTOS) if closer.costly else _TILES_TO_TRY
    count = min(count, max(len(split.train) // 2, 200))
    rows = split.train[np.argsort(rank_within_class(y[split.train]), kind="stable")[:count]]
    trial = _try(evidence, closer, rows[: len(rows) // 2]) if len(rows) >= 2 * _MIN_FIRST_LOOK else None
    if trial is None or not trial.is_settled:
        trial = _try(evidence, closer, rows)
    if trial is None or not trial.is_a_gain:
        return []
    option = f"--tiles {closer.tiles}" if closer.costly else f"--size {closer.size}"
    message = (
        f"The model sees too little detail: on a sample of {len(trial.before):,} photos, {option} lowered the log loss "
        f"from {trial.before.mean():.2f} to {trial.after.mean():.2f}."
    )
    slower = (
        f" Each photo then takes about {closer.tiles / extractor.tiles:.0f} times as long." if closer.costly else ""
    )
    return [Finding("resolution", "warning", message, f"Train again with {option}.{slower}")]


def median_area(loaded: LoadedPhotos, rows: Indices) -> float:
    """In pixels, within the crop."""
    left, top, right, bottom = loaded.extraction.config.crop
    areas = [loaded.embeddings[row].width * loaded.embeddings[row].height for row in rows]
    return float(np.median(areas)) * (right - left) * (bottom - top)


def _try(evidence: Evidence, closer: Extractor, rows: Indices) -> _Trial | None:
    """None if a photo has gone."""
    loaded = cast(LoadedPhotos, evidence.loaded)
    y = evidence.data.y
    split = evidence.split
    config = replace(loaded.extraction.config, extractor=closer)
    seen_closer = read_for_training([loaded.photos[row] for row in rows], config, loaded.runtime)
    if seen_closer.errors:
        return None
    groups = split.groups[rows]
    folds = make_folds(y[rows], groups, split.sort_keys[rows])
    sample = Split(rows, rows[:0], folds, split.groups, split.sort_keys, split.method)
    before = _losses(loaded, y, evidence.data.task, sample)
    sample = replace(sample, train=np.arange(len(rows)), groups=groups)
    after = _losses(seen_closer, y[rows], evidence.data.task, sample)
    return _Trial(before, after, groups)


def _closer(extractor: Extractor, area: float) -> Extractor | None:
    """The next setting, if photos of this many pixels have at least twice as many as are seen now."""
    times = area / extractor.detail**2
    if times < 2 or extractor.width == 1:
        return None
    if extractor.costly:
        closer = replace(extractor, tiles=min(extractor.tiles * (_MAX_TIMES if times > 16 else 4), MAX_TILES))
    else:
        closer = replace(extractor, size=min(2 * extractor.size, extractor.sizes[-1]))
    return None if closer == extractor else closer


def _losses(loaded: LoadedPhotos, y: Indices, task: Task, split: Split) -> Floats:
    proba = PhotoFitter(loaded, Problem(y, task, split, ThresholdOptions())).fit_heads().out_of_fold
    return -np.log(proba[np.arange(len(proba)), y[split.train]].clip(1e-15))
