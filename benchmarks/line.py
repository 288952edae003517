"""At the line: a shallow model against a deep one, large photos, and `serve` against the calls that it wraps.

    PIXLOGIT_TEST_DATA=... python line.py [training]

Targets: trying fewer layers adds at most half to a warm train; the ksdd model 1.3 times as fast as the hotdog one; 12
megapixels at 0.6 of a small photo's rate; a request in 1.2 times predict_one's time; eight clients at 85% of
predict's rate; flat memory over 10,000 requests.
"""

import os
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np
from common import Served, data_folder, photo_set, processor
from fidelity import twelve_megapixels

import pixlogit


def seconds(work, *arguments):
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def rates(*jobs, rounds=3):
    """Photos a second for each pair of a function and its photos, taken in turns. The best round counts."""
    return np.max([[len(photos) / seconds(work, photos) for work, photos in jobs] for _ in range(rounds)], axis=0)


def training():
    for name in ("hotdog", "ksdd"):
        train = partial(pixlogit.train, photo_set(name), good="none")
        train()
        times = []
        for _ in range(2):
            with mock.patch("pixlogit.photos.fit.PhotoFitter.select_exit_layer", lambda _, whole: whole):
                without = seconds(train)
            times.append([without, seconds(train)])
        print("A warm train on {}: {:.1f} s, and {:.1f} s with fewer layers tried".format(name, *np.min(times, axis=0)))


def main(work):
    deep = pixlogit.train(photo_set("hotdog")).model
    shallow = pixlogit.train(photo_set("ksdd"), good="none").model
    for name in ("hotdog", "eth80", "elpv", "brain_mri_augmented"):
        others = sorted(photo_set(name).rglob("*.jpg"))
        flagged = np.mean(
            [one.unfamiliar for one in shallow.predict(others[:: len(others) // 100], batch=shallow.batch())]
        )
        print(f"Unfamiliar to the ksdd model: {flagged:.0%} of {name}")
    os.environ |= {"PIXLOGIT_CACHE": str(work / "none"), "PIXLOGIT_CACHE_MB": "0"}
    predict = partial(deep.predict, batch=deep.batch())
    quickly = partial(shallow.predict, batch=shallow.batch())
    parts = sorted(photo_set("ksdd").rglob("*.jpg"))[:120]
    small = sorted(photo_set("hotdog").rglob("*.jpg"))[:120]
    slow, fast, unfamiliar = rates((predict, small), (quickly, parts), (predict, parts))
    print(f"The hotdog model on unfamiliar photos: {unfamiliar:.1f} photos/s")
    print(f"{shallow.scorer.encoder.describe()[0]}: {fast:.1f} photos/s against {slow:.1f}, {fast / slow:.2f} times")

    (work / "large").mkdir()
    large = sorted(twelve_megapixels(small[:20], work / "large").iterdir()) * 3
    heic = sorted((data_folder() / "formats/heic").iterdir()) * 6
    usual, *own = rates((predict, small), (predict, large), (predict, heic))
    for name, photos, rate in zip(("JPEG", "HEIC"), (large, heic), own, strict=True):
        size = np.mean([path.stat().st_size for path in photos]) / 1e6
        print(f"Large {name} of {size:.1f} MB: {rate:.1f} photos/s, {rate / usual:.2f} of a small photo's {usual:.1f}")

    deep.save(work / "deep")
    with Served("serve", work / "deep") as server, ThreadPoolExecutor(8) as clients:
        bodies = [path.read_bytes() for path in small]
        post = partial(server.call, "/predict")
        own, served = np.median([[seconds(call, body) for call in (deep.predict_one, post)] for body in bodies], axis=0)
        print(f"One request {1000 * served:.1f} ms, predict_one {1000 * own:.1f} ms: {served / own:.2f} times")
        usual, together = rates((predict, small * 2), (lambda some: list(clients.map(post, some)), bodies * 2))
        print(f"Eight clients {together:.1f} photos/s, predict {usual:.1f}: {together / usual:.0%}")
    shallow.save(work / "shallow")
    with Served("serve", work / "shallow") as server, ThreadPoolExecutor(8) as clients:
        for done in range(1000, 10_001, 1000):
            list(clients.map(partial(server.call, "/predict"), (bodies * 9)[:1000]))
            print(f"{server.megabytes('VmRSS'):.0f} MB after {done:,} requests", flush=True)


if __name__ == "__main__":
    print(processor())
    training()
    if not sys.argv[1:]:
        with tempfile.TemporaryDirectory() as folder:
            main(Path(folder))
