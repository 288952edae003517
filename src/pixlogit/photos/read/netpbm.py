"""Binary PGM and PPM files of over 8 bits a sample, as machine-vision cameras write them."""

import re

import numpy as np

from pixlogit.photos.read.formats import check_size
from pixlogit.photos.read.high_bit_depth import Picture

_GAP = rb"(?:\s|#[^\r\n]*[\r\n])+"
_HEADER = re.compile(rb"P([56])" + (_GAP + rb"(\d+)") * 3 + rb"\s")


def read_16_bit_netpbm(data: bytes) -> Picture | None:
    """None for 8 bits a sample. With more, Pillow would rescale them in a loop of Python, and colour to 8 bits."""
    header = _HEADER.match(data)
    if header is None or int(header[4]) < 256:
        return None
    width = int(header[2])
    height = int(header[3])
    check_size(width, height)
    channels = 3 if header[1] == b"6" else 1
    samples = np.frombuffer(data, ">u2", height * width * channels, header.end())
    return Picture(samples.astype(np.uint16).reshape(height, width, channels))
