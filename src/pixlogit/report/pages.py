"""Renders the HTML templates. Every value is escaped, so a user's text stays text."""

from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from pixlogit.support.errors import counted
from pixlogit.support.version import __version__


@cache
def _environment() -> Environment:
    return Environment(
        loader=PackageLoader("pixlogit.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(version=__version__, counted=counted, **values)
