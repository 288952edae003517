"""Each column alone, as something that a model should not be able to get by on."""

from functools import partial

from pixlogit.core.dataset import Dataset
from pixlogit.core.evaluation.findings import ShortcutFeature
from pixlogit.support.errors import typed
from pixlogit.tables.encode.items import LoadedRows
from pixlogit.tables.read.column import Parsed
from pixlogit.tables.read.levels import Levels

_SUSPECT_AUC = 0.98


def shortcut_features(loaded: LoadedRows, dataset: Dataset) -> list[ShortcutFeature]:
    may_be_subjects = {candidate.column for candidate in dataset.candidate_splits if candidate.keys is not None}

    def shortcut(name: str, cells: Parsed) -> ShortcutFeature:
        advice = (
            f"Check that '{name}' is known before the outcome is. If it is filled in afterwards, "
            f"train again with --ignore {typed(name)}."
        )
        if name in may_be_subjects:  # merely left out, it would still show through the other columns
            advice = f"If the rows to come will have new values of '{name}', train again with --group-by {typed(name)}."
        if isinstance(cells, Levels):
            return ShortcutFeature(
                name, cells.codes + 1, True, _SUSPECT_AUC, "leak", advice, level_names(cells).__getitem__
            )
        return ShortcutFeature(
            name, cells, True, _SUSPECT_AUC, "leak", advice, partial(loaded.table.as_written, name, cells)
        )

    return [
        shortcut(name, cells)
        for name, cells in loaded.parsed.items()
        if name not in loaded.table.calendar and loaded.table.kind_or_none(name) != "text"
    ]


def level_names(cells: Levels) -> list[str]:
    """By code plus one."""
    return ["blank", *(f"'{level}'" for level in cells.names)]
