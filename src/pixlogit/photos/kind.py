"""Photos, as `train`, `evaluate` and `compare` see them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from pixlogit.core.checks.evidence import Evidence
from pixlogit.core.evaluation.findings import Diagnosis, Finding
from pixlogit.core.fitting.problem import Problem
from pixlogit.core.kind import DataKind, LoadedData, Trained
from pixlogit.core.options import TrainOptions
from pixlogit.core.splitting.split import Split
from pixlogit.photos.features.config import make_feature_config
from pixlogit.photos.features.encoder import PhotoEncoder
from pixlogit.photos.features.items import LoadedPhotos, read_for_training, read_photos
from pixlogit.photos.finish import read_as_in_use, ready_for_use
from pixlogit.photos.fit import Augmentation, PhotoFitter
from pixlogit.photos.good_parts.checks import about_outliers
from pixlogit.photos.good_parts.fit import fit_good_parts
from pixlogit.photos.good_parts.good_class import (
    CLOSER_SIZE,
    DEFAULT_FALSE_ALARMS,
    can_learn_from,
    has_few_defects,
    with_good_class,
)
from pixlogit.photos.groups import PhotoRelations
from pixlogit.photos.heads.base import PhotoBatch
from pixlogit.photos.model import PhotoModel
from pixlogit.photos.predictor import PhotoPredictor
from pixlogit.photos.read.crop import crop_of, require_one_size
from pixlogit.photos.read.dataset import PhotoDataset
from pixlogit.photos.read.unreadable import refuse_if_many_are_lost
from pixlogit.photos.resolution import suggest_resolution
from pixlogit.photos.shortcuts import shortcut_features
from pixlogit.photos.video.checks import about_the_clips
from pixlogit.support.arrays import Indices
from pixlogit.support.errors import PixlogitError
from pixlogit.support.parallel import Runtime

CHECKS: list[Callable[[Evidence], Iterable[Finding]]] = [about_the_clips]


@dataclass(frozen=True)
class Photos(DataKind):
    may_try_more_detail: bool = True

    def with_good_class(self, dataset: PhotoDataset, options: TrainOptions) -> PhotoDataset:
        return with_good_class(dataset, options)

    def load(
        self, dataset: PhotoDataset, options: TrainOptions, runtime: Runtime, model: PhotoPredictor | None = None
    ) -> LoadedData:
        if options.linear:
            raise PixlogitError("--linear is for tables.")
        if model:
            loaded = read_photos(dataset.items, model.extraction(runtime), runtime, dataset.in_test)
        else:
            looks_closer = options.size is None and has_few_defects(dataset)
            size = CLOSER_SIZE if looks_closer else options.size
            config = make_feature_config(options.features, size, crop_of(options.crop, dataset.items), options.tiles)
            loaded = read_for_training(dataset.items, config, runtime, dataset.in_test)
        refuse_if_many_are_lost(dataset, loaded.errors)
        require_one_size(options.crop, ((photo.width, photo.height) for photo in loaded.embeddings))
        return LoadedData(dataset, loaded, shortcut_features(loaded), PhotoRelations)

    def fit(self, loaded: LoadedPhotos, problem: Problem, options: TrainOptions) -> Trained:
        rows = problem.split.train
        augmentation = Augmentation.of(loaded, rows) if options.augment else None
        good_parts = None
        findings = []
        if problem.good and can_learn_from(problem.good):
            photos = PhotoBatch(PhotoEncoder.fit(loaded, rows), loaded, rows)
            learned = fit_good_parts(photos, augmentation, problem.good, problem.task.outputs, _rate_of_review(problem))
            good_parts = learned.head, learned.scores_of_all(photos)
            findings = list(about_outliers(learned.outliers, loaded.names, problem.task.classes[problem.good.label]))

        fitter = PhotoFitter(loaded, problem, augmentation, good_parts)

        def fit_again(split: Split) -> PhotoModel:
            return replace(fitter, problem=replace(problem, split=split)).fit().model

        fitted = replace(fitter, learns_novelty=True).fit()
        model = ready_for_use(fitted.model, loaded, problem, fitted.out_of_fold)
        side_by_side = loaded.is_all_in_memory and not options.augment
        return Trained(replace(fitted, model=model), fit_again, findings, side_by_side)

    def read_as_in_use(self, model: PhotoPredictor, loaded: LoadedPhotos, rows: Indices) -> None:
        read_as_in_use(model, loaded, rows)

    def diagnose(self, evidence: Evidence) -> Diagnosis:
        checks = [*CHECKS, suggest_resolution] if self.may_try_more_detail else CHECKS
        return Diagnosis([finding for check in checks for finding in check(evidence)])


def _rate_of_review(problem: Problem) -> float:
    """With a yes and a no, the user's rate of false alarms sets the threshold. With many classes there is none."""
    asked = problem.options.max_false_alarms
    if asked and problem.task.threshold is None:
        return asked
    return min(asked or DEFAULT_FALSE_ALARMS, DEFAULT_FALSE_ALARMS)
