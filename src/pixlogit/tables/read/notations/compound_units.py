"""Feet with inches, and pounds with ounces."""

import polars as pl

# The smaller unit, how many of it make the larger, and how the two are written together.
_COMPOUNDS = (
    ("in", 12, r"""^([0-9])(?:['’′]$| ?(?:['’′]|ft\.?) ?([0-9]{1,2}(?:\.[0-9]+)?) ?(?:["”]|['’′]{2}|in\.?)?$)"""),
    ("oz", 16, r"^([0-9]+) ?lbs?\.?,? ?([0-9]{1,2}(?:\.[0-9]+)?) ?oz\.?$"),
)


def in_the_smaller_unit(text: pl.Series) -> pl.Series:
    """`5'11"` becomes `71 in`."""
    for unit, ratio, pattern in _COMPOUNDS:
        if text.str.contains(pattern).any():
            large = text.str.extract(pattern, 1).cast(pl.Float64)
            small = text.str.extract(pattern, 2).cast(pl.Float64).fill_null(0)
            total = (ratio * large + small).cast(pl.String).str.strip_suffix(".0")
            text = (total + f" {unit}").fill_null(text)
    return text
