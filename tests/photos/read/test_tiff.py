"""A TIFF gives the picture that its tags describe, or a refusal that says why."""

import io

import numpy as np
import pytest
import tifffile
from PIL import Image
from samples import scene, write_shapes

import pixlogit
from pixlogit.photos.read.decode import decode
from pixlogit.support.errors import Unreadable

COLOUR = np.asarray(scene(1))
PLANES = np.moveaxis(COLOUR, 2, 0)
GREY = COLOUR[..., 0]
AS_GREY = np.dstack([GREY] * 3)
OPAQUE = np.full_like(GREY, 255)


def written(samples, **tags):
    file = io.BytesIO()
    tifffile.imwrite(file, samples, **tags)
    return file.getvalue()


def pixels(data):
    return np.asarray(decode(data, {"integer": (0, 4095), "float": (0, 255)}).image).astype(int)


def stack(axes, shape):
    """The three planes as channels of the first slice, among other slices."""
    samples = np.zeros((*shape, *GREY.shape), np.uint8)
    samples[tuple(slice(None) if axis == "C" else 0 for axis in axes)] = PLANES
    return samples


PICTURES = {
    "ImageJ's channels": (PLANES, {"imagej": True, "metadata": {"axes": "CYX"}}, COLOUR),
    "one page of tags": (PLANES, {"imagej": True, "truncate": True, "metadata": {"axes": "CYX"}}, COLOUR),
    "channels of a stack": (stack("TZC", (2, 4, 3)), {"imagej": True, "metadata": {"axes": "TZCYX"}}, COLOUR),
    "OME's channels": (stack("CZ", (3, 5)), {"ome": True, "metadata": {"axes": "CZYX"}}, COLOUR),
    "two channels": (PLANES[:2], {"imagej": True, "metadata": {"axes": "CYX"}}, COLOUR[..., [0, 1, 1]]),
    "bands": (COLOUR, {"photometric": "minisblack", "planarconfig": "contig"}, COLOUR),
    "bands in planes": (PLANES, {"photometric": "minisblack", "planarconfig": "separate"}, COLOUR),
    "pages": (PLANES, {"photometric": "minisblack"}, AS_GREY),
    "slices": (PLANES, {"imagej": True, "metadata": {"axes": "ZYX"}}, AS_GREY),
    "infrared beside RGB": (np.dstack([COLOUR, 0 * GREY]), {"photometric": "rgb", "extrasamples": [0]}, COLOUR),
    "alpha after a band": (np.dstack([COLOUR, GREY, OPAQUE]), {"photometric": "rgb", "extrasamples": [0, 2]}, COLOUR),
    "grey and alpha": (np.dstack([GREY, 0 * GREY]), {"extrasamples": [2]}, 128),
    "multiplied alpha": (np.dstack([COLOUR // 2, OPAQUE // 2]), {"extrasamples": [1]}, COLOUR // 2 + 64),
    "white is zero": (255 - GREY, {"photometric": "miniswhite"}, AS_GREY),
    "one bit": (GREY > 120, {"photometric": "miniswhite"}, 255 * (AS_GREY <= 120)),
    "four bits": (GREY // 17, {"bitspersample": 4}, AS_GREY // 17 * 17),
    "twelve bits": (GREY.astype(np.uint16) * 16, {"bitspersample": 12}, AS_GREY),
    "a palette": (255 - GREY, {"colormap": np.tile(np.arange(65535, -1, -257, np.uint16), (3, 1))}, AS_GREY),
    "inks": (np.dstack([255 - COLOUR, 0 * GREY]), {"photometric": "separated"}, COLOUR),
    "LZW floats": (COLOUR.astype(np.float32), {"photometric": "rgb", "compression": "lzw", "predictor": 3}, COLOUR),
    "LZW planes": (PLANES.astype(np.uint16) * 16, {"photometric": "rgb", "compression": "lzw"}, COLOUR),
    "JPEG 2000": (COLOUR, {"compression": "jpeg2000"}, COLOUR),
    "JPEG": (COLOUR, {"compression": "jpeg", "compressionargs": {"level": 100}, "subsampling": (1, 1)}, COLOUR),
    "Zstandard": (COLOUR, {"compression": "zstd", "bigtiff": True}, COLOUR),
    "no data": (
        np.where(GREY > 120, -5, GREY.astype(np.float32)),
        {"extratags": [(42113, "s", 0, "-5", False)]},
        np.where(AS_GREY > 120, 128, AS_GREY),
    ),
}


@pytest.mark.parametrize("way", PICTURES)
def test_the_picture_that_the_tags_describe(way):
    samples, tags, expected = PICTURES[way]
    assert np.abs(pixels(written(samples, **tags)) - expected).max() <= (4 if way == "JPEG" else 1)


@pytest.mark.parametrize(("mode", "compression"), [("1", "group4"), ("1", "group3"), ("YCbCr", None), ("LAB", None)])
def test_faxes_and_other_colour_spaces(mode, compression):
    image = scene(1).convert(mode)
    file = io.BytesIO()
    image.save(file, "TIFF", compression=compression)
    assert np.abs(pixels(file.getvalue()) - np.asarray(image.convert("RGB"))).max() <= 1


@pytest.mark.parametrize(
    ("samples", "tags", "reason"),
    [
        (np.stack([GREY] * 5), {"imagej": True, "metadata": {"axes": "CYX"}}, "5 channels"),
        (
            np.dstack([GREY] * 4),
            {"photometric": "minisblack", "planarconfig": "contig", "extrasamples": [0] * 3},
            "4 ch",
        ),
        (GREY.astype(np.complex64), {}, "not plain numbers"),
        (GREY, {"photometric": "cfa"}, "RAW"),
    ],
)
def test_what_has_no_picture_is_refused(samples, tags, reason):
    with pytest.raises(Unreadable, match=reason):
        pixels(written(samples, **tags))


def with_preview(full, nested=True, **tags):
    file = io.BytesIO()
    with tifffile.TiffWriter(file) as tiff:
        tiff.write(COLOUR[::4, ::4], subfiletype=1, subifds=int(nested), metadata=None)
        tiff.write(full, metadata=None, **tags)
    return file.getvalue()


@pytest.mark.parametrize("nested", [True, False])
def test_a_preview_never_stands_for_the_picture(nested):
    assert np.array_equal(pixels(with_preview(COLOUR, nested)), COLOUR)
    with pytest.raises(Unreadable, match="RAW file"):
        pixels(with_preview(GREY.astype(np.uint16), nested, photometric="cfa"))


def test_a_raw_file_and_its_jpeg_count_once(tmp_path):
    for photo in list(write_shapes(tmp_path, 8, 8).glob("*/*")):
        photo.with_suffix(".NEF").write_bytes(with_preview(np.asarray(Image.open(photo))))
    assert pixlogit.train(tmp_path, features="pixels").to_json()["counts"]["train"] == 16
