"""The one place above the encoders that asks "photo or table?"."""

from collections.abc import Sequence
from typing import Any, Protocol

from pixlogit.data.dataset import Dataset
from pixlogit.data.tables.options import TableOptions
from pixlogit.encoders.base import Encoder
from pixlogit.encoders.pool import Pool
from pixlogit.evaluation.findings import Cue, Effect, Finding
from pixlogit.model.model import Model
from pixlogit.support.arrays import Indices
from pixlogit.support.parallel import Runtime
from pixlogit.workflows.output import Output, PredictOptions
from pixlogit.workflows.settings import Settings


class Modality(Protocol):
    """What the workflows do differently for each kind of item. A module can be one."""

    @property
    def ENCODER(self) -> type[Encoder]: ...

    def read(self, dataset: Dataset, settings: Settings, runtime: Runtime, saved: Any) -> Pool:
        """`saved` is the encoder of a model under evaluation, or None in training."""

    def cues(self, pool: Any) -> list[Cue]: ...

    def check(self, pool: Any, rows: Indices, y: Indices, groups: Indices, weak: bool, saved: Any) -> list[Finding]:
        """`y` and `groups` go with `rows`."""

    def effects(self, model: Model) -> list[Effect]: ...

    def predict(
        self, model: Model, inputs: Sequence[str], output: Output, options: PredictOptions, table: TableOptions
    ) -> None: ...

    def item_to_explain(self, model: Model, path: str, row: int | None, table: TableOptions) -> Any: ...


def modality_of(noun: str) -> Modality:
    if noun == "photo":
        from pixlogit.workflows import photos

        return photos
    from pixlogit.workflows import tables  # loads Polars

    return tables
