"""Pictures for the pages."""

import base64
import io

import numpy as np
from PIL import Image


def data_url(image: Image.Image, side: int) -> str:
    """Saved anew from its pixels, so that no metadata, such as the place where it was taken, comes along."""
    file = io.BytesIO()
    Image.fromarray(np.asarray(resize_to_fit(image, side))).save(file, "JPEG", quality=82)
    return "data:image/jpeg;base64," + base64.b64encode(file.getvalue()).decode()


def resize_to_fit(image: Image.Image, side: int) -> Image.Image:
    """In its true shape. A tiny image is enlarged as blocks, which shows what there really is."""
    scale = side / max(image.size)
    size = max(1, round(image.width * scale)), max(1, round(image.height * scale))
    return image.resize(size, Image.Resampling.NEAREST if scale > 3 else Image.Resampling.BICUBIC)
