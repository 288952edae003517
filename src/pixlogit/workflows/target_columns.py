"""Which columns hold the answers, and whether there are several."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from pixlogit.core.dataset import several
from pixlogit.core.options import TrainOptions
from pixlogit.support.errors import PixlogitError

ROBOFLOW_FILE = "_classes.csv"
ROBOFLOW_PHOTO_COLUMN = "filename"
ROBOFLOW_NO_LABEL = "Unlabeled"  # a column that marks the photos to which no label applies
_PARTS = ("train", "valid", "test")


def roboflow_files(data: Any) -> list[Path]:
    """If all the inputs are Roboflow's lists, or folders that hold them."""
    found = []
    for one in several(data):
        if not isinstance(one, str | os.PathLike):
            return []
        places = [Path(one), Path(one, ROBOFLOW_FILE), *(Path(one, part, ROBOFLOW_FILE) for part in _PARTS)]
        files = [path for path in places if path.name == ROBOFLOW_FILE and os.path.isfile(path)]  # noqa: PTH113
        if not files:
            return []
        found += files
    return found


@dataclass(frozen=True)
class TargetColumns:
    """As they were given: each entry is a name, or names with commas between."""

    targets: list[str]
    tags: list[str]

    @classmethod
    def of(cls, target: str | Sequence[str] | None, tags: str | Sequence[str] | None) -> Self:
        return cls(_entries(target), _entries(tags))

    def are_several_in(self, data: Any, options: TrainOptions) -> bool:
        if self.tags or self.targets[1:]:
            return True
        if not self.targets:
            return bool(roboflow_files(data))
        if "," not in self.targets[0] or any(os.path.isdir(one) for one in several(data) if isinstance(one, str)):  # noqa: PTH112
            return False
        from pixlogit.tables.read.sources import read_table  # loads Polars

        return read_table(several(data)[0], options.table, self.targets).match(self.targets[0]) is None

    def only_one(self) -> str | None:
        if self.tags or self.targets[1:]:
            raise PixlogitError("Several targets go with a table that lists the photos, and not with labels=.")
        return self.targets[0] if self.targets else None


def _entries(given: Any) -> list[str]:
    if given is None:
        return []
    return list(dict.fromkeys(map(str, given))) if isinstance(given, list | tuple) else [str(given)]
