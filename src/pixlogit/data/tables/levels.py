"""A column as the levels of a category: which spellings are one level, and which are blanks."""

import re
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from pixlogit.data.letter_case import one_thing
from pixlogit.data.tables.spelling import BLANKS, cased_keys, tidy

_REGIONS = {"eu", "emea", "apac", "latam", "europe", "asia", "africa", "oceania"}
_CAPITAL_WORDS = {"YES", "NO", "TRUE", "FALSE", "POS", "NEG", "OK", "PASS", "FAIL", "MALE", "LOW", "MID", "HIGH"}
_CHOICES = r"^[0-9]{1,2}(, ?[0-9]{1,2})*$"


@dataclass(frozen=True)
class Levels:
    codes: NDArray[np.int32]  # an index into `names`, or -1 for a blank
    names: list[str]


def _coded(cells: pl.Series, spellings: pl.DataFrame) -> Levels:
    """One level for each `key`, in their order, and named by its most common spelling."""
    spellings = spellings.with_columns(
        pl.col("count").sum().over("name"), code=pl.col("key").rank("dense").cast(pl.Int32) - 1
    ).sort("code", "count", "name", descending=[False, True, False])
    codes = cells.replace_strict(spellings["cell"], spellings["code"], default=-1, return_dtype=pl.Int32)
    return Levels(
        codes.fill_null(-1).to_numpy(), spellings.filter(pl.col("code").is_first_distinct())["name"].to_list()
    )


def _spellings(cells: pl.Series) -> pl.DataFrame:
    counted = cells.rename("cell").drop_nulls().value_counts()
    cased = cased_keys(counted["cell"])
    return counted.with_columns(name=tidy(counted["cell"]), cased=cased, key=cased.str.to_lowercase())


def as_spelled(cells: pl.Series) -> Levels:
    """Every spelling is a level of its own, so that no cell has a say in what another means."""
    return _coded(cells, _spellings(cells).filter(pl.col("name") != "").with_columns(key="name"))


def as_keys(cells: pl.Series) -> Levels:
    """For IDs, where it is safer to join than to part: the case makes no difference. `01` and `1` differ."""
    return _coded(cells, _spellings(cells).filter(~pl.col("key").is_in(BLANKS)))


def as_declared(cells: pl.Series) -> Levels:
    """The levels of an Enum that occur, in its order."""
    spellings = _spellings(cells.cast(pl.String)).filter(pl.col("name") != "")
    place = pl.col("cell").cast(cells.dtype).to_physical()
    return _coded(cells.cast(pl.String), spellings.with_columns(key=place.min().over("name")))


def as_words(cells: pl.Series) -> Levels:
    """Spellings are one level only where they are evidently one thing."""
    spellings = _spellings(cells)
    blank = pl.col("key").is_in(BLANKS)
    if (spellings["key"] == "na").any():
        blank &= ~pl.col("cased").is_in(_no_blanks(spellings.filter(~blank)["cased"].unique().head(1000).to_list()))
    spellings = spellings.filter(~blank)
    in_several = (
        spellings.filter(pl.col("cased").n_unique().over("key") > 1).group_by("key").agg(pl.col("cased").unique())
    )
    keys = set(spellings["key"].unique().head(100))
    parted = [key for key, cased in in_several.rows() if not one_thing(cased, keys)]
    own_key = pl.when(pl.col("key").is_in(parted)).then(pl.col("key") + "\0" + pl.col("cased")).otherwise("key")
    return _coded(cells, spellings.with_columns(key=own_key))


def _no_blanks(others: list[str]) -> list[str]:
    """`NA` beside `EU` is North America, beside `ZA` Namibia, and `Na` beside `Mg` is sodium."""

    def most(shape: str) -> bool:
        return 2 * sum(bool(re.fullmatch(shape, name)) for name in others) >= max(len(others), 1)

    codes = most("[A-Z]{2,5}") and not _CAPITAL_WORDS & {*others} - ({"NO"} if "YES" not in others else set())
    if codes or _REGIONS & {name.lower() for name in others}:
        return ["NA"]
    return ["Na"] if most("[A-Z][a-z]") and "No" not in others else []


def lists_choices(cells: pl.Series, beside_points: bool) -> bool:
    """Whether `1,3` means the first and the third box, ticked. `beside_points`: other columns have decimal points."""
    distinct = cells.drop_nulls().str.strip_chars().unique()
    fitting = distinct.filter(distinct.str.contains(_CHOICES))
    lists = [[choice.strip() for choice in cell.split(",")] for cell in fitting.head(2000) if "," in cell]
    if not lists or len(fitting) < 0.8 * len(distinct):
        return False
    if any(len(choices) > 2 for choices in lists):
        return True
    pairs = [(int(first), int(second)) for first, second in lists]
    if any(first == second or str(second) != written[1] for (first, second), written in zip(pairs, lists, strict=True)):
        return False
    if len({second for _, second in pairs}) == 1 and pairs[0][1] in (0, 5):  # half steps
        return False
    boxes = {box for pair in pairs for box in pair} | {int(cell) for cell in fitting if "," not in cell}
    in_order = all(0 < first < second for first, second in pairs) and len(boxes) == max(boxes)
    return in_order or (beside_points and max(boxes) <= 2 * len(boxes) <= 60)
