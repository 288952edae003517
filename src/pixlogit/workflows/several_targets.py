"""Training for several targets: the checklist of one, for each, on shared photos and a shared split."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from pixlogit.core.by_target import THE_REST, Named, errors_about, options_of
from pixlogit.core.dataset import Dataset
from pixlogit.core.evaluation.invocation import Invocation
from pixlogit.core.evaluation.labelled_data import LabelledData
from pixlogit.core.evaluation.stress import shared_sample
from pixlogit.core.evaluation.targets import MultiTargetResult
from pixlogit.core.kind import LoadedData
from pixlogit.core.options import SETTING_THE_THRESHOLD, ThresholdOptions, TrainOptions
from pixlogit.core.splitting.split import NESTED, require_enough
from pixlogit.core.splitting.targets import rarest_labels, split_for_targets
from pixlogit.core.task import Task
from pixlogit.photos.kind import Photos
from pixlogit.photos.targets.model import MultiTargetModel
from pixlogit.support.errors import PixlogitError, TooFewCases
from pixlogit.support.parallel import Runtime
from pixlogit.workflows.one_target import Training, choose_task
from pixlogit.workflows.read import data_title
from pixlogit.workflows.read_targets import read_for_training
from pixlogit.workflows.run import MultiTargetRun, paths_among
from pixlogit.workflows.target_columns import TargetColumns

_NOT_FOR_SEVERAL = ("good", "order_by", "columns", "ignore")
_PHOTOS = Photos(may_try_more_detail=False)  # that is tried for one target, as it would then be used for all


class _Target:
    def __init__(self, dataset: Dataset, options: TrainOptions) -> None:
        """Raises TooFewCases."""
        if len(np.unique(dataset.labels[dataset.labels >= 0])) < 2:
            raise TooFewCases("It has the same answer for every photo.")
        self.options = options
        self.task: Task
        self.dataset, self.task, self.meaning = choose_task(dataset, options)


def train_several_targets(
    data: Any, asked: TargetColumns, options: TrainOptions, named: Named, runtime: Runtime
) -> MultiTargetRun:
    for option in options.changed().keys() & _NOT_FOR_SEVERAL:
        raise PixlogitError(f"--{option.replace('_', '-')} does not go with several targets.")
    listing = read_for_training(data, asked, options)
    named = {**named, **_named_positive(options.positive, named, list(listing.targets))}
    options = replace(options, positive=None)
    targets = {}
    left_out = {}
    for name in listing.targets:
        dataset = listing.for_target(name)
        own = options_of(name, named, listing.targets)
        with errors_about(name):
            try:
                targets[name] = _Target(dataset, _options_for(dataset, options, own))
            except TooFewCases as error:
                left_out[name] = str(error)
    _require_some(targets, left_out)
    loaded = _PHOTOS.load(listing.photos, options, runtime)
    trainings = _split_and_fit(targets, loaded, options, left_out)
    _require_some(trainings, left_out)

    splits = [training.split for training in trainings.values()]
    if splits[0].method != NESTED:
        fitted: dict[str, Any] = {name: training.trained.fitted.model for name, training in trainings.items()}
        tested = np.unique(np.concatenate([split.test for split in splits]))
        _PHOTOS.read_as_in_use(MultiTargetModel(fitted), loaded.items, tested)  # type: ignore[arg-type]
    scored = [(one.data.y, one.split.test if len(one.split.test) else one.split.train) for one in trainings.values()]
    to_stress = shared_sample(scored, splits[0].sort_keys, loaded.items.stress_size)
    weakest = max(trainings, key=lambda name: _share_of_mistakes(trainings[name]))
    kinds = dict.fromkeys(trainings, _PHOTOS) | {weakest: replace(_PHOTOS, may_try_more_detail=True)}
    title = data_title(data)
    invocation = Invocation.of("train", data, _as_given(asked, options, named))
    results = {
        name: one.result(kinds[name], title, targets[name].meaning, invocation, to_stress)
        for name, one in trainings.items()
    }
    models: dict[str, Any] = {name: result.model for name, result in results.items()}
    tag_columns = {tag: column for tag, column in listing.tag_columns.items() if tag in models}
    result = MultiTargetResult(MultiTargetModel(models, tag_columns), results, left_out, invocation)
    return MultiTargetRun(result, paths_among(data))


def _share_of_mistakes(training: Training) -> float:
    """Out of fold, against those of always giving the commonest class."""
    y = training.data.y[training.split.train]
    mistakes = np.sum(training.trained.fitted.out_of_fold.argmax(axis=1) != y)
    return float(mistakes / (len(y) - np.bincount(y).max()))


def _named_positive(positive: str | None, named: Named, targets: Sequence[str]) -> Named:
    """The command passes a lone value on as it is, since a single target's class may have a `=` in its name."""
    if positive is None:
        return {}
    target, sign, value = positive.partition("=")
    if not sign:
        raise PixlogitError(f"With several targets, say whose class it is: --positive {targets[0]}={positive}.")
    return {target: {**named.get(target, {}), "positive": value}}


