"""The sum behind one prediction."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from pixlogit.encoders.base import View
from pixlogit.support.arrays import Floats


class Line(NamedTuple):
    name: str
    shown: str
    value: float


@dataclass(frozen=True)
class Terms:
    """What each column, patch or pixel adds to the score of the average training item."""

    names: list[str]
    values: Floats
    shown: list[str] | None  # the item's own value for each term, where it has one
    view: View | None

    def largest(self, most: int) -> list[Line]:
        order = np.argsort(-np.abs(self.values), kind="stable")[:most]
        return [Line(self.names[at], self.shown[at] if self.shown else "", float(self.values[at])) for at in order]

    def lines(self, most: int) -> list[Line]:
        """The largest terms, and the rest as one, so that the lines still add up."""
        lines, others = self.largest(most), len(self.names) - most
        rest = float(self.values.sum()) - sum(line.value for line in lines)
        return [*lines, Line(f"the other {others:,} terms", "", rest)] if others > 0 else lines


@dataclass(frozen=True)
class Trace:
    """intercept + the sum of the terms = score. The intercept is the score of the average training item."""

    item: str
    terms: Terms
    intercept: float
    score: float
    probability: float
    threshold: float
    label: str
    positive: str
    negative: str
    unfamiliar: bool

    def to_json(self) -> dict[str, Any]:
        terms = self.terms
        listed = [{"name": n, "value": v} for n, v in zip(terms.names, terms.values.tolist(), strict=True)]
        for term, shown in zip(listed, terms.shown or [], strict=False):
            term["input"] = shown
        return vars(self) | {"terms": listed}
