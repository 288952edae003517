"""From photos to raw vectors: read, look in the cache, decode, extract. Here or on a cluster."""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from pixlogit.data.photos.decode import Frame, decode
from pixlogit.data.photos.deep import Ranges, RangesNeeded, Span
from pixlogit.data.photos.formats import Unreadable
from pixlogit.data.photos.source import Photo, content
from pixlogit.encoders.photos.alterations import alter
from pixlogit.encoders.photos.cache import Cache
from pixlogit.encoders.photos.engine import Engine, native_bf16
from pixlogit.encoders.photos.recipe import Recipe
from pixlogit.encoders.photos.thumbnails import sharpness
from pixlogit.support.arrays import Arrays, Floats
from pixlogit.support.parallel import Runtime, cores, map_threads

THUMBNAIL = 24
# Raise this with any change to decoding, extraction, alterations or what an entry holds.
_CACHE_VERSION = 4


@dataclass(frozen=True)
class Embedding:
    """A photo has an error, or waits for its ranges (`span`), or has the rest."""

    fingerprint: int = 0
    error: str | None = None
    span: Span | None = None
    vector: Floats | None = None
    thumbnail: NDArray[np.uint8] | None = None
    width: int = 0
    height: int = 0
    format: str = ""
    sharpness: float = 0.0


@dataclass(frozen=True)
class Job:
    recipe: Recipe
    exact: bool
    engine: Engine
    alteration: str | None = None
    caches_images: bool = False  # those in memory too. A camera's frames never come again

    def frame(self, source: Any) -> Frame:
        side = None if self.exact else max(self.recipe.extractor.size, 224)
        return decode(source, self.recipe.ranges, self.recipe.crop, side)

    def with_ranges(self, ranges: Ranges | None) -> "Job":
        return replace(self, recipe=replace(self.recipe, ranges=ranges))


def make_job(recipe: Recipe, runtime: Runtime) -> Job:
    """The precision is fixed here, for every worker: bf16 only if all of them have it."""
    bf16 = recipe.extractor.costly and not runtime.exact and runtime.everywhere(native_bf16)
    return Job(recipe, runtime.exact, Engine("bf16" if bf16 else "f32", 1 if runtime.live else cores(), cores()))


def embed_all(photos: Iterable[Photo], job: Job, runtime: Runtime) -> Iterator[Embedding]:
    if runtime.live:
        return map(partial(_embed, job), photos)
    if runtime.client is None:
        return map_threads(partial(_embed, job), photos)
    from pixlogit.support.cluster import map_cluster

    return map_cluster(runtime.client, partial(_embed_on_worker, job), photos)


def _embed_on_worker(job: Job, photo: Photo, threads: int) -> Embedding:
    return _embed(replace(job, engine=Engine(job.engine.precision, threads, threads)), photo)


def _embed(job: Job, photo: Photo) -> Embedding:
    try:
        source = content(photo)
        digest = _digest(job, source)
        entry = _entry(job, source, digest)
    except Unreadable as error:
        return Embedding(error=str(error))
    fingerprint = int(digest[:16] or "0", 16)
    if "span" in entry:
        is_float, low, high = entry["span"].tolist()
        return Embedding(fingerprint, span=Span("float" if is_float else "integer", low, high))
    width, height = entry["size"].tolist()
    kind = entry["format"].tobytes().decode()
    return Embedding(
        fingerprint, None, None, entry["vector"], entry["thumbnail"], width, height, kind, float(entry["sharpness"][0])
    )


def altered_frame(job: Job, source: Any) -> Image.Image:
    assert job.alteration is not None
    digest = _digest(job, source)
    attention = _entry(replace(job, alteration=None), source, digest).get("attention")
    return alter(job.frame(source).image, job.alteration, job.recipe.extractor.size, int(digest[:8], 16), attention)


def _digest(job: Job, source: Any) -> str:
    """Empty for an image in memory that is only predicted on."""
    if isinstance(source, bytes):
        return hashlib.sha256(source).hexdigest()
    if not job.caches_images:
        return ""
    samples, about = np.ascontiguousarray(source), []
    if isinstance(source, Image.Image):  # all else that decoding heeds; a plain image has its array's digest
        heeded = source.getpalette(None), *map(source.info.get, ("icc_profile", "exif", "xmp", "transparency"))
        if source.mode not in ("L", "RGB", "RGBA") or any(value is not None for value in heeded):
            about = [source.mode, *heeded]
    return hashlib.sha256(f"{samples.dtype} {samples.shape} {about}".encode() + samples.tobytes()).hexdigest()


def tokens_of(job: Job, source: Any, frame: Image.Image) -> Arrays:
    """They are cached so that a repeated run need not load the network for its maps."""
    compute = partial(job.recipe.extractor.extract, frame, job.engine)
    digest = _digest(job, source)
    return Cache().through(f"{_key(job, digest)} {job.recipe.ranges} tokens", compute) if digest else compute()


def _key(job: Job, digest: str) -> str:
    recipe = job.recipe
    decided_by = (_CACHE_VERSION, Image.__version__, recipe.extractor, recipe.crop, job.exact, job.engine.precision)
    return f"{digest} {decided_by} {job.alteration}"


def _entry(job: Job, source: Any, digest: str) -> Arrays:
    if not digest:
        return _compute(job, source)
    cache, key, ranges = Cache(), _key(job, digest), job.recipe.ranges
    # An 8-bit photo's entry holds at any ranges. Under the same key, a deep photo has only its span.
    entry = cache.through(key, lambda: _compute(job.with_ranges(None), source))
    if "span" in entry and ranges is not None:
        entry = cache.through(f"{key} {sorted(ranges.items())}", lambda: _compute(job, source))
    return entry


def _compute(job: Job, source: Any) -> Arrays:
    try:
        frame = job.frame(source)
    except RangesNeeded as deep:
        return {"span": np.array([deep.span.kind == "float", deep.span.low, deep.span.high])}
    image = altered_frame(job, source) if job.alteration else frame.image
    tokens = job.recipe.extractor.extract(image, job.engine)
    return {name: tokens[name] for name in ("vector", "attention") if name in tokens} | {
        "thumbnail": np.asarray(image.resize((THUMBNAIL, THUMBNAIL), Image.Resampling.BILINEAR, reducing_gap=8)),
        "sharpness": np.array([sharpness(image)]),
        "size": np.array([frame.width, frame.height]),
        "format": np.frombuffer(frame.format.encode(), np.uint8),
    }
