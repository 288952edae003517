"""The vectors of photos, for use in other tools."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from pixlogit.photos.features.config import make_feature_config
from pixlogit.photos.features.embedding import ExtractionConfig
from pixlogit.photos.features.items import LoadedPhotos, read_photos
from pixlogit.photos.read.crop import crop_of, require_one_size
from pixlogit.photos.read.high_bit_depth import IntensityRanges
from pixlogit.photos.read.source import photos_in
from pixlogit.support.arrays import Floats
from pixlogit.support.cluster import running
from pixlogit.support.errors import PixlogitError


def embed(
    items: Any,
    *,
    features: str | None = None,
    size: int | None = None,
    crop: str | Sequence[float] | None = None,
    precision: str = "fast",
    cluster: str | None = None,
) -> Floats:
    """(photos, features) in float32, for whatever `predict` takes. A photo's vector never depends on the others."""
    return vectors(read_all(items, {}, features, size, crop, precision, cluster))


def read_all(
    items: Any,
    ranges: IntensityRanges | None,
    features: str | None,
    size: int | None,
    crop: Any,
    precision: str,
    cluster: str | None,
) -> LoadedPhotos:
    """A photo that cannot be read is an error here, as the rows must line up with the caller's."""
    photos = list(photos_in(items))
    config = make_feature_config(features, size, crop_of(crop, photos))
    with running(precision, cluster) as runtime:
        loaded = read_photos(photos, ExtractionConfig.of(replace(config, ranges=ranges), runtime), runtime)
    require_one_size(crop, ((one.width, one.height) for one in loaded.embeddings))
    if loaded.errors:
        listed = "; ".join(f"{loaded.names[row]}: {error}" for row, error in list(loaded.errors.items())[:3])
        raise PixlogitError(f"{len(loaded.errors):,} of {len(loaded.names):,} photos cannot be read ({listed}).")
    return loaded


def vectors(loaded: LoadedPhotos) -> Floats:
    return loaded.vectors(np.arange(len(loaded.names)), loaded.extraction.config)
