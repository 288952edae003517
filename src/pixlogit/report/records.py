"""Small tables of results as files for a spreadsheet, in which a user's text stays text."""

import csv
import io
from collections.abc import Iterable, Sequence
from typing import Any

from pixlogit.support.spreadsheet import as_text

Record = dict[str, Any]


def records_csv(records: Iterable[Record], header: Sequence[str] = ()) -> str:
    records = list(records)
    file = io.StringIO()
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(header or records[0])
    writer.writerows([as_text(cell) if isinstance(cell, str) else cell for cell in one.values()] for one in records)
    return file.getvalue()


def records_xlsx(sheets: dict[str, list[Record]]) -> bytes:
    from xlsxwriter import Workbook

    file = io.BytesIO()
    with Workbook(file, {"in_memory": True}) as book:
        bold = book.add_format({"bold": True})
        for name, records in sheets.items():
            if not records:
                continue
            sheet = book.add_worksheet(name)
            for line, cells in enumerate([records[0], *(one.values() for one in records)]):
                for place, cell in enumerate(cells):
                    write = sheet.write_string if isinstance(cell, str) else sheet.write
                    write(line, place, cell, None if line else bold)
            sheet.autofit()
    return file.getvalue()
