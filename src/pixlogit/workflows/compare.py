"""`compare`: two saved models on the items that neither was trained on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from pixlogit.data.classes import same_class
from pixlogit.data.labelled import data_title
from pixlogit.data.outputs import check_output
from pixlogit.data.photos.source import printable
from pixlogit.data.tables.options import TableOptions
from pixlogit.evaluation.comparison import Comparison
from pixlogit.evaluation.stress import HeldOut, predict_held_out
from pixlogit.model.model import Model, load
from pixlogit.model.pictures import fitted
from pixlogit.report.comparison import changed_csv, comparison_html, comparison_text
from pixlogit.splitting.plan import plan_for_a_saved_model
from pixlogit.splitting.relations import Relations
from pixlogit.support import notebook
from pixlogit.support.arrays import Indices
from pixlogit.support.cluster import running
from pixlogit.support.errors import PixlogitError, some_of
from pixlogit.support.files import PathLike, write_text
from pixlogit.workflows.new_data import NewData, meet, read_for, threshold_options
from pixlogit.workflows.run import beside, paths_among

_PICTURES = 48


@dataclass(frozen=True, repr=False)
class Compared:
    comparison: Comparison
    inputs: Sequence[Path]

    @property
    def better(self) -> str | None:
        return self.comparison.better

    def to_json(self) -> dict[str, Any]:
        return self.comparison.to_json()

    def __repr__(self) -> str:
        return comparison_text(self.comparison)

    def _repr_html_(self) -> str:
        return notebook.frame(comparison_html(self.comparison))

    def save(self, path: PathLike, *, replace: bool = True) -> None:
        """Write the report and, beside it, the list of the items whose decision changed."""
        for output, make in ((Path(path), comparison_html), (beside(Path(path)), changed_csv)):
            check_output(output, replace, self.inputs)
            write_text(output, make(self.comparison), replace)


def compare(
    a: Model | PathLike,
    b: Model | PathLike,
    data: Any,
    labels: Any = None,
    *,
    target: str | None = None,
    photo_column: str | None = None,
    group_by: Any = None,
    precision: str = "fast",
    cluster: str | None = None,
    **table_options: str | None,
) -> Compared:
    """`b` is the new model. Its classes, its costs and its way of reading the labels hold for both."""
    old, new = (one if isinstance(one, Model) else load(one) for one in (a, b))
    names = [one.fingerprint if isinstance(one, Model) else printable(Path(one).name) for one in (a, b)]
    places = _places(old, new)
    given = {"target": target, "photo_column": photo_column, "group_by": group_by}
    dataset = read_for(new, data, labels, given, TableOptions.from_keywords(compare, table_options))
    with running(precision, cluster) as runtime:
        for_a, for_b = (meet(model, dataset, group_by, runtime) for model in (old, new))
        if not len(rows := np.intersect1d(for_a.rows, for_b.rows)):
            raise PixlogitError(f"One model or the other was trained on every {dataset.noun} here. Name others.")
        dataset, y = for_b.data.dataset, for_b.data.y
        relations = Relations(for_b.pool, rows, y, [dataset.keys, dataset.repeats], seed=0)
        rows, plan = relations.rows, plan_for_a_saved_model(relations, y).weighted(dataset.weights)
        first = predict_held_out(for_a.pool, [HeldOut(rows, old)], y, plan)
        first = replace(first, proba=first.proba[:, np.argsort(places)], predicted=places[first.predicted])
        second = predict_held_out(for_b.pool, [HeldOut(rows, new)], y, plan)

    unusable, left_out = for_a.data.unusable | for_b.data.unusable, for_a.data.left_out | for_b.data.left_out
    labelled = replace(for_b.data, unusable=unusable, left_out=left_out)
    notes = [
        *dataset.notes,
        f"Scored on {labelled.count(len(rows))}"
        + (f", without the {len(left_out):,} that either model may have been trained on" if left_out else "")
        + (f"; {len(unusable):,} could not be used." if unusable else "."),
        *_cautions("A", old, for_a, rows),
        *_cautions("B", new, for_b, rows),
    ]
    comparison = Comparison(
        (names[0], names[1]), data_title(data), labelled, threshold_options(new), first, second, notes, {}
    )
    images = {row: for_b.pool.preview(row) for row in rows[comparison.changed[:_PICTURES]].tolist()}
    previews = {row: image and fitted(image, 400) for row, image in images.items()}
    return Compared(replace(comparison, previews=previews), paths_among(a, b, data))


def _places(old: Model, new: Model) -> Indices:
    """Where each of the old model's classes is among the new one's."""
    if old.encoder.noun != new.encoder.noun:
        raise PixlogitError(f"One model is for {old.encoder.noun}s and the other for {new.encoder.noun}s.")
    places = [place for name in old.classes for place in same_class(name, new.classes)]
    if len(old.classes) != len(new.classes) or sorted(places) != list(range(len(new.classes))):
        raise PixlogitError(
            f"The models answer different questions: one knows {some_of(old.classes, 12)}, and the other "
            f"{some_of(new.classes, 12)}. Score each with evaluate."
        )
    return np.array(places)


def _cautions(name: str, model: Model, new: NewData, rows: Indices) -> list[str]:
    data, notes = new.data, []
    if related := int(np.isin(data.dataset.key_hashes(rows), model.record.keys).sum()):
        notes.append(f"{name} was trained on the subjects of {data.count(related)}, which may flatter it.")
    if new.seen.unknown.any():
        notes.append(f"Equal rows are common here, so it cannot be known whether {name} was trained on some of these.")
    return notes
