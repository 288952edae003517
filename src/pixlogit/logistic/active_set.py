"""The lasso on a quadratic, by an active-set method that adds and drops many coefficients at a time.

With the signs of the non-zero coefficients fixed, the problem is a linear system. This needs a few
factorisations, where coordinate descent would need compiled code and slows down on correlated columns.
"""

import numpy as np

from pixlogit.logistic.hessian import cholesky_solve, damped_cholesky

MIN_TO_ADD = 16


def quadratic_lasso(B: np.ndarray, gradient: np.ndarray, start: np.ndarray, l1: np.ndarray) -> np.ndarray:
    """The x that minimises gradient . (x - start) + (x - start)' B (x - start) / 2 + l1 . |x|."""
    x = start
    sign = np.sign(start)
    settled = False  # whether x is the optimum for the present signs
    for turn in range(20 + 5 * len(x)):
        slope = gradient + B @ (x - start)
        if settled or turn == 0:
            pull = np.where(sign == 0, np.abs(slope) - l1 * (1 + 1e-10), 0)
            entering = np.argsort(-pull)[: max(MIN_TO_ADD, np.count_nonzero(sign))]
            entering = entering[pull[entering] > 0]
            sign[entering] = -np.sign(slope[entering])
            if settled and not len(entering):
                break
        active = np.flatnonzero(sign)
        x = x.copy()
        settled = True
        if len(active):
            face = B[active][:, active]
            x[active], leaving = _descend(face, (slope + l1 * sign)[active], x[active], sign[active])
            sign[active[leaving]] = 0
            settled = not leaving.any()
    return x


def _descend(B: np.ndarray, slope: np.ndarray, x: np.ndarray, sign: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Go towards the optimum for these signs. Returns the new x, and which entries were stopped at zero."""
    newton = -cholesky_solve(damped_cholesky(B), slope)
    zero_at = np.divide(-x, newton, out=np.full(len(x), np.inf), where=newton * sign < 0)

    def stopped(length: float) -> np.ndarray:
        return np.where(zero_at <= length, 0, x + length * newton)

    def change(length: float) -> float:
        step = stopped(length) - x
        return step @ (slope + B @ step / 2)

    # Going as far as the first zero always descends. Going on past several is often better.
    length = min(1.0, zero_at.min())
    if length < 1:
        later = np.sort(zero_at[zero_at < 1])
        length = min([1.0, *later[:: len(later) // 6 + 1]], key=change)
    return stopped(length), zero_at <= length
