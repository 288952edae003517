"""Cells that a spreadsheet would run."""

import numpy as np
import polars as pl

from pixlogit.support.spreadsheet import as_text
from pixlogit.tables.write import as_harmless


def test_a_column_is_made_harmless_as_each_of_its_cells_would_be():
    rng = np.random.default_rng(0)
    cells = ["".join(rng.choice(list("=+-@ \t\u00a0\u2003:09Aa~é."), rng.integers(0, 4))) for _ in range(3000)]
    expected = [*map(as_text, cells)]
    assert expected != cells
    assert as_harmless(pl.Series([*cells, None])).to_list() == [*expected, None]
