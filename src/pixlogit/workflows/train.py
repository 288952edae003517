"""`train`: a careful engineer's checklist, from top to bottom."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any

import numpy as np

from pixlogit.data.classes import choose_positive, class_pair
from pixlogit.data.labelled import data_name, read_data
from pixlogit.data.tables.options import TableOptions
from pixlogit.evaluation import findings
from pixlogit.evaluation.assessment import Subject, assess
from pixlogit.evaluation.learning import learning_curve
from pixlogit.evaluation.metrics import Figures, Scored, measure
from pixlogit.evaluation.outcome import NESTED, Outcome
from pixlogit.evaluation.stress import Judges, score
from pixlogit.features.examine import examine
from pixlogit.fitting.fit import Fitted, Trainer
from pixlogit.fitting.threshold import Wishes
from pixlogit.model.model import Model, Record
from pixlogit.splitting.copies import sketches
from pixlogit.splitting.split import (
    LEAST_IN_A_TEST,
    Relations,
    Split,
    adopt_split,
    make_split,
    require_enough,
)
from pixlogit.support.cluster import running
from pixlogit.support.errors import PixlogitError
from pixlogit.support.parallel import Runtime
from pixlogit.workflows.run import Run, command_line, paths_among, sift


@dataclass(frozen=True)
class Settings:
    """The options of `train`, named as on the command line."""

    target: str | None = None
    photo_column: str | None = None
    columns: str | Sequence[str] | None = None
    ignore: str | Sequence[str] | None = None
    positive: str | None = None
    features: str | None = None
    size: int | None = None
    crop: str | Sequence[float] | None = None
    group_by: str | None = None
    test_fraction: float = 0.2
    seed: int = 0
    augment: bool = False
    precision: str = "fast"
    wishes: Wishes = field(default_factory=Wishes)
    table: TableOptions = field(default_factory=TableOptions)

    def __post_init__(self) -> None:
        if not 0 <= self.test_fraction < 1:
            raise PixlogitError(
                f"--test-fraction is {self.test_fraction:g}. Give a share from 0 to under 1, such as 0.2."
            )

    @classmethod
    def of(cls, **options: Any) -> "Settings":
        plain = {name: np.asarray(value).tolist() for name, value in options.items() if value is not None}
        if "positive" in plain:
            plain["positive"] = str(plain["positive"])
        if unknown := plain.keys() - cls().flat().keys():
            raise TypeError(f"train() has no option {min(unknown)!r}. Its options are {', '.join(cls().flat())}.")
        wishes, table = (
            {f.name: plain.pop(f.name) for f in fields(part) if f.name in plain} for part in (Wishes, TableOptions)
        )
        return cls(**plain, wishes=Wishes(**wishes), table=TableOptions(**table))

    def flat(self) -> dict[str, Any]:
        settings = asdict(self)
        return settings.pop("wishes") | settings.pop("table") | settings

    def changed(self) -> dict[str, Any]:
        usual = Settings().flat()
        return {name: value for name, value in self.flat().items() if value != usual[name]}


def train(data: Any, *, cluster: str | None = None, **options: Any) -> Run:
    """Train on a folder of class folders, or on a table (a path or a data frame) with a `target`.

    The options are those of the command line, with underscores. Nothing is written until you save.
    """
    settings = Settings.of(**options)
    with running(settings.precision, cluster) as runtime:
        return Run(_train(data, settings, runtime), paths_among(data))


def _train(data: Any, settings: Settings, runtime: Runtime) -> Outcome:
    # 1. Read the data, and refuse early what cannot work.
    dataset = read_data(
        data,
        settings.table,
        target=settings.target,
        photo_column=settings.photo_column,
        group_by=settings.group_by,
        columns=settings.columns,
        ignore=settings.ignore,
        classes=[settings.positive] if settings.positive else [],
    )
    if dataset.in_test is not None and "test_fraction" in settings.changed():
        raise PixlogitError("--test-fraction has no use beside a test folder. Drop it, or name the train folder alone.")
    positive, why_positive = choose_positive(dataset.classes, settings.positive, dataset.class_counts())
    y, classes = (dataset.labels == positive).astype(np.int8), class_pair(dataset.classes, positive)
    require_enough(y[dataset.labels >= 0], None, classes, "example")
    examples = examine(dataset, settings.features, settings.size, settings.crop, runtime)
    usable, skipped = sift(dataset, examples)
    require_enough(y[usable], None, classes, examples.noun)

    # 2. Split before anything is learned. Copies and similar items stay on one side.
    relations = Relations(examples, usable, y, dataset.keys, settings.seed)
    if dataset.in_test is not None and dataset.in_test[usable].any():
        split = adopt_split(relations, dataset.in_test)
        skipped |= dict.fromkeys(split.copied_from_test.tolist(), "it has a copy in the test folder")
    else:
        split = make_split(relations, y, settings.test_fraction)
    require_enough(y[split.train], split.groups[split.train], classes, f"training {examples.noun}")
    subject = Subject(dataset, examples, y, classes, settings.wishes, skipped)

    # 3. Choose the penalty, the calibration and the threshold, from the training rows alone.
    trainer = Trainer(examples, y, split, settings.wishes, settings.augment)
    fitted = trainer.fit(split.train)
    p = fitted.out_of_fold.copy()

    # 4. Score items that chose nothing: the test set or, where it would be too small, the outer folds.
    if len(split.test):
        judges: Judges = [(split.test, fitted)]
        scored = score(examples, judges, y, split.groups)
    else:
        judges = [*trainer.nested(split.train, fitted.folds)]
        scored = score(examples, judges, y, split.groups)
        p[np.argsort(fitted.folds, kind="stable")] = scored.p
        scored = scored.where(~split.conflicted[scored.rows] | split.conflicted[scored.rows].all())
    known = Scored(split.train, y[split.train], p, p >= fitted.threshold, split.groups[split.train])

    # 5. Set the figures beside baselines, stress the model, and see whether more data would help.
    assessment = assess(subject, judges, scored, known, fitted.folds, split.lots)
    apart = scored.where(~np.isin(scored.rows, split.similar_to_train))
    without_similar = measure(apart, settings.wishes) if 0 < len(apart.rows) < len(scored.rows) else None
    learning = learning_curve(examples, fitted, known, split.lots)

    # 6. Say what was found.
    found = [
        *findings.about_the_split(subject, split, assessment.figures, without_similar),
        *findings.about_conflicts(
            subject, split.conflicted, split.copies, kept_out=not split.conflicted[scored.rows].any()
        ),
        *findings.about_the_fit(subject, fitted),
        *findings.about_the_results(subject, assessment),
    ]
    method = "test folder" if split.given else "test split" if len(split.test) else NESTED
    notes = [
        f"Yes means '{classes[1]}' ({why_positive}), and no means '{classes[0]}'.",
        *dataset.notes,
        *_split_notes(subject, split, without_similar),
    ]
    return Outcome(
        title=data_name(data),
        model=_model(subject, split, fitted, settings, method, assessment.figures),
        subject=subject,
        assessment=assessment,
        findings=findings.most_serious_first(found),
        method=method,
        notes=notes,
        train=split.train,
        test=split.test,
        groups=split.groups,
        command=command_line(["train"], data, settings.changed()),
        without_similar=without_similar,
        similar_to_train=len(split.similar_to_train),
        learning=learning,
    )


def _split_notes(subject: Subject, split: Split, without_similar: Figures | None) -> list[str]:
    trained, tested = subject.count(len(split.train)), f"{len(split.test):,}"
    if not len(split.test):
        return [
            f"Trained on all {trained} and scored by {NESTED}, as a test split would not hold "
            f"{LEAST_IN_A_TEST} of each class from several unrelated groups."
        ]
    if not split.given:
        return [f"Trained on {trained}, and scored on {tested} others that were set aside first."]
    similar = f"Test photos with a similar one in training: {len(split.similar_to_train):,}."
    if without_similar:
        similar += f" The accuracy without them is {without_similar['accuracy'].value:.1%}."
    return [f"Trained on {trained}, and scored on the {tested} in the test folder.", similar]


def _model(subject: Subject, split: Split, fitted: Fitted, settings: Settings, method: str, figures: Figures) -> Model:
    examples, dataset = subject.examples, subject.dataset
    sketched = sketches(examples, split.train)
    record = Record(
        trained_on=np.sort(examples.fingerprints[split.train]),
        tested_on=np.sort(examples.fingerprints[split.test]),
        sketches=sketched,
        sketch_labels=subject.y[split.train][: len(sketched)].astype(np.uint8),
        keys=np.setdiff1d(dataset.key_hashes(split.train), np.zeros(1, np.uint64)),
        classes=dataset.classes,
        settings=replace(settings, **dataset.reading).flat(),
        fit={
            "C": fitted.C,
            "calibration_slope": fitted.slope,
            "threshold_reason": fitted.reason,
            "method": method,
        },
        test=figures.values(),
    )
    negative, positive = subject.classes
    return Model(fitted.features, fitted.coef, fitted.intercept, float(fitted.threshold), positive, negative, record)
