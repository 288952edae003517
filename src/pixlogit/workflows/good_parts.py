"""`train` and `evaluate` for a model of good parts alone. Any defects are only measured."""

from collections.abc import Sequence
from dataclasses import replace
from typing import cast

import numpy as np

from pixlogit.core.checks.change import about_drift
from pixlogit.core.checks.copies import about_conflicts
from pixlogit.core.checks.evidence import EvaluationEvidence, Evidence
from pixlogit.core.checks.new_data import about_new_data
from pixlogit.core.checks.results import about_unusable
from pixlogit.core.checks.split import about_look_alikes
from pixlogit.core.conformal import rate_text
from pixlogit.core.dataset import Dataset
from pixlogit.core.evaluation.assessment import Assessment, assess_inspection
from pixlogit.core.evaluation.findings import Diagnosis, Finding, most_serious_first
from pixlogit.core.evaluation.held_out import as_predictions, predict_held_out
from pixlogit.core.evaluation.illustrations import illustrate
from pixlogit.core.evaluation.inspection import InspectionResult
from pixlogit.core.evaluation.invocation import Invocation
from pixlogit.core.evaluation.kinds_of_defect import KindOfDefect
from pixlogit.core.evaluation.labelled_data import LabelledData
from pixlogit.core.evaluation.stress import HeldOut
from pixlogit.core.fitting.problem import GoodItems, Problem
from pixlogit.core.kind import LoadedData
from pixlogit.core.metrics import Predictions
from pixlogit.core.options import TrainOptions
from pixlogit.core.splitting.good_parts import split_for_good_parts
from pixlogit.core.splitting.split import MIN_GOOD_GROUPS, MIN_PER_CLASS, Split
from pixlogit.photos.features.encoder import PhotoEncoder
from pixlogit.photos.features.items import LoadedPhotos
from pixlogit.photos.finish import read_as_in_use, ready_for_use
from pixlogit.photos.fit import Augmentation
from pixlogit.photos.good_parts import checks
from pixlogit.photos.good_parts.fit import GoodPartsFit, fit_good_parts
from pixlogit.photos.good_parts.good_class import DEFAULT_FALSE_ALARMS, MIN_GOOD_PHOTOS, can_learn_from
from pixlogit.photos.good_parts.oddities import oddities
from pixlogit.photos.heads.base import PhotoBatch
from pixlogit.photos.model import GoodPartsModel
from pixlogit.photos.video.checks import about_the_clips
from pixlogit.support.arrays import Floats
from pixlogit.support.errors import PixlogitError, counted, some_of
from pixlogit.workflows.history import with_its_history

# Times the distance of the farthest good photo. So far out lie another object and an empty frame, but no good part,
# whose rate of false alarms this would add to, and hardly a defect.
_UNFAMILIAR_MARGIN = 4.5
_SHOWN = 6
_CHECKS = [
    about_conflicts,
    about_the_clips,
    checks.about_the_misses,
    checks.about_the_rate,
    checks.about_small_changes,
    checks.about_the_detail,
    about_unusable,
]


def train_on_good_parts(
    loaded: LoadedData, options: TrainOptions, title: str, invocation: Invocation
) -> InspectionResult:
    dataset = _with_its_defects(loaded.dataset)
    loaded = replace(loaded, dataset=dataset)
    photos = cast(LoadedPhotos, loaded.items)
    usable, unusable = dataset.usable_rows(photos.errors)
    _require_enough(int(np.sum(dataset.y[usable] == 0)), dataset)
    relations = loaded.relations(usable, seed=options.seed)
    split = split_for_good_parts(relations, dataset.y, None if dataset.actively_sampled else dataset.in_test)
    _require_enough(len(split.train), dataset)

    model, learned = fit_alone(photos, dataset, split, options)
    read_as_in_use(model, photos, split.test)
    left_out = dict.fromkeys(split.copied_from_test.tolist(), "it has a copy among the defects or the test photos")
    data = LabelledData(dataset, model.task, unusable, left_out)
    assessment = _assess_in_training(model, learned, data, photos, split, options)
    model = with_its_history(model, loaded, split, options).with_metadata(test=assessment.metrics.values())
    evidence = Evidence(model, data, photos, relations, split, assessment)
    findings = [*checks.about_outliers(learned.outliers, dataset.names, model.classes[0]), *about_look_alikes(evidence)]
    scores = learned.scores_of_all(PhotoBatch(model.scorer.encoder, photos, split.test))
    return _result(evidence, findings, scores, title, _training_notes(data, split, options), invocation)


