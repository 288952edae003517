"""The page in Chromium, opened as a file. No request leaves the browser."""

import inspect
import io
import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from pixlogit.lesson import experiment, pyodide
from pixlogit.lesson.page import LEARNING_RATES, OVERLAPPING, write_lesson


@pytest.fixture(scope="module")
def lesson_file(tmp_path_factory):
    return write_lesson(tmp_path_factory.mktemp("lesson") / "lesson.html")[0]


@pytest.fixture
def pyodide_folder():
    if not os.environ.get("PIXLOGIT_TEST_PYODIDE"):
        pytest.skip("PIXLOGIT_TEST_PYODIDE does not name Pyodide's npm package")
    return Path(os.environ["PIXLOGIT_TEST_PYODIDE"])


@pytest.fixture
def blocked(page):
    """The addresses that the page asked the network for, in vain."""
    addresses = []
    page.context.set_offline(True)
    page.context.route(re.compile("^http"), lambda route: (addresses.append(route.request.url), route.abort()))
    return addresses


@pytest.fixture
def lesson(page, lesson_file, blocked):
    errors = []
    page.on("pageerror", lambda error: errors.append(error))
    page.goto(lesson_file.as_uri())
    yield page
    assert not errors


@pytest.fixture
def phone(page, lesson_file):
    size = {"width": 360, "height": 640}
    with page.context.browser.new_context(offline=True, viewport=size, has_touch=True, is_mobile=True) as context:
        context.route(re.compile("^http"), lambda route: route.abort())
        tab = context.new_page()
        tab.goto(lesson_file.as_uri())
        yield tab


def serve_python(page, folder):
    """Stand in for the download. Returns the list of the files asked for."""
    fetched = []

    def serve(route):
        fetched.append(route.request.url.removeprefix(pyodide.URL))
        route.fulfill(path=folder / fetched[-1], headers={"Access-Control-Allow-Origin": "*"})

    page.route(pyodide.URL + "*", serve)
    return fetched


def run(page, source=None):
    if source is not None:
        page.fill("#source", source)
    page.click("#run")
    expect(page.locator("#run")).to_be_enabled(timeout=120_000)
    return page.text_content("#output"), page.text_content("#error")


def column(page, index):
    return page.locator(f"#verdicts td:nth-child({index})").all_inner_texts()


def test_painting_moves_the_probability_with_no_network(lesson, blocked):
    w, b = experiment.train(300)
    pixels = experiment.image(0.1)
    assert lesson.inner_text("#probability") == "0.735416"
    cells = lesson.locator("#grid button")
    cells.nth(27).click()
    pixels[27] = 1
    lesson.get_by_label("Black").check()
    cells.nth(0).hover()
    lesson.mouse.down()
    cells.nth(1).hover()
    lesson.mouse.up()
    cells.nth(2).hover()
    pixels[:2] = 0, 0
    assert lesson.inner_text("#probability") == f"{experiment.sigmoid(w * experiment.feature(pixels) + b):.6f}"
    lesson.get_by_role("button", name="Shifted").click()
    shown = [lesson.inner_text(f"#{name}") for name in ("feature", "probability", "decision")]
    assert shown == ["0.000", "0.500000", "tie"]
    assert not blocked


def test_the_keyboard_paints_and_leaves_the_grid(lesson):
    for key in ["Tab", "ArrowUp", *["ArrowRight", "ArrowDown"] * 2, "Space"]:
        lesson.keyboard.press(key)
    assert lesson.locator(":focus").get_attribute("aria-label") == "Row 3, column 3: 1.00"
    assert float(lesson.inner_text("#probability")) > 0.75
    lesson.keyboard.press("Tab")
    expect(lesson.get_by_label("White")).to_be_focused()


