"""Finds copies of one photo: exact, resized or recompressed."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage
from scipy.cluster.hierarchy import DisjointSet

from pixlogit.photos.features.items import Appearance
from pixlogit.support.arrays import Indices, Mask

_CROWD = 20  # a photo is not a copy of its neighbours if this many are about as near
_SERIES = 4  # this many different files of one size are shots from a fixed camera, and not copies
_CLOSER_LOOK = 768  # pixels
_EDGE = 9  # pixels, within which an edge explains a gap


def find_copies(fingerprints: NDArray[np.uint64], appearance: Appearance) -> Indices:
    """A number for each item, which copies share. Labels play no part."""
    _, first, same = np.unique(fingerprints, return_index=True, return_inverse=True)
    if len(first) < 2:
        return same
    frame = lru_cache(maxsize=_CROWD)(appearance.frame)
    sets = DisjointSet(range(len(first)))
    pairs = np.array(_candidates(appearance.thumbnails[first]), np.intp).reshape(-1, 2)
    sizes = appearance.sizes[first]
    twins = np.bincount(pairs[(sizes[pairs[:, 0]] == sizes[pairs[:, 1]]).all(axis=1)].ravel(), minlength=len(first))
    for a, b in pairs[(twins[pairs] + 1 < _SERIES).all(axis=1)].tolist():
        if not sets.connected(a, b) and _same_picture(frame(first[a]), frame(first[b])):
            sets.merge(a, b)
    return np.array([sets[index] for index in range(len(first))])[same]


def _candidates(thumbnails: NDArray[np.uint8]) -> list[tuple[int, int]]:
    """Pairs with nearly equal thumbnails that also stand apart from the other photos.

    Under a fixed camera all thumbnails are nearly equal, and none is a copy. Brightness and contrast are
    taken out first, or two such photos that happen to share their lighting would seem to stand apart.
    """
    from sklearn.neighbors import NearestNeighbors

    n, side = thumbnails.shape[:2]
    coarse = thumbnails.reshape(n, 8, side // 8, 8, -1).mean(axis=(2, 4), dtype=np.float32).reshape(n, -1)
    coarse -= coarse.mean(axis=1, keepdims=True)
    coarse /= coarse.std(axis=1, keepdims=True) + 10
    crowd = min(_CROWD, max(3, round(0.3 * n)), n - 1)
    distances, neighbours = NearestNeighbors(n_neighbors=crowd, algorithm="brute").fit(coarse).kneighbors()
    rows, ranks = np.nonzero(distances + 0.04 < distances[:, -1:] / 3)
    pairs = {(min(a, b), max(a, b)) for a, b in zip(rows.tolist(), neighbours[rows, ranks].tolist(), strict=True)}

    def alike(a: int, b: int) -> bool:
        gap = np.abs(thumbnails[a].astype(np.int16) - thumbnails[b])
        return bool(gap.mean() < 6 and gap.max() < 40)

    return [pair for pair in sorted(pairs) if alike(*pair)]


def _same_picture(a: Image.Image, b: Image.Image) -> bool:
    """Resizing and compression err where both pictures have edges. A real change, such as a scratch,
    also shows where one of them is smooth."""
    size = min(a.width, b.width, _CLOSER_LOOK), min(a.height, b.height, _CLOSER_LOOK)
    greys = [np.asarray(image.convert("L").resize(size, Image.Resampling.BICUBIC), np.float32) for image in (a, b)]
    gap = np.abs(ndimage.gaussian_filter(greys[0] - greys[1], 1))

    def is_explained(region: tuple[slice, ...]) -> Mask:
        edges = np.minimum(*(ndimage.morphological_gradient(grey[region], size=_EDGE) for grey in greys))
        return gap[region] <= 9 + (0.17 if a.size == b.size else 0.25) * edges

    # The largest gap settles most pairs, and edges are slow to find in the whole picture.
    worst = np.unravel_index(gap.argmax(), gap.shape)
    around = tuple(slice(max(index - _EDGE, 0), index + _EDGE) for index in worst)
    within = tuple(index - part.start for index, part in zip(worst, around, strict=True))
    return bool(is_explained(around)[within] and is_explained(np.s_[:, :]).all())
