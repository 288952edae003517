"""The largest tables that are accepted."""

import sys

from pixlogit.support.errors import PixlogitError

MAX_COLUMNS = 5_000
MAX_LEVELS = 100_000
_BASE_BYTES = 2_000_000_000
_BYTES_PER_BYTE = 8


def check_width(width: int, origin: str) -> None:
    if width > MAX_COLUMNS:
        raise PixlogitError(
            f"{origin} has {width:,} columns, and the limit is {MAX_COLUMNS:,}. "
            "Save a copy with the columns that you need."
        )


def check_memory(file_bytes: int, origin: str) -> None:
    """Where `ulimit -v` stops them, Polars aborts the process and OpenBLAS tries again for ever."""
    if sys.platform == "win32":
        return
    import resource

    limit = resource.getrlimit(resource.RLIMIT_AS)[0]
    needed = _BASE_BYTES + _BYTES_PER_BYTE * file_bytes
    if 0 <= limit < needed:
        raise PixlogitError(
            f"There is not enough memory for {origin}: it needs about {needed / 1e9:.1f} GB of address space, "
            f"and this process may have {limit / 1e9:.1f}. Raise that limit (ulimit -v)."
        )


def check_levels(count: int, column: str) -> None:
    if count > MAX_LEVELS:
        raise PixlogitError(
            f"The column '{column}' has {count:,} different values, and the limit for a category is "
            f"{MAX_LEVELS:,}. Leave it out with --ignore, or merge its rare values."
        )
