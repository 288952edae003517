"""Training for one target: a careful engineer's checklist, from top to bottom."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from pixlogit.core.checks.checklist import TRAINING_CHECKS, run_checks
from pixlogit.core.checks.evidence import TrainingEvidence
from pixlogit.core.classes import NONE, choose_positive, model_classes
from pixlogit.core.dataset import Dataset
from pixlogit.core.evaluation.assessment import Assessment, assess
from pixlogit.core.evaluation.held_out import OtherSplits, as_predictions, fit_held_out, predict_held_out
from pixlogit.core.evaluation.illustrations import illustrate
from pixlogit.core.evaluation.invocation import Invocation
from pixlogit.core.evaluation.labelled_data import LabelledData
from pixlogit.core.evaluation.learning_curve import learning_curve
from pixlogit.core.evaluation.result import RunResult
from pixlogit.core.evaluation.stress import HeldOut, stress_tests
from pixlogit.core.fitting.problem import GoodItems, Problem
from pixlogit.core.kind import DataKind, LoadedData, Trained
from pixlogit.core.metrics import Metrics
from pixlogit.core.options import TrainOptions
from pixlogit.core.splitting.choose import make_split
from pixlogit.core.splitting.relations import Relations
from pixlogit.core.splitting.split import AUDIT, NESTED, Split, require_enough
from pixlogit.core.task import Task, task_for
from pixlogit.support.arrays import Indices
from pixlogit.support.errors import PixlogitError, some_of
from pixlogit.support.parallel import Runtime
from pixlogit.workflows.history import with_its_history
from pixlogit.workflows.kinds import kind_of
from pixlogit.workflows.notes import other_score_note, split_notes
from pixlogit.workflows.set_aside import measure_set_aside


def train_one_target(
    dataset: Dataset, options: TrainOptions, runtime: Runtime, title: str, invocation: Invocation
) -> RunResult:
    kind = kind_of(dataset)
    dataset = kind.with_good_class(dataset, options)
    if dataset.classes == [dataset.good]:
        from pixlogit.workflows.good_parts import train_on_good_parts  # loads the code for photos

        return train_on_good_parts(kind.load(dataset, options, runtime), options, title, invocation)
    dataset, task, meaning = choose_task(dataset, options)
    loaded = kind.load(dataset, options, runtime)
    data, relations, split = split_data(loaded, task, options)
    training = Training.fit(kind, loaded, data, relations, split, options)
    if not split.outer_folds:
        kind.read_as_in_use(training.trained.fitted.model, loaded.items, split.test)
    return training.result(kind, title, meaning, invocation)


@dataclass(frozen=True)
class Training:
    """A fitted model, which has yet to be scored and checked."""

    loaded: LoadedData
    data: LabelledData
    relations: Relations
    options: TrainOptions
    problem: Problem
    trained: Trained

    @classmethod
    def fit(
        cls,
        kind: DataKind,
        loaded: LoadedData,
        data: LabelledData,
        relations: Relations,
        split: Split,
        options: TrainOptions,
    ) -> "Training":
        problem = Problem(data.y, data.task, split, options.threshold, good_items(data, relations, split))
        return cls(loaded, data, relations, options, problem, kind.fit(loaded.items, problem, options))

    @property
    def split(self) -> Split:
        return self.problem.split

    def result(
        self, kind: DataKind, title: str, meaning: str, invocation: Invocation, to_stress: Indices | None = None
    ) -> RunResult:
        """The stress tests choose among the scored items, or among those of them that are named."""
        trained = self.trained
        split = self.split
        held_out = fit_held_out(split, trained.fit_again, trained.fitted.model, trained.side_by_side)
        evidence = self._evidence(self._assess(held_out, to_stress))
        scored = evidence.assessment.scored
        diagnosis = kind.diagnose(evidence)
        diagnosis = replace(diagnosis, findings=[*trained.findings, *diagnosis.findings])
        findings = run_checks(TRAINING_CHECKS, evidence, diagnosis)
        return RunResult(
            title=title,
            model=evidence.model,
            data=self.data,
            assessment=evidence.assessment,
            findings=findings,
            illustrations=illustrate(self.loaded.items, held_out, scored, split.groups, self.relations, findings),
            diagnosis=diagnosis,
            split=split,
            notes=[
                meaning,
                *self.data.dataset.notes,
                *split_notes(self.data, split, scored, evidence.without_similar),
                *map(other_score_note, evidence.other_scores),
            ],
            invocation=invocation,
            without_similar=evidence.without_similar,
            other_scores=evidence.other_scores,
            kinds=measure_set_aside(evidence.model, self.loaded),
        )

    def _evidence(self, assessment: Assessment) -> TrainingEvidence:
        loaded = self.loaded
        relations = partial(loaded.relations, seed=self.options.seed)
        other_splits = OtherSplits(self.data.dataset, loaded.items, self.problem, relations, self.trained.fit_again)
        model = with_its_history(self.trained.fitted.model, loaded, self.split, self.options)
        return TrainingEvidence(
            model=model.with_metadata(test=assessment.metrics.values()),
            data=self.data,
            loaded=loaded.items,
            relations=self.relations,
            split=self.split,
            assessment=assessment,
            fitted=self.trained.fitted,
            other_scores=other_splits.of_candidates(),
            ignoring_time=other_splits.ignoring_time() if self.split.in_time else None,
            without_similar=_without_similar(assessment, self.data.task, self.split),
        )

    def _assess(self, held_out: list[HeldOut], to_stress: Indices | None) -> Assessment:
        """Scores items that chose nothing. The fit's out-of-fold rows would be cheaper, but they made its choices."""
        items = self.loaded.items
        y = self.data.y
        split = self.split
        fitted = self.trained.fitted
        scored = predict_held_out(items, held_out, y, split)
        proba = fitted.out_of_fold.copy()
        if split.method == NESTED:
            proba[np.argsort(split.folds, kind="stable")] = scored.proba
            conflicted = self.relations.conflicted[scored.rows]
            scored = scored if conflicted.all() else scored.where(~conflicted)
        out_of_fold = as_predictions(split.train[split.validated], proba[split.validated], fitted.model.task, y, split)
        stress = stress_tests(items, held_out, scored, split.sort_keys, among=to_stress)
        assessment = assess(
            self.data, self.options.threshold, scored, out_of_fold, split, self.loaded.shortcuts, stress
        )
        can_grow = fitted.found_a_pattern and not fitted.model.metadata.fit["half_life"]
        learning = learning_curve(y, split, fitted) if can_grow else []
        return replace(assessment, learning=learning, augmented=self.options.augment, shortfall=fitted.shortfall)


