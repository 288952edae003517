"""The rows of a labelled table, parsed once."""

from __future__ import annotations

from dataclasses import dataclass
from typing import cast

import numpy as np
from numpy.typing import NDArray

from pixlogit.data.tables.column import Column, Parsed, is_blank
from pixlogit.data.tables.kinds import USED
from pixlogit.data.tables.levels import Levels
from pixlogit.data.tables.limits import check_levels
from pixlogit.data.tables.table import UNREADABLE_ADVICE, Table, unreadable
from pixlogit.features.base import (
    Cue,
    Examples,
    Features,
    Floats,
    Mask,
    Matrix,
    Remark,
    Rows,
    Terms,
    Variation,
)
from pixlogit.features.columns import remarks
from pixlogit.features.columns.amount import Amount
from pixlogit.features.columns.category import Category, presence
from pixlogit.features.columns.features import ColumnFeatures, Values
from pixlogit.features.columns.fingerprints import fingerprints
from pixlogit.support.errors import PixlogitError
from pixlogit.support.parallel import map_threads

_NOISE = 0.1  # in standard deviations
_BLANKED = 0.1
_SUSPECT_AUC = 0.98


def examine_table(items: Table) -> Examples:
    """Decide how to read each column, for training."""

    def parse(name: str) -> Parsed | None:
        kind = items.kind(name)
        if kind == "category":
            check_levels(len(items.levels(name).names), name)
            return items.levels(name)
        if kind == "identifier" and _mostly_blank(items.column(name)):
            return presence(items.column(name))
        if kind not in USED:
            return None
        amounts = items.amounts(name)
        if np.isnan(amounts.values).all():
            example = items.cells_at(name, amounts.strays)
            raise PixlogitError(
                f"--columns reads '{name}' as a {kind}, but it holds none" + (f": {example}." if example else ".")
            )
        items.outliers(name)  # while there are threads to spare
        return amounts.values

    read = zip(items.names, map_threads(parse, items.names), strict=True)
    parsed = {name: cells for name, cells in read if cells is not None}
    if not parsed:
        why = ", ".join(f"{name} ({items.kind(name)})" for name in items.names[:12])
        way_out = f"{what} {UNREADABLE_ADVICE}" if (what := unreadable(items)) else "Name those to use with --columns."
        raise PixlogitError(f"There is no column in {items.origin} to learn from. Left out: {why}. {way_out}")
    prints, salt = fingerprints(items, parsed)
    return RowExamples(
        noun="row", fingerprints=prints, errors=dict(items.broken), table=items, parsed=parsed, salt=salt
    )


def _mostly_blank(column: Column) -> bool:
    # The first test spares sorting a million different IDs.
    return column.cells.n_unique() < 0.6 * len(column.cells) and is_blank(column.keys).mean() >= 0.5


def examine_as(features: ColumnFeatures, table: Table) -> Examples:
    """Read each column as finished features do."""
    cells, errors = features.parse(table)
    parsed = dict(zip(features.names, cells, strict=True))
    prints, salt = fingerprints(table, parsed, features.salt)
    return RowExamples(
        noun="row",
        fingerprints=prints,
        errors=errors,
        table=table,
        parsed=parsed,
        salt=salt,
        given=features,
    )


@dataclass(kw_only=True)
class RowExamples(Examples):
    table: Table
    parsed: dict[str, Parsed]
    salt: str
    given: ColumnFeatures | None = None  # the features of a saved model that is being evaluated

    def learn(self, rows: Rows, folds: Rows | None = None) -> ColumnFeatures:
        table = self.table

        def learn_column(name: str) -> Amount | Category:
            cells = self.parsed[name]
            kind = table.kind(name)
            if isinstance(cells, Levels):
                return Category.learn(name, kind if kind in USED else "presence", cells.names, cells.codes[rows])
            return Amount.learn(name, kind, table.amounts(name), table.outliers(name), rows)

        left_out = {name: table.kind(name) for name in table.names if name not in self.parsed}
        columns = [learn_column(name) for name in self.parsed]
        return ColumnFeatures(columns, left_out, self.salt)

    def _values(self, features: Features, rows: Rows) -> tuple[ColumnFeatures, Values]:
        own = cast(ColumnFeatures, features)
        return own, own.values([self.parsed[name] for name in own.names], rows)

    def vectors(self, features: Features, rows: Rows) -> Matrix:
        own, values = self._values(features, rows)
        return own.matrix(values)

    def unfamiliar(self, features: Features, rows: Rows) -> Mask:
        own, values = self._values(features, rows)
        return own.unfamiliar(values)

    def terms(self, features: Features, row: int, coef: Floats) -> Terms:
        own = cast(ColumnFeatures, features)
        return own.terms_of(self.table.row_names[row], [self.parsed[name] for name in own.names], row, coef)

    def cues(self) -> list[Cue]:
        advice = (
            "Check that '{0}' is known before the outcome is. If it is filled in afterwards, "
            "train again with --ignore '{0}'."
        )
        return [
            Cue(
                name,
                cells.codes + 1 if isinstance(cells, Levels) else cells,
                True,
                _SUSPECT_AUC,
                "leak",
                advice.format(name),
            )
            for name, cells in self.parsed.items()
        ]

    @property
    def stress_size(self) -> int:
        return 5_000

    def variations(self, features: Features, rows: Rows) -> list[Variation]:
        own, values = self._values(features, rows)
        # Chance is dealt out in the order of the fingerprints and the names, which no file's layout changes.
        rank = np.argsort(np.argsort(self.fingerprints[rows]))
        seeds = np.argsort(np.argsort([name.casefold() for name in own.names]))
        noisy, blanked, any_noise = [], [], False
        for column, cells, seed in zip(own.columns, values, seeds, strict=True):
            rng = np.random.default_rng(seed)
            blank = column.lookup([])[-1] if isinstance(column, Category) else np.nan
            blanked.append(np.where(rng.random(len(rows))[rank] < _BLANKED, blank, cells))
            # A column of 0 and 1 is no measurement.
            if isinstance(column, Amount) and len(np.unique(cells[~np.isnan(cells)])) > 2:
                noise = _NOISE * column.scale * rng.standard_normal(len(rows))[rank]
                cells = np.where(np.isin(cells, column.apart), cells, cells + noise)
                any_noise = True
            noisy.append(cells)
        moved = Variation("noise", "numbers moved at random by a tenth of their usual spread", own.matrix(noisy))
        blanks = Variation("blanks", "one cell in ten left blank", own.matrix(blanked))
        return [moved, blanks] if any_noise else [blanks]

    def augmentations(self, features: Features, rows: Rows) -> list[Variation]:
        raise PixlogitError("--augment is for photos: an altered row may have another outcome. Leave it out.")

    def remarks(self, rows: Rows, y: NDArray[np.int8], groups: Rows, weak: bool) -> list[Remark]:
        found = remarks.repeated_subjects(self.table, self.parsed, rows, y, groups)
        found += remarks.giveaways(self.parsed, rows, y)
        if self.given is None:
            found += remarks.strays(self.table, self.parsed)
            found += remarks.outliers(self.table, self.parsed)
            if message := unreadable(self.table):
                found.append(Remark("unreadable", message, UNREADABLE_ADVICE))
            found += remarks.redundant(self.table, self.parsed, rows[np.argsort(self.fingerprints[rows])])
        return found + remarks.blanks(self.parsed, rows, self.given)
