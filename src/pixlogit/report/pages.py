"""Renders the HTML templates. Every value is escaped, so a user's text stays text."""

import re
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from jinja2.ext import Extension

from pixlogit.support.errors import counted
from pixlogit.support.version import __version__


class _OneLine(Extension):
    """The pages keep the spaces in a user's text, so a template's own line breaks and indents must go."""

    def preprocess(self, source: str, name: str | None, filename: str | None = None) -> str:
        if not str(name).endswith(".html"):
            return source
        source = re.sub(r"(?m)^(\{%[^%]*%\})\n", r"\1", source)
        return re.sub(r"\n\s*", " ", source)


@cache
def _environment() -> Environment:
    return Environment(
        loader=PackageLoader("pixlogit.report"),
        autoescape=True,
        undefined=StrictUndefined,
        extensions=[_OneLine],
    )


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(version=__version__, counted=counted, **values)
