"""The rows of a table, parsed once."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from pixlogit.core.items import LoadedItems, PerturbedItems
from pixlogit.support.arrays import Floats, Indices
from pixlogit.support.errors import PixlogitError
from pixlogit.support.parallel import map_threads
from pixlogit.tables.encode.category import presence
from pixlogit.tables.encode.fingerprints import fingerprints
from pixlogit.tables.read.column import Column, Parsed, is_blank
from pixlogit.tables.read.kinds import USED
from pixlogit.tables.read.levels import Levels
from pixlogit.tables.read.outliers import find_outliers
from pixlogit.tables.read.table import UNREADABLE_ADVICE, Table, unreadable

_NOISE = 0.1  # in standard deviations
_BLANKED = 0.1


def read_rows(table: Table) -> LoadedRows:
    """Decide how to read each column, for training."""

    def parse(name: str) -> Parsed | None:
        if table.kind(name) == "text":
            return table.column(name).spellings
        if table.kind(name) == "identifier" and _mostly_blank(table.column(name)):
            return presence(table.column(name))
        return table.parsed(name) if table.kind(name) in USED else None

    read = zip(table.names, map_threads(parse, table.names), strict=True)
    parsed = {name: cells for name, cells in read if cells is not None}
    if not parsed:
        why = ", ".join(f"{name} ({table.kind(name)})" for name in table.names[:12])
        way_out = f"{what} {UNREADABLE_ADVICE}" if (what := unreadable(table)) else "Name those to use with --columns."
        raise PixlogitError(f"There is no column in {table.origin} to learn from. Left out: {why}. {way_out}")
    return LoadedRows(table, parsed, table.row_names, dict(table.broken))


def _mostly_blank(column: Column) -> bool:
    # The first test spares sorting a million different IDs.
    return column.distinct < 0.6 * len(column.cells) and is_blank(column.keys).mean() >= 0.5


@dataclass(eq=False)
class LoadedRows(LoadedItems):
    table: Table
    parsed: dict[str, Parsed]
    names: Sequence[str]
    errors: dict[int, str]
    given_salt: str | None = None  # that of a saved model; see `fingerprints`
    lacks_a_column: bool = False  # that the model does not need, but that went into the fingerprints

    stress_size = 5_000

    @cached_property
    def _hashed(self) -> tuple[NDArray[np.uint64], str]:
        return fingerprints(self.table, self.parsed, self.given_salt)

    @property
    def fingerprints(self) -> NDArray[np.uint64]:
        return self._hashed[0]

    @property
    def salt(self) -> str:
        return self._hashed[1]

    def cells(self, rows: Indices | slice) -> dict[str, Parsed]:
        return {
            name: replace(cells, codes=cells.codes[rows]) if isinstance(cells, Levels) else cells[rows]
            for name, cells in self.parsed.items()
        }

    def blocks(self, size: int) -> Iterator[LoadedRows]:
        """So many rows at a time. An empty table is one block."""
        for start in range(0, max(len(self.names), 1), size):
            block = slice(start, start + size)
            errors = {row - start: self.errors[row] for row in self.errors.keys() & range(start, start + size)}
            yield replace(self, parsed=self.cells(block), names=self.names[block], errors=errors)

    def perturbations(self, rows: Indices, skip: Collection[str] = ()) -> list[PerturbedItems]:
        # Chance is drawn in the order of the fingerprints and the names, which no file's layout changes.
        rank = np.argsort(np.argsort(self.fingerprints[rows]))
        seeds = np.argsort(np.argsort([name.casefold() for name in self.parsed]))
        originals = self.cells(rows)
        noisy: dict[str, Parsed] = {}
        blanked: dict[str, Parsed] = {}
        for (name, cells), seed in zip(originals.items(), seeds, strict=True):
            rng = np.random.default_rng(seed)
            blank = rng.random(len(rows))[rank] < _BLANKED
            if isinstance(cells, Levels):
                blanked[name] = replace(cells, codes=np.where(blank, -1, cells.codes))
                continue
            blanked[name] = np.where(blank, np.nan, cells)
            # A column of 0 and 1 is no measurement, nor is the calendar.
            if len(np.unique(cells[~np.isnan(cells)])) > 2 and name not in self.table.calendar:
                noisy[name] = _with_noise(cells, rng.standard_normal(len(rows))[rank])

        def perturbed(name: str, description: str, altered: dict[str, Parsed]) -> PerturbedItems:
            loaded = replace(self, parsed=originals | altered, names=[self.names[row] for row in rows], errors={})
            return PerturbedItems(name, description, loaded)

        noise = perturbed("noise", "numbers moved at random by a tenth of their usual spread", noisy)
        blanks = perturbed("blanks", "one cell in ten left blank", blanked)
        return [one for one in ([noise, blanks] if noisy else [blanks]) if one.name not in skip]


def _with_noise(values: Floats, deviates: Floats) -> NDArray[np.float64]:
    outliers = find_outliers(values, may_be_coded=True)
    ordinary = (values >= outliers.low) & (values <= outliers.high)
    return np.where(ordinary, values + _NOISE * np.sort(values[ordinary]).std() * deviates, values)
