"""One sitting at a pile. Answers come from several threads; the reading and the fitting go on behind them."""

from __future__ import annotations

import hashlib
import threading
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from pixlogit.label.pile import MAX_PHOTOS, Pile
from pixlogit.label.reader import Reader
from pixlogit.label.store import Changes, LabelStore, checked_class
from pixlogit.photos.read.crop import crop_of
from pixlogit.photos.read.decode import WHOLE
from pixlogit.photos.read.labels_file import Answer, content_mark
from pixlogit.photos.read.source import Photo
from pixlogit.support.errors import PixlogitError
from pixlogit.support.progress import log

if TYPE_CHECKING:  # these load SciPy, which the first photos do not wait for
    from pixlogit.label.index import EmbeddingIndex
    from pixlogit.label.learner import Learner, Sample
    from pixlogit.photos.features.items import LoadedPhotos


class Session:
    def __init__(self, source: str, classes: list[str], seed: int = 0, crop: str | None = None) -> None:
        classes = [*map(checked_class, classes)]
        self.seed = seed
        self.pile = Pile.at(source)
        self.store = LabelStore(self.pile.labels)
        try:
            self.crop = crop or self.store.notes.crop  # as it was typed
            self.pile.gather(self.store.answers, self.crop)
            self.region = crop_of(self.crop, self.pile.photos)
            self._remember_the_crop()
            self._add_named_classes(classes)
            self.in_class_folders = self._start_from_folders(bool(classes))
        except BaseException:
            self.store.close()
            raise
        self.lock = threading.RLock()
        self.rows = {photo.name: row for row, photo in enumerate(self.pile.photos)}
        self.reader = Reader(self.pile.photos, self._on_read, self.region)
        self.index: EmbeddingIndex | None = None
        self.learner: Learner | None = None
        self.settled = False
        self.unshown: dict[int, str] = {}  # photos that failed on their way to the page
        self.put_off: set[int] = set()  # skipped with their labels kept, and not offered for review meanwhile
        self.moved: set[int] = set()  # no longer there, and their answers have gone to the new place
        self._sample: Sample | None = None
        self._fitter = ThreadPoolExecutor(1)
        self._stale = False
        self._fitting: Future[None] = self._fitter.submit(lambda: None)

    def _remember_the_crop(self) -> None:
        if self.crop != self.store.notes.crop:
            self.store.commit({}, replace(self.store.notes, crop=self.crop))
        elif self.region != WHOLE:
            log.info(f"It shows and learns --crop {self.crop}, as last time. --crop 0,0,1,1 gives the whole frame.")

    def _add_named_classes(self, classes: list[str]) -> None:
        """Those that were renamed, merged or removed on the page stay so."""
        present = {name: self.store.notes.present_name(name) for name in classes}
        for old, new in present.items():
            if new != old:
                log.info(f"The class '{old}' " + (f"is now '{new}'." if new else "was removed on the page."))
        if classes:
            self.store.add_classes([name for name in classes if present[name] == name])

    def _start_from_folders(self, classes_are_named: bool) -> set[str]:
        """Gives each photo without an answer the label of its class folder. Returns all photos in such folders."""
        store = self.store
        by_folder = self.pile.folder_labels(store.notes.all_names if classes_are_named or store.answers else [])
        present = {name: store.notes.present_name(name) for name in sorted(set(by_folder.values()))}
        new = [photo for photo, name in by_folder.items() if present[name] and photo not in store.answers]
        if new:
            notes = store.notes.with_classes(present.values()).with_confirmed([], among=new)
            store.commit({photo: Answer(present[by_folder[photo]]) for photo in new}, notes)
        return set(by_folder)

    def close(self) -> None:
        self.reader.stop()
        self._fitter.shutdown(cancel_futures=True)
        with self.lock:
            self.store.close()

    @property
    def is_read(self) -> bool:
        return self.reader.reported == len(self.pile.photos)

    @property
    def version(self) -> str:
        """A digest of all that decides what Finish makes: the labels, and the photos that have been read."""
        labels = [(photo, a.label, a.audit, a.group) for photo, a in self.store.answers.items() if a.label]
        read = zip(self.pile.photos, self.reader.embeddings, strict=False)
        photos = [(photo.name, one.fingerprint) for row, (photo, one) in enumerate(read) if row not in self.moved]
        return hashlib.sha256(repr((sorted(labels), sorted(photos), self.is_read, self.region)).encode()).hexdigest()

    @property
    def sample(self) -> Sample | None:
        """Of the present answers. The learner's may be older."""
        with self.lock:
            if self._sample is None and (index := self.index):
                from pixlogit.label.learner import Annotations, Sample

                size = len(index.read)
                places = {name: position for position, name in enumerate(self.store.classes)}
                known = [(self.rows.get(photo, size), answer) for photo, answer in self.store.answers.items()]
                cells = [(r, places.get(a.label, -1), -1 if a.audit is None else a.audit) for r, a in known if r < size]
                rows, labels, annotations = np.array(cells, np.intp).reshape(-1, 3).T
                y = np.full(size, -1)
                audit = np.full(size, -1)
                answered = np.zeros(size, bool)
                y[rows] = labels
                audit[rows] = annotations
                answered[rows] = True
                self._sample = Sample(index, Annotations(self.store.classes, y, answered, audit, rows))
            return self._sample

    def refresh(self) -> None:
        """Takes in what was edited in the file."""
        with self.lock:
            answers = self.store.answers
            self.store.reload()
            if self.store.answers is not answers:
                self._changed()

    def caught_up(self, seconds: float | None) -> None:
        wait([self._fitting], seconds)

    def _changed(self) -> None:
        self._sample = None
        self._stale = True
        with suppress(RuntimeError):  # it is closing
            self._fitting = self._fitter.submit(self._refit)
            self._fitter.submit(self._judge)

    def _refit(self) -> None:
        with self.lock:
            sample = self.sample
            self._stale = False
        if sample and not (self.learner and self.learner.sample is sample):
            from pixlogit.label.learner import Learner

            learner = Learner.fit(sample)
            learner.most_useful  # noqa: B018 (computed here, so that no answer waits for it)
            self.learner = learner

    def _judge(self) -> None:
        if self.learner and not self._stale:
            from pixlogit.label.score import has_settled

            self.settled = has_settled(self.learner)

    def _on_read(self, loaded: LoadedPhotos) -> None:
        from pixlogit.label.index import EmbeddingIndex

        answers = self.store.answers
        groups = [answers.get(photo.name, Answer("")).group for photo in loaded.photos]
        index = EmbeddingIndex.of(loaded, [self.pile.ties(loaded.photos), groups], self.seed)
        index.typical  # noqa: B018 (likewise)
        with self.lock:
            self.index = index
            self._sample = None
            if len(self.reader.embeddings) == len(self.pile.photos):
                with suppress(PixlogitError):  # the next answer will say that the disk is full
                    self.settle()
            self._changed()

    def settle(self) -> None:
        """Writes what only the whole pile shows: the groups, the copies, and which given labels are audited."""
        with self.lock:
            self.store.reload()
            self._follow_moved_photos()
            self._sample = None
            settled = dict(self._settled(self.sample)) if self.sample else {}
            changes: Changes = {p: answer for p, answer in settled.items() if answer != self.store.answers.get(p)}
            if changes:
                self.store.commit(changes)
                self._changed()

    def _follow_moved_photos(self) -> None:
        places = {content_mark(one.fingerprint): row for row, one in enumerate(self.reader.embeddings) if not one.error}
        changes = Changes()
        confirmed = []
        for row in self.errors():
            answer = self.store.answers.get(name := self.pile.photos[row].name)
            if answer and answer.content in places:
                new = self.pile.photos[places[answer.content]].name
                known = self.store.answers.get(new)  # such as from a class folder into which it was moved
                changes |= {name: None, new: answer._replace(label=known.label) if known else answer}
                confirmed += [new] if name in self.store.notes.confirmed else []
                self.moved.add(row)
        if changes:
            self.store.commit(changes, self.store.notes.with_confirmed(confirmed, among=changes))

    def _content(self, row: int) -> str:
        return content_mark(self.reader.embeddings[row].fingerprint) if row < len(self.reader.embeddings) else ""

    def _settled(self, sample: Sample) -> Iterator[tuple[str, Answer]]:
        from pixlogit.core.splitting.split import MIN_GROUPS_PER_CLASS, MIN_PER_CLASS, groups_by_class

        index = sample.index
        annotations = sample.annotations
        photos = self.pile.photos
        taught = sample.training
        count = len(annotations.classes) or 1
        can_spare = np.bincount(annotations.y[taught], minlength=count) >= MIN_PER_CLASS
        can_spare &= groups_by_class(annotations.y[taught], index.groups[taught], count) >= MIN_GROUPS_PER_CLASS
        needed = (
            np.bincount(index.groups, (annotations.y >= 0) & (annotations.audit < 0) & ~can_spare[annotations.y]) > 0
        )
        by_copy = {}
        for row in annotations.sequence[index.read[annotations.sequence]].tolist():
            answer = self.store.answers[photos[row].name]
            group = index.groups[row]
            audit = bool(sample.reserved[row] and not needed[group]) if answer.audit is None else answer.audit
            answer = answer._replace(audit=audit, group=index.group_names[group])
            by_copy[index.copies[row]] = answer
            yield photos[row].name, answer._replace(content=self._content(row))
        for row in np.flatnonzero(~annotations.answered & np.isin(index.copies, list(by_copy))).tolist():
            yield photos[row].name, by_copy[index.copies[row]]._replace(content=self._content(row), others=())

    def unreviewed(self, sample: Sample) -> list[int]:
        """The photos of the audit sample whose labels nobody has seen on the page, as they came from folders."""
        unseen = self.in_class_folders - self.store.notes.confirmed
        order = sample.index.order
        return [row for row in order[np.isin(order, sample.audited)].tolist() if self.pile.photos[row].name in unseen]

    def answer(self, shown: dict[int, bool], label: str) -> str:
        """`shown` says of each photo whether it was shown as one of the audit."""
        with self.lock:
            self.store.require(label)
            changes = dict(self._answers(shown, label))
            confirmed = [photo for photo, answer in changes.items() if answer.audit or self._label(photo) == label]
            token = self.store.step({**changes}, self.store.notes.with_confirmed(confirmed, among=changes))
            self.put_off.difference_update(self._rows_of(changes))
            self._changed()
            return token

    def skip(self, shown: dict[int, bool], removes: str = "") -> tuple[str, list[str]]:
        """Takes away no label but the one that it `removes`. Gives the step's token, and the labels that stay."""
        with self.lock:
            self.store.reload()
            skips = dict(self._answers(shown, ""))
            kept = {photo: self.store.answers[photo] for photo in skips if self._label(photo) not in ("", removes)}
            token = self.store.step({**skips, **kept})
            self.put_off.update(self._rows_of(kept))
            self._changed()
            return token, list(filter(None, (self._label(self.pile.photos[row].name) for row in shown)))

    def _answers(self, shown: dict[int, bool], label: str) -> Iterator[tuple[str, Answer]]:
        """For the photos that were shown, and for their copies."""
        sample = self.sample
        for row, as_audit in shown.items():
            earlier = self.store.answers.get(self.pile.photos[row].name)
            answer = (earlier or Answer("", False))._replace(label=label)
            copies = [row]
            if sample and row < len(sample.reserved) and sample.index.read[row]:
                copies = np.flatnonzero(sample.index.copies == sample.index.copies[row]).tolist()
                group = sample.index.group_names[sample.index.groups[row]] if self.is_read else ""
                answer = answer if earlier else Answer(label, as_audit and bool(sample.reserved[row]), group)
            for copy in copies:
                before = self.store.answers.get(name := self.pile.photos[copy].name, Answer(""))
                yield name, answer._replace(content=self._content(copy) or before.content, others=before.others)

    def _label(self, photo: str) -> str:
        return self.store.answers.get(photo, Answer("")).label

    def _rows_of(self, photos: Iterable[str]) -> list[int]:
        return [self.rows[photo] for photo in photos if photo in self.rows]

    def undo(self, token: str) -> list[int]:
        with self.lock:
            rows = self._rows_of(self.store.undo(token))
            self.put_off.difference_update(rows)
            self._changed()
            return rows

    def name_classes(self, added: list[str], renamed: tuple[str, str] | None = None) -> str:
        with self.lock:
            token = self.store.rename(*renamed) if renamed else self.store.add_classes(added)
            self._changed()
            return token

    def add(self, data: bytes, name: str, burst: str = "", label: str = "") -> str | None:
        if len(self.pile.photos) >= MAX_PHOTOS:
            raise PixlogitError(f"The pile has reached the limit of {MAX_PHOTOS:,} photos.")
        photo = self.pile.store(data, name, burst)
        token = None
        with self.lock:
            if label:
                self.store.require(label)
                token = self.store.step({photo.name: Answer(label, None, self._group_of_frame(photo))})
            if photo.name not in self.rows:
                self.rows[photo.name] = len(self.pile.photos)
                self.pile.photos.append(photo)
            self.reader.wake()
            return token

    def _group_of_frame(self, photo: Photo) -> str:
        """The earlier frames of its burst may have joined a larger group meanwhile."""
        burst = self.pile.burst_of(photo)
        folder = photo.name.rpartition("/")[0] + "/"
        earlier = (answer.group for name, answer in self.store.answers.items() if name.startswith(folder))
        return burst and next(filter(None, earlier), burst)

    def errors(self) -> dict[int, str]:
        found = {row: one.error for row, one in enumerate(self.reader.embeddings) if one.error}
        return {row: why for row, why in (self.unshown | found).items() if row not in self.moved}
