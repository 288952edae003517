"""The encoder that a model file names."""

from pixlogit.encoders.base import Encoder
from pixlogit.encoders.photos.encoder import PhotoEncoder


def encoder_named(name: str) -> type[Encoder]:
    if name != "columns":
        return PhotoEncoder
    from pixlogit.encoders.tables.encoder import TableEncoder  # loads Polars

    return TableEncoder
