"""What the photos that have been read so far show without any label: their features, copies, groups and kinds."""

import warnings
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.cluster.vq import kmeans2

from pixlogit.core.splitting.folds import is_drawn_for_audit, second_random_keys
from pixlogit.core.splitting.groups import renumber
from pixlogit.photos.features.encoder import PhotoEncoder
from pixlogit.photos.features.items import LoadedPhotos
from pixlogit.photos.features.novelty import fit_novelty_detector
from pixlogit.photos.groups import PhotoRelations
from pixlogit.support.arrays import Floats, Indices, Mask

FIRST_PHOTOS = 10
_ENOUGH = 3000  # photos, to find the kinds and the usual look by


@dataclass(frozen=True, eq=False)
class EmbeddingIndex:
    """Every array has a place for each photo of the pile, also for one that is not `read`."""

    loaded: LoadedPhotos
    encoder: PhotoEncoder
    read: Mask
    X: Floats
    copies: Indices
    groups: Indices
    group_names: list[str]  # empty for a photo that stands alone
    drawn: Mask  # by group: for the audit sample
    order: Indices  # of the photos that were read, at random by their content

    @classmethod
    def of(cls, loaded: LoadedPhotos, ties: list[list[str]], seed: int = 0) -> "EmbeddingIndex":
        """Photos with the same text in one of `ties` are related. The last such text names their group."""
        read = np.array([one.vector is not None for one in loaded.embeddings])
        rows = np.flatnonzero(read)
        every = np.arange(len(read))
        keys = [
            np.unique([tie or f"\n{row}" for row, tie in enumerate(texts)], return_inverse=True)[1] for texts in ties
        ]
        relations = PhotoRelations(loaded, rows, np.zeros(len(read), np.intp), keys, seed)
        copies = renumber(np.where(read, relations.copies, len(read) + every))
        groups = renumber(np.where(read, relations.groups(relations.rows, labelled=False)[0], len(read) + every))
        # One member speaks for a group. The least of their random keys would favour large groups.
        by_content = np.argsort(loaded.fingerprints, kind="stable")
        speakers = by_content[np.unique(groups[by_content], return_index=True)[1]]
        sizes = np.bincount(groups).tolist()
        names = [
            f"g{loaded.fingerprints[row] >> 16:012x}" * (size > 1) for row, size in zip(speakers, sizes, strict=True)
        ]
        for texts in ties:
            for tie, group in sorted(zip(texts, groups.tolist(), strict=True)):
                names[group] = tie or names[group]
        encoder = PhotoEncoder.fit(loaded, rows)
        X = encoder.transform(loaded, every) * read[:, None]
        order = rows[np.argsort(second_random_keys(relations.sort_keys[rows]), kind="stable")]
        drawn = is_drawn_for_audit(loaded.fingerprints[speakers], seed)
        return cls(loaded, encoder, read, X, copies, groups, names, drawn, order)

    @cached_property
    def _lengths(self) -> Floats:
        return np.sqrt(np.einsum("ij,ij->i", self.X, self.X)).clip(1e-6)

    def likeness(self, rows: Indices, among: Indices | slice = slice(None)) -> Floats:
        """(among, rows): cosines."""
        return self.X[among] @ self.X[rows].T / self._lengths[among, None] / self._lengths[rows]

    @cached_property
    def typical(self) -> Indices:
        """The photos nearest to the centres of k-means, those of the largest kinds first."""
        rows = self.order[~self.drawn[self.groups[self.order]]][:_ENOUGH]
        if len(rows) <= FIRST_PHOTOS:
            return rows
        unit = self.X[rows] / self._lengths[rows, None]
        with warnings.catch_warnings(action="ignore"):  # of an empty cluster
            centres, kinds = kmeans2(unit, unit[:FIRST_PHOTOS], minit="matrix")
        return rows[(unit @ centres.T).argmax(axis=0)[np.argsort(-np.bincount(kinds, minlength=FIRST_PHOTOS))]]

    @cached_property
    def oddness(self) -> Floats:
        """Each photo's distance from those of other groups."""
        rows = self.order[:_ENOUGH]
        folds = renumber(self.groups[rows]) % 5
        if len(rows) < 20 or not folds.any():
            return self._lengths
        usual = fit_novelty_detector(self.X[rows], np.eye(self.X.shape[1], dtype=np.float32), folds)
        distances = np.linalg.norm(self.X @ usual.whitener, axis=1)
        distances[rows] = usual.held_out
        return distances
