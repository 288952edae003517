"""Items that have been read once. A pool knows neither their labels nor the split."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL.Image import Image

from pixlogit.support.arrays import Floats, Indices


@dataclass(frozen=True)
class Variation:
    """Some items of a pool, altered in one way."""

    name: str
    description: str
    rows: Indices  # of the originals
    pool: Pool
    sample: Image | None = None

    def positions(self, rows: Indices) -> Indices:
        """Where the variations of these originals are in `pool`."""
        order = np.argsort(self.rows)
        return order[np.searchsorted(self.rows, rows, sorter=order)]


@dataclass(frozen=True)
class Appearance:
    """What is needed to find copies and similar items."""

    thumbnails: NDArray[np.uint8]  # (items, side, side, 3)
    sizes: NDArray[np.intp]  # (items, 2), in pixels
    vectors: Floats
    cut: float  # the cosine above which two whitened vectors count as similar
    frame: Callable[[int], Image]  # reads the item again at a fair size, for a closer look


class Pool(ABC):
    names: Sequence[str]
    errors: dict[int, str]  # items that cannot be used, and why
    stress_size: int  # how many items can be altered and encoded again in little time

    @property
    @abstractmethod
    def fingerprints(self) -> NDArray[np.uint64]:
        """By content, and equal only for items that count as exact copies."""

    @abstractmethod
    def variations(self, rows: Indices, harmless: bool = False) -> list[Variation]:
        """The stress tests, or only those that cannot erase the evidence. The same content gives the same result."""

    def appearance(self, rows: Indices) -> Appearance | None:
        """None where items that look alike are not thereby related."""
        return None

    def preview(self, row: int) -> Image | None:
        return None
