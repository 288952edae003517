"""What the page shows of a session: the state, a list of photos, and pictures."""

from __future__ import annotations

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from PIL import Image

from pixlogit.core.splitting.folds import is_drawn_for_audit
from pixlogit.label.last_finish import LastFinish
from pixlogit.label.session import Session
from pixlogit.photos.features.embedding import embed_all, fingerprint_of
from pixlogit.photos.heat_map import PhotoView
from pixlogit.photos.read.decode import WHOLE, decode_to_show
from pixlogit.photos.read.source import Photo, content
from pixlogit.support.arrays import Indices
from pixlogit.support.errors import PixlogitError, Unreadable
from pixlogit.support.files import printable
from pixlogit.support.parallel import Runtime

if TYPE_CHECKING:
    from pixlogit.label.learner import Learner, Sample

VIEWS = ("next", "checks", "likeliest", "like", "oddest", "doubted", "labelled")
_TAUGHT_FOR_EACH_CHECK = 3
_SURE = 0.85


def state(session: Session, last: LastFinish | None = None) -> dict[str, Any]:
    problem = session.reader.problem
    try:
        session.refresh()
    except PixlogitError as error:
        problem = str(error)
    store = session.store
    learner = _current(session)
    errors = session.errors()
    counts = Counter(answer.label for photo, answer in store.answers.items() if session.rows.get(photo) not in errors)
    result = {
        "name": session.pile.name,
        "file": str(store.path),
        "total": len(session.pile.photos) - len(session.moved),
        "read": len(session.reader.embeddings),
        "ready": session.is_read,
        "problem": problem,
        "classes": [{"name": name, "count": counts[name]} for name in store.classes],
        "skipped": counts[""],
        "put_off": len(session.put_off),
        "unreadable": len(errors),
        "errors": [[session.pile.photos[row].name, why] for row, why in islice(errors.items(), 200)],
        "score": None,
        "lacking": "Label a few photos of each class first.",
    }
    if learner:
        from pixlogit.label.lacking import lacking
        from pixlogit.label.score import score

        guessed = learner.guesses[learner.sample.open]
        stopped = last is not None and last.verdict["level"] == "stop" and last.version == session.version
        unreviewed = session.unreviewed(session.sample or learner.sample)
        result |= {
            "score": score(learner, session.settled, stopped) | {"unreviewed": len(unreviewed)},
            "lacking": lacking(session),
            "guessed": np.bincount(guessed, minlength=len(store.classes)).tolist() if learner.model else None,
        }
    return result


def _current(session: Session) -> Learner | None:
    """A fit to other classes is of no use, however briefly."""
    if session.learner and session.learner.sample.annotations.classes != session.store.classes:
        session.caught_up(None)
    learner = session.learner
    return learner if learner and learner.sample.annotations.classes == session.store.classes else None


def photos(session: Session, view: str, of: str, count: int, start: int = 0) -> list[dict[str, Any]]:
    """`of` is a class, or for `like` a photo's number."""
    learner = _current(session)
    sample = session.sample
    guesses = {}
    classes = session.store.classes
    rows: Iterable[int] = []
    if view == "labelled":
        named = (photo for photo, answer in reversed(session.store.answers.items()) if answer.label == of)
        errors = session.errors()
        rows = (row for row in map(session.rows.get, named) if row is not None and row not in errors)
    elif not (sample and learner):
        rows = _unread(session) if view == "next" else []
    elif view == "next":
        rows = [*islice(_mixed(sample, learner), start + count)] or _unread(session)
    elif view == "checks":
        rows = sample.to_audit.tolist() + _unreviewed(session, sample)
    elif view == "doubted":
        guesses = _doubts(session, sample, learner)
        rows = guesses or sorted(_unreviewed(session, sample), key=lambda row: sample.annotations.y[row])
    elif view == "likeliest":
        rows = _open(sample, learner.likeliest(classes.index(of))) if of in classes else []
    elif view == "oddest":
        rows = _open(sample, np.argsort(-sample.index.oddness, kind="stable"))
    elif of.isdecimal() and int(of) < len(sample.reserved) and not sample.reserved[int(of)]:
        rows = _open(sample, np.argsort(-sample.index.likeness(np.array([int(of)]))[:, 0], kind="stable"))
    return describe(session, islice(_one_of_each_copy(session, rows), start, start + count), guesses)


def _doubts(session: Session, sample: Sample, learner: Learner) -> dict[int, int]:
    """By photo, the class that the model would give it instead."""
    still = sample.annotations.y[: len(learner.guesses)] == learner.sample.annotations.y
    settled = session.put_off.union(session.rows.get(photo, -1) for photo in session.store.notes.confirmed)
    doubted = zip(*(array.tolist() for array in learner.doubted), strict=True)
    return {row: guess for row, guess in doubted if still[row] and not sample.reserved[row] and row not in settled}


def _unreviewed(session: Session, sample: Sample) -> list[int]:
    """All of them: to correct only those that the model doubts would flatter its score."""
    return [row for row in session.unreviewed(sample) if row not in session.put_off]


