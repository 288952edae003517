"""The model file: safetensors with one JSON document. docs/reference/model-format.md describes it."""

import hashlib
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import load as from_bytes
from safetensors.numpy import save as to_bytes

from pixlogit.core.migration import migrate
from pixlogit.support.arrays import Arrays
from pixlogit.support.errors import PixlogitError
from pixlogit.support.version import __version__

FORMAT = 3
MAX_BYTES = 500_000_000
Document = dict[str, Any]
T = TypeVar("T")
_MALFORMED = (LookupError, TypeError, ValueError, AttributeError, ArithmeticError, RecursionError)


def checksum(document: Document, arrays: Arrays) -> str:
    digest = hashlib.sha256(_as_json(document).encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype.name} {list(array.shape)}".encode())
        digest.update(array.tobytes())
    return digest.hexdigest()


def fingerprint(document: Document, arrays: Arrays) -> str:
    """Names a model by what it holds."""
    return checksum(document, arrays)[:16]


def _as_json(document: Document) -> str:
    return json.dumps(document, sort_keys=True, allow_nan=False)


def serialise(document: Document, arrays: Arrays) -> bytes:
    # safetensors writes the memory of an array as it lies, which scrambles any other order.
    arrays = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    document = document | {"written_by": __version__}
    document["checksum"] = checksum(document, arrays)
    data = to_bytes(arrays, {"pixlogit": _as_json(document)})
    if len(data) > MAX_BYTES:
        raise PixlogitError(f"The model would take {len(data) / 1e6:,.0f} MB, and the limit is {MAX_BYTES / 1e6:,.0f}.")
    return data


def read(path: Path, restore: Callable[[Document, Arrays], T]) -> T:
    """`restore` gets the contents in the present format. It may raise any of the usual errors if they make no sense."""
    document, arrays = _contents(path)
    try:
        if document.pop("checksum") != checksum(document, arrays):
            raise ValueError("its checksum does not match")
        if document["format"] in (1, 2):
            del document["written_by"]
            document, arrays = migrate(document, arrays, fingerprint(document, arrays))
        if document["format"] != FORMAT:
            raise ValueError("its format makes no sense")
        if not all(np.isfinite(array).all() for array in arrays.values()):
            raise ValueError("a number is not finite")
        return restore(document, arrays)
    except _MALFORMED as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise PixlogitError(f"{path} was altered or damaged ({cause}). Copy it again, or train again.") from error


def _contents(path: Path) -> tuple[Document, Arrays]:
    if not path.is_file():
        raise PixlogitError(f"There is no model file at {path}. `pixlogit train` makes one.")
    size = path.stat().st_size
    if size > MAX_BYTES:
        raise PixlogitError(f"{path} has {size / 1e6:,.0f} MB. No model file has more than {MAX_BYTES / 1e6:,.0f}.")
    try:
        data = path.read_bytes()  # not mapped, since a file that is overwritten meanwhile would end the process
        arrays = from_bytes(data)
        header_size = int.from_bytes(data[:8], "little")
        header = json.loads(data[8 : 8 + header_size])
        document = json.loads(header["__metadata__"]["pixlogit"])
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
    return document, arrays


def checked_field(document: Document, name: str, kind: Any) -> Any:
    if not isinstance(document[name], kind):
        raise TypeError(f"its {name} has the wrong type")
    return document[name]


def as_saved_in_f16(array: NDArray[np.floating]) -> NDArray[np.float32]:
    """Half precision halves the model file. Rounding a fresh model in the same way keeps it equal to the saved one."""
    return array.astype(np.float16).astype(np.float32)


def checked_array(arrays: Arrays, name: str, dtype: type, *shape: int) -> NDArray[Any]:
    """A length of -1 stands for any."""
    array = arrays[name]
    expected = tuple(len(array) if length < 0 else length for length in shape)
    if array.dtype != dtype or array.shape != expected:
        raise ValueError(f"its {name} has the wrong type or shape")
    return array


def with_prefix(prefix: str, arrays: Arrays) -> Arrays:
    return {prefix + name: array for name, array in arrays.items()}


def under_prefix(prefix: str, arrays: Arrays) -> Arrays:
    return {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}
