"""A model that stays loaded and follows its file. It takes only bytes and values, never a path or a URL."""

import threading
import time
from collections import Counter
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from pixlogit.data.photos.source import Photo
from pixlogit.data.tables.options import TableOptions
from pixlogit.model.drift import RecentBatch
from pixlogit.model.model import Model, load
from pixlogit.model.pictures import data_url
from pixlogit.support.errors import PixlogitError, some_of
from pixlogit.support.files import stamp
from pixlogit.support.parallel import Runtime
from pixlogit.support.progress import log
from pixlogit.workflows.output import PredictOptions, drift_json

Items = Photo | list[dict[str, Any]]
_MAX_LEVELS = 200


@dataclass(frozen=True)
class Loaded:
    model: Model
    recent: RecentBatch
    actions: Counter[str]


class Service:
    def __init__(self, path: Path, options: PredictOptions, table: TableOptions) -> None:
        self._path, self._options, self._table = path, options, table
        self._loading, self._counting = threading.Lock(), threading.Lock()
        self._stamp, self._problem, self._started = stamp(path), "", time.monotonic()
        self._loaded = self._prepared(load(path))
        self.noun = self._loaded.model.encoder.noun
        self.counts = Counter(requests=0, items=0, errors=0, unfamiliar=0, overloaded=0, reloads=0)

    def _prepared(self, model: Model) -> Loaded:
        model.check_threshold(self._options.threshold)
        model.check_review(self._options.review)
        model.warm_up(self._options.precision, alone=False)
        model.warm_up(self._options.precision)
        return Loaded(model, RecentBatch(model.encoder, model.record.usual), Counter())

    def current(self) -> Loaded:
        """The request that notices a new file loads it. The others go on with the old model meanwhile."""
        if (now := stamp(self._path)) != self._stamp and self._loading.acquire(blocking=False):
            try:
                self._stamp = now
                model = load(self._path)
                if model.encoder.noun != self.noun:
                    raise PixlogitError(f"It is for {model.encoder.noun}s, and this server takes {self.noun}s.")
                if model.fingerprint != self._loaded.model.fingerprint:
                    self._loaded = self._prepared(model)
                    self.count(reloads=1)
                    log.info(f"Now serving the model {model.fingerprint}.")
                self._problem = ""
            except (PixlogitError, OSError, MemoryError) as error:
                reason = str(error).replace(str(self._path), self._path.name)
                self._problem = f"The model file has changed and cannot be used, so the old model goes on. {reason}"
                log.warning(self._problem)
            finally:
                self._loading.release()
        return self._loaded

    def count(self, **more: int) -> None:
        with self._counting:
            self.counts.update(more)

    def predict(self, items: Items, alone: bool) -> tuple[str, list[dict[str, Any]]]:
        """The fingerprint of the model that answered, and its rows. A request that is `alone` gets every core."""
        loaded, options, rows = self.current(), self._options, []
        runtime = Runtime(options.precision, live=True, alone=alone)
        for pool in loaded.model.encoder.read(_complete(loaded.model, items), self._table, runtime):
            answers = loaded.model.answers(pool, options.threshold, options.review, self.noun == "row", loaded.recent)
            for one, columns in zip(answers, loaded.model.encoder.unfamiliar_columns(pool), strict=True):
                row = one.to_dict() | one.spot_columns()
                rows.append(row | ({"unfamiliar_columns": columns} if columns and one.unfamiliar else {}))
        errors, unfamiliar = (sum(bool(row[name]) for row in rows) for name in ("error", "unfamiliar"))
        self.count(items=len(rows), errors=errors, unfamiliar=unfamiliar)
        with self._counting:
            loaded.actions.update(str(action) for row in rows if (action := row.get("action", row["label"])))
        return loaded.model.fingerprint, rows

    def explain(self, items: Items, with_picture: bool) -> tuple[str, dict[str, Any]]:
        if isinstance(items, list) and len(items) > 1:
            raise PixlogitError(f"There are {len(items):,} rows. /explain takes one at a time.")
        model, threshold = self.current().model, self._options.threshold
        deciding = model if threshold is None else model.with_threshold(threshold)
        trace = deciding.explain(_complete(model, items), precision=self._options.precision, **vars(self._table))
        picture = {"heat_map": data_url(trace.terms.heat_map(640), 640)} if with_picture and trace.terms.view else {}
        return model.fingerprint, trace.to_json() | picture

    def health(self) -> dict[str, Any]:
        loaded, threshold = self.current(), self._options.threshold
        model = loaded.model
        with self._counting:
            counts, actions = dict(self.counts), dict(loaded.actions)
        return {
            "fingerprint": model.fingerprint,
            "takes": f"{self.noun}s",
            "columns": _columns(model),
            "levels": _levels(model),
            "target": model.record.settings.get("target") if self.noun == "row" else None,
            "classes": model.classes,
            "positive": model.positive,
            "threshold": model.threshold if threshold is None else threshold,
            "seconds": round(time.monotonic() - self._started),
            "counts": counts,
            "actions": actions,
            "drift": drift_json(loaded.recent),
            "problem": self._problem or None,
        }


def _columns(model: Model) -> list[str]:
    return [own.name for own in getattr(model.encoder, "inputs", ()) if own.width]


def _levels(model: Model) -> dict[str, list[str]]:
    """Of each category, the commonest first."""
    categories = [own for own in getattr(model.encoder, "columns", ()) if own.kind == "category"]
    return {
        own.name: [own.levels[at] for at in (-own.average).argsort(kind="stable")[:_MAX_LEVELS] if own.levels[at]]
        for own in categories
    }


def _complete(model: Model, items: Items) -> Items:
    """Each row with the model's columns, so that none is read by what its neighbours have."""
    if isinstance(items, Photo):
        return items
    from pixlogit.data.tables.spelling import name_key  # loads Polars

    key, rows = cache(name_key), []
    for number, row in enumerate(items, 1):
        spellings = {key(name): name for name in row}
        found = {name: name if name in row else spellings.get(key(name)) for name in _columns(model)}
        if missing := [name for name, given in found.items() if given is None]:
            raise PixlogitError(f"Row {number} lacks {some_of(missing, 12)}. For a blank, send null.")
        rows.append({name: row[str(given)] for name, given in found.items()} or row)
    return rows
