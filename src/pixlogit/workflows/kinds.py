"""The one place that asks "photos or a table?". Each side is imported only when it is needed, as both take a while."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pixlogit.core import model_file
from pixlogit.core.dataset import Dataset
from pixlogit.core.model import Model
from pixlogit.core.model_file import Document
from pixlogit.core.options import PredictOptions, TableOptions
from pixlogit.core.output import Output
from pixlogit.core.predictor import Predictor
from pixlogit.support.arrays import Arrays
from pixlogit.support.files import PathLike

if TYPE_CHECKING:
    from pixlogit.core.kind import DataKind


def load(path: PathLike) -> Model | Any:
    """Open a model file. It holds data only, so opening one runs no code.

    It returns a `Model` or, for several targets, a `MultiTargetModel`.
    """
    return model_file.read(Path(path), _restore)


def _restore(document: Document, arrays: Arrays) -> Predictor:
    if "targets" in document:
        from pixlogit.photos.targets.model import MultiTargetModel

        return MultiTargetModel.restore(document, arrays)
    if document["features"]["name"] == "columns":
        from pixlogit.tables.model import TableModel

        return TableModel.restore(document, arrays)
    from pixlogit.photos.model import GoodPartsModel, PhotoModel

    return (PhotoModel if document["gives_probabilities"] else GoodPartsModel).restore(document, arrays)


def kind_of(dataset: Dataset) -> DataKind:
    if dataset.noun == "photo":
        from pixlogit.photos.kind import Photos

        return Photos()
    from pixlogit.tables.kind import Tables

    return Tables()


def predictor_of(
    model: Predictor, options: PredictOptions
) -> Callable[[Any, Sequence[str], Output, PredictOptions, TableOptions], None]:
    """What carries out the command `predict`."""
    if options.events:
        from pixlogit.workflows.events import write_events

        return write_events
    if model.noun == "photo":
        from pixlogit.photos import predict as photos

        return photos.predict
    from pixlogit.tables import predict as tables

    return tables.predict
