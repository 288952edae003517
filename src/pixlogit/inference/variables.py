"""What a formula takes from a table, and what it makes of that."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Variable:
    """A column, or a function of columns."""

    name: str
    values: np.ndarray  # NaN for a blank; for a category, an index into `levels`. A spline has several columns
    levels: tuple[str, ...] = ()
    reference: int | None = None  # the level that the user asked to compare with
    code: str = ""  # of a variable in a term, with placeholders


Source = Callable[[str, bool], Variable]  # of a column, and whether it is wanted as a category


@dataclass(frozen=True)
class Columns:
    """What a formula can name."""

    names: list[str]
    usable: list[str]  # what `.` stands for
    row_names: Sequence[str]
    find: Callable[[str], str]  # the column that a user means by a name; raises PixlogitError if there is none
    variable: Source
