"""A column of numbers, dates or times.

It gives one standardised feature and, if it is curved, one for each knot. A blank, and each value that stands
apart such as -999, has a feature of 0 or 1 in their place, and so a weight of its own.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from pixlogit.core.drift import DriftStatistic
from pixlogit.support.arrays import Floats, Indices, Mask
from pixlogit.support.errors import counted
from pixlogit.tables.encode.category import InGraph, share_statistic
from pixlogit.tables.encode.knots import add_hat_functions, are_knots, hat_functions
from pixlogit.tables.read.column import Amounts
from pixlogit.tables.read.dates import date_text
from pixlogit.tables.read.notation import Notation
from pixlogit.tables.read.outliers import Outliers
from pixlogit.tables.read.times import time_text

if TYPE_CHECKING:
    from pixlogit.core.onnx_graph import Graph

_MARGIN = 0.25  # a value is unfamiliar if it passes the training range by this share of that range
_YEARS_TO_COME = 20 * 365.25  # a later date is not strange, unless it is later by this many days
_MAX_DEVIATIONS = 1e6  # keeps a wild value, times its weight, within float32
_STEPS = {
    "date": {"+1 day": 1.0, "+1 week": 7.0, "+30 days": 30.0, "+1 year": 365.25, "+10 years": 3652.5},
    "time": {"+1 second": 1.0, "+1 minute": 60.0, "+10 minutes": 600.0, "+1 hour": 3600.0, "+1 day": 86_400.0},
}


@dataclass(frozen=True)
class Amount:
    name: str
    kind: str  # "number", "date" or "time"
    notation: Notation
    has_strays: bool  # words stood among the numbers, and were read as blanks
    mean: float  # also fills the blanks, which thereby add nothing unless their own feature does
    scale: float
    low: float  # the familiar range
    high: float
    blank_share: float
    whole: bool  # every value was a whole number
    clipped: bool  # a value beyond `low` to `high` counts as that end: for dates, and where training met wild values
    apart: list[float]
    apart_shares: list[float]
    knots: list[float] = field(default_factory=list)  # of a curve, which is flat beyond them
    knot_shares: list[float] = field(default_factory=list)

    @classmethod
    def fit(cls, name: str, kind: str, amounts: Amounts, outliers: Outliers, rows: Indices) -> Amount:
        values = amounts.values[rows]
        blank = np.isnan(values)
        present = values[~blank & ~np.isin(values, outliers.apart)]
        ordinary = present[(present >= outliers.low) & (present <= outliers.high)]
        least, most = (float(ordinary.min()), float(ordinary.max())) if len(ordinary) else (0.0, 0.0)
        low = least - _MARGIN * (most - least)
        high = most + _MARGIN * (most - least)
        high = most if kind == "date" else high  # no trend is followed into the future
        present = present.clip(low, high)
        return cls(
            name,
            kind,
            amounts.notation,
            has_strays=len(amounts.strays) > 0,
            mean=float(present.mean()) if high > low else low,
            scale=(float(present.std()) if high > low else 0.0) or 1.0,
            low=low,
            high=high,
            blank_share=float(blank.mean()),
            whole=bool((ordinary == np.rint(ordinary)).all()),
            clipped=bool(outliers.far) or kind == "date",
            apart=list(outliers.apart),
            apart_shares=[float(np.mean(values == value)) for value in outliers.apart],
        )

    @classmethod
    def restore(cls, data: dict[str, Any]) -> Amount:
        amount = replace(cls(**data), notation=Notation.restore(data["notation"], data["kind"]))
        shares = [amount.blank_share, *amount.apart_shares]
        numbers = [amount.mean, amount.scale, amount.low, amount.high, *amount.apart]
        sound = (
            all(type(number) is float and abs(number) < 1e200 for number in numbers + shares)
            and all(type(flag) is bool for flag in (amount.has_strays, amount.whole, amount.clipped))
            and type(amount.name) is str
            and amount.scale > 0
            and amount.low <= amount.high
            and min(shares) >= 0
            and sum(shares) < 1 + 1e-9
            and are_knots(amount.knots)
            and len(amount.knots) == len(amount.knot_shares)
            and all(type(share) is float and 0 <= share <= 1 for share in amount.knot_shares)
            and len(amount.apart) == len(amount.apart_shares)
        )
        if not sound:
            raise ValueError(f"the figures of the column {amount.name!r} do not agree")
        return amount

    def state(self) -> dict[str, Any]:
        return asdict(self)

    @property
    def specials(self) -> list[tuple[float, float]]:
        """The values that have a feature of their own, in its order, with their shares. NaN is a blank."""
        apart = list(zip(self.apart, self.apart_shares, strict=True))
        return [(math.nan, self.blank_share), *apart] if self.blank_share else apart

    @property
    def _special_names(self) -> list[str]:
        return ["blank" if math.isnan(value) else self.text(value) for value, _ in self.specials]

    @property
    def width(self) -> int:
        return 1 + len(self.specials) + len(self.knots)

    @property
    def average(self) -> Floats:
        return np.array([0.0, *(share for _, share in self.specials), *self.knot_shares])

    @property
    def ends(self) -> tuple[float, float] | None:
        """Beyond which the term is flat."""
        if self.knots:
            return self.knots[0], self.knots[-1]
        return (self.low, self.high) if self.clipped else None

    def measured(self, values: Floats) -> Floats:
        return np.where(np.isin(values, self.apart), np.nan, values) if self.apart else values

    def log_odds(self, values: Floats, coef: Floats) -> Floats:
        """(values, outputs): this column's part of the scores."""
        return np.sum([weights[:, None] * coef[places] for places, weights in self.entries(values)], axis=0)

    def along(self, measurements: Floats, coef: Floats) -> Floats:
        """The same, were none of them a value that stands apart."""
        unmatched = [math.inf] * len(self.apart)
        return replace(self, apart=unmatched).log_odds(measurements, coef)

    def entries(self, values: Floats) -> list[tuple[Any, Any]]:
        """Each row's features that are not zero: their places and values."""
        within = values.clip(*self.ends) if self.ends else values
        with np.errstate(over="ignore"):
            standard = np.clip((within - self.mean) / self.scale, -_MAX_DEVIATIONS, _MAX_DEVIATIONS)
        blank = np.isnan(values)
        standard[blank] = 0
        places = np.zeros(len(values), np.int32)
        for place, (value, _) in enumerate(self.specials, 1):
            rows = blank if math.isnan(value) else values == value
            places[rows] = place
            standard[rows] = 1
        curve = hat_functions(self.measured(values), self.knots) if self.knots else []
        return [(places, standard), *((1 + len(self.specials) + index, weights) for index, weights in curve)]

    def centres(self, coef: Floats) -> list[tuple[slice, Floats]]:
        return []

    def drift_statistics(self, values: Floats) -> Iterator[DriftStatistic]:
        def change(reference: float, now: float) -> str:
            digits = 3 + int(math.log10(max(abs(reference) / self.scale / 10, 1)) + 0.99)
            return (
                f"'{self.name}' averages {self.text(now, digits)}, against {self.text(reference, digits)} in training"
            )

        def wider(reference: float, now: float) -> str:
            return f"'{self.name}' lies {now / reference:.1f} times as far from its usual value as in training"

        if self.kind != "date":
            measured = self.measured(values)
            yield DriftStatistic(self.name, measured, self.scale / 4, change)
            yield DriftStatistic(
                self.name, np.abs(measured - self.mean) + self.scale / 100, self.scale / 2, wider, may_fall=True
            )
        yield share_statistic(self.name, "blank or unknown", np.isnan(values) | np.isin(values, self.apart))

    @property
    def highest_familiar(self) -> float:
        return self.high + _YEARS_TO_COME * (self.kind == "date")

    def unfamiliar(self, values: Floats) -> Mask:
        beyond = ((values < self.low) | (values > self.highest_familiar)) & ~np.isin(values, self.apart)
        return beyond | (np.isnan(values) & (self.blank_share == 0))

    def text(self, value: float, digits: int = 10) -> str:
        if self.kind == "number":
            return self.notation.text(value, digits)
        return date_text(value) if self.kind == "date" else time_text(value)

    @property
    def fill(self) -> str:
        return self.text(self.mean if self.kind == "date" else float(f"{self.mean:.4g}"))

    def shown(self, value: float) -> str:
        if math.isnan(value):
            return f"blank (as {self.fill})"
        if self.ends and value not in self.apart and (within := float(np.clip(value, *self.ends))) != value:
            return f"{self.text(value)} (as {self.text(within)})"
        return self.text(value)

    @property
    def step(self) -> tuple[str, float]:
        """A round one near the usual spread, such as +10 years of age: in words, and its size."""
        if self.kind != "number":
            return min(_STEPS[self.kind].items(), key=lambda item: abs(math.log(item[1] / self.scale)))
        size = 10.0 ** round(math.log10(self.scale))
        size = max(size, 1.0) if self.whole else size
        in_points = self.notation.percent and size >= 0.01
        return "+" + (counted(round(100 * size), "percentage point") if in_points else self.text(size)), size

    def changes(self, coef: Floats) -> tuple[float, dict[str, Floats]]:
        """The spread of this column's term, and what some changes in the user's units do to each score."""
        if self.knots:  # a curve is drawn, so only its spread and its special values are given
            points = np.array([*(value for value, _ in self.specials), *self.knots])
            moves = self.log_odds(points, coef) - self.average @ coef
            named = dict(zip(self._special_names, moves, strict=False))
            return float(np.sqrt(self.average[1:] @ (moves**2).sum(axis=1))), named
        shares = self.average[1:]
        variance = (1 - shares.sum()) * coef[0] ** 2 + shares @ coef[1:] ** 2 - (shares @ coef[1:]) ** 2
        change, step = self.step
        changes = {change: coef[0] * step / self.scale} if self.high > self.low else {}
        for name, weight in zip(self._special_names, coef[1:], strict=True):
            changes[name] = weight - shares @ coef[1:]
        return math.sqrt(max(0, variance.sum())), changes

    def add_to_graph(self, graph: Graph, name: str) -> InGraph:
        """As `entries` and `unfamiliar`. In float64, where a date or an amount in millions keeps its digits."""
        op = graph.op
        number = np.float64
        x = graph.input(name, number, ["items"])
        blank = op("IsNaN", x)
        within = op("Clip", x, *map(number, self.ends)) if self.ends else x
        standard = op("Div", op("Sub", within, number(self.mean)), number(self.scale))
        standard = op("Clip", standard, number(-_MAX_DEVIATIONS), number(_MAX_DEVIATIONS))
        place = op("Where", blank, 0, 0)
        entry = op("Where", blank, 0.0, graph.cast(standard, np.float32))
        unfamiliar = op(
            "Or", op("Or", op("Less", x, number(self.low)), op("Greater", x, number(self.highest_familiar))), blank
        )
        known = op("Not", blank)
        for own_place, (value, _) in enumerate(self.specials, 1):
            rows = blank if math.isnan(value) else op("Equal", x, number(value))
            place = op("Where", rows, own_place, place)
            entry = op("Where", rows, 1.0, entry)
            unfamiliar = op("And", unfamiliar, op("Not", rows))
            known = op("And", known, op("Not", rows))
        curve = add_hat_functions(graph, x, known, self.knots) if self.knots else []
        curve = [(op("Add", index, 1 + len(self.specials)), weight) for index, weight in curve]
        return InGraph([(place, entry), *curve], unfamiliar, x, known)

    def edge_cases(self) -> NDArray[np.float64]:
        inner = [self.mean, self.mean - self.scale / 3, self.mean + self.scale / 3]
        return np.array(
            [*inner * 4, np.nan, self.low - self.scale, self.high + self.scale, *self.apart, *self.knots[::4]]
        )
