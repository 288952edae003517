"""Everything that decides a photo's raw vector."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from pixlogit.data.photos.crop import crop_of
from pixlogit.data.photos.decode import WHOLE, Crop
from pixlogit.data.photos.deep import Ranges
from pixlogit.encoders.photos.extractor import Extractor
from pixlogit.encoders.photos.patches import Patches
from pixlogit.encoders.photos.thumbnails import Contrast, Pixels
from pixlogit.encoders.photos.tiles import MOST_TILES
from pixlogit.encoders.photos.tokens import Lens
from pixlogit.encoders.photos.weights import BACKBONES
from pixlogit.support.errors import PixlogitError, some_of

DEFAULT_FEATURES = "dinov2-small"
_THUMBNAILS: dict[str, type[Extractor]] = {"pixels": Pixels, "contrast": Contrast}


@dataclass(frozen=True)
class Recipe:
    extractor: Extractor
    crop: Crop = WHOLE
    ranges: Ranges | None = None  # None until they have been chosen
    lens: Lens | None = None  # where a score is wanted for each patch


def make_recipe(features: str | None, size: int | None, crop: str | Sequence[float] | None, tiles: int = 1) -> Recipe:
    extractor = _extractor(features or DEFAULT_FEATURES, size)
    if not 1 <= tiles <= MOST_TILES:
        raise PixlogitError(f"--tiles is {tiles}. It must be between 1 and {MOST_TILES}.")
    if tiles > 1 and not extractor.token_width:
        raise PixlogitError(f"--tiles needs a network's features. With {extractor.name}, raise --size instead.")
    return Recipe(replace(extractor, tiles=int(tiles)), crop_of(crop))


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
