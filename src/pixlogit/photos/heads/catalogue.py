"""The heads that a model of photos may have."""

from pixlogit.photos.heads.anomaly import AnomalyHead
from pixlogit.photos.heads.base import PhotoHead
from pixlogit.photos.heads.spot import SpotHead
from pixlogit.photos.heads.whole_photo import WholePhotoHead

# Training starts from the first, and adds each of the others where it clearly lowers the loss.
HEADS: list[type[PhotoHead]] = [WholePhotoHead, SpotHead, AnomalyHead]
