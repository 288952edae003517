"""The notations that are read. Each rewrites the cells that it knows as plain digits, and leaves the others alone."""

from collections.abc import Callable

import polars as pl

from pixlogit.tables.read.notations import compound_units, typography

# They get a column's distinct cells in lower case, one after another.
NOTATIONS: list[Callable[[pl.Series], pl.Series]] = [
    typography.minus_signs,
    typography.spaced_thousands,
    typography.round_prices,
    typography.abbreviations,
    typography.powers_of_ten,
    compound_units.in_the_smaller_unit,
]
