"""Everything that decides a photo's raw vector."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from pixlogit.photos.backbone.tiles import MAX_TILES
from pixlogit.photos.backbone.weights import BACKBONES
from pixlogit.photos.features.extractor import Extractor
from pixlogit.photos.features.patches import Patches
from pixlogit.photos.features.thumbnails import Contrast, Pixels
from pixlogit.photos.read.crop import crop_of
from pixlogit.photos.read.decode import WHOLE, Crop
from pixlogit.photos.read.high_bit_depth import IntensityRanges
from pixlogit.support.errors import PixlogitError, some_of

DEFAULT_FEATURES = "dinov2-small"
_THUMBNAILS: dict[str, type[Extractor]] = {"pixels": Pixels, "contrast": Contrast}


@dataclass(frozen=True)
class FeatureConfig:
    extractor: Extractor
    crop: Crop = WHOLE
    ranges: IntensityRanges | None = None  # None until they have been chosen


def make_feature_config(
    features: str | None, size: int | None, crop: str | Sequence[float] | None, tiles: int = 1
) -> FeatureConfig:
    extractor = _extractor(features or DEFAULT_FEATURES, size)
    if not 1 <= tiles <= MAX_TILES:
        raise PixlogitError(f"--tiles is {tiles}. It must be between 1 and {MAX_TILES}.")
    if tiles > 1 and not extractor.token_width:
        raise PixlogitError(f"--tiles needs a network's features. With {extractor.name}, raise --size instead.")
    return FeatureConfig(replace(extractor, tiles=int(tiles)), crop_of(crop))


def _extractor(name: str, size: int | None) -> Extractor:
    if name not in BACKBONES and name not in _THUMBNAILS:
        raise PixlogitError(f"--features is '{name}'. For photos, choose from {some_of([*BACKBONES, *_THUMBNAILS])}.")
    least, usual, most = _THUMBNAILS.get(name, Patches).sizes
    size = usual if size is None else size
    if not least <= size <= most:
        raise PixlogitError(f"--size is {size}. With {name} it must be between {least} and {most}.")
    if name in BACKBONES:
        backbone = BACKBONES[name]
        return Patches(name, round(size / backbone.patch) * backbone.patch, backbone)
    # The central half must begin and end on whole pixels.
    return _THUMBNAILS[name](name, int(size) if name == "pixels" else round(size / 4) * 4)