def test_the_threshold_changes_decisions_and_not_probabilities(lesson):
    probabilities = ["0.983522", "0.016478", "0.735416", "0.500000", "0.735416"]
    assert (column(lesson, 2), column(lesson, 3)) == (probabilities, ["yes", "no", "yes", "tie", "yes"])
    lesson.locator("#sigmoid").scroll_into_view_if_needed()
    handle = lesson.locator(".handle").bounding_box()
    lesson.mouse.move(handle["x"] + 9, handle["y"] + 9)
    lesson.mouse.down()
    lesson.mouse.move(handle["x"] + 9, handle["y"] - 80, steps=3)
    lesson.mouse.up()
    assert (column(lesson, 2), column(lesson, 3)) == (probabilities, ["yes", "no", "no", "no", "no"])
    lesson.press("#threshold", "Home")
    assert column(lesson, 3) == ["yes"] * 5


def test_the_figure_descends_as_the_python_does(lesson, monkeypatch):
    def readings():
        return [lesson.inner_text(f"#{name}").replace("−", "-") for name in ("weight", "bias", "mean-loss")]

    def expected(updates):
        w, b = experiment.train(updates)
        return [f"{value:z.6f}" for value in (w, b, experiment.loss(w, b))]

    lesson.click("#once")
    assert readings() == expected(1)
    lesson.fill("#step", "250")
    lesson.click("#play")
    expect(lesson.locator("#step-value")).to_have_text("300", timeout=30_000)
    assert readings() == ["5.111395", "0.000000", "0.039145"]
    lesson.get_by_label("Overlapping").check()
    monkeypatch.setattr(experiment, "TRAINING", OVERLAPPING)
    assert readings() == expected(300)


def test_only_the_overlapping_set_makes_a_large_step_unstable(lesson):
    def unstable_rates():
        for index, rate in enumerate(LEARNING_RATES):
            lesson.fill("#rate", str(index))
            if "overshoot" in lesson.inner_text("#outcome"):
                yield rate

    assert list(unstable_rates()) == []
    lesson.get_by_label("Overlapping").check()
    assert {30, 50} <= set(unstable_rates()) <= {10, 15, 20, 30, 50}


def test_the_hot_dog_example_on_a_phone_where_nothing_sticks_out(lesson):
    lesson.set_viewport_size({"width": 340, "height": 700})
    expect(lesson.locator("#hotdog-sum")).to_have_text("z = −3 + 2 × 2.0 = 1.0, so p = 0.73")
    assert lesson.evaluate("document.documentElement.scrollWidth") <= 340


def test_without_a_network_run_says_so(lesson, blocked):
    assert "needs a network" in run(lesson)[1]
    assert blocked
    assert all(address.startswith(pyodide.URL) for address in blocked)


def test_the_cell_runs_fails_and_stops(lesson, pyodide_folder, capsys):
    fetched = serve_python(lesson, pyodide_folder)
    source = lesson.input_value("#source")
    assert source == inspect.getsource(experiment)
    experiment.main()
    figures = capsys.readouterr().out
    assert run(lesson) == (figures, "")
    assert "w = 5.111395" in figures

    output, error = run(lesson, source.replace("LEARNING_RATE = 0.3", "LEARNING_RATE = 0.03"))
    assert (output[:6], error) == ("w = 1.", "")

    output, error = run(lesson, "print('<b>', end='')\nprint(UPDATES)")
    assert output == "<b>"
    assert "NameError" in error  # nothing is left over from the run before
    assert lesson.inner_text(".faulty") == "print(UPDATES)"
    assert "SyntaxError" in run(lesson, "def")[1]

    lesson.fill("#source", "while True: print('again')")
    lesson.press("#source", "Control+Enter")
    expect(lesson.locator("#output")).to_contain_text("not shown", timeout=60_000)
    lesson.click("#stop")
    lesson.click("#restore")
    assert run(lesson) == (figures, "")
    assert sorted(fetched) == sorted(pyodide.FILES)


def test_a_copy_of_pyodide_needs_no_network(page, blocked, pyodide_folder, tmp_path):
    lesson, copy = write_lesson(tmp_path / "class #4 é.html", pyodide_folder)
    page.goto(lesson.as_uri())
    mislaid = copy.rename(tmp_path / "mislaid")
    assert f"{copy.name} is not beside this page" in run(page)[1]
    mislaid.rename(copy)
    assert "p = 0.983522" in run(page)[0]
    assert not blocked


