"""The model file: safetensors with one JSON document. docs/model-format.md describes it."""

import hashlib
import json
import math
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save as to_bytes

from pixlogit.features.base import Features
from pixlogit.features.photos.features import PhotoFeatures
from pixlogit.model.migration import migrate
from pixlogit.model.model import Model, Record
from pixlogit.support.errors import PixlogitError
from pixlogit.support.files import PathLike
from pixlogit.support.version import __version__

FORMAT = 2
MAX_BYTES = 500_000_000
SKETCH_BYTES = 16

Arrays = dict[str, NDArray[Any]]


def _contents(model: Model) -> tuple[dict[str, Any], Arrays]:
    features, feature_arrays = model.features.state()
    record = model.record
    document = {
        "format": FORMAT,
        "features": features,
        "intercept": model.intercept,
        "threshold": model.threshold,
        "positive": model.positive,
        "negative": model.negative,
        "classes": record.classes,
        "settings": record.settings,
        "fit": record.fit,
        "test": record.test,
        "first_fingerprint": record.first_fingerprint,
    }
    arrays = {"coef": model.coef, "trained_on": record.trained_on, "tested_on": record.tested_on}
    arrays |= {"sketches": record.sketches, "sketch_labels": record.sketch_labels, "keys": record.keys}
    arrays |= {f"features.{name}": a for name, a in feature_arrays.items()}
    # safetensors writes the memory of an array as it lies, which scrambles any other order.
    return document, {name: np.ascontiguousarray(array) for name, array in arrays.items()}


def _text(document: dict[str, Any]) -> str:
    return json.dumps(document, sort_keys=True, allow_nan=False)


def _checksum(document: dict[str, Any], arrays: Arrays) -> str:
    digest = hashlib.sha256(_text(document).encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype.name} {list(array.shape)}".encode())
        digest.update(array.tobytes())
    return digest.hexdigest()


def fingerprint(model: Model) -> str:
    """Names a model by what it holds, whichever version wrote the file."""
    return model.record.first_fingerprint or _checksum(*_contents(model))[:16]


def describe(model: Model) -> dict[str, Any]:
    counts = {"train": len(model.record.trained_on), "test": len(model.record.tested_on)}
    return _contents(model)[0] | {"fingerprint": fingerprint(model), "counts": counts}


def serialise(model: Model) -> bytes:
    document, arrays = _contents(model)
    document["written_by"] = __version__
    document["checksum"] = _checksum(document, arrays)
    data = to_bytes(arrays, {"pixlogit": _text(document)})
    if len(data) > MAX_BYTES:
        raise PixlogitError(f"The model would take {len(data) / 1e6:,.0f} MB, and the limit is {MAX_BYTES / 1e6:,.0f}.")
    return data


def load(path: PathLike) -> Model:
    """Open a model file. It holds data only, so opening one runs no code."""
    path = Path(path)
    if not path.is_file():
        raise PixlogitError(f"There is no model file at {path}. `pixlogit train` makes one.")
    if (size := path.stat().st_size) > MAX_BYTES:
        raise PixlogitError(f"{path} has {size / 1e6:,.0f} MB. No model file has more than {MAX_BYTES / 1e6:,.0f}.")
    try:
        with safe_open(path, framework="numpy") as file:
            document = json.loads((file.metadata() or {})["pixlogit"])
            version = int(document["format"])
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (not a dict)
    except OSError as error:
        raise PixlogitError(f"Cannot read {path}: {error}.") from error
    except (SafetensorError, *_MALFORMED) as error:
        raise PixlogitError(f"{path} is not a pixlogit model, or it is damaged or cut short.") from error
    if version > FORMAT:
        raise PixlogitError(
            f"{path} was written by a newer pixlogit, in format {version}. This version reads up to format "
            f"{FORMAT}: upgrade pixlogit."
        )
    try:
        if document.pop("checksum") != _checksum(document, arrays):
            raise ValueError("its checksum does not match")
        if document["format"] == 1:
            del document["written_by"]
            document = migrate(document, _checksum(document, arrays)[:16])
        return _model(document, arrays)
    except _MALFORMED as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise PixlogitError(f"{path} was altered or damaged ({cause}). Copy it again, or train again.") from error


_MALFORMED = (LookupError, TypeError, ValueError, AttributeError, ArithmeticError, RecursionError)


def _model(document: dict[str, Any], arrays: Arrays) -> Model:
    def field(name: str, kind: type) -> Any:
        if not isinstance(document[name], kind):
            raise TypeError(f"its {name} is not a {kind.__name__}")
        return document[name]

    def array(name: str, dtype: type, *shape: int) -> NDArray[Any]:
        found = arrays[name]
        if found.dtype != dtype or found.shape != tuple(found.shape[0] if n < 0 else n for n in shape):
            raise ValueError(f"its {name} has the wrong type or shape")
        return found

    if not all(np.isfinite(a).all() for a in arrays.values()) or not math.isfinite(field("intercept", float)):
        raise ValueError("a number is not finite")
    if not 0 <= field("threshold", float) <= 1:
        raise ValueError("its threshold is not a probability")
    if document["format"] != FORMAT or not all(isinstance(name, str) for name in field("classes", list)):
        raise ValueError("its format or classes make no sense")
    if not all(isinstance(figure, float | None) for figure in field("test", dict).values()):
        raise ValueError("a test figure is not a number")
    own = {name.removeprefix("features."): a for name, a in arrays.items() if name.startswith("features.")}
    features = _kind(field("features", dict)["name"]).restore(document["features"], own)
    record = Record(
        array("trained_on", np.uint64, -1),
        array("tested_on", np.uint64, -1),
        array("sketches", np.uint8, -1, SKETCH_BYTES),
        array("sketch_labels", np.uint8, len(arrays["sketches"])),
        array("keys", np.uint64, -1),
        document["classes"],
        field("settings", dict),
        field("fit", dict),
        document["test"],
        None if document["first_fingerprint"] is None else field("first_fingerprint", str),
    )
    coef = array("coef", np.float64, features.width)
    names = field("positive", str), field("negative", str)
    return Model(features, coef, document["intercept"], document["threshold"], *names, record)


def _kind(name: str) -> type[Features]:
    if name != "columns":
        return PhotoFeatures
    from pixlogit.features.columns.features import ColumnFeatures  # loads Polars

    return ColumnFeatures
