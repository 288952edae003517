"""Labelled photos."""

from dataclasses import dataclass

from pixlogit.core.dataset import Dataset
from pixlogit.photos.read.source import Photo


@dataclass(frozen=True)
class PhotoDataset(Dataset):
    items: list[Photo]

    noun = "photo"
    shows_its_label = True

    def where(self, row: int) -> str:
        return f"'{self.names[row]}'"

    def title(self, row: int) -> str:
        return self.names[row]
