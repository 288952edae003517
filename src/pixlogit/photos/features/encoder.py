"""From a photo's raw vector to standardised features, by the means and scales of the training photos."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from math import isqrt
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from pixlogit.core.drift import DriftStatistic
from pixlogit.core.model_file import checked_array
from pixlogit.core.trace import Spot
from pixlogit.photos.backbone.tokens import TOKEN_LAYERS
from pixlogit.photos.features import blankness
from pixlogit.photos.features.config import FeatureConfig, make_feature_config
from pixlogit.photos.features.embedding import outputs_of
from pixlogit.photos.features.items import LoadedPhotos
from pixlogit.photos.features.novelty import NoveltyDetector, fit_novelty_detector
from pixlogit.photos.heat_map import PhotoView
from pixlogit.photos.read.decode import WHOLE, decode
from pixlogit.photos.read.high_bit_depth import choose_intensity_ranges
from pixlogit.photos.read.source import content
from pixlogit.support.arrays import Arrays, Floats, Indices, Mask, Matrix

if TYPE_CHECKING:
    from pixlogit.core.onnx_graph import Graph

_PREVIEW = 640


@dataclass(frozen=True)
class PhotoParts:
    """One photo's features, taken apart by patch or pixel."""

    names: list[str]
    view: PhotoView
    _features: Callable[[], Matrix]

    @cached_property
    def X(self) -> Matrix:
        """(parts, features). The rows add up to the photo's features, and are zero for the average photo."""
        return self._features()


class GraphFeatures(NamedTuple):
    """The names of values in an ONNX graph."""

    X: str
    tokens: list[str]  # of each layer that gives any
    unfamiliar: str