def evaluate_on_parts(
    evidence: EvaluationEvidence, title: str, notes: list[str], invocation: Invocation
) -> InspectionResult:
    rows = evidence.split.test
    scores = np.full(len(evidence.data.y), np.nan)
    scores[rows] = evidence.model.scorer.decision_function(evidence.loaded, rows).more["anomaly_score"]
    findings = [*about_new_data(evidence), *about_drift(evidence)]
    return replace(_result(evidence, findings, scores, title, notes, invocation), drift=evidence.drift)


def _with_its_defects(dataset: Dataset) -> Dataset:
    """Those that were set aside get their labels back, and all of them count as `defective`."""
    kinds = {name: rows for name, rows in dataset.set_aside.items() if len(rows)}
    labels = dataset.labels.copy()
    for label, rows in enumerate(kinds.values(), 1):
        labels[rows] = label
    return replace(
        dataset, classes=[*dataset.classes, *kinds], labels=labels, class_map=[0] + [1] * len(kinds), set_aside={}
    )


def _require_enough(count: int, dataset: Dataset) -> None:
    if count < MIN_GOOD_PHOTOS:
        raise PixlogitError(
            f"Training on good parts alone needs at least {MIN_GOOD_PHOTOS} usable photos of '{dataset.good}': "
            f"add {MIN_GOOD_PHOTOS - count} more (there are {count})."
        )


def fit_alone(
    photos: LoadedPhotos, dataset: Dataset, split: Split, options: TrainOptions
) -> tuple[GoodPartsModel, GoodPartsFit]:
    rows = split.train
    good = GoodItems(0, rows, np.where(np.isin(np.arange(len(split.groups)), rows), split.groups, -1))
    if not can_learn_from(good):
        raise PixlogitError(
            f"The photos of '{dataset.good}' are copies of each other, or show fewer than {MIN_GOOD_GROUPS} subjects, "
            "so they cannot show how much good parts differ. Add photos of other parts."
        )
    encoder = PhotoEncoder.fit(photos, rows, split.folds)
    augmentation = Augmentation.of(photos, rows) if options.augment else None
    rate = options.threshold.max_false_alarms or DEFAULT_FALSE_ALARMS
    learned = fit_good_parts(PhotoBatch(encoder, photos, rows), augmentation, good, 1, rate)
    novelty = encoder.novelty
    assert novelty is not None
    assert novelty.held_out is not None
    farthest = float(novelty.held_out[~np.isin(rows, learned.outliers)].max())
    encoder = replace(encoder, novelty=replace(novelty, limit=max(novelty.limit, _UNFAMILIAR_MARGIN * farthest)))
    model = GoodPartsModel.of(encoder, learned.head, dataset.classes[0])
    model = model.with_metadata(fit={"threshold_reason": f"at most {rate_text(learned.head.rate)} false alarms"})
    problem = Problem(dataset.y, model.task, split, options.threshold)
    return ready_for_use(model, photos, problem, model.task.probabilities(learned.scores[:, None])), learned


