"""The options of `train`."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, fields
from typing import Any

import numpy as np

from pixlogit.data.tables.options import TableOptions
from pixlogit.fitting.options import ThresholdOptions
from pixlogit.support.errors import PixlogitError, refuse_unknown


@dataclass(frozen=True)
class Settings:
    """Named as on the command line."""

    target: str | None = None
    photo_column: str | None = None
    columns: str | Sequence[str] | None = None
    ignore: str | Sequence[str] | None = None
    positive: str | None = None
    features: str | None = None
    size: int | None = None
    tiles: int = 1
    crop: str | Sequence[float] | None = None
    group_by: str | None = None
    order_by: str | None = None
    weights: str | None = None
    linear: bool = False
    test_fraction: float = 0.2
    seed: int = 0
    augment: bool = False
    precision: str = "fast"
    threshold: ThresholdOptions = field(default_factory=ThresholdOptions)
    table: TableOptions = field(default_factory=TableOptions)

    def __post_init__(self) -> None:
        if not 0 <= self.test_fraction < 1:
            raise PixlogitError(
                f"--test-fraction is {self.test_fraction:g}. Give a share from 0 to under 1, such as 0.2."
            )

    @classmethod
    def of(cls, **options: Any) -> "Settings":
        plain = {name: np.asarray(value).tolist() for name, value in options.items() if value is not None}
        if "positive" in plain:
            plain["positive"] = str(plain["positive"])
        refuse_unknown("train", options, list(cls().flat()))
        threshold, table = (
            {f.name: plain.pop(f.name) for f in fields(part) if f.name in plain}
            for part in (ThresholdOptions, TableOptions)
        )
        return cls(**plain, threshold=ThresholdOptions(**threshold), table=TableOptions(**table))

    def flat(self) -> dict[str, Any]:
        settings = asdict(self)
        return settings.pop("threshold") | settings.pop("table") | settings

    def changed(self) -> dict[str, Any]:
        usual = Settings().flat()
        return {name: value for name, value in self.flat().items() if value != usual[name]}
