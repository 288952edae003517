"""A classifier from photos or a table, with a score you can trust."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from pixlogit.support.errors import PixlogitError
from pixlogit.support.version import __version__

if TYPE_CHECKING:
    from pixlogit.core.event import Event
    from pixlogit.core.model import Model
    from pixlogit.core.prediction import Prediction
    from pixlogit.inference.summary import summary
    from pixlogit.logistic.estimators import LogisticRegression, LogisticRegressionCV
    from pixlogit.photos.embed import embed
    from pixlogit.photos.embedder import PhotoEmbedder
    from pixlogit.workflows.compare import compare
    from pixlogit.workflows.evaluate import evaluate
    from pixlogit.workflows.kinds import load
    from pixlogit.workflows.train import train

# Imported on first use, so that `pixlogit --help` does not wait for NumPy and SciPy.
_HOMES = {
    "Event": "core.event",
    "LogisticRegression": "logistic.estimators",
    "LogisticRegressionCV": "logistic.estimators",
    "Model": "core.model",
    "PhotoEmbedder": "photos.embedder",
    "Prediction": "core.prediction",
    "compare": "workflows.compare",
    "embed": "photos.embed",
    "evaluate": "workflows.evaluate",
    "load": "workflows.kinds",
    "summary": "inference.summary",
    "train": "workflows.train",
}

__all__ = [
    "Event",
    "LogisticRegression",
    "LogisticRegressionCV",
    "Model",
    "PhotoEmbedder",
    "PixlogitError",
    "Prediction",
    "__version__",
    "compare",
    "embed",
    "evaluate",
    "load",
    "summary",
    "train",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'pixlogit' has no attribute {name!r}")
    return getattr(import_module(f"pixlogit.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
