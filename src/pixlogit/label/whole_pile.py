"""A finished model, applied to the whole pile: a row for each photo, or a sorted copy."""

import hashlib
from collections.abc import Iterator
from dataclasses import replace
from itertools import tee
from pathlib import Path

from pixlogit.core.classes import REVIEW
from pixlogit.core.prediction import Row
from pixlogit.label.session import Session
from pixlogit.photos.features.embedding import fingerprint_of
from pixlogit.photos.predictor import PhotoPredictor
from pixlogit.photos.read.labels_file import Answer, content_mark
from pixlogit.photos.read.source import Photo, read_once
from pixlogit.photos.sort.sorter import Sorter
from pixlogit.support.errors import PixlogitError
from pixlogit.support.files import printable


def predicted(session: Session, model: PhotoPredictor) -> Iterator[tuple[Photo, Row]]:
    """Each photo comes with the very bytes that were scored. The user's own label decides its action."""
    answers = session.store.answers
    there = (photo for row, photo in enumerate(session.pile.photos) if row not in session.moved)
    photos, to_score = tee(map(read_once, sorted(there, key=lambda photo: photo.name)))
    for photo, prediction in zip(photos, model.stream(to_score, batch=model.batch()), strict=True):
        row = prediction.to_dict()
        row.pop("time", None)  # a frame's name has it
        action = row.pop("action")
        given = "" if prediction.error else _label_for(photo.image, answers.get(photo.name))
        yield photo, row | {"your_label": given, "action": given or action}


def sort_into(folder: Path, session: Session, model: PhotoPredictor) -> Iterator[tuple[str, str | None]]:
    """Each photo's name, and why it could not be copied if it could not."""
    sorter = Sorter(folder, model, [])
    for photo, row in predicted(session, model):
        label = row["your_label"] or (None if row["action"] == REVIEW else row["label"])
        inside = session.pile.without_class_folder(photo, session.store.notes.all_names)
        fault = None
        try:
            sorter.place(replace(photo, inside=inside, error=None), [label])
        except (PixlogitError, OSError) as error:
            fault = printable(str(getattr(error, "strerror", None) or error))
        yield photo.name, fault


def _label_for(data: bytes | None, answer: Answer | None) -> str:
    """A label does not hold for another photo that has taken the name since."""
    if answer is None or data is None:
        return ""
    fingerprint = fingerprint_of(hashlib.sha256(data).hexdigest())
    return answer.label if answer.content in ("", content_mark(fingerprint)) else ""
