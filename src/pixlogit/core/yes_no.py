"""The one rule for "yes or no". Features, labels, class names and the exports all go by it."""

from collections.abc import Collection

# As people, programs and spreadsheets in several languages write them, in lower case.
_PAIRS = """
yes/no y/n true/false t/f 1/0 1.0/0.0 1.00/0.00 positive/negative pos/neg on/off checked/unchecked ✓/✗ ✔/✘
ja/nein j/n wahr/falsch oui/non vrai/faux sí/no si/no sim/não verdadero/falso vero/falso waar/onwaar
"""
SPELLINGS = {word: place == 0 for pair in _PAIRS.split() for place, word in enumerate(pair.split("/"))}
_LETTERS = ({"y", "j", "n"}, {"t", "f"})


def truth(text: str) -> bool | None:
    """None for a text that is neither a yes nor a no."""
    return SPELLINGS.get(text.strip().lower())


def are_yes_and_no(texts: Collection[str]) -> bool:
    """Whether these are both answers to one question, and nothing else. In `T`, `F` and `N`, the `N` is a third."""
    letters = {text.lower() for text in texts if len(text) == 1 and text.isalpha()}
    of_one_kind = any(letters <= kind for kind in _LETTERS) or letters >= {"y", "n", "t", "f"}
    return of_one_kind and set(map(truth, texts)) == {True, False}