# Coming back to the page


def leave_and_return(page, tmp_path):
    (tmp_path / "elsewhere.html").write_text("<p>Elsewhere</p>")
    page.goto((tmp_path / "elsewhere.html").as_uri())
    page.go_back()


def expect_code(page, code):
    expect(page.locator("#source")).to_have_value(code)
    assert page.locator("#shown div").all_text_contents() == code.split("\n")


@pytest.mark.parametrize("code", ["print('mine')", ""])
def test_the_work_outlasts_back_and_reload(lesson, tmp_path, code):
    lesson.locator("#grid button").nth(27).click()
    painted = lesson.inner_text("#probability")
    lesson.fill("#source", code)
    leave_and_return(lesson, tmp_path)
    expect_code(lesson, code)
    lesson.reload()
    expect_code(lesson, code)
    assert lesson.inner_text("#probability") == painted
    lesson.click("#restore")
    expect_code(lesson, inspect.getsource(experiment))
    lesson.reload()
    expect_code(lesson, inspect.getsource(experiment))


@pytest.mark.parametrize(
    "sabotage",
    [
        "Object.defineProperty(window, 'localStorage', {get() { throw new Error('forbidden') }})",
        "Storage.prototype.setItem = () => { throw new Error('full') }",
    ],
)
def test_without_storage_the_cell_still_shows_what_it_runs(lesson, tmp_path, sabotage):
    lesson.add_init_script(sabotage)
    lesson.reload()
    lesson.locator("#grid button").nth(27).click()
    lesson.fill("#source", "print('mine')")
    leave_and_return(lesson, tmp_path)
    expect_code(lesson, "print('mine')")
    lesson.click("#restore")
    expect_code(lesson, inspect.getsource(experiment))


def test_only_edited_code_takes_the_place_of_a_newer_lesson(lesson, tmp_path):
    lesson.fill("#source", "print('for another page')")
    file = write_lesson(tmp_path / "lesson.html")[0]
    lesson.goto(file.as_uri())
    expect_code(lesson, inspect.getsource(experiment))
    lesson.fill("#source", "print('mine')")
    lesson.click("#restore")
    file.write_bytes(file.read_bytes().replace(b"UPDATES = 300", b"UPDATES = 400"))
    lesson.reload()
    expect_code(lesson, inspect.getsource(experiment).replace("UPDATES = 300", "UPDATES = 400"))


def test_the_figures_agree_with_the_controls_after_back(lesson, tmp_path):
    for name, value in {"threshold": "0.9", "rate": "5", "step": "7", "sausage": "1"}.items():
        lesson.fill(f"#{name}", value)
    lesson.get_by_label("Overlapping").check()
    figures = lesson.locator(".panel:not(.cell)").all_inner_texts()
    leave_and_return(lesson, tmp_path)
    expect(lesson.locator("#threshold")).to_have_value("0.9")
    assert lesson.locator(".panel:not(.cell)").all_inner_texts() == figures


# The exercises, done as they are written


def exercise(page, section):
    return " ".join(" ".join(page.locator(f"#{section} .try").all_inner_texts()).split())


def test_three_border_pixels_undo_one_centre_pixel(lesson):
    assert re.search("Press Blank.* from 0 to 0.319.* takes three", exercise(lesson, "paint"))
    lesson.get_by_role("button", name="Blank").click()
    scores = [lesson.inner_text("#score")]
    for cell in (27, 0, 15, 60):
        lesson.locator("#grid button").nth(cell).click()
        scores.append(lesson.inner_text("#score"))
    assert scores == ["0.000", "0.319", "0.213", "0.106", "0.000"]


def test_the_threshold_exercise_flips_the_faint_image(lesson):
    assert "up to 0.80" in exercise(lesson, "curve")
    probabilities = column(lesson, 2)
    before = column(lesson, 3)[2]
    lesson.fill("#threshold", "0.8")
    assert (before, column(lesson, 3)[2], column(lesson, 2)) == ("yes", "no", probabilities)


