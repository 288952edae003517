"""Finds copies of one photo: exact, resized or recompressed."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import fft, ndimage
from scipy.cluster.hierarchy import DisjointSet

from pixlogit.encoders.photos.thumbnails import LUMA
from pixlogit.encoders.pool import Appearance, Pool
from pixlogit.model.record import SHADES, SKETCH_BYTES
from pixlogit.support.arrays import Floats, Indices

_CROWD = 20  # a photo is not a copy of its neighbours if this many are about as near
_SERIES = 4  # this many different files of one size are shots from a fixed camera, and not copies
_CLOSER_LOOK = 768  # pixels


def find_copies(fingerprints: NDArray[np.uint64], appearance: Appearance | None) -> Indices:
    """A number for each item, which copies share. Labels play no part."""
    _, first, same = np.unique(fingerprints, return_index=True, return_inverse=True)
    if appearance is None or len(first) < 2:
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
    edges = np.minimum(*(ndimage.morphological_gradient(grey, size=9) for grey in greys))
    gap = np.abs(ndimage.gaussian_filter(greys[0] - greys[1], 1))
    return bool((gap <= 9 + (0.17 if a.size == b.size else 0.25) * edges).all())


def sketches(pool: Pool, rows: Indices) -> tuple[NDArray[np.uint8], NDArray[np.float16]]:
    """What resizing and recompression hardly change of each photo.

    The sketch has the signs of its 128 slowest cosines, and finds a match. The shades are the mean grey of each
    sixteenth of the frame, and confirm it: all photos of one smooth shape have the same signs.
    """
    appearance = pool.appearance(rows) if len(rows) else None
    if appearance is None:
        return np.empty((0, SKETCH_BYTES), np.uint8), np.empty((0, SHADES), np.float16)
    grey = appearance.thumbnails.mean(axis=3, dtype=np.float32)
    spectra = fft.dctn(grey, axes=(1, 2))[:, :12, :11].reshape(len(rows), -1)
    luma = appearance.thumbnails @ (255 * LUMA)  # which JPEG keeps far better than the colours
    shades = luma.reshape(len(rows), 4, luma.shape[1] // 4, 4, -1).mean(axis=(2, 4)).reshape(len(rows), SHADES)
    return np.packbits(spectra[:, 1 : 1 + 8 * SKETCH_BYTES] > 0, axis=1), shades.astype(np.float16)


def resaved(sketches: NDArray[np.uint8], trained: NDArray[np.uint8]) -> Indices:
    """For each sketch, the trained one that is very near it while most are far (as in `_candidates`), or -1."""
    found = np.full(len(sketches), -1)
    if len(trained) < 5:
        return found

    def signs(packed: NDArray[np.uint8]) -> Floats:
        return np.unpackbits(packed, axis=1).astype(np.float32) * 2 - 1

    trained_signs = signs(trained)
    for start in range(0, len(sketches), 256):
        bits_apart = (128 - signs(sketches[start : start + 256]) @ trained_signs.T) / 2
        nearest = np.partition(bits_apart, (0, 4), axis=1)
        matched = (nearest[:, 0] <= 6) & (nearest[:, 4] >= 30)
        found[start : start + 256] = np.where(matched, bits_apart.argmin(axis=1), -1)
    return found
