"""Finish: the real `train` on the labels file, a row for each photo of the pile, and on request sorted copies."""

from __future__ import annotations

import threading
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pixlogit.data.photos.source import Photo
from pixlogit.labelling.session import Session
from pixlogit.support.errors import PixlogitError
from pixlogit.support.files import numbered
from pixlogit.support.progress import log

if TYPE_CHECKING:
    from pixlogit.model.model import Model
    from pixlogit.workflows.output import Row


class Finisher:
    """Nothing that exists is replaced: a second Finish gives NAME-2.pixlogit."""

    def __init__(self, session: Session) -> None:
        self._session, self._busy = session, threading.Lock()
        self._model: Model | None = None
        self._rows: list[tuple[Photo, Row]] = []
        self._stopped = False
        self._thread = threading.Thread()
        self.files: dict[str, Path] = {}
        self.status: dict[str, Any] = {}

    def finish(self) -> None:
        self._start(self._finish, "Training and checking the model")

    def sort(self) -> None:
        if "predictions" not in self.files:
            raise PixlogitError("There is nothing to sort by yet. Finish first.")
        self._start(self._sort, "Copying the photos")

    def stop(self) -> None:
        self._stopped = True
        if self._thread.is_alive():
            self._thread.join(10)

    def _start(self, work: Callable[[], None], doing: str) -> None:
        def run() -> None:
            error: str | None = "It failed. The terminal says why."
            try:
                work()
                error = None
            except (PixlogitError, OSError, MemoryError) as failure:
                error = str(failure) or "There is not enough memory."
            finally:
                self.status = self.status | {"doing": None, "done": None, "error": error}
                self._busy.release()

        if self._busy.acquire(blocking=False):
            self.status = (self.status if work == self._sort else {}) | {"doing": doing, "done": None, "error": None}
            self._thread = threading.Thread(target=run, daemon=True)
            self._thread.start()

    def _progress(self, doing: str, done: int, total: int) -> None:
        if self._stopped:
            raise PixlogitError("Stopped.")
        self.status = self.status | {"doing": doing, "done": done / max(total, 1)}

    def _finish(self) -> None:
        from pixlogit.workflows.output import Output, write_predictions
        from pixlogit.workflows.run import outputs
        from pixlogit.workflows.train import train

        session, self.files = self._session, {}
        while not (session.is_read or session.reader.problem):
            self._progress("Reading the photos", len(session.reader.embeddings), len(session.pile.photos))
            threading.Event().wait(0.2)
        self.status = self.status | {"doing": "Training and checking the model", "done": None}
        session.settle()
        self.status = self.status | {"version": session.version}
        run = train(session.book.path)
        for path in numbered(session.book.path.with_name(f"{session.pile.name}.pixlogit"), ".pixlogit"):
            if not any(one.exists() for one in (*outputs(path), path.with_suffix(".predictions.csv"))):
                break
        run.save(path, replace=False)
        log.info("Wrote {}, {} and {}.".format(*(one.name for one in outputs(path))))
        self._model, self.files = run.model, {"model": path, "report": outputs(path)[1]}
        self.status = self.status | {"verdict": run.verdict._asdict(), "model": str(path), "yes": run.model.positive}
        self._rows = list(self._predicted(run.model))
        write_predictions([row for _, row in self._rows], Output(table := path.with_suffix(".predictions.csv")))
        self.files |= {"predictions": table}
        counts = Counter(row["action"] for _, row in self._rows)
        self.status = self.status | {"predictions": str(table), "counts": counts.most_common()}
        log.info(f"Wrote {table.name}.")

    def _predicted(self, model: Model) -> Iterator[tuple[Photo, Row]]:
        """The user's own label, where there is one, decides the action."""
        session, answers = self._session, self._session.book.answers
        there = (photo for row, photo in enumerate(session.pile.photos) if row not in session.moved)
        photos = sorted(there, key=lambda photo: photo.name)
        for done, (photo, prediction) in enumerate(zip(photos, model.stream(photos, batch=model.batch()), strict=True)):
            self._progress("Predicting the whole pile", done, len(photos))
            row, given = prediction.to_dict(), answers[photo.name].label if photo.name in answers else ""
            action = row.pop("action")
            yield photo, row | {"your_label": given, "action": given or action}

    def _sort(self) -> None:
        from pixlogit.workflows.sorting import Sorter

        assert self._model is not None
        folder = next(path for path in numbered(self.files["model"].with_suffix(".sorted"), "") if not path.exists())
        sorter = Sorter(folder, self._model, [])
        for done, (photo, row) in enumerate(self._rows):
            self._progress("Copying the photos", done, len(self._rows))
            if not row["error"]:
                sorter.place(photo, row["your_label"] or (None if row["unfamiliar"] else row["label"]))
        self.status = self.status | {"sorted": str(folder)}
