"""Where defects are too few to learn their look, a patch that is unlike all good ones is evidence by itself.

Its oddness is its Mahalanobis distance from the patches of the good photos. The nearest of thousands of stored
patches does a little better, but would slow every prediction, and put pieces of the photos into the model file.
"""

from collections.abc import Sequence

import numpy as np

from pixlogit.encoders.base import Tokens
from pixlogit.fitting.spot import SpotFit, some_patches
from pixlogit.heads.spot import soft_maximum
from pixlogit.splitting.folds import Pair
from pixlogit.support.arrays import Floats, Indices

_MOST_DEFECTS, _MOST_SHARE = 40, 0.25


class OddnessProblem:
    def __init__(self, tokens: Tokens, rows: Indices, y: Indices) -> None:
        self._tokens, self._rows, self._rare = tokens, rows, int(y.mean() < 0.5)
        self._good = np.flatnonzero(y != self._rare)[:200]
        self._patches = [tokens.directions(patches) for patches in some_patches(tokens, rows[self._good])]

    @staticmethod
    def applies(y: Indices, classes: int) -> bool:
        return classes == 2 and np.bincount(y).min() <= min(_MOST_DEFECTS, _MOST_SHARE * len(y))

    def _whitener(self, places: Indices) -> Floats:
        """Its last row is the mean's image, to be subtracted."""
        chosen = np.flatnonzero(np.isin(self._good, places))
        X = np.concatenate([self._patches[at] for at in (chosen if len(chosen) else range(len(self._good)))])
        mean = X.mean(axis=0)
        variances, axes = np.linalg.eigh((X - mean).T @ (X - mean) / len(X))
        whitener = axes / np.sqrt(variances.clip(0) + 0.1 * variances.mean() + 1e-9)
        return np.vstack([whitener, mean @ whitener])

    def fit(self, pairs: Sequence[Pair]) -> SpotFit:
        sign, scores = 2 * self._rare - 1, np.full((len(self._rows), 1), np.nan)
        for train, held in pairs:
            scores[held] = [soft_maximum(z) for z in self._tokens.oddness(self._rows[held], self._whitener(train))]
        return SpotFit(sign, self._whitener(self._good), np.nanmean(scores, axis=0), np.zeros(1), sign * scores)