def test_the_descent_exercise_is_drawn_on_the_landscape(lesson):
    def train(rate):
        lesson.fill("#rate", str(LEARNING_RATES.index(rate)))
        lesson.click("#play")
        return lesson.inner_text("#outcome")

    def points():
        """The ground and the steps, in pixels, with y downward."""
        ground = re.split("[ ,]", lesson.get_attribute("#valley .line", "d")[1:])
        steps = lesson.eval_on_selector_all(
            "#valley .step", "all => all.map(d => [d.cx, d.cy].map(v => v.baseVal.value))"
        )
        return np.array(ground, float).reshape(-1, 2), np.array(steps)

    assert re.search("Overlapping.* rate to 3 .* to 30, .* One step", exercise(lesson, "descent"))
    lesson.emulate_media(reduced_motion="reduce")
    train(0.3)
    assert lesson.inner_text("#weight").startswith(lesson.inner_text("#score-sum").split()[1])
    for rate in (0.3, 50):
        train(rate)
        ground, steps = points()
        assert len(steps) == 301
        assert steps[:, 1] == pytest.approx(np.interp(steps[:, 0], *ground.T), abs=0.5)
        expect(lesson.locator("#valley")).to_contain_text("no bottom")

    lesson.get_by_label("Overlapping").check()
    assert "settled" in train(3)
    ground, steps = points()
    bottom = ground[ground[:, 1].argmax()]
    assert steps[-1] == pytest.approx(bottom, abs=4)
    assert "bouncing" in train(30)
    lesson.click("#rewind")
    lesson.click("#once")
    start, leap = points()[1][:, 0]
    assert leap - bottom[0] > bottom[0] - start > 0


def test_the_code_exercise_gives_the_losses_that_it_names(lesson, pyodide_folder):
    serve_python(lesson, pyodide_folder)
    source = lesson.input_value("#source")
    versions = [source, source.replace("RATE = 0.3", "RATE = 0.03"), source.replace("48) / 0.5", "48) / 5")]
    losses = [float(re.search(r"loss after += (\S+)", run(lesson, code)[0])[1]) for code in versions]
    assert [f"{loss:.3f}" for loss in losses] == re.findall(r"0\.\d{3}", exercise(lesson, "code"))


# On a phone


def swipe(phone, selector, up, right=0):
    """Draw a finger from the middle of an element. Returns how far the page scrolled."""
    element = phone.locator(selector)
    element.evaluate("node => node.scrollIntoView({block: 'center'})")
    box = element.bounding_box()
    before = phone.evaluate("scrollY")
    x = box["x"] + box["width"] / 2
    y = box["y"] + box["height"] / 2
    session = phone.context.new_cdp_session(phone)
    for i in range(11):
        finger = {"x": x + right * i / 10, "y": y - up * i / 10}
        session.send("Input.dispatchTouchEvent", {"type": "touchMove" if i else "touchStart", "touchPoints": [finger]})
    phone.wait_for_timeout(200)  # a finger at rest leaves no fling to swallow the next touch
    session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    return phone.evaluate("scrollY") - before


@pytest.mark.parametrize("selector", ["#grid", "#sigmoid", "#rate"])
def test_a_swipe_scrolls_and_changes_nothing(phone, selector):
    before = phone.inner_text("main")
    assert swipe(phone, selector, 100) > 50
    assert phone.inner_text("main") == before


def test_a_tap_paints_and_handles_follow_a_finger(phone):
    cell = phone.locator("#grid button").nth(27)
    cell.tap()
    expect(cell).to_have_text("1")
    assert swipe(phone, ".handle", 80) == 0
    assert float(phone.inner_text("#threshold-value")) > 0.75
    assert swipe(phone, "#rate", 0, right=80) == 0
    assert phone.inner_text("#rate-value") == "50"


LAST_LINE_IS_IN_SIGHT = """node => {
  const range = document.createRange();
  range.selectNodeContents(node);
  const box = [...range.getClientRects()].findLast((line) => line.width);
  return [box.top + 1, box.bottom - 1].every((y) => document.elementFromPoint(box.left + 1, y) === node);
}"""


