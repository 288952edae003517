"""The peer: DINOv2-small from transformers in batches of 16, then scikit-learn.

Usage: recipe.py f32|bf16 FOLDER. It needs torch, transformers, scikit-learn and Pillow, and not pixlogit.
Photos are prepared as the model's own processor does it, but by hand, which spares the import of torchvision.
"""

import sys
from pathlib import Path

import numpy as np
from PIL import Image
from sklearn.linear_model import LogisticRegression

REVISION = "ed25f3a31f01632728cabb09d1542f84ab7b0056"
MEAN = np.float32([0.485, 0.456, 0.406])
STD = np.float32([0.229, 0.224, 0.225])


def prepared(path):
    image = Image.open(path).convert("RGB")
    image = image.resize([round(side * 256 / min(image.size)) for side in image.size], Image.Resampling.BICUBIC)
    left = (image.width - 224) // 2
    top = (image.height - 224) // 2
    return ((np.asarray(image.crop((left, top, left + 224, top + 224)), np.float32) / 255 - MEAN) / STD).transpose(
        2, 0, 1
    )


def photos_and_labels(folder):
    """The third array says which photos are for training."""
    paths = sorted(Path(folder).glob("*/*/*.jpg"))
    y = np.array([path.parent.name for path in paths])
    return paths, y, np.array([path.parent.parent.name == "train" for path in paths])


def main(precision, folder):
    import torch
    from transformers import Dinov2Model

    dtype = {"f32": torch.float32, "bf16": torch.bfloat16}[precision]
    network = Dinov2Model.from_pretrained("facebook/dinov2-small", revision=REVISION, dtype=dtype, token=False).eval()
    paths, y, train = photos_and_labels(folder)
    vectors = []
    with torch.inference_mode():
        for start in range(0, len(paths), 16):
            batch = torch.from_numpy(np.stack([prepared(path) for path in paths[start : start + 16]]))
            vectors.append(network(batch.to(dtype)).pooler_output.float().numpy())
    X = np.concatenate(vectors)
    print(LogisticRegression(max_iter=1000).fit(X[train], y[train]).score(X[~train], y[~train]))


if __name__ == "__main__":
    main(*sys.argv[1:])
