"""A file as people really save it means what the clean one does, or is refused by name."""

import csv
from datetime import date

import openpyxl
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tables.table_samples import as_csv, customers, examine, meaning, respell, save, workbook

import pixlogit
from pixlogit import PixlogitError
from pixlogit.core.options import TableOptions
from pixlogit.tables.read.sources import read_table

ROWS = customers(120)
CLEAN = as_csv(ROWS)
GERMAN = respell(ROWS, float, lambda x: f"{x:,.2f}".translate(str.maketrans(",.", ".,")))
TITLE = [["Churn", "", "", "", "", ""], ["Exported:", "1 May"], []]


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return meaning(save(tmp_path_factory.mktemp("clean") / "clean.csv", ROWS))


MESSY = {
    "tabs": as_csv(ROWS, "\t"),
    "bars": as_csv(ROWS, "|"),
    "Windows line ends": as_csv(ROWS, newline="\r\n"),
    "old Mac line ends": as_csv(ROWS, newline="\r"),
    "all quoted": as_csv(ROWS, quoting=csv.QUOTE_ALL),
    "decimal commas": as_csv(GERMAN, ";"),
    "quoted decimal commas": as_csv(GERMAN),
    "declared delimiter": "sep=;\n" + as_csv(GERMAN, ";"),
    "currency": as_csv(respell(ROWS, float, "${:,.2f}".format)),
    "thin spaces": as_csv(respell(ROWS, float, lambda x: f"{x:,}".replace(",", "\u202f"))),
    "whole numbers with a point": as_csv(respell(ROWS, int, float)),
    "units": as_csv(respell(ROWS, int, "{} years".format)),
    "day first": as_csv(respell(ROWS, date, "{:%d/%m/%Y}".format)),
    "month first": as_csv(respell(ROWS, date, "{:%m/%d/%y}".format)),
    "named months": as_csv(respell(ROWS, date, "{:%d %b %Y}".format)),
    "title": as_csv(TITLE + ROWS),
    "title and semicolons": as_csv(TITLE + GERMAN, ";"),
    "empty rows": as_csv([*ROWS[:9], [], [""] * 6, [" "], *ROWS[9:], [""] * 6, [], []]),
    "header again": as_csv([*ROWS[:50], ROWS[0], *ROWS[50:]]),
    "total and source": as_csv([*ROWS, ["Total", "", 1e6, "", "", ""], ["Source: our own files"]]),
    "row of units": as_csv([ROWS[0], ["-", "years", "EUR", "", "-", "-"], *ROWS[1:]]),
    "a survey's three headers": as_csv(
        [
            ROWS[0],
            [f"What is your {name}?" for name in ROWS[0]],
            [f'{{"ImportId":"Q{n}"}}' for n in range(6)],
            *ROWS[1:],
        ]
    ),
    "questions and units": as_csv(
        [
            ROWS[0],
            ["Who?", "Age, 18 to 80", "Pay", "Town", "Since", "Left?"],
            ["", "years", "EUR", "", "", ""],
            *ROWS[1:],
        ]
    ),
    "margins": as_csv([["", *row, ""] for row in ROWS]),
    "trailing delimiter": as_csv([ROWS[0], *([*row, ""] for row in ROWS[1:])]),
    "row names from R": as_csv([ROWS[0], *([n, *row] for n, row in enumerate(ROWS[1:], 1))]),
    "stray spaces": as_csv([[f" {'' if cell is None else cell} " for cell in row] for row in ROWS]),
    "space before quotes": CLEAN.replace(',"', ', "'),
    "mixed case": CLEAN.replace("yes", "YES", 9).replace("Zürich", "zu\u0308rich", 5),
    **{f"blank as {b!r}": as_csv(respell(ROWS, type(None), lambda _, b=b: b)) for b in ("NA", "?", " ", "-")},
}


@pytest.mark.slow
@pytest.mark.parametrize("way", MESSY)
def test_messy_text_means_the_same(way, clean, tmp_path):
    more_headers = {"row of units": 1, "a survey's three headers": 2, "questions and units": 2}.get(way, 0)
    names = [f"row {number + more_headers}" for number in range(1, len(clean["names"]) + 1)]
    assert meaning(save(tmp_path / "messy.csv", MESSY[way])) == clean | {"names": names}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_encodings(encoding, clean, tmp_path):
    assert meaning(save(tmp_path / "messy.csv", GERMAN, encoding, delimiter=";")) == clean


