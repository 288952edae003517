"""How a run was started, so that its report can give commands that repeat it."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pixlogit.core.dataset import several


@dataclass(frozen=True)
class Invocation:
    verb: str  # "train" or "evaluate"
    data: list[str]  # empty for data in memory
    options: dict[str, Any]  # those that were given
    model: str | None = None  # its file, if it has one
    folder: Path = field(default_factory=Path.cwd)

    @classmethod
    def of(cls, verb: str, data: Any, options: dict[str, Any], model: Any = None) -> "Invocation":
        paths = [str(one) for one in several(data) if isinstance(one, str | os.PathLike)]
        given = {name: value for name, value in options.items() if value is not None}
        model_file = str(model) if isinstance(model, str | os.PathLike) else None
        return cls(verb, paths if len(paths) == len(several(data)) else [], given, model_file)
