"""Photos with their raw vectors, and on request their tokens and previews."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from pixlogit.core.items import LoadedItems, PerturbedItems
from pixlogit.photos.backbone.tokens import PatchScorer
from pixlogit.photos.features.config import FeatureConfig
from pixlogit.photos.features.embedding import (
    THUMBNAIL,
    Embedding,
    ExtractionConfig,
    embed_all,
    on_threads,
    perturbed_frame,
)
from pixlogit.photos.features.perturbations import PERTURBATIONS
from pixlogit.photos.features.thumbnails import LUMA
from pixlogit.photos.read.decode import decode
from pixlogit.photos.read.high_bit_depth import IntensityRanges, ValueSpan, choose_intensity_ranges
from pixlogit.photos.read.source import Photo, content
from pixlogit.support.arrays import Arrays, Floats, Indices, Mask
from pixlogit.support.errors import Unreadable
from pixlogit.support.parallel import Runtime
from pixlogit.support.progress import track

_TOKENS_IN_MEMORY = 500e6  # bytes. More are read from the cache when they are needed, or else computed again


_OUTPUTS_TO_KEEP = 2  # so few scores for each patch are small, and are asked for several times
_READING_AGAIN = "Reading photos of over 8 bits"


@dataclass(frozen=True)
class Appearance:
    """What is needed to find copies and similar photos."""

    thumbnails: NDArray[np.uint8]  # (photos, side, side, 3)
    sizes: NDArray[np.intp]  # (photos, 2), in pixels
    vectors: Floats
    cut: float  # the cosine above which two whitened vectors count as similar
    frame: Callable[[int], Image.Image]  # reads the photo again at a fair size, to compare it in detail


def read_photos(
    photos: list[Photo], extraction: ExtractionConfig, runtime: Runtime, in_test: Mask | None = None
) -> LoadedPhotos:
    returns_tokens = extraction.stores_tokens and _fit_in_memory(len(photos), extraction.config)
    extraction = replace(extraction, caches_images=True, returns_tokens=returns_tokens)
    embeddings = _embed(photos, extraction, runtime, "Reading photos")
    spans = {row: embedding.span for row, embedding in enumerate(embeddings) if embedding.span}
    if extraction.config.ranges is None:
        # A first choice, to find the groups by. The encoder chooses again, from the training photos alone.
        outside_the_test = (span for row, span in spans.items() if in_test is None or not in_test[row])
        extraction = extraction.with_ranges(choose_intensity_ranges(outside_the_test))
        again = _embed([photos[row] for row in spans], extraction, runtime, _READING_AGAIN)
        for row, embedding in zip(spans, again, strict=True):
            embeddings[row] = embedding
    return LoadedPhotos(photos, embeddings, extraction, runtime, spans)


def read_for_training(
    photos: list[Photo], config: FeatureConfig, runtime: Runtime, in_test: Mask | None = None
) -> LoadedPhotos:
    extraction = ExtractionConfig.of(config, runtime, int8=True)
    return read_photos(photos, replace(extraction, stores_tokens=True), runtime, in_test)


def _fit_in_memory(photos: int, config: FeatureConfig) -> bool:
    extractor = config.extractor
    return photos * (extractor.detail / 14) ** 2 * extractor.token_width < _TOKENS_IN_MEMORY


def _embed(photos: Sequence[Photo], extraction: ExtractionConfig, runtime: Runtime, what: str) -> list[Embedding]:
    return list(track(embed_all(photos, extraction, runtime), what, len(photos)))


def _or_else(fresh: list[Embedding], earlier: list[Embedding]) -> list[Embedding]:
    """A photo that has gone, or lies far outside the new ranges, keeps the vector that it got at first."""
    return [old if new.error else new for new, old in zip(fresh, earlier, strict=True)]


@dataclass(eq=False)
class LoadedPhotos(LoadedItems):
    photos: list[Photo]
    embeddings: list[Embedding]
    extraction: ExtractionConfig
    runtime: Runtime
    spans: dict[int, ValueSpan] = field(default_factory=dict)  # of the photos with over 8 bits

    def __post_init__(self) -> None:
        self.names = [photo.name for photo in self.photos]
        self.errors = {row: embedding.error for row, embedding in enumerate(self.embeddings) if embedding.error}
        is_costly = self.extraction.config.extractor.costly
        self.stress_size = 50 if is_costly else 100
        self.stress_rounds = 3 if is_costly else 1

    @cached_property
    def fingerprints(self) -> NDArray[np.uint64]:
        return np.array([embedding.fingerprint for embedding in self.embeddings], np.uint64)

    @property
    def is_all_in_memory(self) -> bool:
        """No fit reads a photo again, for its tokens or at other ranges."""
        return self.extraction.returns_tokens and not self.spans

    def vectors(self, rows: Indices, config: FeatureConfig) -> Floats:
        """Zeros for a photo with an error. The config may have other ranges, and an earlier exit."""
        embeddings = [self.embeddings[row] for row in rows]
        ranges = config.ranges
        width = config.extractor.width
        if ranges != self.extraction.config.ranges:
            photos = [self.photos[row] for row in rows]
            extraction = replace(self.extraction.with_ranges(ranges), returns_tokens=False)
            embeddings = _or_else(_embed(photos, extraction, self.runtime, _READING_AGAIN), embeddings)
        is_shallower = config.extractor.exit_point < self.extraction.config.extractor.exit_point
        found = (one.means if is_shallower else one.vector for one in embeddings)
        vectors = [np.zeros(width) if vector is None else vector[-width:] for vector in found]
        return np.array(vectors, np.float32).reshape(len(rows), width)

    def _again(self, rows: Indices, extraction: ExtractionConfig) -> Iterator[Embedding]:
        return track(
            embed_all((self.photos[row] for row in rows), extraction, self.runtime), "Reading patches", len(rows)
        )

    def tokens(self, rows: Indices, ranges: IntensityRanges | None) -> Iterator[Arrays | None]:
        """None for a photo that has gone."""
        if self.extraction.returns_tokens and ranges == self.extraction.config.ranges:
            return (self.embeddings[row].tokens for row in rows)
        return (
            one.tokens for one in self._again(rows, replace(self.extraction.with_ranges(ranges), returns_tokens=True))
        )

    def patch_scores(self, rows: Indices, ranges: IntensityRanges | None, scorer: PatchScorer) -> Iterator[Floats]:
        """For each photo, (patches, outputs). Zeros for one with an error, or that has gone."""
        same_ranges = ranges == self.extraction.config.ranges
        known = [self.embeddings[row].patch_scores.get(scorer.key) if same_ranges else None for row in rows]
        is_wanted = [scores is None and row not in self.errors for row, scores in zip(rows, known, strict=True)]
        computed = self._score_patches(rows[np.flatnonzero(is_wanted)], ranges, scorer)
        for row, scores, wanted in zip(rows, known, is_wanted, strict=True):
            found = next(computed) if wanted else scores
            if wanted and found is not None and same_ranges and scorer.outputs <= _OUTPUTS_TO_KEEP:
                self.embeddings[row].patch_scores[scorer.key] = found
            yield np.zeros((self.patch_count(row), scorer.outputs), np.float32) if found is None else found

    def _score_patches(self, rows: Indices, ranges: IntensityRanges | None, scorer: PatchScorer) -> Iterator[Any]:
        if self.extraction.returns_tokens and ranges == self.extraction.config.ranges:
            yield from on_threads(lambda tokens: tokens and scorer(tokens), self.tokens(rows, ranges), [scorer])
            return
        extraction = replace(self.extraction.with_ranges(ranges), patch_scorers=(scorer,), returns_tokens=False)
        for embedding in self._again(rows, extraction):
            yield embedding.patch_scores.get(scorer.key)

    def read_again(self, rows: Indices, extraction: ExtractionConfig) -> LoadedPhotos:
        """Some of the photos, in another way."""
        photos = [self.photos[row] for row in rows]
        extraction = replace(extraction, caches_images=True)
        what = f"Varying the {extraction.perturbation}" if extraction.perturbation else "Reading photos again"
        fresh = _embed(photos, extraction, self.runtime, what)
        return LoadedPhotos(photos, _or_else(fresh, [self.embeddings[row] for row in rows]), extraction, self.runtime)

    def patch_count(self, row: int) -> int:
        return math.prod(self.embeddings[row].grid)

    def thumbnails(self, rows: Sequence[int] | Indices) -> NDArray[np.uint8]:
        blank = np.zeros((THUMBNAIL, THUMBNAIL, 3), np.uint8)
        return np.array([blank if row in self.errors else self.embeddings[row].thumbnail for row in rows])

    def brightness(self, rows: Sequence[int] | Indices) -> Floats:
        return self.thumbnails(rows).mean(axis=(1, 2), dtype=np.float32) @ LUMA

    def _picture(self, row: int, read: Callable[[Any], Image.Image]) -> Image.Image:
        """A photo that has gone since it was read stands in by its thumbnail."""
        try:
            return read(content(self.photos[row]))
        except Unreadable:
            return Image.fromarray(self.thumbnails([row])[0])

    def preview(self, row: int) -> Image.Image:
        return self._picture(row, lambda data: decode(data, self.extraction.config.ranges, side=64).image)

    def perturbed(self, rows: Indices, name: str) -> LoadedPhotos:
        """Some of the photos, under one of the `PERTURBATIONS`."""
        in_memory = self.extraction.stores_tokens and _fit_in_memory(
            len(PERTURBATIONS) * len(rows), self.extraction.config
        )
        return self.read_again(rows, replace(self.extraction, perturbation=name, returns_tokens=in_memory))

    def perturbations(self, rows: Indices, skip: Collection[str] = ()) -> list[PerturbedItems]:
        def example(extraction: ExtractionConfig, data: Any) -> Image.Image:
            return perturbed_frame(extraction, data, extraction.frame(data).image)

        found = []
        for name, perturbation in PERTURBATIONS.items():
            if name not in skip:
                perturbed = self.perturbed(rows, name)
                sample = partial(self._picture, rows[0], partial(example, perturbed.extraction))
                found.append(PerturbedItems(name, perturbation.description, perturbed, sample))
        return found

    def appearance(self, rows: Indices) -> Appearance:
        config = self.extraction.config
        raw = self.vectors(rows, config)
        signature = config.extractor.signature()
        raw -= raw.mean(axis=0)
        raw /= config.extractor.scale(raw).astype(np.float32)

        def frame(index: int) -> Image.Image:
            return self._picture(rows[index], lambda data: decode(data, config.ranges, config.crop, 224).image)

        sizes = np.array([(self.embeddings[row].width, self.embeddings[row].height) for row in rows])
        vectors = raw[:, : len(signature)] @ signature
        return Appearance(self.thumbnails(rows), sizes, vectors, config.extractor.similar_above, frame)
