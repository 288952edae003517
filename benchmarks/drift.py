"""How often `predict` says that a batch of 50 held-out items differs from the training data.

    PIXLOGIT_TEST_DATA=... python drift.py [hotdog ksdd elpv]

Targets: each change is noticed, and named, in 9 batches of 10; an unchanged batch in at most 1 of 20.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from common import data_folder, photo_set, processor
from PIL import Image, ImageEnhance, ImageFilter

import pixlogit

BATCHES = 200
SIZE = 50
MAX = 300

CHANGES = {
    "unchanged": (None, None),
    "dimmed by 30%": (lambda image: ImageEnhance.Brightness(image).enhance(0.7), "brightness"),
    "brightened by 25%": (lambda image: ImageEnhance.Brightness(image).enhance(1.25), "brightness"),
    "blurred by 2 pixels": (lambda image: image.filter(ImageFilter.GaussianBlur(2)), "sharpness"),
}
TABLES = {"tables/adult": "income", "tables/telco_churn": "Churn", "harder_tables/credit_data": "Status"}


def noticed(model, take, count, name):
    rng = np.random.default_rng(0)
    hits = 0
    for _ in range(BATCHES):
        model.predict(take(rng.choice(count, SIZE, replace=False)), batch=(batch := model.batch()))
        hits += any(name in (None, change.name) for change in batch.changes())
    return hits / BATCHES


def photos(name, seed):
    """The seed decides which lots are held out, and lots differ."""
    run = pixlogit.train(photo_set(name), test_fraction=0.2 if name == "hotdog" else 0.45, seed=seed)
    held_out = [run.result.data.dataset.items[row].location for row in run.result.split.test[:MAX]]
    with tempfile.TemporaryDirectory() as folder:
        for what, (change, trait) in CHANGES.items():
            paths = np.array([Path(folder, f"{number}.png") for number in range(len(held_out))] if change else held_out)
            for source, path in zip(held_out, paths, strict=True) if change else ():
                change(Image.open(source).convert("RGB")).save(path, compress_level=1)
            share = noticed(run.model, lambda rows, paths=paths: paths[rows].tolist(), len(paths), trait)
            print(f"{name}, seed {seed}, {what}: {share:.1%}")


def rows(name, target):
    table = pl.read_csv(data_folder() / f"{name}.csv", infer_schema=False)
    run = pixlogit.train(table, target=target)
    held_out = table[run.result.split.test]
    print(f"{name}, unchanged: {noticed(run.model, held_out.__getitem__, len(held_out), None):.1%}")


if __name__ == "__main__":
    print(processor())
    for table, column in TABLES.items():
        rows(table, column)
    for folder in sys.argv[1:] or ("hotdog", "ksdd", "elpv"):
        for seed in range(3 if folder == "elpv" else 1):
            photos(folder, seed)
