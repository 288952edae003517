"""A model's answers: as columns for many items, and as a tuple for one."""

from collections.abc import Iterator, Mapping, Sequence
from importlib import import_module
from itertools import chain
from types import MappingProxyType
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from pixlogit.core.trace import Spot
from pixlogit.support.arrays import Floats

Columns = dict[str, Sequence[Any]]  # by name, each with a value for every item; see `Model.predict_columns`
Row = dict[str, Any]
REASONS = ("reason_1", "reason_2", "reason_3")
ANOMALY = ("anomaly_score", "p_value")
SPOT = ("spot_x", "spot_y")


class _Fields(NamedTuple):
    item: str
    probability: float | None  # of "yes" or, with more than two classes, of the label
    label: str | None
    unfamiliar: bool | None
    error: str | None = None


class Prediction(_Fields):
    """A tuple of five. An item that could not be read has an `error`, and None for the rest."""

    _more: Mapping[str, Any] = MappingProxyType({})  # its other columns

    @classmethod
    def of_each(cls, columns: Columns) -> Iterator[Self]:
        """The columns begin with the five fields."""
        more = list(columns)[len(cls._fields) :]
        for values in zip(*columns.values(), strict=True):
            prediction = cls(*values[: len(cls._fields)])
            if more:
                prediction._more = dict(zip(more, values[len(cls._fields) :], strict=True))
            yield prediction

    @property
    def probabilities(self) -> dict[str, float | None]:
        """By name, with more than two classes."""
        by_class = (name for name in self._more if name.startswith("p_") and not self._is_of_the_check(name))
        return {name.removeprefix("p_"): self._more[name] for name in by_class}

    def _is_of_the_check(self, name: str) -> bool:
        return name in ANOMALY and ANOMALY[0] in self._more

    @property
    def anomaly_score(self) -> float | None:
        """If the model knows a good class: how unlike those parts it is, where a typical one has 1."""
        return self._more.get("anomaly_score")

    @property
    def p_value(self) -> float | None:
        """The share of good parts whose anomaly score is at least as high."""
        return self._more["p_value"] if self._is_of_the_check("p_value") else None

    @property
    def time(self) -> float | None:
        """Of a frame in its video, in seconds."""
        return self._more.get("time")

    @property
    def heat_map(self) -> str | None:
        """The path of its picture, if `heat_maps` gave it one."""
        return self._more.get("heat_map")

    @property
    def reasons(self) -> tuple[str, ...]:
        """The largest terms, if they were asked for."""
        return tuple(filter(None, map(self._more.get, REASONS)))

    @property
    def spot(self) -> Spot | None:
        """The most telling place, if it was asked for or the model looks for a spot."""
        x, y = map(self._more.get, SPOT)
        return None if x is None or y is None else Spot(x, y)

    @property
    def action(self) -> str | None:
        """Of a photo: its label, or "review" if it is unfamiliar, unreadable or in doubt."""
        return self._more.get("action")

    @property
    def targets(self) -> Mapping[str, "Prediction"]:
        """Of a model of several targets, each one's own prediction."""
        return self._more.get("targets", {})

    def spot_columns(self) -> Row:
        return {name: self._more.get(name) for name in SPOT}

    def to_dict(self, *, spot: bool = False) -> Row:
        """The columns that the command writes."""
        absent = [name for name in REASONS if self._more.get(name) is None]
        if not (spot and self.spot):
            absent += SPOT
        return self._asdict() | {name: value for name, value in self._more.items() if name not in absent}

    def __repr__(self) -> str:
        return f"Prediction({', '.join(f'{name}={value!r}' for name, value in self.to_dict().items())})"


class PredictionList(list[Prediction]):
    """A list that also makes a frame with all the columns that the command writes."""

    def to_pandas(self) -> Any:
        return import_module("pandas").DataFrame(self._columns())

    def to_polars(self) -> Any:
        return import_module("polars").DataFrame(self._columns())

    def _columns(self) -> Columns:
        rows = [prediction.to_dict(spot=True) for prediction in self]
        names = dict.fromkeys(chain(*rows) if rows else Prediction._fields)
        action_last = sorted(names, key=lambda name: name == "action")
        return {name: [row.get(name) for row in rows] for name in action_last}


def reason_columns(names: list[str], terms: Floats) -> dict[str, NDArray[np.object_]]:
    """Each item's largest terms, as `age (+0.42)`. A text that many items share is written only once."""
    sizes = np.abs(terms)
    largest = np.empty((len(terms), min(len(REASONS), len(names))), np.intp)
    for column in largest.T:  # which is quicker than sorting all the terms
        column[:] = sizes.argmax(axis=1)
        sizes[np.arange(len(terms)), column] = -1
    rounded = np.take_along_axis(terms, largest, axis=1).round(2) + 0.0  # adding zero turns -0.0 into 0.0
    values, value_codes = np.unique(rounded, return_inverse=True)
    distinct, codes = np.unique(value_codes * len(names) + largest, return_inverse=True)
    texts = [f"{names[code % len(names)]} ({values[code // len(names)]:+.2f})" for code in distinct.tolist()]
    return dict(zip(REASONS, np.array(texts, object)[codes].T, strict=False))
