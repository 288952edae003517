"""`train`: a careful engineer's checklist, from top to bottom."""

from dataclasses import replace
from typing import Any

import numpy as np

from pixlogit.data.classes import choose_positive, model_classes
from pixlogit.data.labelled import data_name, read_data
from pixlogit.encoders.pool import Pool
from pixlogit.evaluation import checks
from pixlogit.evaluation.assessment import LabelledData, assess
from pixlogit.evaluation.findings import most_serious_first
from pixlogit.evaluation.illustrations import illustrate
from pixlogit.evaluation.learning import learning_curve
from pixlogit.evaluation.metrics import Metrics, Predictions, compute_metrics
from pixlogit.evaluation.outcome import Outcome
from pixlogit.evaluation.stress import HeldOut, predict_held_out, stress_tests
from pixlogit.fitting.fit import FitResult, fit_model
from pixlogit.model.record import Record
from pixlogit.splitting.copies import sketches
from pixlogit.splitting.plan import LEAST_IN_A_TEST, NESTED, Plan, plan_as_given, plan_by_groups, require_enough
from pixlogit.splitting.relations import Relations
from pixlogit.support.arrays import Indices
from pixlogit.support.cluster import running
from pixlogit.support.errors import PixlogitError, some_of
from pixlogit.support.parallel import Runtime
from pixlogit.workflows.modality import modality_of
from pixlogit.workflows.run import Run, command_line, paths_among, sift
from pixlogit.workflows.settings import Settings


def train(data: Any, labels: Any = None, *, group_by: Any = None, cluster: str | None = None, **options: Any) -> Run:
    """Train on a folder of class folders, on a table with a `target`, or on photos with their `labels`.

    The options are those of the command line, with underscores. Nothing is written until you save.
    """
    settings = Settings.of(**options, group_by=group_by if isinstance(group_by, str) else None)
    with running(settings.precision, cluster) as runtime:
        return Run(_train(data, labels, group_by, settings, runtime), paths_among(data))


