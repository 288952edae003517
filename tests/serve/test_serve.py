import json
import os
import re
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnxruntime
import polars as pl
import pytest
from clips import Camera, discs, write_clip
from PIL import Image, ImageEnhance
from playwright.sync_api import expect
from samples import COMMAND, INTERRUPT, cases, days, part, shape, wait_until
from steps import fit_model
from web.client import Client, encoded

import pixlogit
from pixlogit.core.options import PredictOptions, TableOptions
from pixlogit.serve.server import ModelServer, access_for
from pixlogit.serve.service import Service

DISC = encoded(shape(900, True))
KEY = "k" * 16


@pytest.fixture(scope="module")
def photos(shapes_model):
    return shapes_model


@pytest.fixture(scope="module")
def rows():
    return fit_model(cases(400, plan=["basic", "gold"] * 200), target="y")


@pytest.fixture
def serve(served):
    def start(model, host="127.0.0.1", **options):
        """It listens on loopback, whatever host its rules are for."""
        model.save("m.pixlogit")
        server = ModelServer(Service(Path("m.pixlogit"), PredictOptions(**options), TableOptions()), access_for(host))
        client = served(server.app())
        client.server = server
        return client

    return start


def form(*parts):
    head = '--x\r\nContent-Disposition: form-data; name="file"; filename="{}"\r\n\r\n'
    body = b"".join(head.format(name).encode() + data + b"\r\n" for name, data in parts) + b"--x--\r\n"
    return body, {"Content-Type": "multipart/form-data; boundary=x"}


def test_it_takes_no_address_and_no_video(serve, photos, tmp_path):
    client = serve(photos)
    clip = write_clip(tmp_path / "a.mp4", discs("##"))
    with Camera(discs("##")) as camera:
        for body in (camera.address.encode(), f"{clip}#t=0".encode(), clip.read_bytes()):
            assert client.call("/predict", body).status == 422
        assert client.call("/predict", *form((camera.address, b"x"))).status == 422
        assert camera.connections == 0


def test_bytes_and_forms_get_the_fields_of_predict(serve, photos):
    client = serve(photos)
    expected = photos.predict_one(DISC).to_dict()
    assert expected["action"] == "disc"
    assert client.json("/predict", DISC) == expected | {"item": "photo"}
    assert client.call("/predict", *form(("a.png", DISC))).json == expected | {"item": "a.png"}
    trace = client.json("/explain", DISC)
    assert trace["intercept"] + sum(term["value"] for term in trace["terms"]) == pytest.approx(trace["score"])
    assert trace["probability"] == pytest.approx(expected["probability"])
    health = client.json("/health")
    document = client.json("/openapi.json")
    assert (health["fingerprint"], health["counts"]["items"], health["actions"]) == (photos.fingerprint, 2, {"disc": 2})
    described = document["paths"]["/predict"]["post"]["responses"]["200"]["content"]["application/json"]["schema"]
    schema = document["components"]["schemas"][described["$ref"].rpartition("/")[2]]
    assert expected.keys() <= schema["properties"].keys()
    assert serve(photos, threshold=1).json("/predict", DISC)["label"] == "not_disc"
    assert serve(photos, review=(0.5, 1)).json("/predict", DISC)["action"] == "review"


@pytest.mark.slow
@pytest.mark.parametrize("features", ["pixels", "contrast", None])
def test_a_blank_or_covered_frame_is_for_review(serve, shapes, stand_in, features):
    model = fit_model(shapes, features=features, size=56)
    rng = np.random.default_rng(0)
    client = serve(model)
    light = 1 - np.sum((np.indices((480, 640)).T - [240, 320]) ** 2, axis=2).T[..., None] / 6e5
    model.export("m.onnx")
    exported = onnxruntime.InferenceSession("m.onnx")
    for colour in (0, 128, 255, light * [150, 40, 30]):
        frame = (colour + rng.normal(0, 3, (480, 640, 3))).clip(0, 255).astype(np.uint8)
        assert client.json("/predict", encoded(Image.fromarray(frame), "JPEG"))["action"] == "review"
        assert exported.run(["unfamiliar"], {"image": frame})[0].tolist() == [True]
    assert exported.run(["unfamiliar"], {"image": np.asarray(shape(900, True))})[0].tolist() == [False]


def test_bad_input_gets_its_reason_and_no_path_is_opened(serve, photos, shapes):
    client = serve(photos)
    path = str(next(shapes.glob("*/*.png")))
    for body, headers, status, reason in [
        (b"", {}, 422, "empty"),
        (DISC[:300], {}, 422, "damaged"),
        (path.encode(), {}, 422, "not a JPEG"),
        (json.dumps([path]), {"Content-Type": "application/json"}, 415, "bytes"),
        (*form(("a", DISC), ("b", DISC)), 400, "2 files"),
        (b"--x\r\nnonsense", form()[1], 400, ""),
        (b"", {"Content-Length": "70000000"}, 413, "limit is 64"),
    ]:
        for route in ("/predict", "/explain"):
            response = client.call(route, body, headers)
            assert (response.status, reason in response.json["error"]) == (status, True)
    assert client.call("/predict", DISC[:300]).json["action"] == "review"


