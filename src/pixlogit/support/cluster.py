"""Runs work on a Dask cluster."""

import os
import pickle
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from itertools import islice
from typing import Any, TypeVar

from pixlogit.support.errors import PixlogitError, import_extra
from pixlogit.support.parallel import Runtime, in_order
from pixlogit.support.version import __version__

T = TypeVar("T")
R = TypeVar("R")

_CONNECT_SECONDS = 5
_WORKER_SECONDS = 60
_BATCH = 16  # items in a task: enough to hide the scheduler's delay, few enough to share out the last ones


@contextmanager
def running(precision: str, cluster: str | None) -> Iterator[Runtime]:
    """`cluster` is None for this process, "local" for worker processes on loopback, or a scheduler's address."""
    runtime = Runtime(precision)
    if cluster is None:
        yield runtime
        return
    distributed = import_extra("distributed", "cluster")
    with ExitStack() as stack:
        address = stack.enter_context(_local_cluster()) if cluster == "local" else cluster
        try:
            client = stack.enter_context(distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False))
        except (OSError, ValueError) as error:
            raise PixlogitError(
                f"No Dask scheduler answers at {cluster}. Check the address (such as tcp://host:8786), "
                "or use --cluster local."
            ) from error
        try:
            client.wait_for_workers(1, timeout=_WORKER_SECONDS)
        except TimeoutError as error:
            raise PixlogitError(f"The scheduler at {cluster} has no workers. Start some with `dask worker`.") from error
        for answer in client.run(_checked(), pickle.dumps((int, ()))).values():
            _unpacked(answer)
        yield Runtime(precision, client)


@contextmanager
def _local_cluster() -> Iterator[str]:
    command = [sys.executable, "-P", "-m", "pixlogit.support.local_cluster"]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
    apart: Any = {"creationflags": 0x200} if sys.platform == "win32" else {"start_new_session": True}  # from Ctrl-C
    with (
        tempfile.TemporaryFile() as complaints,
        subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=complaints, env=environment, **apart
        ) as process,
    ):
        assert process.stdout is not None
        if not (address := process.stdout.readline().decode().strip()):
            complaints.seek(0)
            cause = complaints.read().decode(errors="replace").strip().rpartition("\n")[2]
            raise PixlogitError(f"The local cluster could not start: {cause}")
        yield address


def _checked() -> Callable[[bytes], tuple[str, Any]]:
    """What a worker runs. It travels by value and takes bytes, so the scheduler needs no pixlogit, and
    a worker is checked however late it joins."""
    wanted = __version__

    def run(call: bytes) -> tuple[str, Any]:
        import distributed

        try:
            version = __import__("pixlogit").__version__
        except ImportError:
            version = "missing"
        if version != wanted:
            try:
                worker = f"The worker {distributed.get_worker().address}"
            except ValueError:  # outside a task
                worker = "A worker"
            return "refused", f"{worker} has pixlogit {version}. Install {wanted} there."
        function, arguments = pickle.loads(call)
        try:
            return "done", pickle.dumps(function(*arguments))
        except __import__("pixlogit").PixlogitError as error:
            return "refused", str(error)

    return run


def _unpacked(answer: tuple[str, Any]) -> Any:
    status, result = answer
    if status == "refused":
        raise PixlogitError(result)
    return pickle.loads(result)


def _run_batch(work: Callable[[T, int], R], batch: list[T]) -> list[R]:
    threads = sys.modules["distributed"].get_worker().state.nthreads
    return [work(item, threads) for item in batch]


def map_cluster(client: Any, work: Callable[[T, int], R], items: Iterable[T]) -> Iterator[R]:
    """`work` also gets its worker's number of threads. The scheduler runs a dead worker's tasks again."""
    from concurrent.futures import CancelledError

    from distributed import KilledWorker

    stream = iter(items)
    run = _checked()
    batches = iter(lambda: list(islice(stream, _BATCH)), [])

    def submit(batch: list[T]) -> Any:
        return client.submit(run, pickle.dumps((_run_batch, (work, batch))), pure=False)

    @lru_cache(maxsize=1)
    def window(_second: int) -> int:
        """Asked anew every second, so that workers that join late get tasks."""
        return 4 * max(1, sum(client.nthreads().values()))

    try:
        for answer in in_order(submit, batches, lambda: window(int(time.monotonic()))):
            yield from _unpacked(answer)
    except (KilledWorker, CancelledError, OSError) as error:
        raise PixlogitError(
            f"The cluster failed ({type(error).__name__}). Finished photos are in the workers' caches: run again."
        ) from error
