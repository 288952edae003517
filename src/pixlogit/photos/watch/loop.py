"""Gives each photo that arrives in a folder its row and its copy, until it is stopped."""

import time
from collections import deque
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

from pixlogit.core.output import Output
from pixlogit.photos.appender import Appender
from pixlogit.photos.read.source import is_url, resolved
from pixlogit.photos.rows import PhotoRows
from pixlogit.photos.watch.journal import Journal
from pixlogit.photos.watch.watcher import Arrival, Watcher
from pixlogit.support.errors import PixlogitError
from pixlogit.support.progress import RepeatedWarnings, log


def watch_folder(rows: PhotoRows, folder: str, output: Output) -> None:

    if is_url(folder) or not Path(folder).is_dir():
        raise PixlogitError(f"--watch needs one folder on this computer, and {folder} is none.")
    options = rows.options
    purpose = (path and path.absolute() for path in (options.watch, output.path))
    journal = Journal(resolved(folder), options.sort_into and resolved(str(options.sort_into)), *purpose)
    copying = RepeatedWarnings()
    unfinished: deque[Arrival] = deque()

    def answer(arrivals: list[Arrival]) -> None:
        unfinished.extend(arrivals)
        # One at a time, a photo is answered soonest; a backlog is quicker on all streams.
        scored = rows.scored([one.photo for one in arrivals], live=len(arrivals) < 8) if arrivals else ()
        for arrival, (photo, prediction) in zip(arrivals, scored, strict=True):
            if prediction.error and not arrival.is_final:
                watcher.later(arrival)
            else:
                row = rows.row(photo, prediction)
                is_copied = row["error"] == prediction.error
                if not is_copied:
                    copying.tell(f"Photos cannot be copied into {options.sort_into}. Their rows say why.")
                marks = arrival.marks if is_copied else ()  # a restart tries a failed copy again
                appender.write(row, partial(journal.add, marks))
            unfinished.popleft()

    with journal, Appender(output, rows.columns()) as appender, suppress(KeyboardInterrupt):
        rows.model.warm_up(options.precision)
        log.info(f"Watching {folder}. Ctrl-C stops. To handle its photos again, delete {journal.path}.")
        watcher = Watcher(folder, options.sort_into, journal.earlier)
        try:
            with closing(watcher.batches()) as batches:
                for arrivals in batches:
                    if rows.sorter and watcher.other_file_changed_at:
                        rows.sorter.sidecars.forget_listings()
                        if time.monotonic() < watcher.other_file_changed_at + 1:
                            rows.sorter.sidecars.bring_late_ones()
                    answer(arrivals)
                    appender.flush()
                    journal.save()
        except (KeyboardInterrupt, SystemExit):
            answer(watcher.irreplaceable(unfinished))
            raise
