"""A column of levels: a feature of 0 or 1 for each level of the training rows, blank among them."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from pixlogit.data.tables.column import Column
from pixlogit.data.tables.levels import Levels
from pixlogit.data.tables.limits import MOST_LEVELS
from pixlogit.data.tables.spelling import BLANKS, cased_keys, level_keys
from pixlogit.encoders.base import Trait
from pixlogit.support.arrays import Floats, Mask

if TYPE_CHECKING:
    from pixlogit.encoders.graph import Graph

Places = NDArray[np.int32]  # each row's level among the model's, or -1 for one that it has not seen

UNSEEN = "nev€r seen"  # a level that no model has, to try exports with
_LEVELS_WATCHED = 10
_FILLED = "filled in"


class InGraph(NamedTuple):
    """A column, as the names of values in an ONNX graph."""

    entries: list[tuple[str, str]]
    unfamiliar: str
    values: str = ""  # for a pair: its measurements, or its places among the levels
    known: str = ""


def share_trait(column: str, what: str, rows: Mask) -> Trait:
    def change(usual: float, now: float) -> str:
        return f"'{column}' is {what} in {now:.0%} of the rows, against {usual:.0%} in training"

    return Trait(column, rows.astype(float), 0.1, change)


def presence(column: Column) -> Levels:
    """Only whether each cell is filled in. That is all there is to learn from a number that few rows have."""
    return Levels(np.minimum(column.keys.codes, 0), [_FILLED])


def loose_keys(keys: pl.Series) -> pl.Series:
    """A code is the same after another program has read it as a number: `01`, `1` and `1.0`."""
    values = keys.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    short = (values.abs() < 1e15).fill_null(False)
    texts = [repr(value + 0.0) for value in values.filter(short)]
    return keys.clone().scatter(short.arg_true(), texts) if texts else keys


def _ever_looser_keys(names: list[str]) -> tuple[pl.Series, pl.Series, pl.Series]:
    cased = cased_keys(pl.Series(names, dtype=pl.String))
    folded = cased.str.to_lowercase()
    return cased, folded, loose_keys(folded.str.replace(r"(\d)[ t]00:00:00(\.0+)?$", "${1}"))


@dataclass(frozen=True)
class Category:
    name: str
    levels: list[str]  # "" stands for blank
    counts: list[int]  # of training rows
    kind: str = "category"  # or "presence"

    @classmethod
    def fit(cls, name: str, kind: str, names: list[str], codes: NDArray[np.int32]) -> Category:
        counts = np.bincount(codes + 1, minlength=len(names) + 1)
        names = ["", *names]
        return cls(name, [names[code] for code in np.flatnonzero(counts)], counts[counts > 0].tolist(), kind)

    @classmethod
    def restore(cls, data: dict[str, Any]) -> Category:
        category = cls(**data)
        levels, counts = category.levels, category.counts
        sound = (
            type(category.name) is str
            and type(levels) is type(counts) is list
            and 0 < len(levels) == len(counts) <= MOST_LEVELS + 1
            and all(type(level) is str for level in levels)
            and all(type(count) is int and 0 < count < 2**40 for count in counts)
        )
        if not sound or len({level.encode() for level in levels}) < len(levels):
            raise ValueError(f"the levels of the column {category.name!r} do not agree")
        return category

    def state(self) -> dict[str, Any]:
        return {"name": self.name, "kind": self.kind, "levels": self.levels, "counts": self.counts}

    @property
    def width(self) -> int:
        return len(self.levels)

    @cached_property
    def average(self) -> Floats:
        return np.array(self.counts) / sum(self.counts)

    @property
    def blank_share(self) -> float:
        return float(self.average[0]) if self.levels[0] == "" else 0.0

    @cached_property
    def _places(self) -> dict[str, int]:
        return {level: place for place, level in enumerate(self.levels)}

    @cached_property
    def _places_by_key(self) -> list[dict[str, int]]:
        """For each way of comparing names, the keys that only one level has."""
        return [
            dict(zip(keys.filter(keys.is_unique()), keys.is_unique().arg_true(), strict=True))
            for keys in _ever_looser_keys(self.levels)
        ]

    def read(self, column: Column) -> Levels:
        """Each cell under the name of the level that it is, whatever the other cells hold."""
        if self.kind == "presence":
            return presence(column)
        spelled = column.spellings
        is_blank = level_keys(pl.Series(spelled.names, dtype=pl.String)).is_in(BLANKS)
        found = zip(spelled.names, self.lookup(spelled.names), is_blank, strict=False)
        names = [self.levels[place] if place >= 0 else "" if blank else name for name, place, blank in found]
        codes = {name: code for code, name in enumerate(dict.fromkeys(["", *names]), -1)}
        return Levels(np.array([*map(codes.get, names), -1], np.int32)[spelled.codes], list(codes)[1:])

    def lookup(self, names: list[str]) -> Places:
        """The place of each name, and last that of a blank, which a code of -1 therefore finds."""
        places = np.array([self._places.get(name, -1) for name in [*names, ""]], np.int32)
        unknown = np.flatnonzero(places[:-1] < 0)
        if len(unknown):
            places[unknown] = self._respelled([names[index] for index in unknown])
        return places

    def _respelled(self, names: list[str]) -> list[int]:
        cased, folded, loose = self._places_by_key
        blank = self._places.get("", -1)
        places = []
        for cased_key, key, loose_key in zip(*_ever_looser_keys(names), strict=True):
            otherwise = blank if key in BLANKS else loose.get(loose_key, -1)
            if otherwise < 0 and re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", key):  # the mark set off thousands
                otherwise = cased.get(key[:-4] + key[-3:], -1)
            places.append(cased.get(cased_key, folded.get(key, otherwise)))
        return places

    def entries(self, places: Places) -> list[tuple[Any, Any]]:
        return [(np.maximum(places, 0), places >= 0)]

    def centres(self, coef: Floats) -> list[tuple[slice, Floats]]:
        """Every training row has one level, so the mean weight might as well be in the intercept."""
        return [(slice(None), self.average @ coef)]

    def traits(self, places: Places) -> Iterator[Trait]:
        common = [at for at in np.argsort(-self.average, kind="stable")[:_LEVELS_WATCHED] if self.average[at] >= 0.02]
        for at in common:
            yield share_trait(self.name, f"'{self.levels[at]}'" if self.levels[at] else "blank", places == at)
        yield share_trait(self.name, "a rare or new value", ~np.isin(places, common))

    def unfamiliar(self, places: Places) -> Mask:
        return places < 0

    def changes(self, coef: Floats) -> tuple[float, dict[str, Floats]]:
        """The spread of this column's term, and how far each level moves each score from the average row's."""
        moves = coef - self.average @ coef
        variance = self.average * (moves**2).sum(axis=1)
        shown = np.argsort(-variance, kind="stable")
        return float(np.sqrt(variance.sum())), {self.levels[at] or "blank": moves[at] for at in shown}

    def spellings(self) -> list[str]:
        """For an export, which cannot fold case as we do: the usual ways to write the levels, and a blank."""
        cased = {
            spelling
            for level in [*self.levels, *BLANKS, "NaN", "NaT"]
            for spelling in (level, level.lower(), level.upper(), level.title())
        }
        return sorted(cased | {f"{level}.0" for level in self.levels if level.isdigit()})

    @property
    def place_of_others(self) -> int:
        return int(self.lookup([_FILLED])[0]) if self.kind == "presence" else -1

    def add_to_graph(self, graph: Graph, name: str) -> InGraph:
        """ONNX cannot trim text either."""
        spellings = sorted(
            {*self.spellings(), *(f" {level}" for level in self.levels), *(f"{level} " for level in self.levels)}
        )
        place = graph.op(
            "LabelEncoder",
            graph.input(name, object, ["items"]),
            domain="ai.onnx.ml",
            keys_strings=spellings,
            values_int64s=self.lookup(spellings)[:-1].tolist(),
            default_int64=self.place_of_others,
        )
        unseen = graph.op("Less", place, 0)
        return InGraph([(graph.op("Where", unseen, 0, place), graph.op("Where", unseen, 0.0, 1.0))], unseen, place)

    def awkward(self) -> NDArray[np.object_]:
        levels = self.levels[:: self.width // 100 + 1]
        capitals = [level.upper() for level in levels[:3]]
        return np.array([*levels * (12 // len(levels) + 1), *capitals, "", UNSEEN], dtype=object)
