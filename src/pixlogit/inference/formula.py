"""An R-style formula and its columns, as terms of variables.

Patsy expands the operators. It never sees a column's name, which is swapped for a placeholder first, and it
evaluates nothing: the expressions inside a term are interpreted here, from a short list of functions.
"""

import ast
from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np
from patsy import ModelDesc, PatsyError

from pixlogit.inference import bases
from pixlogit.inference.placeholders import TO_CATEGORY, Placeholders
from pixlogit.inference.variables import Columns, Source, Variable
from pixlogit.support.errors import PixlogitError, some_of

_FUNCTIONS: dict[str, Any] = {
    **{name: getattr(np, name) for name in ("log", "log2", "log10", "log1p", "exp", "sqrt", "abs")},
    "as.numeric": np.positive,
    "offset": np.positive,
}
# These learn from the column. Their arguments have R's names and order.
_LEARNING: dict[str, tuple[Any, dict[str, str]]] = {
    "scale": (lambda x: lambda new: (new - x.mean()) / x.std(ddof=1), {}),
    "poly": (bases.poly, {"degree": "degree", "raw": "raw"}),
    "bs": (bases.bs, {"df": "df", "knots": "knots", "degree": "degree", "Boundary.knots": "boundary"}),
    "ns": (bases.ns, {"df": "df", "knots": "knots", "Boundary.knots": "boundary"}),
    "cut": (bases.cut, {"breaks": "breaks", "right": "right", "include.lowest": "lowest"}),
}
_ARITHMETIC: dict[type, Any] = {
    **{ast.Add: np.add, ast.Sub: np.subtract, ast.Mult: np.multiply, ast.Div: np.divide, ast.Pow: np.power},
    **{ast.USub: np.negative, ast.UAdd: np.positive},
}
_LOGIC: dict[type, Any] = {
    **{ast.Lt: np.less, ast.LtE: np.less_equal, ast.Gt: np.greater, ast.GtE: np.greater_equal},
    **{ast.Eq: np.equal, ast.NotEq: np.not_equal},
    **{ast.And: np.logical_and, ast.Or: np.logical_or, ast.Not: np.logical_not},
}


