import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from safetensors import safe_open
from safetensors.numpy import save_file
from samples import shape

import pixlogit
from pixlogit import PixlogitError
from pixlogit.core import model_file

SEEDED = settings(derandomize=True, database=None, deadline=None, max_examples=200)


@pytest.fixture(scope="module")
def saved(shapes, tmp_path_factory):
    run = pixlogit.train(shapes, features="pixels", size=4)
    path = tmp_path_factory.mktemp("model") / "a.pixlogit"
    run.model.save(path)
    return run.model, path


def opened(path):
    with safe_open(path, "numpy") as file:
        return json.loads(file.metadata()["pixlogit"]), {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118


def rewrite(path, document, arrays, sign):
    if sign:
        document.pop("checksum", None)
        document["checksum"] = model_file.checksum(document, arrays)
    save_file(arrays, path, {"pixlogit": json.dumps(document)})
    return path


def test_a_saved_model_is_the_same_model(saved, tmp_path):
    model, path = saved
    images = [shape(seed, seed % 2) for seed in range(900, 906)]
    assert pixlogit.load(path).predict(images) == model.predict(images)
    pixlogit.load(path).save(tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == path.read_bytes()


def test_the_file_holds_no_path_and_no_file_name(saved, shapes):
    data = saved[1].read_bytes()
    assert not any(text.encode() in data for text in (shapes.parent.name, "shapes", ".png"))


def test_a_newer_format_asks_for_an_upgrade(saved, tmp_path):
    document, arrays = opened(saved[1])
    with pytest.raises(PixlogitError, match="newer pixlogit, in format 4"):
        pixlogit.load(rewrite(tmp_path / "m", document | {"format": 4}, arrays, sign=False))


def test_an_edited_threshold_is_noticed(saved, tmp_path):
    document, arrays = opened(saved[1])
    with pytest.raises(PixlogitError, match="checksum does not match"):
        pixlogit.load(rewrite(tmp_path / "m", document | {"threshold": 0.9}, arrays, sign=False))


def test_other_files_are_refused(tmp_path):
    save_file({"weights": np.zeros(3)}, tmp_path / "other.safetensors")
    (tmp_path / "empty").touch()
    with (tmp_path / "huge").open("wb") as file:
        file.truncate(model_file.MAX_BYTES + 1_000_000)
    causes = {"other.safetensors": "not a pixlogit model", "empty": "cut short", "huge": "501 MB", "none": "no model"}
    for name, cause in causes.items():
        with pytest.raises(PixlogitError, match=cause):
            pixlogit.load(tmp_path / name)


@SEEDED
@given(st.floats(0, 1, exclude_max=True), st.integers(1, 255), st.booleans())
def test_any_cut_or_changed_byte_is_refused_or_changes_nothing(saved, place, flip, cut):
    model, path = saved
    data = bytearray(path.read_bytes())
    at = int(place**2 * len(data))  # mostly in the header
    data[at] ^= flip
    path.with_name("damaged").write_bytes(data[:at] if cut else data)
    try:
        loaded = pixlogit.load(path.with_name("damaged"))
    except PixlogitError:
        return
    assert not cut
    assert loaded.fingerprint == model.fingerprint


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text(max_size=4), inner, max_size=2),
    max_leaves=4,
)
ARRAYS = [np.zeros(0), np.ones(3, np.uint8), np.ones((2, 2)), np.full(16, np.nan), np.zeros(16, np.float32)]


@pytest.mark.slow
@SEEDED
@given(st.data())
def test_a_well_signed_file_of_nonsense_is_refused_or_works(saved, data):
    document, arrays = opened(saved[1])
    part = data.draw(st.sampled_from([document, document["features"], document["test"], arrays]))
    key = data.draw(st.sampled_from(sorted(part)))
    part[key] = data.draw(st.sampled_from(ARRAYS) if part is arrays else JSON)
    if data.draw(st.booleans()):
        del part[key]
    try:
        model = pixlogit.load(rewrite(saved[1].with_name("nonsense"), document, arrays, sign=True))
    except PixlogitError:
        return
    assert 0 <= model.predict(shape(0, True))[0].probability <= 1
    assert "Threshold" in dict(model.describe())
