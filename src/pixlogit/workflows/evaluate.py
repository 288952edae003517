"""`evaluate`: the figures, checks and report for a saved model on other labelled data."""

from dataclasses import fields
from functools import partial
from typing import Any

import numpy as np

from pixlogit.data.classes import same_class
from pixlogit.data.dataset import Dataset
from pixlogit.data.labelled import data_name, read_data
from pixlogit.data.tables.options import TableOptions
from pixlogit.evaluation import checks
from pixlogit.evaluation.assessment import LabelledData, assess
from pixlogit.evaluation.findings import most_serious_first
from pixlogit.evaluation.illustrations import illustrate
from pixlogit.evaluation.outcome import Outcome
from pixlogit.evaluation.stress import HeldOut, predict_held_out, stress_tests
from pixlogit.fitting.options import ThresholdOptions
from pixlogit.model.model import Model, load
from pixlogit.splitting.copies import resaved, sketches
from pixlogit.splitting.plan import plan_for_a_saved_model
from pixlogit.splitting.relations import Relations
from pixlogit.support.arrays import Indices
from pixlogit.support.cluster import running
from pixlogit.support.errors import PixlogitError, some_of
from pixlogit.support.files import PathLike
from pixlogit.workflows.modality import modality_of
from pixlogit.workflows.run import Run, command_line, paths_among, sift
from pixlogit.workflows.settings import Settings


def evaluate(
    model: Model | PathLike,
    data: Any,
    labels: Any = None,
    *,
    target: str | None = None,
    photo_column: str | None = None,
    group_by: Any = None,
    precision: str = "fast",
    cluster: str | None = None,
    **table_options: str | None,
) -> Run:
    """Items that the model was trained on are counted and left unscored. `target` defaults to the model's."""
    inputs = paths_among(model, data)
    model = model if isinstance(model, Model) else load(model)
    settings, record = model.record.settings, model.record
    given = {"target": target, "photo_column": photo_column, "group_by": group_by} | table_options
    if labels is None:
        target, photo_column = target or settings.get("target"), photo_column or settings.get("photo_column")
    options = ThresholdOptions(**{f.name: settings[f.name] for f in fields(ThresholdOptions) if f.name in settings})

    # 1. Read the data as in training, and match its classes by name.
    read = partial(
        read_data,
        data,
        TableOptions(**table_options),
        target=target,
        photo_column=photo_column,
        labels=labels,
        for_training=False,
        classes=record.classes,
    )
    try:
        dataset = read(group_by=settings.get("group_by") if group_by is None else group_by)
    except PixlogitError:
        if group_by is not None or not settings.get("group_by"):
            raise
        dataset = read(group_by=None)  # the training data's key need not apply here
    if dataset.noun != model.encoder.noun:
        raise PixlogitError(
            f"This model is for {model.encoder.noun}s, and the data holds {dataset.noun}s. "
            "A table that lists photos needs --photo-column."
        )
    y, modality = _labels(dataset, model), modality_of(dataset.noun)

    with running(precision, cluster) as runtime:
        # 2. Set aside what the model has seen.
        pool = modality.read(dataset, Settings(), runtime, model.encoder)
        usable, unusable = sift(dataset, pool)
        seen = np.isin(pool.fingerprints[usable], record.trained_on)
        # With the other label, it may be the same part after its damage.
        match, copied = resaved(sketches(pool, usable), record.sketches), np.zeros(len(usable), bool)
        near = np.flatnonzero(match >= 0)
        copied[near] = (record.sketch_labels[match[near]] == y[usable[near]]) & ~seen[near]
        if (seen | copied).all():
            raise PixlogitError(
                f"Nothing is left to score: the model was trained on all {len(usable):,} usable {dataset.noun}s here. "
                "Evaluate it on others."
            )
        left_out = dict.fromkeys(usable[seen].tolist(), "the model was trained on it")
        left_out |= dict.fromkeys(usable[copied].tolist(), "it looks like a copy of a training photo")
        labelled = LabelledData(dataset, y, model.classes, unusable, left_out)

        # 3. Score the rest, in groups, under stress and beside baselines.
        relations = Relations(pool, usable[~(seen | copied)], y, dataset.keys, seed=0)
        plan, rows, held_out = plan_for_a_saved_model(relations, y), relations.rows, [HeldOut(relations.rows, model)]
        scored = predict_held_out(pool, held_out, y, plan.groups)
        stress = stress_tests(pool, held_out, scored, plan.draws)
        assessment = assess(labelled, options, scored, scored, plan, modality.cues(pool), stress)

    # 4. Say what was found.
    related = np.isin(dataset.key_hashes(rows), record.keys)
    findings = most_serious_first(
        *checks.about_new_data(labelled, seen, copied, related, model.encoder.transform(pool, rows).unfamiliar),
        *checks.about_conflicts(labelled, relations.conflicted, relations.copies, kept_out=False),
        *checks.about_the_results(labelled, assessment),
        *modality.check(pool, rows, scored.y, scored.groups, assessment.weak, model.encoder),
    )
    meaning = f"Yes means '{model.positive}', and no means '{model.negative}'. " if model.is_binary else ""
    notes = [
        f"{meaning}The classes here are {some_of(dataset.classes, 12)}.",
        *dataset.notes,
        f"Scored on {labelled.count(len(rows))} that the model was not trained on.",
    ]
    command = command_line(
        ["evaluate", "MODEL"], data, {name: value for name, value in given.items() if isinstance(value, str)}
    )
    shown = illustrate(pool, held_out, scored, plan.groups, findings), modality.effects(model)
    return Run(Outcome(data_name(data), model, labelled, assessment, findings, *shown, plan, notes, command), inputs)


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
