"""Photo -> features: a recipe, and the means and scales of the training photos."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import tee
from math import isqrt
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from pixlogit.data.photos.decode import WHOLE, decode
from pixlogit.data.photos.deep import choose_ranges
from pixlogit.data.photos.formats import Unreadable
from pixlogit.data.photos.source import Photo, content, photos_in
from pixlogit.data.tables.options import TableOptions
from pixlogit.encoders.base import Encoder, Features, GraphFeatures, Parts, Tokens, Trait, View
from pixlogit.encoders.photos import blankness
from pixlogit.encoders.photos.embedding import embed_all, make_job, outputs_of
from pixlogit.encoders.photos.familiarity import Familiarity, learn_familiarity
from pixlogit.encoders.photos.pool import PhotoPool
from pixlogit.encoders.photos.recipe import Recipe, make_recipe
from pixlogit.encoders.photos.tokens import DEPTHS, Lens, unpacked
from pixlogit.support.arrays import Arrays, Floats, Indices
from pixlogit.support.errors import PixlogitError
from pixlogit.support.parallel import Runtime

if TYPE_CHECKING:
    from pixlogit.encoders.graph import Graph

_PREVIEW = 640
_AWKWARD_SHAPES = ((224, 224), (37, 501), (613, 95), (8, 8), (1081, 1443))


@dataclass(eq=False)
class PhotoEncoder(Encoder[PhotoPool]):
    recipe: Recipe
    mean: NDArray[np.float32]
    scale: NDArray[np.float32]
    familiarity: Familiarity | None = None  # only the throwaway fits of cross-validation go without
    blank_below: float = 0.0

    noun = "photo"

    def __post_init__(self) -> None:
        self.name, self.width = self.recipe.extractor.name, self.recipe.extractor.width
        self.patch_scores = len(self.recipe.lens.matrix) if self.recipe.lens else 0

    @classmethod
    def fit(
        cls, pool: PhotoPool, rows: Indices, groups: Indices | None = None, folds: Indices | None = None
    ) -> PhotoEncoder:
        ranges = {
            **(pool.job.recipe.ranges or {}),
            **choose_ranges(pool.spans[row] for row in rows if row in pool.spans),
        }
        return cls._following(replace(pool.job.recipe, ranges=ranges), pool, rows, folds)

    @classmethod
    def _following(cls, recipe: Recipe, pool: PhotoPool, rows: Indices, folds: Indices | None) -> PhotoEncoder:
        raw = pool.vectors(rows, recipe)
        mean, scale = (
            raw.mean(axis=0, dtype=np.float64).astype(np.float32),
            recipe.extractor.scale(raw).astype(np.float32),
        )
        if folds is None:
            return cls(recipe, mean, scale)
        familiarity = learn_familiarity((raw - mean) / scale, recipe.extractor.signature(), folds)
        return cls(recipe, mean, scale, familiarity, blankness.blank_below(pool.thumbnails(rows[:5000])))

    def stopping_early(self, depths: int, pool: PhotoPool, rows: Indices, folds: Indices) -> PhotoEncoder:
        recipe = replace(self.recipe, extractor=replace(self.recipe.extractor, depths=depths), lens=None)
        return self._following(recipe, pool, rows, folds if self.familiarity else None)

    def _standardised(self, pool: PhotoPool, rows: Indices) -> Floats:
        return (pool.vectors(rows, self.recipe) - self.mean) / self.scale

    def _patches(self, pool: PhotoPool, rows: Indices) -> list[Floats]:
        return list(pool.patches(rows, self.recipe.ranges, self.recipe.lens)) if self.recipe.lens else []

    def transform(self, pool: PhotoPool, rows: Indices) -> Features:
        X = self._standardised(pool, rows)
        unfamiliar = np.zeros(len(X), bool) if self.familiarity is None else self.familiarity.exceeded(X)
        if self.blank_below and len(rows):
            unfamiliar |= blankness.detail(pool.thumbnails(rows)) < self.blank_below
        return Features(X, unfamiliar, self._patches(pool, rows))

    def tokens(self, pool: PhotoPool) -> Tokens | None:
        return _PoolTokens(self, pool) if self.recipe.extractor.token_width else None

    def _grid(self, pool: PhotoPool, row: int) -> tuple[int, ...]:
        """Of its patches or, without a network, of the pixels that are its features."""
        return pool.embeddings[row].grid or (isqrt(self.width),) * 2

    def locate(self, pool: PhotoPool, row: int, patch: int) -> tuple[int, int]:
        photo, (left, top, right, bottom) = pool.embeddings[row], self.recipe.crop
        grid = self._grid(pool, row)
        down, across = (np.array(np.unravel_index(patch, grid)) + 0.5) / grid
        return int((left + across * (right - left)) * photo.width), int((top + down * (bottom - top)) * photo.height)

    def parts(self, pool: PhotoPool, rows: Indices) -> Parts:
        """Of one photo, which is read again for its tokens."""
        (row,), extractor, job = rows, self.recipe.extractor, pool.job.with_ranges(self.recipe.ranges)
        source = content(pool.photos[row])
        frame = job.frame(source).image
        X = extractor.parts(outputs_of(job, source, frame), self.mean, self.scale)
        grid = self._grid(pool, row)
        names = [f"{extractor.part}[{down},{across}]" for down, across in np.ndindex(grid)]
        whole = frame.copy() if self.recipe.crop == WHOLE else decode(source, self.recipe.ranges, side=224).image.copy()
        whole.thumbnail((_PREVIEW, _PREVIEW))
        view = View(whole, extractor.view(frame), self.recipe.crop, grid)
        return Parts(names if names[1:] else [extractor.part], X, 0 * X, view=view, patches=self._patches(pool, rows))

    def traits(self, pool: PhotoPool, rows: Indices, fitted: bool = False) -> Iterator[Trait]:
        """As logarithms, so that a change is a factor."""
        assert self.familiarity is not None

        def brighter(usual: float, now: float) -> str:
            return f"brightness is {abs(np.expm1(now - usual)):.0%} {'higher' if now > usual else 'lower'}"

        def sharper(usual: float, now: float) -> str:
            return "sharpness is higher, or there is more noise" if now > usual else "sharpness is lower, as from blur"

        # Lots differ by several percent. A tenth is halfway to a quarter more light, which must be noticed.
        yield Trait("brightness", np.log(pool.brightness(rows) + 0.01), 0.1, brighter)
        # One lot of parts has a finer grain than the next, whereas a blur moves this by several deviations.
        sharpness = np.array([pool.embeddings[row].sharpness for row in rows])
        yield Trait("sharpness", sharpness, 0.025, sharper, least_shift=0.6)
        distances = self.familiarity.held_out if fitted else self.familiarity.distances(self._standardised(pool, rows))
        assert distances is not None
        yield Trait("content", np.log(distances + 1), 0.06, lambda *_: "the content is less familiar", may_fall=True)

    def read(self, items: Any, options: TableOptions, runtime: Runtime) -> Iterator[PhotoPool]:
        job, (photos, again) = make_job(self.recipe, runtime), tee(photos_in(items))
        for embedding, photo in zip(embed_all(photos, job, runtime), again, strict=True):
            yield PhotoPool([photo], [embedding], job, runtime)

    def describe(self) -> list[str]:
        lines = [self.recipe.extractor.describe()]
        if self.recipe.crop != WHOLE:
            lines.append("cropped to " + ",".join(f"{edge:g}" for edge in self.recipe.crop))
        for kind, (low, high) in (self.recipe.ranges or {}).items():
            lines.append(f"in {kind} photos of over 8 bits, {low:g} is black and {high:g} is white")
        return lines

    def add_to_graph(self, graph: Graph) -> GraphFeatures:
        assert self.familiarity is not None
        op = graph.op
        frame = graph.input("image", np.uint8, ["height", "width", 3])
        if self.recipe.crop != WHOLE:  # the same rounding as `crop_box`
            left, top, right, bottom = self.recipe.crop
            shape = op("Shape", frame, end=2)

            def nearest(*fractions: float) -> str:
                exact = op("Mul", graph.cast(shape, np.float64), np.array(fractions))
                return graph.cast(op("Add", exact, np.float64(0.5)), np.int64)

            start = op("Min", nearest(top, left), op("Sub", shape, 1))
            frame = op("Slice", frame, start, op("Max", nearest(bottom, right), op("Add", start, 1)), [0, 1])
        frame = graph.cast(frame, np.float32)
        outputs, lens = self.recipe.extractor.add_to_graph(graph, frame), self.recipe.lens
        x = op("Div", op("Sub", outputs["vector"], self.mean), self.scale)
        patches = lens.add_to_graph(graph, [outputs[depth] for depth in DEPTHS if depth in outputs]) if lens else None
        blank = blankness.add_is_blank(graph, frame, self.blank_below)
        return GraphFeatures(x, op("Or", self.familiarity.add_to_graph(graph, x), blank), patches=patches)

    def probes(self, items: Any | None) -> Iterator[tuple[Any, Arrays]]:
        if items is None:
            rng = np.random.default_rng(0)
            for height, width in _AWKWARD_SHAPES:
                blotches = Image.fromarray(rng.integers(30, 226, (7, 9, 3), np.uint8)).resize((width, height))
                image = (np.asarray(blotches) + rng.integers(-20, 21, (height, width, 3))).clip(0, 255).astype(np.uint8)
                yield Photo(f"a generated image of {width} x {height}", image=image), {"image": image}
            return
        for photo in photos_in(items):
            try:
                yield photo, {"image": np.asarray(decode(content(photo), self.recipe.ranges).image)}
            except Unreadable as error:
                raise PixlogitError(f"Cannot read {photo.name}: {error}.") from error

    def state(self) -> tuple[dict[str, Any], Arrays]:
        assert self.familiarity is not None
        data = {
            "name": self.name,
            "size": self.recipe.extractor.size,
            "tiles": self.recipe.extractor.tiles,
            "depths": self.recipe.extractor.depths,
            "backbone_sha256": self.recipe.extractor.sha256,
            "crop": self.recipe.crop,
            "levels": self.recipe.ranges,
            "unfamiliar_above": self.familiarity.limit,
            "blank_below": self.blank_below,
        }
        arrays: Arrays = {
            "mean": self.mean,
            "scale": self.scale,
            "whitener": self.familiarity.whitener.astype(np.float16),
        }
        return data, arrays | ({"lens": self.recipe.lens.matrix} if self.recipe.lens else {})

    @classmethod
    def restore(cls, data: dict[str, Any], arrays: Arrays) -> PhotoEncoder:
        recipe = make_recipe(str(data["name"]), int(data["size"]), list(data["crop"]), int(data["tiles"]))
        extractor = replace(recipe.extractor, depths=int(data["depths"]))
        if not 1 <= extractor.depths <= len(DEPTHS) or (extractor.name, extractor.size, extractor.sha256) != (
            data["name"],
            data["size"],
            data["backbone_sha256"],
        ):
            raise ValueError("its features or their backbone are unknown")
        ranges = {kind: (float(low), float(high)) for kind, (low, high) in dict(data["levels"]).items()}
        mean, scale, whitener = (arrays[name].astype(np.float32) for name in ("mean", "scale", "whitener"))
        if not (mean.shape == scale.shape == (extractor.width,) and whitener.shape == extractor.signature().shape):
            raise ValueError("its arrays do not fit its features")
        if not ((scale > 0).all() and all(low < high for low, high in ranges.values())):
            raise ValueError("a scale is not positive")
        lens = Lens(arrays["lens"].astype(np.float32)) if "lens" in arrays else None
        if lens and (not extractor.token_width or lens.matrix.shape[1:] != (extractor.token_width,)):
            raise ValueError("its lens does not fit its features")
        return cls(
            replace(recipe, extractor=extractor, ranges=ranges, lens=lens),
            mean,
            scale,
            Familiarity(whitener, float(data["unfamiliar_above"])),
            float(data["blank_below"]),
        )


@dataclass(frozen=True)
class _PoolTokens(Tokens):
    encoder: PhotoEncoder
    pool: PhotoPool

    def counts(self, rows: Indices) -> Indices:
        return np.array([self.pool.patch_count(row) for row in rows])

    def of(self, rows: Indices) -> Iterator[Floats]:
        for row, tokens in zip(rows, self.pool.tokens(rows, self.encoder.recipe.ranges), strict=True):
            if tokens is None:
                raise PixlogitError(f"{self.pool.names[row]} can no longer be read. Put it back, or run again.")
            yield unpacked(tokens, self.encoder.recipe.extractor.token_width)

    def times(self, rows: Indices, matrix: Floats) -> Iterator[Floats]:
        return self.pool.patches(rows, self.encoder.recipe.ranges, Lens(matrix.astype(np.float32)))

    def scoring(self, matrix: Floats) -> PhotoEncoder:
        return replace(self.encoder, recipe=replace(self.encoder.recipe, lens=Lens(matrix.astype(np.float32))))
