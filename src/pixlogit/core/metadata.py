"""What a model remembers of its training: the options, the metrics, and hashes by which it knows its items again."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from pixlogit.core.drift import REFERENCE_COLUMNS
from pixlogit.core.model_file import Document, checked_array, checked_field
from pixlogit.support.arrays import Arrays, Floats, Mask

HASH_BYTES = 16  # of a photo's perceptual hash
BLOCKS = 16  # of a photo, whose mean greys confirm a match of that hash
CONTENTS = ["content", "label", "trained", "rows", "groups"]  # a hash of a row's features, a class, and three counts

# The arrays, and their names in the model file.
_ARRAYS = {
    "trained_on": "trained_on",
    "tested_on": "tested_on",
    "perceptual_hashes": "sketches",
    "hash_labels": "sketch_labels",
    "block_means": "shades",
    "keys": "keys",
    "contents": "contents",
    "reference": "usual",
}


@dataclass(frozen=True)
class TrainingMetadata:
    trained_on: NDArray[np.uint64] = field(default_factory=lambda: np.empty(0, np.uint64))  # fingerprints, sorted
    tested_on: NDArray[np.uint64] = field(default_factory=lambda: np.empty(0, np.uint64))
    perceptual_hashes: NDArray[np.uint8] = field(default_factory=lambda: np.empty((0, HASH_BYTES), np.uint8))
    hash_labels: NDArray[np.uint8] = field(default_factory=lambda: np.empty(0, np.uint8))
    block_means: NDArray[np.float16] = field(default_factory=lambda: np.empty((0, BLOCKS), np.float16))
    keys: NDArray[np.uint64] = field(
        default_factory=lambda: np.empty(0, np.uint64)
    )  # hashes of the --group-by keys in training
    contents: NDArray[np.uint64] = field(default_factory=lambda: np.empty((0, len(CONTENTS)), np.uint64))
    reference: Floats = field(default_factory=lambda: np.empty((0, 0), np.float64))  # for drift; see `learn_reference`
    classes: list[str] = field(default_factory=list)  # as in the data, of which a model may have merged some
    settings: dict[str, Any] = field(default_factory=dict)
    fit: dict[str, Any] = field(default_factory=dict)
    test: dict[str, Any] = field(default_factory=dict)
    first_fingerprint: str | None = None  # of a model that was saved in an earlier format

    def state(self) -> tuple[Document, Arrays]:
        document = {name: value for name, value in vars(self).items() if name not in _ARRAYS}
        return document, {in_file: getattr(self, name) for name, in_file in _ARRAYS.items()}

    @classmethod
    def restore(cls, document: Document, arrays: Arrays, n_classes: int) -> Self:
        if not all(isinstance(name, str) for name in checked_field(document, "classes", list)):
            raise ValueError("its classes make no sense")
        if not all(isinstance(value, float | None) for value in checked_field(document, "test", dict).values()):
            raise ValueError("a test figure is not a number")
        reference_width = REFERENCE_COLUMNS + n_classes if len(arrays["usual"]) else 0
        return cls(
            trained_on=checked_array(arrays, "trained_on", np.uint64, -1),
            tested_on=checked_array(arrays, "tested_on", np.uint64, -1),
            perceptual_hashes=checked_array(arrays, "sketches", np.uint8, -1, HASH_BYTES),
            hash_labels=checked_array(arrays, "sketch_labels", np.uint8, len(arrays["sketches"])),
            block_means=checked_array(arrays, "shades", np.float16, -1, BLOCKS),
            keys=checked_array(arrays, "keys", np.uint64, -1),
            contents=checked_array(arrays, "contents", np.uint64, -1, len(CONTENTS)),
            reference=checked_array(arrays, "usual", np.float64, -1, reference_width),
            classes=document["classes"],
            settings=checked_field(document, "settings", dict),
            fit=checked_field(document, "fit", dict),
            test=document["test"],
            first_fingerprint=checked_field(document, "first_fingerprint", str | None),
        )


@dataclass(frozen=True)
class Seen:
    """Which items a model was trained on. Each mask goes with the rows that were asked about."""

    same: Mask
    alike: Mask  # probably trained on, and so not scored either
    unknown: Mask  # scored, though nothing shows whether they are new

    @property
    def left_out(self) -> Mask:
        return self.same | self.alike
