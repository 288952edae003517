"""Which photos a saved model was trained on, also if they have been resized or saved again since."""

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from pixlogit.core.metadata import BLOCKS, HASH_BYTES, Seen, TrainingMetadata
from pixlogit.photos.features.items import LoadedPhotos
from pixlogit.photos.features.thumbnails import LUMA
from pixlogit.support.arrays import Floats, Indices

_MAX_SHADE_GAP = 1.5  # grey levels
_PROFILE_SHIFT = 0.25  # of a photo's contrast: the gap that a lost colour profile can make


def seen_photos(metadata: TrainingMetadata, loaded: LoadedPhotos, rows: Indices, y: Indices) -> Seen:
    same = np.isin(loaded.fingerprints[rows], metadata.trained_on)
    hashes, block_means = perceptual_hashes(loaded, rows)
    match = nearest_hash(hashes, metadata.perceptual_hashes)
    near = np.flatnonzero(match >= 0)
    if len(metadata.block_means):  # a file in an earlier format has none
        gaps = np.abs(block_means[near] - metadata.block_means[match[near]]).max(axis=1)
        contrast = block_means[near].std(axis=1, dtype=np.float32)
        near = near[gaps <= np.maximum(_MAX_SHADE_GAP, _PROFILE_SHIFT * contrast)]
    alike = np.zeros(len(rows), bool)
    # With the other label, it may be the same part after its damage.
    alike[near] = (metadata.hash_labels[match[near]] == y[near]) & ~same[near]
    return Seen(same, alike, np.zeros(len(rows), bool))


def perceptual_hashes(loaded: LoadedPhotos, rows: Indices) -> tuple[NDArray[np.uint8], NDArray[np.float16]]:
    """What resizing and recompression hardly change of each photo.

    The hash has the signs of its 128 slowest cosines, and finds a match. The block means are the mean grey of each
    sixteenth of the frame, and confirm it: all photos of one smooth shape have the same signs.
    """
    thumbnails = loaded.thumbnails(rows)
    grey = thumbnails.mean(axis=3, dtype=np.float32)
    spectra = fft.dctn(grey, axes=(1, 2))[:, :12, :11].reshape(len(rows), -1)
    luma = thumbnails @ (255 * LUMA)  # which JPEG keeps far better than the colours
    block_means = luma.reshape(len(rows), 4, luma.shape[1] // 4, 4, -1).mean(axis=(2, 4)).reshape(len(rows), BLOCKS)
    return np.packbits(spectra[:, 1 : 1 + 8 * HASH_BYTES] > 0, axis=1), block_means.astype(np.float16)


def nearest_hash(hashes: NDArray[np.uint8], trained: NDArray[np.uint8]) -> Indices:
    """For each hash, the trained one that is very near it while most are far, or -1."""
    found = np.full(len(hashes), -1)
    if len(trained) < 5:
        return found

    def signs(packed: NDArray[np.uint8]) -> Floats:
        return np.unpackbits(packed, axis=1).astype(np.float32) * 2 - 1

    trained_signs = signs(trained)
    for start in range(0, len(hashes), 256):
        bits_apart = (128 - signs(hashes[start : start + 256]) @ trained_signs.T) / 2
        nearest = np.partition(bits_apart, (0, 4), axis=1)
        matched = (nearest[:, 0] <= 6) & (nearest[:, 4] >= 30)
        found[start : start + 256] = np.where(matched, bits_apart.argmin(axis=1), -1)
    return found
