"""Whole processes, against an earlier release in the same run; and memory on 10,000 photos.

    git worktree add ../old 0622bea
    PIXLOGIT_TEST_DATA=... python since_release.py ../old/src [photos] [table] [ten_thousand]

Targets against 0.1: a cold train at most 40% longer, predict at most 5% longer. A warm train in 20 s. Under 3 GB.
A million rows in at most three times as long, and with --linear no longer.
"""

import json
import os
import sys
import tempfile
from pathlib import Path

from common import PIXLOGIT, photo_set, processor, timed
from PIL import Image


def photos(old, work):
    new = os.environ.get("PYTHONPATH", "")

    def run(source, *arguments, cache=None):
        return timed(PIXLOGIT, *arguments, PYTHONPATH=source, PIXLOGIT_CACHE=cache or tempfile.mkdtemp(dir=work))[:2]

    for name in ("hotdog", "ksdd"):
        data, figures = photo_set(name), {}
        for source, model in [(old, work / "old.pixlogit"), (new, work / "new.pixlogit")] * 2:
            train, cache = ("train", data, "-o", model, "--force"), tempfile.mkdtemp(dir=work)
            figures.setdefault(("cold train", source), []).append(run(source, *train, cache=cache))
            figures.setdefault(("warm train", source), []).append(run(source, *train, cache=cache))
            figures.setdefault(("predict", source), []).append(run(source, "predict", model, data))
        for job in ("cold train", "warm train", "predict"):
            (before, _), (now, megabytes) = min(figures[job, old]), min(figures[job, new])
            print(f"{name}, {job}: {before:.1f} s, now {now:.1f} s ({now / before - 1:+.0%}) and {megabytes:.0f} MB")


def table(old, work):
    timed(sys.executable, Path(__file__).with_name("table_speed.py"), 1_000_000, work / "table.csv")
    train = (PIXLOGIT, "train", work / "table.csv", "--target", "churn", "-o", work / "table.pixlogit", "--force")
    jobs = {"0.1": ([], {"PYTHONPATH": old}), "--linear": (["--linear"], {}), "by default": ([], {})}
    rounds = [{name: timed(*train, *more, **env)[:2] for name, (more, env) in jobs.items()} for _ in range(2)]
    for name in jobs:
        print("A million rows, {}: {:.1f} s, {:.0f} MB".format(name, *min(one[name] for one in rounds)))


def ten_thousand(old, work):
    """The solar cells, each turned in four ways."""
    for path in photo_set("elpv").glob("*/*.jpg"):
        (folder := work / "many" / path.parent.name).mkdir(parents=True, exist_ok=True)
        for turn in range(4):
            Image.open(path).rotate(90 * turn).save(folder / f"{path.stem}-{turn}.jpg", quality=90)
    train = ("train", work / "many", "--group-by", r"cell\d+", "-o", work / "many.pixlogit", "--json")
    seconds, megabytes, printed = timed(PIXLOGIT, *train, PIXLOGIT_CACHE=work / "cache")
    result = json.loads(printed)
    print(f"{result['counts']['train'] + result['counts']['test']:,} photos: {seconds:.0f} s, {megabytes:.0f} MB")


if __name__ == "__main__":
    print(processor())
    with tempfile.TemporaryDirectory() as temporary:
        for job in sys.argv[2:] or ["photos", "table", "ten_thousand"]:
            globals()[job](Path(sys.argv[1]).resolve(), Path(temporary))
