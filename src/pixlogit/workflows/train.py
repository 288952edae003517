"""`train`: a careful engineer's checklist, from top to bottom."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from pixlogit.data.classes import choose_positive, model_classes
from pixlogit.data.dataset import NONE, Dataset
from pixlogit.data.labelled import data_title, read_data
from pixlogit.encoders.pool import Pool
from pixlogit.evaluation import audit_checks, change_checks, checks
from pixlogit.evaluation.assessment import LabelledData, assess
from pixlogit.evaluation.change_checks import OtherScore
from pixlogit.evaluation.findings import most_serious_first
from pixlogit.evaluation.illustrations import illustrate
from pixlogit.evaluation.invocation import Invocation
from pixlogit.evaluation.label_checks import about_the_labels
from pixlogit.evaluation.learning import learning_curve
from pixlogit.evaluation.metrics import Metrics, Predictions, compute_metrics
from pixlogit.evaluation.outcome import Outcome
from pixlogit.evaluation.result_checks import about_the_results
from pixlogit.evaluation.stress import stress_tests
from pixlogit.fitting.depth import shallowest
from pixlogit.fitting.fit import FitResult, fit_model
from pixlogit.model.drift import learn_usual
from pixlogit.model.record import Record
from pixlogit.splitting.plan import AUDIT, FORWARD, LEAST_IN_A_TEST, NESTED, Plan, require_enough
from pixlogit.splitting.relations import Relations
from pixlogit.support.arrays import Floats, Indices
from pixlogit.support.cluster import running
from pixlogit.support.errors import PixlogitError, some_of
from pixlogit.support.parallel import Runtime
from pixlogit.workflows.modality import modality_of
from pixlogit.workflows.run import Run, paths_among, sift
from pixlogit.workflows.scoring import Scorer, make_plan
from pixlogit.workflows.settings import Settings

_ENOUGH_ROWS = 20_000  # to learn what is usual from


def train(data: Any, labels: Any = None, *, group_by: Any = None, cluster: str | None = None, **options: Any) -> Run:
    """Train on a folder of class folders, on a table with a `target`, on a list of either, or on photos with `labels`.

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
        order_by=settings.order_by,
        weights=settings.weights,
        labels=labels,
        columns=settings.columns,
        ignore=settings.ignore,
        classes=[settings.positive] if settings.positive else [],
    )
    classes, y, meaning, positive = _classes(dataset, settings)
    modality = modality_of(dataset.noun)
    dataset, pool = modality.read(dataset, y, settings, runtime, None)
    y = model_classes(dataset.classes, dataset.labels, positive)[1]  # a table of counts has grown
    usable, unusable = sift(dataset, pool)
    require_enough(y[usable], None, classes, dataset.noun)

    # 2. Split before anything is learned: in time, if the rows have one. Related items stay on one side.
    relations = Relations(pool, usable, y, [dataset.keys, dataset.repeats], settings.seed)
    plan = make_plan(dataset, relations, y, settings.test_fraction)
    if dataset.times and settings.order_by and not plan.in_time:
        raise PixlogitError(
            f"By '{dataset.times.column}', the earlier or the later rows have too few of a class to train on the first "
            f"and score the second. Add rows, or give --order-by {NONE}."
        )
    require_enough(y[plan.train], plan.groups[plan.train], classes, f"training {dataset.noun}")
    why = "it is in a group with the audit sample" if plan.method == AUDIT else "it has a copy in the test folder"
    left_out = dict.fromkeys(plan.copied_from_test.tolist(), why)
    data = LabelledData(dataset, y, classes, unusable, left_out)

    # 3. Choose the penalty, the calibration and the threshold, from the training rows alone.
    variations = pool.variations(plan.train, harmless=True) if settings.augment else []

    def fit(plan: Plan, final: bool = False) -> FitResult:
        linear = modality.fit(pool, y, len(classes), plan, settings, variations, final)
        whole = fit_model(linear, pool, y, classes, plan, settings.threshold, variations)
        return shallowest(whole, pool, y, plan, settings.threshold, variations)

    fitted = fit(plan, final=True)
    model, proba = fitted.model, fitted.out_of_fold.copy()

    # 4. Score items that chose nothing: the test set or, where the model trains on all, the plan's rounds.
    # The out-of-fold rows of one fit would be cheaper, but they made its choices.
    scorer = Scorer(dataset, pool, y, settings, lambda plan: fit(plan).model)
    held_out = scorer.held_out(plan, model)
    scored, others = scorer.predictions(plan, held_out), scorer.other_scores(plan)
    if plan.method == NESTED:
        proba[np.argsort(plan.folds, kind="stable")] = scored.proba
        conflicted = relations.conflicted[scored.rows]
        scored = scored if conflicted.all() else scored.where(~conflicted)
    rows, proba = plan.train[plan.validated], proba[plan.validated]
    out_of_fold = Predictions(rows, y[rows], proba, model.decide(proba), plan.groups[rows], plan.weights_of(rows))

    # 5. Stress the model, set the figures beside baselines, and see whether more data would help.
    stress = stress_tests(pool, held_out, scored, plan.draws)
    learning, half_life = [], model.record.fit["half_life"]
    if any(model.calibration.slopes) and not half_life:
        learning = learning_curve(y, plan, fitted)
    assessment = assess(data, settings.threshold, scored, out_of_fold, plan, modality.cues(pool, dataset), stress)
    assessment = replace(assessment, learning=learning, augmented=settings.augment, shortfall=fitted.shortfall)
    apart = scored.where(~np.isin(scored.rows, plan.similar_to_train))
    without_similar = compute_metrics(apart, settings.threshold) if 0 < len(apart.rows) < len(scored.rows) else None

    # 6. Say what was found. Where the data change or detail is lacking, mistakes are no sign of wrong labels.
    changes = list(change_checks.about_other_scores(others, assessment.metrics))
    if times := dataset.times if plan.in_time else None:
        changes += change_checks.about_time(data, times, plan, assessment, scorer.ignoring_time(plan), half_life)
    remedies = modality.remedies(pool, y, classes, plan) if assessment.weak else []
    doubted = [] if changes or remedies else about_the_labels(data, assessment, model.record.fit.get("base_rate"))
    kept_out = not relations.conflicted[scored.rows].any()
    findings = most_serious_first(
        *checks.about_the_split(data, plan, assessment.metrics, without_similar),
        *checks.about_conflicts(data, relations.conflicted, relations.copies, kept_out),
        *checks.about_copies(data, usable, assessment),
        *checks.about_the_fit(data, fitted, assessment),
        *changes,
        *(audit_checks.about_the_audit(data, plan, assessment) if dataset.steered else ()),
        *about_the_results(data, assessment),
        *doubted,
        *modality.check(pool, plan.train, y[plan.train], classes, None),
        *remedies,
    )
    record = Record(
        trained_on=np.sort(pool.fingerprints[plan.train]),
        tested_on=np.sort(pool.fingerprints[plan.test]),
        keys=np.setdiff1d(dataset.key_hashes(plan.train), np.zeros(1, np.uint64)),
        usual=_usual(fitted, dataset, pool, y[plan.train], plan),
        classes=dataset.classes,
        settings=replace(settings, **dataset.reading).flat() | {"photo_folder": None},  # a model holds no path
        fit=model.record.fit | {"method": plan.method, "ordered_by": times.column if times else None},
        test=assessment.metrics.values(),
    )
    return Outcome(
        title=data_title(source),
        model=replace(model, record=modality.remember(record, pool, y, plan)),
        data=data,
        assessment=assessment,
        findings=findings,
        illustrations=illustrate(pool, held_out, scored, plan.groups, relations, findings),
        effects=modality.effects(model, pool, plan.train),
        drawings=modality.drawings(model),
        plan=plan,
        notes=[meaning, *dataset.notes, *_split_notes(data, plan, scored, without_similar), *map(_other_note, others)],
        invocation=Invocation.of("train", source if labels is None else None, settings.changed()),
        without_similar=without_similar,
        other_scores=others,
    )


