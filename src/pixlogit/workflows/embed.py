"""The vectors of photos, for use in other tools."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from pixlogit.data.photos.crop import crop_of, require_one_size
from pixlogit.data.photos.deep import Ranges
from pixlogit.data.photos.source import photos_in
from pixlogit.encoders.photos.pool import PhotoPool, read_photos
from pixlogit.encoders.photos.recipe import make_recipe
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
    ranges: Ranges | None,
    features: str | None,
    size: int | None,
    crop: Any,
    precision: str,
    cluster: str | None,
) -> PhotoPool:
    """A photo that cannot be read is an error here, as the rows must line up with the caller's."""
    photos = list(photos_in(items))
    recipe = make_recipe(features, size, crop_of(crop, photos))
    with running(precision, cluster) as runtime:
        pool = read_photos(photos, replace(recipe, ranges=ranges), runtime)
    require_one_size(crop, ((one.width, one.height) for one in pool.embeddings))
    if pool.errors:
        listed = "; ".join(f"{pool.names[row]}: {error}" for row, error in list(pool.errors.items())[:3])
        raise PixlogitError(f"{len(pool.errors):,} of {len(pool.names):,} photos cannot be read ({listed}).")
    return pool


def vectors(pool: PhotoPool) -> Floats:
    return pool.vectors(np.arange(len(pool.names)), pool.job.recipe)
