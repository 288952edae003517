"""Lays out plain text."""

import io
import re
import textwrap
from collections.abc import Sequence

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

_WIDTH = 100


def printable_text(text: str) -> str:
    """A user's text may hold a terminal's control codes."""
    return "".join(character if character.isprintable() else "\ufffd" for character in text)


def columns(rows: Sequence[Sequence[str]], left: int = 1, gap: int = 3) -> list[str]:
    """The first `left` columns are aligned left, and the others right. No cell is cut, wrapped or read as markup."""
    layout = (Column(justify="left" if index < left else "right", no_wrap=True) for index in range(len(rows[0])))
    table = Table.grid(*layout, padding=(0, gap))
    for row in rows:
        table.add_row(*(Text(printable_text(cell)) for cell in row))
    file = io.StringIO()
    Console(file=file, width=100_000, color_system=None, force_jupyter=False, legacy_windows=False).print(table)
    return [line.rstrip() for line in file.getvalue().splitlines()]


def wrapped(text: str, first: str = "", rest: str = "  ") -> str:
    return textwrap.fill(
        printable_text(re.sub(r"[^\S ]+", " ", text)),
        _WIDTH,
        initial_indent=first,
        subsequent_indent=rest,
        break_long_words=False,
        break_on_hyphens=False,
    )
