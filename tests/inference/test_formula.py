import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pixlogit import PixlogitError
from pixlogit.inference.design import build_design
from pixlogit.inference.table_variables import formula_columns
from pixlogit.tables.read.sources import read_table

X = np.array([1.5, 2, 3, 4, 5, 7])
RANK = np.array([2, 10, 1, 2, 10, 1])
COLUMNS = {"x": X, "rank": RANK, "g": list("abcabc"), "h": list("uuuvvv")}
TABLE = read_table(COLUMNS)


def design(formula, columns=TABLE):
    table = read_table(columns)
    return build_design(formula, formula_columns(table), np.ones(len(table), bool), "y")


@pytest.mark.parametrize(
    ("formula", "names"),
    [
        (".", "1 x rank g[b] g[c] h[v]"),
        ("1", "1"),
        (". - g - x", "1 rank h[v]"),
        (". + factor(rank)", "1 x g[b] g[c] h[v] rank[2] rank[10]"),
        (". - rank - g + as.factor(rank)", "1 x h[v] rank[2] rank[10]"),
        ("x * g + h", "1 x g[b] g[c] h[v] x:g[b] x:g[c]"),
        ("x:h", "1 x:h[u] x:h[v]"),
        ("h / x", "1 h[v] h[u]:x h[v]:x"),
        ("h + x %in% h", "1 h[v] x:h[u] x:h[v]"),
        ("x %in% (g + h)", "1 " + " ".join(f"x:g[{g}]:h[{h}]" for h in "uv" for g in "abc")),
        ("(x + rank) %in% h", "1 x:h[u] x:h[v] rank:h[u] rank:h[v]"),
        ("relevel(factor(rank), ref = 3)", "1 rank[1] rank[2]"),
        ("relevel(g, 2)", "1 g[a] g[c]"),
        ("h + log(x) + g", "1 h[v] log(x) g[b] g[c]"),
        ("g * h", "1 g[b] g[c] h[v] g[b]:h[v] g[c]:h[v]"),
        ("(x + rank + h)^2", "1 x rank h[v] x:rank x:h[v] rank:h[v]"),
        ("x + g + h - 1", "x g[a] g[b] g[c] h[v]"),
        ("0 + x", "x"),
        ("log(x) + I(x^2) + I(x**2)", "1 log(x) I(x^2)"),
        ("C(g, ref='b')", "1 g[a] g[c]"),
        ('relevel(factor(rank), ref = "10")', "1 rank[1] rank[2]"),
        ("C(rank, Treatment(2))", "1 rank[1] rank[10]"),
        ("C(g, Treatment(reference='C'))", "1 g[a] g[b]"),
    ],
)
def test_terms_are_named_and_ordered_as_in_r(formula, names):
    assert design(formula).names == ["(Intercept)" if name == "1" else name for name in names.split()]


@pytest.mark.parametrize(
    ("formula", "last_column"),
    [
        ("I(x^2)", X**2),
        ("I(-x^2 / 10 + 1e-1)", -(X**2) / 10 + 0.1),
        ("log(x + rank)", np.log(X + RANK)),
        ("np.sqrt(x)", X**0.5),
        ("scale(x)", (X - X.mean()) / X.std(ddof=1)),
        ("I(x > 2 & rank != 10 & x < 7)", [0, 0, 1, 1, 0, 0]),
        ("I(g == 'b' | !(x > 1.5))", [1, 1, 0, 0, 1, 0]),
        ("I((x > 2) == FALSE)", [1, 1, 0, 0, 0, 0]),
        ("I(x * (h == 'v'))", [0, 0, 0, 4, 5, 7]),
        ("x * relevel(g, 'c')", [0, 2, 0, 0, 5, 0]),
    ],
)
def test_values(formula, last_column):
    assert design(formula).X[:, -1] == pytest.approx(last_column)


@pytest.mark.parametrize("name", ["a b", "a-b", "class", "log", "2020", "_0", "a ~ b", "größe", "exit(1)", "it's"])
def test_any_name_is_only_a_name(name):
    columns = {"x": RANK, name: X}
    assert design(f"x + `{name}`", columns).names == design(".", columns).names == ["(Intercept)", "x", name]
    assert design(f"log(`{name}`)", columns).names[1] == f"log({name})"


def test_bare_names_may_hold_points_and_other_scripts():
    assert design("Sepal.Length + 年齢", {"Sepal.Length": X, "年齢": RANK}).names[1:] == ["Sepal.Length", "年齢"]


def test_a_wide_table():
    assert len(design(".", {f"c{i}": X + i for i in range(600)}).names) == 601


def test_a_row_goes_only_for_a_blank_that_the_formula_uses_and_takes_its_level_along():
    columns = {"x": [None, 2.5, 3, 4], "g": list("abcb"), "unused": [1.5, None, None, 2]}
    built = design("log(x) + g", columns)
    assert built.rows.tolist() == [False, True, True, True]
    assert built.names == ["(Intercept)", "log(x)", "g[c]"]


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("", "names no column"),
        ("x +", "Cannot read"),
        ("== x", "Cannot read"),
        ("x rank", "Cannot read"),
        ("log(x", "left open"),
        ("x)", "Cannot read"),
        ("`x", "out of place"),
        ("x ~ g", "out of place"),
        ("2 * x", "Cannot read"),
        ("x + (1 | g)", "is not a term"),
        ("log()", "one value"),
        ("I(1 < x < 3)", "Cannot read"),
        ("0", "nothing to estimate"),
        ("rnak", "Did you mean 'rank'"),
        ("x + y", "is the target"),
        ("x + x^2", r"Write I\(x\^2\)"),
        ("unit price", "between backticks"),
        ("lo(x, 2)", "functions are only"),
        ("open('made', 'w')", "functions are only"),
        ("log(g)", "is a category"),
        ("log(x - 2)", "not a finite number in 2 of the rows, first in row 1"),
        ("relevel(factor(rank), ref=10)", "counts the levels"),
        ("C(g, ref='z')", "no level 'z'"),
        ("factor(g, levels='b')", "reference level"),
    ],
)
def test_faults_are_explained(formula, message):
    with pytest.raises(PixlogitError, match=message):
        design(formula, COLUMNS | {"unit price": X})


def _formulas(inner):
    operators = st.sampled_from([*"+-*/:^&|<,=. ", "==", "%in%", "//", ", ref="])
    calls = st.sampled_from(["", "-", "!", "I", "C", "log", "scale", "relevel", "Treatment", "x"])
    return st.builds("{}{}{}".format, inner, operators, inner) | st.builds("{}({})".format, calls, inner)


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(st.recursive(st.sampled_from([*"xgh.012", "`rank`", "'a'", "TRUE", "1e999", ""]), _formulas, max_leaves=6))
def test_any_formula_gives_a_finite_matrix_or_a_clear_error(formula):
    try:
        built = design(formula)
    except PixlogitError:
        return
    assert np.isfinite(built.X).all()
    assert built.X.shape == (6, len(built.names))
