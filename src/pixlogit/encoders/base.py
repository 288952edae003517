"""What every encoder supplies, so that the layers above never ask which kind they have."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, Generic, NamedTuple, Self, TypeVar

from PIL.Image import Image

from pixlogit.data.tables.options import TableOptions
from pixlogit.encoders.pool import Pool
from pixlogit.support.arrays import Arrays, Floats, Indices, Mask, Matrix
from pixlogit.support.parallel import Runtime

if TYPE_CHECKING:
    from pixlogit.encoders.graph import Graph

OUTPUTS = ("probability", "decision", "unfamiliar", "log_odds", "probabilities")  # of an export, and so no input's name

P = TypeVar("P", bound=Pool)


@dataclass(frozen=True)
class Features:
    """What the heads get. The row of an item with an error holds no meaning."""

    X: Matrix
    unfamiliar: Mask
    patches: Sequence[Floats] = ()  # for each photo, (patches, scores), where the encoder gives any


@dataclass(frozen=True)
class GraphFeatures:
    """The same, as the names of values in an ONNX graph."""

    X: str
    unfamiliar: str
    places: str | None = None  # where most features are zero, `X` has only those at these places
    patches: str | None = None


@dataclass(frozen=True)
class View:
    """The photo behind parts that form a grid."""

    photo: Image  # upright and in its true shape
    seen: Image  # after cropping and resizing
    region: tuple[float, float, float, float]  # of `photo`, that the grid covers
    grid: tuple[int, ...]  # its parts, down and across


@dataclass(frozen=True)
class Parts:
    """The features of some items, taken apart by column, patch or pixel. An item's parts add up to its features."""

    names: list[str]
    X: Matrix  # (items * parts, features)
    average: Matrix  # (parts, features): those of the average training item
    shown: list[str] | None = None  # of a single item, the value of each part
    view: View | None = None  # likewise
    patches: Sequence[Floats] = ()  # as in `Features`
    words: dict[int, str] = field(default_factory=dict)  # of a single item, by feature


class Trait(NamedTuple):
    """One number for each item, whose mean shows whether a batch is like the training data."""

    name: str  # "brightness", or a column
    values: Floats  # NaN where an item has none
    least: float  # a smaller change of the mean does not matter
    change: Callable[[float, float], str]  # in words, from the mean in training and the mean now
    may_fall: bool = False  # only a rise matters
    least_shift: float = 0.3  # like `least`, in standard deviations


class Tokens(ABC):
    """The vectors of each patch of a pool's photos. They are too large to hold for all."""

    @abstractmethod
    def counts(self, rows: Indices) -> Indices: ...

    @abstractmethod
    def of(self, rows: Indices) -> Iterator[Floats]:
        """(patches, width) for each photo."""

    @abstractmethod
    def times(self, rows: Indices, matrix: Floats) -> Iterator[Floats]:
        """(patches, scores) for each photo, from a matrix of (scores, width)."""

    @abstractmethod
    def scoring(self, matrix: Floats) -> Encoder:
        """The encoder, now also giving those scores as `Features.patches`."""


class Encoder(ABC, Generic[P]):
    """How an item becomes features, with all that this learned from the training rows."""

    noun: ClassVar[str]  # "photo" or "row"
    name: str
    width: int
    patch_scores = 0

    @classmethod
    @abstractmethod
    def fit(cls, pool: P, rows: Indices, groups: Indices | None = None, folds: Indices | None = None) -> Self:
        """Learn from `rows` alone. Given each one's fold, also learn what counts as unfamiliar."""

    @abstractmethod
    def transform(self, pool: P, rows: Indices) -> Features: ...

    @abstractmethod
    def parts(self, pool: P, rows: Indices) -> Parts: ...

    @abstractmethod
    def traits(self, pool: P, rows: Indices, fitted: bool = False) -> Iterator[Trait]:
        """Always the same ones, in the same order. `fitted` says that it was just fitted on these very rows."""

    @abstractmethod
    def read(self, items: Any, options: TableOptions, runtime: Runtime) -> Iterator[P]:
        """Whatever a user may pass to `predict`, read as in training: in order, and a small pool at a time."""

    def unfamiliar_columns(self, pool: P) -> list[list[str]]:
        """For each item, the columns whose values are unlike any in training."""
        return [[] for _ in pool.names]

    def tokens(self, pool: P) -> Tokens | None:
        return None

    def locate(self, pool: P, row: int, patch: int) -> tuple[int, int]:
        """The middle of a patch, in the item's own pixels from its top left corner."""
        raise NotImplementedError

    def neutralise(self, coef: Floats) -> tuple[Floats, Floats | float]:
        """Equivalent weights under which an unseen value adds nothing, and what to add to the intercepts."""
        return coef, 0.0

    # Its part of the model file and of the export.

    @abstractmethod
    def describe(self) -> list[str]:
        """A few lines for `info` and the report."""

    @abstractmethod
    def state(self) -> tuple[dict[str, Any], Arrays]:
        """Plain JSON data, which includes `name`, and arrays: all that `restore` needs."""

    @classmethod
    @abstractmethod
    def restore(cls, data: dict[str, Any], arrays: Arrays) -> Self:
        """Raises KeyError, TypeError or ValueError unless the state is whole and consistent."""

    @abstractmethod
    def add_to_graph(self, graph: Graph) -> GraphFeatures: ...

    @abstractmethod
    def probes(self, items: Any | None) -> Iterator[tuple[Any, Arrays]]:
        """The user's `items`, or else generated awkward ones: each as `read` takes it and as the ONNX file does."""
