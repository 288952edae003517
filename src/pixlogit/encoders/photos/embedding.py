"""From photos to raw vectors: read, look in the cache, decode, extract. Here or on a cluster."""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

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
from pixlogit.encoders.photos.tokens import Lens, packed
from pixlogit.support.arrays import Arrays, Floats
from pixlogit.support.parallel import Runtime, cores, map_threads

T = TypeVar("T")

THUMBNAIL = 24
# Raise this with any change to decoding, extraction, alterations or what an entry holds.
_CACHE_VERSION = 7


@dataclass(frozen=True)
class Embedding:
    """A photo has an error, or waits for its ranges (`span`), or has the rest."""

    fingerprint: int = 0
    error: str | None = None
    span: Span | None = None
    vector: Floats | None = None
    means: Floats | None = None  # see `Extractor.extract`
    thumbnail: NDArray[np.uint8] | None = None
    width: int = 0
    height: int = 0
    format: str = ""
    sharpness: float = 0.0
    grid: tuple[int, ...] = ()  # of patches, down and across
    patches: Floats | None = None  # their scores, if the recipe has a lens
    tokens: Arrays | None = None  # if the job returns them


@dataclass(frozen=True)
class Job:
    recipe: Recipe
    exact: bool
    engine: Engine
    alteration: str | None = None
    caches: bool = True
    caches_images: bool = False  # those in memory too. A camera's frames never come again
    stores_tokens: bool = False  # in the cache. They are large, and only training needs them twice
    returns_tokens: bool = False

    def frame(self, source: Any) -> Frame:
        side = None if self.exact else max(self.recipe.extractor.detail, 224)
        return decode(source, self.recipe.ranges, self.recipe.crop, side)

    def with_ranges(self, ranges: Ranges | None) -> "Job":
        return replace(self, recipe=replace(self.recipe, ranges=ranges))

    def with_lens(self, lens: Lens | None) -> "Job":
        return replace(self, recipe=replace(self.recipe, lens=lens))


def make_job(recipe: Recipe, runtime: Runtime) -> Job:
    """The precision is fixed here, for every worker: bf16 only if all of them have it."""
    bf16 = recipe.extractor.costly and not runtime.exact and runtime.everywhere(native_bf16)
    engine = Engine("bf16" if bf16 else "f32", 1 if runtime.live and runtime.alone else cores(), cores())
    return Job(recipe, runtime.exact, engine, caches=not runtime.live)


def embed_all(photos: Iterable[Photo], job: Job, runtime: Runtime) -> Iterator[Embedding]:
    if runtime.live:
        return map(partial(_embed, job), photos)
    if runtime.client is None:
        return on_threads(partial(_embed, job), photos, job.recipe.lens)
    from pixlogit.support.cluster import map_cluster

    return map_cluster(runtime.client, partial(_embed_on_worker, job), photos)


def on_threads(work: Callable[[Any], T], items: Iterable[Any], lens: Lens | None) -> Iterator[T]:
    """BLAS's own threads would spin beside the network's, and would round a lens's sums in their own way."""
    with ExitStack() as stack:
        if lens and lens.needs_blas:
            from pixlogit.logistic.threads import own_threads  # loads SciPy

            stack.enter_context(own_threads())
        yield from map_threads(work, items)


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
    return Embedding(
        fingerprint,
        vector=entry["vector"],
        means=entry.get("means"),
        thumbnail=entry["thumbnail"],
        width=width,
        height=height,
        format=entry["format"].tobytes().decode(),
        sharpness=float(entry["sharpness"][0]),
        grid=entry["attention"].shape if "attention" in entry else (),
        patches=entry.get("patches"),
        tokens={name: entry[name] for name in ("codes", "scales")} if "codes" in entry else None,
    )


