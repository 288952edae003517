"""A trained classifier:  score = intercept + coef . x,  probability = 1 / (1 + exp(-score))."""

from __future__ import annotations

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL.Image import Image

from pixlogit.data.tables.options import TableOptions
from pixlogit.features.base import Encoded, Features, Floats, Matrix, Terms
from pixlogit.features.photos.features import PhotoFeatures
from pixlogit.support.errors import PixlogitError
from pixlogit.support.files import PathLike, write_bytes
from pixlogit.support.parallel import Runtime


class Prediction(NamedTuple):
    """An item that could not be read has an `error`, and None for the rest."""

    item: str
    probability: float | None  # of the positive class
    label: str | None
    unfamiliar: bool | None
    error: str | None = None


@dataclass(frozen=True)
class Trace:
    """intercept + the sum of the terms = score. The intercept is the score of the average training item."""

    terms: Terms
    intercept: float
    score: float
    probability: float
    threshold: float
    label: str
    positive: str
    negative: str

    def to_json(self) -> dict[str, Any]:
        terms = self.terms
        listed = [{"name": n, "value": v} for n, v in zip(terms.names, terms.values.tolist(), strict=True)]
        for term, shown in zip(listed, terms.shown or [], strict=False):
            term["input"] = shown
        return {**vars(self), "item": terms.item, "unfamiliar": terms.unfamiliar, "terms": listed}


@dataclass(frozen=True)
class Record:
    """How a model came to be."""

    trained_on: NDArray[np.uint64]  # fingerprints, sorted
    tested_on: NDArray[np.uint64]
    sketches: NDArray[np.uint8]  # of the training photos: hashes that survive resizing and recompression
    sketch_labels: NDArray[np.uint8]
    keys: NDArray[np.uint64]  # hashes of the --group-by keys in training
    classes: list[str]  # as in the data; all but the positive one count as negative
    settings: dict[str, Any] = field(default_factory=dict)
    fit: dict[str, Any] = field(default_factory=dict)
    test: dict[str, Any] = field(default_factory=dict)
    first_fingerprint: str | None = None  # of a model that was saved in an earlier format


def sigmoid(score: Any) -> Floats:
    return np.exp(-np.logaddexp(0, -np.asarray(score, float)))  # cannot overflow, and needs no SciPy


def linear_scores(X: Matrix, coef: Floats, intercept: float) -> Floats:
    """In float64, a block at a time, so that a large float32 matrix is never copied whole."""
    blocks = [X[start : start + 8192] @ coef for start in range(0, X.shape[0], 8192)]
    return intercept + np.concatenate([*blocks, []])


def check_threshold(threshold: float | None) -> None:
    if threshold is not None and not 0 <= threshold <= 1:
        raise PixlogitError(f"--threshold is {threshold}. It is a probability, from 0 to 1.")


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    features: Features
    coef: Floats
    intercept: float
    threshold: float
    positive: str
    negative: str
    record: Record

    def __repr__(self) -> str:
        return f"<pixlogit model: {self.positive!r} or {self.negative!r}, by {self.features.name}>"

    def probability(self, X: Matrix) -> Floats:
        return sigmoid(linear_scores(X, self.coef, self.intercept))

    def predict(
        self,
        items: Any,
        *,
        threshold: float | None = None,
        precision: str = "fast",
        cluster: str | None = None,
        **table_options: str | None,
    ) -> list[Prediction]:
        """One prediction for each item, in order: paths, folders, PIL images or arrays; or a table."""
        return list(self.stream(items, threshold=threshold, precision=precision, cluster=cluster, **table_options))

    def stream(
        self,
        items: Any,
        *,
        threshold: float | None = None,
        precision: str = "fast",
        cluster: str | None = None,
        **table_options: str | None,
    ) -> Iterator[Prediction]:
        """As `predict`, but each prediction comes as soon as it is ready, and none is kept."""
        from pixlogit.support.cluster import running

        check_threshold(threshold)
        with running(precision, cluster) as runtime:
            for encoded in self.features.encode(self.features.read(items, TableOptions(**table_options)), runtime):
                yield from self._predictions(encoded, threshold)

    def predict_one(self, frame: Any, *, bgr: bool = False, precision: str = "fast") -> Prediction:
        """For a camera loop: one photo in any form that `predict` takes. Pass `bgr=True` for OpenCV's arrays."""
        if not isinstance(self.features, PhotoFeatures):
            raise PixlogitError("predict_one takes camera frames, and this model is for tables. Use predict.")
        if not isinstance(frame, Image | str | os.PathLike):
            frame = np.asarray(frame)
            if bgr and frame.shape[2:] in ((3,), (4,)):
                frame = frame[..., [2, 1, 0, 3][: frame.shape[2]]]
        return next(self._predictions(self.features.encode_frame(frame, Runtime(precision)), None))

    def _predictions(self, encoded: Encoded, threshold: float | None) -> Iterator[Prediction]:
        rows = zip(encoded.names, self.probability(encoded.X).tolist(), encoded.unfamiliar.tolist(), strict=True)
        for row, (name, probability, unfamiliar) in enumerate(rows):
            if row in encoded.errors:
                yield Prediction(name, None, None, None, encoded.errors[row])
            else:
                yield Prediction(name, probability, self._label(probability, threshold), unfamiliar)

    def _label(self, probability: float, threshold: float | None = None) -> str:
        return self.positive if probability >= (self.threshold if threshold is None else threshold) else self.negative

    def explain(self, item: Any, *, precision: str = "fast", **table_options: str | None) -> Trace:
        """The trace of one prediction: for a photo, or for one row of a table."""
        terms = self.features.terms(
            self.features.read(item, TableOptions(**table_options)), self.coef, Runtime(precision)
        )
        intercept = self.intercept - terms.offset
        score = intercept + float(terms.values.sum())
        probability = float(sigmoid(score))
        label = self._label(probability)
        return Trace(terms, intercept, score, probability, self.threshold, label, self.positive, self.negative)

    def save(self, path: PathLike) -> None:
        """Write the model file, whole or not at all. A file of that name is replaced."""
        from pixlogit.model.file import serialise

        write_bytes(path, serialise(self))

    def export(self, path: PathLike, check: Any = None) -> None:
        """Write one self-contained ONNX file, if it agrees with this model on generated items and on `check`."""
        from pixlogit.model.export import export

        export(self, Path(path), [] if check is None else [check])
