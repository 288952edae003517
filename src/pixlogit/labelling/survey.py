"""What the photos that have been read so far show without any label: their features, copies, groups and kinds."""

import warnings
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.cluster.vq import kmeans2

from pixlogit.encoders.photos.encoder import PhotoEncoder
from pixlogit.encoders.photos.familiarity import learn_familiarity
from pixlogit.encoders.photos.pool import PhotoPool
from pixlogit.splitting.folds import is_drawn_for_audit
from pixlogit.splitting.groups import renumber
from pixlogit.splitting.relations import Relations
from pixlogit.support.arrays import Floats, Indices, Mask

FIRST_PHOTOS = 10
_ENOUGH = 3000  # photos, to find the kinds and the usual look by


@dataclass(frozen=True, eq=False)
class Survey:
    """Every array has a place for each photo of the pile, also for one that is not `read`."""

    pool: PhotoPool
    encoder: PhotoEncoder
    read: Mask
    X: Floats
    copies: Indices
    groups: Indices
    group_names: list[str]  # empty for a photo that stands alone
    drawn: Mask  # by group: for the audit sample
    order: Indices  # of the photos that were read, at random by their content

    @classmethod
    def of(cls, pool: PhotoPool, ties: list[list[str]], seed: int = 0) -> "Survey":
        """Photos with the same text in one of `ties` are related. The last such text names their group."""
        read = np.array([one.vector is not None for one in pool.embeddings])
        rows, every = np.flatnonzero(read), np.arange(len(read))
        keys = [np.unique([tie or f"\n{row}" for row, tie in enumerate(own)], return_inverse=True)[1] for own in ties]
        relations = Relations(pool, rows, np.zeros(len(read), np.intp), keys, seed)
        copies, groups = (
            renumber(np.where(read, codes, len(read) + every))
            for codes in (relations.copies, relations.groups(relations.rows, labelled=False)[0])
        )
        # One member speaks for a group. The least of their draws would favour large groups.
        by_content = np.argsort(pool.fingerprints, kind="stable")
        speakers = by_content[np.unique(groups[by_content], return_index=True)[1]]
        sizes = np.bincount(groups).tolist()
        names = [
            f"g{pool.fingerprints[row] >> 16:012x}" * (size > 1) for row, size in zip(speakers, sizes, strict=True)
        ]
        for own in ties:
            for tie, group in sorted(zip(own, groups.tolist(), strict=True)):
                names[group] = tie or names[group]
        encoder = PhotoEncoder.fit(pool, rows)
        X = encoder.transform(pool, every).X * read[:, None]
        order = rows[np.argsort(relations.draws[rows] * 1000 % 1, kind="stable")]
        drawn = is_drawn_for_audit(pool.fingerprints[speakers], seed)
        return cls(pool, encoder, read, X, copies, groups, names, drawn, order)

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
        usual = learn_familiarity(self.X[rows], np.eye(self.X.shape[1], dtype=np.float32), folds)
        distances = np.linalg.norm(self.X @ usual.whitener, axis=1)
        distances[rows] = usual.held_out
        return distances
