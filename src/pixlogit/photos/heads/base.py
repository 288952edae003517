"""What every head of a photo model supplies. A head owns its weights."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np

from pixlogit.core.task import Task
from pixlogit.photos.backbone.tokens import PatchScorer
from pixlogit.photos.features.encoder import GraphFeatures, PhotoEncoder, PhotoParts
from pixlogit.photos.features.items import LoadedPhotos
from pixlogit.support.arrays import Arrays, Floats, Indices
from pixlogit.support.errors import PixlogitError

if TYPE_CHECKING:
    from pixlogit.core.fitting.problem import HeadFit, Problem
    from pixlogit.core.onnx_graph import Graph


@dataclass(frozen=True)
class PhotoBatch:
    """Some photos, as the heads see them."""

    encoder: PhotoEncoder
    loaded: LoadedPhotos
    rows: Indices

    @cached_property
    def X(self) -> Floats:
        return self.encoder.transform(self.loaded, self.rows)

    def subset(self, positions: Indices) -> PhotoBatch:
        return replace(self, rows=self.rows[positions])

    def patch_counts(self) -> Indices:
        return np.array([self.loaded.patch_count(row) for row in self.rows])

    def patch_scores(self, scorer: PatchScorer) -> Iterator[Floats]:
        """(patches, outputs) for each photo."""
        return self.loaded.patch_scores(self.rows, self.encoder.config.ranges, scorer)

    def tokens(self) -> Iterator[Arrays]:
        """Each photo's, packed. They may be too large to hold for all."""
        for row, tokens in zip(self.rows, self.loaded.tokens(self.rows, self.encoder.config.ranges), strict=True):
            if tokens is None:
                raise PixlogitError(f"{self.loaded.names[row]} can no longer be read. Put it back, or run again.")
            yield tokens

    def sample_patches(self, count: int) -> Arrays:
        """The packed tokens of about so many patches, with as many from each photo."""
        rng = np.random.default_rng(0)
        each = max(count // len(self.rows), 1)
        samples = []
        for tokens in self.tokens():
            patches = rng.permutation(len(tokens["codes"]))[:each]
            samples.append({name: array[patches] for name, array in tokens.items()})
        return {name: np.concatenate([sample[name] for sample in samples]) for name in samples[0]}


@dataclass(frozen=True)
class HeadProblem:
    """What a head is fitted to."""

    problem: Problem
    photos: PhotoBatch  # the training rows, in an order that is as good as random
    augmented: Sequence[PhotoBatch] = ()  # perturbed copies of them all, in the same order
    so_far: Floats | None = None  # the out-of-fold scores of the heads before this one
    good_parts: tuple[PhotoHead, Floats] | None = None  # the anomaly head, and every item's held-out score
    kept: Sequence[PhotoHead] | None = None  # when an earlier exit is tried: the heads that the whole network kept


class PhotoHead(ABC):
    kind: ClassVar[str]  # its name in the model file

    @classmethod
    @abstractmethod
    def candidates(cls, given: HeadProblem) -> Sequence[tuple[Self, HeadFit]]:
        """Each fit that is worth trying. There may be none."""

    @abstractmethod
    def decision_function(self, photos: PhotoBatch) -> Floats:
        """(photos, outputs)"""

    @abstractmethod
    def explain(self, photo: PhotoBatch, parts: PhotoParts, contrast: Floats) -> tuple[float, Floats]:
        """Of one photo's `scores @ contrast`: that of the average training photo, and what each part adds to it."""

    @abstractmethod
    def describe(self, task: Task) -> str:
        """What it does, to follow the word "It"."""

    @abstractmethod
    def add_to_graph(self, graph: Graph, features: GraphFeatures) -> str:
        """Returns the name of the scores, in float32."""

    @abstractmethod
    def state(self) -> Arrays: ...

    @classmethod
    @abstractmethod
    def restore(cls, arrays: Arrays, encoder: PhotoEncoder, outputs: int) -> Self:
        """Raises KeyError or ValueError unless the arrays fit."""


class PatchHead(PhotoHead):
    """A head that scores each patch, and so can point at a spot."""

    @property
    @abstractmethod
    def patch_scorer(self) -> PatchScorer: ...

    @abstractmethod
    def evidence(self, photo: PhotoBatch, output: int) -> Floats:
        """How much more of what the head looks for each patch of one photo shows than an average patch does."""

    def strongest_patch(self, photo: PhotoBatch, output: int) -> int:
        return int(self.evidence(photo, output).argmax())
