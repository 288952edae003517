"""Labelled photos, measured once, for training and evaluation."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from pixlogit.data.photos.decode import decode
from pixlogit.data.photos.deep import Span, choose_levels
from pixlogit.data.photos.formats import Unreadable
from pixlogit.data.photos.source import Photo, content
from pixlogit.features.base import Cue, Examples, Floats, Likeness, Mask, Remark, Rows, Terms, Variation
from pixlogit.features.photos.alterations import ALTERATIONS, HARMLESS
from pixlogit.features.photos.familiarity import learn_familiarity
from pixlogit.features.photos.features import PhotoFeatures
from pixlogit.features.photos.measure import THUMBNAIL, Measurement, altered_frame, make_job, measure_all
from pixlogit.features.photos.recipe import Recipe
from pixlogit.features.photos.thumbnails import LUMA
from pixlogit.support.parallel import Runtime
from pixlogit.support.progress import track


def examine_photos(photos: list[Photo], recipe: Recipe, runtime: Runtime, in_test: Mask | None = None) -> PhotoExamples:
    measured = _measure(photos, recipe, runtime, "Reading photos")
    spans = {row: photo.span for row, photo in enumerate(measured) if photo.span}
    if recipe.levels is None:
        # A first choice, to find the groups by. `learn` chooses again, from the training photos alone.
        recipe = replace(
            recipe, levels=choose_levels(s for row, s in spans.items() if in_test is None or not in_test[row])
        )
        again = _measure([photos[row] for row in spans], recipe, runtime, "Reading deep photos")
        for row, photo in zip(spans, again, strict=True):
            measured[row] = photo
    return PhotoExamples(
        noun="photo",
        fingerprints=np.array([photo.fingerprint for photo in measured], np.uint64),
        errors={row: photo.error for row, photo in enumerate(measured) if photo.error},
        photos=photos,
        measured=measured,
        spans=spans,
        recipe=recipe,
        runtime=runtime,
    )


def _measure(
    photos: Sequence[Photo], recipe: Recipe, runtime: Runtime, what: str, alteration: str | None = None
) -> list[Measurement]:
    return list(track(measure_all(photos, make_job(recipe, runtime, alteration), runtime), what, len(photos)))


@dataclass(kw_only=True)
class PhotoExamples(Examples[PhotoFeatures]):
    photos: list[Photo]
    measured: list[Measurement]
    spans: dict[int, Span]
    recipe: Recipe
    runtime: Runtime

    def learn(self, rows: Rows, folds: Rows | None = None) -> PhotoFeatures:
        levels = choose_levels(self.spans[row] for row in rows if row in self.spans)
        recipe = replace(self.recipe, levels={**(self.recipe.levels or {}), **levels})
        raw = self._raw(recipe, rows)
        mean, scale = raw.mean(axis=0, dtype=np.float64), recipe.extractor.scale(raw)
        features = PhotoFeatures(recipe, mean.astype(np.float32), scale.astype(np.float32))
        if folds is None:
            return features
        familiarity = learn_familiarity(features.standardise(raw), recipe.extractor.signature(), folds)
        return replace(features, familiarity=familiarity)

    def _raw(self, recipe: Recipe, rows: Rows, alteration: str | None = None) -> Floats:
        measured = [self.measured[row] for row in rows]
        if alteration or recipe.levels != self.recipe.levels:
            what = f"Varying the {alteration}" if alteration else "Reading deep photos"
            measured = _measure([self.photos[row] for row in rows], recipe, self.runtime, what, alteration)
        # A photo far outside the training photos' range keeps the vector that it got at first.
        measured = [self.measured[row] if photo.error else photo for row, photo in zip(rows, measured, strict=True)]
        return np.array([photo.vector for photo in measured], np.float32).reshape(len(rows), recipe.extractor.width)

    def vectors(self, features: PhotoFeatures, rows: Rows) -> Floats:
        return features.standardise(self._raw(features.recipe, rows))

    def unfamiliar(self, features: PhotoFeatures, rows: Rows) -> Mask:
        return features.unfamiliar(self.vectors(features, rows))

    def terms(self, features: PhotoFeatures, row: int, coef: Floats) -> Terms | None:
        with suppress(Unreadable):
            return features.terms(self.photos[row], coef, Runtime(self.runtime.precision))
        return None

    def _picture(self, row: int, read: Callable[[Any], Image.Image]) -> Image.Image:
        """A photo that has gone since it was measured stands in by its thumbnail."""
        try:
            return read(content(self.photos[row]))
        except Unreadable:
            return Image.fromarray(self._thumbnails([row])[0])

    def _thumbnails(self, rows: Sequence[int] | Rows) -> NDArray[np.uint8]:
        blank = np.zeros((THUMBNAIL, THUMBNAIL, 3), np.uint8)
        return np.array([blank if row in self.errors else self.measured[row].thumbnail for row in rows])

    def cues(self) -> list[Cue]:
        brightness = self._thumbnails(range(len(self.photos))).mean(axis=(1, 2), dtype=np.float32) @ LUMA
        width, height = np.array([(m.width, m.height) for m in self.measured], float).clip(1).T
        kinds = np.unique([m.format for m in self.measured], return_inverse=True)[1]
        sources = "The classes may come from different cameras or sources. Collect both in the same way."
        lighting = "Unless brightness is the very thing to detect, photograph both classes in the same light."

        def cue(name: str, values: NDArray[Any], advice: str) -> Cue:
            return Cue(
                name,
                values,
                baseline=name == "brightness",
                suspect_above=0.85,
                kind="shortcut",
                advice=advice,
            )

        return [
            cue("brightness", brightness, lighting),
            cue("image size", width * height, sources),
            cue("image shape", width / height, sources),
            cue("file type", kinds, sources),
        ]

    @property
    def stress_size(self) -> int:
        return 50 if self.recipe.extractor.costly else 100

    def variations(self, features: PhotoFeatures, rows: Rows) -> list[Variation]:
        return [self._variation(features, rows, name) for name in ALTERATIONS]

    def augmentations(self, features: PhotoFeatures, rows: Rows) -> list[Variation]:
        return [self._variation(features, rows, name) for name in HARMLESS]

    def _variation(self, features: PhotoFeatures, rows: Rows, name: str) -> Variation:
        X = features.standardise(self._raw(features.recipe, rows, name))
        job = make_job(features.recipe, Runtime(self.runtime.precision), name)
        return Variation(name, ALTERATIONS[name].description, X, self._picture(rows[0], partial(altered_frame, job)))

    def likeness(self, rows: Rows) -> Likeness:
        extractor = self.recipe.extractor
        raw, signature = self._raw(self.recipe, rows), extractor.signature()
        raw -= raw.mean(axis=0)
        raw /= extractor.scale(raw).astype(np.float32)

        def frame(index: int) -> Image.Image:
            return self._picture(
                rows[index], lambda data: decode(data, self.recipe.levels, self.recipe.crop, 224).image
            )

        sizes = np.array([(self.measured[row].width, self.measured[row].height) for row in rows])
        vectors = raw[:, : len(signature)] @ signature
        return Likeness(self._thumbnails(rows), sizes, vectors, extractor.similar_above, frame)

    def preview(self, row: int) -> Image.Image:
        return self._picture(row, lambda data: decode(data, self.recipe.levels, side=64).image)

    def remarks(self, rows: Rows, y: NDArray[np.int8], groups: Rows, weak: bool) -> list[Remark]:
        left, top, right, bottom = self.recipe.crop
        sides = [
            max(self.measured[row].width * (right - left), self.measured[row].height * (bottom - top)) for row in rows
        ]
        side, size = float(np.median(sides)), self.recipe.extractor.size
        larger = min(2 * size, self.recipe.extractor.sizes[-1])
        if not weak or side < 1.1 * size:
            return []
        return [
            Remark(
                "resolution",
                f"The photos are about {side:,.0f} pixels across, and the model sees them at {size}. "
                "Something as fine as a hairline scratch is lost on the way.",
                f"If the evidence is small, keep only its region with --crop, or try --size {larger}."
                + " The default features see far more than these." * (not self.recipe.extractor.costly),
            )
        ]
