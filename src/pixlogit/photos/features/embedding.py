"""From photos to raw vectors: read, look in the cache, decode, extract. It runs here or on a cluster."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from pixlogit.logistic.threads import own_threads
from pixlogit.photos.backbone.network import InferenceConfig, native_bf16, native_int8
from pixlogit.photos.backbone.tokens import PatchScorer, packed
from pixlogit.photos.cache import Cache
from pixlogit.photos.features.config import FeatureConfig
from pixlogit.photos.features.perturbations import perturb
from pixlogit.photos.features.thumbnails import sharpness
from pixlogit.photos.read.decode import Frame, decode
from pixlogit.photos.read.high_bit_depth import IntensityRangeNeeded, IntensityRanges, ValueSpan
from pixlogit.photos.read.source import Photo, content
from pixlogit.support.arrays import Arrays, Floats
from pixlogit.support.errors import Unreadable
from pixlogit.support.parallel import Runtime, cores, map_threads

T = TypeVar("T")
THUMBNAIL = 24
# Raise this with any change to decoding, extraction, perturbations or what an entry holds.
_CACHE_VERSION = 13


class Precision(NamedTuple):
    """How a photo was read."""

    floats: str  # "f32" or "bf16"
    int8: bool  # in the network's linear layers
    reduced: bool  # it was decoded at a reduced scale


EXACT = Precision("f32", int8=False, reduced=False)


@dataclass(frozen=True)
class Embedding:
    """A photo has an error, or waits for its ranges (`span`), or has the rest."""

    fingerprint: int = 0
    error: str | None = None
    span: ValueSpan | None = None
    vector: Floats | None = None
    means: Floats | None = None  # see `Extractor.extract`
    thumbnail: NDArray[np.uint8] | None = None
    width: int = 0
    height: int = 0
    format: str = ""
    sharpness: float = 0.0
    grid: tuple[int, ...] = ()  # of patches, down and across
    patch_scores: dict[str, Floats] = field(default_factory=dict)  # by the key of each of the `patch_scorers`
    tokens: Arrays | None = None  # if the extraction returns them
    precision: Precision = EXACT


@dataclass(frozen=True)
class ExtractionConfig:
    """All that a worker needs to know to embed a photo."""

    config: FeatureConfig
    exact: bool
    inference: InferenceConfig
    patch_scorers: tuple[PatchScorer, ...] = ()
    perturbation: str | None = None
    caches: bool = True
    caches_images: bool = False  # those in memory too. A camera's frames never come again
    stores_tokens: bool = False  # in the cache. They are large, and only training needs them twice
    returns_tokens: bool = False
    # Says whether a photo's answer could change if it were read exactly, in which case it is.
    in_doubt: "Callable[[Embedding, ExtractionConfig], bool] | None" = None

    @classmethod
    def of(cls, config: FeatureConfig, runtime: Runtime, int8: bool = False) -> Self:
        """The precision is fixed here, for every worker: bf16 and int8 only if all of them have it."""
        may_round = config.extractor.costly and not runtime.exact
        bf16 = may_round and runtime.everywhere(native_bf16)
        int8 = int8 and may_round and config.extractor.has_int8 and runtime.everywhere(native_int8)
        streams = 1 if runtime.live and runtime.alone else cores()
        inference = InferenceConfig("bf16" if bf16 else "f32", streams, cores(), int8)
        return cls(config, runtime.exact, inference, caches=not runtime.live)

    def at(self, precision: Precision) -> Self:
        inference = replace(self.inference, precision=precision.floats, int8=precision.int8)
        return replace(self, exact=not precision.reduced, inference=inference, in_doubt=None)

    def frame(self, source: Any) -> Frame:
        side = None if self.exact else max(self.config.extractor.detail, 224)
        return decode(source, self.config.ranges, self.config.crop, side)

    def with_ranges(self, ranges: IntensityRanges | None) -> Self:
        return replace(self, config=replace(self.config, ranges=ranges))


def embed_all(photos: Iterable[Photo], extraction: ExtractionConfig, runtime: Runtime) -> Iterator[Embedding]:
    if runtime.live:
        return map(partial(_embed, extraction), photos)
    if runtime.client is None:
        return on_threads(partial(_embed, extraction), photos, extraction.patch_scorers)
    from pixlogit.support.cluster import map_cluster

    return map_cluster(runtime.client, partial(_embed_on_worker, extraction), photos)


def on_threads(work: Callable[[Any], T], items: Iterable[Any], scorers: Sequence[PatchScorer]) -> Iterator[T]:
    """BLAS's own threads would spin beside the network's, and would round a scorer's sums in their own way."""
    with own_threads() if any(scorer.needs_blas for scorer in scorers) else nullcontext():
        yield from map_threads(work, items)


