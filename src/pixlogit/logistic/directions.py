"""Where to go next: the minimum of a quadratic model of the objective.

The model is an estimate of the Hessian, corrected by BFGS with the steps taken since. Vectors here are in
centred coordinates, with the intercept last.
"""

from collections.abc import Callable, Sequence

import numpy as np

from pixlogit.logistic.active_set import quadratic_lasso
from pixlogit.logistic.hessian import Diagonal, Gram
from pixlogit.logistic.objective import steepest_slope

CurvaturePair = tuple[np.ndarray, np.ndarray]  # a step, and the change of the gradient over it


def two_loop(
    gradient: np.ndarray, pairs: Sequence[CurvaturePair], solve: Callable[[np.ndarray], np.ndarray], rescale: bool
) -> np.ndarray:
    """The L-BFGS direction (Nocedal and Wright, Numerical Optimization, algorithm 7.4)."""
    curved = [(s, y, sy) for s, y in pairs if (sy := s @ y) > 0]
    q = -gradient
    alphas = []
    for s, y, sy in reversed(curved):
        alphas.append(s @ q / sy)
        q -= alphas[-1] * y
    direction = solve(q)
    if rescale and curved:
        s, y, sy = curved[-1]
        direction *= sy / (y @ solve(y))
    for (s, y, sy), alpha in zip(curved, reversed(alphas), strict=True):
        direction += (alpha - y @ direction / sy) * s
    return direction


def orthant_wise(
    gradient: np.ndarray, coef: np.ndarray, pairs: Sequence[CurvaturePair], hessian: Diagonal, l2: float, l1: float
) -> np.ndarray:
    """L-BFGS on the coefficients that are free to move, where the l1 term is linear (OWL-QN).

    The pairs are cut down to those coefficients too, so that they describe the Hessian of that subspace.
    """
    slope = np.append(steepest_slope(gradient[:-1], coef, l1), gradient[-1])
    at_zero = np.append(coef == 0, False)
    free = ~at_zero | (slope != 0)
    pairs = [(s * free, y * free) for s, y in pairs]
    direction = two_loop(slope, pairs, lambda vector: hessian.solve(vector, l2), rescale=True)
    direction[at_zero & (direction * slope > 0)] = 0
    return direction


def proximal_newton(
    gradient: np.ndarray, coef: np.ndarray, pairs: Sequence[CurvaturePair], hessian: Gram, l2: float, l1: float
) -> np.ndarray:
    """The exact minimum of the model plus the l1 term, over the Hessian's columns."""
    hessian.factorise(l2)
    matrix, scale = hessian.scaled(l2)
    moving = np.append(np.arange(len(coef))[hessian.columns], len(coef))
    scale = np.append(scale, hessian.centring.mass**-0.5)
    B = np.eye(len(moving))
    B[:-1, :-1] = matrix
    for step, change in pairs:
        s = step[moving] / scale
        y = change[moving] * scale
        Bs = B @ s
        if min(s @ y, s @ Bs) > 0:
            B += np.column_stack([y / (s @ y), -Bs / (s @ Bs)]) @ np.array([y, Bs])
    start = np.append(coef, 0)[moving]
    penalty = np.append(l1 * scale[:-1], 0)
    target = quadratic_lasso(B, gradient[moving] * scale, start / scale, penalty) * scale
    direction = np.zeros_like(gradient)
    direction[moving] = target - start
    return direction
