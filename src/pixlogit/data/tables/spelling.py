"""Which differences of spelling mean nothing, in cells and in the names of columns."""

import re
import unicodedata

import polars as pl

BLANKS = [
    *("", "na", "n/a", "n.a", "nan", "nat", "null", "?", "<na>", "\\n", "(blank)"),
    *("#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"),
    *("#spill!", "#calc!", "#field!", "#blocked!", "#connect!", "#unknown!", "#busy!", "#getting_data"),
]
# Among words these are levels like any other: "none" against "mild", "-" against "+".
BLANKS_AMONG_AMOUNTS = [*BLANKS, "none", "missing", "-", "--", "—", ".", ".."]

_TYPOGRAPHY = {"‘": "'", "’": "'", "“": '"', "”": '"', "–": "-", "−": "-", "\u200b": "", "\ufeff": ""}


def tidy(cells: pl.Series) -> pl.Series:
    """Text as it is shown: without stray spaces, and with one way of storing an accent."""
    return cells.str.normalize("NFC").str.replace_all(r"[\s\x00]+", " ").str.strip_chars()


def lower_case(cells: pl.Series) -> pl.Series:
    return cells.str.normalize("NFKC").str.strip_chars().str.to_lowercase()


def cased_keys(cells: pl.Series) -> pl.Series:
    """Cells with the same key differ only in spaces, typography or a final full stop."""
    return tidy(cells.str.normalize("NFKC").str.replace_many(_TYPOGRAPHY)).str.replace(r"(\pL)\.$", "${1}")


def level_keys(cells: pl.Series) -> pl.Series:
    """The same, whatever the case: `Yes`, `YES ` and `yes.`."""
    return cased_keys(cells).str.to_lowercase()


def name_key(name: str) -> str:
    """Names with the same key are one column: `Monthly Charges` and `monthly_charges`."""
    return re.sub(r"[\s_.\-\ufeff]+", "", unicodedata.normalize("NFKC", name)).casefold()


def spread(cells: pl.Series, most: int = 2000) -> pl.Series:
    """Some of the filled cells, from the whole length of a column."""
    filled = cells.drop_nulls()
    return filled.gather_every(len(filled) // most + 1)