def _embed_on_worker(extraction: ExtractionConfig, photo: Photo, threads: int) -> Embedding:
    inference = replace(extraction.inference, streams=threads, threads=threads)
    return _embed(replace(extraction, inference=inference), photo)


def _embed(extraction: ExtractionConfig, photo: Photo) -> Embedding:
    try:
        source = content(photo)
        embedding = _extracted(extraction, source).embedding()
        is_inexact = embedding.vector is not None and embedding.precision != EXACT
        if is_inexact and extraction.in_doubt and extraction.in_doubt(embedding, extraction):
            return _extracted(extraction.at(EXACT), source).embedding()
        return embedding
    except Unreadable as error:
        return Embedding(error=str(error))


def perturbed_frame(extraction: ExtractionConfig, source: Any, frame: Image.Image) -> Image.Image:
    assert extraction.perturbation is not None
    plain = _extracted(replace(extraction, perturbation=None), source)
    size = extraction.config.extractor.seen_at(*frame.size)
    return perturb(frame, extraction.perturbation, size, int(plain.digest[:8], 16), plain.summary.get("attention"))


def outputs_of(extraction: ExtractionConfig, source: Any, frame: Image.Image) -> Arrays:
    """All that the extractor gives, unrounded. Training caches it, so that a repeated run need not load the network."""
    extract = partial(extraction.config.extractor.extract, frame, extraction.inference)
    if not extraction.stores_tokens:
        return extract()
    key = _key(extraction, _digest(extraction, source))
    return Cache().get_or_compute(f"{key} {extraction.config.ranges} outputs", extract, large=True)


def fingerprint_of(digest: str) -> int:
    """The start of a photo's SHA-256, by which a model or a labels file knows it again."""
    return int(digest[:16] or "0", 16)


def _digest(extraction: ExtractionConfig, source: Any) -> str:
    """Empty for an image in memory that is only predicted on."""
    if isinstance(source, bytes):
        return hashlib.sha256(source).hexdigest()
    if not extraction.caches_images:
        return ""
    samples = np.ascontiguousarray(source)
    about = []
    if isinstance(source, Image.Image):  # all else that decoding heeds; a plain image has its array's digest
        heeded = source.getpalette(None), *map(source.info.get, ("icc_profile", "exif", "xmp", "transparency"))
        if source.mode not in ("L", "RGB", "RGBA") or any(value is not None for value in heeded):
            about = [source.mode, *heeded]
    return hashlib.sha256(f"{samples.dtype} {samples.shape} {about}".encode() + samples.tobytes()).hexdigest()


def _key(extraction: ExtractionConfig, digest: str) -> str:
    config = extraction.config
    precision = extraction.inference.precision, extraction.inference.int8
    decided_by = (_CACHE_VERSION, Image.__version__, config.extractor, config.crop, extraction.exact, precision)
    return f"{digest} {decided_by} {extraction.perturbation}"


def _extracted(extraction: ExtractionConfig, source: Any) -> "_Extracted":
    digest = _digest(extraction, source)
    if not (digest and extraction.caches):
        return _Extracted(extraction, source, digest, key=None)
    # An 8-bit photo's entry holds at any ranges. Under the same key, a photo of more bits has only its span.
    key = _key(extraction, digest)
    extracted = _Extracted(extraction.with_ranges(None), source, digest, key)
    ranges = extraction.config.ranges
    if "span" in extracted.summary and ranges is not None:
        return _Extracted(extraction, source, digest, f"{key} {sorted(ranges.items())}")
    return extracted


