"""`evaluate`: the figures, checks and report for a saved model on other labelled data."""

from dataclasses import replace
from typing import Any

import numpy as np

from pixlogit.data.labelled import data_title
from pixlogit.data.tables.options import TableOptions
from pixlogit.evaluation import checks
from pixlogit.evaluation.assessment import assess
from pixlogit.evaluation.change_checks import about_drift
from pixlogit.evaluation.findings import most_serious_first
from pixlogit.evaluation.illustrations import illustrate
from pixlogit.evaluation.invocation import Invocation
from pixlogit.evaluation.label_checks import about_the_labels
from pixlogit.evaluation.outcome import Outcome
from pixlogit.evaluation.result_checks import about_the_results
from pixlogit.evaluation.stress import HeldOut, predict_held_out, stress_tests
from pixlogit.model.model import Model, load
from pixlogit.splitting.plan import plan_for_a_saved_model
from pixlogit.splitting.relations import Relations
from pixlogit.support.cluster import running
from pixlogit.support.errors import some_of
from pixlogit.support.files import PathLike
from pixlogit.workflows.modality import modality_of
from pixlogit.workflows.new_data import meet, read_for, threshold_options
from pixlogit.workflows.run import Run, paths_among


def evaluate(
    model: Model | PathLike,
    data: Any,
    labels: Any = None,
    *,
    target: str | None = None,
    photo_column: str | None = None,
    group_by: Any = None,
    threshold: float | None = None,
    precision: str = "fast",
    cluster: str | None = None,
    **table_options: str | None,
) -> Run:
    """Items that the model was trained on are counted and left unscored. `target` defaults to the model's."""
    inputs = paths_among(model, data)
    given = {"target": target, "photo_column": photo_column, "group_by": group_by}
    options: dict[str, Any] = {name: value for name, value in given.items() if isinstance(value, str)} | table_options
    options |= {"threshold": threshold, "precision": None if precision == "fast" else precision}
    invocation = Invocation.of("evaluate", data if labels is None else None, options, model)
    model = model if isinstance(model, Model) else load(model)
    model = model if threshold is None else model.with_threshold(threshold)
    record, modality = model.record, modality_of(model.encoder.noun)

    # 1. Read the data as in training, and set aside what the model has seen.
    dataset = read_for(model, data, labels, given, TableOptions.from_keywords(evaluate, table_options))
    with running(precision, cluster) as runtime:
        new = meet(model, dataset, group_by, runtime)
        labelled, pool, dataset, y = new.data, new.pool, new.data.dataset, new.data.y

        # 2. Score the rest, in groups, under stress and beside baselines.
        relations = Relations(pool, new.rows, y, [dataset.keys, dataset.repeats], seed=0)
        plan, rows, held_out = (
            plan_for_a_saved_model(relations, y).weighted(dataset.weights),
            relations.rows,
            [HeldOut(relations.rows, model)],
        )
        scored = predict_held_out(pool, held_out, y, plan)
        stress = stress_tests(pool, held_out, scored, plan.draws)
        assessment = assess(
            labelled, threshold_options(model), scored, scored, plan, modality.cues(pool, dataset), stress
        )
        assessment = replace(assessment, augmented=bool(record.settings.get("augment")))

    # 3. Say what was found. Where the data have changed, mistakes are no sign of wrong labels.
    batch = model.batch()
    batch.add(pool, np.eye(len(model.classes))[scored.y], scored.rows)
    changes = list(about_drift(labelled, assessment, batch.changes(), model.encoder.transform(pool, rows).unfamiliar))
    doubted = [] if changes else about_the_labels(labelled, assessment, record.fit.get("base_rate"))
    findings = most_serious_first(
        *checks.about_new_data(labelled, new.seen, np.isin(dataset.key_hashes(rows), record.keys), record),
        *checks.about_conflicts(labelled, relations.conflicted, relations.copies, kept_out=False),
        *changes,
        *about_the_results(labelled, assessment),
        *doubted,
        *modality.check(pool, rows, scored.y, model.classes, model.encoder),
    )
    meaning = f"Yes means '{model.positive}', and no means '{model.negative}'. " if model.is_binary else ""
    unseen = "" if new.seen.unknown.any() else " that were not recognised from training"
    notes = [
        f"{meaning}The classes here are {some_of(dataset.classes, 12)}.",
        *dataset.notes,
        f"Scored on {labelled.count(len(rows))}{unseen}.",
    ]
    shown = illustrate(pool, held_out, scored, plan.groups, relations, findings), modality.effects(model, pool, rows)
    outcome = Outcome(data_title(data), model, labelled, assessment, findings, *shown, plan, notes, invocation)
    return Run(replace(outcome, drift=batch.changes(), drawings=modality.drawings(model)), inputs)
