"""How many defects of each kind a model stops, by any means."""

from typing import Any, NamedTuple

import numpy as np

from pixlogit.core.bounds import share_bounds
from pixlogit.core.metrics import Estimate
from pixlogit.support.arrays import Indices, Mask


class KindOfDefect(NamedTuple):
    name: str
    items: int
    stopped: int
    share: Estimate

    @classmethod
    def of(cls, name: str, stopped: Mask, groups: Indices) -> "KindOfDefect":
        groups = np.unique(groups, return_inverse=True)[1]
        share = Estimate(*share_bounds(stopped * 1.0, np.ones(len(stopped)), groups))
        return cls(name, len(stopped), int(stopped.sum()), share)

    def to_json(self) -> dict[str, Any]:
        return {"items": self.items, "stopped": self.stopped, **self.share._asdict()}
