"""A column as the levels of a category: which spellings are one level, and which are blanks."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from pixlogit.core.letter_case import one_thing
from pixlogit.core.yes_no import are_yes_and_no, truth
from pixlogit.tables.read.missing import MISSING, MISSING_AMONG_AMOUNTS, missing_among, na_as_a_level
from pixlogit.tables.read.spelling import cased_keys, factorise, tidy

_CHOICES = r"^[0-9]{1,2}(, ?[0-9]{1,2})*$"


@dataclass(frozen=True)
class Levels:
    codes: NDArray[np.int32]  # an index into `names`, or -1 for a blank
    names: list[str]

    @property
    def is_tick_box(self) -> bool:
        """One word or nothing. An empty box is a no, and is not missing."""
        return len(self.names) == 1 and bool((self.codes < 0).any())


@dataclass(frozen=True)
class Spellings:
    """The different cells of a column. A long column is hashed only once, for all the ways to group them."""

    table: pl.DataFrame  # each `cell`, with its `place`, its `count`, its tidy `name`, and its `cased` and plain `key`
    places: NDArray[np.int32]  # of each row's cell, or -1 for none

    @classmethod
    def of(cls, cells: pl.Series) -> Self:
        distinct, places = factorise(cells)
        cased = cased_keys(distinct)
        columns = {
            "cell": distinct,
            "place": np.arange(len(distinct)),
            "count": np.bincount(places + 1, minlength=len(distinct) + 1)[1:],
            "name": tidy(distinct),
            "cased": cased,
            "key": cased.str.to_lowercase(),
        }
        return cls(pl.DataFrame(columns), places)

    def levels(self, kept: pl.DataFrame) -> Levels:
        """One for each `key` among some rows of the table, in their order, and named by its most common spelling."""
        kept = kept.with_columns(
            pl.col("count").sum().over("name"), code=pl.col("key").rank("dense").cast(pl.Int32) - 1
        ).sort("code", "count", "name", descending=[False, True, False])
        codes = np.full(len(self.table) + 1, -1, np.int32)
        codes[kept["place"].to_numpy()] = kept["code"].fill_null(-1).to_numpy()
        return Levels(codes[self.places], kept.filter(pl.col("code").is_first_distinct())["name"].to_list())


def as_spelled(written: Spellings) -> Levels:
    """Every spelling is a level of its own, so that no cell has a say in what another means."""
    return written.levels(written.table.filter(pl.col("name") != "").with_columns(key="name"))


def as_keys(written: Spellings) -> Levels:
    """For IDs, where it is safer to join than to part: the case makes no difference. `01` and `1` differ."""
    return written.levels(written.table.filter(~pl.col("key").is_in(MISSING)))


def as_declared(written: Spellings, enum: pl.DataType) -> Levels:
    """The levels of an Enum that occur, in its order."""
    place = pl.col("cell").cast(enum).to_physical()
    return written.levels(written.table.filter(pl.col("name") != "").with_columns(key=place.min().over("name")))


def as_words(written: Spellings) -> Levels:
    """Spellings are one level only where they are evidently one thing."""
    spellings = written.table
    key = pl.col("key")
    others = spellings.filter(~key.is_in(MISSING_AMONG_AMOUNTS))["cased"].unique().head(1000).to_list()
    spellings = spellings.filter(~key.is_in(missing_among(others)) | pl.col("cased").is_in(na_as_a_level(others)))
    keys = set(spellings["key"].unique().head(100))
    if are_yes_and_no(keys):
        return written.levels(spellings.with_columns(key.replace_strict({word: truth(word) for word in keys})))
    in_several = spellings.filter(pl.col("cased").n_unique().over("key") > 1).group_by("key")
    parted = [word for word, cased in in_several.agg(pl.col("cased").unique()).rows() if not one_thing(cased, keys)]
    own_key = pl.when(key.is_in(parted)).then(key + "\0" + pl.col("cased")).otherwise(key)
    return written.levels(spellings.with_columns(key=own_key))


def lists_choices(cells: pl.Series, decimal: str | None) -> bool:
    """Whether `1,3` means the first and the third box, ticked. `decimal` is the mark of the rest of the table."""
    distinct = cells.drop_nulls().str.strip_chars().unique()
    fitting = distinct.filter(distinct.str.contains(_CHOICES))
    lists = [cell.split(",") for cell in fitting.head(2000) if "," in cell]
    if not lists or len(fitting) < 0.8 * len(distinct):
        return False
    if any(len(choices) > 2 or choices[1].startswith(" ") for choices in lists):
        return True
    pairs = [(int(first), int(second)) for first, second in lists]
    has_decimals = any(second.startswith("0") or first == second for first, second in lists)
    in_half_steps = {second for _, second in pairs} == {5}
    if decimal == "," or has_decimals or in_half_steps:
        return False
    boxes = {box for pair in pairs for box in pair} | {int(cell) for cell in fitting if "," not in cell}
    in_order = all(0 < first < second for first, second in pairs) and len(boxes) == max(boxes)
    return in_order or (decimal == "." and max(boxes) <= 2 * len(boxes) <= 60)
