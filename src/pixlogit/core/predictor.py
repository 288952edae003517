"""All that a user can do with a model, whether it answers one question or several."""

from __future__ import annotations

import dataclasses
import os
from abc import ABC, abstractmethod
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar

import numpy as np
from PIL import Image

from pixlogit.core import model_file
from pixlogit.core.by_target import ByTarget
from pixlogit.core.drift import DriftMonitor
from pixlogit.core.event import Event
from pixlogit.core.items import LoadedItems
from pixlogit.core.model_file import Document
from pixlogit.core.onnx_export import checked_onnx
from pixlogit.core.options import USUAL, PredictOptions, TableOptions
from pixlogit.core.prediction import Columns, Prediction, PredictionList
from pixlogit.support import notebook
from pixlogit.support.arrays import Arrays
from pixlogit.support.cluster import running
from pixlogit.support.errors import PixlogitError, Unreadable
from pixlogit.support.files import PathLike, write_bytes
from pixlogit.support.parallel import Runtime

if TYPE_CHECKING:
    from pixlogit.core.onnx_graph import Graph

T = TypeVar("T")  # what `explain` gives


class Predictor(ABC, Generic[T]):
    """What `train` makes and `load` opens."""

    # What each kind of model supplies.

    @abstractmethod
    def read(
        self, items: Any, options: TableOptions, runtime: Runtime, predicting: PredictOptions = USUAL
    ) -> Iterator[LoadedItems]:
        """Whatever a user may pass to `predict`, read as in training: in order, and a few items at a time."""

    @abstractmethod
    def item_in_file(self, path: str, row: int | None, options: TableOptions) -> Any:
        """The one item that the command `explain` names."""

    @abstractmethod
    def sample_inputs(self, items: Any | None) -> Iterator[tuple[Any, Arrays]]:
        """The user's `items`, or else generated edge cases: each as `read` takes it, and as the ONNX file does."""

    @abstractmethod
    def _export_lookups(self, path: Path, checks: list[Any], dialect: str | None) -> tuple[bytes, dict[str, float]]:
        """An .sql query or an .xlsx scorecard, and how well it agrees with the model."""

    @property
    @abstractmethod
    def noun(self) -> str: ...

    @property
    @abstractmethod
    def fingerprint(self) -> str: ...

    @abstractmethod
    def to_json(self) -> dict[str, Any]: ...

    @abstractmethod
    def describe(self) -> list[list[str]]: ...

    @abstractmethod
    def with_threshold(self, threshold: Any) -> Self: ...

    @abstractmethod
    def batch(self) -> DriftMonitor: ...

    @abstractmethod
    def rolling_monitor(self) -> DriftMonitor: ...

    @abstractmethod
    def check(self, options: PredictOptions) -> None:
        """Refuses the options that this model cannot serve."""

    @abstractmethod
    def predict_columns(self, loaded: Any, options: PredictOptions, monitor: DriftMonitor | None = None) -> Columns: ...

    @abstractmethod
    def trace(self, loaded: LoadedItems, row: int) -> T: ...

    @abstractmethod
    def add_to_graph(self, graph: Graph) -> None:
        """The outputs of the ONNX file, and the metadata that says what they mean."""

    @abstractmethod
    def exported_values(self, loaded: Any) -> Arrays:
        """What the ONNX file must give for some items, by output."""

    @abstractmethod
    def state(self) -> tuple[Document, Arrays]: ...

    def _repr_html_(self) -> str:
        return notebook.table(self.describe(), left=2)

    # Predicting.

    def predict(
        self,
        items: Any,
        *,
        threshold: ByTarget[float] | None = None,
        review: ByTarget[tuple[float, float]] | None = None,
        reasons: bool = False,
        spot: bool = False,
        heat_maps: PathLike | None = None,
        fps: float | None = None,
        batch: DriftMonitor | None = None,
        precision: str = "fast",
        cluster: str | None = None,
        sheet: str | None = None,
        encoding: str | None = None,
        delimiter: str | None = None,
        decimal: str | None = None,
        date_order: str | None = None,
    ) -> PredictionList:
        """One prediction for each item, in order: paths, folders, PIL images or arrays; or a table.

        A video gives one for each of `fps` frames a second.
        """
        if self.is_endless(items):
            raise PixlogitError("A live source never ends. Use stream or events, which answer as they go.")
        options = PredictOptions.of(threshold, review, reasons, spot, precision, cluster, heat_maps, fps)
        table = TableOptions(sheet, encoding, delimiter, decimal, date_order)
        return PredictionList(self.predictions(items, options, table, batch))

    def stream(
        self,
        items: Any,
        *,
        threshold: ByTarget[float] | None = None,
        review: ByTarget[tuple[float, float]] | None = None,
        reasons: bool = False,
        spot: bool = False,
        heat_maps: PathLike | None = None,
        fps: float | None = None,
        batch: DriftMonitor | None = None,
        precision: str = "fast",
        cluster: str | None = None,
        live: bool = False,
        sheet: str | None = None,
        encoding: str | None = None,
        delimiter: str | None = None,
        decimal: str | None = None,
        date_order: str | None = None,
    ) -> Iterator[Prediction]:
        """As `predict`, but each prediction comes as soon as it is ready, and none is kept.

        If `live`, no item is taken before the last has been answered.
        """
        options = PredictOptions.of(threshold, review, reasons, spot, precision, cluster, heat_maps, fps)
        table = TableOptions(sheet, encoding, delimiter, decimal, date_order)
        return self.predictions(items, options, table, batch, live)

    def events(
        self,
        videos: Any,
        *,
        fps: float | None = None,
        hold: float = 0.0,
        threshold: ByTarget[float] | None = None,
        review: ByTarget[tuple[float, float]] | None = None,
        spot: bool = False,
        heat_maps: PathLike | None = None,
        batch: DriftMonitor | None = None,
        precision: str = "fast",
        cluster: str | None = None,
    ) -> Iterator[Event]:
        """Each stretch with one action, as soon as it has ended: in videos, folders of them, or a live source."""
        options = PredictOptions.of(
            threshold, review, False, spot, precision, cluster, heat_maps, fps, events=True, hold=hold
        )
        return self._events(videos, options, batch)

    def _events(self, videos: Any, options: PredictOptions, monitor: DriftMonitor | None) -> Iterator[Event]:
        raise PixlogitError("Events are found in videos. This model is for tables.")

    def is_endless(self, items: Any) -> bool:
        return False

    def predict_one(self, frame: Any, *, bgr: bool = False, precision: str = "fast") -> Prediction:
        """For a camera loop: one item in any form that `predict` takes. Pass `bgr=True` for OpenCV's arrays."""
        loaded = self._read_one(_as_rgb(frame) if bgr else frame, TableOptions(), precision)
        return next(self.as_predictions(self.predict_columns(loaded, USUAL)))

    def as_predictions(self, columns: Columns) -> Iterator[Prediction]:
        return Prediction.of_each(columns)

    def predictions(
        self, items: Any, options: PredictOptions, table: TableOptions, monitor: DriftMonitor | None, live: bool = False
    ) -> Iterator[Prediction]:
        """Without a monitor of the caller's, drift is logged at the end."""
        for _, columns in self._scored(items, options, table, monitor, live):
            yield from self.as_predictions(columns)

    def _scored(
        self, items: Any, options: PredictOptions, table: TableOptions, monitor: DriftMonitor | None, live: bool = False
    ) -> Iterator[tuple[Any, Columns]]:
        self.check(options)
        is_endless = self.is_endless(items)
        if is_endless:
            self.warm_up(options.precision)
        watching = monitor or (self.rolling_monitor() if is_endless else self.batch())
        with running(options.precision, options.cluster) as runtime:
            for loaded in self.read(items, table, dataclasses.replace(runtime, live=live or is_endless), options):
                yield loaded, self.predict_columns(loaded, options, watching)
        if monitor is None:
            watching.warn()

    def warm_up(self, precision: str = "fast", alone: bool = True) -> None:
        """Loads what the first live item would otherwise wait for."""
        item, _ = next(self.sample_inputs(None))
        for loaded in self.read(item, TableOptions(), Runtime(precision, live=True, alone=alone)):
            self.predict_columns(loaded, USUAL)

    def _read_one(self, item: Any, options: TableOptions, precision: str) -> LoadedItems:
        blocks = list(islice(self.read(item, options, Runtime(precision, live=True)), 2))
        if [len(block.names) for block in blocks] != [1]:
            raise PixlogitError(f"This takes exactly one {self.noun}, and not a folder, a list or a table.")
        (loaded,) = blocks
        if loaded.errors:
            raise Unreadable(f"Cannot read {loaded.names[0]}: {loaded.errors[0]}.")
        return loaded

    # Explaining.

    def explain(
        self,
        item: Any,
        *,
        precision: str = "fast",
        sheet: str | None = None,
        encoding: str | None = None,
        delimiter: str | None = None,
        decimal: str | None = None,
        date_order: str | None = None,
    ) -> T:
        """The trace of one prediction: for a photo, or for one row of a table."""
        table = TableOptions(sheet, encoding, delimiter, decimal, date_order)
        return self.trace(self._read_one(item, table, precision), 0)

    # Files.

    def save(self, path: PathLike, *, replace: bool = True) -> None:
        """Write the model file, whole or not at all."""
        write_bytes(path, model_file.serialise(*self.state()), replace)

    def export(
        self, path: PathLike, check: Any = None, *, dialect: str | None = None, replace: bool = True
    ) -> dict[str, float]:
        """Write an .onnx file, an .sql query or an .xlsx scorecard.

        The first two are written only if they agree with this model on generated items and on `check`.
        """
        path = Path(path)
        extension = path.suffix.lower()
        if extension not in (".onnx", ".sql", ".xlsx"):
            raise PixlogitError(f"Cannot tell the format of {path.name}. End the name in .onnx, .sql, .xlsx.")
        if dialect is not None and extension != ".sql":
            raise PixlogitError(f"--dialect is for a query, and {path.name} is none. Name a .sql file with -o.")
        checks = _as_list(check)
        if extension == ".onnx":
            data, agreement = checked_onnx(self, self._onnx_samples(checks))
        else:
            data, agreement = self._export_lookups(path, checks, dialect)
        write_bytes(path, data, replace)
        return agreement

    def _onnx_samples(self, checks: list[Any]) -> Iterator[tuple[Iterator[LoadedItems], Arrays]]:
        for check in [None, *checks]:
            for items, inputs in self.sample_inputs(check):
                yield self.read(items, TableOptions(), Runtime("f32")), inputs


def _as_rgb(frame: Any) -> Any:
    """An array in OpenCV's order of colours, in ours. Any other item stays as it is."""
    if isinstance(frame, Image.Image | str | os.PathLike) or np.shape(frame)[2:] not in ((3,), (4,)):
        return frame
    channels = np.shape(frame)[2]
    return np.asarray(frame)[..., [2, 1, 0, 3][:channels]]


def _as_list(check: Any) -> list[Any]:
    """A list of paths names several inputs. Anything else is one, such as a table or some photos in memory."""
    if isinstance(check, list) and all(isinstance(one, str | os.PathLike) for one in check):
        return check
    return [] if check is None else [check]
