"""The pieces of a query, and how each database wants them written."""

from collections.abc import Sequence
from dataclasses import dataclass

from pixlogit.support.errors import PixlogitError

Columns = dict[str, str]  # expressions, by name
Step = tuple[str, Columns]  # its name, and what it computes from the step before
_IN_ORDER = "ORDER BY ROW_NUMBER() OVER ()"  # DuckDB turns a subquery into a join, which shuffles the rows
DIGITS = "'0123456789'"


def number(value: float) -> str:
    """With an exponent, so that no database takes it for a whole number."""
    text = repr(float(value))
    text = text if "e" in text else f"{text}e0"
    return f"({text})" if text.startswith("-") else text


def case(branches: Sequence[tuple[str, str]], otherwise: str, on: str = "") -> str:
    whens = "".join(f" WHEN {condition} THEN {value}" for condition, value in branches)
    return f"CASE{on and ' '}{on}{whens} ELSE {otherwise} END" if branches else otherwise


def total(terms: Sequence[str], gap: str = " ") -> str:
    """In brackets of a hundred, since databases limit the depth of an expression."""
    if len(terms) > 100:
        return total([f"({total(terms[start : start + 100], gap)})" for start in range(0, len(terms), 100)], gap)
    return f"{gap}+ ".join(terms) or "0"


def _listed(columns: Columns) -> str:
    return ",\n    ".join(f"{expression} AS {name}" for name, expression in columns.items())


@dataclass(frozen=True)
class Dialect:
    """SQL that SQLite, DuckDB and PostgreSQL all run."""

    def name(self, name: str) -> str:
        return '"' + name.replace('"', '""') + '"'

    def text(self, text: str) -> str:
        return "'" + text.replace("'", "''") + "'"

    def cell(self, column: str, is_date: bool) -> str:
        """As text, whatever type the database's loader gave it."""
        return f"CAST(items.{self.name(column)} AS VARCHAR(4000))"

    def iso_date(self, text: str) -> str:
        """PostgreSQL writes a date as its DateStyle says, which shows in how it writes a known one."""
        first = f"SUBSTRING({text}, {'1, 2'})"
        second = f"SUBSTRING({text}, {'4, 2'})"
        year = f"SUBSTRING({text}, {'7, 4'})"
        style = "CAST(CAST('2001-02-03' AS DATE) AS VARCHAR(10))"
        fits = f"{text} LIKE '__' || SUBSTRING({style}, 3, 1) || '__' || SUBSTRING({style}, 3, 1) || '____%'"
        branches = []
        for known, month, day in (("03_02_2001", second, first), ("02_03_2001", first, second)):
            rewritten = f"{year} || '-' || {month} || '-' || {day} || SUBSTRING({text}, 11)"
            branches.append((f"{style} LIKE '{known}' AND {fits}", rewritten))
        return case(branches, text)

    def as_number(self, text: str) -> str:
        return f"CAST({text} AS DOUBLE PRECISION)"

    def without(self, characters: str, text: str, side: str = "") -> str:
        """The text without those characters at its ends, or at the `L`eft or `R`ight one."""
        return f"{side}TRIM({text}, {characters})"

    def select(self, steps: Sequence[Step], outputs: Columns) -> str:
        """All of `items`, and the outputs, which are computed from the last step.

        Without the LIMIT, PostgreSQL would copy each step's expressions into every place that uses them.
        """
        source = ""
        for name, columns in steps:
            source = f"FROM (\n  SELECT {_listed(columns)}\n  {source} LIMIT 1) AS {name}"
        scalars = {name: f"(SELECT {expression}\n  {source})" for name, expression in outputs.items()}
        return f"SELECT items.*,\n    {_listed(scalars)}\nFROM items\n{_IN_ORDER}\n"


class _Sqlite(Dialect):
    def iso_date(self, text: str) -> str:
        return text


class _DuckDb(_Sqlite):
    def select(self, steps: Sequence[Step], outputs: Columns) -> str:
        """The user's row travels as one value, so that none of its names can meet ours."""
        source = "items"
        for name, columns in steps:
            row = "ROW_NUMBER() OVER () AS place, items AS pixlogit_row" if source == "items" else "place, pixlogit_row"
            source = f"(\n  SELECT {row}, {_listed(columns)}\n  FROM {source}) AS {name}"
        return f"SELECT UNNEST(pixlogit_row),\n    {_listed(outputs)}\nFROM {source}\nORDER BY place\n"


class _Postgres(_Sqlite):
    def cell(self, column: str, is_date: bool) -> str:
        """JSON has one way to write a date, whatever the DateStyle."""
        return f"TO_JSONB(items.{self.name(column)}) #>> '{{}}'" if is_date else super().cell(column, is_date)

    def select(self, steps: Sequence[Step], outputs: Columns) -> str:
        source = ""
        for name, columns in [*steps, ("answers", outputs)]:
            before = f"\n  FROM {source}" if source else ""
            source = f"(\n  SELECT {_listed(columns)}{before} OFFSET 0) AS {name}"
        return f"SELECT items.*, answers.*\nFROM items CROSS JOIN LATERAL {source}\n"


class _MySql(_Sqlite):
    """And MariaDB. It needs no particular sql_mode or character set."""

    def name(self, name: str) -> str:
        return "`" + name.replace("`", "``") + "`"

    def text(self, text: str) -> str:
        return super().text(text) if text.isascii() and "\\" not in text else f"_utf8mb4 X'{text.encode().hex()}'"

    def cell(self, column: str, is_date: bool) -> str:
        return f"CONVERT(items.{self.name(column)} USING utf8mb4)"

    def as_number(self, text: str) -> str:
        return f"({text} + 0e0)"

    def without(self, characters: str, text: str, side: str = "") -> str:
        run = f"[{characters[1:-1]}]+"
        pattern = {"L": f"^{run}", "R": f"{run}$", "": f"^{run}|{run}$"}[side]
        return f"REGEXP_REPLACE({text}, '{pattern}', '')"

    def select(self, steps: Sequence[Step], outputs: Columns) -> str:
        """MariaDB lets no derived table see the row around it, but a JSON table may."""
        source = "items"
        for name, columns in steps:
            kind = _MYSQL_TEXT if source == "items" else "DOUBLE"
            declared = ", ".join(f"{column} {kind} PATH '$[{place}]'" for place, column in enumerate(columns))
            values = ",\n    ".join(columns.values())
            source += f"\nCROSS JOIN JSON_TABLE(JSON_ARRAY(\n    {values}\n), '$' COLUMNS ({declared})) AS {name}"
        return f"SELECT items.*,\n    {_listed(outputs)}\nFROM {source}\n"


_MYSQL_TEXT = "TEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_bin"
_DIALECTS = {"sqlite": _Sqlite(), "duckdb": _DuckDb(), "postgres": _Postgres(), "mysql": _MySql()}


def dialect_named(name: str | None) -> Dialect:
    if name is not None and name not in _DIALECTS:
        raise PixlogitError(f"--dialect is '{name}'. Choose {', '.join(_DIALECTS)}. MariaDB takes mysql.")
    return Dialect() if name is None else _DIALECTS[name]
