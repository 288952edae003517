"""Divides whole groups among parts, keeping the classes in proportion."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from pixlogit.support.arrays import Floats, Indices, Mask
from pixlogit.support.hashing import STEP, mix

Fold = tuple[Indices, Indices]  # the positions to train on, and those to hold out

FOLDS = 5
AUDIT_SHARE = 0.15


def random_keys(fingerprints: NDArray[np.uint64], seed: int) -> Floats:
    """A number in [0, 1) for each item, from its content and the seed alone. All chance in a run comes from these."""
    return (mix(fingerprints + np.uint64(seed * STEP % 2**64)) >> 11) / 2.0**53


def second_random_keys(keys: Floats) -> Floats:
    """From the later digits of `random_keys`, for a second choice that must not follow the first."""
    return keys * 1000 % 1


def is_drawn_for_audit(fingerprints: NDArray[np.uint64], seed: int) -> Mask:
    """Apart from the random keys of `train`, whose order would otherwise put these first."""
    return random_keys(fingerprints, seed + 1000) < AUDIT_SHARE


def stratified_group_split(y: Indices, groups: Indices, sort_keys: Floats, shares: Sequence[float]) -> Indices:
    """The part of each item. Large groups go first, and single items then even out the parts."""
    _, first, groups, sizes = np.unique(groups, return_index=True, return_inverse=True, return_counts=True)
    wanted = np.outer(shares, np.bincount(y)).clip(1e-9)  # (parts, classes)
    filled = np.zeros_like(wanted)
    part = np.zeros(len(sizes), np.intp)
    # A group's draw is uniform whatever its size, which the least of its items' would not be.
    order = np.argsort(-sizes * (0.5 + np.bincount(groups, sort_keys) % 1), kind="stable")

    labels = y[np.argsort(groups, kind="stable")]
    ends = np.cumsum(sizes)
    for group in order[sizes[order] > 1]:
        counts = np.bincount(labels[ends[group] - sizes[group] : ends[group]], minlength=wanted.shape[1])
        part[group] = least_filled_part(filled, wanted, counts)
        filled[part[group]] += counts

    singles = order[sizes[order] == 1]
    labels = y[first[singles]]
    for label, room in enumerate(np.cumsum((wanted - filled).clip(1e-9), axis=0).T):
        members = singles[labels == label]
        part[members] = np.searchsorted(room / room[-1], (np.arange(len(members)) + 0.5) / len(members))
    return part[groups]


def least_filled_part(filled: Floats, wanted: Floats, counts: Floats | Indices) -> int:
    """The one where these counts raise the sum of filled^2 / wanted least; among equals, the emptiest."""
    rise = ((2 * filled + counts) / wanted) @ counts
    return int(np.argmin(rise + 1e-9 * filled.sum(axis=1)))


def rank_within_class(y: Indices) -> Indices:
    """Each item's place within its class. In that order the classes take turns, so a sample keeps all of a rare one."""
    places = np.zeros(len(y), np.intp)
    for label in np.unique(y):
        places[y == label] = np.arange(np.sum(y == label))
    return places


def make_folds(y: Indices, groups: Indices, sort_keys: Floats) -> Indices:
    return stratified_group_split(y, groups, sort_keys, [1 / FOLDS] * FOLDS)


def list_folds(folds: Indices) -> list[Fold]:
    return [(np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)) for fold in np.unique(folds)]
