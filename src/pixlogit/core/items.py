"""Items that have been read once. They know neither their labels nor the split."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL.Image import Image

from pixlogit.support.arrays import Indices


class LoadedItems(ABC):
    names: Sequence[str]
    errors: dict[int, str]  # the items that cannot be used, and why
    stress_size: int  # how many items can be perturbed and scored again in little time
    stress_rounds = 1  # more, where each item is costly

    @property
    @abstractmethod
    def fingerprints(self) -> NDArray[np.uint64]:
        """Hashes of the content. They are equal only for items that count as exact copies."""

    @abstractmethod
    def perturbations(self, rows: Indices, skip: Collection[str] = ()) -> Sequence[PerturbedItems]:
        """Some items under each stress test, except those to `skip`. The same content always gives the same result."""

    def preview(self, row: int) -> Image | None:
        """A picture for the report, if the item has one."""
        return None


@dataclass(frozen=True)
class PerturbedItems:
    """Some items, all changed a little in one way."""

    name: str
    description: str
    loaded: LoadedItems
    sample: Callable[[], Image | None] = lambda: None  # makes a picture of one of them
