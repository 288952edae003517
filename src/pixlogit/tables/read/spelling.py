"""Which differences of spelling mean nothing, in cells and in the names of columns."""

import re
import unicodedata

import numpy as np
import polars as pl
from numpy.typing import NDArray

# A program writes `="00123"` so that a spreadsheet shows the text as it is.
QUOTED_FORMULA = r'^="([^"]*)"$'
_TYPOGRAPHY = {"‘": "'", "’": "'", "“": '"', "”": '"', "–": "-", "−": "-", "\u200b": "", "\ufeff": ""}


def tidy(cells: pl.Series) -> pl.Series:
    """Text as it is shown: without stray spaces, and with one way of storing an accent."""
    return cells.str.normalize("NFC").str.replace_all(r"[\s\x00]+", " ").str.strip_chars()


def lower_case(cells: pl.Series) -> pl.Series:
    return cells.str.normalize("NFKC").str.strip_chars().str.to_lowercase()


def unquoted(cells: pl.Series) -> pl.Series:
    is_quoted = cells.dtype == pl.String and cells.str.starts_with('="').any()
    return cells.str.replace(QUOTED_FORMULA, "${1}") if is_quoted else cells


def cased_keys(cells: pl.Series) -> pl.Series:
    """Cells with the same key differ only in spaces, typography or a final full stop."""
    plain = unquoted(cells).str.normalize("NFKC").str.replace_many(_TYPOGRAPHY)
    return tidy(plain).str.replace(r"(\pL)\.$", "${1}")


def level_keys(cells: pl.Series) -> pl.Series:
    """The same, whatever the case: `Yes`, `YES ` and `yes.`."""
    return cased_keys(cells).str.to_lowercase()


def name_key(name: str) -> str:
    """Names with the same key are one column: `Monthly Charges` and `monthly_charges`."""
    plain = unicodedata.normalize("NFKC", re.sub(QUOTED_FORMULA, r"\1", name))
    return re.sub(r"[\s_.\-\ufeff]+", "", plain).casefold()


def spread(cells: pl.Series, most: int = 2000) -> pl.Series:
    """Some of the filled cells, from the whole length of a column."""
    rows = cells.is_not_null().arg_true()
    return cells.gather(rows.gather_every(len(rows) // most + 1))


def factorise(cells: pl.Series) -> tuple[pl.Series, NDArray[np.int32]]:
    """The distinct texts as they first appear, and each cell's place among them, or -1 for none."""
    distinct = cells.unique(maintain_order=True).drop_nulls()
    places = cells.cast(pl.Enum(distinct)).to_physical().cast(pl.Int32)
    return distinct, places.fill_null(-1).to_numpy()