def _train(source: Any, labels: Any, group_by: Any, settings: Settings, runtime: Runtime) -> Outcome:
    # 1. Read the data, and refuse early what cannot work.
    dataset = read_data(
        source,
        settings.table,
        target=settings.target,
        photo_column=settings.photo_column,
        group_by=group_by,
        labels=labels,
        columns=settings.columns,
        ignore=settings.ignore,
        classes=[settings.positive] if settings.positive else [],
    )
    if dataset.in_test is not None and "test_fraction" in settings.changed():
        raise PixlogitError("--test-fraction has no use beside a test folder. Drop it, or name the train folder alone.")
    positive, why_positive = choose_positive(dataset.classes, settings.positive, dataset.class_counts())
    classes, y = model_classes(dataset.classes, dataset.labels, positive)
    if positive is None and (asked := settings.changed().keys() & vars(settings.threshold)):
        raise PixlogitError(
            f"--{min(asked).replace('_', '-')} needs a yes and a no, and there are {len(classes)} classes. "
            "Name the one to look for with --positive."
        )
    require_enough(y[dataset.labels >= 0], None, classes, "example")
    modality = modality_of(dataset.noun)
    pool = modality.read(dataset, settings, runtime, None)
    usable, unusable = sift(dataset, pool)
    require_enough(y[usable], None, classes, dataset.noun)

    # 2. Split before anything is learned. Copies and similar items stay on one side.
    relations = Relations(pool, usable, y, dataset.keys, settings.seed)
    if dataset.in_test is not None and dataset.in_test[usable].any():
        plan = plan_as_given(relations, y, dataset.in_test)
    else:
        plan = plan_by_groups(relations, y, settings.test_fraction)
    require_enough(y[plan.train], plan.groups[plan.train], classes, f"training {dataset.noun}")
    left_out = dict.fromkeys(plan.copied_from_test.tolist(), "it has a copy in the test folder")
    data = LabelledData(dataset, y, classes, unusable, left_out)

    # 3. Choose the penalty, the calibration and the threshold, from the training rows alone.
    variations = pool.variations(plan.train, harmless=True) if settings.augment else []

    def fit(plan: Plan, folds: Indices | None = None) -> FitResult:
        encoder = modality.ENCODER.fit(pool, plan.train, folds)
        return fit_model(encoder, pool, y, classes, plan, settings.threshold, variations)

    fitted = fit(plan, plan.folds)
    model, proba = fitted.model, fitted.out_of_fold.copy()

    # 4. Score items that chose nothing: the test set or, where it would be too small, the outer folds.
    # The out-of-fold rows of one fit would be cheaper, but they made its choices.
    nested = plan.method == NESTED
    held_out = [HeldOut(one.test, fit(one).model) for one in plan.nested(y)] if nested else [HeldOut(plan.test, model)]
    scored = predict_held_out(pool, held_out, y, plan.groups)
    if nested:
        proba[np.argsort(plan.folds, kind="stable")] = scored.proba
        conflicted = relations.conflicted[scored.rows]
        scored = scored if conflicted.all() else scored.where(~conflicted)
    out_of_fold = Predictions(plan.train, y[plan.train], proba, model.decide(proba), plan.groups[plan.train])

    # 5. Stress the model, set the figures beside baselines, and see whether more data would help.
    stress = stress_tests(pool, held_out, scored, plan.draws)
    assessment = assess(data, settings.threshold, scored, out_of_fold, plan, modality.cues(pool), stress)
    apart = scored.where(~np.isin(scored.rows, plan.similar_to_train))
    without_similar = compute_metrics(apart, settings.threshold) if 0 < len(apart.rows) < len(scored.rows) else None
    learning = []
    if any(model.calibration.slopes):
        learning = learning_curve(model.encoder.transform(pool, plan.train).X, y, plan, fitted)

    # 6. Say what was found.
    kept_out = not relations.conflicted[scored.rows].any()
    findings = most_serious_first(
        *checks.about_the_split(data, plan, assessment.metrics, without_similar),
        *checks.about_conflicts(data, relations.conflicted, relations.copies, kept_out),
        *checks.about_the_fit(data, fitted),
        *checks.about_the_results(data, assessment),
        *modality.check(pool, plan.train, out_of_fold.y, out_of_fold.groups, assessment.weak, None),
    )
    record = _record(data, pool, plan, settings, model.record.fit, assessment.metrics)
    notes = [
        f"The {len(classes)} classes are {some_of(classes, 12)}."
        if positive is None
        else f"Yes means '{classes[1]}' ({why_positive}), and no means '{classes[0]}'.",
        *dataset.notes,
        *_split_notes(data, plan, without_similar),
    ]
    return Outcome(
        title=data_name(source),
        model=replace(model, record=record),
        data=data,
        assessment=assessment,
        findings=findings,
        illustrations=illustrate(pool, held_out, scored, plan.groups, findings),
        effects=modality.effects(model),
        plan=plan,
        notes=notes,
        command=command_line(["train"], source, settings.changed()),
        without_similar=without_similar,
        learning=learning,
    )


def _split_notes(data: LabelledData, plan: Plan, without_similar: Metrics | None) -> list[str]:
    trained, tested = data.count(len(plan.train)), f"{len(plan.test):,}"
    if not len(plan.test):
        return [
            f"Trained on all {trained} and scored by {NESTED}, as a test split would not hold "
            f"{LEAST_IN_A_TEST} of each class from several unrelated groups."
        ]
    if plan.method == "test split":
        return [f"Trained on {trained}, and scored on {tested} others that were set aside first."]
    similar = f"Test photos with a similar one in training: {len(plan.similar_to_train):,}."
    if without_similar:
        similar += f" The accuracy without them is {without_similar['accuracy'].value:.1%}."
    return [f"Trained on {trained}, and scored on the {tested} in the test folder.", similar]


def _record(data: LabelledData, pool: Pool, plan: Plan, settings: Settings, fit: dict, metrics: Metrics) -> Record:
    dataset, y, sketched = data.dataset, data.y, sketches(pool, plan.train)
    return Record(
        trained_on=np.sort(pool.fingerprints[plan.train]),
        tested_on=np.sort(pool.fingerprints[plan.test]),
        sketches=sketched,
        sketch_labels=y[plan.train][: len(sketched)].astype(np.uint8),
        keys=np.setdiff1d(dataset.key_hashes(plan.train), np.zeros(1, np.uint64)),
        classes=dataset.classes,
        settings=replace(settings, **dataset.reading).flat(),
        fit=fit | {"method": plan.method},
        test=metrics.values(),
    )
