"""NAME.labels.csv, which `label` writes and `train` reads: a row for each answer, the earliest first."""

from __future__ import annotations

import csv
import io
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from pixlogit.core.classes import choose_good, class_key
from pixlogit.core.yes_no import truth
from pixlogit.photos.read.clip_groups import groups_for_training
from pixlogit.photos.read.dataset import PhotoDataset
from pixlogit.photos.read.folders import keys_by_pattern
from pixlogit.photos.read.listed import find_listed
from pixlogit.photos.read.source import Photo
from pixlogit.support.errors import PixlogitError
from pixlogit.support.spreadsheet import as_text, from_text

if TYPE_CHECKING:
    from pixlogit.tables.read.table import Table

COLUMNS = ("photo", "label", "audit", "group", "content")


class Answer(NamedTuple):
    label: str  # empty for a photo that was skipped
    audit: bool | None = None  # whether it is in the random sample; None until that is known
    group: str = ""
    content: str = ""  # the start of its SHA-256, by which it is found again if it moves
    others: tuple[tuple[str, str], ...] = ()  # cells in columns of the user's own


Answers = dict[str, Answer]  # by the photo's path from the file's folder


def content_mark(fingerprint: int) -> str:
    """With a letter first, lest a spreadsheet take it for a number."""
    return f"h{fingerprint:016x}"


def is_labels_file(table: Table) -> bool:
    return all(map(table.match, COLUMNS[:3]))


def read_answers(table: Table, classes: Sequence[str] = ()) -> Answers:
    """A label is spelled as among the `classes`, or else as in its first row."""
    if not is_labels_file(table):
        raise PixlogitError(f"{table.origin} is no labels file: it lacks the columns photo, label and audit.")
    if table.broken:
        raise PixlogitError(f"{table.origin} cannot be read: {next(iter(table.broken.values()))}.")
    extra = [name for name in table.names if name not in map(table.match, COLUMNS)]
    names = [*COLUMNS, *extra]
    cells = (table.column(name).text.fill_null("") if table.match(name) else [""] * len(table) for name in names)
    answers: Answers = {}
    spellings = {class_key(name): name for name in classes}
    for row, (photo, label, audit, group, content, *rest) in enumerate(zip(*cells, strict=True)):
        if audit.strip() and truth(audit) is None:
            raise PixlogitError(f"In {table.origin}, {table.where(row)} has '{audit}' under audit. Write yes or no.")
        label = from_text(label.strip())
        label = spellings.setdefault(class_key(label), label)
        others = tuple((from_text(name), from_text(cell)) for name, cell in zip(extra, rest, strict=True) if cell)
        answer = Answer(label, truth(audit), from_text(group.strip()), content.strip(), others)
        if photo.strip() and answers.setdefault(from_text(photo.strip()), answer).label != label:
            raise PixlogitError(f"{table.origin} has two labels for '{photo}'. Delete one of the rows.")
    return answers


def answers_csv(answers: Answers) -> str:
    """With a byte order mark, by which a spreadsheet knows UTF-8."""
    text = io.StringIO()
    marks = {True: "yes", False: "no", None: ""}
    extra = list(dict.fromkeys(name for answer in answers.values() for name, _ in answer.others))
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow([*COLUMNS, *map(as_text, extra)])
    for photo, (label, audit, group, content, others) in answers.items():
        cells = [photo, label, marks[audit], group, content, *(dict(others).get(name, "") for name in extra)]
        writer.writerow(map(as_text, cells))
    return "\ufeff" + text.getvalue()


def labelled_photos(tables: Sequence[Table], group_by: str | None, good: str | None = None) -> PhotoDataset:
    photos: list[Photo] = []
    answers: list[Answer] = []
    given = []  # the groups that the files name
    for number, table in enumerate(tables):
        labelled = {photo: answer for photo, answer in read_answers(table).items() if answer.label}
        photos += find_listed(labelled, table.path.parent if table.path else Path())
        answers += labelled.values()
        given += [answer.group and f"{number} {answer.group}" for answer in labelled.values()]
    if not photos:
        raise PixlogitError(f"{tables[0].origin} has no labels yet. Add some with pixlogit label.")
    classes, labels = np.unique(np.array([answer.label for answer in answers]), return_inverse=True)
    names = [photo.name for photo in photos]
    of_clips = groups_for_training(photos, labels, choose_good(classes.tolist(), good))
    groups = [own or of_clip or str(row) for row, (own, of_clip) in enumerate(zip(given, of_clips, strict=True))]
    audit = np.array([bool(answer.audit) for answer in answers])
    notes: list[str] = []
    keys, key_names = (None, []) if group_by is None else keys_by_pattern(names, group_by, notes)
    return PhotoDataset(
        photos,
        names,
        classes.tolist(),
        labels,
        in_test=audit if audit.any() else None,
        keys=keys,
        key_names=key_names,
        repeats=np.unique(groups, return_inverse=True)[1],
        notes=notes,
        listed=True,
        is_growing=True,
        actively_sampled=any(answer.audit is not None for answer in answers),
    )
