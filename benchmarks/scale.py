"""Splitting, fitting and the report from generated feature vectors, which stand in for a warm cache.

Usage: scale.py [PHOTOS]. The vectors have the spread of the real ones, and come in families of one to eight.
They have no patches, so only the linear head is fitted.
"""

import resource
import sys
import tempfile
import time
import zlib
from pathlib import Path
from unittest import mock

import numpy as np
from common import photo_features, photo_set, processor

import pixlogit
from pixlogit.photos.features.embedding import THUMBNAIL, Embedding
from pixlogit.photos.read.dataset import PhotoDataset
from pixlogit.photos.read.source import Photo


def generated(n):
    rng = np.random.default_rng(0)
    real, _ = photo_features(photo_set("hotdog"))
    root = np.linalg.cholesky(np.cov(real.T) + 0.1 * np.diag(real.var(axis=0))).T.astype(np.float32)
    family = np.repeat(np.arange(n), rng.integers(1, 9, n))[:n]
    latent = rng.standard_normal((family[-1] + 1, 768), np.float32)
    y = (latent[:, :20].sum(axis=1) + rng.logistic(size=len(latent)) > 0)[family]
    X = (0.8 * latent[family] + 0.6 * rng.standard_normal((n, 768), np.float32)) @ root + real.mean(axis=0)
    blotches = rng.integers(0, 256, (n, 6, 6, 3), np.uint8)
    return X, y.astype(np.intp), blotches.repeat(THUMBNAIL // 6, 1).repeat(THUMBNAIL // 6, 2), family


def main(n, work):
    X, y, thumbnails, family = generated(n)
    location = str(next(photo_set("hotdog").glob("test/*/*.jpg")))  # every picture in the report is this one
    names = [str(row) for row in range(n)]
    dataset = PhotoDataset([Photo(name, location) for name in names], names, ["no", "yes"], y)

    def embed_all(photos, job, runtime):
        for photo in photos:
            row = int(photo.name)
            yield Embedding(
                zlib.crc32(photo.name.encode()) << 32 | row,
                vector=X[row],
                thumbnail=thumbnails[row],
                width=512,
                height=384,
                format="JPEG",
                grid=(16, 16),
            )

    start = time.perf_counter()
    with (
        mock.patch("pixlogit.workflows.train.read_data", return_value=dataset),
        mock.patch("pixlogit.photos.features.items.embed_all", embed_all),
        mock.patch("pixlogit.photos.heads.spot._MAX_CLASSES", 0),
        mock.patch("pixlogit.photos.fit.PhotoFitter.select_exit_layer", lambda _, whole: whole),
    ):
        run = pixlogit.train("generated")
        run.save(work / "m.pixlogit")
    seconds = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(processor())
    print(
        f"{n:,} vectors: {seconds:.0f} s, {peak:.1f} GB, report {(work / 'm.report.html').stat().st_size / 1e6:.2f} MB"
    )
    print(f"{run.to_json()['counts']['groups']:,} groups found, of {family[-1] + 1:,} families")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(int(sys.argv[1]) if sys.argv[1:] else 100_000, Path(folder))
