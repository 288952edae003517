"""The solver's overhead on a small fit, its extra memory, and how its time grows with the rows."""

import timeit
import tracemalloc
from functools import partial

import numpy as np
from common import processor
from solver_problems import tall

from pixlogit import LogisticRegression


def seconds(X, y, repeat):
    return min(timeit.repeat(partial(LogisticRegression().fit, X, y), number=1, repeat=repeat))


def extra_memory(X, y):
    tracemalloc.start()
    LogisticRegression().fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / X.nbytes


if __name__ == "__main__":
    print(processor())
    problem = tall()
    X = problem.X
    y = problem.y
    print(f"200 x 10: {1000 * seconds(X[:200, :10].copy(), y[:200], 50):.1f} ms; target 5")
    tenth = seconds(X[:100_000], y[:100_000], 8)
    whole = seconds(X, y, 8)
    print(f"100,000 and 1,000,000 x 50: {tenth:.3f} and {whole:.3f} s, {whole / tenth:.1f} times; target 12")
    for name, form in ("float64", np.asarray), ("float32", np.float32), ("Fortran order", np.asfortranarray):
        same = form(X)
        print(f"{name}: {seconds(same, y, 3):.3f} s, extra memory {extra_memory(same, y):.2f} of X; target 0.5")
