"""Takes the pile through the network in the background."""

from __future__ import annotations

import threading
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from PIL import Image

from pixlogit.photos.features.config import make_feature_config
from pixlogit.photos.features.embedding import Embedding, ExtractionConfig, embed_all
from pixlogit.photos.read.decode import Crop
from pixlogit.photos.read.high_bit_depth import choose_intensity_ranges
from pixlogit.photos.read.source import Photo
from pixlogit.support.errors import PixlogitError
from pixlogit.support.parallel import Runtime

if TYPE_CHECKING:
    from pixlogit.photos.features.items import LoadedPhotos

_AT_ONCE = 48
_MAX_WITH_TOKENS = 5000  # photos. Cached tokens make Finish quick, and take 0.3 MB each


class Reader:
    def __init__(self, photos: list[Photo], on_read: Callable[[LoadedPhotos], None], crop: Crop) -> None:
        """`photos` may grow. `on_read` is called whenever half as many again have been read, and when all have."""
        self._photos = photos
        self._on_read = on_read
        self._crop = crop
        self._wake = threading.Event()
        self._stopped = False
        self._thread = threading.Thread(target=self._run, daemon=True)
        self.extraction: ExtractionConfig | None = None
        self.embeddings: list[Embedding] = []
        self.reported = 0
        self.problem: str | None = None

    def start(self) -> None:
        self._thread.start()

    def wake(self) -> None:
        self._wake.set()

    def stop(self) -> None:
        self._stopped = True
        self._wake.set()
        if self._thread.is_alive():
            self._thread.join(5)

    def _run(self) -> None:
        try:
            extraction = ExtractionConfig.of(make_feature_config(None, None, self._crop), Runtime(), int8=True)
            self.extraction = replace(extraction, stores_tokens=len(self._photos) <= _MAX_WITH_TOKENS)
            while not self._stopped:
                self._wake.clear()
                if len(self.embeddings) == len(self._photos):
                    extraction.config.extractor.extract(
                        Image.new("RGB", (8, 8)), extraction.inference
                    )  # ready for the first heat map
                    self._wake.wait()
                else:
                    self._read_some()
        except (PixlogitError, MemoryError, RuntimeError) as error:
            self.problem = f"The photos cannot be read, so nothing is learned, but answers are still saved. {error}"

    def _read_some(self) -> None:
        from pixlogit.photos.features.items import LoadedPhotos

        assert self.extraction is not None
        photos = self._photos[len(self.embeddings) :][:_AT_ONCE]
        found = list(embed_all(photos, self.extraction, Runtime()))
        if spans := [
            one.span for one in found if one.span
        ]:  # the first photos of over 8 bits say what is black and white
            self.extraction = self.extraction.with_ranges(choose_intensity_ranges(spans))
            found = list(embed_all(photos, self.extraction, Runtime()))
        self.embeddings += found
        count = len(self.embeddings)
        total = len(self._photos)
        if (count == total or count >= 1.5 * self.reported) and not self._stopped:
            unread = [Embedding(error="not read yet")] * (total - count)
            extraction = self.extraction.with_ranges(self.extraction.config.ranges or {})
            if any(one.vector is not None for one in self.embeddings):
                self._on_read(LoadedPhotos(self._photos[:total], self.embeddings + unread, extraction, Runtime()))
            self.reported = count
