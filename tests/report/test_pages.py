"""The pages of a table, on a desktop, on a phone and on paper."""

import shlex
import shutil
import subprocess
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from PIL import Image
from samples import cases, rows_of

LONG = "how_satisfied_were_you_with_the_time_that_it_took_us_to_answer_your_most_recent_support_request"


@pytest.fixture
def pages(cli):
    levels = np.random.default_rng(1).integers(0, 20, 900)
    table = cases(900, strength=6, offset=levels / 5 - 9, kind=[chr(97 + level) * 2 for level in levels])
    table = table.with_columns(y=pl.col("y") | (pl.int_range(900) < 16).cast(int)).select(
        pl.format("C{}", pl.int_range(900)).alias("customer_id"),
        pl.format("{}%", (20 + 4 * pl.col("x0")).round(1)).alias("rate"),
        pl.format("${}", (5000 + 900 * pl.col("x1")).round(2)).alias("income"),
        pl.col("x2").alias(LONG),
        "kind",
        "y",
    )
    Path("t.csv").write_text("Customers\n\nThird quarter\n\n" + table.write_csv())
    assert cli("train", "t.csv", "--target", "y", "--min-recall", "0.6", "--linear").code == 0
    assert cli("summary", "t.csv", "--target", "y", "-o", "summary.html").code == 0
    assert cli("explain", "t.pixlogit", "t.csv", "--row", "1", "-o", "trace.html").code == 0
    return {name: Path(f"{name}.html").resolve().as_uri() for name in ("t.report", "summary", "trace")}


def test_the_sliders_command_gives_what_it_promises(cli, pages, page):
    page.goto(pages["t.report"])
    for steps in (70, 2):
        page.fill("#threshold", str(steps))
        result = cli(*shlex.split(page.inner_text("#at-command"))[1:], "--json").json
        assert result["threshold"] == float(page.inner_text("#at-threshold"))


def test_amounts_are_in_the_users_units(cli, pages, page):
    for name, expected in {
        "t.report": ["+10 percentage points", "+$1,000"],
        "summary": ["rate (per 1%)", "income (per $1)"],
    }.items():
        page.goto(pages[name])
        assert all(text in page.inner_text("main") for text in expected)
    row = next(line for line in Path("t.csv").read_text().splitlines() if line.startswith("C0,")).split(",")
    shown = cli("explain", "t.pixlogit", "t.csv", "--row", "1").out.replace(",", "")
    assert row[1] in shown
    assert row[2] in shown
    terms = {term["name"]: term for term in cli("summary", "t.csv", "--target", "y", "--json").json["terms"]}
    assert 0.3 < terms["rate"]["estimate"] < 1.5


def test_every_level_and_suspect_can_be_reached_and_found_in_the_spreadsheet(cli, pages, page, tmp_path):
    page.goto(pages["t.report"])
    for summary in page.locator("summary").all():
        summary.click()
    text = page.inner_text("main")
    items = rows_of(tmp_path / "t.items.csv")
    assert all(f"\t{chr(97 + level) * 2}\t" in text for level in range(20))
    suspects = [row for row in items if "wrong label" in row["note"]]
    assert len(suspects) > 6
    assert all(f"line {row['line']} (customer_id {row['id']})" in text for row in suspects)
    lines = Path("t.csv").read_text().splitlines()
    assert all(lines[int(row["line"]) - 1].startswith(row["id"] + ",") for row in items)
    assert "Recall (y = 1)" in text
    assert " 1 rows" not in text
    assert cli("evaluate", "t.pixlogit", "t.csv").code == 0
    assert len(rows_of(tmp_path / "t-on-t.items.csv")) == 900


def test_a_rare_class_gets_gains_and_lift(pages, page):
    page.goto(pages["t.report"])
    rows = [row.split("\t") for row in page.locator("#deciles tbody tr").all_inner_texts()]
    assert (len(rows), rows[-1][2]) == (10, "100%")
    assert np.mean([float(row[3]) for row in rows]) == pytest.approx(1, abs=0.05)
    assert float(rows[0][3]) > 4
    assert "It finds" in page.inner_text(".verdict p")


def test_nothing_is_out_of_sight_on_a_dark_phone(pages, page):
    page.set_viewport_size({"width": 360, "height": 700})
    page.emulate_media(color_scheme="dark")
    for address in pages.values():
        page.goto(address)
        hidden = "cell => cell.getBoundingClientRect().right > 360 || getComputedStyle(cell).display == 'none'"
        assert page.evaluate(f"[...document.querySelectorAll('td, th, small')].filter({hidden}).length") == 0
        assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(20, 23, 28)"


def test_a_print_keeps_every_figure_and_colour(cli, pages, page):
    if not shutil.which("pdftotext"):
        pytest.skip("Poppler is not on PATH")
    page.emulate_media(color_scheme="dark")
    for name in ("summary", "t.report"):
        page.goto(pages[name])
        figures = [cell.split("\n")[0] for cell in page.locator("td.number").all_text_contents() if " " not in cell]
        page.pdf(path="page.pdf", format="A4")
        printed = subprocess.run(["pdftotext", "page.pdf", "-"], capture_output=True, text=True, check=True).stdout
        assert len(figures) > 30
        assert set(figures) <= set(printed.split())
    subprocess.run(["pdftoppm", "-r", "50", "-png", "page.pdf", "sheet"], check=True)
    pixels = np.concatenate([np.asarray(Image.open(path)).reshape(-1, 3) for path in Path().glob("sheet*.png")])
    assert np.sum((pixels == [0xC2, 0x41, 0x0C]).all(axis=1)) > 50  # the bars
    assert np.median(pixels) == 255