def _open(sample: Sample, order: Indices) -> list[int]:
    return order[sample.open[order]][:2000].tolist()


def _one_of_each_copy(session: Session, rows: Iterable[int]) -> Iterator[int]:
    copies = session.index.copies if session.index else np.empty(0)
    seen = set()
    for row in rows:
        kind = copies[row] if row < len(copies) else -1 - row
        if kind not in seen and row not in session.unshown:
            seen.add(kind)
            yield row


def _mixed(sample: Sample, learner: Learner) -> Iterator[int]:
    """The most useful photos, from different groups first, and a spot check after every few."""
    annotations = sample.annotations
    index = sample.index
    useful = np.array(list(dict.fromkeys(_open(sample, learner.most_useful))), np.intp)
    leads = np.isin(np.arange(len(useful)), np.unique(index.groups[useful], return_index=True)[1])
    queue = np.r_[useful[leads], useful[~leads]].tolist()[::-1]
    checks = sample.to_audit[:200].tolist()[::-1]
    audited = len(np.unique(index.copies[annotations.audit == 1]))
    taught = len(np.unique(index.copies[annotations.audit == 0]))
    was_check = bool(len(annotations.sequence) and annotations.audit[annotations.sequence[-1]] == 1)
    while queue or checks:
        is_due = _TAUGHT_FOR_EACH_CHECK * (audited + 1) <= taught and not was_check
        was_check = bool(checks) and (is_due or not queue)
        audited = audited + was_check
        taught = taught + (not was_check)
        yield (checks if was_check else queue).pop()


def _unread(session: Session) -> Iterator[int]:
    """Until the network has caught up, the photos come as they lie, less those that the audit will want."""
    start = int(session.index.read.nonzero()[0][-1]) + 1 if session.index else 0
    errors = session.errors()
    for row, photo in islice(enumerate(session.pile.photos), start, None):
        if photo.name in session.store.answers or row in errors:
            continue
        try:
            digest = hashlib.sha256(content(photo)).hexdigest()
        except Unreadable as error:
            session.unshown[row] = str(error)
            continue
        if not is_drawn_for_audit(np.array([fingerprint_of(digest)], np.uint64), session.seed)[0]:
            yield row


def describe(session: Session, rows: Iterable[int], guesses: dict[int, int] | None = None) -> list[dict[str, Any]]:
    learner = _current(session)
    sample = session.sample
    items = []
    for row in rows:
        photo = session.pile.photos[row]
        answer = session.store.answers.get(photo.name)
        item = {
            "id": row,
            "name": printable(_shown_name(photo)),
            "label": answer and answer.label,
            "audit": bool(answer and answer.audit),
        }
        if sample and row < len(sample.reserved) and sample.index.read[row]:
            item["audit"] = bool(sample.reserved[row])
            item["copies"] = int(np.sum(sample.index.copies == sample.index.copies[row])) - 1
            if learner and learner.model and not item["audit"] and row < len(learner.guesses):
                guess = (guesses or {}).get(row, learner.guesses[row])
                if learner.sample.index.read[row]:
                    item |= {
                        "guess": learner.sample.annotations.classes[guess],
                        "sure": bool(learner.proba[row, guess] > _SURE),
                    }
        items.append(item)
    return items


def _shown_name(photo: Photo) -> str:
    name = photo.inside or photo.name
    return name if photo.time is None else f"{name} at {photo.time:g} s"


def picture(session: Session, row: int, side: int) -> Image.Image:
    ranges = session.reader.extraction.config.ranges if session.reader.extraction else None
    try:
        image = decode_to_show(content(session.pile.photos[row]), ranges, side, session.region).image
    except Unreadable as error:
        session.unshown[row] = str(error)
        raise
    image.thumbnail((side, side))
    return image


def heat_map(session: Session, row: int, side: int) -> Image.Image:
    """Orange speaks for the guess."""
    learner = _current(session)
    if not (learner and learner.model and "guess" in describe(session, [row])[0]):
        raise PixlogitError("There is no guess for this photo.")
    trace = learner.model.trace(learner.sample.index.loaded, row)
    sign = 1 if trace.label == trace.positive else -1
    view = cast(PhotoView, trace.terms.view)
    if view.region != WHOLE:  # the page shows only that
        view = replace(view, photo=picture(session, row, side), region=WHOLE)
    return view.heat_map(sign * trace.terms.values, side, trace.terms.outline)


def try_frame(session: Session, data: bytes) -> dict[str, float]:
    """Each class's share of the learner's belief. Nothing is kept."""
    from pixlogit.photos.features.items import LoadedPhotos

    if not ((learner := _current(session)) and learner.model):
        return {}
    photo = Photo("frame", image=data)
    extraction = replace(learner.sample.index.loaded.extraction, caches=False)
    loaded = LoadedPhotos([photo], list(embed_all([photo], extraction, Runtime(live=True))), extraction, Runtime())
    if loaded.errors:
        raise Unreadable(f"Cannot read the frame: {loaded.errors[0]}.")
    proba = learner.model.predict_proba(loaded, np.arange(1))[0]
    return dict(zip(learner.model.classes, proba.tolist(), strict=True))
