"""Maps work over this machine's threads or over a Dask cluster, in order and in bounded memory."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar

from pixlogit.support.errors import PixlogitError

T = TypeVar("T")
R = TypeVar("R")


@cache
def cores() -> int:
    """Those that this process may use, which in a container are fewer than the machine has."""
    from loky import cpu_count

    return cpu_count()


@dataclass(frozen=True)
class Runtime:
    """How and where items are encoded. None of this belongs to a model."""

    precision: str = "fast"
    client: Any = None  # a Dask client
    live: bool = False  # for the least delay on each item: no queue, and no cache
    alone: bool = True  # no other thread has a live item, so this one gets every core

    def __post_init__(self) -> None:
        if self.precision not in ("fast", "f32"):
            raise PixlogitError(f"--precision is '{self.precision}'. Choose fast or f32.")

    @property
    def exact(self) -> bool:
        return self.precision == "f32"

    def everywhere(self, test: Callable[[], bool]) -> bool:
        """Whether a test holds on every machine that will do the work."""
        return test() if self.client is None else all(self.client.run(test).values())


def in_order(submit: Callable[[T], Any], items: Iterable[T], window: Callable[[], int]) -> Iterator[Any]:
    """The results of the futures that `submit` returns, with at most `window()` of them under way."""
    pending: deque[Any] = deque()
    try:
        for item in items:
            pending.append(submit(item))
            while len(pending) >= window():
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()


def map_threads(work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    # One thread more than there are cores, so that the next photo is decoded while the network is busy.
    threads = cores() + 1
    with ThreadPoolExecutor(threads) as pool:
        yield from in_order(lambda item: pool.submit(work, item), items, lambda: 4 * threads)
