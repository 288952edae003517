"""`predict --events`: a row for each stretch of a video with one action, or a page that shows them."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain
from typing import Any

from pixlogit.core.event import Event
from pixlogit.core.options import PredictOptions, TableOptions
from pixlogit.core.output import Output, write_predictions
from pixlogit.core.prediction import Prediction, Row
from pixlogit.photos.appender import Appender
from pixlogit.photos.predictor import PhotoPredictor
from pixlogit.photos.rows import PhotoRows
from pixlogit.photos.tally import Tally
from pixlogit.photos.video.live import LiveSource, live_source
from pixlogit.support.errors import PixlogitError
from pixlogit.support.files import write_text
from pixlogit.support.progress import log


def write_events(
    model: PhotoPredictor, inputs: Sequence[str], output: Output, options: PredictOptions, _: TableOptions
) -> None:
    if options.watch or options.photo_column or "-" in inputs:
        raise PixlogitError("--events is for videos and live sources. It does not go with --watch, - or a table.")
    if output.suffix == ".xlsx":
        raise PixlogitError(f"Cannot write {output.path}: events are written as .csv, .json or .html.")
    live = live_source(inputs, options)
    monitor = model.rolling_monitor() if live else model.batch()
    rows = PhotoRows(model, [] if live else inputs, options, monitor, has_time=True)
    if live:
        live.until_interrupted(partial(_write_page if output.is_a_page else _append, rows, live, output))
        return
    tally = Tally()
    if output.is_a_page:
        _write_page(rows, list(inputs), output, tally)
    else:
        found = tally.counting(_event_rows(rows, list(inputs)))
        write_predictions(chain([next(found)], found), output, monitor, key="events")  # no header before a refusal
    tally.conclude(inputs)
    monitor.warn()


def _event_rows(rows: PhotoRows, videos: Any) -> Iterator[Row]:
    for event, frame in rows.model.events_with_frames(videos, rows.options, rows.monitor):
        yield event.before(rows.row(frame, event.prediction))


def _append(rows: PhotoRows, live: LiveSource, output: Output) -> None:
    no_event = Event.of(None, None, Prediction("", None, None, None))
    with Appender(output, list(no_event.before(dict.fromkeys(rows.columns())))) as appender:
        for row in _event_rows(rows, live):
            appender.write(row)


def _write_page(rows: PhotoRows, videos: Any, output: Output, tally: Tally | None = None) -> None:
    from pixlogit.report.timeline import Timeline  # loads Jinja

    assert output.path is not None
    timeline = Timeline(rows.model, rows.options)
    for event, frame in rows.model.events_with_frames(videos, rows.options, rows.monitor, timeline.add_frame):
        row = event.before(rows.row(frame, event.prediction))
        timeline.add_event(event, frame)
        if tally:
            tally.count(row)
    write_text(output.path, timeline.html(), output.replace)
    log.info(f"Wrote {output.path}.")
