"""Fits a score for each patch to the labels of whole photos (multiple-instance logistic regression).

    minimise   sum over the photos of weight * log(1 + exp(-sign * s))  +  penalty * |v|^2
    where      s = b + log(mean over the photo's patches of exp(v . u))

The loss is not convex, but from v = 0 it leads first to the best mean over the patches, and then to the few that
matter. Many such problems, for folds, classes and directions, share each pass over the patches.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from pixlogit.logistic.threads import in_shares, own_threads
from pixlogit.support.arrays import Floats, Indices, Mask

Block = tuple[Indices, Floats]  # some photos, and their (photos, patches, components)

_MAX_STEPS = 200
_PATCHES_IN_A_BLOCK = 4096  # so that it is still in the processor's cache for the gradient


def in_blocks(photos: list[Floats]) -> list[Block]:
    """Empties the list, so that the patches are never held twice."""
    counts = np.array([len(patches) for patches in photos])
    blocks = []
    for count in np.unique(counts):
        rows = np.flatnonzero(counts == count)
        for some in np.array_split(rows, min(len(rows), len(rows) * count // _PATCHES_IN_A_BLOCK + 1)):
            blocks.append((some, np.array([photos[row] for row in some])))
            for row in some:
                photos[row] = photos[row][:0].copy()
    return blocks


def _only(blocks: Sequence[Block], is_kept: Mask) -> Sequence[Block]:
    """Without the photos that no problem trains on, as in the fits of a learning curve."""
    if is_kept.all():
        return blocks
    return [(rows[is_kept[rows]], U[is_kept[rows]]) for rows, U in blocks if is_kept[rows].any()]


def _pooled(U: Floats, V: Floats) -> tuple[Floats, Floats]:
    """(problems, photos): the pooled scores; and (photos, problems, patches): each patch's share of them."""
    # A product for each photo is small enough for the BLAS kernel that does not copy its operands.
    z = (U @ np.ascontiguousarray(V.T)).transpose(0, 2, 1).copy()
    top = z.max(axis=2, keepdims=True)
    z -= top
    np.exp(np.maximum(z, -30, out=z), out=z)  # smaller shares would be denormal numbers, which are slow
    totals = z.sum(axis=2, keepdims=True)
    z /= totals
    return (top + np.log(totals / U.shape[1]))[..., 0].T, z


def pooled_scores(blocks: Sequence[Block], V: Floats) -> Floats:
    """(problems, photos)"""
    scores = np.empty((len(V), sum(len(rows) for rows, _ in blocks)))
    for rows, U in blocks:
        scores[:, rows] = _pooled(U, V.astype(np.float32))[0]
    return scores


def fit_multiple_instance(
    blocks: Sequence[Block], signs: Floats, weights: Floats, penalty: float
) -> tuple[Floats, Floats, bool]:
    """`signs` and `weights` are (problems, photos). Returns each problem's v and b, and whether the fit converged."""
    problems = len(signs)
    width = blocks[0][1].shape[2]
    blocks = _only(blocks, weights.sum(axis=0) > 0)

    def of_some(V: Floats, b: Floats, some: Sequence[Block]) -> tuple[float, Floats]:
        loss = 0.0
        gradient = np.zeros((problems, width + 1))
        for rows, U in some:
            pooled, shares = _pooled(U, V)
            margins = signs[:, rows] * (pooled + b)
            loss += float(np.sum(weights[:, rows] * np.logaddexp(0, -margins)))
            errors = -weights[:, rows] * signs[:, rows] * expit(-margins)
            shares *= errors.T[..., None].astype(np.float32)
            gradient[:, :-1] += (shares @ U).sum(axis=0)
            gradient[:, -1] += errors.sum(axis=1)
        return loss, gradient

    def objective(flat: Floats) -> tuple[float, Floats]:
        theta = flat.reshape(problems, -1)
        V = theta[:, :-1]
        losses, gradients = zip(*in_shares(partial(of_some, V.astype(np.float32), theta[:, -1:]), blocks), strict=True)
        gradient = np.sum(gradients, axis=0)
        gradient[:, :-1] += 2 * penalty * V
        return sum(losses) + penalty * float(np.sum(V**2)), gradient.ravel()

    start = np.zeros((problems, width + 1))
    start[:, -1] = np.log((np.sum(weights * (signs > 0), axis=1) + 0.5) / (np.sum(weights * (signs < 0), axis=1) + 0.5))
    with own_threads():
        best = minimize(
            objective, start.ravel(), jac=True, method="L-BFGS-B", options={"maxiter": _MAX_STEPS, "ftol": 1e-5}
        )
    theta = best.x.reshape(problems, -1)
    return theta[:, :-1], theta[:, -1], bool(best.success)
