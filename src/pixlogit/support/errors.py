"""The errors that a user can act on."""

import re
import shlex
from collections.abc import Iterable
from importlib import import_module
from types import ModuleType

# Before the host, where a password may hold any sign; and as cameras take it, in a path or a query.
# Windows turns the slashes of an address that was taken for a path.
_LOGIN = re.compile(r"(?i)(rtsps?:[/\\]+)[^\n]*@|(?<=://)[^\s/:@]*:[^\s/]*@")
_SECRET = re.compile(r"(?i)((?:pass\w*|pwd|token|secret|auth)=)[^&\s]*")


def without_passwords(text: str) -> str:
    """Of any addresses in it."""
    text = _LOGIN.sub(r"\1", text) if "@" in text else text
    return _SECRET.sub(r"\1***", text) if re.search(r"(?i)rtsps?:[/\\]", text) else text


class PixlogitError(ValueError):
    """Bad input. The message gives the fault, the actual values and the next step."""

    def __str__(self) -> str:
        return without_passwords(super().__str__())


class Unreadable(PixlogitError):
    """One item cannot be used. The message is the reason."""


class TooFewCases(PixlogitError):
    """Of a class, to learn it and check it."""


class NotInData(PixlogitError):
    """An option names a column or a pattern that the data does not have."""

    def __init__(self, message: str, option: str = "") -> None:
        super().__init__(message)
        self.option = option


def some_of(names: Iterable[object], most: int = 5) -> str:
    """List a few names for a message: `'a', 'b' and 7 more`."""
    quoted = [f"'{name}'" for name in names]
    return ", ".join(quoted[:most]) + and_more(len(quoted) - most)


def and_more(unlisted: int) -> str:
    """The end of a list that may have been cut short."""
    return f" and {unlisted:,} more" if unlisted > 0 else ""


def counted(count: int, noun: str) -> str:
    """`1 row`, `1,200 rows`."""
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def typed(name: str) -> str:
    """A name as the value of an option, ready for a shell."""
    return shlex.quote(name) if "'" in name else f"'{name}'"


def import_extra(module: str, extra: str) -> ModuleType:
    try:
        return import_module(module)
    except ImportError as error:
        raise PixlogitError(install_advice(module, extra)) from error


def install_advice(module: str, extra: str) -> str:
    from importlib.metadata import requires  # which is slow to import

    requirements = (line.partition(";") for line in requires("pixlogit") or ())
    packages = " ".join(f'"{package}"' for package, _, marker in requirements if extra in marker)
    return (
        f"This needs {module.partition('.')[0]}, which comes with the '{extra}' extra. "
        f'In a clone of pixlogit, run: pip install ".[{extra}]"\nWithout a clone, run: pip install {packages}'
    )
