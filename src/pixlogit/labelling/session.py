"""One sitting at a pile. Answers come from several threads; the reading and the fitting go on behind them."""

from __future__ import annotations

import hashlib
import threading
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from typing import TYPE_CHECKING

import numpy as np

from pixlogit.data.labels_file import Answer, content_mark
from pixlogit.data.photos.source import Photo
from pixlogit.labelling.book import Book, Changes, checked_class
from pixlogit.labelling.pile import MOST_PHOTOS, Pile
from pixlogit.labelling.reader import Reader
from pixlogit.support.errors import PixlogitError
from pixlogit.support.progress import log

if TYPE_CHECKING:  # these load SciPy, which the first photos do not wait for
    from pixlogit.encoders.photos.pool import PhotoPool
    from pixlogit.labelling.learner import Learner, Sample
    from pixlogit.labelling.survey import Survey


class Session:
    def __init__(self, source: str, classes: list[str], seed: int = 0) -> None:
        classes, self.seed = [*map(checked_class, classes)], seed
        self.pile = Pile.at(source)
        self.book = Book(self.pile.labels)
        try:
            self.pile.gather(self.book.answers)
            self._add_named_classes(classes)
            self.in_class_folders = self._start_from_folders(bool(classes))
        except BaseException:
            self.book.close()
            raise
        self.lock = threading.RLock()
        self.rows = {photo.name: row for row, photo in enumerate(self.pile.photos)}
        self.reader = Reader(self.pile.photos, self._on_read)
        self.survey: Survey | None = None
        self.learner: Learner | None = None
        self.settled = False
        self.unshown: dict[int, str] = {}  # photos that failed on their way to the page
        self.put_off: set[int] = set()  # skipped with their labels kept, and not offered for review meanwhile
        self.moved: set[int] = set()  # no longer there, and their answers have gone to the new place
        self._sample: Sample | None = None
        self._fitter, self._stale = ThreadPoolExecutor(1), False
        self._fitting: Future[None] = self._fitter.submit(lambda: None)

    def _add_named_classes(self, classes: list[str]) -> None:
        """Those that were renamed, merged or removed on the page stay so."""
        present = {name: self.book.notes.present_name(name) for name in classes}
        for old, new in present.items():
            if new != old:
                log.info(f"The class '{old}' " + (f"is now '{new}'." if new else "was removed on the page."))
        if classes:
            self.book.add_classes([name for name in classes if present[name] == name])

    def _start_from_folders(self, classes_are_named: bool) -> set[str]:
        """Gives each photo without an answer the label of its class folder. Returns all photos in such folders."""
        book = self.book
        by_folder = self.pile.folder_labels(book.notes.all_names if classes_are_named or book.answers else [])
        present = {name: book.notes.present_name(name) for name in sorted(set(by_folder.values()))}
        new = [photo for photo, name in by_folder.items() if present[name] and photo not in book.answers]
        if new:
            notes = book.notes.with_classes(present.values()).with_confirmed([], among=new)
            book.commit({photo: Answer(present[by_folder[photo]]) for photo in new}, notes)
        return set(by_folder)

    def close(self) -> None:
        self.reader.stop()
        self._fitter.shutdown(cancel_futures=True)
        with self.lock:
            self.book.close()

    @property
    def is_read(self) -> bool:
        return self.reader.reported == len(self.pile.photos)

    @property
    def version(self) -> str:
        """A digest of all that decides what Finish makes: the labels, and the photos that have been read."""
        labels = [(photo, a.label, a.audit, a.group) for photo, a in self.book.answers.items() if a.label]
        read = zip(self.pile.photos, self.reader.embeddings, strict=False)
        photos = [(photo.name, one.fingerprint) for row, (photo, one) in enumerate(read) if row not in self.moved]
        return hashlib.sha256(repr((sorted(labels), sorted(photos), self.is_read)).encode()).hexdigest()

    @property
    def sample(self) -> Sample | None:
        """Of the present answers. The learner's may be older."""
        with self.lock:
            if self._sample is None and (survey := self.survey):
                from pixlogit.labelling.learner import Marks, Sample

                size, places = len(survey.read), {name: at for at, name in enumerate(self.book.classes)}
                known = [(self.rows.get(photo, size), answer) for photo, answer in self.book.answers.items()]
                cells = [(r, places.get(a.label, -1), -1 if a.audit is None else a.audit) for r, a in known if r < size]
                rows, labels, marks = np.array(cells, np.intp).reshape(-1, 3).T
                y, audit, answered = np.full(size, -1), np.full(size, -1), np.zeros(size, bool)
                y[rows], audit[rows], answered[rows] = labels, marks, True
                self._sample = Sample(survey, Marks(self.book.classes, y, answered, audit, rows))
            return self._sample

    def refresh(self) -> None:
        """Takes in what was edited in the file."""
        with self.lock:
            answers = self.book.answers
            self.book.reload()
            if self.book.answers is not answers:
                self._changed()

    def caught_up(self, seconds: float | None) -> None:
        wait([self._fitting], seconds)

    def _changed(self) -> None:
        self._sample, self._stale = None, True
        with suppress(RuntimeError):  # it is closing
            self._fitting = self._fitter.submit(self._refit)
            self._fitter.submit(self._judge)

    def _refit(self) -> None:
        with self.lock:
            sample, self._stale = self.sample, False
        if sample and not (self.learner and self.learner.sample is sample):
            from pixlogit.labelling.learner import Learner

            learner = Learner.fit(sample)
            learner.most_useful  # noqa: B018 (computed here, so that no answer waits for it)
            self.learner = learner

    def _judge(self) -> None:
        if self.learner and not self._stale:
            from pixlogit.labelling.score import has_settled

            self.settled = has_settled(self.learner)

    def _on_read(self, pool: PhotoPool) -> None:
        from pixlogit.labelling.survey import Survey

        answers = self.book.answers
        groups = [answers.get(photo.name, Answer("")).group for photo in pool.photos]
        survey = Survey.of(pool, [[*map(self.pile.burst_of, pool.photos)], groups], self.seed)
        survey.typical  # noqa: B018 (likewise)
        with self.lock:
            self.survey, self._sample = survey, None
            if len(self.reader.embeddings) == len(self.pile.photos):
                with suppress(PixlogitError):  # the next answer will say that the disk is full
                    self.settle()
            self._changed()

    def settle(self) -> None:
        """Writes what only the whole pile shows: the groups, the copies, and which given labels are audited."""
        with self.lock:
            self.book.reload()
            self._follow_moved_photos()
            self._sample = None
            settled = dict(self._settled(self.sample)) if self.sample else {}
            changes: Changes = {p: answer for p, answer in settled.items() if answer != self.book.answers.get(p)}
            if changes:
                self.book.commit(changes)
                self._changed()

    def _follow_moved_photos(self) -> None:
        places = {content_mark(one.fingerprint): row for row, one in enumerate(self.reader.embeddings) if not one.error}
        changes = Changes()
        confirmed = []
        for row in self.errors():
            answer = self.book.answers.get(name := self.pile.photos[row].name)
            if answer and answer.content in places:
                new = self.pile.photos[places[answer.content]].name
                known = self.book.answers.get(new)  # such as from a class folder into which it was moved
                changes |= {name: None, new: answer._replace(label=known.label) if known else answer}
                confirmed += [new] if name in self.book.notes.confirmed else []
                self.moved.add(row)
        if changes:
            self.book.commit(changes, self.book.notes.with_confirmed(confirmed, among=changes))

    def _content(self, row: int) -> str:
        return content_mark(self.reader.embeddings[row].fingerprint) if row < len(self.reader.embeddings) else ""

    def _settled(self, sample: Sample) -> Iterator[tuple[str, Answer]]:
        from pixlogit.splitting.plan import LEAST_GROUPS_OF_A_CLASS, LEAST_OF_A_CLASS, groups_by_class

        survey, marks, photos, taught = sample.survey, sample.marks, self.pile.photos, sample.training
        count = len(marks.classes) or 1
        can_spare = np.bincount(marks.y[taught], minlength=count) >= LEAST_OF_A_CLASS
        can_spare &= groups_by_class(marks.y[taught], survey.groups[taught], count) >= LEAST_GROUPS_OF_A_CLASS
        needed = np.bincount(survey.groups, (marks.y >= 0) & (marks.audit < 0) & ~can_spare[marks.y]) > 0
        by_copy = {}
        for row in marks.sequence[survey.read[marks.sequence]].tolist():
            answer, group = self.book.answers[photos[row].name], survey.groups[row]
            audit = bool(sample.reserved[row] and not needed[group]) if answer.audit is None else answer.audit
            by_copy[survey.copies[row]] = answer = answer._replace(audit=audit, group=survey.group_names[group])
            yield photos[row].name, answer._replace(content=self._content(row))
        for row in np.flatnonzero(~marks.answered & np.isin(survey.copies, list(by_copy))).tolist():
            yield photos[row].name, by_copy[survey.copies[row]]._replace(content=self._content(row), others=())

    def unreviewed(self, sample: Sample) -> list[int]:
        """The photos of the audit sample whose labels nobody has seen on the page, as they came from folders."""
        unseen = self.in_class_folders - self.book.notes.confirmed
        order = sample.survey.order
        return [row for row in order[np.isin(order, sample.audited)].tolist() if self.pile.photos[row].name in unseen]

    def answer(self, shown: dict[int, bool], label: str) -> str:
        """`shown` says of each photo whether it was shown as one of the audit."""
        with self.lock:
            self.book.require(label)
            changes = dict(self._answers(shown, label))
            confirmed = [photo for photo, answer in changes.items() if answer.audit or self._label(photo) == label]
            token = self.book.step({**changes}, self.book.notes.with_confirmed(confirmed, among=changes))
            self.put_off.difference_update(self._rows_of(changes))
            self._changed()
            return token

    def skip(self, shown: dict[int, bool], removes: str = "") -> tuple[str, list[str]]:
        """Takes away no label but the one that it `removes`. Gives the step's token, and the labels that stay."""
        with self.lock:
            self.book.reload()
            skips = dict(self._answers(shown, ""))
            kept = {photo: self.book.answers[photo] for photo in skips if self._label(photo) not in ("", removes)}
            token = self.book.step({**skips, **kept})
            self.put_off.update(self._rows_of(kept))
            self._changed()
            return token, list(filter(None, (self._label(self.pile.photos[row].name) for row in shown)))

    def _answers(self, shown: dict[int, bool], label: str) -> Iterator[tuple[str, Answer]]:
        """For the photos that were shown, and for their copies."""
        sample = self.sample
        for row, as_audit in shown.items():
            earlier = self.book.answers.get(self.pile.photos[row].name)
            answer = (earlier or Answer("", False))._replace(label=label)
            copies = [row]
            if sample and row < len(sample.reserved) and sample.survey.read[row]:
                copies = np.flatnonzero(sample.survey.copies == sample.survey.copies[row]).tolist()
                group = sample.survey.group_names[sample.survey.groups[row]] if self.is_read else ""
                answer = answer if earlier else Answer(label, as_audit and bool(sample.reserved[row]), group)
            for copy in copies:
                own = self.book.answers.get(name := self.pile.photos[copy].name, Answer(""))
                yield name, answer._replace(content=self._content(copy) or own.content, others=own.others)

    def _label(self, photo: str) -> str:
        return self.book.answers.get(photo, Answer("")).label

    def _rows_of(self, photos: Iterable[str]) -> list[int]:
        return [self.rows[photo] for photo in photos if photo in self.rows]

    def undo(self, token: str) -> list[int]:
        with self.lock:
            rows = self._rows_of(self.book.undo(token))
            self.put_off.difference_update(rows)
            self._changed()
            return rows

    def name_classes(self, added: list[str], renamed: tuple[str, str] | None = None) -> str:
        with self.lock:
            token = self.book.rename(*renamed) if renamed else self.book.add_classes(added)
            self._changed()
            return token

    def add(self, data: bytes, name: str, burst: str = "", label: str = "") -> str | None:
        if len(self.pile.photos) >= MOST_PHOTOS:
            raise PixlogitError(f"The pile has reached the limit of {MOST_PHOTOS:,} photos.")
        photo, token = self.pile.store(data, name, burst), None
        with self.lock:
            if label:
                self.book.require(label)
                token = self.book.step({photo.name: Answer(label, None, self._group_of_frame(photo))})
            if photo.name not in self.rows:
                self.rows[photo.name] = len(self.pile.photos)
                self.pile.photos.append(photo)
            self.reader.wake()
            return token

    def _group_of_frame(self, photo: Photo) -> str:
        """The earlier frames of its burst may have joined a larger group meanwhile."""
        burst, folder = self.pile.burst_of(photo), photo.name.rpartition("/")[0] + "/"
        earlier = (answer.group for name, answer in self.book.answers.items() if name.startswith(folder))
        return burst and next(filter(None, earlier), burst)

    def errors(self) -> dict[int, str]:
        found = {row: one.error for row, one in enumerate(self.reader.embeddings) if one.error}
        return {row: why for row, why in (self.unshown | found).items() if row not in self.moved}
