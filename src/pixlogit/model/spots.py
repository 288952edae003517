"""Where on a photo the spot head finds the most."""

from typing import NamedTuple

import numpy as np

from pixlogit.support.arrays import Floats

_REACH = 5  # patches from the strongest, within which others may belong to the same spot
_LEAST_SHARE = 0.15  # of the strongest one's term


class Spot(NamedTuple):
    """In the photo's own pixels, from its top left corner, when it is upright."""

    x: int
    y: int


def outline(terms: Floats, grid: tuple[int, ...]) -> tuple[int, int, int, int] | None:
    """Left, top, right and bottom, in patches. None where the photo shows less than the average one."""
    if terms.sum() <= 0:
        return None
    places = np.argwhere(terms.reshape(grid) >= _LEAST_SHARE * terms.max())
    near = places[(np.abs(places - np.unravel_index(terms.argmax(), grid)) <= _REACH).all(axis=1)]
    (top, left), (bottom, right) = near.min(axis=0).tolist(), (near.max(axis=0) + 1).tolist()
    return left, top, right, bottom
