"""Labelled items, whatever their kind."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from hashlib import blake2b
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray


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


class CandidateSplit(NamedTuple):
    """A column by which the items perhaps ought to be split. It has keys, as a subject does, or times."""

    column: str
    keys: NDArray[np.intp] | None = None
    times: Times | None = None


@dataclass(frozen=True)
class Dataset(ABC):
    """Every input has a place here, also one without a label."""

    items: Any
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
    candidate_splits: Sequence[CandidateSplit] = ()
    notes: list[str] = field(default_factory=list)  # how the input was read, in plain sentences
    reading: dict[str, Any] = field(default_factory=dict)  # options that read more such data: `target`, ...
    listed: bool = False  # each item was named as a photo, where a folder may also hold notes
    actively_sampled: bool = False  # a model chose what was labelled, but for a random audit sample, which is `in_test`
    is_growing: bool = False  # a labels file, to which answers are added
    class_map: Sequence[int] = ()  # the model's class for each of `classes`, of which it may merge some

    good: str | None = None  # the class of good parts, if the model is to stop whatever is unlike them
    set_aside: dict[str, NDArray[np.intp]] = field(default_factory=dict)  # kinds of defect that are only measured

    noun: ClassVar[str]  # "photo" or "row"
    shows_its_label: ClassVar[bool]  # a photo does, whereas the outcome of a row may be mostly chance

    @abstractmethod
    def where(self, row: int) -> str:
        """As a sentence names an item."""

    @abstractmethod
    def title(self, row: int) -> str:
        """As a list or a caption names an item."""

    def annotate(self, listing: Any) -> Any:
        """Adds to NAME.items.csv, a Polars frame with a row for each item, what helps to find the items again."""
        return listing

    @cached_property
    def y(self) -> NDArray[np.intp]:
        """Each item's class among the model's. That of an item without a label holds no meaning."""
        return np.array([*self.class_map, 0], np.intp)[self.labels]

    def usable_rows(self, errors: dict[int, str]) -> tuple[NDArray[np.intp], dict[int, str]]:
        """The rows that can be trained or scored on, and why each of the others cannot."""
        unusable = errors | self.unlabelled
        readable = np.delete(np.arange(len(self.labels)), list(unusable))
        return readable[self.labels[readable] >= 0], unusable

    def take(self, rows: NDArray[np.intp]) -> Self:
        """All that it knows about these rows, which may repeat. The caller gives them their items and names."""
        by_row = {name: getattr(self, name) for name in ("labels", "in_test", "keys", "repeats", "copies", "weights")}
        return replace(
            self,
            **{name: values[rows] for name, values in by_row.items() if values is not None},
            unlabelled={new: self.unlabelled[old] for new, old in enumerate(rows.tolist()) if old in self.unlabelled},
            times=self.times and self.times._replace(values=self.times.values[rows]),
            candidate_splits=(),
        )

    def setting_aside(self, kinds: Sequence[int]) -> Self:
        """Without these classes. Their items lose their labels, but are still read."""
        kept = [label for label in range(len(self.classes)) if label not in kinds]
        new_labels = np.full(len(self.classes) + 1, -1)
        new_labels[kept] = range(len(kept))
        labels = new_labels[self.labels]
        keeps_a_test = self.in_test is not None and (self.in_test & (labels >= 0)).any()
        return replace(
            self,
            classes=[self.classes[label] for label in kept],
            labels=labels,
            in_test=self.in_test if keeps_a_test else None,
            set_aside={self.classes[label]: np.flatnonzero(self.labels == label) for label in kinds},
        )

    def why_set_aside(self) -> dict[int, str]:
        rows = (row for rows in self.set_aside.values() for row in rows.tolist())
        return dict.fromkeys(rows, "the model has not learned this kind of defect, so it was only counted")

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
