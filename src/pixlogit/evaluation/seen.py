"""Which items a saved model was trained on."""

from dataclasses import dataclass

import numpy as np

from pixlogit.encoders.pool import Pool
from pixlogit.model.record import Record
from pixlogit.splitting.copies import resaved, sketches
from pixlogit.support.arrays import Indices, Mask

_MAX_SHADE_GAP = 1.5  # grey levels
_PROFILE_SHIFT = 0.25  # of a photo's contrast: the gap that a lost colour profile can make


@dataclass(frozen=True)
class Seen:
    """Each mask goes with the rows that were asked about."""

    same: Mask
    alike: Mask  # probably trained on, and so not scored either
    unknown: Mask  # scored, though nothing shows whether they are new

    @property
    def left_out(self) -> Mask:
        return self.same | self.alike


def seen_photos(record: Record, pool: Pool, rows: Indices, y: Indices) -> Seen:
    same = np.isin(pool.fingerprints[rows], record.trained_on)
    hashes, shades = sketches(pool, rows)
    match = resaved(hashes, record.sketches)
    near = np.flatnonzero(match >= 0)
    if len(record.shades):  # a file in an earlier format has none
        gaps = np.abs(shades[near] - record.shades[match[near]]).max(axis=1)
        contrast = shades[near].std(axis=1, dtype=np.float32)
        near = near[gaps <= np.maximum(_MAX_SHADE_GAP, _PROFILE_SHIFT * contrast)]
    alike = np.zeros(len(rows), bool)
    # With the other label, it may be the same part after its damage.
    alike[near] = (record.sketch_labels[match[near]] == y[near]) & ~same[near]
    return Seen(same, alike, np.zeros(len(rows), bool))
