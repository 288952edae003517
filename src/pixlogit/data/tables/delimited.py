"""CSV and its relatives, cut into cells of text."""

import importlib.util
import re
from collections.abc import Iterator, Sequence
from itertools import islice, tee
from typing import Any

import numpy as np
import polars as pl
from bs4 import UnicodeDammit
from clevercsv import Detector

from pixlogit.data.tables.layout import HEAD_ROWS, Grid, filled, find_header, hits
from pixlogit.data.tables.limits import check_width
from pixlogit.data.tables.options import TableOptions
from pixlogit.data.tables.table import Dialect
from pixlogit.support.errors import PixlogitError, counted

_DELIMITERS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}
_ENCODINGS = {"utf-8", "cp1252", "utf-16le", "utf-16be", "utf-32le", "utf-32be"}
_MISREAD_UTF8 = re.compile("Ã[\xa1-\xbf]|â€[™œ“”]|^ï»¿")
_NO_DELIMITER = "\x1f"
_SNIFFED_CHARACTERS = 12_000
_CELLS_AT_ONCE = 500_000

Record = tuple[int, int, list[str]]  # its first line, its last line and its cells


def _own_csv_module() -> Any:
    """A second copy of Python's reader, so that cells of any length can be allowed without changing the host's."""
    spec: Any = importlib.util.find_spec("_csv")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    module.field_size_limit(2**31 - 1)
    return module


csv = _own_csv_module()


def _decode(data: bytes, encoding: str | None, origin: str) -> tuple[str, str]:
    """The text, and the encoding in which to hand it back."""
    if encoding is not None:
        try:
            return data.decode(encoding).removeprefix("\ufeff"), encoding
        except (UnicodeError, LookupError) as error:
            raise PixlogitError(f"{origin} is not in {encoding}: {error}. Name another with --encoding.") from None
    read = UnicodeDammit(data or b"\n", user_encodings=["utf-8", "cp1252"])
    text, found, marked = read.unicode_markup or "", read.original_encoding or "", read.detector.sniffed_encoding
    if marked not in (None, found) or (found == "cp1252" and _MISREAD_UTF8.search(text)):
        raise PixlogitError(_damage(data, marked or "utf-8", origin))
    if found not in _ENCODINGS or "\0" in text[:20]:
        raise PixlogitError(
            f"{origin} is not text in a known encoding, a workbook or Parquet. "
            "If it is text, name its encoding with --encoding."
        )
    return text, {None: found, "utf-8": "utf-8-sig"}.get(marked, found[:6])


def _damage(data: bytes, encoding: str, origin: str) -> str:
    line = data.decode(encoding, "replace").partition("\ufffd")[0].count("\n") + 1
    return (
        f"{origin} is in {encoding.upper()}, but line {line:,} has a byte that is not. "
        "Type that line again, or name the file's encoding with --encoding."
    )


def _sniff(text: str) -> str:
    declared = re.match(r'"?sep=(.)"?\s*?[\r\n]', text)  # Excel's way to name it
    if declared:
        return declared[1]
    sample = text[:_SNIFFED_CHARACTERS].replace("\0", "")
    sample = sample[: sample.rfind("\n") + 1 or None]
    dialect = Detector().detect(sample, delimiters=list(_DELIMITERS))
    return (dialect and dialect.delimiter) or ","


def _is_spaced(sample: str, delimiter: str) -> bool:
    """Whether spaces stand before opening quotes, as in `1, "a, b"`, where they would hide them."""
    mark = re.escape(delimiter)
    quoted_after_a_space = rf'^("[^"\n]*")?[^"\n]*{mark} +"[^"\n]+"\s*({mark}|$)'
    return delimiter == " " or bool(re.search(quoted_after_a_space, sample, re.MULTILINE))