@pytest.mark.parametrize(
    ("encoding", "level"), [("utf-8", "✅"), ("utf-8", "ÄÖÜ"), ("cp1252", "Señor"), ("cp1252", "½")]
)
def test_odd_letters_do_not_mislead(encoding, level, tmp_path):
    path = save(tmp_path / "a.csv", "r,y\n" + f"{level},1\n" * 50, encoding)
    assert read_table(path).levels("r").names == [level]


def test_another_code_page_is_named_by_an_option(tmp_path):
    path = save(tmp_path / "a.csv", "город,отток\nМосква,да\nОмск,нет\n", "cp1251")
    with pytest.raises(PixlogitError, match="--encoding"):
        examine(path, "отток")
    assert examine(path, "отток", TableOptions(encoding="cp1251"))[0].classes == ["да", "нет"]


def test_frames_and_typed_files(clean, tmp_path):
    frame = pl.DataFrame(ROWS[1:], ROWS[0], orient="row")
    frame.write_parquet(tmp_path / "a.parquet")
    pandas = pd.DataFrame(ROWS[1:], columns=ROWS[0])
    typed = pandas.convert_dtypes().astype({"city": "category", "joined": "datetime64[s]"})
    offset = [["Churn"], [], *([None, *row] for row in respell(ROWS, type(None), lambda _: "N/A"))]
    book = workbook(tmp_path / "a.xlsx", About=[["Made by", "us"], ["on", "Monday"]], Data=offset)
    for source in (frame, frame.lazy(), tmp_path / "a.parquet", pandas, typed, book):
        assert meaning(source) == clean


def test_a_workbook_keeps_small_numbers_beside_words(tmp_path):
    book = workbook(tmp_path / "a.xlsx", Data=[["x", "y"], [1.5e-12, 1], [2, 0], ["pending", 1], [1.234, 0]])
    assert read_table(book).column("x").amounts("number").values[[0, 1, 3]].tolist() == [1.5e-12, 2, 1.234]


def test_text_in_a_workbook_can_be_ambiguous_too(tmp_path):
    with pytest.raises(PixlogitError, match="--decimal"):
        read_table(workbook(tmp_path / "a.xlsx", Data=[["x", "y"], [950, 1], ["1.234", 0]])).amounts("x")


def test_two_sheets_that_fit_need_a_choice(clean, tmp_path):
    book = workbook(tmp_path / "a.xlsx", Old=customers(30, seed=1), New=ROWS)
    with pytest.raises(PixlogitError, match=r"'Old', 'New'.*--sheet"):
        meaning(book)
    assert meaning(book, options=TableOptions(sheet="new")) == clean


def test_every_line_is_accounted_for(tmp_path):
    rows = [*TITLE, *ROWS[:4], [], ROWS[4][:3], [*ROWS[5], "more"], [*ROWS[6][:5], ""], *ROWS[7:]]
    dataset, _ = examine(save(tmp_path / "a.csv", rows))
    assert len(dataset.labels) == 120
    assert dataset.notes[1] == "Skipped lines 1, 2 (above the header); line 8 (empty)."
    assert dataset.unlabelled == {
        3: "line 9 has 3 cells, but the header has 6",
        4: "line 10 has 7 cells, but the header has 6",
        5: "its 'churn' is blank",
    }
    assert (dataset.labels[3:6] == -1).all()


def test_a_long_cell_is_read_and_the_csv_module_is_left_alone(tmp_path):
    path = save(tmp_path / "a.csv", [["note", "y"], ["a, b\n" * 40_000, 1], ["short", 0]])
    assert read_table(path).cells["note"].str.len_chars().to_list() == [200_000, 5]
    assert csv.field_size_limit() == 131_072


