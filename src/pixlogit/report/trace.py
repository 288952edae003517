"""The trace of one prediction: as text, as a picture, and as a page."""

from pathlib import Path

from pixlogit.core.trace import Trace
from pixlogit.photos.heat_map import heat_limit, trace_png
from pixlogit.report.pages import render
from pixlogit.report.text import columns
from pixlogit.support.errors import PixlogitError
from pixlogit.support.pictures import data_url


def trace_text(trace: Trace, features: str) -> str:
    above = [f"Item: {trace.item}"]
    if trace.terms.view:
        above.append(f"Seen as: {features}")
    return "\n".join([*above, "", *columns(trace.rows(), left=2), "", trace.decision])


def trace_file(trace: Trace, features: str, path: Path) -> bytes:
    terms = trace.terms
    kind = path.suffix.lower()
    if kind == ".png" and terms.view:
        return trace_png(trace)
    if kind not in (".html", ".htm"):
        raise PixlogitError(f"Cannot write {path}: name {'a .png or ' if terms.view else ''}an .html file.")
    pictures = None
    if view := terms.view:
        pictures = [
            data_url(view.photo, 900),
            data_url(view.seen, 448),
            data_url(terms.heat_map(900), 900),
        ]
    lines = terms.lines(10 if terms.view else 40)
    name = Path(trace.item).name if terms.view else trace.item
    page = render(
        "trace.html",
        trace=trace,
        name=name,
        features=features,
        pictures=pictures,
        lines=lines,
        limit=heat_limit(terms.values),
    )
    return page.encode()