def test_rows_as_json(serve, rows):
    client = serve(rows)
    new = cases(3, 1, plan=["gold", "new", None]).to_dicts()
    expected = [one.to_dict() for one in rows.predict(new, reasons=True)]
    expected[1:] = [row | {"unfamiliar_columns": ["plan"]} for row in expected[1:]]
    assert client.json("/predict", new) == client.json("/predict", {"rows": new}) == {"predictions": expected}
    assert client.json("/explain", new[0])["probability"] == pytest.approx(expected[0]["probability"])
    assert "not a number" in client.json("/predict", [new[0] | {"x0": "much"}, new[1]])["predictions"][0]["error"]
    shouted = {name.upper(): value for name, value in new[1].items()}
    assert client.json("/predict", [new[0], shouted, new[2]]) == {"predictions": expected}
    assert "Row 2 lacks 'x1'" in client.call("/predict", [new[0], {"x0": 1}]).json["error"]
    cases(3).write_csv("t.csv")
    for body in (b'"t.csv"', ["t.csv"], [], [{}], {"x0": [1]}, {"x0": 1}, DISC, b"[" * 100_000, [{"x0": "\ud800"}]):
        assert client.call("/predict", body).status == 400
    assert client.call("/predict", new[:1] * 10_001).status == 413
    assert client.call("/explain", new).status == 400


def test_another_host_needs_a_key_and_other_sites_stay_out(serve, photos, monkeypatch):
    client = serve(photos)
    for headers in ({"Host": "example.com"}, {"Origin": "http://example.com"}):
        assert client.call("/predict", DISC, headers).status == 403
    with pytest.raises(pixlogit.PixlogitError, match="PIXLOGIT_KEY"):
        access_for("0.0.0.0")
    monkeypatch.setenv("PIXLOGIT_KEY", KEY)
    client = serve(photos, "0.0.0.0")
    assert [client.call(path).status for path in ("/health", f"/health?key={KEY}", "/")] == [401, 401, 200]
    assert client.call("/predict", DISC, {"Authorization": "Bearer wrong"}).status == 401
    assert client.call("/predict", DISC, {"Authorization": f"Bearer {KEY}", "Host": "line-3:8000"}).status == 200


def test_overload_is_refused_and_passes(serve, photos, monkeypatch):
    client = serve(photos)
    held = threading.Event()
    predict = Service.predict
    client.server.max_under_way = 4
    monkeypatch.setattr(Service, "predict", lambda *given, **more: held.wait(20) and predict(*given, **more))
    with ThreadPoolExecutor(10) as pool:
        calls = [pool.submit(client.call, "/predict", DISC) for _ in range(10)]
        wait_until(lambda: client.json("/health")["counts"]["requests"] == 10, seconds=15)
        held.set()
    assert sorted(call.result().status for call in calls) == [200] * 4 + [503] * 6
    assert client.call("/predict", DISC).status == 200


def test_a_new_file_takes_over_and_a_damaged_one_does_not(serve, photos, rows):
    client = serve(photos)
    new = photos.with_threshold(0.9)
    with ThreadPoolExecutor(4) as pool:
        calls = [pool.submit(client.call, "/predict", DISC) for _ in range(100)]
        calls[20].result()
        new.save("m.pixlogit")
    assert {call.result().status for call in calls} == {200}
    assert client.call("/predict", DISC).headers["pixlogit-model"] == new.fingerprint
    path = Path("m.pixlogit")
    for harm in (lambda: path.write_bytes(path.read_bytes()[:-9]), path.unlink, lambda: rows.save(path)):
        harm()
        assert client.call("/predict", DISC).headers["pixlogit-model"] == new.fingerprint
        assert "old model goes on" in client.json("/health")["problem"]
    photos.save(path)
    assert [client.json("/health")[key] for key in ("fingerprint", "problem")] == [photos.fingerprint, None]


@pytest.mark.slow
def test_drift_shows_in_the_latest_photos_and_passes(serve, photos):
    client = serve(photos)
    found = []
    for light, count in ((1, 200), (0.6, 80), (1, 130)):
        for number in range(count):
            client.json("/predict", encoded(ImageEnhance.Brightness(shape(1000 + number, number % 2)).enhance(light)))
        found.append("brightness" in [change["name"] for change in client.json("/health")["drift"]])
    assert found == [False, True, False]


def test_the_front_page(serve, photos, rows, tab, monkeypatch):
    monkeypatch.setenv("PIXLOGIT_KEY", KEY)
    tab.goto(serve(photos).address)
    tab.fill("#key", KEY)
    tab.keyboard.press("Enter")
    expect(tab.locator("#photos")).to_be_visible()
    tab.set_input_files("#files", {"name": "a.png", "mimeType": "image/png", "buffer": DISC})
    expect(tab.locator("#answer b")).to_have_text("disc")
    expect(tab.locator("#shown img")).to_have_count(2)
    tab.click("#film")
    expect(tab.locator("#answer .bar")).to_have_count(2)

    monkeypatch.delenv("PIXLOGIT_KEY")
    tab.goto(serve(rows).address)
    tab.get_by_label("x0").fill("3")
    tab.keyboard.press("Enter")
    expect(tab.locator("#answer")).to_contain_text("x0 (+")


