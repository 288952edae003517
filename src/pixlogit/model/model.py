"""A classifier with what users call on it: predict, explain, save and export."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Iterator
from functools import cached_property
from importlib import import_module
from inspect import signature
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from PIL.Image import Image

from pixlogit.data.classes import REVIEW
from pixlogit.data.photos.formats import Unreadable
from pixlogit.data.tables.options import TableOptions
from pixlogit.encoders.pool import Pool
from pixlogit.model import file
from pixlogit.model.about import about_rows
from pixlogit.model.calibration import probabilities
from pixlogit.model.classifier import Classifier
from pixlogit.model.drift import Batch
from pixlogit.model.prediction import REASONS, Prediction, Predictions
from pixlogit.model.trace import Trace
from pixlogit.support import notebook
from pixlogit.support.errors import PixlogitError, refuse_unknown
from pixlogit.support.files import PathLike, write_bytes
from pixlogit.support.parallel import Runtime

_EXPORTS = {
    ".onnx": ("onnx_file", "write_onnx"),
    ".sql": ("query", "write_query"),
    ".xlsx": ("workbook", "write_workbook"),
}
_BY_HAND = "set after training"


def load(path: PathLike) -> Model:
    """Open a model file. It holds data only, so opening one runs no code."""
    return Model(**vars(file.read(Path(path))))


class Model(Classifier):
    @cached_property
    def fingerprint(self) -> str:
        """Names a model by what it holds, whichever version wrote the file."""
        return file.fingerprint(self)

    def to_json(self) -> dict[str, Any]:
        """What `info --json` prints."""
        counts = {"train": len(self.record.trained_on), "test": len(self.record.tested_on)}
        return file.to_document(self)[0] | {"fingerprint": self.fingerprint, "counts": counts}

    def describe(self) -> list[list[str]]:
        """What `info` prints, as pairs of a title and a line."""
        return about_rows(self, self.to_json())

    def _repr_html_(self) -> str:
        return notebook.table(self.describe(), left=2)

    def batch(self) -> Batch:
        """To pass to `predict` or `stream`. Its `changes()` then say how all their items differ from training."""
        return Batch(self.encoder, self.record.usual)

    def answers(
        self,
        pool: Pool,
        threshold: float | None = None,
        review: tuple[float, float] | None = None,
        reasons: bool = False,
        batch: Batch | None = None,
        spot: bool = False,
    ) -> Iterator[Prediction]:
        """For items that the encoder has read."""
        features = self.encoder.transform(pool, np.arange(len(pool.names)))
        scores = self.scores(features)
        proba = probabilities(scores)
        if batch:
            batch.add(pool, proba)
        answers = self.headline(proba).tolist(), self.decide(proba, threshold).tolist(), features.unfamiliar.tolist()
        if reasons and len(pool.errors) < len(proba):
            parts, terms = self.largest_terms(pool, scores, len(REASONS))
        for row, (name, probability, label, unfamiliar) in enumerate(zip(pool.names, *answers, strict=True)):
            if row in pool.errors:
                prediction = Prediction(name, None, None, None, pool.errors[row])
            else:
                prediction = Prediction(name, probability, self.classes[label], unfamiliar)
            if self.encoder.noun == "photo":
                in_doubt = self._is_in_doubt(probability, review)
                prediction.action = REVIEW if prediction.error or unfamiliar or in_doubt else prediction.label
            if not self.is_binary:
                each = [None] * len(self.classes) if prediction.error else proba[row].tolist()
                prediction.probabilities = dict(zip(self.classes, each, strict=True))
            if features.patches and not prediction.error:
                prediction.spot = self._spot(pool, row, self._spot_terms(features, row, int(proba[row].argmax())))
            elif spot and not prediction.error:
                prediction.spot = self._strongest_part(pool, row, label)
            if reasons and not prediction.error:
                prediction.reasons = tuple(map("{} ({:+.2f})".format, parts[row], terms[row]))
            yield prediction

    def _is_in_doubt(self, probability: float, review: tuple[float, float] | None) -> bool:
        """With many classes the probability is that of the label, and a lower one is never surer."""
        if review is None:
            return False
        return (review[0] if self.is_binary else 0) <= probability <= review[1]

    def check_review(self, review: Any) -> None:
        if review is None:
            return
        if self.encoder.noun != "photo":
            raise PixlogitError("--review is for photos. This model is for tables.")
        if (
            np.shape(review) != (2,)
            or np.asarray(review).dtype.kind not in "if"
            or not 0 <= review[0] <= review[1] <= 1
        ):
            raise PixlogitError(f"review is {review!r}. Give two probabilities, the lower first, such as (0.2, 0.8).")

    def predict(self, items: Any, **options: Any) -> Predictions:
        """One prediction for each item, in order: paths, folders, PIL images or arrays; or a table.

        The options are those of `stream`.
        """
        keywords = [*signature(self.stream).parameters][:-1]
        refuse_unknown("predict", options, [*keywords, *vars(TableOptions())])
        return Predictions(self.stream(items, **options))

    def stream(
        self,
        items: Any,
        *,
        threshold: float | None = None,
        review: tuple[float, float] | None = None,
        reasons: bool = False,
        spot: bool = False,
        batch: Batch | None = None,
        precision: str = "fast",
        cluster: str | None = None,
        live: bool = False,
        **table_options: str | None,
    ) -> Iterator[Prediction]:
        """As `predict`, but each prediction comes as soon as it is ready, and none is kept. If `live`, no item is
        taken before the last has been answered."""
        from pixlogit.support.cluster import running

        self.check_threshold(threshold)
        self.check_review(review)
        if spot and self.encoder.noun != "photo":
            raise PixlogitError("--spot is for photos. This model is for tables.")
        options = TableOptions.from_keywords(self.stream, table_options)
        own = batch or self.batch()
        with running(precision, cluster) as runtime:
            for pool in self.encoder.read(items, options, dataclasses.replace(runtime, live=live)):
                yield from self.answers(pool, threshold, review, reasons, own, spot)
        if batch is None:
            own.warn()

    def warm_up(self, precision: str = "fast", alone: bool = True) -> None:
        """Loads what the first live item would otherwise wait for."""
        item, _ = next(self.encoder.probes(None))
        for pool in self.encoder.read(item, TableOptions(), Runtime(precision, live=True, alone=alone)):
            list(self.answers(pool))

    def _read_one(self, item: Any, options: TableOptions, precision: str) -> Pool:
        pools = list(islice(self.encoder.read(item, options, Runtime(precision, live=True)), 2))
        if [len(pool.names) for pool in pools] != [1]:
            raise PixlogitError(f"This takes exactly one {self.encoder.noun}, and not a folder, a list or a table.")
        if pools[0].errors:
            raise Unreadable(f"Cannot read {pools[0].names[0]}: {pools[0].errors[0]}.")
        return pools[0]

    def predict_one(self, frame: Any, *, bgr: bool = False, precision: str = "fast") -> Prediction:
        """For a camera loop: one item in any form that `predict` takes. Pass `bgr=True` for OpenCV's arrays."""
        if bgr and not isinstance(frame, Image | str | os.PathLike) and np.shape(frame)[2:] in ((3,), (4,)):
            frame = np.asarray(frame)[..., [2, 1, 0, 3][: np.shape(frame)[2]]]
        return next(self.answers(self._read_one(frame, TableOptions(), precision)))

    def explain(self, item: Any, *, precision: str = "fast", **table_options: str | None) -> Trace:
        """The trace of one prediction: for a photo, or for one row of a table."""
        return self.trace(self._read_one(item, TableOptions.from_keywords(self.explain, table_options), precision), 0)

    @property
    def has_own_threshold(self) -> bool:
        return self.record.fit.get("threshold_reason") != _BY_HAND

    def with_threshold(self, threshold: float) -> Model:
        """The same model, saying yes from another probability. The figures of its decisions no longer apply."""
        self.check_threshold(threshold)
        test = {name: value for name, value in self.record.test.items() if name in ("auc", "log_loss", "brier")}
        fit = self.record.fit | {"threshold_reason": _BY_HAND}
        record = dataclasses.replace(self.record, fit=fit, test=test, first_fingerprint=None)
        return dataclasses.replace(self, threshold=float(threshold), record=record)

    def save(self, path: PathLike, *, replace: bool = True) -> None:
        """Write the model file, whole or not at all."""
        write_bytes(path, file.serialise(self), replace)

    def export(
        self, path: PathLike, check: Any = None, *, dialect: str | None = None, replace: bool = True
    ) -> dict[str, float]:
        """Write an .onnx file, an .sql query or an .xlsx scorecard. The first two are written only if they agree with
        this model on generated items and on `check`."""
        path = Path(path)
        if path.suffix.lower() not in _EXPORTS:
            raise PixlogitError(f"Cannot tell the format of {path.name}. End the name in {', '.join(_EXPORTS)}.")
        if not (isinstance(check, list) and all(isinstance(one, str | os.PathLike) for one in check)):
            check = [] if check is None else [check]  # one table, or photos in memory
        if dialect is not None and path.suffix.lower() != ".sql":
            raise PixlogitError(f"--dialect is for a query, and {path.name} is none. Name a .sql file with -o.")
        module, name = _EXPORTS[path.suffix.lower()]
        write = getattr(import_module(f"pixlogit.model.exports.{module}"), name)
        return write(self, path, check, replace, *([] if dialect is None else [dialect]))
