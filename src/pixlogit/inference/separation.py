"""Separation: a direction in which the likelihood rises for ever, so that no finite estimate exists.

With A = X times +1 for a yes and -1 for a no, that is a v with A @ v >= 0 and not all zero (Albert and
Anderson 1984, Biometrika 71). A row is separated if some such v makes its entry positive. Every other row
overlaps, and confines v to its null space.
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, optimize

from pixlogit.core.redundancy import triangle

_TOLERANCE = 1e-9


@dataclass(frozen=True)
class Separation:
    rows: np.ndarray  # True for each row that is predicted perfectly; all of them, if separation is complete
    groups: list[int]  # the groups of columns that do it
    each_alone: bool  # whether any one of those groups would do, or all are needed


def find_separation(
    X: np.ndarray, y: np.ndarray, groups: np.ndarray, overlapping: np.ndarray | None = None
) -> Separation | None:
    """`groups` numbers the columns that are to be named together; -1, for the intercept, is never named.

    Rows that are known to be `overlapping` shrink the linear programs, mostly to nothing.
    """
    A = X * (2.0 * y - 1)[:, None]
    rows = np.ones(len(y), bool) if overlapping is None else ~overlapping
    R = triangle(A[~rows])
    while rows.any():
        blocking = np.flatnonzero(rows)[_blocking(A[rows], R)]
        if not len(blocking):
            return Separation(rows, *_culprits(A[rows], R, groups))
        rows[blocking] = False
        R = triangle(np.vstack([R, A[blocking]]))
    return None


def _culprits(A: np.ndarray, R: np.ndarray, groups: np.ndarray) -> tuple[list[int], bool]:
    """Under complete separation every coefficient can run off, so name only the groups that it takes."""

    def enough(some: list[int]) -> bool:
        columns = np.isin(groups, [-1, *some])
        return bool(columns.any()) and not len(_blocking(A[:, columns], R[:, columns]))

    needed = np.unique(groups[groups >= 0]).tolist()
    if alone := [group for group in needed if enough([group])]:
        return alone, True
    for group in needed[::-1]:
        if enough(others := [other for other in needed if other != group]):
            needed = others
    return needed, False


def _blocking(A: np.ndarray, R: np.ndarray) -> np.ndarray:
    """Nothing, if some v with R @ v = 0 makes all of A @ v positive. Else some rows that overlap.

    Solves: maximise t, with A @ v >= t and |v| <= 1. If t is zero, the dual solution is a positive
    combination of rows that sums to zero, so none of those can be positive. Few rows bind, so the program
    starts with a few and takes in the worst violations.
    """
    # Scaled to the rows of R where they have a say, so that one far outlier in A cannot hide their spread.
    scale = np.linalg.norm(R, axis=0)
    scale = np.where(scale > 1e-12 * (widest := np.abs(A).max(axis=0)), scale, widest + (widest == 0))
    A = A / scale
    free = A @ linalg.null_space(R / scale, rcond=_TOLERANCE) if len(R) else A
    lengths = np.linalg.norm(free, axis=1)
    if (pinned := lengths <= _TOLERANCE * np.linalg.norm(A, axis=1)).any():
        return np.flatnonzero(pinned)
    free = free / lengths[:, None]
    n, d = free.shape
    batch = 2 * d + 20
    active = np.unique(np.linspace(0, n - 1, batch).astype(int))
    while True:
        best = optimize.linprog(
            c=np.append(np.zeros(d), -1),
            A_ub=np.column_stack([-free[active], np.ones(len(active))]),
            b_ub=np.zeros(len(active)),
            bounds=[(-1, 1)] * d + [(None, None)],
            options={"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10},
        )
        if not best.success:
            raise np.linalg.LinAlgError(best.message)
        margins = free @ best.x[:-1]
        if margins.min() > _TOLERANCE:
            return active[:0]
        violated = np.setdiff1d(np.argsort(margins)[:batch], active)
        if best.x[-1] <= _TOLERANCE or not len(violated):
            return active[best.ineqlin.marginals < -1e-7]
        active = np.append(active, violated)
