import io
import struct
import zlib

import numpy as np
import pillow_heif
import pytest
import tifffile
from PIL import Image, ImageCms, PngImagePlugin
from samples import put, scene, shape, write_shapes
from steps import fit_model

import pixlogit
from pixlogit.photos.read.decode import decode
from pixlogit.photos.read.high_bit_depth import IntensityRangeNeeded, ValueSpan, choose_intensity_ranges
from pixlogit.photos.read.source import Photo, content
from pixlogit.support.errors import Unreadable

RAMP = np.tile(np.linspace(0, 255, 64).round().astype(np.uint8), (48, 1))


@pytest.fixture(scope="module")
def model(shapes):
    return fit_model(shapes, features="pixels", size=16)


def pixels(path, levels=None):
    return np.asarray(decode(content(Photo("", str(path))), levels or {}).image).astype(int)


def png(path, width, height, colour_type, rows):
    """Pillow cannot write 16-bit colour, nor a header without its pixels."""

    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 16, colour_type, 0, 0, 0))
    body = zlib.compress(b"".join(b"\0" + row.astype(">u2").tobytes() for row in rows))
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", body) + chunk(b"IEND", b""))
    return path


@pytest.mark.parametrize("suffix", ["jpg", "png", "tiff", "webp", "avif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_orientation_comes_out_upright(tmp_path, suffix, orientation):
    upright = scene(1)
    turn = {2: "FLIP_LEFT_RIGHT", 3: "ROTATE_180", 4: "FLIP_TOP_BOTTOM", 5: "TRANSPOSE"}
    turn |= {6: "ROTATE_90", 7: "TRANSVERSE", 8: "ROTATE_270"}
    stored = upright.transpose(Image.Transpose[turn[orientation]]) if orientation > 1 else upright
    exif = Image.Exif()
    exif[274] = orientation
    path = put(stored, tmp_path / f"a.{suffix}", exif=exif, **({} if suffix == "tiff" else {"quality": 95}))
    assert np.abs(pixels(path) - np.asarray(upright)).mean() < 5
    frame = decode(path.read_bytes(), {})
    assert (frame.width, frame.height) == upright.size


@pytest.mark.parametrize("mode", ["L", "LA", "P", "RGBA", "CMYK", "1"])
def test_every_mode_is_read(tmp_path, mode):
    image = scene(2).convert(mode)
    path = put(image, tmp_path / ("a.tiff" if mode == "CMYK" else "a.png"))
    assert np.array_equal(pixels(path), np.asarray(image.convert("RGB")))


def test_what_lies_under_transparent_pixels_does_not_count(tmp_path):
    a = np.array(scene(3).convert("RGBA"))
    b = np.array(scene(4).convert("RGBA"))
    b[:, :32] = a[:, :32]
    a[:, 32:, 3] = b[:, 32:, 3] = 0
    a, b = (pixels(put(Image.fromarray(x), tmp_path / f"{name}.png")) for name, x in (("a", a), ("b", b)))
    assert np.array_equal(a, b)
    assert (a[:, 32:] == 128).all()


def test_16_bits_score_as_their_8_bit_twin(tmp_path, model):
    deep = RAMP.astype(np.uint16) * 257
    put(Image.fromarray(RAMP), tmp_path / "8.png")
    put(Image.fromarray(deep), tmp_path / "16.png")
    tifffile.imwrite(tmp_path / "16.tiff", deep, byteorder=">")
    tifffile.imwrite(tmp_path / "inverted.tiff", 65535 - deep, photometric="miniswhite")
    tifffile.imwrite(tmp_path / "float.tiff", RAMP / 255)
    assert len({p.probability for p in model.predict(tmp_path)} - {None}) == 1
    assert all(np.array_equal(pixels(path)[..., 0], RAMP) for path in tmp_path.iterdir())


@pytest.mark.parametrize("how", ["png", "<", ">", "zlib", "tiles", "planes", "float"])
def test_12_bit_colour_keeps_its_low_bits(tmp_path, how):
    colour = np.asarray(scene(5))
    deep = np.rint(colour * (4095 / 255)).astype(np.uint16)
    path = tmp_path / "a"
    if how == "png":
        png(path, 64, 48, 2, deep)
    elif how == "planes":
        tifffile.imwrite(path, np.moveaxis(deep, 2, 0), photometric="rgb", planarconfig="separate")
    else:
        options = {"zlib": {"compression": "zlib"}, "tiles": {"tile": (16, 16)}, "float": {}}
        samples = deep.astype(np.float32) if how == "float" else deep
        tifffile.imwrite(path, samples, photometric="rgb", **options.get(how, {"byteorder": how}))
    assert np.array_equal(pixels(path, {"integer": (0, 4095), "float": (0, 4095)}), colour)


def test_16_bit_grey_with_alpha(tmp_path):
    samples = np.dstack([RAMP.astype(np.uint16) * 257, np.full(RAMP.shape, 65535)])
    assert np.array_equal(pixels(png(tmp_path / "a", 64, 48, 4, samples))[..., 0], RAMP)


@pytest.mark.parametrize(
    ("store", "levels"),
    [
        (lambda grey: grey.astype(np.uint16) * 16, {"integer": (0, 4095)}),
        (lambda grey: grey.astype(np.float32) / 4 - 20, {"float": (-16, 48)}),
    ],
)
def test_one_range_is_chosen_from_the_training_photos(tmp_path, store, levels):
    for number in range(24):
        grey = np.asarray(shape(number, number % 2).convert("L"))
        put(Image.fromarray(store(grey)), tmp_path / "data" / "train" / f"{number % 2}" / f"{number}.tiff")
    put(Image.fromarray(store(RAMP) + store(RAMP // 2)), tmp_path / "data" / "test" / "1" / "far brighter.tiff")
    fit_model(tmp_path / "data", features="pixels").save(tmp_path / "m")
    model = pixlogit.load(tmp_path / "m")
    assert model.scorer.encoder.config.ranges == levels
    dim = put(Image.fromarray(store(RAMP // 2)), tmp_path / "dim.tiff")
    assert 100 < np.asarray(model.explain(dim).terms.view.seen).max() < 140  # neither black, nor stretched to white


def test_a_narrow_band_of_values_is_spread_out():
    assert choose_intensity_ranges([ValueSpan("integer", 7100, 8000), ValueSpan("integer", 7300, 8900)]) == {
        "integer": (6912, 8960)
    }


def test_floats_far_from_the_expected_range_get_an_error(tmp_path, model):
    tifffile.imwrite(tmp_path / "a.tiff", RAMP.astype(np.float32))
    assert "run from 0 to 255" in model.predict(tmp_path / "a.tiff")[0].error


def test_a_colour_profile_is_applied(tmp_path):
    profile = bytearray(ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes())
    red = profile.index(b"rXYZ")
    blue = profile.index(b"bXYZ")
    profile[red], profile[blue] = ord("b"), ord("r")  # a colour space with red and blue exchanged
    stored = Image.merge("RGB", scene(6).split()[::-1])
    path = put(stored, tmp_path / "a.png", icc_profile=bytes(profile))
    assert np.abs(pixels(path) - np.asarray(scene(6))).max() <= 2


def test_a_cmyk_jpeg_is_not_inverted(tmp_path):
    path = put(scene(7).convert("CMYK"), tmp_path / "a.jpg", quality=95)
    assert np.abs(pixels(path) - np.asarray(scene(7))).mean() < 4


@pytest.mark.parametrize("kind", ["HEIF", "PNG", "WEBP", "GIF", "BMP", "TIFF", "AVIF", "JPEG"])
def test_the_content_decides_and_not_the_name(tmp_path, kind):
    if kind == "HEIF":
        pillow_heif.from_pillow(scene(8)).save(tmp_path / "a.JPG", quality=95)
    else:
        put(scene(8), tmp_path / "a.JPG", format=kind)
    assert np.abs(pixels(tmp_path / "a.JPG") - np.asarray(scene(8))).mean() < 9


def spoil(folder):
    whole = io.BytesIO()
    scene(9, (400, 300)).save(whole, "JPEG")
    (folder / "half.jpg").write_bytes(whole.getvalue()[: whole.tell() // 2])
    (folder / "empty.jpg").touch()
    (folder / "page.jpg").write_text("<!DOCTYPE html><p>Not found")
    return {"half.jpg": "damaged", "empty.jpg": "empty", "page.jpg": "web page"}


def test_bad_files_are_skipped_with_their_reasons(tmp_path, model):
    reasons = spoil(write_shapes(tmp_path, 10, 10) / "disc")
    subject = pixlogit.train(tmp_path, features="pixels").result.data
    skipped = {subject.dataset.names[row]: reason for row, reason in subject.skipped.items()}
    errors = {p.item: p.error for p in model.predict(tmp_path) if p.probability is None}
    assert len(skipped) == len(errors) == 3
    for name, reason in reasons.items():
        assert reason in skipped[f"disc/{name}"]
        assert reason in errors[f"{tmp_path.as_posix()}/disc/{name}"]


def test_training_stops_when_a_large_share_is_lost(tmp_path):
    for folder in list(write_shapes(tmp_path, 6, 6).iterdir()):
        spoil(folder)
    with pytest.raises(pixlogit.PixlogitError, match=r"(?s)6 of 18 photos cannot be read.*empty\.jpg"):
        pixlogit.train(tmp_path, features="pixels")


def test_label_files_beside_the_photos_are_no_loss(tmp_path):
    for photo in list(write_shapes(tmp_path, 8, 8).glob("*/*")):
        photo.with_suffix(".txt").write_text("0 0.5 0.5")
    assert pixlogit.train(tmp_path, features="pixels").to_json()["counts"]["train"] == 16


@pytest.mark.parametrize("side", [18_000, 100_000])
@pytest.mark.filterwarnings("error")
def test_too_many_pixels_are_refused_from_the_header(tmp_path, side):
    with pytest.raises(Unreadable, match="limit of 300 megapixels"):
        pixels(png(tmp_path / "a", side, side, 2, []))


def test_a_large_jpeg_is_decoded_at_reduced_scale(tmp_path):
    data = put(scene(10, (4000, 3600)), tmp_path / "a.jpg").read_bytes()
    assert decode(data, {}, side=224).image.size == (1000, 900)
    assert decode(data, {}, (0, 0, 0.5, 0.5), side=224).image.size == (1000, 900)
    assert decode(data, {}).image.size == (4000, 3600)


def test_paths_images_and_arrays_score_alike(tmp_path, model):
    image = shape(999, True)
    path = put(image, tmp_path / "a.png")
    predictions = model.predict([path, str(path), image, Image.open(path), np.asarray(image)])
    assert len({p.probability for p in predictions}) == 1
    assert predictions[0].label == "disc"
    assert len(model.predict(np.asarray(image))) == 1
    assert len(model.predict(np.stack([image] * 2))) == 2


def test_a_caller_may_reuse_its_buffer_or_close_its_image(tmp_path, model):
    images = [shape(seed, seed % 2) for seed in range(30)]

    def refilled(buffer):
        for image in images:
            buffer[:] = image
            yield buffer

    def closed():
        for number, image in enumerate(images):
            with Image.open(put(image, tmp_path / f"{number}.png")) as file:
                yield file

    assert model.predict(refilled(np.empty((48, 64, 3), np.uint8))) == model.predict(closed()) == model.predict(images)


@pytest.mark.parametrize("dtype", [np.float32, np.int16, np.int32, np.uint16])
def test_compressed_big_endian_tiffs(tmp_path, dtype):
    tifffile.imwrite(tmp_path / "a", RAMP.astype(dtype), byteorder=">", compression="zlib")
    assert np.array_equal(pixels(tmp_path / "a", {"integer": (0, 255), "float": (0, 255)})[..., 0], RAMP)


def test_one_hot_pixel_does_not_set_the_range():
    samples = RAMP.astype(np.uint16) * 16
    samples[0, 0] = 65535
    with pytest.raises(IntensityRangeNeeded) as needed:
        decode(samples, None)
    assert choose_intensity_ranges([needed.value.span]) == {"integer": (0, 4095)}


def test_16_bit_data_is_an_error_for_a_12_bit_model():
    with pytest.raises(Unreadable, match="expects 0 to 4095"):
        decode(RAMP.astype(np.uint16) * 257, {"integer": (0, 4095)})


@pytest.mark.parametrize("mark", [-9999, np.finfo(np.float32).min])
def test_a_mark_for_no_data_does_not_set_the_range(mark):
    samples = RAMP.astype(np.float32)
    samples[:30] = mark
    with pytest.raises(IntensityRangeNeeded) as needed:
        decode(samples, None)
    levels = choose_intensity_ranges([needed.value.span])
    assert np.array_equal(np.asarray(decode(samples, levels).image)[30:, :, 0], RAMP[30:])


def test_one_wild_photo_does_not_set_the_range(tmp_path):
    for number in range(24):
        grey = np.asarray(shape(number, number % 2).convert("L"), np.float32)
        put(Image.fromarray(grey * (1e6 if number == 3 else 1)), tmp_path / f"{number % 2}" / f"{number}.tiff")
    run = pixlogit.train(tmp_path, features="pixels")
    assert (run.test["auc"], run.to_json()["counts"]["skipped"]) == (1, 1)


@pytest.mark.parametrize("international", [False, True])
def test_a_png_with_much_text(tmp_path, international):
    texts = PngImagePlugin.PngInfo()
    (texts.add_itxt if international else texts.add_text)("workflow", "node, " * 400_000, zip=True)
    assert np.array_equal(pixels(put(scene(1), tmp_path / "a.png", pnginfo=texts)), scene(1))


@pytest.mark.parametrize("mode", ["P", "L", "LA", "RGBA", "CMYK", "1", "I;16", "HSV"])
def test_predict_one_takes_the_same_way_to_the_pixels(model, mode):
    image = shape(999, True).convert("L" if mode == "I;16" else "RGB").convert(mode)
    assert model.predict_one(image).probability == pytest.approx(model.predict(image)[0].probability)


def test_predict_one_turns_a_photo_upright(model, tmp_path):
    exif = Image.Exif()
    exif[274] = 3
    path = put(shape(999, False).rotate(180), tmp_path / "a.png", exif=exif)
    expected = model.predict(shape(999, False))[0].probability
    assert [model.predict_one(one).probability for one in (path, Image.open(path))] == [expected] * 2


def test_broken_exif_spoils_no_photo(tmp_path):
    assert np.array_equal(pixels(put(scene(1), tmp_path / "a.png", exif=b"nonsense, and more of it")), scene(1))


def test_training_stops_when_most_of_one_class_is_lost(tmp_path):
    write_shapes(tmp_path, 6, 60)
    for number in range(7):
        (tmp_path / "disc" / f"{number}.dcm").write_text("DICM")
    with pytest.raises(pixlogit.PixlogitError, match="7 of 13 photos of 'disc'"):
        pixlogit.train(tmp_path, features="pixels")
