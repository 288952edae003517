"""Whether there are enough labels to train on. It takes only the answers, so it is known before any photo is read."""

from collections import defaultdict

from pixlogit.core.classes import choose_good
from pixlogit.core.splitting.split import MIN_GOOD_GROUPS, MIN_GROUPS_PER_CLASS, MIN_PER_CLASS
from pixlogit.label.session import Session
from pixlogit.photos.good_parts.good_class import MIN_GOOD_PHOTOS
from pixlogit.photos.read.labels_file import Answer
from pixlogit.support.errors import counted, some_of


def lacking(session: Session) -> str | None:
    """Why `train` would refuse the labels."""
    classes = session.store.classes
    used = {answer.label for answer in session.store.answers.values()} - {""}
    groups = _training_groups(session)
    good = choose_good(classes, None)
    if good is not None:
        defects = [name for name in classes if name != classes[good] and _can_be_learned(groups[name])]
        if not defects:
            return _lacking_good_parts(session, classes[good])
        used = {classes[good], *defects}  # the other kinds are only measured
    wanted = [name for name in classes if name in used or len(used) < 2]
    if len(wanted) < 2:
        return "Name at least two classes, or call the only one 'good'."
    missing = {name: MIN_PER_CLASS - len(groups[name]) for name in wanted}
    if short := [f"{count} more of '{name}'" for name, count in missing.items() if count > 0]:
        rest = f", and more of {counted(len(short) - 3, 'other')}" if short[3:] else ""
        return f"To finish, it needs {' and '.join(short[:3])}{rest}."
    if alike := [name for name in wanted if len(set(groups[name])) < MIN_GROUPS_PER_CLASS]:
        return f"To finish, it needs {some_of(alike)} from another burst, time or subject."
    return None


def _can_be_learned(groups: list[str]) -> bool:
    return len(groups) >= MIN_PER_CLASS and len(set(groups)) >= MIN_GROUPS_PER_CLASS


def _lacking_good_parts(session: Session, name: str) -> str | None:
    groups = [group for group, answer in _usable(session) if answer.label == name]
    if len(groups) < MIN_GOOD_PHOTOS:
        return f"To finish with good parts alone, it needs {MIN_GOOD_PHOTOS - len(groups)} more of '{name}'."
    if len(set(groups)) < MIN_GOOD_GROUPS:
        return f"To finish with good parts alone, it needs '{name}' from another burst, time or subject."
    return None


def _usable(session: Session) -> list[tuple[str, Answer]]:
    """The group and the answer of each photo that has a label and is readable."""
    errors = session.errors()
    return [
        (answer.group or photo, answer)
        for photo, answer in session.store.answers.items()
        if answer.label and session.rows.get(photo) not in errors
    ]


def _training_groups(session: Session) -> dict[str, list[str]]:
    """By class, the group of each usable photo that is neither in the audit sample nor related to it."""
    usable = _usable(session)
    audited = {group for group, answer in usable if answer.audit}
    groups = defaultdict(list)
    for group, answer in usable:
        if group not in audited:
            groups[answer.label].append(group)
    return groups
