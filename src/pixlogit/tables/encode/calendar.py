"""The date by which the rows are in order. It is never a trend, as every row to come lies beyond its end.

It gives a feature of 0 or 1 for each weekday and each month, where those matter, and otherwise none.
"""

from __future__ import annotations

from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from pixlogit.support.arrays import Floats, Indices, Mask
from pixlogit.tables.encode.category import InGraph
from pixlogit.tables.read.column import Amounts
from pixlogit.tables.read.dates import CYCLES, date_text
from pixlogit.tables.read.notation import Notation

if TYPE_CHECKING:
    from pixlogit.core.onnx_graph import Graph


@dataclass(frozen=True)
class Calendar:
    name: str
    notation: Notation
    has_strays: bool
    blank_share: float
    cycles: list[str]
    shares: list[float]  # of the training rows, on each weekday and then in each month
    kind: str = "calendar"

    @classmethod
    def fit(cls, name: str, amounts: Amounts, cycles: tuple[str, ...], rows: Indices) -> Calendar:
        days = amounts.values[rows]
        known = days[~np.isnan(days)]
        counts = [np.bincount(CYCLES[cycle].of(known), minlength=len(CYCLES[cycle].names)) for cycle in cycles]
        shares = (np.concatenate([[], *counts]) / len(days)).tolist()
        return cls(name, amounts.notation, len(amounts.strays) > 0, 1 - len(known) / len(days), list(cycles), shares)

    @classmethod
    def restore(cls, data: dict[str, Any]) -> Calendar:
        calendar = replace(cls(**data), notation=Notation.restore(data["notation"], "date"))
        sound = (
            type(calendar.name) is str
            and type(calendar.has_strays) is bool
            and all(type(share) is float and 0 <= share <= 1 for share in [calendar.blank_share, *calendar.shares])
            and len(calendar.shares) == len(calendar._levels)
        )
        if not sound:
            raise ValueError(f"the figures of the column {calendar.name!r} do not agree")
        return calendar

    def state(self) -> dict[str, Any]:
        return asdict(self)

    @property
    def _levels(self) -> list[str]:
        return [name for cycle in self.cycles for name in CYCLES[cycle].names]

    @property
    def _starts(self) -> list[int]:
        return [self._levels.index(CYCLES[cycle].names[0]) for cycle in self.cycles]

    @property
    def width(self) -> int:
        return len(self.shares)

    @property
    def average(self) -> Floats:
        return np.array(self.shares)

    def entries(self, days: Floats) -> list[tuple[Any, Any]]:
        places = (CYCLES[cycle].of(np.nan_to_num(days)) for cycle in self.cycles)
        return [(start + place, ~np.isnan(days)) for start, place in zip(self._starts, places, strict=True)]

    def centres(self, coef: Floats) -> list[tuple[slice, Floats]]:
        """For each cycle, its features and their mean weight."""
        parts = map(slice, self._starts, [*self._starts[1:], None])
        return [(part, self.average[part] @ coef[part]) for part in parts if not self.blank_share]

    def by_cycle(self, coef: Floats) -> dict[str, Floats]:
        return dict(zip(self.cycles, np.split(coef, self._starts[1:]), strict=True))

    def unfamiliar(self, days: Floats) -> Mask:
        return np.isnan(days) & (self.blank_share == 0 and self.width > 0)

    def shown(self, days: float) -> str:
        if np.isnan(days):
            return "blank"
        names = [CYCLES[cycle].names[CYCLES[cycle].of(np.array(days))] for cycle in self.cycles]
        return f"{date_text(days)} ({', '.join(names) or 'not used'})"

    def changes(self, coef: Floats) -> tuple[float, dict[str, Floats]]:
        spread = np.sqrt(self.average @ (coef**2).sum(axis=1))
        return float(spread), {
            name: weight for name, weight, share in zip(self._levels, coef, self.shares, strict=True) if share
        }

    def add_to_graph(self, graph: Graph, name: str) -> InGraph:
        op = graph.op
        x = graph.input(name, np.float64, ["items"])
        blank = op("IsNaN", x)
        day = graph.cast(op("Floor", op("Where", blank, np.float64(0), x)), np.int64)
        filled = op("Where", blank, 0.0, 1.0)
        tables = [start + CYCLES[cycle].table for start, cycle in zip(self._starts, self.cycles, strict=True)]
        entries = [(op("Gather", table, op("Mod", day, len(table))), filled) for table in tables]
        return InGraph(entries, op("And", blank, np.bool_(self.unfamiliar(np.array(np.nan)))))

    def edge_cases(self) -> NDArray[np.float64]:
        return np.r_[np.arange(-400, 25_000, 211.25), np.nan]