def test_spreadsheet_errors_are_blanks(clean, tmp_path):
    rows = respell(ROWS, type(None), lambda _: "#SPILL!")
    book = openpyxl.load_workbook(workbook(tmp_path / "a.xlsx", Data=rows))
    book.active["C9"].data_type = "e"
    assert book.active["C9"].value == "#SPILL!"
    book.save(tmp_path / "a.xlsx")
    assert meaning(tmp_path / "a.xlsx") == meaning(save(tmp_path / "a.csv", rows)) == clean


def test_a_merged_cell_holds_for_each_cell_that_it_covers(tmp_path):
    rows = [["Our sites"], ["site", "scores", None, "y"], [None, "a", "b"], ["north", 1, 2, 0], [None, 3, None, 1]]
    rows += [["south", 5, 6, 1], [None, None, 7, 0], [None, 8, 9, 0], ["Source: our own files"]]
    book = openpyxl.load_workbook(workbook(tmp_path / "a.xlsx", Data=rows))
    for cells in ("A1:D1", "A2:A3", "B2:C2", "D2:D3", "A4:A5", "B5:C5", "A6:A8", "B6:B7", "A9:D9"):
        book.active.merge_cells(cells)
    book.save(tmp_path / "a.xlsx")
    for expect in (["y"], ["a", "b", "site"]):
        assert read_table(tmp_path / "a.xlsx", expect=expect).cells.to_dict(as_series=False) == {
            "site": ["north", "north", "south", "south", "south"],
            "a": [1, 3, 5, 5, 8],
            "b": [2, 3, 6, 7, 9],
            "y": [0, 1, 1, 0, 0],
        }


@pytest.mark.parametrize("second", [["Do you like it?", "Would you come again?"], ["Response", "Response"]])
def test_a_second_header_above_words_alone_is_no_class(tmp_path, second):
    rows = [["Q1", "churn"], second, *[["a lot", "yes"], ["no", "no"], ["no", "yes"]] * 12]
    assert examine(save(tmp_path / "a.csv", rows))[0].classes == ["no", "yes"]


def test_rows_that_fill_different_columns(tmp_path):
    people = [[*row, "", ""] for row in ROWS[1:]]
    visits = [[row[0], "", "", "", "", "", "visit", 60 + n % 9] for n, row in enumerate(ROWS[1:])]
    path = save(tmp_path / "a.csv", [[*ROWS[0], "form", "pulse"], *visits[:9], *people, *visits[9:]])
    expected = pixlogit.summary(save(tmp_path / "b.csv", ROWS), "churn")
    assert pixlogit.summary(path, "churn", ignore="id").terms == expected.terms


def test_lines_that_end_at_their_last_filled_cell(tmp_path):
    rows = [[row[5], *row[:2], *row[3:5], row[2]] for row in ROWS]
    short = save(tmp_path / "a.csv", [row if row[-1] else row[:-1] for row in rows])
    assert meaning(short) == meaning(save(tmp_path / "b.csv", rows))


@pytest.mark.parametrize(
    ("row", "at"), [(["k", "<0.2"], 0), (["k", "12 kg"], 0), (["k", "pending"], 0), (["Average", "7"], 30)]
)
def test_an_unusual_first_or_last_row_is_still_data(tmp_path, row, at):
    rows = [[["good", "poor"][n % 2], n] for n in range(30)]
    rows.insert(at, row)
    assert len(read_table(save(tmp_path / "a.csv", [["grade", "x"], *rows]))) == 31


def test_lines_that_lost_a_cell_before_their_last_are_not_shifted(tmp_path):
    rows = [[n + 0.5, n % 7, "ok"][n % 10 == 0 :] for n in range(50)]
    assert len(read_table(save(tmp_path / "a.csv", [["x", "z", "state"], *rows])).broken) == 5


@pytest.mark.parametrize("second", [["", "Red", "Response"], ["1/min", "", ""]])
def test_a_second_header_that_looks_a_little_like_data(tmp_path, second):
    rows = [[n, "Red" * (n % 2), n % 3] for n in range(30)]
    assert len(read_table(save(tmp_path / "a.csv", [["pulse", "colour", "y"], second, *rows]))) == 30


