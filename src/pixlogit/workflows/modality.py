"""The one place above the encoders that asks "photo or table?"."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Protocol

if TYPE_CHECKING:
    from pixlogit.data.dataset import Dataset
    from pixlogit.data.tables.options import TableOptions
    from pixlogit.encoders.pool import Pool, Variation
    from pixlogit.evaluation.findings import Cue, Curve, Effect, Finding, Grid
    from pixlogit.evaluation.seen import Seen
    from pixlogit.fitting.linear import Fitted
    from pixlogit.model.model import Model
    from pixlogit.model.record import Record
    from pixlogit.splitting.plan import Plan
    from pixlogit.support.arrays import Indices
    from pixlogit.support.parallel import Runtime
    from pixlogit.workflows.output import Output, PredictOptions
    from pixlogit.workflows.settings import Settings


class Modality(Protocol):
    """What the workflows do differently for each kind of item. A module can be one."""

    def read(
        self, dataset: Dataset, y: Indices, settings: Settings, runtime: Runtime, saved: Any
    ) -> tuple[Dataset, Pool]:
        """The dataset comes back with what reading showed of how its items are related.

        `saved` is the encoder of a model under evaluation, or None in training.
        """

    def fit(
        self,
        pool: Any,
        y: Indices,
        classes: int,
        plan: Plan,
        settings: Settings,
        variations: Sequence[Variation],
        final: bool,
    ) -> Fitted:
        """The encoder and the linear head. Only the `final` one learns what is unfamiliar."""

    def drawings(self, model: Model) -> list[Curve | Grid]: ...

    def cues(self, pool: Any, dataset: Dataset) -> list[Cue]: ...

    def check(self, pool: Any, rows: Indices, y: Indices, classes: Sequence[str], saved: Any) -> list[Finding]:
        """`y` goes with `rows`."""

    def remedies(self, pool: Any, y: Indices, classes: tuple[str, ...], plan: Plan) -> list[Finding]:
        """For a weak model: other settings that were tried, and did better."""

    def remember(self, record: Record, pool: Any, y: Indices, plan: Plan) -> Record:
        """Adds what `seen` needs besides the fingerprints."""

    def seen(self, record: Record, pool: Any, rows: Indices, y: Indices) -> Seen: ...

    def effects(self, model: Model, pool: Any, rows: Indices) -> list[Effect]: ...

    def item_to_explain(self, model: Model, path: str, row: int | None, table: TableOptions) -> Any: ...


def modality_of(noun: str) -> Modality:
    if noun == "photo":
        from pixlogit.workflows import photos

        return photos
    from pixlogit.workflows import tables  # loads Polars

    return tables


def predictor_of(noun: str) -> Callable[[Model, Sequence[str], Output, PredictOptions, TableOptions], None]:
    """Apart from the rest, so that predicting photos need not wait for the libraries of training."""
    if noun == "photo":
        from pixlogit.workflows import predict_photos

        return predict_photos.predict
    from pixlogit.workflows import tables

    return tables.predict
