import shutil

import pytest
from samples import rows_of, write_shapes


@pytest.fixture
def report(cli, tmp_path, page):
    write_shapes("data", 30, 30, names=("<script>alert(1)", "=cmd"))
    (tmp_path / "data/<script>alert(1)/0000.png").rename("data/=cmd/=1+1 <img src=x onerror=alert(1)>.png")
    shutil.copy("data/=cmd/0040.png", "data/=cmd/twin.png")
    assert cli("train", "data", "--features", "pixels").code == 0
    events = []
    page.on("dialog", lambda dialog: (events.append(dialog.message), dialog.dismiss()))
    page.on("pageerror", lambda error: events.append(error))
    page.on("request", lambda request: request.url.startswith(("file:", "data:")) or events.append(request.url))
    page.goto((tmp_path / "data.report.html").as_uri())
    return events


def test_the_report_opens_offline_and_names_stay_text(report, page, tmp_path):
    assert page.inner_text("h1") == "<script>alert(1) or =cmd?"
    assert page.locator("h2").all_inner_texts() == [
        *["Verdict", "Findings", "Figures", "Curves", "Threshold", "Worst mistakes", "Groups", "Stress tests"],
        *["Would more data help?", "Repeat this run"],
    ]
    assert "=1+1 <img src=x onerror=alert(1)>.png" in page.inner_text(".mistakes")
    assert page.evaluate("document.images.length > 8 && [...document.images].every(image => image.naturalWidth)")
    assert report == []
    assert str(tmp_path) not in page.content()
    assert not any(cell.startswith("=") for row in rows_of(tmp_path / "data.items.csv") for cell in row.values())
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_the_slider_recounts_the_out_of_fold_rows(report, page, tmp_path):
    page.focus("#threshold")
    for _ in range(45):
        page.keyboard.press("ArrowLeft")
    assert page.inner_text("#at-predict") == "--threshold 0.05"
    rows = rows_of(tmp_path / "data.items.csv")
    alarms = sum(float(row["probability"]) >= 0.05 and row["label"] == "'=cmd" for row in rows)
    misses = sum(float(row["probability"]) < 0.05 and row["label"] != "'=cmd" for row in rows)
    assert int(page.inner_text("#at-fp")) == alarms > int(page.inner_text("#fp"))
    assert float(page.inner_text("#at-cost")) == pytest.approx((alarms + misses) / len(rows), abs=1e-3)


def test_a_heat_map_can_be_enlarged(report, page):
    page.locator(".mistakes .zoom").first.press("Enter")
    heat_map = page.locator("dialog img").last
    assert heat_map.bounding_box()["width"] > 500
    assert heat_map.evaluate("image => image.naturalWidth") > 500
    page.keyboard.press("Escape")
    page.wait_for_selector("dialog", state="detached")
