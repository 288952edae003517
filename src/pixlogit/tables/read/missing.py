"""The one rule for "missing". Features, labels, prediction and the exports all go by it."""

import re
from collections.abc import Collection
from string import ascii_lowercase

import polars as pl

from pixlogit.core.yes_no import are_yes_and_no
from pixlogit.tables.read.spelling import level_keys

_FROM_PROGRAMS = ["", "na", "n/a", "n.a", "nan", "nat", "null", "?", "<na>", "\\n", "(blank)"]
_FROM_STATISTICS_PACKAGES = [".", "..", "._", *(f".{letter}" for letter in ascii_lowercase)]
_SPREADSHEET_ERRORS = """
#n/a #div/0! #value! #ref! #name? #num! #null! #spill! #calc! #field! #blocked! #connect! #unknown! #busy! #getting_data
"""
MISSING = [*_FROM_PROGRAMS, *_FROM_STATISTICS_PACKAGES, *_SPREADSHEET_ERRORS.split()]
# Among words these are levels like any other: "none" against "mild", "-" against "+".
_PLACEHOLDERS = ["missing", "-", "--", "—"]
MISSING_AMONG_AMOUNTS = [*MISSING, *_PLACEHOLDERS, "none"]
_REGIONS = {"eu", "emea", "apac", "latam", "europe", "asia", "africa", "oceania"}


def is_missing(cells: pl.Series, among_amounts: bool = False) -> pl.Series:
    return level_keys(cells).is_in(MISSING_AMONG_AMOUNTS if among_amounts else MISSING)


def missing_among(levels: Collection[str]) -> list[str]:
    """The marks that mean "missing" in a column whose other cells are these."""
    if are_yes_and_no(levels):
        return MISSING_AMONG_AMOUNTS
    if len(levels) > 1 and all(map(str.isdecimal, levels)):
        return [*MISSING, *_PLACEHOLDERS]  # "none" may be the grade below 1
    return MISSING


def na_as_a_level(levels: Collection[str]) -> list[str]:
    """`NA` beside `EU` is North America, beside `ZA` Namibia, and `Na` beside `Mg` is sodium."""

    def mostly(shape: str) -> bool:
        fitting = sum(bool(re.fullmatch(shape, level)) for level in levels)
        return 2 * fitting >= max(len(levels), 1) and not are_yes_and_no(levels)

    if mostly("[A-Z]{2}") or _REGIONS & {level.lower() for level in levels}:
        return ["NA"]
    return ["Na"] if mostly("[A-Z][a-z]") and "No" not in levels else []
