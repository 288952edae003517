"""The changes that a photo may meet in use. Each is the same every time for the same photo."""

import io
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageFilter

from pixlogit.support.arrays import Floats

_SIDE = 224  # the strengths below are meant for a frame of this size


@dataclass(frozen=True)
class Perturbation:
    description: str
    change: Callable[[Image.Image, np.random.Generator, Floats | None], Image.Image]


def _bytes(pixels: Floats) -> Image.Image:
    return Image.fromarray(np.rint(pixels).clip(0, 255).astype(np.uint8))


def _lighting(frame: Image.Image, rng: np.random.Generator, _: Floats | None) -> Image.Image:
    # A gamma curve clips nothing, so it cannot erase a detail.
    return _bytes(255 * (np.asarray(frame) / 255) ** rng.choice([0.7, 1.4]))


def _shift(frame: Image.Image, rng: np.random.Generator, _: Floats | None) -> Image.Image:
    """What comes into view is drawn from the pixels near that edge. Streaks or a mirror image would be an anomaly."""
    shape = frame.height, frame.width
    sources = []
    for places, side in zip(np.indices(shape), shape, strict=True):
        moved = places + rng.choice([-1, 1]) * max(1, round(0.05 * side))
        inward = rng.integers(0, side // 50 + 1, shape)
        sources.append(np.where(moved < 0, inward, np.where(moved >= side, side - 1 - inward, moved)))
    return Image.fromarray(np.asarray(frame)[tuple(sources)])


def _noise(frame: Image.Image, rng: np.random.Generator, _: Floats | None) -> Image.Image:
    return _bytes(np.asarray(frame) + rng.normal(0, 5, (frame.height, frame.width, 1)))


def _blur(frame: Image.Image, rng: np.random.Generator, _: Floats | None) -> Image.Image:
    return frame.filter(ImageFilter.GaussianBlur(min(*frame.size, 2 * _SIDE) / _SIDE))


def _compression(frame: Image.Image, rng: np.random.Generator, _: Floats | None) -> Image.Image:
    file = io.BytesIO()
    frame.save(file, "JPEG", quality=40)
    return Image.open(file).convert("RGB")


def _background(frame: Image.Image, rng: np.random.Generator, attention: Floats | None) -> Image.Image:
    if attention is None:  # without a network, the border stands for the background
        distance = np.abs(np.arange(16) - 7.5)
        attention = -np.maximum.outer(distance, distance)
    least = attention <= np.quantile(attention, 0.2)
    mask = Image.fromarray(least.astype(np.uint8) * 255).resize(frame.size, Image.Resampling.NEAREST)
    smear = frame.filter(ImageFilter.GaussianBlur(max(frame.size) / 16))
    return Image.composite(smear, frame, mask)


PERTURBATIONS = {
    "lighting": Perturbation("darker or brighter (gamma 1.4 or 0.7)", _lighting),
    "shift": Perturbation("moved by 5% of the frame", _shift),
    "noise": Perturbation("sensor noise of 2% of the range", _noise),
    "blur": Perturbation("slightly out of focus", _blur),
    "compression": Perturbation("saved as JPEG at quality 40", _compression),
    "background": Perturbation("the least attended fifth of the frame smeared out", _background),
}
# The others can push the evidence out of the frame, or smooth it away.
HARMLESS = ("lighting", "noise")


def perturb(frame: Image.Image, name: str, size: tuple[int, int], seed: int, attention: Floats | None) -> Image.Image:
    """Large frames are first brought down to what the features see, or noise and blur would vanish there."""
    width, height = (max(side, _SIDE) for side in size)
    # Tiles need the frame's shape, which their size has.
    smaller = (min(frame.width, width), min(frame.height, height))
    frame = frame.resize(smaller, Image.Resampling.BICUBIC) if width == height or smaller == (width, height) else frame
    return PERTURBATIONS[name].change(frame, np.random.default_rng(seed), attention)
