"""Generated photos and weights for the tests."""

import csv
import io
import signal
import sys
import sysconfig
import time
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from PIL import Image, ImageDraw
from safetensors.numpy import save

# Windows can send Ctrl-C only to a whole console, which holds the tests too. There, any other signal kills.
INTERRUPT = signal.SIGTERM if sys.platform == "win32" else signal.SIGINT
KILL = getattr(signal, "SIGKILL", signal.SIGTERM)
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX's signals, links or permissions")
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs file names that may be any bytes")
COMMAND = str(Path(sysconfig.get_path("scripts"), "pixlogit"))


def scene(seed, size=(64, 48), low=40, high=200):
    """Smooth colour blotches, different for every seed."""
    blotches = np.random.default_rng(seed).integers(low, high, (6, 8, 3), np.uint8)
    return Image.fromarray(blotches).resize(size, Image.Resampling.BICUBIC)


def shape(seed, disc, size=(64, 48)):
    """A scene with a white disc near the middle, or with a white corner, so that brightness tells nothing."""
    image = scene(seed, size)
    rng = np.random.default_rng(seed)
    x, y = rng.uniform(0.45, 0.55, 2) * size
    r = 0.17 * min(size)
    if disc:
        ImageDraw.Draw(image).ellipse((x - r, y - r, x + r, y + r), fill="white")
    else:
        ImageDraw.Draw(image).rectangle((0, 0, 1.75 * r, 1.75 * r), fill="white")
    return image


def part(seed, mark=None, size=(112, 112), at=None, radius=7):
    """A surface in its own light and grain, perhaps with a small mark somewhere."""
    rng = np.random.default_rng(seed)
    surface = rng.integers(60, 190, (3, 3, 1)) + rng.integers(-15, 16, (3, 3, 3))
    image = Image.fromarray(surface.astype(np.uint8)).resize(size, Image.Resampling.BICUBIC)
    x, y = at or rng.uniform(0.1, 0.9, 2) * size
    if mark:
        ImageDraw.Draw(image).rectangle((x - radius, y - radius, x + radius, y + radius), mark)
    return image


def put(image, path, **options):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    image.save(path, **options)
    return path


def write_shapes(root, discs, others, seed=0, names=("disc", "not_disc")):
    for number in range(discs + others):
        put(
            shape(seed + number, number < discs),
            Path(root, names[number >= discs], f"{seed + number:04}.png"),
        )
    return Path(root)


def rows_of(source):
    text = source.read_text(encoding="utf-8") if isinstance(source, Path) else source
    return list(csv.DictReader(io.StringIO(text)))


def kinds(run):
    return [finding.kind for finding in run.findings]


def stand_in_weights(channels, layers):
    """Random weights with the names and shapes of DINOv2's."""
    rng = np.random.default_rng(0)
    weights = {
        "embeddings.cls_token": rng.normal(size=(1, 1, channels)),
        "embeddings.position_embeddings": rng.normal(size=(1, 1 + 5 * 5, channels)),
    }

    def linear(name, *shape):
        weights[f"{name}.weight"] = rng.normal(size=shape) / np.sqrt(np.prod(shape[1:]))
        weights[f"{name}.bias"] = rng.normal(size=shape[0]) / 10

    def norm(name):
        weights[f"{name}.weight"], weights[f"{name}.bias"] = np.ones(channels), np.zeros(channels)

    linear("embeddings.patch_embeddings.projection", channels, 3, 14, 14)
    norm("layernorm")
    for block in (f"encoder.layer.{layer}" for layer in range(layers)):
        for part in ("attention.query", "attention.key", "attention.value", "output.dense"):
            linear(f"{block}.attention.{part}", channels, channels)
        linear(f"{block}.mlp.fc1", 4 * channels, channels)
        linear(f"{block}.mlp.fc2", channels, 4 * channels)
        for half in "12":
            norm(f"{block}.norm{half}")
            weights[f"{block}.layer_scale{half}.lambda1"] = rng.uniform(0.5, 1.5, channels)
    return save({name: array.astype(np.float32) for name, array in weights.items()})


def cases(count, seed=0, strength=1.5, offset=0.0, width=4, **columns):
    """A table of numbers `x0`, `x1` and so on, of which the first decides `y`."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(count, width)).round(4)
    y = rng.logistic(size=count) < strength * X[:, 0] + offset
    return pl.DataFrame(X, [f"x{n}" for n in range(width)]).with_columns(
        *(pl.Series(name, values) for name, values in columns.items()), y=y * 1
    )


def days(count, span=300, start="2023-01-01"):
    """Evenly spread, and in order."""
    return np.datetime64(start) + np.arange(count) * span // count


def wait_until(holds, seconds=60):
    deadline = time.monotonic() + seconds
    while not holds():
        assert time.monotonic() < deadline, f"It did not happen within {seconds} s."
        time.sleep(0.01)
