"""Labelled photos."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pixlogit.core.dataset import Dataset
from pixlogit.photos.read.clip_groups import clip_of
from pixlogit.photos.read.source import Photo
from pixlogit.support.arrays import Indices


@dataclass(frozen=True)
class PhotoDataset(Dataset):
    items: list[Photo]

    noun = "photo"
    shows_its_label = True

    def where(self, row: int) -> str:
        return f"'{self.names[row]}'"

    def key_hashes(self, rows: Indices) -> NDArray[np.uint64]:
        """A frame without a key of the user's has its clip as its subject."""
        clips = [int(clip_of(self.items[row]).removeprefix("clip-") or "0", 16) for row in rows]
        own = super().key_hashes(rows)
        return np.where(own > 0, own, np.array(clips, np.uint64))

    def title(self, row: int) -> str:
        return self.names[row]
