"""CSV and its relatives, cut into cells of text."""

import codecs
import importlib.util
import re
from collections.abc import Iterator, Sequence
from itertools import islice, tee
from typing import Any

import chardet
import numpy as np
import polars as pl
from clevercsv import Detector

from pixlogit.core.options import TableOptions
from pixlogit.support.errors import PixlogitError, counted
from pixlogit.tables.read.layout import HEAD_ROWS, Grid, filled, find_header, hits
from pixlogit.tables.read.limits import check_width
from pixlogit.tables.read.table import Dialect

_DELIMITERS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}
_ENCODINGS = ("ascii", "utf-8", "cp1252", "utf-8-sig", "utf-16", "utf-32")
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
    detected = chardet.detect(data, include_encodings=_ENCODINGS, max_bytes=len(data) + 1)["encoding"]
    encoding = codecs.lookup(detected if detected not in (None, "ascii") else "utf-8").name
    is_marked = encoding not in ("utf-8", "cp1252")  # by a byte order mark
    unknown = (
        f"{origin} is not text in a known encoding, a workbook or Parquet. "
        "If it is text, name its encoding with --encoding."
    )
    try:
        text = data.decode(encoding)
    except UnicodeError:
        raise PixlogitError(_damage(data, encoding.removesuffix("-sig"), origin) if is_marked else unknown) from None
    if encoding == "cp1252" and _MISREAD_UTF8.search(text):
        raise PixlogitError(_damage(data, "utf-8", origin))
    if "\0" in text[:20]:
        raise PixlogitError(unknown)
    return text, encoding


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
                row = len(lines)
                if not filled(cells):
                    spacers.add(row)
                elif len(cells) < named or filled(cells[width:]):
                    grid.misfits[row] = f"line {first} has {counted(len(cells), 'cell')}, but the header has {named}"
                    short += [row] if len(cells) < named else []
                cells[:] = _at_width(cells, width, delimiter)
            elif not cells[named - 1].strip() and filled(cells):
                writes_last_blanks = True
            lines.append(first)
        block = pl.DataFrame([cells for _, _, cells in batch], schema=schema, orient="row")
        blocks.append(block.select(pl.all().replace("", None)))
    grid.body = pl.concat(blocks, rechunk=True)
    grid.lines = np.array(lines, np.intp)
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
    index = find_header([cells for _, _, cells in head], expect)
    if index is None:
        raise PixlogitError(f"{origin} is empty.")
    _, skip, header = head[index]
    # One column has no delimiter, so a comma in it belongs to the cell. R would have quoted its row names.
    alone = len(header) == 1 and hits(header, expect) and not re.search(r'\n"[^"]*"\S', start)
    between = _NO_DELIMITER if alone else delimiter
    if not alone and _has_row_names(header, [cells for _, _, cells in head[index + 1 :] if filled(cells)]):
        header = ["", *header]
    above = [first for first, _, cells in head[:index] if filled(cells)]
    body = None if spaced else _regular_body(text, skip, len(header), between)
    grid = Grid(header, pl.DataFrame(), np.empty(0, np.intp), index + 2 - text.lstrip('"').startswith("sep="), above)
    if body is None:
        _any_body(islice(_records(text, between, spaced, origin), index + 1, None), grid, between)
    else:
        grid.body = body
        grid.lines = np.arange(body.height) + skip + 1
        grid.spacers = set()
    grid.notes += _notes(delimiter, encoding, is_guessed=options.encoding is None)
    return grid, Dialect(delimiter, encoding, "\r\n" if "\r\n" in start else "\n")


def _has_row_names(header: list[str], rows: list[list[str]]) -> bool:
    """R writes no name above them."""
    has_one_more = bool(rows) and all(len(cells) == len(header) + 1 for cells in rows)
    return has_one_more and all(filled(cells[-1:]) for cells in rows[:3])


def _notes(delimiter: str, encoding: str, is_guessed: bool) -> Iterator[str]:
    yield f"{_DELIMITERS.get(delimiter, repr(delimiter))} between cells"
    if encoding == "cp1252" and is_guessed:
        yield "taken for Windows-1252; --encoding names another"
    elif encoding not in ("utf-8", "utf-8-sig"):
        yield f"encoding {encoding.replace('_', '-')}"


def _at_width(cells: list[str], width: int, delimiter: str) -> list[str]:
    """A surplus stays in the last cell, so that nothing is lost."""
    if filled(cells[width:]):
        return [*cells[: width - 1], delimiter.join(cells[width - 1 :])]
    return (cells + [""] * width)[:width]
