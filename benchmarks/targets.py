"""One model for the five targets of `coffee`, against one for each. Times are of whole processes, without a cache."""

import tempfile
from pathlib import Path
from unittest import mock

from common import PIXLOGIT, photo_set, processor, timed

import pixlogit

TARGETS = ["miner", "rust", "phoma", "cercospora", "severity"]
TABLE = photo_set("coffee") / "leaves.csv"


def log_losses():
    together = pixlogit.train(TABLE, photo_column="id", target=TARGETS)
    for target, run in together.targets.items():
        with mock.patch("pixlogit.workflows.one_target.make_split", return_value=run.result.split):
            alone = pixlogit.train(TABLE, photo_column="id", target=target)
        print(f"{target}: log loss {run.test['log_loss']:.4f}, and {alone.test['log_loss']:.4f} alone", flush=True)


def times(work):
    def seconds(*arguments):
        return timed(PIXLOGIT, *arguments, PIXLOGIT_CACHE=tempfile.mkdtemp(dir=work))[0]

    for target in [*TARGETS, ",".join(TARGETS)]:
        training = seconds("train", TABLE, "--photo-column", "id", "--target", target, "-o", work / target)
        predicting = seconds("predict", work / target, photo_set("coffee") / "leaf")
        print(f"{target}: train {training:.1f} s, predict {predicting:.1f} s", flush=True)


if __name__ == "__main__":
    print(processor())
    log_losses()
    with tempfile.TemporaryDirectory() as folder:
        times(Path(folder))
