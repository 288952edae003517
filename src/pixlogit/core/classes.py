"""Which class is the "yes"."""

import re
import unicodedata
from collections.abc import Sequence

from pixlogit.core.yes_no import are_yes_and_no, truth
from pixlogit.support.errors import PixlogitError, some_of

MAX_CLASSES = 200
NONE = "none"  # as the value of --good, --group-by or --order-by
REVIEW = "review"  # the folder for photos that need a second look, which is no class

_SIGNS = {"+1": "1", "-1": "0", "+": "1", "-": "0"}
# The words by which one class is evidently the good one, or the bad one.
_GOOD = re.compile(
    r"good|ok(ay)?|normal|sound|pass(ed)?|accept(ed|able)?|healthy|benign|safe|intact|clean|conforming|compliant"
    r"|valid|legit(imate)?"
)
_BAD = re.compile(
    r"bad|ng|nok|defect(s|ive)?|fault(s|y)?|fail(ed|ure)?|reject|damaged?|crack(s|ed)?|broken|scratch(es|ed)?"
    r"|malignant|diseased?|abnormal|anomal(y|ies|ous)|fraud(ulent)?"
)
_EVIDENTLY_GOOD = {"good", "ok", "normal", "sound", "pass", "accept", "healthy"}  # enough to stop parts by
_NEGATIONS = {"no", "not", "non", "un", "without", "free"}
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


def find_class(name: str, classes: Sequence[str], option: str = "--positive") -> int:
    """The index of the class that the user named."""
    matching = same_class(name, classes)
    if len(matching) != 1:
        raise PixlogitError(f"{option} is '{name}', but the classes are {some_of(classes, 12)}.")
    return matching[0]


def same_class(name: str, classes: Sequence[str]) -> list[int]:
    """The class of this very name, or else those that differ from it in case or spacing, or in how they say yes."""
    if name in classes:
        return [classes.index(name)]
    alike = [index for index, other in enumerate(classes) if class_key(other) == class_key(name)]
    if alike or not are_yes_and_no(classes):
        return alike
    return [index for index, other in enumerate(classes) if truth(other) is truth(name)]


def require_shared(classes: dict[str, list[str]]) -> None:
    """Of several folders or tables, by name. One that has classes of its own alone has only named them otherwise."""
    for source, its_classes in classes.items():
        others = [name for other, names in classes.items() if other != source for name in names]
        if len(its_classes) > 1 and len(set(others)) > 1 and not any(same_class(name, others) for name in its_classes):
            raise PixlogitError(
                f"{source} has the classes {some_of(its_classes)}, and the rest {some_of(dict.fromkeys(others))}. "
                "Give the classes the same names."
            )


def is_good(name: str) -> bool:
    return _GOOD.fullmatch(class_key(name)) is not None


def choose_good(classes: Sequence[str], asked: str | None) -> int | None:
    """The index of the class of good parts, if the user names one or only one is evident."""
    if asked is not None:
        is_declined = asked.casefold() == NONE and not same_class(asked, classes)
        return None if is_declined else find_class(asked, classes, "--good")
    evident = [index for index, name in enumerate(classes) if class_key(name) in _EVIDENTLY_GOOD]
    return evident[0] if len(evident) == 1 else None


def _words(name: str) -> list[str]:
    """`1_BadParts` gives "bad" and "parts"."""
    return re.findall(r"[^\W\d_]+", class_key(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)))


def _badness(words: list[str]) -> int:
    """1, 0 or -1."""
    is_bad = any(map(_BAD.fullmatch, words))
    is_sound = any(map(_GOOD.fullmatch, words))
    return (is_bad - is_sound) * (-1 if _NEGATIONS.intersection(words) else 1)


def evident_bad(classes: Sequence[str]) -> int | None:
    """The index of the class, out of two, that its name marks as the defect: `fail` beside `pass`."""
    first, second = map(_badness, map(_words, classes))
    bad = int(second > first)
    return None if first == second or truth(classes[bad]) is False else bad


def evident_positive(classes: Sequence[str]) -> int | None:
    """The index of the class, out of two, whose name makes it the "yes", if there is one."""
    keys = [re.sub(r"^\d\W+(?=(yes|no)$)", "", class_key(name)) for name in classes]  # `1 - Yes`
    keys = [_SIGNS.get(key, key) for key in keys]
    letters = [re.sub(r"[\W_]", "", key) for key in keys]
    # "not_ok" against "ok" must reach this rule before the rule about negations.
    if (bad := evident_bad(classes)) is not None:
        return bad
    for this, other in ((0, 1), (1, 0)):
        # A lone letter is evident only beside its partner: "f" against "m" is not false.
        says_yes = (truth(keys[this]) and truth(keys[other]) is False) or keys[this] in ("yes", "true", "1")
        beside_no = keys[other] in ("no", "negative") and truth(keys[this]) is not False
        if says_yes or beside_no or _negates(letters[other], letters[this]):
            return this
    return None


def _negates(no: str, yes: str) -> bool:
    for yes_form, no_form in _OPPOSITES:
        thing = re.fullmatch(yes_form.format("(.*)"), yes)
        if thing and no == no_form.format(thing[1]):
            return True
    return False


def choose_positive(classes: Sequence[str], asked: str | None, counts: Sequence[int] | None) -> tuple[int | None, str]:
    """The index of the "yes" class, and why: the one rule of `train` and `summary`. None for a model of them all.

    Without `counts`, it follows from the names alone.
    """
    if len(classes) < 2:
        raise PixlogitError(
            f"There is only one class ({some_of(classes)}), and training needs two: add examples of the other. "
            "For photos, name the folder that holds both class folders or, if all are good parts, name their class "
            "with --good. In a table, a blank is no label: if it means no, write that."
        )
    if asked is not None:
        return find_class(asked, classes), "as asked"
    if len(classes) > MAX_CLASSES:
        raise PixlogitError(
            f"There are {len(classes):,} classes ({some_of(classes)}), and the limit is {MAX_CLASSES}. "
            "Merge some, or set one against the rest with --positive NAME."
        )
    if len(classes) > 2:
        return None, ""
    if (evident := evident_positive(classes)) is not None:
        return evident, "going by the names"
    if counts is None:
        return 1, "the last in the alphabet"
    if counts[0] == counts[1]:
        return 1, "the last of two equally common classes"
    return int(counts[1] < counts[0]), "the rarer class"


def model_classes(classes: Sequence[str], positive: int | None) -> tuple[tuple[str, ...], list[int]]:
    """The classes of the model, and which of them each of the data's `classes` becomes."""
    if positive is None:
        return tuple(classes), list(range(len(classes)))
    return class_pair(classes, positive), [int(label == positive) for label in range(len(classes))]


def class_pair(classes: Sequence[str], positive: int) -> tuple[str, str]:
    """The names of the negative and the positive class."""
    return (classes[1 - positive] if len(classes) == 2 else f"not {classes[positive]}"), classes[positive]
