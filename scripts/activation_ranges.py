"""Measures the inputs of the network's linear layers, from which int8 takes its ranges and its biases.

    python scripts/activation_ranges.py dinov2-small PHOTOS

PHOTOS holds a folder for each data set. Ten photos of each are used, and none from a test folder.
"""

import sys
from pathlib import Path

import numpy as np
from PIL import Image
from safetensors.numpy import save_file

from pixlogit.photos.backbone.activation_statistics import measure_activations
from pixlogit.photos.backbone.quantise import statistics_file
from pixlogit.photos.backbone.weights import BACKBONES
from pixlogit.photos.read.decode import decode

PHOTOS_OF_EACH_SET = 10


def views(folder):
    rng = np.random.default_rng(0)
    for data_set in sorted(folder.iterdir()):
        paths = [path for path in sorted(data_set.rglob("*.[jp][pn]g")) if "test" not in path.relative_to(folder).parts]
        for index in rng.choice(len(paths), PHOTOS_OF_EACH_SET, replace=False):
            photo = decode(paths[index].read_bytes(), {}).image
            yield np.asarray(photo.resize((224, 224), Image.Resampling.BICUBIC))


if __name__ == "__main__":
    backbone = BACKBONES[sys.argv[1]]
    save_file(measure_activations(backbone, list(views(Path(sys.argv[2])))), str(statistics_file(backbone)))
