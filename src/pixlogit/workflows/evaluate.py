"""`evaluate`: the metrics, checks and report for a saved model on other labelled data."""

from dataclasses import replace
from typing import Any

import numpy as np

from pixlogit.core.by_target import ByTarget
from pixlogit.core.checks.checklist import EVALUATION_CHECKS, run_checks
from pixlogit.core.checks.evidence import EvaluationEvidence
from pixlogit.core.evaluation.assessment import assess, assess_inspection
from pixlogit.core.evaluation.held_out import predict_held_out
from pixlogit.core.evaluation.illustrations import illustrate
from pixlogit.core.evaluation.invocation import Invocation
from pixlogit.core.evaluation.result import RunResult
from pixlogit.core.evaluation.stress import HeldOut, shared_sample, stress_tests
from pixlogit.core.evaluation.targets import MultiTargetResult
from pixlogit.core.model import Model
from pixlogit.core.options import TableOptions, TrainOptions
from pixlogit.core.predictor import Predictor
from pixlogit.core.splitting.folds import random_keys
from pixlogit.core.splitting.split import split_for_a_saved_model
from pixlogit.support.arrays import Indices
from pixlogit.support.cluster import running
from pixlogit.support.errors import PixlogitError, TooFewCases, some_of
from pixlogit.support.files import PathLike
from pixlogit.support.parallel import Runtime
from pixlogit.workflows.eval_data import EvalData, load_eval_data, read_for, threshold_options
from pixlogit.workflows.kinds import kind_of, load
from pixlogit.workflows.read import data_title
from pixlogit.workflows.run import MultiTargetRun, Run, paths_among
from pixlogit.workflows.set_aside import measure_set_aside


def evaluate(
    model: Predictor | PathLike,
    data: Any,
    labels: Any = None,
    *,
    target: str | None = None,
    photo_column: str | None = None,
    group_by: Any = None,
    threshold: ByTarget[float] | None = None,
    precision: str = "fast",
    cluster: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    date_order: str | None = None,
    photo_folder: str | None = None,
) -> Run | Any:
    """Items that the model was trained on are counted and left unscored. `target` defaults to the model's."""
    table = TableOptions(sheet, encoding, delimiter, decimal, date_order, photo_folder)
    reading = TrainOptions(target=target, photo_column=photo_column, table=table)
    given = {
        "target": target,
        "photo_column": photo_column,
        "group_by": group_by if isinstance(group_by, str) else None,
        **vars(table),
        "threshold": threshold,
        "precision": None if precision == "fast" else precision,
    }
    invocation = Invocation.of("evaluate", data if labels is None else None, given, model)
    inputs = paths_among(model, data)
    opened = model if isinstance(model, Predictor) else load(model)
    opened = opened if threshold is None else opened.with_threshold(threshold)
    with running(precision, cluster) as runtime:
        if not isinstance(opened, Model):
            if target or labels is not None or not isinstance(group_by, str | None):
                raise PixlogitError("A model of several targets is scored on a table that has their columns.")
            reading = replace(reading, group_by=group_by)
            return MultiTargetRun(_evaluate_targets(opened, data, reading, runtime, invocation), inputs)
        new = load_eval_data(opened, read_for(opened, data, labels, group_by, reading), group_by, runtime)
        return Run(_evaluate(opened, new, data_title(data), invocation), inputs)


def _evaluate_targets(
    model: Any, data: Any, options: TrainOptions, runtime: Runtime, invocation: Invocation
) -> MultiTargetResult:
    from pixlogit.workflows.read_targets import read_for_a_model  # loads the code for photos

    listing = read_for_a_model(model, data, options)
    shared = kind_of(listing.photos).load(listing.photos, TrainOptions(), runtime, model)
    left_out = {name: "The table has no column for it." for name in model.targets if name not in listing.targets}
    each = {}
    for name in listing.targets:
        try:
            each[name] = load_eval_data(model.targets[name], listing.for_target(name), None, runtime, shared)
        except TooFewCases as error:
            left_out[name] = str(error)
    if not each:
        raise PixlogitError(left_out[next(iter(listing.targets))])
    sort_keys = random_keys(shared.items.fingerprints, 0)
    to_stress = shared_sample([(new.data.y, new.rows) for new in each.values()], sort_keys, shared.items.stress_size)
    title = data_title(data)
    results = {name: _evaluate(model.targets[name], new, title, invocation, to_stress) for name, new in each.items()}
    return MultiTargetResult(model, results, left_out, invocation)


def _evaluate(
    model: Model, new: EvalData, title: str, invocation: Invocation, to_stress: Indices | None = None
) -> RunResult:
    evidence = _gather_evidence(model, new, to_stress)
    if not model.task.gives_probabilities:
        from pixlogit.workflows.good_parts import evaluate_on_parts  # loads the code for photos

        return evaluate_on_parts(evidence, title, _notes(model, new), invocation)
    diagnosis = kind_of(new.data.dataset).diagnose(evidence)
    findings = run_checks(EVALUATION_CHECKS, evidence, diagnosis)
    held_out = [HeldOut(evidence.rows, model)]
    scored = evidence.assessment.scored
    return RunResult(
        title=title,
        model=model,
        data=new.data,
        assessment=evidence.assessment,
        findings=findings,
        illustrations=illustrate(
            evidence.loaded, held_out, scored, evidence.split.groups, evidence.relations, findings
        ),
        diagnosis=diagnosis,
        split=evidence.split,
        notes=_notes(model, new),
        invocation=invocation,
        drift=evidence.drift,
        kinds=measure_set_aside(model, new.loaded),
    )


def _gather_evidence(model: Model, new: EvalData, to_stress: Indices | None) -> EvaluationEvidence:
    """Scores the items in groups, under stress and beside baselines, and sees how they differ from training."""
    data = new.data
    items = new.loaded.items
    relations = new.loaded.relations(new.rows)
    split = split_for_a_saved_model(relations, data.y, strict=not model.task.gives_probabilities)
    split = split.weighted(data.dataset.weights)
    held_out = [HeldOut(split.test, model)]
    scored = predict_held_out(items, held_out, data.y, split)
    options = threshold_options(model)
    if model.task.gives_probabilities:
        stress = stress_tests(items, held_out, scored, split.sort_keys, among=to_stress)
        assessment = assess(data, options, scored, scored, split, new.loaded.shortcuts, stress)
    else:
        assessment = assess_inspection(items, held_out, scored, split, options)
    assessment = replace(assessment, augmented=bool(model.metadata.settings.get("augment")))
    monitor = model.batch()
    # A model of good parts expects the defects to differ from all that it has seen.
    expected = scored if model.task.gives_probabilities else scored.where(scored.y == 0)
    monitor.add(items, expected.rows, np.eye(len(model.classes))[expected.y])
    unfamiliar = model.scorer.decision_function(items, expected.rows).unfamiliar
    return EvaluationEvidence(model, data, items, relations, split, assessment, new.seen, monitor.changes(), unfamiliar)


def _notes(model: Model, new: EvalData) -> list[str]:
    dataset = new.data.dataset
    meaning = f"Yes means '{model.positive}', and no means '{model.negative}'. " if model.positive else ""
    unseen = "" if new.seen.unknown.any() else " that were not recognised from training"
    return [
        f"{meaning}The classes here are {some_of(dataset.classes, 12)}.",
        *dataset.notes,
        f"Scored on {new.data.count(len(new.rows))}{unseen}.",
    ]
