"""How a model reads a table, in a line for each way of reading a column."""

from collections.abc import Sequence

from pixlogit.tables.encode.amount import Amount
from pixlogit.tables.encode.calendar import Calendar
from pixlogit.tables.encode.category import Category
from pixlogit.tables.encode.interaction import Interaction
from pixlogit.tables.encode.text import Text

_TITLES = {
    "number": "Numbers",
    "curve": "Curves",
    "category": "Categories (levels)",
    "pair": "Pairs",
    "text": "Texts (words)",
    "date": "Dates",
    "calendar": "The calendar",
    "time": "Times",
    "presence": "Only whether filled in",
    "blank": "Blanks",
    "left out": "Left out",
}


def describe_columns(
    columns: Sequence[Amount | Category | Calendar],
    pairs: list[Interaction],
    texts: list[Text],
    left_out: dict[str, str],
) -> list[str]:
    lines: dict[str, list[str]] = {key: [] for key in _TITLES}
    for column in columns:
        if isinstance(column, Calendar):
            lines["calendar"] += [f"{column.name} ({' and '.join(column.cycles)})"] if column.cycles else []
            continue
        if column.kind == "presence":
            lines["presence"].append(column.name)
            continue
        share = column.blank_share
        amount = f"{share:.1%}" if share >= 0.001 else "under 0.1%"
        if isinstance(column, Category):
            lines["category"].append(f"{column.name} ({column.width - bool(share):,})")
            filled = "a level of its own"
        else:
            lines["curve" if column.knots else column.kind].append(column.name)
            filled = f"filled with {column.fill}"
        if share:
            lines["blank"].append(f"{column.name} ({amount}, {filled})")
    lines["pair"] = [pair.name for pair in pairs]
    lines["text"] = [f"{text.name} ({text.width:,})" for text in texts if text.words]
    silent = {text.name: "its words do not help" for text in texts if not text.words}
    lines["left out"] = [f"{name} ({why})" for name, why in (left_out | silent).items()]
    return [
        f"{title}: {', '.join(names)}" for title, names in zip(_TITLES.values(), lines.values(), strict=True) if names
    ]