def test_a_merged_note_beside_the_header_takes_no_row(tmp_path):
    book = openpyxl.load_workbook(workbook(tmp_path / "a.xlsx", data=ROWS))
    book.active["H1"] = "Checked in May"
    book.active.merge_cells("H1:H3")
    book.save(tmp_path / "a.xlsx")
    table = read_table(tmp_path / "a.xlsx", expect=["churn"])
    assert (table.cells.columns[:6], len(table)) == (ROWS[0], len(ROWS) - 1)


def test_the_header_is_found_without_a_hint(tmp_path):
    assert read_table(save(tmp_path / "a.csv", TITLE + ROWS)).names == ROWS[0]


def test_ambiguous_cells_name_their_option(tmp_path):
    numbers = save(tmp_path / "n.csv", "x;y\n950;a\n1.234;b\n")
    with pytest.raises(PixlogitError, match=r"Row 2 .*'1\.234'.*--decimal"):
        read_table(numbers).amounts("x")
    assert read_table(numbers, TableOptions(decimal="comma")).amounts("x").values.tolist() == [950, 1234]
    assert read_table(numbers, TableOptions(decimal=".")).amounts("x").values.tolist() == [950, 1.234]
    dates = save(tmp_path / "d.csv", "x,y\n01/01/1970,a\n01/02/1970,b\n")
    with pytest.raises(PixlogitError, match=r"Row 2 .*'01/02/1970'.*--date-order"):
        read_table(dates).amounts("x")
    assert read_table(dates, TableOptions(date_order="dmy")).amounts("x").values.tolist() == [0, 31]
    assert read_table(dates, TableOptions(date_order="mdy")).amounts("x").values.tolist() == [0, 1]


def test_another_column_settles_the_decimal_mark(tmp_path):
    assert read_table(save(tmp_path / "a.csv", "x;y\n950;0,5\n1.234;2\n")).amounts("x").values[1] == 1234


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (b"a,churn\n", "no rows"),
        (b"1,2,3\n4,5,6\n", "add a first row"),
        (b"a:churn\n1:yes\n", "--delimiter"),
        (b"a,churm\n1,yes\n", "Did you mean 'churm'"),
        (b'a,churn\n1,no\n"2,yes\n3,no\n"4",yes\n', "Line 3 .* quote"),
        (b'a,churn\n1,no\n"2,yes\n3,no\n', "Line 3 .* quote"),
        (b"a,churn\n1,5,no\n2,5,yes\n3,no\n4,5,no\n", "do not fit its header"),
        ("\ufeffa,churn\nZürich,no\n".encode() + b"caf\xe9,yes\n", "UTF-8, but line 3"),
        ("a,churn\nZürich,no\n".encode() + b"caf\xe9,yes\n", "UTF-8, but line 3"),
        (b"a,churn\n13/01/2024,no\n01/13/2024,no\n01/02/2024,yes\n", "both '13/01/2024' and '01/13/2024'"),
        (b"PK\x03\x04 [Content_Types].xml cut short", "workbook"),
        (b"PAR1\x15 cut short", "Parquet"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\x81\x8d\0", "not text"),
        (b",".join([b"c"] * 5001) + b"\n", "5,001 columns"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals(content, message, tmp_path):
    (tmp_path / "a.csv").write_bytes(content)
    with pytest.raises(PixlogitError, match=message):
        examine(tmp_path / "a.csv")


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(st.lists(st.lists(st.text('a1 ,;"\n\té', max_size=5), min_size=2, max_size=2), min_size=1, max_size=3))
def test_cells_come_through_as_written(tmp_path_factory, cells):
    rows = [[str(n), *row] for n, row in enumerate(cells)]
    path = save(tmp_path_factory.getbasetemp() / "any.csv", [["n", "p", "q"], *rows])
    assert read_table(path, expect=["n"]).cells.fill_null("").rows() == list(map(tuple, rows))


@pytest.mark.slow
@settings(max_examples=80, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from([*b'a1,,;;"\n\n\r\t .-\0\xe9\xff']), max_size=40))
def test_any_bytes_are_read_or_refused(tmp_path_factory, content):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_bytes(b"x,churn\n1,no\n2,yes\n" + bytes(content))
    try:
        dataset, examples = examine(path)
    except PixlogitError:
        return
    assert len(set(examples.fingerprints)) == len(dataset.labels) >= 2
