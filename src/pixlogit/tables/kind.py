"""Tables, as `train`, `evaluate` and `compare` see them."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import cast

from pixlogit.core.checks.evidence import Evidence
from pixlogit.core.classes import NONE
from pixlogit.core.evaluation.findings import Diagnosis, Finding
from pixlogit.core.fitting.fit import drift_reference
from pixlogit.core.fitting.problem import Problem
from pixlogit.core.kind import DataKind, LoadedData, Trained
from pixlogit.core.options import TrainOptions
from pixlogit.core.splitting.split import Split
from pixlogit.support.errors import PixlogitError
from pixlogit.support.parallel import Runtime
from pixlogit.tables import checks
from pixlogit.tables.effects import drawings, effects
from pixlogit.tables.encode.items import LoadedRows, read_rows
from pixlogit.tables.fit import fit_table
from pixlogit.tables.model import TableModel
from pixlogit.tables.read.counts import case_by_case
from pixlogit.tables.read.dataset import TableDataset
from pixlogit.tables.seen import count_contents
from pixlogit.tables.shortcuts import shortcut_features
from pixlogit.tables.structure.detect import detect_structure, with_copies

Check = Callable[[Evidence], Iterable[Finding]]
TRAINING_CHECKS: list[Check] = [
    checks.giveaways,
    checks.strays,
    checks.outliers,
    checks.unreadable_columns,
    checks.redundant,
    checks.blanks,
]
EVALUATION_CHECKS: list[Check] = [checks.giveaways, checks.blanks]
_REFERENCE_ROWS = 20_000  # are enough to learn from what is normal


class Tables(DataKind):
    def load(
        self, dataset: TableDataset, options: TrainOptions, runtime: Runtime, model: TableModel | None = None
    ) -> LoadedData:
        if model:
            dataset = case_by_case(dataset)
            loaded = model.open(dataset.items)
        else:
            _refuse_photo_options(options, runtime)
            dataset = case_by_case(detect_structure(dataset, options))
            loaded = read_rows(dataset.items)
        is_ungrouped = (options.group_by or "").casefold() == NONE and dataset.keys is None
        if not (is_ungrouped or dataset.items.is_spelled_out):
            dataset = with_copies(dataset, loaded)
        return LoadedData(dataset, loaded, shortcut_features(loaded, dataset))

    def fit(self, loaded: LoadedRows, problem: Problem, options: TrainOptions) -> Trained:
        def fit_again(split: Split) -> TableModel:
            return fit_table(loaded, replace(problem, split=split), options.linear).model

        fitted = fit_table(loaded, problem, options.linear)
        rows = problem.split.train
        sample = problem.split.groups[rows] % (len(rows) // _REFERENCE_ROWS + 1) == 0
        statistics = fitted.model.scorer.drift_statistics(loaded, rows[sample])
        model = fitted.model.with_metadata(
            reference=drift_reference(fitted.out_of_fold, statistics, problem, sample, groups_arrive_whole=True),
            contents=count_contents(loaded, problem.y, problem.split),
        )
        return Trained(replace(fitted, model=model), fit_again)

    def diagnose(self, evidence: Evidence) -> Diagnosis:
        model = cast(TableModel, evidence.model)
        to_run = TRAINING_CHECKS if evidence.assessment.is_training else EVALUATION_CHECKS
        findings = [finding for check in to_run for finding in check(evidence)]
        return Diagnosis(findings, effects(model, cast(LoadedRows, evidence.loaded), evidence.rows), drawings(model))


def _refuse_photo_options(options: TrainOptions, runtime: Runtime) -> None:
    if (options.good or NONE).casefold() != NONE:
        raise PixlogitError("--good is for photos. For a table, name the class to look for with --positive.")
    for_photos = options.changed().keys() & {"size", "tiles", "crop", "augment"}
    if for_photos or options.features not in (None, "columns") or runtime.client:
        raise PixlogitError(
            "--features, --size, --tiles, --crop, --augment and --cluster are for photos. "
            "If this table lists photos, add --photo-column."
        )
