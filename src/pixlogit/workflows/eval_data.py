"""Labelled data, for a saved model: read as in training, and without what the model has seen."""

from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from pixlogit.core.classes import is_good, same_class
from pixlogit.core.dataset import Dataset
from pixlogit.core.evaluation.labelled_data import LabelledData
from pixlogit.core.kind import LoadedData
from pixlogit.core.metadata import Seen
from pixlogit.core.model import Model
from pixlogit.core.options import ThresholdOptions, TrainOptions
from pixlogit.support.arrays import Indices
from pixlogit.support.errors import NotInData, PixlogitError, TooFewCases, some_of, typed
from pixlogit.support.parallel import Runtime
from pixlogit.workflows.kinds import kind_of
from pixlogit.workflows.read import read_data


@dataclass(frozen=True)
class EvalData:
    data: LabelledData
    loaded: LoadedData
    seen: Seen  # of the usable items
    rows: Indices  # those of them that can be scored


def read_for(model: Model, source: Any, labels: Any, group_by: Any, options: TrainOptions) -> Dataset:
    """The `target`, the `photo_column` and `group_by` default to the model's."""
    settings = model.metadata.settings
    if labels is None:
        target = options.target or settings.get("target")
        options = replace(options, target=target, photo_column=options.photo_column or settings.get("photo_column"))

    # The training data's key and weights need not be here. Where they are, they must be sound.
    inherited = {"--weights": settings.get("weights") if labels is None else None}
    if group_by is None:
        inherited["--group-by"] = settings.get("group_by")
    notes = []
    while True:
        try:
            weighted = replace(options, weights=inherited.get("--weights"))
            dataset = read_data(
                source,
                labels,
                inherited.get("--group-by", group_by),
                weighted,
                model.metadata.classes,
                for_training=False,
            )
        except NotInData as error:
            if (name := inherited.pop(error.option, None)) is None:
                raise
            notes.append(f"Training had {error.option} {typed(name)}, which this data lacks, so it is scored without.")
        else:
            return replace(dataset, notes=[*dataset.notes, *notes])


def load_eval_data(
    model: Model, dataset: Dataset, group_by: Any, runtime: Runtime, shared: LoadedData | None = None
) -> EvalData:
    """`shared` has the items, if they have been read already."""
    if dataset.noun != model.noun:
        raise PixlogitError(
            f"This model is for {model.noun}s, and the data holds {dataset.noun}s. "
            "A table that lists photos needs --photo-column."
        )
    options = TrainOptions(group_by=group_by if isinstance(group_by, str) else model.metadata.settings.get("group_by"))
    dataset = _without_new_kinds(dataset, model)
    dataset = replace(dataset, class_map=_class_map(dataset, model))
    loaded = replace(shared, dataset=dataset) if shared else kind_of(dataset).load(dataset, options, runtime, model)
    dataset = loaded.dataset
    usable, unusable = dataset.usable_rows(loaded.items.errors)
    if not len(usable):
        raise TooFewCases(f"No {dataset.noun} can be scored. In the first, {next(iter(unusable.values()))}.")
    seen = model.recognise(loaded.items, usable, dataset.y[usable])
    if seen.left_out.all():
        raise TooFewCases(
            f"Nothing is left to score: the model was trained on all {len(usable):,} usable {dataset.noun}s here. "
            "Name others."
        )
    left_out = dict.fromkeys(usable[seen.same].tolist(), "the model was trained on it")
    left_out |= dict.fromkeys(usable[seen.alike].tolist(), f"it looks like a copy of a training {dataset.noun}")
    left_out |= dataset.why_set_aside()
    return EvalData(LabelledData(dataset, model.task, unusable, left_out), loaded, seen, usable[~seen.left_out])


def threshold_options(model: Model) -> ThresholdOptions:
    """A threshold that was set by hand serves no target. Unless costs were given, it says what they are."""
    settings = model.metadata.settings
    given = {f.name: settings[f.name] for f in fields(ThresholdOptions) if f.name in settings}
    if model.has_own_threshold:
        return ThresholdOptions(**given)
    given |= {"min_recall": None, "min_precision": None, "max_false_alarms": None}
    if given.get("cost_fp") == given.get("cost_fn"):
        threshold = float(np.clip(model.threshold or 0, 1e-6, 1 - 1e-6))
        given |= {"cost_fp": 1.0, "cost_fn": float(f"{(1 - threshold) / threshold:.3g}")}
    return ThresholdOptions(**given)


def _without_new_kinds(dataset: Dataset, model: Model) -> Dataset:
    """Beside its good class, a class that a model with probabilities does not know is a new kind of defect."""
    good = model.metadata.fit.get("good")
    if not (good and model.task.gives_probabilities and same_class(good, dataset.classes)):
        return dataset
    known = [*model.metadata.classes, *model.classes]
    kinds = [label for label, name in enumerate(dataset.classes) if not same_class(name, known)]
    is_merged = len(model.metadata.classes) > len(model.classes)
    return dataset if is_merged else replace(dataset.setting_aside(kinds), good=good)


def _good_or_defective(dataset: Dataset, good: str) -> list[int]:
    is_defective = [int(not same_class(name, [good])) for name in dataset.classes]
    if all(is_defective) and (alike := [name for name in dataset.classes if is_good(name)]):
        raise PixlogitError(f"The model's good class is '{good}', and the data has {some_of(alike)}. Name it the same.")
    return is_defective


def _class_map(dataset: Dataset, model: Model) -> list[int]:
    """For a model of one class against the rest, any other class is a no."""
    if not model.task.gives_probabilities:
        return _good_or_defective(dataset, model.classes[0])
    names = list(dict.fromkeys([*model.metadata.classes, *model.classes]))
    matches = [[names[index] for index in same_class(name, names)] for name in dataset.classes]
    strangers = [name for name, match in zip(dataset.classes, matches, strict=True) if len(match) != 1]
    has_the_positive = [model.positive] in matches
    if strangers and (len(model.metadata.classes) == len(model.classes) or not has_the_positive):
        raise PixlogitError(
            f"The model knows {some_of(model.metadata.classes, 12)}, and the data has {some_of(strangers)}. "
            "Give the classes the same names."
        )
    return [model.classes.index(match[0]) if len(match) == 1 and match[0] in model.classes else 0 for match in matches]
