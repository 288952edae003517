import re
from pathlib import Path

from playwright.sync_api import expect
from samples import put, rows_of, scene, shape
from web.client import encoded, saved, truth, write_pile, write_plain_to_see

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
    record = tab.get_by_text("Record disc")
    record.press("Enter")
    record.press("Enter")  # during the burst
    expect(tab.locator("#filmed")).to_contain_text("Saved as disc")
    expect(record).to_be_focused()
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


def test_the_focus_stays_on_a_tab_and_after_a_rename_a_merge_and_an_undo(label, tab):
    write_pile(15, 15)
    tab.goto(label(classes=("disc", "plain", "ring")).address)
    shown(tab)
    tab.keyboard.press("1")
    expect(tab.locator("#said")).to_have_text("Saved as disc.")
    tab.locator("#undo").press("Enter")
    expect(tab.locator("#said")).to_have_text("Undone.")
    expect(tab.locator("#undo")).to_be_focused()
    oddest = tab.get_by_role("button", name="Oddest")
    oddest.press("Enter")
    expect(tab.locator(".pick").first).to_be_visible()
    expect(oddest).to_be_focused()
    tab.locator("#all").press("g")  # which hides that button
    expect(oddest).to_be_focused()
    for old, new, focused in (("disc", "round", "round"), ("ring", "plain", "plain")):
        tab.get_by_label(f"Rename or merge {old}").press("Enter")
        tab.keyboard.type(new)
        tab.keyboard.press("Enter")
        expect(tab.locator("#classes")).not_to_contain_text(old)
        expect(tab.get_by_label(f"Rename or merge {focused}")).to_be_focused()


def test_a_stale_tab_does_not_claim_to_have_skipped(label, tab):
    write_pile(10, 10)
    client = label()
    tab.goto(client.address)
    first = shown(tab)
    client.answer(client.photos()[0], "plain")
    tab.keyboard.press("s")
    expect(tab.locator("#said")).to_have_text("It keeps its label, plain.")
    assert saved()[f"pile/{first}"]["label"] == "plain"


def test_the_card_gives_no_figure_while_a_class_is_unchecked_and_a_restart_keeps_the_finish(label, tab):
    write_plain_to_see(100, folders=True)
    label(classes=())
    for name, row in saved().items():
        if (row["label"], row["audit"]) == ("disc", "yes"):
            Path(name).unlink()
    Path("pile.labels.csv").unlink()
    tab.goto(label(classes=()).address)
    expect(tab.locator("#score")).to_contain_text("No photo of 'disc' was checked")
    assert "%" not in tab.inner_text("#score")
    tab.click("#finish")
    expect(tab.locator(".verdict")).to_contain_text("Do not use it yet. No photo of 'disc' was checked")
    expect(tab.locator("#finished")).to_contain_text("The pile:")

    tab.goto(label(classes=()).address)
    expect(tab.locator("#last")).to_contain_text("The last Finish made pile.pixlogit. Do not use it yet.")
    tab.click("#finish")
    expect(tab.locator("#finished")).to_contain_text("The pile:")
    min(Path("pile/plain").iterdir()).unlink()
    tab.click("text=Make sorted copies")
    expect(tab.locator("#finished details")).to_contain_text("no such file")
    assert [path.name for path in Path().glob("*.pixlogit")] == ["pile.pixlogit"]
