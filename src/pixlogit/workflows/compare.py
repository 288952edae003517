"""`compare`: two saved models on the items that neither was trained on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np

from pixlogit.core.classes import same_class
from pixlogit.core.evaluation.comparison import Comparison
from pixlogit.core.evaluation.held_out import predict_held_out
from pixlogit.core.evaluation.labelled_data import LabelledData
from pixlogit.core.evaluation.stress import HeldOut
from pixlogit.core.items import LoadedItems
from pixlogit.core.metrics import Predictions
from pixlogit.core.model import Model
from pixlogit.core.options import TableOptions, ThresholdOptions, TrainOptions
from pixlogit.core.predictor import Predictor
from pixlogit.core.splitting.split import Split, split_for_a_saved_model
from pixlogit.report.comparison import changed_csv, comparison_html, comparison_text
from pixlogit.support import notebook
from pixlogit.support.arrays import Indices
from pixlogit.support.cluster import running
from pixlogit.support.errors import PixlogitError, some_of
from pixlogit.support.files import PathLike, printable, write_text
from pixlogit.support.pictures import resize_to_fit
from pixlogit.workflows.eval_data import EvalData, load_eval_data, read_for, threshold_options
from pixlogit.workflows.kinds import load
from pixlogit.workflows.outputs import check_output
from pixlogit.workflows.read import data_title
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
    sheet: str | None = None,
    encoding: str | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    date_order: str | None = None,
    photo_folder: str | None = None,
) -> Compared:
    """`b` is the new model. Its classes, its costs and its way of reading the labels hold for both."""
    old = _opened(a)
    new = _opened(b)
    _require_one_question(old, new)
    table = TableOptions(sheet, encoding, delimiter, decimal, date_order, photo_folder)
    dataset = read_for(new, data, labels, group_by, TrainOptions(target=target, photo_column=photo_column, table=table))
    with running(precision, cluster) as runtime:
        for_a = load_eval_data(old, dataset, group_by, runtime)
        for_b = load_eval_data(new, dataset, group_by, runtime)
        # Against a model of good parts alone, the question is only whether a part is stopped.
        leading = for_a if new.task.gives_probabilities and not old.task.gives_probabilities else for_b
        split = _unseen_by_both(for_a, for_b, leading)
        first = _predict(old, for_a, leading.data, split)
        second = _predict(new, for_b, leading.data, split)
    scored = set(split.test.tolist())
    left_out = {row: why for row, why in (for_a.data.left_out | for_b.data.left_out).items() if row not in scored}
    labelled = replace(leading.data, unusable=for_a.data.unusable | for_b.data.unusable, left_out=left_out)
    notes = [
        *labelled.dataset.notes,
        _scored_note(labelled, split.test),
        *_cautions("A", old, for_a, split.test),
        *_cautions("B", new, for_b, split.test),
    ]
    options = threshold_options(new) if labelled.task.gives_probabilities else ThresholdOptions()
    comparison = Comparison((_name(a), _name(b)), data_title(data), labelled, options, first, second, notes, {})
    return Compared(_with_previews(comparison, for_b.loaded.items), paths_among(a, b, data))


def _name(model: Model | PathLike) -> str:
    return model.fingerprint if isinstance(model, Model) else printable(Path(model).name)


def _unseen_by_both(for_a: EvalData, for_b: EvalData, leading: EvalData) -> Split:
    dataset = leading.data.dataset
    unseen = (np.concatenate([one.rows, *one.data.dataset.set_aside.values()]) for one in (for_a, for_b))
    rows = reduce(np.intersect1d, unseen, leading.rows)
    if not len(rows):
        raise PixlogitError(f"One model or the other was trained on every {dataset.noun} here. Name others.")
    return split_for_a_saved_model(leading.loaded.relations(rows), dataset.y).weighted(dataset.weights)


def _predict(model: Any, own: EvalData, data: LabelledData, split: Split) -> Predictions:
    """In the classes of `data`."""
    items = own.loaded.items
    scored = predict_held_out(items, [HeldOut(split.test, model)], data.y, split)
    if data.task.gives_probabilities:
        places = np.array([same_class(name, data.classes)[0] for name in model.classes])
        return replace(scored, proba=scored.proba[:, np.argsort(places)], predicted=places[scored.predicted])
    (good,) = same_class(data.classes[0], model.classes)
    passing = scored.proba[:, good]
    stops = model.stops(items, split.test, model.classes[good])
    return replace(scored, proba=np.column_stack([passing, 1 - passing]), predicted=stops.astype(np.intp))


def _scored_note(data: LabelledData, rows: Indices) -> str:
    note = f"Scored on {data.count(len(rows))}"
    if data.left_out:
        note += f", without the {len(data.left_out):,} that either model may have been trained on"
    if data.unusable:
        note += f"; {len(data.unusable):,} could not be used"
    return f"{note}."


def _with_previews(comparison: Comparison, loaded: LoadedItems) -> Comparison:
    rows = comparison.b.rows[comparison.changed[:_PICTURES]].tolist()
    images = {row: loaded.preview(row) for row in rows}
    return replace(comparison, previews={row: image and resize_to_fit(image, 400) for row, image in images.items()})


def _opened(given: Model | PathLike) -> Model:
    model = given if isinstance(given, Predictor) else load(given)
    if not isinstance(model, Model):
        raise PixlogitError(
            "compare is for models of one target. Score each model of several with evaluate or, in Python, "
            "compare their targets[NAME]."
        )
    return model


def _require_one_question(old: Model, new: Model) -> None:
    if old.noun != new.noun:
        raise PixlogitError(f"One model is for {old.noun}s and the other for {new.noun}s.")
    places = [place for name in old.classes for place in same_class(name, new.classes)]
    is_one = len(old.classes) == len(new.classes) and sorted(places) == list(range(len(new.classes)))
    for alone, other in ((old, new), (new, old)):
        if not alone.task.gives_probabilities:
            is_one = len(same_class(alone.classes[0], other.classes)) == 1
    if not is_one:
        raise PixlogitError(
            f"The models answer different questions: one knows {some_of(old.classes, 12)}, and the other "
            f"{some_of(new.classes, 12)}. Score each with evaluate."
        )


def _cautions(name: str, model: Model, new: EvalData, rows: Indices) -> list[str]:
    data = new.data
    notes = []
    if related := int(np.isin(data.dataset.key_hashes(rows), model.metadata.keys).sum()):
        notes.append(f"{name} was trained on the subjects of {data.count(related)}, which may flatter it.")
    if new.seen.unknown.any():
        notes.append(f"Equal rows are common here, so it cannot be known whether {name} was trained on some of these.")
    return notes
