"""A model that stays loaded, and follows its file."""

import threading
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pixlogit.core.by_target import THE_REST
from pixlogit.core.drift import DriftMonitor
from pixlogit.core.model import Model
from pixlogit.core.options import PredictOptions, TableOptions
from pixlogit.core.prediction import Row
from pixlogit.core.predictor import Predictor
from pixlogit.core.trace import Trace
from pixlogit.serve.api import Api, Health
from pixlogit.support.errors import PixlogitError
from pixlogit.support.files import stamp
from pixlogit.support.parallel import Runtime
from pixlogit.support.pictures import data_url
from pixlogit.support.progress import log
from pixlogit.workflows.kinds import load


@dataclass(frozen=True)
class Served:
    model: Predictor
    deciding: Predictor  # with the thresholds that the server was given
    monitor: DriftMonitor
    actions: Counter[str]


class Service:
    def __init__(self, path: Path, options: PredictOptions, table: TableOptions) -> None:
        self._path = path
        self._options = options
        self._table = table
        self._loading = threading.Lock()
        self._counting = threading.Lock()
        self._stamp = stamp(path)
        self._problem = ""
        self._started = time.monotonic()
        self._served = self._prepared(load(path))
        self.noun = self._served.model.noun
        self.api = _api_for(self._served.model)
        self.counts = Counter(requests=0, items=0, errors=0, unfamiliar=0, overloaded=0, reloads=0)

    def _prepared(self, model: Predictor) -> Served:
        model.check(self._options)
        model.warm_up(self._options.precision, alone=False)
        model.warm_up(self._options.precision)
        named = {name: own["threshold"] for name, own in self._options.by_target.items() if "threshold" in own}
        threshold = {THE_REST: self._options.threshold, **named} if named else self._options.threshold
        deciding = model if threshold is None else model.with_threshold(threshold)
        return Served(model, deciding, model.rolling_monitor(), Counter())

    def current(self) -> Served:
        """The request that notices a new file loads it. The others go on with the old model meanwhile."""
        if (now := stamp(self._path)) != self._stamp and self._loading.acquire(blocking=False):
            try:
                self._stamp = now
                model = load(self._path)
                if model.noun != self.noun:
                    raise PixlogitError(f"It is for {model.noun}s, and this server takes {self.noun}s.")
                if model.fingerprint != self._served.model.fingerprint:
                    self._served = self._prepared(model)
                    self.count(reloads=1)
                    log.info(f"Now serving the model {model.fingerprint}.")
                self._problem = ""
            except (PixlogitError, OSError, MemoryError) as error:
                reason = str(error).replace(str(self._path), self._path.name)
                self._problem = f"The model file has changed and cannot be used, so the old model goes on. {reason}"
                log.warning(self._problem)
            finally:
                self._loading.release()
        return self._served

    def count(self, **more: int) -> None:
        with self._counting:
            self.counts.update(more)

    def predict(self, items: Any, alone: bool) -> tuple[str, list[dict[str, Any]]]:
        """The fingerprint of the model that answered, and its rows. A request that is `alone` gets every core."""
        served = self.current()
        model = served.model
        runtime = Runtime(self._options.precision, live=True, alone=alone)
        rows: list[Row] = []
        for loaded in model.read(self.api.for_model(model, items), self._table, runtime, self._options):
            rows += self.api.rows(model, loaded, self._options, served.monitor)
        self.count(
            items=len(rows),
            errors=sum(bool(row["error"]) for row in rows),
            unfamiliar=sum(bool(row["unfamiliar"]) for row in rows),
        )
        with self._counting:
            served.actions.update(filter(None, (row.get("action", row.get("label")) for row in rows)))
        return model.fingerprint, rows

    def explain(self, items: Any, with_picture: bool) -> tuple[str, dict[str, Any]]:
        if isinstance(items, list) and len(items) > 1:
            raise PixlogitError(f"There are {len(items):,} rows. /explain takes one at a time.")
        served = self.current()
        model = served.model
        trace = served.deciding.explain(
            self.api.for_model(model, items),
            precision=self._options.precision,
            decimal=self._table.decimal,
            date_order=self._table.date_order,
        )
        if isinstance(trace, Trace):
            return model.fingerprint, _as_json(trace, with_picture)
        return model.fingerprint, {"targets": {name: _as_json(one, with_picture) for name, one in trace.items()}}

    def health(self) -> Health:
        served = self.current()
        model = served.model
        with self._counting:
            counts = dict(self.counts)
            actions = dict(served.actions)
        return Health(
            fingerprint=model.fingerprint,
            **self.api.inputs(model),
            **_questions(served.deciding),
            seconds=round(time.monotonic() - self._started),
            counts=counts,
            actions=actions,
            drift=served.monitor.to_json(),
            problem=self._problem or None,
        )


def _as_json(trace: Trace, with_picture: bool) -> dict[str, Any]:
    picture = {"heat_map": data_url(trace.terms.heat_map(640), 640)} if with_picture and trace.terms.view else {}
    return trace.to_json() | picture


def _questions(model: Any) -> dict[str, Any]:
    if isinstance(model, Model):
        return {"classes": list(model.classes), "positive": model.positive, "threshold": model.threshold}
    return {"targets": [{"target": name, **_questions(own)} for name, own in model.targets.items()]}


def _api_for(model: Predictor) -> Api:
    if model.noun == "photo":
        from pixlogit.serve.photos import PhotoApi

        return PhotoApi()
    from pixlogit.serve.tables import TableApi  # loads Polars

    return TableApi()
