"""What the words beside a column's numbers mean. Each notation has a recogniser, and the first that fits wins."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from pixlogit.tables.read.affixes import Affix, singular
from pixlogit.tables.read.notation import Notation

_DOUBTFUL_CURRENCIES = {"all", "amd", "bam", "bob", "cop", "gel", "mad", "pen", "php", "ron", "try", "r", "rm", "tl"}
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


class _Words:
    """How often each stands in the column."""

    def __init__(self, affixes: Counter[Affix], varied: bool, marked: bool) -> None:
        self.affixes = affixes
        self.varied = varied
        self.counts: Counter[str] = Counter()
        currencies: Counter[str] = Counter()
        spellings: Counter[str] = Counter()
        for affix, count in sorted(affixes.items()):
            currencies[affix.currency] += count
            if not affix.leads or (varied and (marked or affix.word in _DOUBTFUL_CURRENCIES)):
                self.counts[singular(affix.word)] += count
                spellings[affix.word] += count
        self.bare = self.counts.pop("", 0) / affixes.total()
        self.currency = next((name for name, _ in currencies.most_common() if name), "")
        self.usual = next((word for word, _ in self.counts.most_common()), "")
        self.unit = next((word for word, _ in spellings.most_common() if singular(word) == self.usual), "")
        self.usual_share = self.counts[self.usual] / affixes.total()
        self.multiples = _MULTIPLES | _CENTS if self.currency else {}
        if self.currency == "₹" and self.counts.keys() & _LAKHS:
            self.multiples |= _LAKHS | CRORE

    def are_among(self, family: Iterable[str]) -> bool:
        return sum(self.counts[word] for word in family) >= _NEARLY_ALL * self.counts.total()

    def converted(self, sizes: dict[str, float]) -> Notation:
        factors = {word: size / sizes[self.usual] for word, size in sizes.items() if word != self.usual}
        return Notation(unit=self.unit, factors=factors)


def _debits_and_credits(words: _Words) -> Notation | None:
    """A statement marks debits, or credits, or both. Where only one is marked, that is the negative one."""
    if words.are_among(["cr", "dr"]) and words.usual_share < 1:
        return Notation(factors=words.multiples | {"cr": 1.0 if words.counts["dr"] else -1.0, "dr": -1.0})
    return None


def _thousands_and_millions(words: _Words) -> Notation | None:
    multiples = words.multiples or _MULTIPLES
    are_counts = words.usual_share < 1 and words.varied and words.counts.keys() - {"m", "mm", "b"}  # `m` may be metres
    return Notation(factors=multiples) if words.are_among(multiples) and (words.currency or are_counts) else None


def _measures(words: _Words) -> Notation | None:
    for sizes in _MEASURES:
        if words.usual in sizes and words.are_among(sizes) and words.bare <= 1 - _NEARLY_ALL:
            is_evident = len(words.usual) > 1  # one letter alone may mean something else: `5m`, `4G`
            return words.converted({word: size for word, size in sizes.items() if is_evident or word in words.counts})
    return None


def _lengths_of_time(words: _Words) -> Notation | None:
    fitting = (sizes for sizes in _TIMES if words.usual in sizes and words.usual_share >= _NEARLY_ALL)
    return next(map(words.converted, fitting), None)


def _one_unit(words: _Words) -> Notation | None:
    """Throughout, or typed only now and then."""
    now_and_then = words.varied and words.are_among([words.usual]) and words.usual_share > 1 - _NEARLY_ALL
    is_a_currency = words.currency and not any(affix.currency and affix.word for affix in words.affixes)
    is_no_unit = is_a_currency or words.usual in _MULTIPLES or any(affix.leads for affix in words.affixes)
    if words.usual_share >= _NEARLY_ALL or (now_and_then and not is_no_unit):
        return Notation(unit=words.unit, factors=words.multiples)
    return None


_RECOGNISERS = (_debits_and_credits, _thousands_and_millions, _measures, _lengths_of_time, _one_unit)


def choose_notation(affixes: Counter[Affix], varied: bool, marked: bool) -> Notation:
    """From how often each affix occurs. `varied`: there are many different numbers. `marked`: many look like money."""
    words = _Words(affixes, varied, marked)
    found = (recogniser(words) for recogniser in _RECOGNISERS if words.usual)
    notation = next(filter(None, found), Notation(factors=words.multiples))
    percentages = sum(count for affix, count in affixes.items() if affix.percent)
    return replace(notation, currency=words.currency, percent=2 * percentages > affixes.total())
