"""`evaluate`: the figures, checks and report for a saved model on other labelled data."""

from dataclasses import fields
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pixlogit.data.classes import same_class
from pixlogit.data.dataset import Dataset
from pixlogit.data.labelled import data_name, read_data
from pixlogit.data.tables.options import TableOptions
from pixlogit.evaluation import findings
from pixlogit.evaluation.assessment import Subject, assess
from pixlogit.evaluation.outcome import Outcome
from pixlogit.evaluation.stress import Judges, score
from pixlogit.fitting.threshold import Wishes
from pixlogit.model.file import load
from pixlogit.model.model import Model
from pixlogit.splitting.copies import resaved, sketches
from pixlogit.splitting.folds import make_folds
from pixlogit.splitting.split import Relations
from pixlogit.support.cluster import running
from pixlogit.support.errors import PixlogitError, some_of
from pixlogit.support.files import PathLike
from pixlogit.workflows.run import Run, command_line, paths_among, sift


def evaluate(
    model: Model | PathLike,
    data: Any,
    *,
    target: str | None = None,
    photo_column: str | None = None,
    group_by: str | None = None,
    precision: str = "fast",
    cluster: str | None = None,
    **table_options: str | None,
) -> Run:
    """Items that the model was trained on are counted and left unscored. `target` defaults to the model's."""
    inputs = paths_among(model, data)
    model = model if isinstance(model, Model) else load(model)
    settings, record = model.record.settings, model.record
    given = {"target": target, "photo_column": photo_column, "group_by": group_by} | table_options
    wishes = Wishes(**{f.name: settings[f.name] for f in fields(Wishes) if f.name in settings})

    # 1. Read the data as in training, and match its classes by name.
    read = partial(
        read_data,
        data,
        TableOptions(**table_options),
        target=target or settings.get("target"),
        photo_column=photo_column or settings.get("photo_column"),
        for_training=False,
        classes=record.classes,
    )
    try:
        dataset = read(group_by=group_by or settings.get("group_by"))
    except PixlogitError:
        if group_by or not settings.get("group_by"):
            raise
        dataset = read(group_by=None)  # the training data's key need not apply here
    if dataset.holds_photos != (model.features.noun == "photo"):
        needs = "a table, not photos" if dataset.holds_photos else "class folders, or a table with --photo-column"
        raise PixlogitError(f"This model needs {needs}.")
    y = _labels(dataset, model)

    with running(precision, cluster) as runtime:
        # 2. Set aside what the model has seen.
        examples = model.features.examine(dataset.items, runtime)
        usable, skipped = sift(dataset, examples)
        seen = np.isin(examples.fingerprints[usable], record.trained_on)
        # With the other label, it may be the same part after its damage.
        match, copied = resaved(sketches(examples, usable), record.sketches), np.zeros(len(usable), bool)
        near = np.flatnonzero(match >= 0)
        copied[near] = (record.sketch_labels[match[near]] == y[usable[near]]) & ~seen[near]
        if (seen | copied).all():
            raise PixlogitError(
                f"Nothing is left to score: the model was trained on all {len(usable):,} usable {examples.noun}s here. "
                "Evaluate it on others."
            )
        skipped |= dict.fromkeys(usable[seen].tolist(), "the model was trained on it")
        skipped |= dict.fromkeys(usable[copied].tolist(), "it looks like a copy of a training photo")
        subject = Subject(dataset, examples, y, (model.negative, model.positive), wishes, skipped)

        # 3. Score the rest, in groups, beside baselines and under stress.
        relations = Relations(examples, usable[~(seen | copied)], y, dataset.keys, seed=0)
        rows = relations.rows
        groups, _ = relations.groups(rows)
        judges: Judges = [(rows, model)]
        scored = score(examples, judges, y, groups)
        folds = make_folds(scored.y, scored.groups, relations.lots[rows])
        assessment = assess(subject, judges, scored, scored, folds, relations.lots)

    # 4. Say what was found.
    related = np.isin(dataset.key_hashes(rows), record.keys)
    found = [
        *findings.about_new_data(subject, seen, copied, related, examples.unfamiliar(model.features, rows)),
        *findings.about_conflicts(subject, relations.conflicted, relations.copies, kept_out=False),
        *findings.about_the_results(subject, assessment),
    ]
    notes = [
        f"Yes means '{model.positive}', and no means '{model.negative}'. The classes here are "
        f"{some_of(dataset.classes, 12)}.",
        *dataset.notes,
        f"Scored on {subject.count(len(rows))} that the model was not trained on.",
    ]
    return Run(
        Outcome(
            title=data_name(data),
            model=model,
            subject=subject,
            assessment=assessment,
            findings=findings.most_serious_first(found),
            method="new data",
            notes=notes,
            train=rows[:0],
            test=rows,
            groups=groups,
            command=command_line(["evaluate", "MODEL"], data, {name: v for name, v in given.items() if v}),
        ),
        inputs,
    )


def _labels(dataset: Dataset, model: Model) -> NDArray[np.int8]:
    """For a model of one class against the rest, any other class is a no."""
    known = list(dict.fromkeys([*model.record.classes, model.negative]))
    matches = [[known[index] for index in same_class(name, known)] for name in dataset.classes]
    strangers = [name for name, match in zip(dataset.classes, matches, strict=True) if len(match) != 1]
    yes = [label for label, match in enumerate(matches) if match == [model.positive]]
    if strangers and (len(model.record.classes) == 2 or not yes):
        raise PixlogitError(
            f"The model knows {some_of(model.record.classes)}, and the data has {some_of(strangers)}. "
            "Give the classes the same names."
        )
    return np.isin(dataset.labels, yes).astype(np.int8)
