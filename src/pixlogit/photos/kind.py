"""Photos, as `train`, `evaluate` and `compare` see them."""

from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np

from pixlogit.core.checks.evidence import Evidence
from pixlogit.core.evaluation.findings import Diagnosis, Finding
from pixlogit.core.fitting.fit import drift_reference
from pixlogit.core.fitting.problem import Problem
from pixlogit.core.kind import DataKind, LoadedData, Trained
from pixlogit.core.options import TrainOptions
from pixlogit.core.splitting.split import Split
from pixlogit.photos.features.config import make_feature_config
from pixlogit.photos.features.embedding import EXACT
from pixlogit.photos.features.items import LoadedPhotos, read_for_training, read_photos
from pixlogit.photos.features.perturbations import HARMLESS
from pixlogit.photos.fit import Augmentation, PhotoFitter
from pixlogit.photos.groups import PhotoRelations
from pixlogit.photos.model import PhotoModel
from pixlogit.photos.read.crop import crop_of, require_one_size
from pixlogit.photos.read.dataset import PhotoDataset
from pixlogit.photos.read.unreadable import refuse_if_many_are_lost
from pixlogit.photos.rescoring import Doubt, with_fast_path
from pixlogit.photos.resolution import suggest_resolution
from pixlogit.photos.seen import perceptual_hashes
from pixlogit.photos.shortcuts import shortcut_features
from pixlogit.support.arrays import Indices
from pixlogit.support.errors import PixlogitError
from pixlogit.support.parallel import Runtime

CHECKS: list[Callable[[Evidence], Iterable[Finding]]] = [suggest_resolution]


class Photos(DataKind):
    def load(
        self, dataset: PhotoDataset, options: TrainOptions, runtime: Runtime, model: PhotoModel | None = None
    ) -> LoadedData:
        if options.linear:
            raise PixlogitError("--linear is for tables.")
        if model:
            loaded = read_photos(dataset.items, model.extraction(runtime), runtime, dataset.in_test)
        else:
            config = make_feature_config(
                options.features, options.size, crop_of(options.crop, dataset.items), options.tiles
            )
            loaded = read_for_training(dataset.items, config, runtime, dataset.in_test)
        refuse_if_many_are_lost(dataset, loaded.errors)
        require_one_size(options.crop, ((photo.width, photo.height) for photo in loaded.embeddings))
        return LoadedData(dataset, loaded, shortcut_features(loaded), PhotoRelations)

    def fit(self, loaded: LoadedPhotos, problem: Problem, options: TrainOptions) -> Trained:
        rows = problem.split.train
        augmentation = (
            Augmentation(rows, [loaded.perturbed(rows, name) for name in HARMLESS]) if options.augment else None
        )

        def fit_again(split: Split) -> PhotoModel:
            return PhotoFitter(loaded, replace(problem, split=split), augmentation).fit().model

        fitted = PhotoFitter(loaded, problem, augmentation, learns_novelty=True).fit()
        statistics = fitted.model.scorer.encoder.drift_statistics(loaded, rows, fitted=True)
        hashes, block_means = perceptual_hashes(loaded, rows)
        model = fitted.model.with_metadata(
            reference=drift_reference(fitted, statistics, problem, np.ones(len(rows), bool), groups_arrive_whole=False),
            perceptual_hashes=hashes,
            block_means=block_means,
            hash_labels=problem.y_train.astype(np.uint8),
        )
        held = problem.split.validated
        scorer = with_fast_path(model.scorer, model.task, loaded, rows[held], fitted.out_of_fold[held])
        model = PhotoModel(scorer, model.task, model.metadata)
        if not problem.split.outer_folds:
            _read_as_in_use(model, loaded, problem.split.test)
        return Trained(replace(fitted, model=model), fit_again, loaded.is_all_in_memory and not options.augment)

    def diagnose(self, evidence: Evidence) -> Diagnosis:
        return Diagnosis([finding for check in CHECKS for finding in check(evidence)])


def _read_as_in_use(model: PhotoModel, loaded: LoadedPhotos, rows: Indices) -> None:
    """Gives the test photos the very features that `predict` would, so that their probabilities are the same."""
    extraction = model.extraction(loaded.runtime)
    if extraction.inference == loaded.extraction.inference:
        doubt = Doubt(model.scorer, model.task)
        inexact = [row for row in rows if loaded.embeddings[row].precision != EXACT]
        rows = np.array([row for row in inexact if doubt.about(loaded, row)], np.intp)
        extraction = extraction.at(EXACT)
    for row, embedding in zip(rows, loaded.read_again(rows, extraction).embeddings, strict=True):
        loaded.embeddings[row] = embedding