def _options_for(dataset: Dataset, options: TrainOptions, own: Mapping[str, Any]) -> TrainOptions:
    """What names no target is for those with a yes and a no. A target's own way to its threshold goes first."""
    has_a_yes = len(dataset.classes) == 2 or "positive" in own
    common = vars(options.threshold if has_a_yes else ThresholdOptions())
    if own.keys() & SETTING_THE_THRESHOLD:
        common = common | dict.fromkeys(SETTING_THE_THRESHOLD)
    return TrainOptions.of(options.flat() | common | dict(own))


def _require_some(targets: Mapping[str, object], left_out: dict[str, str]) -> None:
    if not targets:
        reasons = "".join(f"\n  {name}: {reason}" for name, reason in list(left_out.items())[:12])
        raise PixlogitError(f"No target has enough cases to train on.{reasons}")


def _split_and_fit(
    targets: dict[str, _Target], loaded: LoadedData, options: TrainOptions, left_out: dict[str, str]
) -> dict[str, Training]:
    """It adds to `left_out` the targets that have too few readable or unrelated photos."""
    usable = {name: one.dataset.usable_rows(loaded.items.errors) for name, one in targets.items()}
    labels = np.full((len(loaded.dataset.names), len(targets)), -1)
    for place, (name, (rows, _)) in enumerate(usable.items()):
        labels[rows, place] = targets[name].dataset.y[rows]
    ties = [loaded.dataset.keys, loaded.dataset.repeats]
    labelled = np.flatnonzero(labels.max(axis=1) >= 0)
    relations = loaded.relations_type(loaded.items, labelled, rarest_labels(labels), ties, options.seed)
    splits = split_for_targets(relations, labels, options.test_fraction)
    trainings = {}
    for (name, target), (own, split) in zip(targets.items(), splits, strict=True):
        dataset = target.dataset
        try:
            require_enough(dataset.y[split.train], split.groups[split.train], target.task.classes, "training photo")
            if not (len(split.test) or split.outer_folds):
                raise TooFewCases("None of its photos could be set aside for the test.")
        except TooFewCases as error:
            left_out[name] = str(error)
            continue
        data = LabelledData(dataset, target.task, usable[name][1], {})
        weighted = split.weighted(dataset.weights)
        trainings[name] = Training.fit(_PHOTOS, replace(loaded, dataset=dataset), data, own, weighted, target.options)
    return trainings


def _as_given(asked: TargetColumns, options: TrainOptions, named: Named) -> dict[str, Any]:
    given = {"target": asked.targets or None, "tags": asked.tags or None, **options.changed()}
    by_target: dict[str, dict[str, Any]] = {}
    for target, own in named.items():
        for option, value in own.items():
            by_target.setdefault(option, {THE_REST: given[option]} if option in given else {})[target] = value
    return given | by_target
