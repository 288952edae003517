"""Labelled items, whatever their kind."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from hashlib import blake2b
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Dataset:
    """Every input has a place here, also one without a label."""

    items: Any  # a list of `Photo`, or a `Table` without its target column
    names: Sequence[str]  # the path inside the folder, or "row 12"
    classes: list[str]  # in sorted order
    labels: NDArray[np.intp]  # an index into `classes`, or -1 for an item that has none
    unlabelled: dict[int, str] = field(default_factory=dict)  # why each such item has none
    in_test: NDArray[np.bool_] | None = None  # where the user brought a test folder
    keys: NDArray[np.intp] | None = None  # --group-by: items with the same code stay together
    key_names: Sequence[str] = ()  # the text behind each code; higher codes are items that have no key
    notes: list[str] = field(default_factory=list)  # how the input was read, in plain sentences
    reading: dict[str, Any] = field(default_factory=dict)  # options that read more such data: `target`, ...
    listed: bool = False  # each item was named as a photo, where a folder may also hold notes

    @property
    def noun(self) -> str:
        return "photo" if isinstance(self.items, list) else "row"

    def class_counts(self) -> list[int]:
        """Outside the test folder, if there is one."""
        counted = self.labels >= 0 if self.in_test is None else (self.labels >= 0) & ~self.in_test
        return np.bincount(self.labels[counted], minlength=len(self.classes)).tolist()

    def key_hashes(self, rows: NDArray[np.intp]) -> NDArray[np.uint64]:
        """The same in any data for the same key, and 0 for an item that has none."""
        digests = b"".join(blake2b(name.casefold().encode(), digest_size=8).digest() for name in self.key_names)
        codes = np.zeros(len(rows), np.intp) if self.keys is None else self.keys[rows]
        return np.frombuffer(digests + bytes(8), "<u8")[np.minimum(codes, len(self.key_names))]
