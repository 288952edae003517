"""Small pieces of HTML for a notebook, which styles them itself. Every text is escaped."""

from collections.abc import Iterable, Sequence
from html import escape


def frame(page: str) -> str:
    """A whole page, in a frame of its own, where its styles and the notebook's cannot meet."""
    style = "width: 100%; height: 44rem; border: 0"
    return f'<iframe sandbox="allow-scripts" srcdoc="{escape(page)}" style="{style}"></iframe>'


def paragraphs(texts: Iterable[str]) -> str:
    return "".join(f"<p>{escape(text)}</p>" for text in texts)


def table(rows: Iterable[Sequence[str]], heading: Sequence[str] = (), left: int = 1) -> str:
    """The first `left` columns are aligned left, and the others right."""

    def row(cells: Sequence[str], tag: str) -> str:
        sides = ("left" if place < left else "right" for place in range(len(cells)))
        return "".join(
            f'<{tag} style="text-align: {side}">{escape(cell)}</{tag}>' for side, cell in zip(sides, cells, strict=True)
        )

    body = "".join(f"<tr>{row(cells, 'td')}</tr>" for cells in rows)
    head = f"<thead><tr>{row(heading, 'th')}</tr></thead>"
    # The classes keep MathJax from taking two dollar signs for a formula.
    return f'<table class="tex2jax_ignore mathjax_ignore">{head}<tbody>{body}</tbody></table>'
