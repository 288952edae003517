"""The sum behind one prediction."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import numpy as np
from PIL.Image import Image

from pixlogit.core.classes import spoken
from pixlogit.support import notebook
from pixlogit.support.arrays import Floats
from pixlogit.support.pictures import data_url


class Spot(NamedTuple):
    """In the photo's own pixels, from its top left corner, when it is upright."""

    x: int
    y: int


class View(Protocol):
    """The picture behind terms that form a grid."""

    @property
    def photo(self) -> Image:
        """Upright and in its true shape."""

    @property
    def seen(self) -> Image:
        """After cropping and resizing."""

    @property
    def description(self) -> str:
        """Of the features that were taken from it."""

    def heat_map(self, terms: Floats, side: int, outline: tuple[int, int, int, int] | None) -> Image: ...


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
    outline: tuple[int, int, int, int] | None = None  # of a spot: left, top, right and bottom, in patches
    words: dict[str, list[tuple[str, float]]] = field(default_factory=dict)  # of each text, those that weigh most

    def heat_map(self, side: int) -> Image:
        assert self.view is not None
        return self.view.heat_map(self.values, side, self.outline)

    def largest(self, most: int) -> list[Line]:
        order = np.argsort(-np.abs(self.values), kind="stable")[:most]
        return [Line(self.names[index], self._shown(index), float(self.values[index])) for index in order]

    def _shown(self, index: int) -> str:
        if words := self.words.get(self.names[index]):
            return ", ".join(f"“{word}” {value:+.2f}" for word, value in words[:4])
        return self.shown[index] if self.shown else ""

    def to_json(self) -> list[dict[str, Any]]:
        listed = []
        for index, name in enumerate(self.names):
            term: dict[str, Any] = {"name": name, "value": float(self.values[index])}
            if self.shown:
                term["input"] = self.shown[index]
            if name in self.words:
                term["words"] = [{"word": word, "value": value} for word, value in self.words[name]]
            listed.append(term)
        return listed

    def lines(self, most: int) -> list[Line]:
        """The largest terms, and the rest as one, so that the lines still add up."""
        if self.view:  # most patches have no part in an anomaly score
            most = min(most, int(np.count_nonzero(self.values)) or 1)
        lines = self.largest(most)
        others = len(self.names) - most
        rest = float(self.values.sum()) - sum(line.value for line in lines)
        return [*lines, Line(f"the other {others:,} terms", "", rest)] if others > 0 else lines


@dataclass(frozen=True, repr=False)
class Trace:
    """intercept + the sum of the terms = score, which is the log-odds of `positive` against `negative`.

    With more than two classes, those are the label and the runner-up. The intercept is the score of the average
    training item. A model of good parts alone has no probability, and its score is the anomaly score.
    """

    item: str
    terms: Terms
    intercept: float
    score: float
    probability: float | None  # of `positive`
    probabilities: dict[str, float]
    threshold: float | None
    label: str
    positive: str
    negative: str
    unfamiliar: bool
    target: str | None = None  # the column that held the labels
    spot: Spot | None = None
    anomaly_score: float | None = None  # of a model that knows a good class
    p_value: float | None = None
    is_unlike_good_parts: bool = False  # it would pass, were it not for one of its patches

    def spoken(self, name: str) -> str:
        return spoken(name, self.target)

    def to_json(self) -> dict[str, Any]:
        absent = ("anomaly_score", "p_value", "is_unlike_good_parts") if self.p_value is None else ()
        return {name: value for name, value in vars(self).items() if name not in absent} | {
            "terms": self.terms.to_json()
        }

    def rows(self) -> list[list[str]]:
        """The sum, line by line."""
        terms = self.terms
        baseline = "a typical good part" if self.probability is None else "the average training item"
        rows = [[f"Intercept ({baseline})", "", f"{self.intercept:+.4f}"]]
        rows += [[f"  {line.name}", line.shown, f"{line.value:+.4f}"] for line in terms.lines(8 if terms.view else 15)]
        if self.probability is None:
            rows += [["Anomaly score", "", f"{self.score:.4f}"], ["Threshold", "", f"{self.threshold:.4f}"]]
        elif self.threshold is None:
            rows.append(
                [
                    f"Log-odds of {self.spoken(self.positive)} against {self.spoken(self.negative)}",
                    "",
                    f"{self.score:+.4f}",
                ]
            )
            rows += [
                [f"Probability of {self.spoken(name)}", "", f"{self.probabilities[name]:.4f}"]
                for name in (self.positive, self.negative)
            ]
        else:
            rows += [
                ["Score, in log-odds", "", f"{self.score:+.4f}"],
                [f"Probability of {self.spoken(self.positive)}", "", f"{self.probability:.4f}"],
                ["Threshold", "", f"{self.threshold:.4f}"],
            ]
        if self.probability is not None and self.anomaly_score is not None:
            rows.append(["Anomaly score, where a typical good part has 1", "", f"{self.anomaly_score:.4f}"])
        if self.p_value is not None:
            rows.append(["Share of good parts that look at least this odd", "", f"{self.p_value:.4f}"])
        return rows

    @property
    def unit(self) -> str:
        """Of its terms."""
        return "anomaly score" if self.probability is None else "log-odds"

    @property
    def decision(self) -> str:
        doubt = ", but that spot is unlike the good parts, so review it" if self.is_unlike_good_parts else ""
        doubt = ", but this item is unlike anything seen in training" if self.unfamiliar else doubt
        where = (
            f" (the most telling spot is at x = {self.spot.x}, y = {self.spot.y})"
            if self.spot and self.terms.outline
            else ""
        )
        return f"Decision: {self.label}{where}{doubt}"

    def __repr__(self) -> str:
        return f"<pixlogit trace of {self.item!r}: {self.label!r}, with {len(self.terms.names):,} terms>"

    def _repr_html_(self) -> str:
        texts = [f"{self.item}. {self.decision}."]
        pictures = ""
        if view := self.terms.view:
            texts.append(
                f"Orange is toward {self.spoken(self.positive)}, and blue toward {self.spoken(self.negative)}."
            )
            images = view.photo, self.terms.heat_map(320)
            pictures = " ".join(f'<img src="{data_url(image, 320)}" style="display: inline">' for image in images)
        return notebook.paragraphs(texts) + pictures + notebook.table(self.rows(), left=2)
