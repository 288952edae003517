"""How a model came to be."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

SKETCH_BYTES = 16
SHADES = 16
CONTENTS = ["content", "label", "trained", "rows", "groups"]  # a hash of the features, a class, and three counts

_NO_HASHES = np.empty(0, np.uint64)


@dataclass(frozen=True)
class Record:
    trained_on: NDArray[np.uint64] = field(default_factory=_NO_HASHES.copy)  # fingerprints, sorted
    tested_on: NDArray[np.uint64] = field(default_factory=_NO_HASHES.copy)
    sketches: NDArray[np.uint8] = field(default_factory=np.empty((0, SKETCH_BYTES), np.uint8).copy)  # see `sketches`
    sketch_labels: NDArray[np.uint8] = field(default_factory=np.empty(0, np.uint8).copy)
    shades: NDArray[np.float16] = field(default_factory=np.empty((0, SHADES), np.float16).copy)  # likewise
    keys: NDArray[np.uint64] = field(default_factory=_NO_HASHES.copy)  # hashes of the --group-by keys in training
    contents: NDArray[np.uint64] = field(default_factory=np.empty((0, len(CONTENTS)), np.uint64).copy)
    usual: NDArray[np.floating] = field(default_factory=np.empty((0, 0)).copy)  # see `learn_usual`
    classes: list[str] = field(default_factory=list)  # as in the data, of which a model may have merged some
    settings: dict[str, Any] = field(default_factory=dict)
    fit: dict[str, Any] = field(default_factory=dict)
    test: dict[str, Any] = field(default_factory=dict)
    first_fingerprint: str | None = None  # of a model that was saved in an earlier format
