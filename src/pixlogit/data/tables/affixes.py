"""What stands around the digits of an amount: a sign, a bound, a currency, a unit."""

import re
import unicodedata
from collections import Counter
from typing import NamedTuple

from pixlogit.data.tables.notation import Notation

# ISO 4217's codes and the usual abbreviations, less those that are also everyday words or start product codes.
_CURRENCIES = """
aed afn aoa ars aud azn bdt bgn bhd bnd brl bwp byn cad chf clp cny crc czk dkk dop dzd egp etb eur fjd gbp ghs gtq
hkd hnl hrk huf idr ils inr iqd irr isk jmd jod jpy kes khr krw kwd kzt lbp lkr mdl mkd mmk mnt mur mxn myr mzn ngn
nio nok npr nzd omr pkr pln pyg qar rmb rsd rub rwf sar sek sgd thb tnd ttd twd tzs uah ugx usd uyu uzs ves vnd xaf
xcd xof zar zmw kr zł kč fr sfr rs rp s/ ksh lei руб грн 元 円 euro euros dollar dollars
"""
_DOUBTFUL_CURRENCIES = {"all", "amd", "bam", "bob", "cop", "gel", "mad", "pen", "php", "ron", "try", "r", "rm", "tl"}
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

_MULTIPLES = {"k": 1e3, "thousand": 1e3, "lakh": 1e5, "crore": 1e7, "万": 1e4, "b": 1e9, "bn": 1e9, "billion": 1e9}
_MULTIPLES |= dict.fromkeys(("m", "mm", "mn", "mio", "million"), 1e6)
_CENTS = dict.fromkeys(("p", "pence", "c", "ct", "cent"), 0.01)
_LAKHS = dict.fromkeys(("l", "lac", "lakh"), 1e5)
CRORE = {"cr": 1e7}
_MEASURES = (
    {"μg": 1e-6, "mg": 1e-3, "g": 1.0, "kg": 1e3, "lb": 453.59237, "oz": 28.349523125},
    {"mm": 1e-3, "cm": 1e-2, "m": 1.0, "km": 1e3, "in": 0.0254, "ft": 0.3048, "mi": 1609.344, "mile": 1609.344},
    {"ml": 1e-3, "cl": 1e-2, "dl": 0.1, "l": 1.0},
    {"kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12},
)
_TIMES = (
    {"ms": 1e-3, "s": 1.0, "sec": 1.0, "second": 1.0, "min": 60.0, "minute": 60.0}
    | {"h": 3600.0, "hr": 3600.0, "hour": 3600.0, "d": 86_400.0, "day": 86_400.0, "week": 604_800.0},
    {"mo": 1.0, "month": 1.0, "yr": 12.0, "year": 12.0},
)
_NEARLY_ALL = 0.95


class Affix(NamedTuple):
    sign: int = 1
    bounded: bool = False
    percent: bool = False
    currency: str = ""
    word: str = ""
    leads: bool = False  # the word stands before the number, as it does in many a code


def _singular(word: str) -> str:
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
    if _singular(affix.word) in ("", _singular(notation.unit)):
        return affix.sign
    size = None if affix.leads else notation.factors.get(_singular(affix.word))
    return size and affix.sign * size


def _in_terms_of(unit: str, sizes: dict[str, float]) -> dict[str, float]:
    return {word: size / sizes[unit] for word, size in sizes.items() if word != unit}


def choose_notation(counts: Counter[Affix], varied: bool, marked: bool) -> Notation:
    """From how often each affix occurs. `varied`: there are many different numbers. `marked`: many look like money."""
    currencies: Counter[str] = Counter()
    words: Counter[str] = Counter()
    spellings: Counter[str] = Counter()
    for affix, count in sorted(counts.items()):
        currencies[affix.currency] += count
        if not affix.leads or (varied and (marked or affix.word in _DOUBTFUL_CURRENCIES)):
            words[_singular(affix.word)] += count
            spellings[affix.word] += count
    currency = next((name for name, _ in currencies.most_common() if name), "")
    bare, total = words.pop("", 0), counts.total()

    def covers(family: set[str]) -> bool:
        return bool(words.keys() & family) and sum(words[word] for word in family) >= _NEARLY_ALL * words.total()

    multiples = _MULTIPLES | _CENTS if currency else {}
    if currency == "₹" and words.keys() & _LAKHS:
        multiples |= _LAKHS | CRORE
    if not words:
        return Notation(currency=currency, factors=multiples)
    usual = words.most_common(1)[0][0]
    everywhere = words[usual] >= _NEARLY_ALL * total
    # A statement marks debits, or credits, or both. Where only one is marked, that is the negative one.
    if covers({"cr", "dr"}) and words[usual] < total:
        return Notation(currency=currency, factors=multiples | {"cr": 1.0 if words["dr"] else -1.0, "dr": -1.0})
    # Alone, `m` may be metres.
    counted = words[usual] < total and varied and words.keys() - {"m", "mm", "b"}
    if covers(set(multiples or _MULTIPLES)) and (currency or counted):
        return Notation(currency=currency, factors=multiples or _MULTIPLES)
    unit = next(spelled for spelled, _ in spellings.most_common() if _singular(spelled) == usual)
    for sizes in _MEASURES:
        if usual in sizes and covers(set(sizes)) and bare <= (1 - _NEARLY_ALL) * total:
            # One letter alone may mean something else: `5m`, `4G`.
            known = sizes if len(usual) > 1 else {word: size for word, size in sizes.items() if word in words}
            return Notation(currency=currency, unit=unit, factors=_in_terms_of(usual, known))
    # A unit that was typed only now and then.
    now_and_then = varied and covers({usual}) and words[usual] > (1 - _NEARLY_ALL) * total
    if currency and not any(affix.currency and affix.word for affix in counts):
        now_and_then = False  # the word stands in the currency's place
    for sizes in _TIMES:
        if everywhere and usual in sizes:
            return Notation(currency=currency, unit=unit, factors=_in_terms_of(usual, sizes))
    if everywhere or (now_and_then and usual not in _MULTIPLES and not any(affix.leads for affix in counts)):
        return Notation(currency=currency, unit=unit, factors=multiples)
    return Notation(currency=currency, factors=multiples)
