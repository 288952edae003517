"""A number for each row that depends on what the row means, not on how or where it was written.

The split follows from these numbers, and a model keeps them to know its training rows again. So the
hash is our own, which no library's next version can change.
"""

from collections.abc import Mapping
from hashlib import blake2b

import numpy as np
import polars as pl
from numpy.typing import NDArray

from pixlogit.support.hashing import mix
from pixlogit.tables.encode.category import loose_keys
from pixlogit.tables.read.column import Parsed
from pixlogit.tables.read.levels import Levels
from pixlogit.tables.read.spelling import level_keys, name_key
from pixlogit.tables.read.table import Table

Hashes = NDArray[np.uint64]

# No column has either name, since names are trimmed and never empty.
NO_SALT = ""
WHOLE_TABLE = " all rows"

_COMMON_REPEATS = 0.01
_NOISY_BITS = np.uint64(26)  # programs disagree on the last digits of a float


def cell_hashes(column: Parsed) -> Hashes:
    if isinstance(column, Levels):
        names = pl.Series([*column.names, ""], dtype=pl.String)
        folded = level_keys(names)
        keys = loose_keys(folded).zip_with(folded.is_unique(), names)  # `AA` and `aa` may be two levels
        digests = b"".join(blake2b(key.encode(), digest_size=8).digest() for key in keys)
        return np.frombuffer(digests, "<u8")[column.codes]
    bits = np.where(np.isnan(column), np.inf, column).view(np.uint64)
    return (bits + (np.uint64(1) << (_NOISY_BITS - np.uint64(1)))) >> _NOISY_BITS


def content_hashes(parsed: Mapping[str, Parsed]) -> Hashes:
    hashes = np.zeros(1, np.uint64)
    for name in sorted(parsed, key=lambda name: (name_key(name), name)):
        hashes = mix(hashes ^ cell_hashes(parsed[name]))
    return hashes


def _choose_salt(hashes: Hashes, table: Table) -> str:
    if np.count_nonzero(np.diff(np.sort(hashes)) == 0) <= _COMMON_REPEATS * len(hashes):
        return NO_SALT
    for name in sorted(table.names, key=name_key):
        if table.kind(name) == "identifier" and table.cells[name].n_unique() > 0.99 * len(table):
            return name
    return WHOLE_TABLE


def first_fingerprints(parsed: Mapping[str, Parsed]) -> Hashes:
    """What each row's fingerprint would be without a salt, were it the first of its kind."""
    return mix(content_hashes(parsed))


def fingerprints(table: Table, parsed: Mapping[str, Parsed], salt: str | None = None) -> tuple[Hashes, str]:
    """Identical rows are different cases, so their repeats are numbered.

    Where rows often repeat, a row's content does not tell whether it was trained on. Then a salt is mixed
    in: an ID column or, failing that, a digest of all rows, by which only the very same table is known again.
    Given no `salt`, this chooses one, and says which.
    """
    hashes = content_hashes(parsed)
    salt = _choose_salt(hashes, table) if salt is None else salt
    if salt != NO_SALT:
        by_column = salt != WHOLE_TABLE and table.match(salt)
        hashes = mix(hashes ^ (cell_hashes(table.column(salt).keys) if by_column else hashes.sum()))
    order = np.argsort(hashes)
    is_first = np.append(True, np.diff(hashes[order]) != 0)
    if table.tiebreak is not None and not is_first.all():
        order = np.lexsort((table.tiebreak, hashes))
    position = np.arange(len(hashes))
    repeat = np.empty_like(hashes)
    repeat[order] = position - np.maximum.accumulate(position * is_first)
    return mix(hashes + repeat), salt
