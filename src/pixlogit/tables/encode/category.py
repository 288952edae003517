"""A column of levels: a feature of 0 or 1 for each level of the training rows, blank among them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from pixlogit.core.drift import DriftStatistic
from pixlogit.core.yes_no import SPELLINGS, are_yes_and_no, truth
from pixlogit.support.arrays import Floats, Mask
from pixlogit.tables.read.column import Column
from pixlogit.tables.read.levels import Levels
from pixlogit.tables.read.limits import MAX_LEVELS
from pixlogit.tables.read.missing import MISSING, missing_among
from pixlogit.tables.read.numbers import number_text
from pixlogit.tables.read.spelling import cased_keys, level_keys

if TYPE_CHECKING:
    from pixlogit.core.onnx_graph import Graph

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


def share_statistic(column: str, what: str, rows: Mask) -> DriftStatistic:
    def change(reference: float, now: float) -> str:
        return f"'{column}' is {what} in {now:.0%} of the rows, against {reference:.0%} in training"

    return DriftStatistic(column, rows.astype(float), 0.1, change)


def presence(column: Column) -> Levels:
    """Only whether each cell is filled in. That is all there is to learn from a number that few rows have."""
    return Levels(np.minimum(column.keys.codes, 0), [_FILLED])


def loose_keys(keys: pl.Series) -> pl.Series:
    """A code is the same after another program has read it as a number: `01`, `1` and `1.0`."""
    values = keys.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    short = (values.abs() < 1e15).fill_null(False)
    texts = [repr(value + 0.0) for value in values.filter(short)]
    return keys.clone().scatter(short.arg_true(), texts) if texts else keys


def _as_a_spreadsheet_holds(level: str) -> list[str]:
    """It turns `50%` into 0.5, and `$1,000` into 1000."""
    found = re.fullmatch(r"([$€£]?)(\d{1,3}(?:,\d{3})+|\d{1,15}(?:\.\d+)?)( ?%)?", level)
    if not found or not (found[1] or found[3] or "," in level):
        return []
    number = number_text(float(found[2].replace(",", "") + ("e-2" if found[3] else "")))
    return [number, number.replace(".", ",") if "." in number else f"{number}.0"]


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
    variants: list[str] = field(default_factory=list)  # odd spellings of the levels that training met, for the exports

    @classmethod
    def fit(cls, name: str, kind: str, names: list[str], codes: NDArray[np.int32]) -> Category:
        counts = np.bincount(codes + 1, minlength=len(names) + 1)
        names = ["", *names]
        return cls(name, [names[code] for code in np.flatnonzero(counts)], counts[counts > 0].tolist(), kind)

    def with_variants(self, cells: Iterable[str]) -> Category:
        odd = sorted({cell for cell in cells if cell.lower() not in self._lower_case_levels})
        variants = [cell for cell, place in zip(odd, self.lookup(odd), strict=False) if place >= 0]
        return replace(self, variants=[cell for cell in variants if cell.lower() not in self._synonyms])

    @cached_property
    def _lower_case_levels(self) -> set[str]:
        return {level.lower() for level in self.levels}

    @classmethod
    def restore(cls, data: dict[str, Any]) -> Category:
        category = cls(**data)
        levels = category.levels
        counts = category.counts
        sound = (
            type(category.name) is str
            and type(levels) is type(counts) is type(category.variants) is list
            and 0 < len(levels) == len(counts) <= MAX_LEVELS + 1
            and all(type(level) is str for level in [*levels, *category.variants])
            and all(type(count) is int and 0 < count < 2**40 for count in counts)
        )
        if not sound or len({level.encode() for level in levels}) < len(levels):
            raise ValueError(f"the levels of the column {category.name!r} do not agree")
        return category

    def state(self) -> dict[str, Any]:
        return {one.name: getattr(self, one.name) for one in fields(self)}

    @property
    def width(self) -> int:
        return len(self.levels)

    @cached_property
    def average(self) -> Floats:
        return np.array(self.counts) / sum(self.counts)

    @property
    def blank_share(self) -> float:
        return float(self.average[0]) if self.levels[0] == "" else 0.0

    @property
    def has_cased_levels(self) -> bool:
        """Some differ in their capitals alone, as `AA` and `Aa` do."""
        return len(self._lower_case_levels) < self.width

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
        is_blank = level_keys(pl.Series(spelled.names, dtype=pl.String)).is_in(self._missing)
        if_unknown = ["" if blank else name for name, blank in zip(spelled.names, is_blank, strict=True)]
        places = self.lookup(spelled.names)
        names = [self.levels[place] if place >= 0 else name for name, place in zip(if_unknown, places, strict=False)]
        codes = {name: code for code, name in enumerate(dict.fromkeys(["", *names]), -1)}
        return Levels(np.array([*map(codes.get, names), -1], np.int32)[spelled.codes], list(codes)[1:])

    def lookup(self, names: list[str]) -> Places:
        """The place of each name, and last that of a blank, which a code of -1 therefore finds."""
        places = np.array([self._places.get(name, -1) for name in [*names, ""]], np.int32)
        unknown = np.flatnonzero(places[:-1] < 0)
        if len(unknown):
            places[unknown] = self._respelled([names[index] for index in unknown])
        return places

    @cached_property
    def _missing(self) -> list[str]:
        return missing_among([level for level in self.levels if level])

    @cached_property
    def _synonyms(self) -> dict[str, int]:
        """Other things that a program or a person writes for a level, in lower case."""
        places = {truth(level): place for place, level in enumerate(self.levels)}
        words = [level for level in self.levels if level]
        if len(words) == 1 and self.blank_share and False not in places:  # a tick box
            places = {False: 0, True: 1}
        # Beside a third answer, 0 and 1 are more likely the codes of a survey.
        answers = [word for word in SPELLINGS if len(words) == 1 or are_yes_and_no(words) or not word[0].isdigit()]
        synonyms = {word: places[SPELLINGS[word]] for word in answers} if places.keys() >= {True, False} else {}
        for place, level in enumerate(self.levels):
            synonyms |= dict.fromkeys(_as_a_spreadsheet_holds(level), place)
        return synonyms | dict.fromkeys(self._missing, self._places.get("", -1))

    def _respelled(self, names: list[str]) -> list[int]:
        cased, folded, loose = self._places_by_key
        places = []
        for cased_key, key, loose_key in zip(*_ever_looser_keys(names), strict=True):
            ungrouped = key[:-4] + key[-3:] if re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", key) else None
            found = cased.get(cased_key), folded.get(key), loose.get(loose_key), cased.get(ungrouped)  # type: ignore[arg-type]
            places.append(next((place for place in found if place is not None), self._synonyms.get(key, -1)))
        return places

    def entries(self, places: Places) -> list[tuple[Any, Any]]:
        return [(np.maximum(places, 0), places >= 0)]

    def centres(self, coef: Floats) -> list[tuple[slice, Floats]]:
        """Every training row has one level, so the mean weight might as well be in the intercept."""
        return [(slice(None), self.average @ coef)]

    def drift_statistics(self, places: Places) -> Iterator[DriftStatistic]:
        common = [
            index for index in np.argsort(-self.average, kind="stable")[:_LEVELS_WATCHED] if self.average[index] >= 0.02
        ]
        for index in common:
            yield share_statistic(
                self.name, f"'{self.levels[index]}'" if self.levels[index] else "blank", places == index
            )
        yield share_statistic(self.name, "a rare or new value", ~np.isin(places, common))

    def unfamiliar(self, places: Places) -> Mask:
        return places < 0

    def changes(self, coef: Floats) -> tuple[float, dict[str, Floats]]:
        """The spread of this column's term, and how far each level moves each score from the average row's."""
        moves = coef - self.average @ coef
        variance = self.average * (moves**2).sum(axis=1)
        shown = np.argsort(-variance, kind="stable")
        return float(np.sqrt(variance.sum())), {self.levels[index] or "blank": moves[index] for index in shown}

    def spellings(self) -> dict[str, int]:
        """For an export, which cannot compare as we do: the usual ways to write a cell, and the place of each."""
        numbers = [number_text(float(level)) for level in self.levels if re.fullmatch(r"\d{1,15}(\.\d+)?", level)]
        with_decimals = [f"{number}.{'0' * zeros}" for number in numbers if number.isdigit() for zeros in (1, 2)]
        midnights = [f"{level} 00:00:00" for level in self.levels if re.fullmatch(r"\d{4}-\d\d-\d\d", level)]
        words = [*self.levels, *self.variants, *numbers, *with_decimals, *midnights, *self._synonyms, "NaN", "NaT"]
        cased = sorted({one for word in words for one in (word, word.lower(), word.upper(), word.title())})
        if self.kind == "presence":
            return {one: self._places.get("", -1) for one in cased if one.lower() in MISSING}
        return {one: place for one, place in zip(cased, self.lookup(cased).tolist(), strict=False) if place >= 0}

    @property
    def place_of_others(self) -> int:
        return int(self.lookup([_FILLED])[0]) if self.kind == "presence" else -1

    def add_to_graph(self, graph: Graph, name: str) -> InGraph:
        """ONNX cannot trim text either."""
        padded = {form: place for level, place in self._places.items() for form in (f" {level}", f"{level} ")}
        spellings = dict(sorted((padded | self.spellings()).items()))
        place = graph.op(
            "LabelEncoder",
            graph.input(name, object, ["items"]),
            domain="ai.onnx.ml",
            keys_strings=list(spellings),
            values_int64s=list(spellings.values()),
            default_int64=self.place_of_others,
        )
        unseen = graph.op("Less", place, 0)
        return InGraph([(graph.op("Where", unseen, 0, place), graph.op("Where", unseen, 0.0, 1.0))], unseen, place)

    def edge_cases(self) -> NDArray[np.object_]:
        levels = self.levels[:: self.width // 100 + 1]
        capitals = [level.upper() for level in levels[:3]]
        return np.array([*levels * (12 // len(levels) + 1), *capitals, "", UNSEEN], dtype=object)
