import re
from pathlib import Path

from playwright.sync_api import expect
from samples import put, rows_of, scene, shape
from web.client import encoded, truth, write_pile

import pixlogit

MARKUP = "<img src=x onerror=alert(1)>"


def shown(tab):
    while tab.evaluate("ui.busy"):
        tab.wait_for_timeout(5)
    return tab.get_attribute(".single img", "alt")


def test_from_a_pile_to_a_saved_model_by_keyboard(label, tab):
    write_pile(60, 90)
    tab.goto(label(classes=()).address)
    expect(tab.locator(".tile")).to_have_count(24)
    tab.fill("#first", "disc")
    tab.fill("#second", "plain")
    tab.keyboard.press("Enter")
    first = shown(tab)
    tab.keyboard.press("s")
    assert shown(tab) != first
    tab.reload()
    assert shown(tab) != first
    tab.keyboard.press("u")
    assert shown(tab) == first
    tab.keyboard.press("z")
    expect(tab.locator("#closer-name")).to_have_text(first)
    tab.keyboard.press("Escape")
    tab.click("#finish")
    expect(tab.locator("#trouble")).to_contain_text("5 more of")

    for _ in range(40):
        tab.keyboard.press("1" if truth(shown(tab)) == "disc" else "2")
    expect(tab.locator("#read")).to_contain_text("40 of 150")
    expect(tab.locator("#score")).to_contain_text(re.compile(r"likely \d+% to \d+%.*10 spot checks"))
    tab.click("#finish")
    expect(tab.frame_locator("#report").locator("h1")).to_contain_text("disc", timeout=60_000)
    with tab.expect_download() as download:
        tab.click("text=Download the model")
    assert pixlogit.load(download.value.path()).predict(shape(1000, True))[0].label == "disc"
    tab.click("text=Make sorted copies")
    expect(tab.locator("#finished")).to_contain_text("pile.sorted")


def test_a_grid_on_a_phone_and_names_as_text(label, tab):
    write_pile(30, 30)
    put(scene(0), f"pile/plain-{MARKUP}.png")
    client = label()
    client.answer_some(12)
    tab.set_viewport_size({"width": 360, "height": 640})
    tab.goto(client.address)
    tab.click("nav >> text=Oddest")
    tab.locator(".pick").nth(0).click()
    tab.locator(".pick").nth(2).click(modifiers=["Shift"])
    tab.click("#answers >> text=disc")
    expect(tab.locator("#said")).to_have_text("Saved as disc: 3 photos.")
    expect(tab.locator("#answers")).to_be_in_viewport()

    tab.get_by_label("Rename or merge disc").click()
    tab.fill("#renamed", MARKUP)
    tab.keyboard.press("Enter")
    expect(tab.locator("#answers")).to_contain_text(MARKUP)
    assert tab.locator("img[src=x]").count() == 0
    assert tab.evaluate("document.documentElement.scrollWidth") <= 360
    assert MARKUP in Path("pile.labels.csv").read_text()


def test_photos_are_dropped_and_filmed(label, tab):
    write_pile(15, 15)
    client = label()
    client.answer_some(12)
    tab.goto(client.address)
    drop = """bytes => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([new Uint8Array(bytes)], "new.png"));
        dataTransfer.items.add(new File(["words"], "notes.txt"));
        dispatchEvent(new DragEvent("drop", { dataTransfer }));
    }"""
    tab.evaluate(drop, list(encoded(scene(77))))
    expect(tab.locator("#trouble")).to_contain_text("notes.txt: not a JPEG")
    expect(tab.locator("#read")).to_contain_text("of 31 photos")
    tab.click("#open-camera")
    expect(tab.locator("#live .bar")).to_have_count(2)
    tab.click("text=Record disc")
    expect(tab.locator("#filmed")).to_contain_text("Saved as disc")
    frames = [row for row in rows_of(Path("pile.labels.csv").read_text("utf-8-sig")) if "burst" in row["photo"]]
    assert len(frames) > 1
    assert len({row["group"] for row in frames}) == 1
    tab.keyboard.press("Escape")
    tab.keyboard.press("u")
    expect(tab.locator("#read")).to_contain_text("12 of")


def test_a_stopped_server_is_said_and_no_answer_seems_taken(label, tab):
    write_pile(10, 10)
    client = label()
    tab.goto(client.address)
    first = shown(tab)
    client.stop()
    tab.keyboard.press("1")
    expect(tab.locator("#trouble")).to_contain_text("The server has stopped")
    assert (shown(tab), tab.inner_text("#said")) == (first, "")