class _Extracted:
    """One photo's summary, tokens and patch scores, each from the cache if it can. The network runs at most once."""

    def __init__(self, extraction: ExtractionConfig, source: Any, digest: str, key: str | None) -> None:
        """Without a key, the cache is not used."""
        self._extraction = extraction
        self._source = source
        self._key = key
        self._tokens: Arrays = {}
        self.digest = digest
        self.summary = Cache().get_or_compute(key, self._extract) if key else self._extract()

    def embedding(self) -> Embedding:
        summary = self.summary
        if "span" in summary:
            is_float, low, high = summary["span"].tolist()
            return Embedding(fingerprint_of(self.digest), span=ValueSpan("float" if is_float else "integer", low, high))
        has_patches = "attention" in summary
        inference = self._extraction.inference
        width, height = summary["size"].tolist()
        return Embedding(
            fingerprint_of(self.digest),
            vector=summary["vector"],
            means=summary.get("means"),
            thumbnail=summary["thumbnail"],
            width=width,
            height=height,
            format=summary["format"].tobytes().decode(),
            sharpness=float(summary["sharpness"][0]),
            grid=summary["attention"].shape if has_patches else (),
            patch_scores={scorer.key: self._patch_scores(scorer) for scorer in self._extraction.patch_scorers},
            tokens=self._get_tokens() if has_patches and self._extraction.returns_tokens else None,
            precision=Precision(inference.precision, inference.int8, bool(summary["reduced"][0])),
        )

    def _get_tokens(self) -> Arrays:
        if not self._tokens and self._key:
            self._tokens = Cache().get(self._key, large=True) or {}
        if not self._tokens:
            self._extract()
        return self._tokens

    def _patch_scores(self, scorer: PatchScorer) -> Floats:
        """A saved model's scores are small, so they are cached in place of the tokens."""
        if not self._key or self._extraction.stores_tokens:
            return scorer(self._get_tokens())
        entry = Cache().get_or_compute(f"{self._key} {scorer.key}", lambda: {"patches": scorer(self._get_tokens())})
        return entry["patches"]

    def _extract(self) -> Arrays:
        """Returns the summary, and keeps the tokens if there is a use for them."""
        extraction = self._extraction
        try:
            frame = extraction.frame(self._source)
        except IntensityRangeNeeded as needed:
            return {"span": np.array([needed.span.kind == "float", needed.span.low, needed.span.high])}
        image = perturbed_frame(extraction, self._source, frame.image) if extraction.perturbation else frame.image
        outputs = extraction.config.extractor.extract(image, extraction.inference)
        if "attention" in outputs and (
            extraction.patch_scorers or extraction.stores_tokens or extraction.returns_tokens
        ):
            self._tokens = packed(outputs)
        if self._tokens and self._key and extraction.stores_tokens:
            Cache().put(self._key, self._tokens, large=True)
        return _summary(frame, image, outputs)


def _summary(frame: Frame, image: Image.Image, outputs: Arrays) -> Arrays:
    """The small things that are kept of every photo."""
    if "view" in outputs and 224 <= min(outputs["view"].shape[:2]) <= min(image.size):
        image = Image.fromarray(outputs["view"])  # which spares two more passes over a large frame
    return {name: outputs[name] for name in ("vector", "means", "attention") if name in outputs} | {
        "thumbnail": np.asarray(image.resize((THUMBNAIL, THUMBNAIL), Image.Resampling.BILINEAR, reducing_gap=8)),
        "sharpness": np.array([sharpness(image)]),
        "reduced": np.array([frame.reduced]),
        "size": np.array([frame.width, frame.height]),
        "format": np.frombuffer(frame.format.encode(), np.uint8),
    }
