"""From a cell's text to its value, in SQL. It follows the reader as far as a database can, and guesses nothing."""

from collections import defaultdict
from collections.abc import Iterable

from pixlogit.core.yes_no import SPELLINGS
from pixlogit.tables.encode.amount import Amount
from pixlogit.tables.encode.calendar import Calendar
from pixlogit.tables.encode.category import Category
from pixlogit.tables.encode.encoder import read_as
from pixlogit.tables.export.sql import DIGITS, Dialect, case
from pixlogit.tables.read.missing import MISSING_AMONG_AMOUNTS

UNREADABLE = "1e300"  # as a value. No number that the reader accepts is as large
_IN_A_TIME = "':.0123456789'"


def _among(sql: Dialect, text: str, words: Iterable[str]) -> str:
    return f"{text} IN ({', '.join(map(sql.text, words))})"


def level(sql: Dialect, column: Category, text: str) -> str:
    """Its place among the levels. Not every database can lower the case of other letters than A to Z."""
    by_case = column.has_cased_levels
    by_place: dict[int, set[str]] = defaultdict(set)
    for spelling, place in column.spellings().items():
        lowered = spelling.encode().lower().decode(), spelling.lower()
        by_place[place].update([spelling] if by_case else lowered)
    compared = text if by_case else f"LOWER({text})"
    branches = [(_among(sql, compared, sorted(words)), str(place)) for place, words in sorted(by_place.items())]
    return case(branches, str(column.place_of_others))


def amount(sql: Dialect, column: Amount | Calendar, text: str) -> str:
    """A number, seconds, or days since 1970. NULL is a blank."""
    branches = [(_among(sql, f"LOWER({text})", MISSING_AMONG_AMOUNTS), "NULL")]
    if read_as(column) == "date":
        branches += _dates(sql, text, column.notation.local_time)
    else:
        branches.append((_is_number(sql, text), sql.as_number(text)))
    if read_as(column) == "time":
        branches += _times(sql, text, column.notation.convention == "m:s")
    if column.notation.yes_no:
        for answer in (True, False):
            words = [word for word, meaning in SPELLINGS.items() if meaning is answer]
            branches.append((_among(sql, f"LOWER({text})", words), str(int(answer))))
    if column.has_strays:  # a word is a blank, as in training; digits in some notation are not
        digits = " OR ".join(f"{text} LIKE '%{digit}%'" for digit in range(10))
        branches.append((f"NOT ({digits} OR {text} LIKE '%-%')", "NULL"))
    return case(branches, UNREADABLE)


def _is_number(sql: Dialect, text: str) -> str:
    """As programs write one. SQLite and MySQL would take any other text for 0."""
    unsigned = case([(f"SUBSTRING({text}, 1, 1) IN ('-', '+')", f"SUBSTRING({text}, 2)")], text)
    middle = sql.without(DIGITS, f"LOWER({unsigned})")
    exponent = sql.without("'.0123456789'", f"LOWER({unsigned})", "L")
    has_exponent = f"{sql.without(DIGITS, exponent, 'R')} IN ('e', 'e-', 'e+') AND LOWER({unsigned}) NOT LIKE 'e%'"
    ends_in_a_digit = f"{sql.without(DIGITS, text, 'R')} <> {text}"
    return f"{ends_in_a_digit} AND ({middle} IN ('', '.') OR ({has_exponent} AND {text} NOT LIKE '%.%.%'))"


def _piece(sql: Dialect, text: str, start: int | str, length: int) -> str:
    return sql.as_number(f"SUBSTRING({text}, {start}, {length})")


def _times(sql: Dialect, text: str, minutes_first: bool) -> list[tuple[str, str]]:
    rest = sql.without(DIGITS, text, "L")
    first = sql.as_number(f"SUBSTRING({text}, 1, LENGTH({text}) - LENGTH({rest}))")
    two_parts = f"(60 * {first} + {_piece(sql, rest, 2, 2)})"
    is_plain = f"{rest} <> {text} AND {sql.without(_IN_A_TIME, text)} = ''"
    return [
        (f"{is_plain} AND {rest} LIKE ':__'", f"{two_parts} * {1 if minutes_first else 60}"),
        (f"{is_plain} AND {rest} LIKE ':__:__%'", f"{two_parts} * 60 + {_piece(sql, rest, 5, 9)}"),
    ]


def _dates(sql: Dialect, text: str, local_time: bool) -> list[tuple[str, str]]:
    """YYYY-MM-DD, perhaps with a time and an offset. The year is counted from March, so that the leap day ends it."""
    month = _piece(sql, text, 6, 2)
    year = f"({_piece(sql, text, 1, 4)} - CASE WHEN {month} < 3 THEN 1 ELSE 0 END)"
    from_march = f"({month} + CASE WHEN {month} < 3 THEN 9 ELSE -3 END)"
    first_day = (
        f"365 * {year} + FLOOR({year} / 4) - FLOOR({year} / 100) + FLOOR({year} / 400)"
        f" + FLOOR((153 * {from_march} + 2) / 5) - 719468"
    )
    zone = sql.without(_IN_A_TIME, f"SUBSTRING({text}, 17)", "L")
    minutes_ahead = case([(f"LENGTH({zone}) > 3", _piece(sql, zone, f"LENGTH({zone}) - 1", 2))], "0")
    ahead = f"({_piece(sql, zone, 2, 2)} * 60 + {minutes_ahead})"
    signs = [] if local_time else [(f"{zone} LIKE '+__%'", ahead), (f"{zone} LIKE '-__%'", f"-{ahead}")]
    is_known_zone = f"{zone} IN ('', 'Z', ' UTC') OR {zone} LIKE '+__%' OR {zone} LIKE '-__%'"
    if local_time:
        is_known_zone += f" OR {zone} LIKE ' %T'"  # such as CET
    minutes = f"{_piece(sql, text, 12, 2)} * 60 + {_piece(sql, text, 15, 2)} - {case(signs, '0')}"
    seconds = case([(f"SUBSTRING({text}, 17, 1) = ':'", _piece(sql, text, 18, 2))], "0")
    day = f"{_piece(sql, text, 9, 2)} - 1"
    since_the_first = [
        (f"{text} LIKE '____-__'", "0"),
        (f"{text} LIKE '____-__-__'", day),
        (f"{text} LIKE '____-__-_____:__%' AND ({is_known_zone})", f"{day} + ({minutes}) / 1440 + {seconds} / 86400e0"),
    ]
    others = sql.without("'0123456789-'", f"SUBSTRING({text}, 1, 10)")
    is_iso = f"{text} LIKE '____-__%' AND {others} = ''"
    return [(is_iso, f"{first_day} + {case(since_the_first, UNREADABLE)}")]
