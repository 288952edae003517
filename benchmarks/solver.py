"""Time to a relative objective gap of 1e-6: our defaults against each peer's loosest sufficient tolerance.

pip install glum skglm
python benchmarks/solver.py [PROBLEM ...] [--peers NAME ...]
"""

import argparse
import multiprocessing
import os
import time
import warnings
from contextlib import suppress
from functools import partial

import numpy as np
from common import processor
from solver_peers import ours, peers
from solver_problems import PROBLEMS, Problem
from threadpoolctl import threadpool_limits

GAP = 1e-6
TOLERANCES = 10.0 ** -np.arange(2, 13)
REPEATS = 3
COMPILING_SECONDS = 60


def timed(fit):
    start = time.perf_counter()
    thetas = fit()
    return time.perf_counter() - start, thetas


def serve(peer, problem, pipe):
    """Fit at each tolerance received. This has a process of its own, so that a slow fit can be ended."""
    warnings.simplefilter("ignore")
    try:
        few = np.r_[:100, -100:0]
        peer(Problem(problem.X[few][:, :20], problem.y[few], l1_ratio=problem.l1_ratio), 1e-2)  # compiles
        pipe.send(None)
        while True:
            tol, threads = pipe.recv()
            with threadpool_limits(threads):
                pipe.send(timed(partial(peer, problem, tol)))
    except (ImportError, MemoryError) as error:
        pipe.send(error)


def race(peer, problem, gap_of, limit):
    """A peer's best time and a remark. The time is infinite if one fit passes the limit."""
    context = multiprocessing.get_context("fork")
    pipe, other_end = context.Pipe()
    process = context.Process(target=serve, args=(peer, problem, other_end))
    process.start()

    def answer(seconds):
        if not pipe.poll(seconds):
            raise TimeoutError(f"over {seconds:.1f} s")
        if isinstance(reply := pipe.recv(), Exception):
            raise reply
        return reply

    def fit(tol, threads):
        pipe.send((tol, threads))
        return answer(limit)

    try:
        answer(COMPILING_SECONDS)
        for tol in TOLERANCES:
            seconds, thetas = fit(tol, 1)
            if (gap := gap_of(thetas)) <= GAP:
                break
        else:
            return np.inf, f"stops at a gap of {gap:.0e}"
        # The ladder goes by tens; this tries the step between, and looser ones while they are enough.
        while tol < 1 and (looser_gap := gap_of((looser := fit(3.16 * tol, 1))[1])) <= GAP:
            tol = 3.16 * tol
            seconds = looser[0]
            gap = looser_gap
        # Some peers are much faster on one thread than on all, so each gets the better of the two.
        runs = [(seconds, 1)]
        limit = 2 * seconds
        with suppress(TimeoutError):
            for threads in [1, os.cpu_count()] * (2 if seconds < 2 else 1):
                runs.append((fit(tol, threads)[0], threads))
        return min(runs)[0], f"tol {tol:.0e}, gap {gap:.0e}, threads {min(runs)[1]}"
    except (TimeoutError, ImportError, MemoryError) as error:
        return np.inf, str(error)
    finally:
        process.kill()
        process.join()


def compare(name, chosen, limit):
    make, target = PROBLEMS[name]
    problem = make()
    # A peer that finds a lower value than this reference lowers it, and so raises our own gap.
    least = problem.objectives(ours(problem, tol=1e-13))

    def gap_of(thetas):
        values = problem.objectives(thetas)
        np.fmin(least, values, out=least)
        return np.max(values / least - 1)

    seconds, thetas = min((timed(partial(ours, problem)) for _ in range(REPEATS)), key=lambda run: run[0])
    fastest = np.inf
    print(name)
    for label, peer in peers(problem).items():
        if chosen is None or label in chosen:
            # A tighter tolerance only takes longer, so a peer that is well behind need not go on.
            took, remark = race(peer, problem, gap_of, min(limit, 2 * fastest))
            fastest = min(fastest, took)
            print(f"  {label:16}{f'{took:.3f} s' if took < np.inf else '':>10}  {remark}", flush=True)
    seconds = min(seconds, *(timed(partial(ours, problem))[0] for _ in range(REPEATS - 1)))
    gap = gap_of(thetas)
    print(f"  {'pixlogit':16}{seconds:8.3f} s  gap {gap:.0e}")
    if fastest < np.inf:
        verdict = "met" if fastest / seconds >= target and gap <= GAP else "MISSED"
        print(f"  {fastest / seconds:.1f} times as fast as the fastest peer; target {target}: {verdict}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("problems", nargs="*", default=list(PROBLEMS), help=", ".join(PROBLEMS))
    parser.add_argument("--peers", nargs="*", help="only these peers")
    parser.add_argument("--limit", type=float, default=30, help="seconds allowed for one fit by a peer")
    arguments = parser.parse_args()
    print(processor())
    for problem_name in arguments.problems:
        compare(problem_name, arguments.peers, arguments.limit)
