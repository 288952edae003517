"""How far the fast path moves a probability from --precision f32, and how well the trace finds the evidence."""

import tempfile
from pathlib import Path

import numpy as np
from common import photo_set, processor
from PIL import Image

import pixlogit
from pixlogit.photos.read.decode import decode


def twelve_megapixels(photos, folder):
    """The set has no such photos, so each is enlarged and given the fine detail and noise that a camera adds."""
    rng = np.random.default_rng(0)
    noise = rng.normal(0, 4, (3000, 4000, 3)).astype(np.float32)
    for number, path in enumerate(photos):
        photo = Image.open(path).convert("RGB")
        grey = np.asarray(photo.convert("L"), np.float32)
        detail = np.tile(np.diff(grey, axis=1), (3000 // len(grey) + 1, 4000 // (grey.shape[1] - 1) + 1))[
            :3000, :4000, None
        ]
        large = np.asarray(photo.resize((4000, 3000), Image.Resampling.LANCZOS)) + noise + detail
        Image.fromarray(large.clip(0, 255).astype(np.uint8)).save(folder / f"{number}.jpg", quality=92)
    return folder


def largest_move(model, photos):
    fast = [p.probability for p in model.predict(photos, precision="fast")]
    exact = [p.probability for p in model.predict(photos, precision="f32")]
    return np.abs(np.subtract(fast, exact)).max()


def blanking(model, photos):
    """The mean fall of the score, toward the other class, on blanking the top tenth and a random tenth."""
    rng = np.random.default_rng(0)
    falls = []
    for path in photos:
        view = np.asarray(decode(path.read_bytes(), {}).image.resize((224, 224), Image.Resampling.BICUBIC))
        trace = model.explain(view)
        side = np.sign(trace.score - trace.intercept)
        for patches in (np.argsort(-side * trace.terms.values)[:26], rng.permutation(256)[:26]):
            mask = np.kron(np.isin(np.arange(256), patches).reshape(16, 16), np.ones((14, 14), bool))
            falls.append(
                side
                * (
                    trace.score
                    - model.explain(np.where(mask[..., None], view.mean(axis=(0, 1)).astype(np.uint8), view)).score
                )
            )
    return np.reshape(falls, (-1, 2))


def main():
    print(processor())
    for name in ("hotdog", "elpv"):
        run = pixlogit.train(photo_set(name))
        scored = run.result.assessment.scored
        model = run.model
        paths = np.array([photo_set(name) / run.result.data.dataset.names[row] for row in scored.rows])
        for label, rows in ((model.positive, scored.y == 1), (model.negative, scored.y == 0)):
            falls = blanking(model, paths[rows & (scored.predicted == scored.y)][:30])
            top, random = falls.mean(axis=0)
            size = np.abs(falls).mean(axis=0)
            print(
                f"{name}, 30 {label}: top tenth {top:.2f}, random tenth {random:.2f}, {top / abs(random):.1f} times;",
                end=" ",
            )
            print(f"ignoring direction {size[0]:.2f} and {size[1]:.2f}, {size[0] / size[1]:.1f} times")
        unsure = paths[np.argsort(np.abs(scored.proba[:, 1] - 0.5))[:40]]  # where a probability moves most
        with tempfile.TemporaryDirectory() as folder:
            large = largest_move(model, twelve_megapixels(unsure, Path(folder)))
        print(f"{name}, the 40 least sure: fast moves {largest_move(model, unsure):.4f}; at 12 megapixels {large:.4f}")


if __name__ == "__main__":
    main()
