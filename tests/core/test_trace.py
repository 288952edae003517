import numpy as np
import pytest
from PIL import Image
from samples import put, rows_of, shape, write_shapes
from steps import fit_model

from pixlogit.core.activations import sigmoid


@pytest.mark.slow
@pytest.mark.parametrize(("features", "size", "terms"), [(None, None, 256), ("pixels", 12, 144), ("contrast", None, 1)])
def test_the_terms_add_up_to_the_prediction(cli, tmp_path, stand_in, features, size, terms):
    fit_model(write_shapes(tmp_path / "data", 10, 10), features=features, size=size).save("m")
    put(shape(99, True, (300, 100)), "new.png")
    trace = cli("explain", "m", "new.png", "--json").json
    assert len(trace["terms"]) == terms
    assert any(term["value"] for term in trace["terms"])
    assert trace["intercept"] + sum(term["value"] for term in trace["terms"]) == pytest.approx(trace["score"])
    (predicted,) = cli("predict", "m", "new.png", "--json").json["predictions"]
    assert trace["probability"] == pytest.approx(sigmoid(trace["score"]))
    assert trace["score"] == pytest.approx(np.log(predicted["probability"] / (1 - predicted["probability"])), abs=1e-4)
    assert f"Decision: {predicted['label']}" in cli("explain", "m", "new.png").out


def test_the_heat_map_lies_on_the_evidence_in_the_upright_photo(cli, shapes):
    fit_model(shapes, features="pixels", size=16).save("m")
    exif = Image.Exif()
    exif[274] = 6
    put(shape(999, False, (400, 200)).transpose(Image.Transpose.ROTATE_90), "turned.jpg", exif=exif)
    assert rows_of(cli("predict", "m", "turned.jpg").out)[0]["label"] == "not_disc"
    assert cli("explain", "m", "turned.jpg", "-o", "map.png").code == 0
    picture = np.asarray(Image.open("map.png")).astype(int)[16:336, 16:656]
    blue = picture[..., 2] - picture[..., 0]
    assert Image.open("map.png").width == 640 + 32
    assert blue[:80, :80].mean() > 50 > blue[-80:, -80:].mean()  # the white corner says no


def test_the_page_shows_the_photo_and_the_sum(cli, shapes, page, tmp_path):
    fit_model(shapes, features="pixels", crop=(0.1, 0, 1, 0.9)).save("m")
    put(shape(999, True), "<b>.png")
    trace = cli("explain", "m", "<b>.png", "-o", "trace.html", "--json").json
    page.goto((tmp_path / "trace.html").as_uri())
    assert page.inner_text("h1") == "<b>.png"
    assert f"{trace['score']:+.4f}" in page.inner_text("table")
    assert page.evaluate("[...document.images].filter(image => image.naturalWidth).length") == 3


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(["none.png"], "no such file"), (["a.png", "-o", "a.pdf"], ".png or"), (["a.png", "--row", 1], "--row")],
)
def test_explain_refuses_plainly(cli, shapes, arguments, cause):
    fit_model(shapes, features="contrast").save("m")
    put(shape(0, True), "a.png")
    result = cli("explain", "m", *arguments)
    assert result.code == 1
    assert cause in result.err