@pytest.mark.slow
def test_the_command(photos, tmp_path, cli):
    photos.save("m.pixlogit")
    environment = os.environ | {"PIXLOGIT_CACHE": str(tmp_path / "cache")}
    command = [COMMAND, "serve", "m.pixlogit", "--port", "0"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, env=environment
    ) as process:
        try:
            address = process.stdout.readline().strip()
            assert Client(address).json("/predict", DISC)["label"] == "disc"
            assert "--port 0" in cli("serve", "m.pixlogit", "--port", address.rpartition(":")[2][:-1]).err
        finally:
            process.send_signal(INTERRUPT)
        assert "Traceback" not in process.stderr.read()
    assert not (tmp_path / "cache").exists()


def test_a_model_of_text_is_served_and_one_ambiguous_date_costs_its_row(serve):
    rng = np.random.default_rng(0)
    table = cases(400, strength=0, born=rng.permutation(days(400, 15_000, "1950-01-01")))
    words = ["the", "a", "service", "was", "very", "today", "staff", "food", "place"]
    remarks = [" ".join([*rng.choice(words, 6), ("awful", "great")[y]]) for y in table["y"]]
    model = fit_model(table.select("born", "y", remark=pl.Series(remarks)), target="y")
    rows = [{"born": day, "remark": "the food was great"} for day in ("1970-01-05", "04/03/1970", "05/03/1970")]
    answers = serve(model).json("/predict", rows)["predictions"]
    assert answers[0]["probability"] == pytest.approx(model.predict(rows[0])[0].probability)
    assert answers[0]["probability"] > 0.9
    assert ["--date-order" in (row["error"] or "") for row in answers] == [False, True, True]


def test_a_damaged_model_file_is_read_once(serve, photos, caplog):
    client = serve(photos)
    Path("m.pixlogit").write_bytes(b"damaged")
    assert [client.json("/predict", DISC)["label"] for _ in range(3)] == ["disc"] * 3
    assert caplog.text.count("cannot be used") == 1


def test_the_page_shows_only_the_latest_photo_by_the_model_that_answered(serve, photos, shapes, tab):
    def choose(name, data):
        tab.set_input_files("#files", {"name": name, "mimeType": "image/png", "buffer": data})

    tab.goto(serve(photos).address)
    expect(tab.locator("#photos")).to_be_visible()
    held = []
    tab.route("**/explain*", lambda route: route.continue_() if held else held.append(route))
    with tab.expect_request("**/explain*"):
        choose("first.png", DISC)
    choose("second.png", encoded(shape(901, False)))
    expect(tab.locator("#shown img")).to_have_count(2)
    shown = tab.inner_html("#shown")
    with tab.expect_response("**/explain*"):
        held[0].continue_()
    tab.wait_for_timeout(300)
    assert tab.inner_html("#shown") == shown

    fit_model(shapes, features="pixels", positive="not_disc").save("m.pixlogit")
    choose("first.png", DISC)
    expect(tab.locator("#answer b")).to_have_text("disc")
    expect(tab.locator(".bar", has_text="not_disc")).to_contain_text(re.compile(r"c\d%$"))
    expect(tab.locator("#about")).to_contain_text("not_disc from disc")


def test_the_form_offers_the_levels_and_names_an_unfamiliar_field(serve, rows, tab):
    tab.goto(serve(rows).address)
    expect(tab.locator("datalist option")).to_have_count(2)
    assert sorted(tab.locator("datalist option").evaluate_all("all => all.map(one => one.value)")) == ["basic", "gold"]
    for name, value in {"x0": "1", "x1": "0", "x2": "0", "x3": "0", "plan": "silver"}.items():
        tab.fill(f"[name={name}]", value)
    tab.keyboard.press("Enter")
    expect(tab.locator("#answer")).to_contain_text("unlike anything in training: plan.")
    expect(tab.locator("[aria-invalid=true]")).to_have_attribute("name", "plan")


@pytest.mark.slow
def test_a_model_of_good_parts_answers_without_a_probability(serve, stand_in, tab):
    client = serve(pixlogit.train([*map(part, range(12))], ["good"] * 12, size=112).model)
    odd = encoded(part(99, "red", radius=12))
    row = client.json("/predict", odd)
    assert (row["probability"], row["action"], row["p_value"]) == (None, "defective", pytest.approx(1 / 13))
    assert client.json("/explain", odd)["score"] == pytest.approx(row["anomaly_score"])
    assert row.keys() == client.json("/openapi.json")["components"]["schemas"]["Prediction"]["properties"].keys()
    tab.goto(client.address)
    expect(tab.locator("#about")).to_contain_text("defective")
    tab.set_input_files("#files", {"name": "odd.png", "mimeType": "image/png", "buffer": odd})
    expect(tab.locator("#answer")).to_contain_text("At most 7.7% of good parts look this odd")
    expect(tab.locator("#answer")).not_to_contain_text("100")