def _assess_in_training(
    model: GoodPartsModel,
    learned: GoodPartsFit,
    data: LabelledData,
    photos: LoadedPhotos,
    split: Split,
    options: TrainOptions,
) -> Assessment:
    """Where no good photo was kept for a test, each training photo stands in, as seen without its own group."""
    kept = ~np.isin(split.train, learned.outliers)
    proba = model.task.probabilities(learned.scores[kept, None])
    out_of_fold = as_predictions(split.train[kept], proba, model.task, data.y, split)
    held_out = [HeldOut(split.test, model)]
    scored = predict_held_out(photos, held_out, data.y, split)
    if scored.y.all():
        scored = Predictions.joined([scored, out_of_fold])
        groups = (out_of_fold.rows[out_of_fold.groups == group] for group in np.unique(out_of_fold.groups))
        held_out = [HeldOut(rows, replace(model, scorer=model.scorer.without(rows))) for rows in groups]
    assessment = assess_inspection(photos, held_out, scored, split, options.threshold)
    return replace(assessment, out_of_fold=out_of_fold, is_training=True, augmented=options.augment)


def _result(
    evidence: Evidence,
    findings: Sequence[Finding],
    scores: Floats,
    title: str,
    notes: list[str],
    invocation: Invocation,
) -> InspectionResult:
    model = cast(GoodPartsModel, evidence.model)
    photos = cast(LoadedPhotos, evidence.loaded)
    head = model.scorer.anomaly
    assert head is not None
    data = evidence.data
    scored = evidence.assessment.scored
    findings = most_serious_first([*findings, *(finding for check in _CHECKS for finding in check(evidence))])
    good = evidence.rows[data.y[evidence.rows] == 0]
    defects = scored.rows[scored.y == 1]
    defects = defects[np.argsort(scores[defects], kind="stable")]
    shown = np.unique(np.linspace(0, len(defects) - 1, min(_SHOWN, len(defects))).round().astype(int))
    no_mistakes = scored.where(np.zeros(len(scored.y), bool))
    return InspectionResult(
        title=title,
        model=model,
        data=data,
        assessment=evidence.assessment,
        findings=findings,
        illustrations=illustrate(photos, [], no_mistakes, evidence.split.groups, evidence.relations, findings),
        diagnosis=Diagnosis([]),
        split=evidence.split,
        notes=notes,
        invocation=invocation,
        kinds=_kinds(data.dataset, scored),
        rate=head.rate,
        anomaly_scores=scores,
        p_values=np.where(np.isnan(scores), np.nan, head.negatives.p_values(scores)),
        oddest=oddities(model, photos, good[np.argsort(-scores[good], kind="stable")][:_SHOWN].tolist()),
        defects=oddities(model, photos, defects[shown].tolist()),
    )


def _kinds(dataset: Dataset, scored: Predictions) -> list[KindOfDefect]:
    defects = scored.where(scored.y == 1)
    labels = dataset.labels[defects.rows]
    by_kind = ((dataset.classes[label], defects.where(labels == label)) for label in np.unique(labels))
    return [KindOfDefect.of(name, some.predicted == 1, some.groups) for name, some in by_kind]


def _training_notes(data: LabelledData, split: Split, options: TrainOptions) -> list[str]:
    good = data.classes[0]
    groups = len(np.unique(split.groups[split.train]))
    related = f", which count as {groups:,} unrelated ones" if groups < len(split.train) else ""
    notes = [f"Trained on {data.members(0, len(split.train))} alone{related}."]
    if defects := int(data.y[split.test].sum()):
        notes.append(
            f"{counted(defects, 'defect')} served only to measure it. With {MIN_PER_CLASS} of one kind among the "
            "training photos, from more than one subject, it learns from them too, and gives probabilities."
        )
    if tested := len(split.test) - defects:
        notes.append(f"Its false alarms were counted on the {tested:,} '{good}' photos in the test folder.")
    unused = options.changed().keys() & {*vars(options.threshold), "positive", "test_fraction"} - {"max_false_alarms"}
    if unused:
        listed = some_of(sorted(f"--{name.replace('_', '-')}" for name in unused)).replace("'", "")
        notes.append(f"Not used until it learns from defects: {listed}.")
    return [*notes, *data.dataset.notes]