def _classes(dataset: Dataset, settings: Settings) -> tuple[tuple[str, ...], Indices, str, int | None]:
    """The model's classes, each item's, a sentence about them, and the yes among the data's."""
    if dataset.in_test is not None and "test_fraction" in settings.changed():
        if dataset.steered:
            raise PixlogitError("--test-fraction has no use here, as the audit rows give the score. Drop it.")
        raise PixlogitError("--test-fraction has no use beside a test folder. Drop it, or name the train folder alone.")
    positive, why = choose_positive(dataset.classes, settings.positive, dataset.class_counts())
    classes, y = model_classes(dataset.classes, dataset.labels, positive)
    if positive is None and (asked := settings.changed().keys() & vars(settings.threshold)):
        raise PixlogitError(
            f"--{min(asked).replace('_', '-')} needs a yes and a no, and there are {len(classes)} classes. "
            "Name the one to look for with --positive."
        )
    if dataset.weights is None:
        require_enough(y[dataset.labels >= 0], None, classes, "example")
    if positive is None:
        return classes, y, f"The {len(classes)} classes are {some_of(classes, 12)}.", None
    return classes, y, f"Yes means '{classes[1]}' ({why}), and no means '{classes[0]}'.", positive


def _usual(fitted: FitResult, dataset: Dataset, pool: Pool, y: Indices, plan: Plan) -> Floats:
    """`y` goes with the training rows."""
    groups, is_table = plan.groups[plan.train], dataset.noun == "row"
    kept = groups % (len(y) // _ENOUGH_ROWS + 1 if is_table else 1) == 0
    proba = np.where(plan.validated[kept, None], fitted.out_of_fold[kept], np.eye(len(fitted.model.classes))[y[kept]])
    traits = fitted.model.encoder.traits(pool, plan.train[kept], fitted=True)
    return learn_usual(traits, y[kept], proba, groups[kept], come_whole=is_table)


def _split_notes(data: LabelledData, plan: Plan, scored: Predictions, without_similar: Metrics | None) -> Iterator[str]:
    trained, tested, times = data.count(len(plan.train)), f"{len(plan.test):,}", data.dataset.times
    if times and plan.in_time:
        start = times.text(np.nanmin(times.values[plan.test]))
        by = (
            "each by a model of the periods before its own"
            if plan.method == FORWARD
            else "by a model of the earlier ones"
        )
        yield (
            f"The rows are in time by '{times.column}' (--order-by overrules). Scored on the latest {tested}, from "
            f"{start} on, {by}. The saved model was then trained on all {trained}."
        )
        return
    if times:
        yield f"By '{times.column}' the rows are in time, but too few of a class are early or late to score them so."
    if not len(plan.test):
        yield (
            f"Trained on all {trained} and scored by {NESTED}, as a test split would not hold "
            f"{LEAST_IN_A_TEST} of each class from several unrelated groups."
        )
    elif plan.method == AUDIT:
        yield f"Trained on {trained}, and scored on the {tested} of the random audit sample."
        yield audit_checks.shares_note(data, scored)
    elif plan.method == "test split":
        yield f"Trained on {trained}, and scored on {tested} others that were set aside first."
    else:
        yield f"Trained on {trained}, and scored on the {tested} in the test folder."
        rest = f" The accuracy without them is {without_similar['accuracy'].value:.1%}." if without_similar else ""
        yield f"Test photos with a similar one in training: {len(plan.similar_to_train):,}.{rest}"


def _other_note(other: OtherScore) -> str:
    what = "may say when each row arose" if other.doubt.times else "may be a subject or a category"
    area, accuracy = other.metrics.estimates["auc"], other.metrics["accuracy"].value
    ranking = f" and the AUC {area.value:.3f} ({area.low:.3f} to {area.high:.3f})" if area else ""
    return (
        f"'{other.doubt.column}' {what}. On {other.rows}, the accuracy is {accuracy:.1%}{ranking}; "
        f"{other.option} makes that the score."
    )
