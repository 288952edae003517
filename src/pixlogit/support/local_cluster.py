"""The program behind `--cluster local`. It prints its scheduler's address, and ends when its input is closed.

As a program of its own it needs no main guard in the user's script, changes none of that script's settings,
is out of reach of Ctrl-C, and cannot outlive the process that started it.
"""

import logging
import os
import sys
import tempfile

import dask
from distributed import LocalCluster

from pixlogit.support.parallel import cores

# A local cluster shares its cores with its own bookkeeping, which nobody is there to look at.
_QUIET = {
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "1s",
    "distributed.admin.system-monitor.interval": "10s",
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None,
}


def main() -> None:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        dask.config.set(_QUIET | {"temporary-directory": scratch})
        # Processes on a named host: a threaded cluster would look up this machine's outside address.
        with LocalCluster(
            n_workers=cores(),
            threads_per_worker=1,
            processes=True,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
            memory_limit=0,
            silence_logs=logging.CRITICAL,
        ) as cluster:
            os.write(sys.stdout.fileno(), f"{cluster.scheduler_address}\n".encode())
            sys.stdin.read()


if __name__ == "__main__":
    main()
