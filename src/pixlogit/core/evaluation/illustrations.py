"""The items that a report shows. This reads photos again and may run the network, so that the report need not."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL.Image import Image

from pixlogit.core.evaluation.findings import Finding
from pixlogit.core.evaluation.stress import HeldOut
from pixlogit.core.items import LoadedItems
from pixlogit.core.metrics import Predictions
from pixlogit.core.splitting.relations import Relations
from pixlogit.core.trace import Trace
from pixlogit.support.arrays import Indices
from pixlogit.support.errors import Unreadable
from pixlogit.support.parallel import map_threads
from pixlogit.support.pictures import resize_to_fit

IN_A_STRIP = 6
IN_A_FINDING = 48
PREVIEW = 256  # pixels
_MISTAKES = 6
_GROUPS = 4
_CONFUSIONS = 5


@dataclass(frozen=True)
class Illustrations:
    mistakes: dict[int, Trace]  # by row, the surest first
    confusions: list[Indices]  # with more than two classes: the rows of the commonest pairs of label and decision
    groups: list[Indices]  # the rows of some groups
    look_alike: list[bool]  # whether each of those is joined by looks, and not by copies or a key
    previews: dict[int, Image | None]  # of the first rows of those pairs and groups, and of each finding


def illustrate(
    loaded: LoadedItems,
    held_out: list[HeldOut],
    scored: Predictions,
    groups: Indices,
    relations: Relations,
    findings: Sequence[Finding],
) -> Illustrations:
    def trace(row: int) -> Trace | None:
        try:
            return next(model for rows, model in held_out if row in rows).trace(loaded, row)
        except Unreadable:  # it has gone since it was read
            return None

    def preview(row: int) -> Image | None:
        image = loaded.preview(row)
        return image and resize_to_fit(image, PREVIEW)

    wrong = scored.where(scored.predicted != scored.y)
    wrong = wrong.where(np.argsort(wrong.p_true, kind="stable"))
    worst = _one_for_each_name(wrong.rows, loaded.names)
    mistakes = {row: one for row, one in zip(worst, map_threads(trace, worst), strict=True) if one}
    shown = _some_groups(groups)
    look_alike = [len(np.unique(relations.tied(rows))) > 1 for rows in shown]
    confusions = _confusions(wrong) if scored.proba.shape[1] > 2 else []
    strips = [
        *(rows[:IN_A_STRIP] for rows in (*confusions, *shown)),
        *(np.array(one.rows[:IN_A_FINDING]) for one in findings),
    ]
    rows = list({int(row) for strip in strips for row in strip})
    return Illustrations(
        mistakes, confusions, shown, look_alike, dict(zip(rows, map_threads(preview, rows), strict=True))
    )


def _one_for_each_name(rows: Indices, names: Sequence[str]) -> list[int]:
    """The first few. A row of a table of counts stands for many cases, under one name."""
    first: dict[str, int] = {}
    for row in rows.tolist():
        first.setdefault(names[row], row)
        if len(first) == _MISTAKES:
            break
    return list(first.values())


def _confusions(wrong: Predictions) -> list[Indices]:
    pairs = wrong.y * wrong.proba.shape[1] + wrong.predicted
    distinct, counts = np.unique(pairs, return_counts=True)
    return [wrong.rows[pairs == pair] for pair in distinct[np.argsort(-counts, kind="stable")[:_CONFUSIONS]]]


def _some_groups(groups: Indices) -> list[Indices]:
    """From the largest to the middling, since the largest alone are not typical."""
    sizes = np.bincount(groups[groups >= 0])
    by_size = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes > 1)]
    places = np.unique(np.linspace(0, len(by_size) // 2, _GROUPS).astype(int))
    return [np.flatnonzero(groups == by_size[place]) for place in places if place < len(by_size)]