class FormulaReader:
    """Turns the text of a formula into variables, over all the rows of the table."""

    def __init__(self, columns: Columns, target: str) -> None:
        self.placeholders = Placeholders(columns, target)
        self._source = columns.variable
        self._count = len(columns.row_names)
        self._learned: dict[str, Any] = {}  # by expression: what it took from the table, such as its knots
        self.blank: dict[str, np.ndarray] = {}
        self.read_columns: dict[tuple[str, bool], Variable] = {}

    def read(self, formula: str) -> tuple[bool, list[list[Variable]]]:
        """Whether there is an intercept, and the terms and offsets, with interactions after main effects."""
        with self._reading(formula):
            parsed = ModelDesc.from_formula(self.placeholders.disguised(formula))
            terms = sorted((term.factors for term in parsed.rhs_termlist), key=len)
            codes = dict.fromkeys(factor.code for term in terms for factor in term)
            variables = {code: replace(self._variable(_parsed(code)), code=code) for code in codes}
        return () in terms, [[variables[factor.code] for factor in term] for term in terms if term]

    def counts(self, left: str) -> list[Variable]:
        """The two sides of cbind(yes, no)."""
        with self._reading(left):
            call = _parsed(self.placeholders.disguised(left))
            if not isinstance(call, ast.Call) or len(call.args) != 2 or call.keywords:
                raise PatsyError("write it as cbind(yes, no)")
            return [Variable(self.placeholders.shown(ast.unparse(side)), self._numbers(side)) for side in call.args]

    def again(self, code: str, source: Source, rows: int) -> Variable:
        """A variable of the formula on other rows, with the knots, scales and levels that it took from the table."""
        other = copy(self)
        other._source = source
        other._count = rows
        other.blank = {}
        other.read_columns = {}
        with np.errstate(all="ignore"):
            return other._variable(_parsed(code))

    def is_offset(self, variable: Variable) -> bool:
        node = _parsed(variable.code)
        return isinstance(node, ast.Call) and self.placeholders.word(node.func)[1] == "offset"

    @contextmanager
    def _reading(self, formula: str) -> Iterator[None]:
        try:
            with np.errstate(all="ignore"):
                yield
        # Patsy fails an assertion on a term that starts with an operator.
        except (PatsyError, SyntaxError, RecursionError, OverflowError, AssertionError) as error:
            why = f": {self.placeholders.shown(error.message)}" if isinstance(error, PatsyError) else ""
            raise PixlogitError(
                f"Cannot read the formula '{formula.strip()}'{why}. An example: y ~ a + factor(b) + I(c^2). "
                "Put a name with spaces or signs between backticks."
            ) from None

    def _column(self, name: str, as_category: bool = False) -> Variable:
        variable = self._source(name, as_category)
        self.read_columns[name, as_category] = variable
        self.blank[name] = np.isnan(variable.values) | self.blank.get(name, False)
        return variable

    def _variable(self, node: ast.expr) -> Variable:
        """One factor of a term: a column or a call."""
        name = self.placeholders.shown(ast.unparse(node)).replace("1e309", "Inf")
        role, word = self.placeholders.word(node.func if isinstance(node, ast.Call) else node)
        if role == "column" and isinstance(node, ast.Name):
            return self._column(word)
        if not isinstance(node, ast.Call) or role != "function":
            raise PatsyError(f"{name} is not a term")
        if word in TO_CATEGORY and node.args:
            return self._category(node)
        if word in _LEARNING and node.args:
            return self._learning(node, word, name)
        if word not in (functions := ("I", *TO_CATEGORY, *_FUNCTIONS, *_LEARNING)):
            raise PixlogitError(f"The formula has {name}, but its functions are only {', '.join(functions)}.")
        if len(node.args) != 1 or node.keywords:
            raise PatsyError(f"{word}() takes one value")
        if word == "I":
            return replace(self._expression(node.args[0]), name=name)
        return Variable(name, _FUNCTIONS[word](self._numbers(node.args[0])))

    def _learning(self, call: ast.Call, function: str, name: str) -> Variable:
        x = self._numbers(call.args[0])
        if name not in self._learned:
            self._learned[name] = self._learn(call, function, name, x[np.isfinite(x)])
        apply, levels = self._learned[name] if function == "cut" else (self._learned[name], ())
        values = apply(x)
        if levels:  # as in R, a row outside the breaks is left out
            self.blank[name] = np.isnan(values) & ~np.isnan(x)
        return Variable(name, values, levels)

    def _learn(self, call: ast.Call, function: str, name: str, x: np.ndarray) -> Any:
        learn, known = _LEARNING[function]
        given = dict(zip(known, call.args[1:], strict=False))
        given |= {self.placeholders.shown(keyword.arg or ""): keyword.value for keyword in call.keywords}
        surplus = len(given) < len(call.args) - 1 + len(call.keywords)  # too many, or one given twice
        if given.keys() - known.keys() or surplus or not len(x):
            raise PatsyError(f"{function}() takes a column of numbers" + "".join(f", {one}" for one in known))
        try:
            return learn(x, **{known[key]: self._constant(node) for key, node in given.items()})
        except PatsyError:
            raise
        except (TypeError, ValueError):
            raise PatsyError(f"the arguments of {name} do not fit") from None

    def _constant(self, node: ast.expr) -> Any:
        if isinstance(node, ast.Call) and self.placeholders.word(node.func)[1] == "c":
            return np.array([self._constant(one) for one in node.args], float)
        if (truth := self.placeholders.word(node)[1]) in ('"TRUE"', '"FALSE"'):
            return truth == '"TRUE"'
        return float(ast.literal_eval(node))

    def _category(self, call: ast.Call) -> Variable:
        """C(x), C(x, ref="b"), C(x, Treatment("b")), relevel(factor(x), "b") and their like."""
        by_place = self.placeholders.word(call.func)[1] == "relevel"
        role, word = self.placeholders.word(call.args[0])
        variable = self._column(word, as_category=True) if role == "column" else self._expression(call.args[0])
        if not variable.levels:
            distinct = self._learned.setdefault(f"levels of {variable.name}", np.unique(variable.values))
            values = np.where(np.isin(variable.values, distinct), np.searchsorted(distinct, variable.values), np.nan)
            variable = Variable(
                variable.name, values, tuple(repr(value).removesuffix(".0") for value in distinct.tolist())
            )
        extra = [*call.args[1:], *(keyword.value for keyword in call.keywords)]
        if not extra:
            return variable
        if isinstance(extra[0], ast.Call) and self.placeholders.word(extra[0].func)[1] == "Treatment":
            call = extra[0]
            extra[:1] = [*call.args, *(keyword.value for keyword in call.keywords)]
        keywords = {self.placeholders.shown(keyword.arg or "") for keyword in call.keywords}
        if len(extra) != 1 or not keywords <= {"ref", "reference"}:
            raise PatsyError(f'name a reference level as in C({variable.name}, ref="{variable.levels[0]}")')
        if by_place and isinstance(extra[0], ast.Constant):  # to R, a bare number here counts the levels
            order = sorted(range(len(variable.levels)), key=lambda code: code != variable.reference)
            if extra[0].value not in range(1, len(order) + 1):
                raise PatsyError(
                    f"ref={extra[0].value!r} counts the levels of {variable.name}, which are 1 to {len(order)}; "
                    "put a level's name in quotes"
                )
            return replace(variable, reference=order[int(extra[0].value) - 1])  # type: ignore[arg-type]
        return replace(variable, reference=self._level(variable, extra[0]))

    def _level(self, variable: Variable, node: ast.expr) -> int:
        wanted = self.placeholders.shown(ast.unparse(node))
        wanted = wanted[1:-1] if self.placeholders.word(node)[0] == "text" else wanted
        alike = [level for level in variable.levels if level.casefold() == wanted.strip().casefold()]
        if wanted in alike or len(alike) == 1:
            return variable.levels.index(wanted if wanted in alike else alike[0])
        raise PixlogitError(f"'{variable.name}' has no level '{wanted}', only {some_of(variable.levels, 20)}.")

    def _expression(self, node: ast.expr) -> Variable:
        """Inside a call, operators are arithmetic. A comparison gives a category, as in R."""
        name = self.placeholders.shown(ast.unparse(node))
        operator: ast.AST
        match node:
            case ast.Constant(int(number) | float(number)):
                return Variable(name, np.full(self._count, float(number)))
            case ast.UnaryOp(operator, operand):
                operands = [self._numbers(operand)]
            case ast.BinOp(left, operator, right):
                operands = [self._numbers(left), self._numbers(right)]
            case ast.BoolOp(operator, [left, *others]):
                right = others[0] if len(others) == 1 else ast.BoolOp(node.op, others)
                operands = [self._numbers(left), self._numbers(right)]
            case ast.Compare(left, [ast.Eq() | ast.NotEq() as operator], [right]) if (
                self.placeholders.word(right)[0] == "text"
            ):
                category = self._category(ast.Call(left, [left], []))
                operands = [category.values, np.full(self._count, self._level(category, right))]
            case ast.Compare(left, [operator], [right]):
                operands = [self._numbers(left), self._numbers(right)]
            case _:
                return self._variable(node)
        if type(operator) in _ARITHMETIC:
            return Variable(name, _ARITHMETIC[type(operator)](*operands))
        if type(operator) not in _LOGIC:
            raise PatsyError(f"{name} has an unknown operator")
        truth = _LOGIC[type(operator)](*operands)
        return Variable(name, np.where(np.isnan(operands).any(axis=0), np.nan, truth), ("FALSE", "TRUE"))

    def _numbers(self, node: ast.expr) -> np.ndarray:
        variable = self._expression(node)
        if variable.values.ndim > 1:
            raise PatsyError(f"{variable.name} has several columns, so it can only be a term")
        if tuple(level.upper() for level in variable.levels) not in ((), ("FALSE", "TRUE")):
            raise PixlogitError(
                f"The formula computes with '{variable.name}', which is a category of {some_of(variable.levels)}. "
                f"If it holds numbers, add --columns '*,{variable.name}:number'."
            )
        return variable.values


def _parsed(code: str) -> ast.expr:
    return ast.parse(code, mode="eval").body
