"""Speed and memory on photos, as whole processes, against the usual recipe and against stock int8.

Usage: photos.py PEER_PYTHON, where that Python has what stock_int8.py needs. Both sides' weights are on disk.
ONEDNN_MAX_CPU_ISA=AVX2 holds a newer processor back.
"""

import sys
import tempfile
from pathlib import Path

from common import PIXLOGIT, photo_set, processor, timed
from PIL import Image

from pixlogit.photos.backbone.network import native_bf16

HERE = Path(__file__).parent

CAMERA = """
import pathlib, resource, sys, time, numpy as np, pixlogit
from PIL import Image
model = pixlogit.load(sys.argv[1])
seconds, memory = [], []
for path in sorted(pathlib.Path(sys.argv[2]).glob("*/*.jpg"))[100:400]:
    frame = np.asarray(Image.open(path).convert("RGB").resize((640, 480)))
    start = time.perf_counter()
    model.predict_one(frame)
    seconds.append(time.perf_counter() - start)
    memory.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)
print("median %.0f ms, 95th percentile %.0f ms;" % tuple(1000 * np.quantile(seconds, [0.5, 0.95])), end=" ")
print(f"peak {memory[50]:.0f} MB after 50 frames, {memory[-1]:.0f} MB after 300")
"""


def ninety_photos(folder):
    """60 good screws and 30 with a defect, enlarged to one megapixel."""
    screws = photo_set("screw")
    good = sorted(screws.glob("train/good/*"))[:60]
    bad = [path for path in sorted(screws.glob("test/*/*")) if path.parent.name != "good"][::4][:30]
    for label, paths in (("good", good), ("bad", bad)):
        (folder / label).mkdir(parents=True)
        for number, path in enumerate(paths):
            Image.open(path).resize((1024, 1024)).save(folder / label / f"{number}.jpg", quality=92)
    return folder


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
    for precision in ["f32", "bf16"][: 1 + native_bf16()]:  # elsewhere bf16 is emulated, and far slower
        *cost, _ = timed(peer, HERE / "recipe.py", precision, data, HF_HUB_DISABLE_TELEMETRY=1)
        recipe = show(f"the recipe in {precision}", *cost)
        print(f"predict is {recipe / ours:.2f} times as fast as that, and train {recipe / cold:.2f} times")
    timed(peer, HERE / "stock_int8.py", "prepare", data, work, HF_HUB_DISABLE_TELEMETRY=1)
    *cost, errors = timed(peer, HERE / "stock_int8.py", "run", data, work)
    print(f"predict is {show('stock int8', *cost) / ours:.2f} times as fast as that, in which {errors.strip()}")
    print("predict_one on 640 x 480:", timed(sys.executable, "-c", CAMERA, model, data / "test")[2].strip())

    few = ninety_photos(work / "few")
    training = show("train on 90 photos", *run("train", few, "-o", work / "few.pixlogit", "--good", "none"))
    one_pass = show("one pass through them in f32", *run("predict", model, few, "--precision", "f32"))
    print(f"train takes {training / one_pass:.2f} times as long")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(sys.argv[1], Path(folder))
