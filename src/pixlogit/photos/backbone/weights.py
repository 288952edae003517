"""The pretrained backbones, and their weights: fetched once, and checked on every use."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from pixlogit.support.errors import PixlogitError
from pixlogit.support.progress import log

Weights = dict[str, NDArray[np.float32]]

_FILE = "model.safetensors"


@dataclass(frozen=True)
class Backbone:
    name: str
    repository: str
    revision: str
    sha256: str
    channels: int
    heads: int
    layers: int = 12
    patch: int = 14

    @property
    def exit_layers(self) -> tuple[int, int, int]:
        """The layers after which tokens are taken."""
        return self.layers // 2, 3 * self.layers // 4, self.layers


BACKBONES = {
    backbone.name: backbone
    for backbone in (
        Backbone(
            "dinov2-small",
            "facebook/dinov2-small",
            "ed25f3a31f01632728cabb09d1542f84ab7b0056",
            "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
            channels=384,
            heads=6,
        ),
        Backbone(
            "dinov2-base",
            "facebook/dinov2-base",
            "f9e44c814b77203eaa57a6bdbbd535f21ede1415",
            "d73036b56966966d07975d696bde331762f37297e2f095de8cea0040c3aa0841",
            channels=768,
            heads=12,
        ),
    )
}


def load_weights(backbone: Backbone) -> Weights:
    from safetensors.numpy import load_file

    folder = os.environ.get("PIXLOGIT_WEIGHTS")
    path = _in_folder(backbone, Path(folder)) if folder else _from_hub(backbone)
    with path.open("rb") as file:
        found = hashlib.file_digest(file, "sha256").hexdigest()
    if found != backbone.sha256:
        raise PixlogitError(
            f"{path.resolve()} is not the {backbone.name} weights: its SHA-256 starts with {found[:12]}, "
            f"not {backbone.sha256[:12]}. Delete it and fetch {_address(backbone)} again."
        )
    return load_file(path)


def _address(backbone: Backbone) -> str:
    return f"https://huggingface.co/{backbone.repository}/resolve/{backbone.revision}/{_FILE}"


def _in_folder(backbone: Backbone, folder: Path) -> Path:
    for path in (folder / backbone.name / _FILE, folder / _FILE):
        if path.is_file():
            return path
    raise PixlogitError(
        f"PIXLOGIT_WEIGHTS names {folder}, which holds neither {_FILE} nor {backbone.name}/{_FILE}. "
        f"Save {_address(backbone)} there."
    )


def _from_hub(backbone: Backbone) -> Path:
    from huggingface_hub import constants, hf_hub_download, try_to_load_from_cache

    cached = try_to_load_from_cache(backbone.repository, _FILE, revision=backbone.revision)
    if isinstance(cached, str):
        return Path(cached)
    log.info(f"Fetching the {backbone.name} weights from Hugging Face. This happens once.")
    hosts_choice = constants.HF_HUB_DISABLE_TELEMETRY
    constants.HF_HUB_DISABLE_TELEMETRY = True
    try:
        return Path(hf_hub_download(backbone.repository, _FILE, revision=backbone.revision, token=False))
    except Exception as error:  # the hub's own errors, its HTTP client's and the disk's
        raise PixlogitError(
            f"The {backbone.name} weights could not be downloaded ({type(error).__name__}). "
            f"Save {_address(backbone)} into a folder and set PIXLOGIT_WEIGHTS to that folder, "
            "or train with --features pixels, which needs no weights."
        ) from error
    finally:
        constants.HF_HUB_DISABLE_TELEMETRY = hosts_choice
