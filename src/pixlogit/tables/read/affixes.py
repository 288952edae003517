"""What stands around the digits of an amount: a sign, a bound, a currency, a unit."""

import re
import unicodedata
from typing import NamedTuple

from pixlogit.tables.read.notation import Notation

# ISO 4217's codes and the usual abbreviations, less those that are also everyday words or start product codes.
_CURRENCIES = """
aed afn aoa ars aud azn bdt bgn bhd bnd brl bwp byn cad chf clp cny crc czk dkk dop dzd egp etb eur fjd gbp ghs gtq
hkd hnl hrk huf idr ils inr iqd irr isk jmd jod jpy kes khr krw kwd kzt lbp lkr mdl mkd mmk mnt mur mxn myr mzn ngn
nio nok npr nzd omr pkr pln pyg qar rmb rsd rub rwf sar sek sgd thb tnd ttd twd tzs uah ugx usd uyu uzs ves vnd xaf
xcd xof zar zmw kr zł kč fr sfr rs rp s/ ksh lei руб грн 元 円 euro euros dollar dollars
"""
_SAME_MONEY = {
    **dict.fromkeys(("usd", "us$", "dollar", "dollars"), "$"),
    **dict.fromkeys(("eur", "euro", "euros"), "€"),
    **{"gbp": "£", "jpy": "¥", "円": "¥", "inr": "₹", "rs": "₹", "brl": "r$", "fr": "chf", "sfr": "chf", "zł": "pln"},
}
_SIGNS = "".join(chr(code) for code in range(0x2100) if unicodedata.category(chr(code)) == "Sc")
_CURRENCY = re.compile(
    rf"(?:(?<![^\W\d])[a-z]{{1,3}}(?=\$.*#))?[{re.escape(_SIGNS)}]"
    rf"|(?<![^\W\d])(?:{'|'.join(_CURRENCIES.split())})(?![^\W\d])\.?"
)
_BOUND = re.compile(
    r"^([<>]=?|[≤≥~≈]|(less|fewer|more|greater) than|under|over|below|above|at (least|most)|up to"
    r"|about|around|approx(imately|\.)?|circa|ca\.?)"
    r"|(?<=#)\+|or (more|less|fewer|over|older|above|below)$|and (over|above|under|below|up)$"
)
_PERCENT = re.compile(r"%|(?<=#) ?(per ?cent|pct)$")
_WORD = r"(?:[°/]?[^\W\d_](?:[^\W\d_]|/\d*|[ .])*\d?|[°‰])"
_REST = re.compile(rf"(?P<sign>[+-]?) *(?P<before>{_WORD}?) *(?P<inner>-?)# *(?P<minus>-?) *(?P<after>{_WORD}?)")


class Affix(NamedTuple):
    sign: int = 1
    bounded: bool = False
    percent: bool = False
    currency: str = ""
    word: str = ""
    leads: bool = False  # the word stands before the number, as it does in many a code


def singular(word: str) -> str:
    return word.removesuffix("s") if len(word) > 2 else word


def read_affix(pattern: str) -> Affix | None:
    """`pattern` is a cell in lower case, with `#` in place of its digits. None if it is no amount."""
    text, bounds = _BOUND.subn("", pattern.removeprefix("'").replace("¢", "c"))
    text, percents = _PERCENT.subn("", text.strip())
    currencies = {_SAME_MONEY.get(name.rstrip("."), name.rstrip(".")) for name in _CURRENCY.findall(text)}
    text = _CURRENCY.sub("", text).strip()
    text = re.sub(r"^\((.*)\)$", r"-\1", text)
    text = re.sub(r"^plus ", "+", re.sub(r"^(minus|negative) ", "-", text))
    found = _REST.fullmatch(re.sub(r"^([+-]) +", r"\1", text))
    if found is None or (found["before"] and found["after"]):
        return None
    minuses = (found["sign"] + found["inner"] + found["minus"]).count("-")
    if minuses > 1 or (found["minus"] and found["after"]) or (found["inner"] and not found["before"].endswith(" ")):
        return None  # `5-door` and `A-5` are names
    word = (found["before"] or found["after"]).strip(" .")
    currency = max(sorted(currencies), key=len, default="")  # the code, in `$5 CAD`
    return Affix(-1 if minuses else 1, bool(bounds), bool(percents), currency, word, bool(found["before"]))


def factor(affix: Affix, notation: Notation) -> float | None:
    """What the digits are multiplied by. None if the cell does not fit the column."""
    if affix.bounded and not notation.bounds:
        return None
    if affix.currency and notation.currency not in ("", affix.currency):
        return None
    if singular(affix.word) in ("", singular(notation.unit)):
        return affix.sign
    size = None if affix.leads else notation.factors.get(singular(affix.word))
    return size and affix.sign * size
