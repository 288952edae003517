"""Keeps a user's text as text when a spreadsheet opens a CSV that we wrote."""

import re

# Both patterns are valid in Python and in Polars.
FORMULA = r"^\s*[=+\-@]"
HARMLESS = r"^\s*([=@]|[+\-]+|[+\-]\s*[$€£]?\s*[0-9.,][0-9.,'\s]*([eE][+\-]?[0-9]+)?\s*[%$€£]?)\s*$"


def as_text(cell: str) -> str:
    """Put an apostrophe before a cell that would run as a formula. Signed numbers stay as they are."""
    return f"'{cell}" if re.match(FORMULA, cell) and not re.match(HARMLESS, cell) else cell


def from_text(cell: str) -> str:
    """Undoes `as_text`."""
    return cell[1:] if cell[:1] == "'" and as_text(cell[1:]) == cell else cell
