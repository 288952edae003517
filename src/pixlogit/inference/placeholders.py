"""The text of an R-style formula, rewritten so that Patsy and Python can parse it.

Each name of a column or function, and each quoted text, is swapped for a placeholder such as `_3`.
"""

import ast
import re

from patsy import PatsyError

from pixlogit.inference.variables import Columns
from pixlogit.support.errors import PixlogitError

_TOKEN = re.compile(
    r"""`(?P<quoted>[^`]+)`|(?P<text>"[^"]*"|'[^']*')|(?P<number>(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)"""
    r"|(?P<name>\.?[^\W\d][\w.]*)(?:\s*(?P<role>\(|=(?!=)))?|%in%|\*\*|[<>=!]=|\S"
)
_IN_PYTHON = {"^": "**", "%in%": ":", "&": "and", "|": "or", "!": "not"}
TO_CATEGORY = ("C", "factor", "as.factor", "relevel")


def split_formula(formula: str) -> tuple[str | None, str]:
    """The column to the left of the tilde, if any, and the right-hand side."""
    for token in _TOKEN.finditer(formula):
        if token[0] == "~":
            return formula[: token.start()].strip().strip("`") or None, formula[token.end() :]
    return None, formula


class Placeholders:
    def __init__(self, columns: Columns, target: str) -> None:
        self._columns = columns
        self._target = target
        self._words: list[tuple[str, str]] = []  # placeholder _3 stands for the fourth: its role, and its text

    def columns_in(self, code: str) -> set[str]:
        words = (self._words[int(number)] for number in re.findall(r"\b_(\d+)", code))
        return {word for role, word in words if role == "column"}

    def _placeholder(self, role: str, text: str) -> str:
        if (role, text) not in self._words:
            self._words.append((role, text))
        return f"_{self._words.index((role, text))}"

    def word(self, node: ast.AST) -> tuple[str, str]:
        return self._words[int(node.id[1:])] if isinstance(node, ast.Name) else ("", "")

    def shown(self, code: str) -> str:
        for python, r in {" ** ": "^", " and ": " & ", " or ": " | "}.items():
            code = code.replace(python, r) if code.startswith("_") else code
        return re.sub(r"\b_(\d+)", lambda found: self._words[int(found[1])][1], code)

    def disguised(self, formula: str) -> str:
        pieces: list[str] = []
        in_call = [False]  # for each open bracket
        nesting = [False]  # likewise: in `x %in% (a + b)`, x is nested in the pairs of a and b
        recast: set[str] = set()
        previous = ""
        for token in _TOKEN.finditer(formula):
            piece = self._piece(token, in_call[-1], pieces)
            if formula[: token.start()].rstrip("( ").endswith(TO_CATEGORY) and not token["role"]:
                recast |= self.columns_in(piece)
            if piece.endswith("("):
                in_call.append(in_call[-1] or piece != "(")
                nesting.append(not in_call[-1] and (nesting[-1] or previous == "%in%"))
            elif piece == ")" and len(in_call) > 1:
                in_call.pop()
                nesting.pop()
            elif piece in ("+", "*", "/") and nesting[-1]:
                piece = ":"
            elif piece in (".", "-") and (nesting[-1] or previous == "%in%"):
                raise PatsyError("after %in%, name the columns one by one")
            previous = piece
            pieces.append(_IN_PYTHON.get(piece, piece))
        if not pieces or len(in_call) > 1:
            raise PatsyError("a bracket is left open" if pieces else "it names no column")
        # So that `. + factor(rank)` has rank once.
        rest = [name for name in self._columns.usable if name not in recast]
        dot = _sum_of([self._placeholder("column", name) for name in rest])
        return " ".join(dot if piece == "." else piece for piece in pieces)

    def _piece(self, token: re.Match[str], in_call: bool, before: list[str]) -> str:
        """One token, with a placeholder for any name or text."""
        name = token["quoted"] or token["name"]
        text = token[0]
        if token["role"]:
            return self._placeholder("function", name.removeprefix("np.")) + token["role"]
        if in_call and text in ("TRUE", "FALSE"):
            return self._placeholder("text", f'"{text}"')
        if in_call and text == "Inf":
            return "1e999"
        if name:
            return self._placeholder("column", self._find(name, token.string))
        if token["text"]:
            return self._placeholder("text", text)
        if text in ("^", "**") and not in_call and before and before[-1].startswith("_"):
            power = self.shown(before[-1]) + "^2"
            raise PixlogitError(f"In a formula, {power} is no square. Write I({power}).")
        if not token["number"] and text not in _IN_PYTHON and not set(text) <= set("+-*/:(),.<>=!"):
            raise PatsyError(f"{text} is out of place")
        return text

    def _find(self, name: str, formula: str) -> str:
        try:
            return self._columns.find(name)
        except PixlogitError:
            for column in self._columns.names:
                if name in column and column in formula and f"`{column}`" not in formula:
                    raise PixlogitError(
                        f"In a formula, put the name '{column}' between backticks: `{column}`."
                    ) from None
            if name.casefold() == self._target.casefold():
                raise PixlogitError(
                    f"'{self._target}' is the target, so it cannot stand to the right of the ~."
                ) from None
            raise


def _sum_of(names: list[str]) -> str:
    """Bracketed in halves, since Patsy recurses once for each + in a row."""
    if len(names) < 2:
        return f"({names[0]})" if names else "(1)"
    return f"({_sum_of(names[: len(names) // 2])} + {_sum_of(names[len(names) // 2 :])})"
