"""Labelled items, whatever their kind."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from hashlib import blake2b
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

NONE = "none"  # as the value of --group-by or --order-by


def several(data: Any) -> list[Any]:
    """Each of a list of folders, files or frames. A list of records is one table."""
    listed = isinstance(data, list | tuple) and data
    is_several = listed and all(isinstance(one, str | os.PathLike) or hasattr(one, "columns") for one in data)
    return list(data) if is_several else [data]


class Times(NamedTuple):
    """When each item arose."""

    column: str
    values: NDArray[np.floating]  # NaN where it is not known
    text: Callable[[float], str]


class Doubt(NamedTuple):
    """A column by which the items perhaps ought to be split. It has keys, as a subject does, or times."""

    column: str
    keys: NDArray[np.intp] | None = None
    times: Times | None = None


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
    repeats: NDArray[np.intp] | None = None  # rows that share a code are copies, or of one subject that has no name
    copies: NDArray[np.intp] | None = None  # the first of those alone
    times: Times | None = None  # --order-by
    weights: NDArray[np.floating] | None = None  # --weights
    doubts: Sequence[Doubt] = ()
    notes: list[str] = field(default_factory=list)  # how the input was read, in plain sentences
    reading: dict[str, Any] = field(default_factory=dict)  # options that read more such data: `target`, ...
    listed: bool = False  # each item was named as a photo, where a folder may also hold notes
    steered: bool = False  # a model chose what was labelled, but for a random audit sample, which is `in_test`
    is_growing: bool = False  # a labels file, to which answers are added

    @property
    def noun(self) -> str:
        return "photo" if isinstance(self.items, list) else "row"

    def where(self, row: int) -> str:
        """As a sentence names an item."""
        return f"'{self.names[row]}'" if self.noun == "photo" else self.items.where(row)

    def class_counts(self) -> list[int] | None:
        """Outside the test folder, if there is one. None where the next answers may change which is the larger."""
        if self.is_growing:
            return None
        counted = self.labels >= 0 if self.in_test is None else (self.labels >= 0) & ~self.in_test
        weights = None if self.weights is None else self.weights[counted]
        return np.bincount(self.labels[counted], weights, len(self.classes)).tolist()

    def key_hashes(self, rows: NDArray[np.intp]) -> NDArray[np.uint64]:
        """The same in any data for the same key, and 0 for an item that has none."""
        digests = b"".join(blake2b(name.casefold().encode(), digest_size=8).digest() for name in self.key_names)
        codes = np.zeros(len(rows), np.intp) if self.keys is None else self.keys[rows]
        return np.frombuffer(digests + bytes(8), "<u8")[np.minimum(codes, len(self.key_names))]
