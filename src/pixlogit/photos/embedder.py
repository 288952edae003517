"""`embed` as a scikit-learn transformer."""

from collections.abc import Sequence
from typing import Any, Self

from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from pixlogit.photos.embed import read_all, vectors
from pixlogit.support.arrays import Floats


class PhotoEmbedder(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """From paths, PIL images or arrays, or a column of them, to vectors. The options are those of `train`.

    All that `fit` learns is `ranges_`: what is black and white in photos of over 8 bits.
    """

    def __init__(
        self,
        features: str | None = None,
        *,
        size: int | None = None,
        crop: str | Sequence[float] | None = None,
        precision: str = "fast",
        cluster: str | None = None,
    ) -> None:
        self.features = features
        self.size = size
        self.crop = crop
        self.precision = precision
        self.cluster = cluster

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.one_d_array = True
        tags.input_tags.three_d_array = True
        tags.input_tags.string = True
        tags.input_tags.two_d_array = False
        return tags

    def fit(self, X: Any, y: Any = None) -> Self:
        self.fit_transform(X)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Floats:
        loaded = read_all(X, None, **self.get_params())
        self.ranges_ = loaded.extraction.config.ranges
        self._n_features_out = loaded.extraction.config.extractor.width
        return vectors(loaded)

    def transform(self, X: Any) -> Floats:
        check_is_fitted(self)
        return vectors(read_all(X, self.ranges_, **self.get_params()))
