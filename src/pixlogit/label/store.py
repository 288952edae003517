"""The answers and the classes. A change counts only once it is on disk."""

import secrets
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from pixlogit.core.classes import MAX_CLASSES, class_key, same_class
from pixlogit.label.notes import Notes
from pixlogit.photos.read.labels_file import COLUMNS, Answer, Answers, answers_csv, read_answers
from pixlogit.support.errors import PixlogitError
from pixlogit.support.files import InUse, stamp, write_text

Changes = dict[str, Answer | None]  # by photo; None takes its answer away

_MAX_CLASS_LENGTH = 60
_MAX_UNDOS = 1000


class _Step(NamedTuple):
    before: Changes
    after: Changes
    earlier: Notes  # of the confirmed photos, only those of this step
    later_classes: list[str]


class LabelStore:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._notes_path = path.with_name(f".{path.name}.classes")
        self._lock = FileLock(path.with_name(f".{path.name}.lock"), blocking=False, thread_local=False)
        try:
            self._lock.acquire()
        except Timeout:
            raise PixlogitError(f"Another pixlogit label has {path.name} open. Use its page, or stop it.") from None
        self.answers: Answers = {}
        self.notes = Notes.read(self._notes_path) if path.exists() else Notes()
        self._stamp: tuple[int, ...] | None = None
        self._replaced: dict[str, set[str | None]] = {}  # for each photo that was answered here, its earlier labels
        self._steps: dict[str, _Step] = {}
        self.reload()

    @property
    def classes(self) -> list[str]:
        return self.notes.classes

    def close(self) -> None:
        self._lock.release()

    def reload(self) -> None:
        """If someone has edited the file meanwhile, their edits stand. But a spreadsheet saves the file as it was when
        opened, so an answer given here stays where the file lacks it, or has the label that it replaced."""
        if (now := stamp(self.path)) in (None, self._stamp):
            return
        from pixlogit.tables.read.sources import read_table  # loads Polars

        found = read_answers(read_table(self.path, expect=COLUMNS[:3]), self.classes)
        newer: Changes = {
            photo: self.answers.get(photo)
            for photo, replaced in self._replaced.items()
            if _label(found.get(photo)) in {None, *replaced} - {_label(self.answers.get(photo))}
        }
        if newer:  # a class that was emptied stays too, or the keys of the rest would move
            self._write(found | newer, self.notes)
        else:
            self.notes = self.notes.with_classes(answer.label for answer in found.values())
            self.answers = found
            self._stamp = now

    def commit(self, changes: Changes, notes: Notes | None = None) -> None:
        """A photo keeps its place in the file, which is that of its first answer."""
        self.reload()
        before = self.answers
        self._write(before | changes, notes or self.notes)
        for photo, answer in changes.items():
            if _label(before.get(photo)) != _label(answer):
                self._replaced.setdefault(photo, set()).add(_label(before.get(photo)))

    def _write(self, every: Changes, notes: Notes) -> None:
        answers = {photo: answer for photo, answer in every.items() if answer is not None}
        notes = notes.with_classes(answer.label for answer in answers.values())
        try:
            write_text(self.path, answers_csv(answers))
        except InUse as error:  # the page keeps the photo on show, so a second labels file would only mislead
            error.spare.unlink()
            raise PixlogitError(f"Another program holds {self.path.name}. Close it there, and answer again.") from None
        if notes != self.notes or self._stamp is None or not self._notes_path.exists():
            with suppress(PixlogitError):  # the answer itself is saved
                notes.write(self._notes_path)
        self.notes = notes
        self.answers = answers
        self._stamp = stamp(self.path)

    def step(self, changes: Changes, notes: Notes | None = None) -> str:
        """A commit that can be undone, by the token that it returns."""
        before = {photo: self.answers.get(photo) for photo in changes}
        earlier = replace(self.notes, confirmed=self.notes.confirmed.intersection(changes))
        self.commit(changes, notes)
        self._steps[token := secrets.token_hex(8)] = _Step(before, changes, earlier, self.classes)
        if len(self._steps) > _MAX_UNDOS:
            del self._steps[next(iter(self._steps))]
        return token

    def undo(self, token: str) -> list[str]:
        """The photos that are as before. One that has been answered again since, as in another tab, stays."""
        self.reload()
        if token not in self._steps:
            raise PixlogitError("That step can no longer be undone.")
        before, after, earlier, later_classes = self._steps[token]
        still = [photo for photo, answer in after.items() if _label(self.answers.get(photo)) == _label(answer)]
        notes = self.notes.with_confirmed(earlier.confirmed.intersection(still), among=still)
        if self.classes == later_classes:
            notes = replace(earlier, confirmed=notes.confirmed)
        if (after and not still) or any(_label(before[photo]) not in (None, "", *notes.classes) for photo in still):
            raise PixlogitError("That step can no longer be undone, as it has been changed since.")
        self.commit({photo: before[photo] for photo in still}, notes)
        del self._steps[token]
        return still

    def add_classes(self, names: list[str]) -> str:
        """A former name that is added again stands for itself once more."""
        names = [*map(checked_class, names)]
        if len(set(map(class_key, names))) < len(names):
            raise PixlogitError("The classes need names that differ in more than their case.")
        new = [name for name in names if not same_class(name, self.classes)]
        if len(self.classes) + len(new) > MAX_CLASSES:
            raise PixlogitError(f"There can be at most {MAX_CLASSES} classes.")
        renamed = {old: present for old, present in self.notes.renamed.items() if not same_class(old, new)}
        return self.step({}, replace(self.notes.with_classes(new), renamed=renamed))

    def rename(self, old: str, new: str) -> str:
        """To another class's name, this merges the two. To no name, it removes a class that has no photos."""
        self.require(old)
        members = {photo: answer for photo, answer in self.answers.items() if answer.label == old}
        if not new.strip() and not members:
            return self.step({}, self.notes.with_renamed(old, ""))
        others = [name for name in self.classes if name != old]
        new = checked_class(new)
        new = next((others[position] for position in same_class(new, others)), new)
        changes: Changes = {photo: answer._replace(label=new) for photo, answer in members.items()}
        return self.step(changes, self.notes.with_renamed(old, new))

    def require(self, name: str) -> None:
        self.reload()
        if name not in self.classes:
            raise PixlogitError(f"There is no class '{name}'. It may have been renamed in another tab.")


def checked_class(name: str) -> str:
    name = " ".join(name.split())
    if not 0 < len(name) <= _MAX_CLASS_LENGTH or name.encode(errors="replace").decode() != name or "\0" in name:
        raise PixlogitError(f"A class needs a name, of up to {_MAX_CLASS_LENGTH} letters.")
    return name


def _label(answer: Answer | None) -> str | None:
    return answer and answer.label
