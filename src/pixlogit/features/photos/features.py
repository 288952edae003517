"""A model's features for photos: a recipe, and the means and scales of the training photos."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from pixlogit.data.photos.decode import WHOLE, decode
from pixlogit.data.photos.formats import Unreadable
from pixlogit.data.photos.source import Photo, content, photos_in
from pixlogit.features.base import Encoded, Examples, Features, Floats, Mask, Terms
from pixlogit.features.photos.engine import Engine
from pixlogit.features.photos.familiarity import Familiarity
from pixlogit.features.photos.measure import Job, make_job, measure_all, split_score
from pixlogit.features.photos.recipe import Recipe, make_recipe
from pixlogit.support.errors import PixlogitError
from pixlogit.support.parallel import Runtime, cores

if TYPE_CHECKING:
    from pixlogit.features.graph import Graph

_PREVIEW = 640
_AWKWARD_SHAPES = ((224, 224), (37, 501), (613, 95), (8, 8), (1081, 1443))


def _one_photo(item: Any, job: str) -> Photo:
    photos = list(islice(photos_in(item), 2))
    if len(photos) != 1:
        raise PixlogitError(f"{job} takes one photo, not a folder or a list.")
    return photos[0]


@dataclass(frozen=True, eq=False)
class PhotoFeatures(Features):
    recipe: Recipe
    mean: NDArray[np.float32]
    scale: NDArray[np.float32]
    familiarity: Familiarity | None = None  # only the throwaway fits of cross-validation go without

    noun = "photo"

    @property
    def name(self) -> str:  # type: ignore[override]
        return self.recipe.extractor.name

    @property
    def width(self) -> int:
        return self.recipe.extractor.width

    def describe(self) -> list[str]:
        lines = [self.recipe.extractor.describe()]
        if self.recipe.crop != WHOLE:
            lines.append("cropped to " + ",".join(f"{edge:g}" for edge in self.recipe.crop))
        for kind, (low, high) in (self.recipe.levels or {}).items():
            lines.append(f"in {kind} photos of over 8 bits, {low:g} is black and {high:g} is white")
        return lines

    def standardise(self, vectors: Floats) -> Floats:
        return (vectors - self.mean) / self.scale

    def unfamiliar(self, X: Floats) -> Mask:
        return np.zeros(len(X), bool) if self.familiarity is None else self.familiarity.exceeded(X)

    def encode(self, items: Any, runtime: Runtime) -> Iterator[Encoded]:
        for photo in measure_all(photos_in(items), make_job(self.recipe, runtime), runtime):
            X = self.standardise((self.mean if photo.vector is None else photo.vector)[None])
            yield Encoded([photo.name], X, self.unfamiliar(X), {0: photo.error} if photo.error else {})

    def encode_frame(self, frame: Any, runtime: Runtime) -> Encoded:
        """For the least delay: no threads, no cache, and every core on this one frame."""
        job = make_job(self.recipe, runtime)
        try:
            image = job.frame(content(_one_photo(frame, "predict_one"))).image
        except Unreadable as error:
            raise PixlogitError(f"Cannot read the frame: {error}.") from error
        vector, _ = self.recipe.extractor.extract(image, Engine(job.engine.precision, 1, cores()))
        X = self.standardise(vector[None])
        return Encoded(["frame"], X, self.unfamiliar(X), {})

    def terms(self, item: Any, coef: Floats, runtime: Runtime) -> Terms:
        photo = _one_photo(item, "explain")
        try:
            return self._terms(photo, coef, make_job(self.recipe, runtime))
        except Unreadable as error:
            raise Unreadable(f"Cannot read {photo.name}: {error}.") from error

    def _terms(self, photo: Photo, coef: Floats, job: Job) -> Terms:
        source = content(photo)
        frame = job.frame(source).image
        extractor = self.recipe.extractor
        vector, values = split_score(job, source, frame, coef / self.scale, self.mean.astype(float))
        heat = values.reshape(math.isqrt(len(values)), -1)
        names = [f"{extractor.part}[{row},{column}]" for row, column in np.ndindex(heat.shape)]
        whole = frame.copy() if self.recipe.crop == WHOLE else decode(source, self.recipe.levels, side=224).image.copy()
        whole.thumbnail((_PREVIEW, _PREVIEW))
        unfamiliar = bool(self.unfamiliar(self.standardise(vector[None]))[0])
        return Terms(
            photo.name,
            names if len(names) > 1 else [extractor.part],
            values,
            unfamiliar=unfamiliar,
            photo=whole,
            seen=extractor.view(frame),
            region=self.recipe.crop,
            heat=heat,
        )

    def examine(self, items: Any, runtime: Runtime) -> Examples:
        from pixlogit.features.photos.examples import examine_photos

        return examine_photos(items, self.recipe, runtime)

    def add_to_graph(self, graph: Graph, coef: Floats) -> tuple[str, str]:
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
        vector = self.recipe.extractor.add_to_graph(graph, graph.cast(frame, np.float32))
        x = op("Div", op("Sub", vector, self.mean), self.scale)
        score = op("Reshape", op("MatMul", x, coef.astype(np.float32)[:, None]), [1])
        return score, self.familiarity.add_to_graph(graph, x)

    def probes(self, items: Any | None) -> Iterator[tuple[Any, dict[str, NDArray[Any]]]]:
        if items is None:
            rng = np.random.default_rng(0)
            for height, width in _AWKWARD_SHAPES:
                blotches = Image.fromarray(rng.integers(30, 226, (7, 9, 3), np.uint8)).resize((width, height))
                image = (np.asarray(blotches) + rng.integers(-20, 21, (height, width, 3))).clip(0, 255).astype(np.uint8)
                yield Photo(f"a generated image of {width} x {height}", image=image), {"image": image}
            return
        for photo in photos_in(items):
            try:
                yield photo, {"image": np.asarray(decode(content(photo), self.recipe.levels).image)}
            except Unreadable as error:
                raise PixlogitError(f"Cannot read {photo.name}: {error}.") from error

    def state(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        assert self.familiarity is not None
        data = {
            "name": self.name,
            "size": self.recipe.extractor.size,
            "backbone_sha256": self.recipe.extractor.sha256,
            "crop": self.recipe.crop,
            "levels": self.recipe.levels,
            "unfamiliar_above": self.familiarity.limit,
        }
        return data, {
            "mean": self.mean,
            "scale": self.scale,
            "whitener": self.familiarity.whitener.astype(np.float16),
        }

    @classmethod
    def restore(cls, data: dict[str, Any], arrays: dict[str, NDArray[Any]]) -> PhotoFeatures:
        recipe = make_recipe(str(data["name"]), int(data["size"]), list(data["crop"]))
        extractor = recipe.extractor
        if (extractor.name, extractor.size, extractor.sha256) != (
            data["name"],
            data["size"],
            data["backbone_sha256"],
        ):
            raise ValueError("its features or their backbone are not known")
        levels = {kind: (float(low), float(high)) for kind, (low, high) in dict(data["levels"]).items()}
        mean, scale, whitener = (arrays[name].astype(np.float32) for name in ("mean", "scale", "whitener"))
        if not (mean.shape == scale.shape == (extractor.width,) and whitener.shape == extractor.signature().shape):
            raise ValueError("its arrays do not fit its features")
        if not ((scale > 0).all() and all(low < high for low, high in levels.values())):
            raise ValueError("a scale is not positive")
        return cls(
            replace(recipe, levels=levels),
            mean,
            scale,
            Familiarity(whitener, float(data["unfamiliar_above"])),
        )
