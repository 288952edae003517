"""The solver's threads, each of which runs a single-threaded BLAS on its own rows.

BLAS's threads would leave the exponentials and the sparse products on one core, and NumPy and SciPy each
ship a BLAS whose idle threads spin against the other's.
"""

from __future__ import annotations

import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import TypeVar

from threadpoolctl import ThreadpoolController

from pixlogit.support.parallel import cores

T = TypeVar("T")
R = TypeVar("R")


class _Claim:
    """BLAS's limit belongs to the process, and threadpoolctl lets only the thread that set it lift it."""

    lock = threading.Lock()
    holders = 0
    count = 1
    is_limited = False


@cache
def _blas(has_scipy: bool) -> ThreadpoolController:
    """It knows only the libraries that are loaded, and a prediction does not wait for SciPy's."""
    return ThreadpoolController().select(user_api="blas")


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One for each process, since threads do not survive a fork."""
    return ThreadPoolExecutor(cores(), thread_name_prefix="pixlogit-solver")


@contextmanager
def own_threads() -> Iterator[None]:
    """Take over as many threads as BLAS was allowed, so that a user's or joblib's limit still holds."""
    with _Claim.lock:
        blas = _blas("scipy.linalg" in sys.modules)
        if not _Claim.holders:
            allowed = [library["num_threads"] or 1 for library in blas.info()]
            _Claim.count = min([cores(), *allowed])
        limit = ExitStack()
        if not _Claim.is_limited:
            limit.enter_context(blas.limit(limits=1))
            limit.callback(setattr, _Claim, "is_limited", False)
            _Claim.is_limited = True
        _Claim.holders += 1
    try:
        yield
    finally:
        with _Claim.lock:
            limit.close()
            _Claim.holders -= 1
            if not _Claim.holders:
                _Claim.count = 1


def thread_count() -> int:
    return _Claim.count


def in_shares(work: Callable[[Sequence[T]], R], items: Sequence[T]) -> list[R]:
    """Give each thread, this one included, a run of the items."""
    count = min(thread_count(), len(items))
    shares = [items[len(items) * k // count : len(items) * (k + 1) // count] for k in range(count)]
    others = [_pool(os.getpid()).submit(work, share) for share in shares[1:]]
    return [work(shares[0]), *(other.result() for other in others)]
