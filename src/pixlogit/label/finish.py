"""Finish: the real `train` on the labels file, a row for each photo of the pile, and on request sorted copies."""

from __future__ import annotations

import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, cast

from pixlogit.label.last_finish import LastFinish, file_digest
from pixlogit.label.session import Session
from pixlogit.support.errors import PixlogitError
from pixlogit.support.files import numbered
from pixlogit.support.progress import log

if TYPE_CHECKING:
    from pixlogit.photos.model import PhotoModel
    from pixlogit.workflows.run import Run

T = TypeVar("T")

_TRAINING = "Training and checking the model"
_COPYING = "Copying the photos"


class Finisher:
    """Nothing that exists is replaced: a second Finish gives NAME-2.pixlogit."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._busy = threading.Lock()
        self._stopped = False
        self._thread = threading.Thread()
        self._state: dict[str, Any] = {"doing": None, "done": None, "error": None}
        self.last = LastFinish.read(session.store.path) if session.store.answers else None

    @property
    def status(self) -> dict[str, Any]:
        state = self._state  # first, so that a job that has ended never comes without its results
        last = self.last
        return state | (last.to_json() if last else {})

    def finish(self, reuse: bool = False) -> None:
        """The same labels and photos give the same model, so with `reuse` the last one stands if it has them."""
        self._require_labels()
        if not (reuse and self._is_up_to_date()):
            self._start(partial(self._finish, reuse), _TRAINING)

    def sort(self) -> None:
        if not (self.last and self.last.has_its_model()):
            raise PixlogitError("There is no model to sort by. Finish first.")
        self._start(partial(self._sort, self.last), _COPYING)

    def stop(self) -> None:
        self._stopped = True
        if self._thread.is_alive():
            self._thread.join(10)

    def _require_labels(self) -> None:
        from pixlogit.label.lacking import lacking

        self._session.refresh()
        if reason := lacking(self._session):
            raise PixlogitError(reason)

    def _is_up_to_date(self) -> bool:
        last = self.last
        if last is None or last.version != self._session.version:
            return False
        return last.has_its_model() and all(path.is_file() for path in last.files.values())

    def _start(self, work: Callable[[], None], doing: str) -> None:
        def run() -> None:
            error: str | None = "It failed. The terminal says why."
            try:
                work()
                error = None
            except (PixlogitError, OSError, MemoryError) as failure:
                error = str(failure) or "There is not enough memory."
            finally:
                self._state = {"doing": None, "done": None, "error": error}
                self._busy.release()

        if self._busy.acquire(blocking=False):
            self._state = {"doing": doing, "done": None, "error": None}
            self._thread = threading.Thread(target=run, daemon=True)
            self._thread.start()

    def _progress(self, doing: str, done: int | None = None) -> None:
        """`done` counts photos of the pile."""
        if self._stopped:
            raise PixlogitError("Stopped.")
        share = None if done is None else done / max(len(self._session.pile.photos), 1)
        self._state = {"doing": doing, "done": share, "error": None}

    def _tracked(self, doing: str, photos: Iterable[T]) -> Iterator[T]:
        for done, photo in enumerate(photos):
            self._progress(doing, done)
            yield photo

    def _keep(self, last: LastFinish) -> None:
        last.write()
        self.last = last

    def _finish(self, reuse: bool) -> None:
        from pixlogit.core.output import Output, write_predictions
        from pixlogit.label.whole_pile import predicted
        from pixlogit.workflows.train import train

        session = self._session
        while not (session.is_read or session.reader.problem):
            self._progress("Reading the photos", len(session.reader.embeddings))
            time.sleep(0.2)
        session.settle()
        self._require_labels()  # some of their photos may have turned out to be unreadable
        if reuse and self._is_up_to_date():
            return
        self.last = None
        self._progress(_TRAINING)
        version = session.version
        run, advice = self._advised(train(session.store.path, crop=session.crop))
        path = self._save(run)
        verdict = run.verdict._asdict()
        yes = run.model.positive if run.model.task.gives_probabilities else None
        last = LastFinish(session.store.path, version, path.name, file_digest(path), verdict, advice, yes)
        self._keep(last)

        model = cast("PhotoModel", run.model)
        rows = [row for _, row in self._tracked("Predicting the whole pile", predicted(session, model))]
        write_predictions(rows, Output(last.files["predictions"]))
        log.info(f"Wrote {last.files['predictions'].name}.")
        self._keep(replace(last, counts=Counter(row["action"] for row in rows).most_common()))

    def _advised(self, run: Run) -> tuple[Run, str | None]:
        """Unlike `train`, the page knows how many spot checks are left, and so which advice holds."""
        from pixlogit.core.checks.audit import shortfall_of

        result = run.result
        if not run.model.task.gives_probabilities:  # it uses no audit sample
            return run, None
        shortfall = shortfall_of(result.data, result.split, result.assessment)
        sample = self._session.sample
        if shortfall is None or sample is None:
            return run, None
        advice = shortfall.advice(len(sample.to_audit))
        findings = [replace(one, advice=advice) if one.kind == "audit" else one for one in result.findings]
        return replace(run, result=replace(result, findings=findings)), advice

    def _save(self, run: Run) -> Path:
        from pixlogit.workflows.run import outputs

        pile = self._session.pile
        for path in numbered(pile.labels.with_name(f"{pile.name}.pixlogit"), ".pixlogit"):
            if not any(one.exists() for one in (*outputs(path), path.with_suffix(".predictions.csv"))):
                break
        run.save(path, replace=False)
        log.info("Wrote {}, {} and {}.".format(*(one.name for one in outputs(path))))
        return path

    def _sort(self, last: LastFinish) -> None:
        from pixlogit.label.whole_pile import sort_into
        from pixlogit.workflows.kinds import load

        model = last.files["model"]
        folder = next(path for path in numbered(model.with_suffix(".sorted"), "") if not path.exists())
        copies = self._tracked(_COPYING, sort_into(folder, self._session, cast("PhotoModel", load(model))))
        not_copied = [(name, fault) for name, fault in copies if fault]
        self._keep(replace(last, sorted=folder.name, not_copied=not_copied))