def _lines(text: str) -> Iterator[str]:
    return (match[0] for match in re.finditer(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+", text))


def _records(text: str, delimiter: str, spaced: bool, origin: str) -> Iterator[Record]:
    lines, again = tee(_lines(text))
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=spaced)
    end = 0
    try:
        for cells in reader:
            written = list(islice(again, reader.line_num - end))
            # A stray quote within a line does no harm, but one that is left open swallows the next rows.
            if len(written) > 1:
                next(csv.reader(written, reader.dialect, strict=True))
            yield end + 1, reader.line_num, cells
            end = reader.line_num
    except csv.Error as error:
        raise PixlogitError(
            f"Line {end + 1} of {origin} seems to open a quote that is never closed ({error}). Close or remove it."
        ) from None


def _regular_body(text: str, skip: int, width: int, delimiter: str) -> pl.DataFrame | None:
    """The quick way, which holds only if every line is one row of the full width."""
    data = text.rstrip("\r\n").encode()
    try:
        body = pl.read_csv(
            data,
            has_header=False,
            separator=delimiter,
            skip_lines=skip,
            schema={str(place): pl.String for place in range(width)},
        )
    except pl.exceptions.PolarsError:
        return None
    # Polars fills a short line with blanks, so count the delimiters.
    marks = data.count(delimiter.encode()) - sum(line.count(delimiter) for line in islice(_lines(text), skip))
    if b'"' in data:
        marks -= sum(body.select(pl.all().str.count_matches(delimiter, literal=True).sum()).row(0))
    regular = body.height == data.count(b"\n") + 1 - skip and marks == body.height * (width - 1)
    return body if regular else None


def _are_shifted(grid: Grid, short: list[int], named: int) -> bool:
    """Whether the last cells of the short rows look more like the last column's than like their own column's."""
    shapes = grid.body[:, :named].select(pl.all().str.replace_all(r"\d", "9").str.replace_all(r"\pL+", "a"))
    full = [set(column.drop_nulls().unique()) for column in shapes.filter(pl.last().is_not_null())]
    votes = 0
    for row in shapes[short[:1000]].rows():
        place = max(place for place, shape in enumerate(row) if shape)
        votes += (row[place] in full[-1]) - (row[place] in full[place])
    return votes > len(short[:1000]) / 2


def _any_body(records: Iterator[Record], grid: Grid, delimiter: str) -> None:
    """Fill the grid row by row, and note the rows of another width."""
    width = len(grid.header)
    named = max(place for place, name in enumerate(grid.header, 1) if name.strip())
    schema = {str(place): pl.String for place in range(width)}
    blocks = [pl.DataFrame(schema=schema)]
    lines: list[int] = []
    short: list[int] = []
    spacers = set()
    writes_last_blanks = False
    while batch := list(islice(records, _CELLS_AT_ONCE // width + 1)):
        for first, _, cells in batch:
            if len(cells) != width:
                if not filled(cells):
                    spacers.add(len(lines))
                if len(cells) < named and filled(cells):
                    short.append(len(lines))
                if filled(cells[width:]) or (len(cells) < named and filled(cells)):
                    count = counted(len(cells), "cell")
                    grid.misfits[len(lines)] = f"line {first} has {count}, but the header has {named}"
                if filled(cells[width:]):  # the surplus stays in the last cell, so that nothing is lost
                    cells[width - 1 :] = [delimiter.join(cells[width - 1 :])]
                cells[:] = (cells + [""] * width)[:width]
            elif not cells[named - 1].strip() and filled(cells):
                writes_last_blanks = True
            lines.append(first)
        block = pl.DataFrame([cells for _, _, cells in batch], schema=schema, orient="row")
        blocks.append(block.select(pl.all().replace("", None)))
    grid.body, grid.lines = pl.concat(blocks, rechunk=True), np.array(lines, np.intp)
    grid.spacers = spacers
    # Some programs end each line at its last filled cell. A lone short line has more likely lost one.
    if len(short) > max(2, 0.05 * len(lines)) and not writes_last_blanks and not _are_shifted(grid, short, named):
        for row in short:
            del grid.misfits[row]


def read_delimited(data: bytes, origin: str, options: TableOptions, expect: Sequence[str]) -> tuple[Grid, Dialect]:
    text, encoding = _decode(data, options.encoding, origin)
    delimiter = options.delimiter or _sniff(text)
    start = text[:_SNIFFED_CHARACTERS]
    spaced = _is_spaced(start, delimiter)
    head = []
    for record in islice(_records(text, delimiter, spaced, origin), HEAD_ROWS):
        check_width(len(record[2]), origin)
        head.append(record)
    at = find_header([cells for _, _, cells in head], expect)
    if at is None:
        raise PixlogitError(f"{origin} is empty.")
    _, skip, header = head[at]
    # One column has no delimiter, so a comma in it belongs to the cell. R would have quoted its row names.
    alone = len(header) == 1 and hits(header, expect) and not re.search(r'\n"[^"]*"\S', start)
    between = _NO_DELIMITER if alone else delimiter
    below = [cells for _, _, cells in head[at + 1 :] if filled(cells)]
    one_more = below and all(len(cells) == len(header) + 1 for cells in below)
    if one_more and not alone and all(filled(cells[-1:]) for cells in below[:3]):
        header = ["", *header]  # R writes no name above its row names
    above = [first for first, _, cells in head[:at] if filled(cells)]
    body = None if spaced else _regular_body(text, skip, len(header), between)
    grid = Grid(header, pl.DataFrame(), np.empty(0, np.intp), at + 2 - text.lstrip('"').startswith("sep="), above)
    if body is None:
        _any_body(islice(_records(text, between, spaced, origin), at + 1, None), grid, between)
    else:
        grid.body, grid.lines = body, np.arange(body.height) + skip + 1
        grid.spacers = set()
    grid.notes.append(f"{_DELIMITERS.get(delimiter, repr(delimiter))} between cells")
    if encoding == "cp1252" and options.encoding is None:
        grid.notes.append("taken for Windows-1252; --encoding names another")
    elif encoding not in ("utf-8", "utf-8-sig"):
        grid.notes.append(f"encoding {encoding.replace('_', '-')}")
    return grid, Dialect(delimiter, encoding, "\r\n" if "\r\n" in start else "\n")
