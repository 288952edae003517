"""Cuts a frame into overlapping square tiles, which all lie on one grid of patches.

Where tiles overlap, a patch is taken from the one in which it is furthest from the edge. So every place in the photo
has exactly one patch, and each has seen its surroundings. All is in whole numbers, so that the export agrees exactly.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from pixlogit.support.arrays import Indices

if TYPE_CHECKING:
    from pixlogit.core.onnx_graph import Graph

MAX_TILES = 100


class Axis(NamedTuple):
    """One direction of the grid, in patches."""

    starts: Indices  # of the tiles
    sources: Indices  # for each patch of the grid, its place among those of the tiles laid end to end


@dataclass(frozen=True)
class Tiling:
    tiles: int  # about how many
    side: int  # of a tile, in patches

    @property
    def _stride(self) -> int:
        return self.side - self.side // 8

    def grid(self, height: int, width: int) -> tuple[int, int]:
        """The most patches, down and across, that keep the frame's shape. Only a very long frame is squeezed."""
        down = min(max(math.floor(math.sqrt(self.tiles * height / width) + 0.5), 1), self.tiles)
        across = (2 * self.tiles + down) // (2 * down)
        most_down = self.side + (down - 1) * self._stride
        most_across = self.side + (across - 1) * self._stride
        rows = min(most_down, (2 * most_across * height + width) // (2 * width))
        columns = min(most_across, (2 * most_down * width + height) // (2 * height))
        return max(rows, self.side), max(columns, self.side)

    def axis(self, patches: int) -> Axis:
        spare = patches - self.side
        places = np.arange(patches)
        gaps = (spare + self._stride - 1) // self._stride
        starts = np.arange(gaps + 1) * spare // max(gaps, 1)
        nearest = np.minimum((np.maximum(2 * places + 1 - self.side, 0) * gaps + spare) // max(2 * spare, 1), gaps)
        return Axis(starts, nearest * self.side + np.clip(places - starts[nearest], 0, self.side - 1))

    def add_grid(self, graph: Graph, height: str, width: str) -> tuple[str, str]:
        op = graph.op
        aspect = op("Div", graph.cast(op("Mul", height, self.tiles), np.float64), graph.cast(width, np.float64))
        down = op("Clip", graph.cast(op("Add", op("Sqrt", aspect), np.float64(0.5)), np.int64), 1, self.tiles)
        across = op("Div", op("Add", down, 2 * self.tiles), op("Mul", down, 2))
        most = [op("Add", op("Mul", op("Sub", count, 1), self._stride), self.side) for count in (down, across)]

        def patches(own_most: str, other_most: str, length: str, other: str) -> str:
            in_shape = op("Div", op("Add", op("Mul", op("Mul", other_most, length), 2), other), op("Mul", other, 2))
            return op("Max", op("Min", own_most, in_shape), self.side)

        return patches(most[0], most[1], height, width), patches(most[1], most[0], width, height)

    def add_axis(self, graph: Graph, patches: str) -> tuple[str, str]:
        op = graph.op
        spare = op("Sub", patches, self.side)
        places = op("Range", 0, patches, 1)
        gaps = op("Div", op("Add", spare, self._stride - 1), self._stride)
        starts = op("Div", op("Mul", op("Range", 0, op("Add", gaps, 1), 1), spare), op("Max", gaps, 1))
        beyond = op("Max", op("Add", op("Mul", places, 2), 1 - self.side), 0)
        nearest = op("Div", op("Add", op("Mul", beyond, gaps), spare), op("Max", op("Mul", spare, 2), 1))
        nearest = op("Min", nearest, gaps)
        within = op("Clip", op("Sub", places, op("Gather", starts, nearest)), 0, self.side - 1)
        return starts, op("Add", op("Mul", nearest, self.side), within)
