"""The answer for one item."""

from collections.abc import Mapping
from importlib import import_module
from itertools import chain
from types import MappingProxyType
from typing import Any, NamedTuple

from pixlogit.model.spots import Spot

REASONS = ("reason_1", "reason_2", "reason_3")
_SPOT = ("spot_x", "spot_y")


class _Fields(NamedTuple):
    item: str
    probability: float | None  # of "yes" or, with more than two classes, of the label
    label: str | None
    unfamiliar: bool | None
    error: str | None = None


class Prediction(_Fields):
    """A tuple of five. An item that could not be read has an `error`, and None for the rest."""

    probabilities: Mapping[str, float | None] = MappingProxyType({})  # by name, with more than two classes
    reasons: tuple[str, ...] = ()  # if they were asked for
    spot: Spot | None = None  # the most telling one, if it was asked for or the model looks for a spot
    action: str | None = None  # of a photo: its label, or "review" if it is unfamiliar or unreadable

    def __repr__(self) -> str:
        return f"Prediction({', '.join(f'{name}={value!r}' for name, value in self.to_dict().items())})"

    def to_dict(self) -> dict[str, Any]:
        """With the columns that the command writes."""
        by_class = {f"p_{name}": probability for name, probability in self.probabilities.items()}
        action = {"action": self.action} if self.action else {}
        return self._asdict() | dict(zip(REASONS, self.reasons, strict=False)) | by_class | action

    def spot_columns(self) -> dict[str, int]:
        return dict(zip(_SPOT, self.spot, strict=True)) if self.spot else {}


class Predictions(list[Prediction]):
    """A list that also makes a frame with all the columns that the command writes."""

    def to_pandas(self) -> Any:
        return import_module("pandas").DataFrame(self._columns())

    def to_polars(self) -> Any:
        return import_module("polars").DataFrame(self._columns())

    def _columns(self) -> dict[str, list[Any]]:
        rows = [one.to_dict() | one.spot_columns() for one in self]
        names = dict.fromkeys(chain(Prediction._fields, *rows))
        return {name: [row.get(name) for row in rows] for name in sorted(names, key="action".__eq__)}