@dataclass(frozen=True, eq=False)
class PhotoEncoder:
    config: FeatureConfig
    mean: NDArray[np.float32]
    scale: NDArray[np.float32]
    novelty: NoveltyDetector | None = None  # only the throwaway fits of cross-validation go without
    blank_below: float = 0.0
    int8_bias: NDArray[np.float32] | None = None  # what int8 adds to the vector of such photos, on average

    @property
    def width(self) -> int:
        return self.config.extractor.width

    @classmethod
    def fit(
        cls, loaded: LoadedPhotos, rows: Indices, folds: Indices | None = None, exit_point: int | None = None
    ) -> Self:
        """Learns from `rows` alone. Given each one's fold, it also learns what counts as unfamiliar."""
        config = loaded.extraction.config
        ranges = choose_intensity_ranges(loaded.spans[row] for row in rows if row in loaded.spans)
        extractor = replace(config.extractor, exit_point=exit_point or config.extractor.exit_point)
        config = replace(config, extractor=extractor, ranges={**(config.ranges or {}), **ranges})
        raw = loaded.vectors(rows, config)
        mean = raw.mean(axis=0, dtype=np.float64).astype(np.float32)
        scale = extractor.scale(raw).astype(np.float32)
        if folds is None:
            return cls(config, mean, scale)
        novelty = fit_novelty_detector((raw - mean) / scale, extractor.signature(), folds)
        return cls(config, mean, scale, novelty, blankness.blank_below(loaded.thumbnails(rows[:5000])))

    def transform(self, loaded: LoadedPhotos, rows: Indices) -> Floats:
        return (loaded.vectors(rows, self.config) - self._means(loaded, rows)) / self.scale

    def _means(self, loaded: LoadedPhotos, rows: Indices) -> Floats:
        """The mean training vector, as it is in the precision in which each photo was read."""
        if self.int8_bias is None:
            return self.mean[None]
        in_int8 = np.array([loaded.embeddings[row].precision.int8 for row in rows], bool)
        return self.mean + in_int8[:, None] * self.int8_bias

    def unfamiliar(self, loaded: LoadedPhotos, rows: Indices, X: Floats) -> Mask:
        unfamiliar = np.zeros(len(X), bool) if self.novelty is None else self.novelty.exceeded(X)
        if self.blank_below and len(rows):
            unfamiliar |= blankness.detail(loaded.thumbnails(rows)) < self.blank_below
        return unfamiliar

    def _grid(self, loaded: LoadedPhotos, row: int) -> tuple[int, ...]:
        """Of its patches or, without a network, of the pixels that are its features."""
        return loaded.embeddings[row].grid or (isqrt(self.width),) * 2

    def locate(self, loaded: LoadedPhotos, row: int, part: int) -> Spot:
        """The middle of a patch or pixel."""
        photo = loaded.embeddings[row]
        left, top, right, bottom = self.config.crop
        grid = self._grid(loaded, row)
        down, across = (np.array(np.unravel_index(part, grid)) + 0.5) / grid
        return Spot(
            int((left + across * (right - left)) * photo.width), int((top + down * (bottom - top)) * photo.height)
        )

    def parts(self, loaded: LoadedPhotos, row: int) -> PhotoParts:
        """The photo is read again, for its tokens."""
        extractor = self.config.extractor
        extraction = loaded.extraction.with_ranges(self.config.ranges).at(loaded.embeddings[row].precision)
        source = content(loaded.photos[row])
        frame = extraction.frame(source).image

        def features() -> Matrix:
            mean = self._means(loaded, np.array([row]))[0]
            return extractor.parts(outputs_of(extraction, source, frame), mean, self.scale)

        grid = self._grid(loaded, row)
        names = [f"{extractor.part}[{down},{across}]" for down, across in np.ndindex(grid)]
        whole = (frame if self.config.crop == WHOLE else decode(source, self.config.ranges, side=224).image).copy()
        whole.thumbnail((_PREVIEW, _PREVIEW))
        view = PhotoView(whole, extractor.view(frame), self.config.crop, grid, "; ".join(self.describe()))
        return PhotoParts(names if len(names) > 1 else [extractor.part], view, features)

    def drift_statistics(self, loaded: LoadedPhotos, rows: Indices, fitted: bool = False) -> Iterator[DriftStatistic]:
        """As logarithms, so that a change is a factor. `fitted` says that it was just fitted on these very rows."""
        assert self.novelty is not None

        def brighter(reference: float, now: float) -> str:
            return f"brightness is {abs(np.expm1(now - reference)):.0%} {'higher' if now > reference else 'lower'}"

        def sharper(reference: float, now: float) -> str:
            return (
                "sharpness is higher, or there is more noise" if now > reference else "sharpness is lower, as from blur"
            )

        # Lots differ by several percent. A tenth is halfway to a quarter more light, which must be noticed.
        yield DriftStatistic("brightness", np.log(loaded.brightness(rows) + 0.01), 0.1, brighter)
        # One lot of parts has a finer grain than the next, whereas a blur moves this by several deviations.
        sharpness = np.array([loaded.embeddings[row].sharpness for row in rows])
        yield DriftStatistic("sharpness", sharpness, 0.025, sharper, min_deviations=0.6)
        distances = self.novelty.held_out if fitted else self.novelty.distances(self.transform(loaded, rows))
        assert distances is not None
        yield DriftStatistic(
            "content", np.log(distances + 1), 0.06, lambda *_: "the content is less familiar", may_fall=True
        )

    def describe(self) -> list[str]:
        lines = [self.config.extractor.describe()]
        if self.config.crop != WHOLE:
            lines.append("cropped to " + ",".join(f"{edge:g}" for edge in self.config.crop))
        for kind, (low, high) in (self.config.ranges or {}).items():
            lines.append(f"in {kind} photos of over 8 bits, {low:g} is black and {high:g} is white")
        return lines

    def add_to_graph(self, graph: Graph) -> GraphFeatures:
        assert self.novelty is not None
        op = graph.op
        frame = graph.input("image", np.uint8, ["height", "width", 3])
        if self.config.crop != WHOLE:  # the same rounding as `crop_box`
            left, top, right, bottom = self.config.crop
            shape = op("Shape", frame, end=2)

            def nearest(*fractions: float) -> str:
                exact = op("Mul", graph.cast(shape, np.float64), np.array(fractions))
                return graph.cast(op("Add", exact, np.float64(0.5)), np.int64)

            start = op("Min", nearest(top, left), op("Sub", shape, 1))
            frame = op("Slice", frame, start, op("Max", nearest(bottom, right), op("Add", start, 1)), [0, 1])
        frame = graph.cast(frame, np.float32)
        outputs = self.config.extractor.add_to_graph(graph, frame)
        x = op("Div", op("Sub", outputs["vector"], self.mean), self.scale)
        tokens = [outputs[layer] for layer in TOKEN_LAYERS if layer in outputs]
        blank = blankness.add_is_blank(graph, frame, self.blank_below)
        return GraphFeatures(x, tokens, op("Or", self.novelty.add_to_graph(graph, x), blank))

    def state(self) -> tuple[dict[str, Any], Arrays]:
        assert self.novelty is not None
        data = {
            "name": self.config.extractor.name,
            "size": self.config.extractor.size,
            "tiles": self.config.extractor.tiles,
            "depths": self.config.extractor.exit_point,
            "backbone_sha256": self.config.extractor.sha256,
            "crop": self.config.crop,
            "levels": self.config.ranges,
            "unfamiliar_above": self.novelty.limit,
            "blank_below": self.blank_below,
        }
        arrays: Arrays = {
            "mean": self.mean,
            "scale": self.scale,
            "whitener": self.novelty.whitener.astype(np.float16),
        }
        if self.int8_bias is not None:
            arrays["int8_bias"] = self.int8_bias
        return data, arrays

    @classmethod
    def restore(cls, data: dict[str, Any], arrays: Arrays) -> PhotoEncoder:
        config = make_feature_config(str(data["name"]), int(data["size"]), list(data["crop"]), int(data["tiles"]))
        extractor = replace(config.extractor, exit_point=int(data["depths"]))
        is_known = all(
            (
                extractor.name == data["name"],
                extractor.size == data["size"],
                extractor.sha256 == data["backbone_sha256"],
            )
        )
        if not (is_known and 1 <= extractor.exit_point <= len(TOKEN_LAYERS)):
            raise ValueError("its features or their backbone are unknown")
        ranges = {kind: (float(low), float(high)) for kind, (low, high) in dict(data["levels"]).items()}
        mean = arrays["mean"].astype(np.float32)
        scale = arrays["scale"].astype(np.float32)
        whitener = arrays["whitener"].astype(np.float32)
        if not (mean.shape == scale.shape == (extractor.width,) and whitener.shape == extractor.signature().shape):
            raise ValueError("its arrays do not fit its features")
        if not ((scale > 0).all() and all(low < high for low, high in ranges.values())):
            raise ValueError("a scale is not positive")
        return cls(
            replace(config, extractor=extractor, ranges=ranges),
            mean,
            scale,
            NoveltyDetector(whitener, float(data["unfamiliar_above"])),
            float(data["blank_below"]),
            checked_array(arrays, "int8_bias", np.float32, extractor.width) if "int8_bias" in arrays else None,
        )
