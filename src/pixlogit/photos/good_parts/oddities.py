"""The oddest patch of a photo, beside the good patch that is most like it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from PIL import Image

from pixlogit.core.evaluation.inspection import Oddity
from pixlogit.photos.features.items import LoadedPhotos
from pixlogit.photos.heads.base import PhotoBatch
from pixlogit.photos.model import GoodPartsModel
from pixlogit.photos.read.decode import cut, decode
from pixlogit.photos.read.source import content
from pixlogit.support.errors import Unreadable
from pixlogit.support.parallel import map_threads

_REACH = 2.5  # patches on each side of the middle of a close-up


def oddities(model: GoodPartsModel, loaded: LoadedPhotos, rows: Sequence[int]) -> list[Oddity]:
    """A training photo is seen as if it were new. One that has gone since it was read is left out."""

    def oddity(row: int) -> Oddity | None:
        unseen = replace(model, scorer=model.scorer.without(np.array([row])))
        head = unseen.scorer.anomaly
        assert head is not None
        (found,) = PhotoBatch(model.scorer.encoder, loaded, np.array([row])).patch_scores(head.bank)
        patch = int(found[:, 0].argmax())
        entry = int(found[patch, 1])
        try:
            one = Oddity(row, unseen.trace(loaded, row), _close_up(loaded, row, patch))
            if head.sources is None:
                return one
            source = int(head.sources.rows[entry])
            return one._replace(nearest_row=source, nearest=_close_up(loaded, source, int(head.sources.patches[entry])))
        except Unreadable:
            return None

    return [one for one in map_threads(oddity, rows) if one]


def _close_up(loaded: LoadedPhotos, row: int, patch: int) -> Image.Image:
    config = loaded.extraction.config
    frame = decode(content(loaded.photos[row]), config.ranges, config.crop, config.extractor.detail).image
    grid = loaded.embeddings[row].grid
    middle = (np.array(np.unravel_index(patch, grid)) + 0.5) / grid * [frame.height, frame.width]
    side = int(np.clip(2 * _REACH * np.sqrt(frame.width * frame.height / np.prod(grid)), 1, min(frame.size)))
    top, left = np.clip(middle - side / 2, 0, [frame.height - side, frame.width - side]).astype(int).tolist()
    return cut(frame, (left, top, left + side, top + side))
