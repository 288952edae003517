"""The linear head of a table, with as much of its words, curves and pairs as holds up."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from pixlogit.encoders.tables.encoder import TableEncoder
from pixlogit.encoders.tables.pool import TablePool
from pixlogit.encoders.tables.shapes import Shapes
from pixlogit.fitting.calibration import calibrated_losses
from pixlogit.fitting.linear import Fitted, fit_linear
from pixlogit.fitting.shapes import Search
from pixlogit.splitting.folds import turns
from pixlogit.splitting.plan import Plan
from pixlogit.support.arrays import Indices, Matrix

_TEXT_SCALES = (1.0, 4.0, 16.0)  # a word is rare, so it needs a weaker penalty than a column does
_ENOUGH_ROWS = 40_000  # to search among


def fit_table(encoder: TableEncoder, pool: TablePool, y: Indices, classes: int, plan: Plan, shaped: bool) -> Fitted:
    """`y` goes with the training rows."""
    fitted = _with_words(encoder, pool, y, classes, plan)
    return _with_shapes(fitted, pool, y, classes, plan) if shaped and fitted.linear.C else fitted


def _with_words(encoder: TableEncoder, pool: TablePool, y: Indices, classes: int, plan: Plan) -> Fitted:
    X, weights = encoder.transform(pool, plan.train).X, plan.training_weights
    words = sum(text.width for text in encoder.texts)
    if words in (0, encoder.width):
        return Fitted(encoder, X, fit_linear(X, y, classes, plan.pairs, weights))

    def loss(one: Fitted) -> float:
        held = plan.validated
        return float(weights[held] @ calibrated_losses(one.linear.out_of_fold[held], y[held], weights[held]))

    silent, plain = replace(encoder, texts=[text.emptied() for text in encoder.texts]), X[:, :-words]
    best = without = Fitted(silent, plain, fit_linear(plain, y, classes, plan.pairs, weights))
    for scale in _TEXT_SCALES:
        basis = sparse.diags_array(np.r_[np.ones(silent.width), np.full(words, scale)], format="csr", dtype=np.float32)
        tried = Fitted(encoder, scaled := X @ basis, fit_linear(scaled, y, classes, plan.pairs, weights), basis)
        if loss(tried) > loss(best) and best is not without:
            break
        best = min(best, tried, key=loss)
    return best if loss(best) < loss(without) - max(3, 0.005 * loss(without)) else without


def _with_shapes(fitted: Fitted, pool: TablePool, y: Indices, classes: int, plan: Plan) -> Fitted:
    encoder, linear, weights = fitted.encoder, fitted.linear, plan.training_weights
    assert isinstance(encoder, TableEncoder)
    sample = np.sort(np.argsort(turns(y), kind="stable")[:_ENOUGH_ROWS])
    pairs = [(np.flatnonzero(np.isin(sample, a)), np.flatnonzero(np.isin(sample, b))) for a, b in plan.pairs]
    shapes = Shapes(encoder, pool, plan.train, sample, fitted.coef)
    search = Search(shapes, fitted.X[sample], y[sample], weights[sample], plan.groups[plan.train[sample]], linear.C)
    terms, out_of_fold = search.run(pairs)
    if not terms:
        return fitted
    encoder, basis = shapes.given(terms)
    if words := sum(text.width for text in encoder.texts) * (fitted.basis is not None):
        basis = basis @ sparse.diags_array(
            np.r_[np.ones(basis.shape[1] - words), fitted.basis.diagonal()[-words:]], dtype=np.float32
        )
    X = _compact(sparse.csr_array(encoder.transform(pool, plan.train).X) @ basis)
    linear = fit_linear(X, y, classes, plan.pairs, weights, linear.C)
    honest = out_of_fold if out_of_fold.shape == linear.out_of_fold.shape else None
    return Fitted(encoder, X, linear, basis, honest)


def _compact(X: Matrix) -> Matrix:
    return X.toarray() if 4 * X.nnz > X.shape[0] * X.shape[1] else X
