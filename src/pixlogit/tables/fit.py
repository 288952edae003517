"""Fits a model of a table, with as much of its words, curves and pairs as holds up."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from pixlogit.core.fitting.fit import FitResult, calibrate
from pixlogit.core.fitting.linear import LinearFit, as_head_fit, fit_linear
from pixlogit.core.fitting.problem import Problem
from pixlogit.core.fitting.recency import favour_the_latest
from pixlogit.core.scorer import Calibration
from pixlogit.core.splitting.folds import rank_within_class
from pixlogit.core.task import Task
from pixlogit.support.arrays import Floats, Matrix
from pixlogit.tables.encode.encoder import TableEncoder
from pixlogit.tables.encode.items import LoadedRows
from pixlogit.tables.encode.shapes import Shapes
from pixlogit.tables.model import TableModel
from pixlogit.tables.scorer import TableScorer
from pixlogit.tables.term_search import Search

_TEXT_SCALES = (1.0, 4.0, 16.0)  # a word is rare, so it needs a weaker penalty than a column does
_WIDER_TEXT_SCALES = (*_TEXT_SCALES, 64.0, 256.0)
_ENOUGH_ROWS = 40_000  # to search among


@dataclass(frozen=True)
class _Candidate:
    """An encoder and its linear head, which was fitted to `X`: the features of the training rows, times `basis`."""

    encoder: TableEncoder
    X: Matrix
    linear: LinearFit
    basis: Matrix = None
    nested_scores: Floats | None = None  # where terms were chosen: out of folds that each chose their own

    @property
    def coef(self) -> Floats:
        return self.linear.coef if self.basis is None else self.basis @ self.linear.coef


def fit_table(loaded: LoadedRows, problem: Problem, straight_lines_only: bool) -> FitResult[TableModel]:
    split = problem.split
    best = _with_words(TableEncoder.fit(loaded, split.train, split.groups[split.train]), loaded, problem)
    if problem.can_be_validated and not straight_lines_only:
        best = _with_shapes(best, loaded, problem)
    best = replace(best, linear=favour_the_latest(best.X, best.linear, problem))
    coef, shift = best.encoder.center_coef(best.coef)
    fit = as_head_fit(best.X, best.linear, problem)
    fit = replace(fit, offset=fit.offset + shift)
    if best.nested_scores is not None and not fit.half_life:
        fit = replace(fit, out_of_fold=best.nested_scores)

    def make_model(calibration: Calibration, task: Task) -> TableModel:
        return TableModel(TableScorer(calibration, best.encoder, coef), task)

    return calibrate(make_model, [fit], loaded, problem)


def _with_words(encoder: TableEncoder, loaded: LoadedRows, problem: Problem) -> _Candidate:
    X = encoder.transform(loaded, problem.split.train).X
    words = sum(text.width for text in encoder.texts)
    if words in (0, encoder.width):
        return _Candidate(encoder, X, fit_linear(X, problem))

    def loss(candidate: _Candidate) -> float:
        held = problem.split.validated
        weights = problem.split.training_weights[held]
        scores = candidate.linear.out_of_fold[held]
        return float(weights @ problem.task.calibrated_losses(scores, problem.y_train[held], weights))

    wordless = replace(encoder, texts=[text.emptied() for text in encoder.texts])
    X_wordless = X[:, :-words]
    without = _Candidate(wordless, X_wordless, fit_linear(X_wordless, problem))
    # With many rows the columns' penalty hardly matters, so it stays, and the scales alone set that of the words.
    C = without.linear.C if len(problem.y_train) > _ENOUGH_ROWS else None
    best = None
    for scale in _WIDER_TEXT_SCALES if C else _TEXT_SCALES:
        scales = np.r_[np.ones(wordless.width), np.full(words, scale)].astype(np.float32)
        basis = sparse.diags_array(scales, format="csr")
        X_scaled = X.multiply(scales).tocsr() if sparse.issparse(X) else X * scales
        tried = _Candidate(encoder, X_scaled, fit_linear(X_scaled, problem, C), basis)
        if best and loss(tried) > loss(best) and (C or loss(best) < loss(without)):
            break
        best = min(best or tried, tried, key=loss)
    assert best is not None
    return best if loss(best) < loss(without) - max(3, 0.005 * loss(without)) else without


def _with_shapes(plain: _Candidate, loaded: LoadedRows, problem: Problem) -> _Candidate:
    split = problem.split
    sample = np.sort(np.argsort(rank_within_class(problem.y_train), kind="stable")[:_ENOUGH_ROWS])
    cv = [(np.flatnonzero(np.isin(sample, train)), np.flatnonzero(np.isin(sample, held))) for train, held in split.cv]
    shapes = Shapes(plain.encoder, loaded, split.train, sample, plain.coef)
    rows = split.train[sample]
    weights = split.training_weights[sample]
    search = Search(shapes, plain.X[sample], problem.y[rows], weights, split.groups[rows], plain.linear.C)
    terms, nested_scores = search.run(cv)
    if not terms:
        return plain
    encoder, basis = shapes.given(terms)
    if plain.basis is not None:  # the words keep their scale
        words = sum(text.width for text in encoder.texts)
        scales = np.r_[np.ones(basis.shape[1] - words), plain.basis.diagonal()[-words:]]
        basis = basis @ sparse.diags_array(scales, dtype=np.float32)
    X = _compact(sparse.csr_array(encoder.transform(loaded, split.train).X) @ basis)
    linear = fit_linear(X, problem, plain.linear.C)
    covers_all = nested_scores.shape == linear.out_of_fold.shape
    return _Candidate(encoder, X, linear, basis, nested_scores if covers_all else None)


def _compact(X: Matrix) -> Matrix:
    return X.toarray() if 4 * X.nnz > X.shape[0] * X.shape[1] else X
