"""The model file: safetensors with one JSON document. docs/model-format.md describes it."""

import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import load as from_bytes
from safetensors.numpy import save as to_bytes

from pixlogit.encoders.registry import encoder_named
from pixlogit.heads.base import Head
from pixlogit.heads.linear import LinearHead
from pixlogit.heads.spot import SpotHead
from pixlogit.model.calibration import Calibration
from pixlogit.model.classifier import Classifier
from pixlogit.model.drift import FIGURES
from pixlogit.model.migration import migrate
from pixlogit.model.record import CONTENTS, SHADES, SKETCH_BYTES, Record
from pixlogit.support.arrays import Arrays
from pixlogit.support.errors import PixlogitError
from pixlogit.support.version import __version__

FORMAT = 3
MAX_BYTES = 500_000_000

_HEADS: dict[str, type[Head]] = {head.kind: head for head in (LinearHead, SpotHead)}


def to_document(model: Classifier) -> tuple[dict[str, Any], Arrays]:
    features, feature_arrays = model.encoder.state()
    slopes, intercept = model.calibration.slopes, model.calibration.intercept
    arrays = {name: value for name, value in vars(model.record).items() if isinstance(value, np.ndarray)}
    document = {name: value for name, value in vars(model.record).items() if name not in arrays} | {
        "format": FORMAT,
        "features": features,
        "heads": [{"kind": head.kind, "slope": slope} for head, slope in zip(model.heads, slopes, strict=True)],
        "intercept": intercept.item() if model.is_binary else intercept.tolist(),
        "threshold": model.threshold,
        "positive": model.positive,
        "negative": model.negative,
    }
    arrays |= {f"features.{name}": array for name, array in feature_arrays.items()}
    for number, head in enumerate(model.heads):
        arrays |= {f"heads.{number}.{name}": array for name, array in head.state().items()}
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


def fingerprint(model: Classifier) -> str:
    return model.record.first_fingerprint or _checksum(*to_document(model))[:16]


def serialise(model: Classifier) -> bytes:
    document, arrays = to_document(model)
    document["written_by"] = __version__
    document["checksum"] = _checksum(document, arrays)
    data = to_bytes(arrays, {"pixlogit": _text(document)})
    if len(data) > MAX_BYTES:
        raise PixlogitError(f"The model would take {len(data) / 1e6:,.0f} MB, and the limit is {MAX_BYTES / 1e6:,.0f}.")
    return data


def read(path: Path) -> Classifier:
    if not path.is_file():
        raise PixlogitError(f"There is no model file at {path}. `pixlogit train` makes one.")
    if (size := path.stat().st_size) > MAX_BYTES:
        raise PixlogitError(f"{path} has {size / 1e6:,.0f} MB. No model file has more than {MAX_BYTES / 1e6:,.0f}.")
    try:
        data = path.read_bytes()  # not mapped, since a file that is overwritten meanwhile would end the process
        arrays = from_bytes(data)
        document = json.loads(json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])["__metadata__"]["pixlogit"])
        version = int(document["format"])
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
        if document["format"] in (1, 2):
            del document["written_by"]
            document, arrays = migrate(document, arrays, _checksum(document, arrays)[:16])
        return _from_document(document, arrays)
    except _MALFORMED as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise PixlogitError(f"{path} was altered or damaged ({cause}). Copy it again, or train again.") from error


_MALFORMED = (LookupError, TypeError, ValueError, AttributeError, ArithmeticError, RecursionError)


def _from_document(document: dict[str, Any], arrays: Arrays) -> Classifier:
    def field(name: str, kind: type) -> Any:
        if not isinstance(document[name], kind):
            raise TypeError(f"its {name} is not a {kind.__name__}")
        return document[name]

    def array(name: str, dtype: type, *shape: int) -> NDArray[Any]:
        found = arrays[name]
        if found.dtype != dtype or found.shape != tuple(found.shape[0] if n < 0 else n for n in shape):
            raise ValueError(f"its {name} has the wrong type or shape")
        return found

    def under(prefix: str) -> Arrays:
        return {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}

    slopes = tuple(float(head["slope"]) for head in field("heads", list))
    if document["positive"] is None:
        classes, threshold = tuple(field("classes", list)), None
        intercept = np.array(field("intercept", list), float)
        if intercept.shape != (len(set(classes)),) or not 2 < len(classes) == len(intercept):
            raise ValueError("its classes and intercepts do not agree")
    else:
        classes, threshold = (field("negative", str), field("positive", str)), field("threshold", float)
        intercept = np.array([field("intercept", float)])
    if not slopes or not all(np.isfinite(numbers).all() for numbers in (np.array(slopes), intercept, *arrays.values())):
        raise ValueError("a number is not finite")
    if not 0 <= (threshold or 0) <= 1:
        raise ValueError("its threshold is not a probability")
    if document["format"] != FORMAT or not all(isinstance(name, str) for name in field("classes", list)):
        raise ValueError("its format or classes make no sense")
    if not all(isinstance(figure, float | None) for figure in field("test", dict).values()):
        raise ValueError("a test figure is not a number")
    encoder = encoder_named(field("features", dict)["name"]).restore(document["features"], under("features."))
    heads = tuple(
        _HEADS[head["kind"]].restore(under(f"heads.{number}."), encoder, len(intercept))
        for number, head in enumerate(document["heads"])
    )
    record = Record(
        array("trained_on", np.uint64, -1),
        array("tested_on", np.uint64, -1),
        array("sketches", np.uint8, -1, SKETCH_BYTES),
        array("sketch_labels", np.uint8, len(arrays["sketches"])),
        array("shades", np.float16, -1, SHADES),
        array("keys", np.uint64, -1),
        array("contents", np.uint64, -1, len(CONTENTS)),
        array("usual", np.float64, -1, FIGURES + len(classes) if len(arrays["usual"]) else 0),
        document["classes"],
        field("settings", dict),
        field("fit", dict),
        document["test"],
        None if document["first_fingerprint"] is None else field("first_fingerprint", str),
    )
    return Classifier(encoder, heads, Calibration(slopes, intercept), classes, threshold, record)
