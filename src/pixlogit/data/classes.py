"""Which class is the "yes"."""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np

from pixlogit.support.arrays import Indices
from pixlogit.support.errors import PixlogitError, some_of

MOST_CLASSES = 200
REVIEW = "review"  # the folder for photos that need a second look, which is no class

_YES = {"yes", "y", "true", "t", "1", "1.0", "+1", "positive", "pos"}
_NO = {"no", "n", "false", "f", "0", "0.0", "-1", "negative", "neg"}
_FINE = {"good", "ok", "okay", "normal", "no", "negative"}
# Each pair of forms names a thing and its absence, with `{}` for the thing.
_OPPOSITES = [
    *((yes + "{}", no + "{}") for yes in ("", "with", "has", "is") for no in ("not", "non", "no", "without", "un")),
    *(("{}" + yes, "{}" + no) for yes, no in (("yes", "no"), ("present", "absent"), ("positive", "negative"))),
    *(("{}pos", "{}neg"), ("{}on", "{}off"), ("{}", "{}free")),
]


def class_key(name: str) -> str:
    """Names with the same key are one class: `Cat`, `cat `, `cat.`, and either way of storing an accent."""
    return re.sub(r"(?<=[^\W\d])\.$", "", unicodedata.normalize("NFKC", name.strip()).casefold())


def spoken(name: str, target: str | None) -> str:
    """A class, as a reader can place it: `cracked`, but `Survived = 1`."""
    if not re.fullmatch(r"[+-]?[\d.]+|\w|yes|no|true|false", name, re.IGNORECASE):
        return name
    return f"{target} = {name}" if target else f"class {name}"


def find_class(name: str, classes: Sequence[str]) -> int:
    """The index of the class that the user named with --positive."""
    matching = same_class(name, classes)
    if len(matching) != 1:
        raise PixlogitError(f"--positive is '{name}', but the classes are {some_of(classes, 12)}.")
    return matching[0]


def same_class(name: str, classes: Sequence[str]) -> list[int]:
    """The class of this very name, or else those that differ from it in case or spacing."""
    if name in classes:
        return [classes.index(name)]
    return [index for index, other in enumerate(classes) if class_key(other) == class_key(name)]


def require_shared(classes: dict[str, list[str]]) -> None:
    """Of several folders or tables, by name. One that has classes of its own alone has only named them otherwise."""
    for source, own in classes.items():
        others = [name for other, names in classes.items() if other != source for name in names]
        if len(own) > 1 and len(set(others)) > 1 and not any(same_class(name, others) for name in own):
            raise PixlogitError(
                f"{source} has the classes {some_of(own)}, and the rest {some_of(dict.fromkeys(others))}. "
                "Give the classes the same names."
            )


def evident_positive(classes: Sequence[str]) -> int | None:
    """The index of the class, out of two, whose name makes it the "yes", if there is one."""
    keys = [class_key(name) for name in classes]
    letters = [re.sub(r"[\W_]", "", key) for key in keys]
    both_ways = ((0, 1), (1, 0))
    # "not_ok" against "ok" must reach this rule before the rule about negations.
    for this, other in both_ways:
        if keys[other] in _FINE and keys[this] not in _FINE | _NO:
            return this
    for this, other in both_ways:
        # A lone letter is evident only beside its partner: "f" against "m" is not false.
        said_yes = keys[this] in _YES and (keys[other] in _NO or keys[this] in ("yes", "true", "1"))
        if said_yes or _negates(letters[other], letters[this]):
            return this
    return None


def _negates(no: str, yes: str) -> bool:
    for yes_form, no_form in _OPPOSITES:
        thing = re.fullmatch(yes_form.format("(.*)"), yes)
        if thing and no == no_form.format(thing[1]):
            return True
    return False


def choose_positive(classes: Sequence[str], asked: str | None, counts: Sequence[int]) -> tuple[int | None, str]:
    """The index of the "yes" class, and why: the one rule of `train` and `summary`. None for a model of them all."""
    if len(classes) < 2:
        raise PixlogitError(
            f"There is only one class ({some_of(classes)}), and training needs two: add examples of the other. "
            "For photos, name the folder that holds both class folders."
        )
    if asked is not None:
        return find_class(asked, classes), "as asked"
    if len(classes) > MOST_CLASSES:
        raise PixlogitError(
            f"There are {len(classes):,} classes ({some_of(classes)}), and the limit is {MOST_CLASSES}. "
            "Merge some, or set one against the rest with --positive NAME."
        )
    if len(classes) > 2:
        return None, ""
    if (evident := evident_positive(classes)) is not None:
        return evident, "going by the names"
    if counts[0] == counts[1]:
        return 1, "the last of two equally common classes"
    return int(counts[1] < counts[0]), "the rarer class"


def model_classes(classes: Sequence[str], labels: Indices, positive: int | None) -> tuple[tuple[str, ...], Indices]:
    """The classes of the model, and each item's. That of an item without a label holds no meaning."""
    if positive is None:
        return tuple(classes), labels.clip(0)
    return class_pair(classes, positive), (labels == positive).astype(np.intp)


def class_pair(classes: Sequence[str], positive: int) -> tuple[str, str]:
    """The names of the negative and the positive class."""
    return (classes[1 - positive] if len(classes) == 2 else f"not {classes[positive]}"), classes[positive]
