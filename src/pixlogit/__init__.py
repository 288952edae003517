"""A classifier from photos or a table, with a score you can trust."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from pixlogit.support.errors import PixlogitError
from pixlogit.support.version import __version__

if TYPE_CHECKING:
    from pixlogit.logistic.estimators import LogisticRegression, LogisticRegressionCV
    from pixlogit.model.model import Model, load
    from pixlogit.model.prediction import Prediction
    from pixlogit.workflows.compare import compare
    from pixlogit.workflows.embed import embed
    from pixlogit.workflows.embedder import PhotoEmbedder
    from pixlogit.workflows.evaluate import evaluate
    from pixlogit.workflows.summary import summary
    from pixlogit.workflows.train import train

# Imported on first use, so that `pixlogit --help` does not wait for NumPy and SciPy.
_HOMES = {
    "LogisticRegression": "logistic.estimators",
    "LogisticRegressionCV": "logistic.estimators",
    "Model": "model.model",
    "PhotoEmbedder": "workflows.embedder",
    "Prediction": "model.prediction",
    "compare": "workflows.compare",
    "embed": "workflows.embed",
    "evaluate": "workflows.evaluate",
    "load": "model.model",
    "summary": "workflows.summary",
    "train": "workflows.train",
}

__all__ = [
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
