"""The main path of each page in Firefox. The other tests of the pages use Chromium."""

import os
import shutil
from pathlib import Path

import pytest
from samples import put, shape, wait_until, write_shapes
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from web.client import truth, write_pile

import pixlogit
from pixlogit.core.options import PredictOptions, TableOptions
from pixlogit.label.server import LabelServer
from pixlogit.label.session import Session
from pixlogit.lesson.page import write_lesson
from pixlogit.serve.server import ModelServer, access_for
from pixlogit.serve.service import Service

pytestmark = pytest.mark.slow

# All but loopback goes to a proxy on a closed port, so that Firefox reaches no other computer.
NO_NETWORK = {"proxyType": "manual", "httpProxy": "127.0.0.1:1", "sslProxy": "127.0.0.1:1"}


class Firefox:
    def __init__(self, driver):
        self.driver = driver

    def find(self, selector):
        return self.driver.find_element("css selector", selector)

    def value(self, expression):
        return self.driver.script.execute(f"() => {expression}").get("value")

    def wait_for(self, selector, text):
        script = "return document.querySelector(arguments[0])?.textContent ?? ''"
        wait_until(lambda: text in self.driver.execute_script(script, selector))

    def press(self, *keys):
        ActionChains(self.driver).send_keys(*keys).perform()

    def shows_its_pictures(self):
        return self.value("document.images.length > 0 && [...document.images].every(one => one.naturalWidth)")


@pytest.fixture(scope="module")
def _driver():
    if not shutil.which("geckodriver"):
        pytest.skip("geckodriver is not on PATH")
    options = webdriver.FirefoxOptions()
    options.add_argument("-headless")
    options.enable_bidi = True
    options.set_capability("proxy", NO_NETWORK)
    options.set_preference("media.navigator.streams.fake", True)
    options.set_preference("media.navigator.permission.disabled", True)
    with webdriver.Firefox(options, webdriver.FirefoxService(shutil.which("geckodriver"))) as driver:
        driver.implicitly_wait(20)
        yield driver


@pytest.fixture
def firefox(_driver):
    """Fails on any error in the page's script."""
    errors = []
    handler = _driver.script.add_javascript_error_handler(lambda error: errors.append(error.text))
    yield Firefox(_driver)
    _driver.script.remove_javascript_error_handler(handler)
    _driver.get("about:blank")
    assert errors == []


def test_labelling_from_a_pile_to_a_model(served, stand_in, firefox):
    def shown():
        wait_until(lambda: not firefox.value("ui.busy"))
        return firefox.find(".single img").get_attribute("alt")

    write_pile(60, 90)
    server = LabelServer(Session("pile", []))
    client = served(server.app(), server.key)
    server.session.reader.start()
    client.until(lambda state: state["ready"])
    firefox.driver.get(client.address)
    firefox.find("#first").send_keys("disc")
    firefox.find("#second").send_keys("plain", Keys.ENTER)
    first = shown()
    firefox.press("s")
    assert shown() != first
    firefox.press("u")
    assert shown() == first
    for _ in range(40):
        firefox.press("1" if truth(shown()) == "disc" else "2")
    firefox.wait_for("#read", "40 of 150")
    firefox.find("#finish").click()
    wait_until(Path("pile.report.html").exists)
    firefox.driver.switch_to.frame(firefox.find("#report"))
    firefox.wait_for("h1", "disc")
    server.close()
    assert pixlogit.load("pile.pixlogit").predict_one(shape(1000, True)).label == "disc"


def test_the_service_answers_a_file_and_the_camera(served, shapes_model, firefox):
    shapes_model.save("m.pixlogit")
    put(shape(900, True), "a.png")
    service = Service(Path("m.pixlogit"), PredictOptions(), TableOptions())
    firefox.driver.get(served(ModelServer(service, access_for("127.0.0.1")).app()).address)
    firefox.wait_for("#about", "disc")
    firefox.find("#files").send_keys(str(Path("a.png").absolute()))
    assert firefox.find("#answer b").text == "disc"
    wait_until(lambda: firefox.value("document.querySelectorAll('#shown img').length") == 2)
    wait_until(firefox.shows_its_pictures)
    firefox.find("#film").click()
    wait_until(lambda: service.health().counts["requests"] > 5)


def test_a_report_and_its_slider(tmp_path, firefox):
    run = pixlogit.train(write_shapes(tmp_path / "data", 30, 30), features="pixels", size=4)
    run.save_report(tmp_path / "report.html")
    firefox.driver.get((tmp_path / "report.html").as_uri())
    assert firefox.shows_its_pictures()
    assert firefox.value("document.documentElement.scrollWidth <= innerWidth")
    firefox.find("#threshold").send_keys(Keys.ARROW_LEFT * 45)
    assert firefox.find("#at-predict").text == "--threshold 0.05"


def test_the_lesson_paints_descends_and_runs(tmp_path, firefox):
    pyodide = os.environ.get("PIXLOGIT_TEST_PYODIDE") or pytest.skip("PIXLOGIT_TEST_PYODIDE is not set")
    lesson, _ = write_lesson(tmp_path / "lesson.html", Path(pyodide))
    firefox.driver.get(lesson.as_uri())
    assert firefox.find("#probability").text == "0.735416"
    firefox.find("#grid button:nth-child(28)").click()
    assert float(firefox.find("#probability").text) > 0.75
    firefox.find("#play").click()
    firefox.wait_for("#step-value", "300")
    assert firefox.find("#weight").text == "5.111395"
    firefox.find("#run").click()
    firefox.wait_for("#output", "p = 0.983522")
