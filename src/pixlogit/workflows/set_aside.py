"""Measures a model on the kinds of defect that it has not learned."""

from typing import Any

import numpy as np

from pixlogit.core.evaluation.kinds_of_defect import KindOfDefect
from pixlogit.core.kind import LoadedData


def measure_set_aside(model: Any, loaded: LoadedData) -> list[KindOfDefect]:
    """Only a model of photos has any."""
    kinds = []
    for name, rows in loaded.dataset.set_aside.items():
        rows = np.setdiff1d(rows, list(loaded.items.errors)).astype(np.intp)
        if len(rows):
            groups, _ = loaded.relations(rows).groups(rows, strict=True)
            kinds.append(KindOfDefect.of(name, model.stops(loaded.items, rows, loaded.dataset.good), groups[rows]))
    return kinds
