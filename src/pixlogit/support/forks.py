"""Turns a certain hang into a message: some libraries wait for ever on threads that a fork left behind."""

import os

from pixlogit.support.errors import PixlogitError

_started_in: dict[str, int] = {}


def before_using(library: str) -> None:
    if _started_in.setdefault(library, os.getpid()) != os.getpid():
        raise PixlogitError(
            f"This process was forked after pixlogit had started {library}, whose threads do not survive a fork. "
            'Start the workers with multiprocessing.get_context("spawn"), or use threads, '
            "or fork before the first training or prediction."
        )
