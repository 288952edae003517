"""Takes the pile through the network in the background."""

from __future__ import annotations

import threading
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from PIL import Image

from pixlogit.data.photos.deep import choose_ranges
from pixlogit.data.photos.source import Photo
from pixlogit.encoders.photos.embedding import Embedding, Job, embed_all, make_job
from pixlogit.encoders.photos.recipe import make_recipe
from pixlogit.support.errors import PixlogitError
from pixlogit.support.parallel import Runtime

if TYPE_CHECKING:
    from pixlogit.encoders.photos.pool import PhotoPool

_AT_ONCE = 48
_MOST_WITH_TOKENS = 5000  # photos. Cached tokens make Finish quick, and take 0.3 MB each


class Reader:
    def __init__(self, photos: list[Photo], on_read: Callable[[PhotoPool], None]) -> None:
        """`photos` may grow. `on_read` is called whenever half as many again have been read, and when all have."""
        self._photos, self._on_read = photos, on_read
        self._wake, self._stopped = threading.Event(), False
        self._thread = threading.Thread(target=self._run, daemon=True)
        self.job: Job | None = None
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
            job = make_job(make_recipe(None, None, None), Runtime())
            self.job = replace(job, stores_tokens=len(self._photos) <= _MOST_WITH_TOKENS)
            while not self._stopped:
                self._wake.clear()
                if len(self.embeddings) == len(self._photos):
                    job.recipe.extractor.extract(Image.new("RGB", (8, 8)), job.engine)  # ready for the first heat map
                    self._wake.wait()
                else:
                    self._read_some()
        except (PixlogitError, MemoryError, RuntimeError) as error:
            self.problem = f"The photos cannot be read, so nothing is learned, but answers are still saved. {error}"

    def _read_some(self) -> None:
        from pixlogit.encoders.photos.pool import PhotoPool

        assert self.job is not None
        photos = self._photos[len(self.embeddings) :][:_AT_ONCE]
        found = list(embed_all(photos, self.job, Runtime()))
        if spans := [one.span for one in found if one.span]:  # the first deep photos say what is black and white
            self.job = self.job.with_ranges(choose_ranges(spans))
            found = list(embed_all(photos, self.job, Runtime()))
        self.embeddings += found
        count, total = len(self.embeddings), len(self._photos)
        if (count == total or count >= 1.5 * self.reported) and not self._stopped:
            unread = [Embedding(error="not read yet")] * (total - count)
            job = self.job.with_ranges(self.job.recipe.ranges or {})
            if any(one.vector is not None for one in self.embeddings):
                self._on_read(PhotoPool(self._photos[:total], self.embeddings + unread, job, Runtime()))
            self.reported = count
