"""What a fitted model of photos needs for its use: to notice drift, to know its photos again, and to be fast."""

from typing import TypeVar

import numpy as np

from pixlogit.core.fitting.fit import drift_reference
from pixlogit.core.fitting.problem import Problem
from pixlogit.core.options import USUAL
from pixlogit.photos.features.embedding import EXACT
from pixlogit.photos.features.items import LoadedPhotos
from pixlogit.photos.model import PhotoModel
from pixlogit.photos.predictor import PhotoPredictor
from pixlogit.photos.rescoring import AnyDoubt, with_fast_path
from pixlogit.photos.seen import perceptual_hashes
from pixlogit.support.arrays import Floats, Indices

M = TypeVar("M", bound=PhotoModel)


def ready_for_use(model: M, loaded: LoadedPhotos, problem: Problem, out_of_fold: Floats) -> M:
    split = problem.split
    rows = split.train
    statistics = model.scorer.encoder.drift_statistics(loaded, rows, fitted=True)
    every_row = np.ones(len(rows), bool)
    hashes, block_means = perceptual_hashes(loaded, rows)
    model = model.with_metadata(
        reference=drift_reference(out_of_fold, statistics, problem, every_row, groups_arrive_whole=False),
        perceptual_hashes=hashes,
        block_means=block_means,
        hash_labels=problem.y_train.astype(np.uint8),
    )
    if head := model.scorer.anomaly:
        model = model.with_metadata(fit=model.metadata.fit | {"good": model.good, "false_alarm_rate": head.rate})
    held = split.validated
    scorer = with_fast_path(model.scorer, model.task, loaded, rows[held], out_of_fold[held])
    return type(model)(scorer, model.task, model.metadata)


def read_as_in_use(model: PhotoPredictor, loaded: LoadedPhotos, rows: Indices) -> None:
    """Gives the test photos the very features that `predict` would, so that their answers are the same."""
    extraction = model.extraction(loaded.runtime)
    if extraction.inference == loaded.extraction.inference:  # so only those in doubt are read otherwise
        for scorer in extraction.patch_scorers:  # on all threads. The photos keep these scores
            list(loaded.patch_scores(rows, extraction.config.ranges, scorer))
        doubt = AnyDoubt(model.doubts(USUAL))
        rows = np.array([row for row in rows if doubt.about(loaded, row)], np.intp)
        extraction = extraction.at(EXACT)
    for row, embedding in zip(rows, loaded.read_again(rows, extraction).embeddings, strict=True):
        loaded.embeddings[row] = embedding
