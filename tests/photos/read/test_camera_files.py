"""Files as cameras and phones really write them, and a region in pixels."""

import io
import struct

import numpy as np
import pytest
from PIL import Image
from samples import put, scene, shape

import pixlogit
from pixlogit.photos.read.decode import decode
from pixlogit.support.errors import Unreadable

IMAGE = scene(0, (160, 120))


def pixels(data, ranges=None):
    return np.asarray(decode(data, ranges).image)


def encoded(image, form, **options):
    file = io.BytesIO()
    image.save(file, form, **options)
    return file.getvalue()


@pytest.mark.parametrize(("alpha", "is_opaque"), [(0, True), (255, True), (1, False)])
def test_a_bmp_whose_alpha_was_never_set_is_opaque(alpha, is_opaque):
    samples = np.dstack([np.asarray(IMAGE)[::-1, :, ::-1], np.full((120, 160), alpha, np.uint8)]).tobytes()
    header = struct.pack(
        "<IiiHHIIiiII4I", 124, 160, 120, 1, 32, 3, len(samples), 0, 0, 0, 0, 0xFF0000, 0xFF00, 0xFF, 0xFF << 24
    )
    data = b"BM" + struct.pack("<IHHI", 138 + len(samples), 0, 0, 138) + header.ljust(124, b"\0") + samples
    assert np.array_equal(pixels(data), IMAGE) == is_opaque


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"subsampling": 0, "restart_marker_rows": 1}])
def test_a_jpeg_without_its_end_marker_is_whole_and_one_that_is_cut_is_not(options):
    data = encoded(IMAGE, "JPEG", quality=90, **options)
    assert np.array_equal(pixels(data[:-2]), pixels(data))
    for share in (0.3, 0.55, 0.8, 0.95):
        with pytest.raises(Unreadable, match="damaged"):
            pixels(data[: int(share * len(data))])


@pytest.mark.parametrize("mode", ["1", "L", "RGB"])
def test_netpbm_files_are_read_as_pngs_are(mode):
    image = IMAGE.convert(mode)
    assert np.array_equal(pixels(encoded(image, "PPM")), pixels(encoded(image, "PNG")))


def test_a_pgm_of_twelve_bits_is_read_as_such_a_png_is():
    samples = np.asarray(IMAGE.convert("L")).astype(np.uint16) * 16
    data = b"P5\n# camera 1\n160 120\n4095\n" + samples.astype(">u2").tobytes()
    ranges = {"integer": (0.0, 4095.0)}
    assert np.array_equal(pixels(data, ranges), pixels(encoded(Image.fromarray(samples), "PNG"), ranges))
    with pytest.raises(Unreadable, match="damaged"):
        pixels(data[:-9], ranges)


@pytest.mark.slow
def test_a_region_in_pixels(cli):
    for n in range(20):
        put(shape(n, n % 2), f"photos/{('good', 'bad')[n % 2]}/{n}.ppm")
    train = ("train", "photos", "--features", "pixels", "--force", "--crop")
    assert "--crop 32x24+16+6 keeps" in cli(*train, "16,6,32,24").err
    assert cli(*train, "32x24+16+6").code == 0
    assert pixlogit.load("photos.pixlogit").scorer.encoder.config.crop == (0.25, 0.125, 0.75, 0.625)
    assert "does not lie within" in cli(*train, "64x24+16+6").err
    put(shape(0, True, (128, 96)), "photos/good/large.png")
    assert "several sizes" in cli(*train, "32x24+16+6").err
