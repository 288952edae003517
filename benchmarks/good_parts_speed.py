"""Time and memory for good parts alone, as whole processes with an empty cache, and what the check adds elsewhere.

Usage: good_parts_speed.py PEER_PYTHON BACKBONE, where that Python has anomalib.
"""

import shutil
import sys
import tempfile
from pathlib import Path

from common import PIXLOGIT, photo_set, processor, timed


def main(peer, backbone, work):
    def ours(*arguments):
        return timed(PIXLOGIT, *arguments, PIXLOGIT_CACHE=tempfile.mkdtemp(dir=work))[:2]

    def compare(what, own, other):
        times = other[0] / own[0]
        shares = own[1] / other[1]
        print(f"{what}: {own[0]:.1f} s and {own[1]:.0f} MB, against {other[0]:.1f} s and {other[1]:.0f} MB", end="")
        print(f"; {times:.2f} times as fast, in {shares:.2f} of the memory", flush=True)

    print(processor())
    # PatchCore's time grows with the square of the photos, and on all 209 it would take half an hour.
    data = work / "bottle"
    shutil.copytree(photo_set("bottle") / "test", data / "test")
    (data / "train/good").mkdir(parents=True)
    for path in sorted(photo_set("bottle").glob("train/good/*"))[:50]:
        shutil.copy(path, data / "train/good")
    model = work / "bottle.pixlogit"
    script = Path(__file__).with_name("patchcore.py")
    for verb, arguments in (("train", [data, "-o", model]), ("predict", [model, data / "test"])):
        *other, printed = timed(peer, script, verb, backbone, data, work / "peer", HF_HUB_DISABLE_TELEMETRY=1)
        compare(f"{verb} on bottle, and PatchCore with {backbone}", ours(verb, *arguments), other)
        print(*printed.splitlines()[-1:])

    data = photo_set("ksdd")
    checked = work / "checked"
    plain = work / "plain"
    with_check = ours("train", data, "-o", checked)
    compare("train on ksdd, and with --good none", with_check, ours("train", data, "-o", plain, "--good", "none"))
    compare("predict on ksdd, and with --good none", ours("predict", checked, data), ours("predict", plain, data))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(*sys.argv[1:], Path(folder))
