"""Speed and memory on the hot dog photos, whole process, against the usual recipe.

Usage: photos.py PEER_PYTHON, where that Python has what recipe.py needs. Both sides' weights are on disk.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from common import PIXLOGIT, photo_set, processor, timed

from pixlogit.photos.backbone.network import native_bf16

# Two for each multiply-add: the four projections and the MLP, attention itself, and the patch embedding.
FLOP = 2 * (12 * (257 * 12 * 384**2 + 2 * 257**2 * 384) + 256 * 588 * 384)

CAMERA = """
import resource, statistics, sys, time, numpy as np, pixlogit
model, frame = pixlogit.load(sys.argv[1]), np.random.default_rng(0).integers(0, 256, (480, 640, 3), np.uint8)
seconds, memory = [], []
for _ in range(300):
    start = time.perf_counter()
    model.predict_one(frame)
    seconds.append(time.perf_counter() - start)
    memory.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)
print(f"median {1000 * statistics.median(seconds):.0f} ms;", end=" ")
print(f"peak {memory[20]:.0f} MB after 20 frames, {memory[-1]:.0f} MB after 300")
"""


def matrix_rate():
    """Of f32 products, by NumPy's BLAS on all cores."""
    A = np.ones((3000, 3000), np.float32)
    best = np.inf
    for _ in range(5):
        start = time.perf_counter()
        A @ A
        best = min(best, time.perf_counter() - start)
    return 2 * 3000**3 / best


def main(peer, work):
    data = photo_set("hotdog")
    model = work / "hotdog.pixlogit"
    photos = sorted(data.glob("*/*/*.jpg"))
    print(processor())

    def run(*arguments, cache=None):
        return timed(PIXLOGIT, *arguments, PIXLOGIT_CACHE=cache or tempfile.mkdtemp(dir=work))[:2]

    def show(what, seconds, megabytes):
        print(f"{what:<34}{seconds:7.2f} s {megabytes:6.0f} MB", flush=True)
        return seconds

    cold = show("train, empty cache", *run("train", data, "-o", model, cache=work / "warm"))
    show(
        "train, warm cache (best of 3)",
        *min(run("train", data, "-o", model, "--force", cache=work / "warm") for _ in range(3)),
    )
    show("--help (best of 5)", *min(run("--help") for _ in range(5)))
    show("predict one photo (best of 5)", *min(run("predict", model, photos[0]) for _ in range(5)))
    show("predict 100 photos", *run("predict", model, *photos[:100]))
    ours = show(f"predict {len(photos)} photos", *run("predict", model, data))
    recipe = {}
    for precision in ["f32", "bf16"][: 1 + native_bf16()]:  # elsewhere bf16 is emulated, and far slower
        script = Path(__file__).with_name("recipe.py")
        *cost, _ = timed(peer, script, precision, data, HF_HUB_DISABLE_TELEMETRY=1)
        recipe[precision] = show(f"the recipe in {precision}", *cost)
        print(f"predict is {recipe[precision] / ours:.2f} times as fast as that")
    print(f"everything in train beyond reading the photos adds {cold / ours - 1:.0%}")
    rate = len(photos) * FLOP / ours
    limit = matrix_rate()
    print(f"predict reaches {rate / 1e9:.0f} GFLOP/s: {rate / limit:.0%} of the f32 product rate, {limit / 1e9:.0f}")
    print("predict_one on 640 x 480:", timed(sys.executable, "-c", CAMERA, model)[2])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(sys.argv[1], Path(folder))
