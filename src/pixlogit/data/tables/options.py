"""What a user can say about a file that could be read in more than one way."""

import codecs
from collections.abc import Callable
from dataclasses import dataclass, fields
from inspect import signature
from typing import Any

from pixlogit.support.errors import PixlogitError, refuse_unknown

_NAMED = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";", "point": "."}


@dataclass(frozen=True)
class TableOptions:
    sheet: str | None = None
    encoding: str | None = None
    delimiter: str | None = None
    decimal: str | None = None
    date_order: str | None = None
    photo_folder: str | None = None  # where the paths of a list of photos start

    @classmethod
    def from_keywords(cls, function: Callable[..., Any], keywords: dict[str, Any]) -> "TableOptions":
        """From those that a function's own parameters have left over."""
        own = [name for name, one in signature(function).parameters.items() if one.kind is not one.VAR_KEYWORD]
        refuse_unknown(function.__name__, keywords, [*own, *(one.name for one in fields(cls))])
        return cls(**keywords)

    def __post_init__(self) -> None:
        for name in ("delimiter", "decimal"):
            given = getattr(self, name)
            object.__setattr__(self, name, _NAMED.get(given, given))
        mark = self.delimiter
        if mark is not None and (len(mark) != 1 or not mark.isascii() or mark in '"\r\n'):
            raise PixlogitError(f"--delimiter is '{mark}'. Give one character, such as ';', or the word tab.")
        if self.decimal not in (None, ".", ","):
            raise PixlogitError(f"--decimal is '{self.decimal}'. Choose point or comma.")
        if self.date_order not in (None, "dmy", "mdy"):
            raise PixlogitError(f"--date-order is '{self.date_order}'. Choose dmy or mdy.")
        if self.encoding is not None:
            try:
                codecs.lookup(self.encoding)
            except LookupError:
                raise PixlogitError(
                    f"--encoding is '{self.encoding}', which is unknown. Try utf-8, utf-16 or cp1252."
                ) from None
