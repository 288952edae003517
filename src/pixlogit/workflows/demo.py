"""`demo`: the main job on scikit-learn's handwritten digits, offline."""

from pathlib import Path

import numpy as np
from PIL import Image
from sklearn.datasets import load_digits

from pixlogit.core.prediction import Prediction
from pixlogit.workflows.kinds import load
from pixlogit.workflows.outputs import check_output
from pixlogit.workflows.run import Run
from pixlogit.workflows.train import train

FOLDER = Path("pixlogit-demo")
DIGITS = FOLDER / "handwritten-digits"
NEW = FOLDER / "new"
MODEL = FOLDER / "digits.pixlogit"
REPORT = Path("demo.report.html")

_CLASSES = {3: "three", 8: "eight"}  # a pair that is easy to confuse
_NEW_OF_EACH = 3


def demo(force: bool = False) -> tuple[Run, list[Prediction]]:
    # A report of that name may be the user's own, from a folder called demo.
    ours = REPORT.is_file() and f"<title>{DIGITS.name}:".encode() in REPORT.read_bytes()
    check_output(REPORT, force or ours)
    _write_digits()
    run = train(DIGITS, features="pixels", size=8, positive="eight")
    run.model.save(MODEL)
    run.save_report(REPORT, replace=force or ours)
    return run, load(MODEL).predict(NEW)


def _write_digits() -> None:
    digits = load_digits()
    for digit, name in _CLASSES.items():
        for number, ink in enumerate(digits.images[digits.target == digit]):
            folder = NEW if number < _NEW_OF_EACH else DIGITS / name
            folder.mkdir(parents=True, exist_ok=True)
            image = Image.fromarray(np.rint(255 - ink * 255 / 16).astype(np.uint8))
            image.resize((64, 64), Image.Resampling.NEAREST).save(folder / f"{name}-{number:03}.png")
