"""Photos with their raw vectors, and on request their tokens and previews."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from pixlogit.data.photos.decode import decode
from pixlogit.data.photos.deep import Ranges, Span, choose_ranges
from pixlogit.data.photos.formats import Unreadable
from pixlogit.data.photos.source import Photo, content
from pixlogit.encoders.photos.alterations import ALTERATIONS, HARMLESS
from pixlogit.encoders.photos.embedding import THUMBNAIL, Embedding, Job, altered_frame, embed_all, make_job, on_threads
from pixlogit.encoders.photos.recipe import Recipe
from pixlogit.encoders.photos.thumbnails import LUMA
from pixlogit.encoders.photos.tokens import Lens
from pixlogit.encoders.pool import Appearance, Pool, Variation
from pixlogit.support.arrays import Arrays, Floats, Indices, Mask
from pixlogit.support.parallel import Runtime
from pixlogit.support.progress import track

_TOKENS_IN_MEMORY = 500e6  # bytes. More are read from the cache when they are needed, or else computed again


def read_photos(
    photos: list[Photo], recipe: Recipe, runtime: Runtime, in_test: Mask | None = None, for_training: bool = False
) -> PhotoPool:
    job = replace(make_job(recipe, runtime), caches_images=True, stores_tokens=for_training)
    job = replace(job, returns_tokens=for_training and _fit_in_memory(len(photos), recipe))
    embeddings = _embed(photos, job, runtime, "Reading photos")
    spans = {row: embedding.span for row, embedding in enumerate(embeddings) if embedding.span}
    if recipe.ranges is None:
        # A first choice, to find the groups by. The encoder chooses again, from the training photos alone.
        job = job.with_ranges(choose_ranges(s for row, s in spans.items() if in_test is None or not in_test[row]))
        again = _embed([photos[row] for row in spans], job, runtime, "Reading deep photos")
        for row, embedding in zip(spans, again, strict=True):
            embeddings[row] = embedding
    return PhotoPool(photos, embeddings, job, runtime, spans)


def _fit_in_memory(photos: int, recipe: Recipe) -> bool:
    extractor = recipe.extractor
    return photos * (extractor.detail / 14) ** 2 * extractor.token_width < _TOKENS_IN_MEMORY


def _embed(photos: Sequence[Photo], job: Job, runtime: Runtime, what: str) -> list[Embedding]:
    return list(track(embed_all(photos, job, runtime), what, len(photos)))


def _or_else(fresh: list[Embedding], earlier: list[Embedding]) -> list[Embedding]:
    """A photo that has gone, or lies far outside the new ranges, keeps the vector that it got at first."""
    return [old if new.error else new for new, old in zip(fresh, earlier, strict=True)]


@dataclass(eq=False)
class PhotoPool(Pool):
    photos: list[Photo]
    embeddings: list[Embedding]
    job: Job
    runtime: Runtime
    spans: dict[int, Span] = field(default_factory=dict)  # of the photos with over 8 bits

    def __post_init__(self) -> None:
        self.names = [photo.name for photo in self.photos]
        self.errors = {row: embedding.error for row, embedding in enumerate(self.embeddings) if embedding.error}
        self.stress_size = 50 if self.job.recipe.extractor.costly else 100

    @cached_property
    def fingerprints(self) -> NDArray[np.uint64]:
        return np.array([embedding.fingerprint for embedding in self.embeddings], np.uint64)

    def vectors(self, rows: Indices, recipe: Recipe) -> Floats:
        """Zeros for a photo with an error. The recipe may have other ranges than the pool's, and fewer depths."""
        embeddings, ranges, width = [self.embeddings[row] for row in rows], recipe.ranges, recipe.extractor.width
        if ranges != self.job.recipe.ranges:
            photos, job = (
                [self.photos[row] for row in rows],
                replace(self.job.with_ranges(ranges), returns_tokens=False),
            )
            embeddings = _or_else(_embed(photos, job, self.runtime, "Reading deep photos"), embeddings)
        is_shallower = recipe.extractor.depths < self.job.recipe.extractor.depths
        found = (one.means if is_shallower else one.vector for one in embeddings)
        vectors = [np.zeros(width) if vector is None else vector[-width:] for vector in found]
        return np.array(vectors, np.float32).reshape(len(rows), width)

    def _again(self, rows: Indices, job: Job) -> Iterator[Embedding]:
        return track(embed_all((self.photos[row] for row in rows), job, self.runtime), "Reading patches", len(rows))

    def tokens(self, rows: Indices, ranges: Ranges | None) -> Iterator[Arrays | None]:
        """None for a photo that has gone."""
        if self.job.returns_tokens and ranges == self.job.recipe.ranges:
            return (self.embeddings[row].tokens for row in rows)
        return (one.tokens for one in self._again(rows, replace(self.job.with_ranges(ranges), returns_tokens=True)))

    def patches(self, rows: Indices, ranges: Ranges | None, lens: Lens) -> Iterator[Floats]:
        """For each photo, (patches, scores). Zeros for one with an error, or that has gone."""
        own = self.job.recipe
        found: Iterable[Any]
        if own.lens is lens and ranges == own.ranges:
            found = (self.embeddings[row].patches for row in rows)
        elif self.job.returns_tokens and ranges == own.ranges:
            found = on_threads(lambda tokens: tokens and lens(tokens), self.tokens(rows, ranges), lens)
        else:
            job = replace(self.job.with_ranges(ranges).with_lens(lens), returns_tokens=False)
            found = (one.patches for one in self._again(rows, job))
        for row, scores in zip(rows, found, strict=True):
            yield np.zeros((self.patch_count(row), len(lens.matrix)), np.float32) if scores is None else scores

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
        return self._picture(row, lambda data: decode(data, self.job.recipe.ranges, side=64).image)

    def variations(self, rows: Indices, harmless: bool = False) -> list[Variation]:
        photos, originals = [self.photos[row] for row in rows], [self.embeddings[row] for row in rows]
        variations = []
        for name in HARMLESS if harmless else ALTERATIONS:
            in_memory = self.job.stores_tokens and _fit_in_memory(len(ALTERATIONS) * len(rows), self.job.recipe)
            job = replace(self.job, alteration=name, returns_tokens=in_memory)
            embeddings = _or_else(_embed(photos, job, self.runtime, f"Varying the {name}"), originals)
            pool, sample = (
                PhotoPool(photos, embeddings, job, self.runtime),
                self._picture(rows[0], partial(altered_frame, job)),
            )
            variations.append(Variation(name, ALTERATIONS[name].description, rows, pool, sample))
        return variations

    def appearance(self, rows: Indices) -> Appearance:
        recipe = self.job.recipe
        raw, signature = self.vectors(rows, recipe), recipe.extractor.signature()
        raw -= raw.mean(axis=0)
        raw /= recipe.extractor.scale(raw).astype(np.float32)

        def frame(index: int) -> Image.Image:
            return self._picture(rows[index], lambda data: decode(data, recipe.ranges, recipe.crop, 224).image)

        sizes = np.array([(self.embeddings[row].width, self.embeddings[row].height) for row in rows])
        vectors = raw[:, : len(signature)] @ signature
        return Appearance(self.thumbnails(rows), sizes, vectors, recipe.extractor.similar_above, frame)
