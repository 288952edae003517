"""The curves and pairs that a table's model may be given, and what is believed of them beforehand.

A curve is a random walk from knot to knot, less its straight line. A pair is the product of two such walks, or of
levels. Each is given as a few directions that are uncorrelated over the rows, the likeliest first.
"""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from pixlogit.support.arrays import Floats, Indices, Matrix
from pixlogit.tables.encode.amount import Amount
from pixlogit.tables.encode.category import Category
from pixlogit.tables.encode.encoder import TableEncoder
from pixlogit.tables.encode.interaction import Axis, Interaction
from pixlogit.tables.encode.items import LoadedRows
from pixlogit.tables.encode.knots import choose_knots, hat_functions, shares_of

Term = tuple[str, ...]  # the column of a curve, or the two of a pair

_KNOTS = 24
_PAIR_KNOTS = 9
_PAIR_LEVELS = 12
_DIRECTIONS = 20
_PAIR_DIRECTIONS = 6
_MAX_CURVES = 100
_MAX_IN_PAIRS = 40
_MAX_DENSE = 60_000_000  # cells
_ENOUGH_ROWS = 100_000  # to place knots by


def _dense(entries: list[tuple[Any, Any]], width: int) -> Floats:
    X = np.zeros((len(entries[0][0]), width), np.float32)
    for places, values in entries:
        X[np.arange(len(X)), places] += values
    return X


def _directions(X: Floats, prior: Floats, without: Floats, most: int) -> Floats:
    """(features, directions), from the root of a prior. Over the rows of X, they are orthogonal to `without`."""
    gram = (X.T @ X).astype(float) / len(X)
    prior = prior - without @ np.linalg.lstsq(without.T @ gram @ without, without.T @ gram @ prior)[0]
    variances, axes = np.linalg.eigh(prior.T @ gram @ prior)
    kept = np.flatnonzero(variances > 1e-9)[::-1][:most]
    return prior @ axes[:, kept] / np.sqrt(variances[kept].sum() or 1)


def _walk(knots: int) -> Floats:
    return np.tri(knots, knots - 1, -1)


class Shapes:
    curves: dict[str, Floats]  # for each column, (sample, directions)
    sides: dict[str, Floats]  # likewise; a pair's features are the products of two sides'

    def __init__(
        self, encoder: TableEncoder, loaded: LoadedRows, rows: Indices, sample: Indices, weight: Floats
    ) -> None:
        """`sample` are places among the training `rows`. `weight` says how much each feature matters so far."""
        self._encoder = encoder
        self._loaded = loaded
        self._rows = rows
        self._knots: dict[str, list[float]] = {}
        self._axes: dict[str, Axis] = {}
        self._priors: dict[str, Floats] = {}
        self._axis_priors: dict[str, Floats] = {}
        self.curves = {}
        self.sides = {}
        columns = [
            (column.changes(coef)[0], column)
            for column, coef in encoder.by_term(weight)
            if isinstance(column, Amount | Category)
        ]
        for _, column in sorted(columns, key=lambda pair: (-round(pair[0], 6), pair[1].name))[:_MAX_CURVES]:
            values = encoder.measured(column, encoder.values(column, loaded, rows))
            if isinstance(column, Amount):
                self._add_curve(column, values, sample)
            if len(self.sides) < _MAX_IN_PAIRS:
                self._add_side(column, values, sample)

    def _knots_of(self, column: Amount, values: Floats, most: int) -> list[float]:
        within = values.clip(column.low, column.high)
        known = within[~np.isnan(within)]
        return choose_knots(np.r_[known[:_ENOUGH_ROWS], known.min(), known.max()], most) if len(known) else []

    def _add_curve(self, column: Amount, values: Floats, sample: Indices) -> None:
        knots = self._knots_of(column, values, _KNOTS)
        if len(knots) > 2:
            X = _dense(hat_functions(values[sample], knots), len(knots))
            line = np.vander((np.array(knots) - column.mean) / column.scale, 2)
            prior = _directions(X, _walk(len(knots)), line, _DIRECTIONS)
            self._knots[column.name] = knots
            self._priors[column.name] = prior
            self.curves[column.name] = X @ prior.astype(np.float32)

    def _add_side(self, column: Amount | Category, values: Any, sample: Indices) -> None:
        if isinstance(column, Amount):
            axis = Axis(column.name, self._knots_of(column, values, _PAIR_KNOTS), [])
        else:
            common = np.argsort(-column.average, kind="stable")[:_PAIR_LEVELS].tolist()
            axis = Axis(column.name, [], [index for index in common if column.counts[index] >= 10])
        if axis.width < 2:
            return
        X = _dense(axis.entries(values[sample]), axis.width)
        prior = _directions(
            X, _walk(axis.width) if axis.knots else np.eye(axis.width), np.ones((axis.width, 1)), _PAIR_DIRECTIONS
        )
        side = X @ prior.astype(np.float32)
        # A column that repeats another would only bring the same pairs again.
        repeats = (
            abs(side[:, 0] @ other[:, 0]) > 0.995 * np.linalg.norm(side[:, 0]) * np.linalg.norm(other[:, 0])
            for other in self.sides.values()
        )
        if side.shape[1] and not any(repeats):
            self._axes[column.name] = axis
            self._axis_priors[column.name] = prior
            self.sides[column.name] = side

    def given(self, terms: dict[Term, float]) -> tuple[TableEncoder, Matrix]:
        """An encoder with these terms, and the matrix from its features to those that are fitted."""
        encoder = self._encoder
        rows = self._rows[:_ENOUGH_ROWS]

        def measured(name: str) -> Any:
            column = encoder.by_name[name]
            return encoder.measured(column, encoder.values(column, self._loaded, rows))

        priors = {
            term: self._priors[term[0]] if len(term) == 1 else np.kron(*map(self._axis_priors.__getitem__, term))
            for term in terms
        }
        # With very many rows, what was believed beforehand hardly matters, and the plain features stay sparse.
        if len(self._rows) * sum(prior.shape[1] for prior in priors.values()) > _MAX_DENSE:
            priors = {term: np.eye(len(prior)) for term, prior in priors.items()}
        columns = []
        blocks = []
        for column in encoder.columns:
            blocks.append(sparse.eye_array(column.width))
            if isinstance(column, Amount) and (column.name,) in terms:
                knots = self._knots[column.name]
                column = replace(
                    column, knots=knots, knot_shares=shares_of(hat_functions(measured(column.name), knots), len(knots))
                )
                blocks.append(terms[column.name,] * priors[column.name,])
            columns.append(column)
        pairs = []
        for term in (term for term in terms if len(term) == 2):
            pair = Interaction(self._axes[term[0]], self._axes[term[1]], [])
            pairs.append(
                replace(pair, shares=shares_of(pair.entries((measured(term[0]), measured(term[1]))), pair.width))
            )
            blocks.append(terms[term] * priors[term])
        blocks += [sparse.eye_array(text.width) for text in encoder.texts]
        return replace(encoder, columns=columns, pairs=pairs), sparse.block_diag(blocks, "csr", np.float32)
