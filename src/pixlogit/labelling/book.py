"""The answers and the classes. A change counts only once it is on disk."""

import json
import secrets
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

from pixlogit.data.classes import MOST_CLASSES, class_key, same_class
from pixlogit.data.labels_file import COLUMNS, Answer, Answers, answers_csv, read_answers
from pixlogit.support.errors import PixlogitError
from pixlogit.support.files import stamp, write_text

Changes = dict[str, Answer | None]  # by photo; None takes its answer away

_LONGEST_CLASS = 60
_MOST_UNDOS = 1000


class Book:
    def __init__(self, path: Path) -> None:
        self.path, self._order = path, path.with_name(f".{path.name}.classes")
        self._lock = FileLock(path.with_name(f".{path.name}.lock"), blocking=False, thread_local=False)
        try:
            self._lock.acquire()
        except Timeout:
            raise PixlogitError(f"Another pixlogit label has {path.name} open. Use its page, or stop it.") from None
        self.answers: Answers = {}
        self.classes: list[str] = []  # in the order of their keys, and also those without a photo
        self.version = 0  # rises with every change
        self._stamp: tuple[int, ...] | None = None
        self._replaced: dict[str, set[str | None]] = {}  # for each photo that was answered here, its earlier labels
        self._steps: dict[str, tuple[Changes, Changes, list[str], list[str]]] = {}
        with suppress(OSError, ValueError, TypeError):
            self.classes = [*map(str, json.loads(self._order.read_bytes()))] if path.exists() else []
        self.reload()

    def close(self) -> None:
        self._lock.release()

    def reload(self) -> None:
        """If someone has edited the file meanwhile, their edits stand. But a spreadsheet saves the file as it was when
        opened, so an answer given here stays where the file lacks it, or has the label that it replaced."""
        if (now := stamp(self.path)) in (None, self._stamp):
            return
        from pixlogit.data.tables.read import read_table  # loads Polars

        found = read_answers(read_table(self.path, expect=COLUMNS[:3]), self.classes)
        newer: Changes = {
            photo: self.answers.get(photo)
            for photo, replaced in self._replaced.items()
            if _label(found.get(photo)) in {None, *replaced} - {_label(self.answers.get(photo))}
        }
        if newer:  # a class that was emptied stays too, or the keys of the rest would move
            self._write(found | newer, self.classes)
        else:
            self.answers, self.classes, self._stamp = found, _with_those_used(self.classes, found), now
            self.version += 1

    def commit(self, changes: Changes, classes: list[str] | None = None) -> None:
        """A photo keeps its place in the file, which is that of its first answer."""
        self.reload()
        before = self.answers
        self._write(before | changes, self.classes if classes is None else classes)
        for photo, answer in changes.items():
            if _label(before.get(photo)) != _label(answer):
                self._replaced.setdefault(photo, set()).add(_label(before.get(photo)))

    def _write(self, every: Changes, classes: list[str]) -> None:
        answers = {photo: answer for photo, answer in every.items() if answer is not None}
        classes = _with_those_used(classes, answers)
        write_text(self.path, answers_csv(answers))
        if classes != self.classes or not self._order.exists():
            with suppress(PixlogitError):  # without it, the classes come back in the order of the file
                write_text(self._order, json.dumps(classes))
        self.answers, self.classes, self._stamp = answers, classes, stamp(self.path)
        self.version += 1

    def step(self, changes: Changes, classes: list[str] | None = None) -> str:
        """A commit that can be undone, by the token that it returns."""
        before, earlier = {photo: self.answers.get(photo) for photo in changes}, self.classes
        self.commit(changes, classes)
        self._steps[token := secrets.token_hex(8)] = before, changes, earlier, self.classes
        if len(self._steps) > _MOST_UNDOS:
            del self._steps[next(iter(self._steps))]
        return token

    def undo(self, token: str) -> list[str]:
        """The photos that are as before. One that has been answered again since, as in another tab, stays."""
        self.reload()
        if token not in self._steps:
            raise PixlogitError("That step can no longer be undone.")
        before, after, earlier, later = self._steps[token]
        still = [photo for photo, answer in after.items() if _label(self.answers.get(photo)) == _label(answer)]
        classes = earlier if self.classes == later else self.classes
        if (after and not still) or any(_label(before[photo]) not in (None, "", *classes) for photo in still):
            raise PixlogitError("That step can no longer be undone, as it has been changed since.")
        self.commit({photo: before[photo] for photo in still}, classes)
        del self._steps[token]
        return still

    def add_classes(self, names: list[str]) -> str:
        classes = list(self.classes)
        if len(names) > 1 and len({class_key(checked_class(name)) for name in names}) < len(names):
            raise PixlogitError("The classes need names that differ in more than their case.")
        for name in map(checked_class, names):
            classes += [] if same_class(name, classes) else [name]
        if len(classes) > MOST_CLASSES:
            raise PixlogitError(f"There can be at most {MOST_CLASSES} classes.")
        return self.step({}, classes)

    def rename(self, old: str, new: str) -> str:
        """To another class's name, this merges the two. To no name, it removes a class that has no photos."""
        self.require(old)
        members = {photo: answer for photo, answer in self.answers.items() if answer.label == old}
        others = [name for name in self.classes if name != old]
        if not new.strip() and not members:
            return self.step({}, others)
        new = checked_class(new)
        new = next((others[at] for at in same_class(new, others)), new)
        classes = others if new in others else [new if name == old else name for name in self.classes]
        return self.step({photo: answer._replace(label=new) for photo, answer in members.items()}, classes)

    def require(self, name: str) -> None:
        self.reload()
        if name not in self.classes:
            raise PixlogitError(f"There is no class '{name}'. It may have been renamed in another tab.")


def checked_class(name: str) -> str:
    name = " ".join(name.split())
    if not 0 < len(name) <= _LONGEST_CLASS or name.encode(errors="replace").decode() != name or "\0" in name:
        raise PixlogitError(f"A class needs a name, of up to {_LONGEST_CLASS} letters.")
    return name


def _label(answer: Answer | None) -> str | None:
    return answer and answer.label


def _with_those_used(classes: list[str], answers: Answers) -> list[str]:
    return list(filter(None, dict.fromkeys([*classes, *(answer.label for answer in answers.values())])))