def altered_frame(job: Job, source: Any) -> Image.Image:
    assert job.alteration is not None
    digest = _digest(job, source)
    plain = replace(job.with_lens(None), alteration=None, returns_tokens=False)
    attention, frame = _entry(plain, source, digest).get("attention"), job.frame(source).image
    return alter(frame, job.alteration, job.recipe.extractor.seen_at(*frame.size), int(digest[:8], 16), attention)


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


def outputs_of(job: Job, source: Any, frame: Image.Image) -> Arrays:
    """All that the extractor gives, unrounded. Training caches it, so that a repeated run need not load the network."""
    key = f"{_key(job, _digest(job, source))} {job.recipe.ranges} outputs" if job.stores_tokens else None
    if not key or (outputs := Cache().get(key, large=True)) is None:
        outputs = job.recipe.extractor.extract(frame, job.engine)
        if key:
            Cache().put(key, outputs, large=True)
    return outputs


def _key(job: Job, digest: str) -> str:
    recipe = job.recipe
    decided_by = (_CACHE_VERSION, Image.__version__, recipe.extractor, recipe.crop, job.exact, job.engine.precision)
    return f"{digest} {decided_by} {job.alteration}"


def _entry(job: Job, source: Any, digest: str) -> Arrays:
    if not (digest and job.caches):
        return _with_patches(job, *_compute(job, source))
    key, ranges = _key(job, digest), job.recipe.ranges
    # An 8-bit photo's entry holds at any ranges. Under the same key, a deep photo has only its span.
    entry = _through_the_cache(job.with_ranges(None), source, key)
    if "span" in entry and ranges is not None:
        entry = _through_the_cache(job, source, f"{key} {sorted(ranges.items())}")
    return entry


def _through_the_cache(job: Job, source: Any, key: str) -> Arrays:
    cache, lens = Cache(), job.recipe.lens
    entry = cache.get(key)
    if entry and ("attention" not in entry or not (lens or job.returns_tokens)):
        return entry
    # A saved model's scores for the patches are small, and spare it the tokens.
    scores_key = f"{key} {lens.key}" if lens and not job.stores_tokens else None
    if entry and scores_key and (scores := cache.get(scores_key)):
        return entry | scores
    if not entry or not (tokens := cache.get(key, large=True)):
        entry, tokens = _compute(job, source)
        cache.put(key, entry)
        if tokens and job.stores_tokens:
            cache.put(key, tokens, large=True)
    entry = _with_patches(job, entry, tokens)
    if scores_key and "patches" in entry:
        cache.put(scores_key, {"patches": entry["patches"]})
    return entry


def _with_patches(job: Job, entry: Arrays, tokens: Arrays) -> Arrays:
    if tokens and job.recipe.lens:
        entry = entry | {"patches": job.recipe.lens(tokens)}
    return entry | tokens if job.returns_tokens else entry


def _compute(job: Job, source: Any) -> tuple[Arrays, Arrays]:
    """The entry, and the tokens if the job has a use for them."""
    try:
        frame = job.frame(source)
    except RangesNeeded as deep:
        return {"span": np.array([deep.span.kind == "float", deep.span.low, deep.span.high])}, {}
    image = altered_frame(job, source) if job.alteration else frame.image
    outputs = job.recipe.extractor.extract(image, job.engine)
    if "view" in outputs and 224 <= min(outputs["view"].shape[:2]) <= min(image.size):
        image = Image.fromarray(outputs["view"])  # which spares two more passes over a large frame
    entry = {name: outputs[name] for name in ("vector", "means", "attention") if name in outputs} | {
        "thumbnail": np.asarray(image.resize((THUMBNAIL, THUMBNAIL), Image.Resampling.BILINEAR, reducing_gap=8)),
        "sharpness": np.array([sharpness(image)]),
        "size": np.array([frame.width, frame.height]),
        "format": np.frombuffer(frame.format.encode(), np.uint8),
    }
    is_wanted = job.recipe.lens or job.stores_tokens or job.returns_tokens
    return entry, packed(outputs) if is_wanted and "attention" in outputs else {}
