"""Builds the lesson: one HTML file with its styles, its scripts and the source of the experiment inside."""

import hashlib
import inspect
import re
from pathlib import Path
from urllib.parse import quote

from jinja2 import Environment, PackageLoader, StrictUndefined
from latex2mathml.converter import convert
from markupsafe import Markup

from pixlogit.lesson import experiment, pyodide
from pixlogit.support.files import write_text
from pixlogit.support.version import __version__
from pixlogit.workflows.outputs import check_output

# The same images with one label wrong, so that no threshold parts the classes. With four of each label, only
# rounding error would ever move b.
OVERLAPPING = [(c, 1 - y if c == -0.35 else y) for c, y in experiment.TRAINING]
LEARNING_RATES = sorted({0.01, 0.03, 0.1, experiment.LEARNING_RATE, 1, 3, 10, 15, 20, 30, 50})


def write_lesson(path: Path, pyodide_folder: Path | None = None, force: bool = False) -> list[Path]:
    """Write the page and, from `pyodide_folder`, the copy of Python that it then uses. Returns the files."""
    copy = path.parent / f"{path.stem}.pyodide.js"
    texts = {path: _sealed(_render(copy.name if pyodide_folder else None), "<!-- {} -->")}
    if pyodide_folder:
        texts[copy] = _sealed(pyodide.pack(pyodide_folder), "// {}")
    replaced = {file: force or _is_untouched(file) for file in texts}
    for file in texts:
        check_output(file, replaced[file])
    for file, text in texts.items():
        write_text(file, text, replaced[file])
    return list(texts)


def _sealed(text: str, comment: str) -> str:
    """End a file with its own checksum, so that a later run can tell that replacing it loses nothing."""
    return text + "\n" + comment.format(hashlib.sha256(text.encode()).hexdigest())


def _is_untouched(path: Path) -> bool:
    try:
        body, _, seal = (path.read_bytes() if path.is_file() else b"").rpartition(b"\n")
    except OSError:
        return False
    return hashlib.sha256(body).hexdigest().encode() in seal


def _mathml(formula: str, block: bool = False) -> Markup:
    """From TeX to MathML, which browsers typeset themselves."""
    return Markup(convert(rf"\displaystyle {formula}" if block else formula))


def _render(copy: str | None) -> str:
    loader = PackageLoader("pixlogit.lesson", "assets")
    environment = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    w, b = experiment.train(experiment.UPDATES)
    longer = {n: experiment.train(n) for n in (experiment.UPDATES * 10**power for power in range(3))}
    settings = {
        "w": w,
        "b": b,
        "updates": experiment.UPDATES,
        "rates": LEARNING_RATES,
        "centre": experiment.CENTRE,
        "probes": [experiment.image(*probe) for probe in experiment.PROBES],
        "sets": {
            name: [{"x": experiment.feature(experiment.image(c)), "y": y} for c, y in images]
            for name, images in {"clean": experiment.TRAINING, "overlapping": OVERLAPPING}.items()
        },
        "pyodide": {"files": pyodide.FILES, **({"copy": quote(copy)} if copy else {"url": pyodide.URL})},
    }
    page = environment.get_template("lesson.html").render(
        experiment=experiment,
        source=inspect.getsource(experiment),
        settings=settings,
        longer=longer,
        copy=copy,
        math=_mathml,
        asset=lambda name: loader.get_source(environment, name)[0],
        version=__version__,
    )
    # A browser may break the line between a formula and its full stop.
    return re.sub(r"<math [^>]*>(?:(?!</math>).)*</math>[.,:]", r'<span class="unbroken">\g<0></span>', page)
