"""Numbers as they are typeset."""

import polars as pl


def minus_signs(text: pl.Series) -> pl.Series:
    return text.str.replace_all(r"[−–—]", "-")


def spaced_thousands(text: pl.Series) -> pl.Series:
    """`1 234 567` and `1'234'567`. It takes two passes, as neighbouring gaps share a digit."""
    gap = r"([0-9])[\s'’]([0-9]{3})\b"
    return text.str.replace_all(gap, "${1}${2}").str.replace_all(gap, "${1}${2}")


def round_prices(text: pl.Series) -> pl.Series:
    """`12,-` is 12."""
    return text.str.replace(r"([0-9])[.,:/]-+([^0-9]|$)", "${1}${2}")


def abbreviations(text: pl.Series) -> pl.Series:
    """In `Rs.120`, the point belongs to the word."""
    return text.str.replace(r"(\pL)\.([0-9])", "${1}. ${2}")


def powers_of_ten(text: pl.Series) -> pl.Series:
    """`3 x 10^4` is `3e4`."""
    return text.str.replace(r"\s*[x×*]\s*10\^([+-]?[0-9]+)", "e${1}")