def choose_task(dataset: Dataset, options: TrainOptions) -> tuple[Dataset, Task, str]:
    """The dataset with the model's classes, the task, and a sentence about it. It refuses early what cannot work."""
    if dataset.in_test is not None and "test_fraction" in options.changed():
        if dataset.actively_sampled:
            raise PixlogitError("--test-fraction has no use here, as the audit rows give the score. Drop it.")
        raise PixlogitError("--test-fraction has no use beside a test folder. Drop it, or name the train folder alone.")
    positive, why = choose_positive(dataset.classes, options.positive, dataset.class_counts())
    classes, class_map = model_classes(dataset.classes, positive)
    dataset = replace(dataset, class_map=class_map)
    asked = options.changed().keys() & vars(options.threshold)
    if dataset.good:  # the check against good parts has a rate of false alarms
        asked.discard("max_false_alarms")
    if positive is None and asked:
        raise PixlogitError(
            f"--{min(asked).replace('_', '-')} needs a yes and a no, and there are {len(classes)} classes. "
            "Name the one to look for with --positive."
        )
    if dataset.weights is None:
        require_enough(dataset.y[dataset.labels >= 0], None, classes, "example")
    if positive is None:
        return dataset, task_for(classes), f"The {len(classes)} classes are {some_of(classes, 12)}."
    return dataset, task_for(classes), f"Yes means '{classes[1]}' ({why}), and no means '{classes[0]}'."


def split_data(loaded: LoadedData, task: Task, options: TrainOptions) -> tuple[LabelledData, Relations, Split]:
    """Before anything is learned: in time, if the rows have one. Related items stay on one side."""
    dataset = loaded.dataset
    usable, unusable = dataset.usable_rows(loaded.items.errors)
    require_enough(dataset.y[usable], None, task.classes, dataset.noun)
    relations = loaded.relations(usable, seed=options.seed)
    split = make_split(dataset, relations, dataset.y, options.test_fraction)
    if dataset.times and options.order_by and not split.in_time:
        raise PixlogitError(
            f"By '{dataset.times.column}', the earlier or the later rows have too few of a class to train on the first "
            f"and score the second. Add rows, or give --order-by {NONE}."
        )
    require_enough(dataset.y[split.train], split.groups[split.train], task.classes, f"training {dataset.noun}")
    why = "it is in a group with the audit sample" if split.method == AUDIT else "it has a copy in the test folder"
    left_out = dict.fromkeys(split.copied_from_test.tolist(), why)
    return LabelledData(dataset, task, unusable, left_out | dataset.why_set_aside()), relations, split


def good_items(data: LabelledData, relations: Relations, split: Split) -> GoodItems | None:
    if data.dataset.good is None:
        return None
    label = data.classes.index(data.dataset.good)
    rows = split.train[data.y[split.train] == label]
    return GoodItems(label, rows, relations.groups(rows, strict=True)[0])


def _without_similar(assessment: Assessment, task: Task, split: Split) -> Metrics | None:
    scored = assessment.scored
    unrelated = scored.where(~np.isin(scored.rows, split.similar_to_train))
    return task.metrics(unrelated, assessment.options) if 0 < len(unrelated.rows) < len(scored.rows) else None
