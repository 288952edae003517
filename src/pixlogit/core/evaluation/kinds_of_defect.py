"""How many defects of each kind a model stops, by any means."""

from typing import Any, NamedTuple

import numpy as np

from pixlogit.core.bounds import share_bounds
from pixlogit.core.metrics import Estimate
from pixlogit.core.splitting.groups import renumber
from pixlogit.support.arrays import Indices, Mask


class KindOfDefect(NamedTuple):
    name: str
    items: int
    stopped: int
    share: Estimate

    @classmethod
    def of(cls, name: str, stopped: Mask, groups: Indices) -> "KindOfDefect":
        share = Estimate(*share_bounds(stopped * 1.0, np.ones(len(stopped)), renumber(groups)))
        return cls(name, len(stopped), int(stopped.sum()), share)

    def to_json(self) -> dict[str, Any]:
        return {"items": self.items, "stopped": self.stopped, **self.share._asdict()}
