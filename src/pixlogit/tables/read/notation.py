"""How a column writes its amounts. Training finds that out, and a model keeps it."""

from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

# The two ways to read `1,234`, `01/02/2024` and `12:30`.
CONVENTIONS = {"number": (".", ","), "date": ("dmy", "mdy"), "time": ("h:m", "m:s")}


@dataclass(frozen=True)
class Notation:
    convention: str | None = None  # None where the training table did not show one
    delimiter: str | None = None  # of the training table, since another suggests another country
    currency: str = ""  # any is accepted where training had none
    unit: str = ""  # the word that goes with the numbers
    factors: dict[str, float] = field(default_factory=dict)  # other words, such as `k`, and what they multiply by
    bounds: bool = True  # `<0.2` counts as 0.2, and not as a stray word
    seconds: bool = False  # the numbers are seconds, so a duration fits the column
    percent: bool = False  # they are written as percentages, and held as shares
    yes_no: bool = False  # they are 1 and 0, so any spelling of yes and no fits the column
    dash_is_zero: bool = True  # `$ -`, as in a spreadsheet's Accounting format
    months: bool = False  # the dates are whole months, so `Apr-23` is one
    local_time: bool = False  # a moment counts as it is written, whatever its offset from UTC
    provisional: bool = False  # the convention was learned for the whole table, so the column's own cells overrule it

    @classmethod
    def restore(cls, data: dict[str, Any], kind: str) -> "Notation":
        notation = cls(**data)
        flags = [getattr(notation, one.name) for one in fields(cls) if one.type is bool]
        sound = (
            all(type(factor) is float and abs(factor) < 1e200 for factor in notation.factors.values())
            and all(type(flag) is bool for flag in flags)
            and (notation.unit + notation.currency).isprintable()
            and notation.convention in (None, *CONVENTIONS[kind])
            and isinstance(notation.delimiter, str | None)
        )
        if not sound:
            raise ValueError("the notation of a column makes no sense")
        return notation

    @property
    def shown_per_unit(self) -> int:
        return 100 if self.percent else 1

    def text(self, value: float, digits: int = 10) -> str:
        """A number in the user's units: `22.9%`, `-$1,200`, `3 kg`."""
        size = float(f"{abs(value) * self.shown_per_unit:.{digits}g}")
        text = (f"{size:,.10g}" if self.currency or size >= 10_000 else f"{size:.10g}") + "%" * self.percent
        if self.currency:
            text = f"{size:,.2f}" if text[-2:-1] == "." else text
            text = f"{text} {self.currency.upper()}" if self.currency.isalpha() else self.currency.upper() + text
        return f"{'-' * bool(value < 0)}{text} {self.unit}".strip()


@dataclass(frozen=True)
class Readings:
    """A column's cells under each of the two conventions. NaN marks a cell that does not fit one."""

    first: NDArray[np.float64]
    second: NDArray[np.float64]

    def under(self, second: bool) -> NDArray[np.float64]:
        """A cell that can be read in one way only is read in that way."""
        chosen, other = (self.second, self.first) if second else (self.first, self.second)
        return np.where(np.isnan(chosen), other, chosen)

    def _fit_only(self, second: bool) -> NDArray[np.bool_]:
        chosen, other = (self.second, self.first) if second else (self.first, self.second)
        return np.isnan(other) & ~np.isnan(chosen)

    def only(self, second: bool) -> NDArray[np.intp]:
        """The rows that fit this convention alone."""
        return np.flatnonzero(self._fit_only(second))

    def count_only(self, second: bool) -> int:
        return int(np.count_nonzero(self._fit_only(second)))

    @property
    def ambiguous(self) -> NDArray[np.intp]:
        return np.flatnonzero((self.first < self.second) | (self.first > self.second))
