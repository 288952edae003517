"""Whether names that differ only in their capitals are one thing: `Yes` and `YES` are, `AA` and `Aa` are not."""

import re
from collections.abc import Collection

_SHORT_WORDS = {"no", "ok", "ja", "si", "sí", "да", "on", "up", "mr", "ms", "dr"}
_ANSWERS = [{"y", "n", "u"}, {"j", "n"}, {"t", "f"}, {"m", "f", "u", "o", "x"}, {"m", "w", "d"}]
_ALLELES = re.compile(r"((\w)\2+[/ ]?)+|(\w)[/|]\3")


def one_thing(spellings: Collection[str], neighbours: Collection[str]) -> bool:
    """`neighbours` holds all the names of the column or folder, in lower case."""
    folded = next(iter(spellings)).lower()
    letters = sum(character.isalpha() for character in folded)
    if len(spellings) == 1 or folded in _SHORT_WORDS:
        return True
    if _ALLELES.fullmatch(folded):
        return False
    if len(folded) == 1:
        return any(set(neighbours) <= answers for answers in _ANSWERS)
    if letters <= 2:  # `UK` and `uk`, but not `mW` and `MW`
        return all(name.isupper() or name.islower() for name in spellings)
    # Letters with digits in them make a code, in which every capital counts.
    if re.fullmatch(r"[^\W_]*\d[^\W_]*", folded):
        return all(name in (folded, folded.upper(), folded.capitalize()) for name in spellings)
    return True
