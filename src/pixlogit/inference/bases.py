"""R's `poly`, `bs`, `ns` and `cut`. Each learns from a column, and returns the function that then applies to any."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np
from patsy import PatsyError
from scipy.interpolate import BSpline

Basis = Callable[[np.ndarray], np.ndarray]


def _whole(value: float, what: str, least: int) -> int:
    if value != int(value) or not least <= value <= 50:
        raise PatsyError(f"{what} must be a whole number from {least} to 50")
    return int(value)


def poly(x: np.ndarray, degree: float = 1, raw: bool = False) -> Basis:
    """Orthonormal over the rows, by the three-term recurrence."""
    degree = _whole(degree, "the degree", 1)
    if raw:
        return lambda new: new[:, None] ** np.arange(1, degree + 1)
    if degree >= len(np.unique(x)):
        raise PatsyError("the degree must be less than the number of different values")
    steps: list[tuple[float, float]] = []

    def basis(new: np.ndarray) -> np.ndarray:
        columns = [np.full(len(new), len(x) ** -0.5)]
        before = 0.0
        for order in range(degree):
            if order == len(steps):
                centre = float(new @ columns[-1] ** 2)
                steps.append((centre, float(np.linalg.norm((new - centre) * columns[-1] - before))))
            centre, length = steps[order]
            columns.append(((new - centre) * columns[-1] - before) / length)
            before = length * columns[-2]
        return np.column_stack(columns[1:])

    basis(x)
    return basis


def _spline(x: np.ndarray, inner: int, knots: np.ndarray | None, ends: np.ndarray | None, degree: int) -> BSpline:
    low, high = (x.min(), x.max()) if ends is None else np.sort(ends)
    if knots is None:
        knots = np.quantile(x[(x >= low) & (x <= high)], np.linspace(0, 1, inner + 2)[1:-1])
    knots = np.sort(np.atleast_1d(knots))
    if not low < high or ((knots <= low) | (knots >= high)).any():
        raise PatsyError("a spline's knots must lie inside its range; with many equal values, ask for fewer")
    every = np.r_[[low] * (degree + 1), knots, [high] * (degree + 1)]
    return BSpline(every, np.eye(len(every) - degree - 1), degree)


def bs(
    x: np.ndarray,
    df: float | None = None,
    knots: np.ndarray | None = None,
    degree: float = 3,
    boundary: np.ndarray | None = None,
) -> Basis:
    degree = _whole(degree, "the degree", 1)
    spline = _spline(x, 0 if df is None else _whole(df, "df", degree) - degree, knots, boundary, degree)
    return lambda new: spline(new)[:, 1:]


def ns(
    x: np.ndarray, df: float | None = None, knots: np.ndarray | None = None, boundary: np.ndarray | None = None
) -> Basis:
    """Cubic, and straight beyond its ends."""
    spline = _spline(x, 0 if df is None else _whole(df, "df", 1) - 1, knots, boundary, 3)
    ends = spline.t[[0, -1]]
    unbent = np.linalg.qr(spline(ends, 2)[:, 1:].T, mode="complete")[0][:, 2:]

    def basis(new: np.ndarray) -> np.ndarray:
        within = new.clip(*ends)
        return (spline(within) + (new - within)[:, None] * spline(within, 1))[:, 1:] @ unbent

    return basis


def cut(
    x: np.ndarray, breaks: np.ndarray | float, right: bool = True, lowest: bool = False
) -> tuple[Basis, tuple[str, ...]]:
    """Also gives the levels. A value outside them is a blank."""
    if np.ndim(breaks) == 0:
        edges = np.linspace(x.min(), x.max(), _whole(float(breaks), "the number of intervals", 2) + 1)
        edges[[0, -1]] += np.array([-1, 1]) * np.ptp(x) / 1000
    else:
        edges = np.sort(breaks)
    if len(edges) < 2 or not (np.diff(edges) > 0).all():
        raise PatsyError("the breaks of cut() must differ")
    for digits in range(3, 18):
        shown = [f"{edge:.{digits}g}".replace("inf", "Inf") for edge in edges]
        if len(set(shown)) == len(shown):
            break
    levels = [f"({a},{b}]" if right else f"[{a},{b})" for a, b in pairwise(shown)]
    if lowest:
        end = 0 if right else -1
        levels[end] = f"[{levels[end][1:-1]}]"

    def codes(new: np.ndarray) -> np.ndarray:
        places = np.searchsorted(edges, new, "left" if right else "right") - 1.0
        if lowest:
            places[new == edges[end]] = end % len(levels)
        return np.where((places >= 0) & (places < len(levels)), places, np.nan)

    return codes, tuple(levels)
