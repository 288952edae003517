"""Tells a column of prose, whose words are worth learning, from one of names, addresses or codes."""

import re

import polars as pl

from pixlogit.tables.read.kinds import name_words, named_like_an_id
from pixlogit.tables.read.spelling import lower_case, spread
from pixlogit.tables.read.table import Table

# Scripts without spaces: each sign is a word, and so each two neighbours are a pair.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_WORD = rf"[{_UNSPACED}]|[[\p{{L}}\p{{M}}\p{{N}}]--[{_UNSPACED}]]+"
_PERSONAL = re.compile(
    r"(first|last|full|sur|user|nick|vor|nach)?name|nom(bre|e)?|naam|add?ress?e?|anschrift|direcci.n|street|stra(ss|ß)e"
    r"|e?mail|phone|tel|url|author|contact|owner|姓名|名前|氏名|住所|地址|имя|фио|адрес"
)
_THING = re.compile(r"product|item|article|job|event|task|issue|category|drug|test")
_STREET = (
    r"(?i)\d.*\b(st|street|rd|road|ave|avenue|blvd|lane|ln|drive|dr|way|court|ct|place|apt|suite|rue|calle|via)\b"
    r"|(stra(ss|ß)e|str\.|weg|platz|gasse|straat|laan|gatan|\brue|\bcalle|\bvia|\brua|ул\.)\D{0,40}\d|\d+ ?[号番]|丁目"
)
_PARTICLES = r"\b(van|von|der|den|de|del|la|le|da|di|dos|bin|al|y)\b"


def words_of(texts: pl.Series, with_signs: bool = False) -> pl.Series:
    return lower_case(texts).str.extract_all(rf"{_WORD}|[\p{{P}}\p{{S}}]" if with_signs else _WORD)


def is_prose(table: Table, name: str) -> bool:
    """Also a category of many wordy levels, such as the materials of a work of art."""
    kind = table.kind_or_none(name)
    if kind not in ("free text", "identifier", "category") or table.cells[name].dtype != pl.String:
        return False
    if kind == "category" and len(table.levels(name).names) < max(200, len(table) / 100):
        return False
    header = name_words(name)
    if named_like_an_id(name) or (any(map(_PERSONAL.fullmatch, header)) and not any(map(_THING.fullmatch, header))):
        return False
    sample = spread(table.column(name).text.unique().sort())
    words = words_of(sample).list.eval(pl.element().filter(~pl.element().str.contains(r"\d"))).list.len()

    def most(cells: pl.Series, share: float) -> bool:
        return bool(cells.sum() >= share * len(sample))

    capitals = ~sample.str.replace_all(_PARTICLES, "").str.contains(r"(^|\s)\p{Ll}") & sample.str.contains(r"\p{Ll}")
    is_spaced = most(sample.str.strip_chars().str.contains(rf"\s|[{_UNSPACED}]"), 0.4)
    unspaced = most(sample.str.contains(rf"[{_UNSPACED}]"), 0.5)
    names = most(words.is_between(2, 6 if unspaced else 3), 0.93) or most(capitals & (words >= 2), 0.85)
    addresses = most(sample.str.contains(_STREET) & (words < 15), 0.4) or most(sample.str.contains(r"^\S+@\S+$"), 0.5)
    return is_spaced and most(words >= 2, 0.4) and not names and not addresses