@pytest.mark.parametrize("size", [(360, 640), (640, 360)])
def test_output_and_errors_are_in_sight_after_run(phone, pyodide_folder, size):
    def ends_in_sight(code, selector):
        phone.fill("#source", code)
        phone.locator("#run").evaluate("node => node.scrollIntoView({block: 'end'})")
        phone.tap("#run")
        expect(phone.locator("#run")).to_be_enabled(timeout=120_000)
        expect(phone.locator("#run")).to_be_in_viewport()
        return phone.locator(selector).evaluate(LAST_LINE_IS_IN_SIGHT)

    phone.set_viewport_size({"width": size[0], "height": size[1]})
    assert ends_in_sight("print('no network')", "#error")
    serve_python(phone, pyodide_folder)
    assert ends_in_sight("print('line\\n' * 40)\n1 / 0", "#error")
    assert ends_in_sight("print('fine')", "#output")


# Words, colours and paper

SYMBOLS = {
    "σ": "sigma",
    "≈": "is about",
    "ln": "logarithm",
    "ℓ": "curly letter l",
    "∂": "tiny change",
    "∑": "add up",
    "η": "eta,",
    "←": "replaced by",
    "λ": "lambda",
    "⋯": "the dots",
    "slope": "nudge",
    "pixlogit": "Python library",
}


def test_symbols_are_explained_where_they_first_appear(lesson):
    blocks = [" ".join(text.split()) for text in lesson.locator("header > *, section > *").all_text_contents()]
    for symbol, words in SYMBOLS.items():
        first = next(i for i, text in enumerate(blocks) if symbol in text)
        assert words in " ".join(blocks[first : first + 2]), symbol
    assert "lowered" in lesson.locator("section > :has(msub)").first.text_content()


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_yes_looks_like_neither_no_nor_an_error(lesson, scheme):
    lesson.emulate_media(color_scheme=scheme)
    lesson.evaluate("""() => {
      const style = (selector) => getComputedStyle(document.querySelector(selector));
      const colours = [style(".tag.yes").backgroundColor, style(".tag.no").backgroundColor, style("#error").color];
      const stripes = colours.map((colour) => `<div style="height: 9px; background: ${colour}"></div>`);
      document.body.insertAdjacentHTML("afterbegin", stripes.join(""));
      scrollTo(0, 0);
    }""")
    session = lesson.context.new_cdp_session(lesson)
    for vision in ("none", "protanopia", "deuteranopia", "tritanopia"):
        session.send("Emulation.setEmulatedVisionDeficiency", {"type": vision})
        yes, *others = np.array(Image.open(io.BytesIO(lesson.screenshot())).convert("RGB"), float)[4:27:9, 4]
        assert np.linalg.norm(others - yes, axis=1).min() > 90, vision


@pytest.mark.skipif(not shutil.which("pdftoppm"), reason="Poppler is not on PATH")
@pytest.mark.parametrize(("width", "scheme"), [(1200, "light"), (360, "dark")])
def test_a4_paper_has_all_the_text_and_the_colours(lesson, tmp_path, width, scheme):
    lesson.set_viewport_size({"width": width, "height": 800})
    lesson.emulate_media(color_scheme=scheme)
    code = inspect.getsource(experiment) + "# " + "a long line " * 20 + "that ends here"
    lesson.fill("#source", code)
    lesson.pdf(path=tmp_path / "a4.pdf", format="A4")
    text = subprocess.check_output(["pdftotext", "-raw", "a4.pdf", "-"], cwd=tmp_path, encoding="utf-8")
    printed = "".join(text.split())
    assert [line for line in code.split("\n") if "".join(line.split()) not in printed] == []
    assert "036912weightw" in printed  # the widest chart's axis, to its end
    subprocess.run(["pdftoppm", "-r", "50", "-l", "1", "-singlefile", "a4.pdf", "first"], cwd=tmp_path, check=True)
    sheet = np.array(Image.open(tmp_path / "first.ppm"), int)
    for colour, least in [((115, 115, 115), 3000), ((0x63, 0x47, 0xEB), 100)]:  # the image's border, and yes
        assert (abs(sheet - colour).max(axis=2) <= 2).sum() > least
