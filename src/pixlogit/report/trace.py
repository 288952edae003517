"""The trace of one prediction: as text, as a picture, and as a page."""

from pathlib import Path

from markupsafe import Markup

from pixlogit.core.trace import Trace
from pixlogit.photos.heat_map import heat_limit, trace_png, traces_png
from pixlogit.photos.targets.prediction import Traces
from pixlogit.report.pages import render
from pixlogit.report.text import columns, printable_text
from pixlogit.support.errors import PixlogitError
from pixlogit.support.pictures import data_url


def trace_text(trace: Trace | Traces) -> str:
    if isinstance(trace, Traces):
        return "\n\n".join(f"Target: {printable_text(name)}\n{trace_text(one)}" for name, one in trace.items())
    above = [f"Item: {trace.item}"]
    if trace.terms.view:
        above.append(f"Seen as: {trace.terms.view.description}")
    return "\n".join([*above, "", *columns(trace.rows(), left=2), "", trace.decision])


def trace_file(trace: Trace | Traces, path: Path) -> bytes:
    has_a_view = isinstance(trace, Traces) or trace.terms.view is not None
    kind = path.suffix.lower()
    if kind == ".png" and has_a_view:
        return traces_png(trace) if isinstance(trace, Traces) else trace_png(trace)
    if kind not in (".html", ".htm"):
        raise PixlogitError(f"Cannot write {path}: name {'a .png or ' if has_a_view else ''}an .html file.")
    if isinstance(trace, Trace):
        return _page(trace, "base.html").encode()
    sections = {name: Markup(_page(one, "section.html")) for name, one in trace.items()}
    return render("traces.html", name=Path(next(iter(trace.values())).item).name, sections=sections).encode()


def _page(trace: Trace, layout: str) -> str:
    terms = trace.terms
    pictures = None
    if view := terms.view:
        pictures = [
            data_url(view.photo, 900),
            data_url(view.seen, 448),
            data_url(terms.heat_map(900), 900),
        ]
    lines = terms.lines(10 if terms.view else 40)
    name = Path(trace.item).name if terms.view else trace.item
    return render(
        "trace.html",
        layout=layout,
        trace=trace,
        name=name,
        pictures=pictures,
        lines=lines,
        limit=heat_limit(terms.values),
    )
