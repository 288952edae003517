"""Labelled data, as a saved model meets it: read as in training, and without what the model has seen."""

from dataclasses import dataclass, fields, replace
from functools import partial
from typing import Any

import numpy as np

from pixlogit.data.classes import same_class
from pixlogit.data.dataset import Dataset
from pixlogit.data.labelled import read_data
from pixlogit.data.tables.options import TableOptions
from pixlogit.encoders.pool import Pool
from pixlogit.evaluation.assessment import LabelledData
from pixlogit.evaluation.seen import Seen
from pixlogit.fitting.options import ThresholdOptions
from pixlogit.model.model import Model
from pixlogit.support.arrays import Indices
from pixlogit.support.errors import NotInData, PixlogitError, some_of, typed
from pixlogit.support.parallel import Runtime
from pixlogit.workflows.modality import modality_of
from pixlogit.workflows.run import sift
from pixlogit.workflows.settings import Settings


@dataclass(frozen=True)
class NewData:
    data: LabelledData
    pool: Pool
    seen: Seen  # of the usable items
    rows: Indices  # those of them that can be scored


def read_for(model: Model, source: Any, labels: Any, given: dict[str, Any], table: TableOptions) -> Dataset:
    """`given` holds the user's `target`, `photo_column` and `group_by`, which default to the model's."""
    settings = model.record.settings
    named = {
        name: given[name] or (settings.get(name) if labels is None else None) for name in ("target", "photo_column")
    }
    read = partial(read_data, source, table, **named, labels=labels, for_training=False, classes=model.record.classes)
    # The training data's key and weights need not be here. Where they are, they must be sound.
    inherited = {"--weights": settings.get("weights") if labels is None else None}
    if given["group_by"] is None:
        inherited["--group-by"] = settings.get("group_by")
    notes = []
    while True:
        try:
            dataset = read(group_by=inherited.get("--group-by", given["group_by"]), weights=inherited.get("--weights"))
        except NotInData as error:
            if (name := inherited.pop(error.option, None)) is None:
                raise
            notes.append(f"Training had {error.option} {typed(name)}, which this data lacks, so it is scored without.")
        else:
            return replace(dataset, notes=[*dataset.notes, *notes])


def meet(model: Model, dataset: Dataset, group_by: Any, runtime: Runtime) -> NewData:
    if dataset.noun != model.encoder.noun:
        raise PixlogitError(
            f"This model is for {model.encoder.noun}s, and the data holds {dataset.noun}s. "
            "A table that lists photos needs --photo-column."
        )
    y, modality = _labels(dataset, model), modality_of(dataset.noun)
    settings = Settings(group_by=group_by if isinstance(group_by, str) else model.record.settings.get("group_by"))
    dataset, pool = modality.read(dataset, y, settings, runtime, model.encoder)
    y = _labels(dataset, model)  # a table of counts has grown
    usable, unusable = sift(dataset, pool)
    if not len(usable):
        raise PixlogitError(f"No {dataset.noun} can be scored. In the first, {next(iter(unusable.values()))}.")
    seen = modality.seen(model.record, pool, usable, y[usable])
    if seen.left_out.all():
        raise PixlogitError(
            f"Nothing is left to score: the model was trained on all {len(usable):,} usable {dataset.noun}s here. "
            "Name others."
        )
    left_out = dict.fromkeys(usable[seen.same].tolist(), "the model was trained on it")
    left_out |= dict.fromkeys(usable[seen.alike].tolist(), f"it looks like a copy of a training {dataset.noun}")
    return NewData(LabelledData(dataset, y, model.classes, unusable, left_out), pool, seen, usable[~seen.left_out])


def threshold_options(model: Model) -> ThresholdOptions:
    """A threshold that was set by hand serves no target. Unless costs were given, it says what they are."""
    settings = model.record.settings
    given = {f.name: settings[f.name] for f in fields(ThresholdOptions) if f.name in settings}
    if model.has_own_threshold:
        return ThresholdOptions(**given)
    given |= {"min_recall": None, "min_precision": None}
    if given.get("cost_fp") == given.get("cost_fn"):
        threshold = float(np.clip(model.threshold or 0, 1e-6, 1 - 1e-6))
        given |= {"cost_fp": 1.0, "cost_fn": float(f"{(1 - threshold) / threshold:.3g}")}
    return ThresholdOptions(**given)


def _labels(dataset: Dataset, model: Model) -> Indices:
    """For a model of one class against the rest, any other class is a no."""
    names = list(dict.fromkeys([*model.record.classes, *model.classes]))
    matches = [[names[index] for index in same_class(name, names)] for name in dataset.classes]
    strangers = [name for name, match in zip(dataset.classes, matches, strict=True) if len(match) != 1]
    yes = [label for label, match in enumerate(matches) if match == [model.positive]]
    if strangers and (len(model.record.classes) == len(model.classes) or not yes):
        raise PixlogitError(
            f"The model knows {some_of(model.record.classes, 12)}, and the data has {some_of(strangers)}. "
            "Give the classes the same names."
        )
    if model.is_binary:
        return np.isin(dataset.labels, yes).astype(np.intp)
    return np.array([model.classes.index(name) for (name,) in matches])[dataset.labels]
