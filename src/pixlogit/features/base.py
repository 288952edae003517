"""What every kind of feature supplies, so that the layers above never ask which kind they have."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from PIL.Image import Image

    from pixlogit.data.tables.options import TableOptions
    from pixlogit.features.graph import Graph
    from pixlogit.support.parallel import Runtime

Matrix = Any  # (items, features) in float32: a NumPy array, or SciPy CSR where most entries are zero
Rows = NDArray[np.intp]
Floats = NDArray[np.floating]
Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Encoded:
    """Consecutive items as vectors. The row of an item with an error holds no meaning."""

    names: Sequence[str]
    X: Matrix
    unfamiliar: Mask
    errors: dict[int, str]


@dataclass(frozen=True)
class Terms:
    """One item's share of the score, part by part: `values.sum()` equals `x @ coef + offset`.

    Each term is measured from the average training item, and `offset` is what that takes away.
    """

    item: str
    names: list[str]
    values: Floats
    offset: float = 0.0
    unfamiliar: bool = False
    shown: list[str] | None = None  # the item's own value for each term, where it has one
    photo: Image | None = None  # upright and in its true shape
    seen: Image | None = None  # after cropping and resizing
    region: tuple[float, float, float, float] = (0.0, 0.0, 1.0, 1.0)  # of `photo`, covered by `heat`
    heat: Floats | None = None  # the terms, laid out as a grid


@dataclass(frozen=True)
class Effect:
    """How far one change of a column, in the user's units, moves the log-odds."""

    column: str
    change: str  # "+10", or a level against the average row
    log_odds: float
    weight: float  # the spread of this column's term over the training rows, for ranking


@dataclass(frozen=True)
class Variation:
    """Some items, altered in one way."""

    name: str
    description: str
    X: Matrix
    sample: Image | None = None


@dataclass(frozen=True)
class Cue:
    """One simple property of every item, which a model should not be able to get by on."""

    name: str
    values: NDArray[Any]  # floats are amounts (NaN is a blank); integers are codes of levels, from 0
    baseline: bool  # the best of the cues marked so stands beside the model's figures
    suspect_above: float  # the AUC from which this cue alone is a finding
    kind: str  # of that finding
    advice: str


@dataclass(frozen=True)
class Likeness:
    """What is needed to find copies and similar items."""

    thumbnails: NDArray[np.uint8]  # (items, side, side, 3)
    sizes: NDArray[np.intp]  # (items, 2), in pixels
    vectors: Floats
    cut: float  # the cosine above which two whitened vectors count as similar
    frame: Callable[[int], Image]  # the item at a fair size, for a closer look


@dataclass(frozen=True)
class Remark:
    """Something that only this kind of data can show. It becomes a finding."""

    kind: str
    message: str
    advice: str
    serious: bool = False


class Features(ABC):
    """A finished definition of item -> vector, with all that it learned from the training rows."""

    name: str
    noun: str  # "photo" or "row"

    @property
    @abstractmethod
    def width(self) -> int: ...

    @abstractmethod
    def describe(self) -> list[str]:
        """A few lines for `info` and the report."""

    @abstractmethod
    def state(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        """Plain JSON data, which includes `name`, and arrays: all that `restore` needs."""

    @classmethod
    @abstractmethod
    def restore(cls, data: dict[str, Any], arrays: dict[str, NDArray[Any]]) -> Features:
        """Raises KeyError, TypeError or ValueError unless the state is whole and consistent."""

    def read(self, items: Any, options: TableOptions) -> Any:
        """The items for `encode` and `terms`, given what the user said about a table's file."""
        return items

    @abstractmethod
    def encode(self, items: Any, runtime: Runtime) -> Iterator[Encoded]:
        """Stream vectors for whatever a user may pass to `predict`, in order."""

    @abstractmethod
    def terms(self, item: Any, coef: Floats, runtime: Runtime) -> Terms: ...

    @abstractmethod
    def examine(self, items: Any, runtime: Runtime) -> Examples:
        """The items of a labelled `Dataset`, as these finished features see them."""

    @abstractmethod
    def add_to_graph(self, graph: Graph, coef: Floats) -> tuple[str, str]:
        """Declare the ONNX inputs. Return the names of `x @ coef` (float32) and `unfamiliar`, each (items,)."""

    @abstractmethod
    def probes(self, items: Any | None) -> Iterator[tuple[Any, dict[str, NDArray[Any]]]]:
        """Inputs for checking an export: each as `encode` takes it and as the ONNX file does.

        These are the user's `items` or, given None, generated ones of awkward kinds.
        """

    def neutralise(self, coef: Floats) -> tuple[Floats, float]:
        """Equivalent weights under which an unseen value adds nothing, and what to add to the intercept."""
        return coef, 0.0

    def effects(self, coef: Floats) -> list[Effect]:
        return []


F = TypeVar("F", bound=Features)


@dataclass(kw_only=True)
class Examples(ABC, Generic[F]):
    """Every item of a labelled `Dataset`, looked at once. Nothing here depends on the split."""

    noun: str
    fingerprints: NDArray[np.uint64]  # by content; equal only for items that count as exact copies
    errors: dict[int, str] = field(default_factory=dict)  # items that cannot be used, and why

    @abstractmethod
    def learn(self, rows: Rows, folds: Rows | None = None) -> F:
        """Learn from `rows` alone. Given each one's fold, also learn what counts as unfamiliar."""

    @abstractmethod
    def vectors(self, features: F, rows: Rows) -> Matrix: ...

    @abstractmethod
    def unfamiliar(self, features: F, rows: Rows) -> Mask: ...

    @abstractmethod
    def terms(self, features: F, row: int, coef: Floats) -> Terms | None:
        """None for a photo that can no longer be read."""

    @abstractmethod
    def cues(self) -> list[Cue]: ...

    @property
    @abstractmethod
    def stress_size(self) -> int:
        """How many items can be altered and encoded again in little time."""

    @abstractmethod
    def variations(self, features: F, rows: Rows) -> list[Variation]:
        """The stress tests. The same content gives the same result."""

    @abstractmethod
    def augmentations(self, features: F, rows: Rows) -> list[Variation]:
        """The variations that cannot erase the evidence, to train on."""

    def likeness(self, rows: Rows) -> Likeness | None:
        """None where items that look alike are not thereby related."""
        return None

    def preview(self, row: int) -> Image | None:
        return None

    def remarks(self, rows: Rows, y: NDArray[np.int8], groups: Rows, weak: bool) -> list[Remark]:
        """`y` and `groups` go with `rows`. `weak` says that the model gained little over the baseline."""
        return []
