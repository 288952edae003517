"""The coefficient table of `pixlogit summary`: as data, as text, and as a page with a forest plot."""

import math
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from rich.cells import cell_len

from pixlogit.core.options import TableOptions
from pixlogit.inference.estimates import FEW_CLUSTERS
from pixlogit.report.pages import render
from pixlogit.report.records import records_csv, records_xlsx
from pixlogit.report.text import columns, printable_text
from pixlogit.support import notebook
from pixlogit.support.errors import PixlogitError
from pixlogit.support.files import PathLike, write_bytes, write_text

_HEADINGS = ("Estimate", "Std. error", "2.5%", "97.5%", "p", "Odds ratio")
# How far the forest plot's axis may reach on either side of 1, and a tick on the way.
_AXES = ((1.1, 1.05), (1.5, 1.2), (2, 1.5), (4, 2), (10, 3), (25, 5), (100, 10))


def check_suffix(path: Path) -> str:
    if path.suffix.lower() not in (".html", ".htm", ".csv", ".xlsx"):
        raise PixlogitError(
            f"Cannot tell the format of {path.name}. End the name in .html, .csv or .xlsx, or use --json."
        )
    return path.suffix.lower()


def _exp(value: float) -> float:
    return math.inf if value > 709 else math.exp(value)


def _number(value: float, digits: int = 4) -> str:
    if math.isnan(value):
        return "?"
    if 10 ** (digits - 1) <= abs(value) < 1e6:
        return f"{value:.0f}"
    if 1e-4 <= abs(value) < 1e6:
        return f"{value:#.{digits}g}"
    return f"{value:.2e}" if value else "0"


def _ratio(log_odds: float) -> str:
    """Near 1 an odds ratio needs more digits: that of one more dollar may be 1.000002."""
    if abs(log_odds) > 69:
        return ">1e+30" if log_odds > 0 else "<1e-30"
    if 1e-9 < abs(log_odds) < 0.01:
        return f"{math.exp(log_odds):.{1 - math.floor(math.log10(abs(log_odds)))}f}"
    return _number(math.exp(log_odds))


def _json(value: Any) -> Any:
    return None if isinstance(value, float) and not math.isfinite(value) else value


@dataclass(frozen=True)
class Term:
    """One coefficient, in log-odds. `low` and `high` end its 95% interval. A marginal effect is in probability."""

    name: str
    estimate: float
    std_error: float
    low: float
    high: float
    p_value: float
    unit: str = ""  # for a number that is written with one: `1%`, `$1`

    @property
    def label(self) -> str:
        return f"{self.name} (per {self.unit})" if self.unit else self.name

    @property
    def odds_ratio(self) -> float:
        return _exp(self.estimate)

    def to_dict(self) -> dict[str, Any]:
        ratios = {"odds_ratio": self.estimate, "odds_ratio_low": self.low, "odds_ratio_high": self.high}
        values = asdict(self) | {key: _exp(value) for key, value in ratios.items()}
        return {key: _json(value) for key, value in values.items()}


def _p(value: float) -> str:
    if value < 2e-16:
        return "<2e-16"
    return f"{value:.1e}" if value < 1e-4 else _number(value, 3)


def _cells(term: Term) -> list[str]:
    """The figures under `_HEADINGS`, and then the odds ratio's interval."""
    return [
        *map(_number, (term.estimate, term.std_error, term.low, term.high)),
        _p(term.p_value),
        _ratio(term.estimate),
        f"{_ratio(term.low)} to {_ratio(term.high)}",
    ]


@dataclass(frozen=True)
class Test:
    """Of a whole term of the formula, against a chi-squared distribution."""

    name: str
    statistic: float
    df: int
    p_value: float


@dataclass(frozen=True)
class Clusters:
    column: str
    count: int


@dataclass(frozen=True)
class Separated:
    kind: str  # "complete" or "partial"
    columns: list[str]
    rows: int  # how many are predicted perfectly
    message: str


@dataclass(frozen=True, repr=False)
class Summary:
    """Print it for the table, or look a term up by name: `result["age"].estimate`."""

    origin: str
    target: str
    positive: str
    negative: str
    method: str  # "maximum_likelihood" or "firth"
    terms: list[Term]
    deviance: float
    null_deviance: float
    aic: float
    rows_used: int
    rows_left_out: int
    cases: float  # that the rows stand for
    events: float
    clusters: Clusters | None
    tests: list[Test]
    marginal_effects: list[Term]
    covariance: np.ndarray  # of the estimates, in the order of `terms`
    _predict: Callable[[Any, TableOptions], np.ndarray]
    references: dict[str, str]  # each category's reference level
    redundant: list[str]  # terms that were dropped
    separation: Separated | None
    notes: list[str]

    def predict(
        self,
        table: Any,
        *,
        sheet: str | None = None,
        encoding: str | None = None,
        delimiter: str | None = None,
        decimal: str | None = None,
        date_order: str | None = None,
    ) -> np.ndarray:
        """The probability of the event for each row. NaN where a row has a blank, or a level that was not fitted."""
        return self._predict(table, TableOptions(sheet, encoding, delimiter, decimal, date_order))

    def __getitem__(self, name: str) -> Term:
        return {term.name: term for term in self.terms}[name]

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints. A figure that is not finite becomes None."""
        plain = {name: value for name, value in asdict(self).items() if name != "_predict"}
        return plain | {
            "terms": [term.to_dict() for term in self.terms],
            "covariance": [[*map(_json, row)] for row in self.covariance.tolist()],
            **{
                key: [{name: _json(value) for name, value in one.items()} for one in plain[key]]
                for key in ("tests", "marginal_effects")
            },
        }

    def _sentences(self) -> dict[str, str]:
        firth = self.method == "firth"
        null_terms = any(term.name == "(Intercept)" for term in self.terms)
        left_out = f"; {self.rows_left_out:,} left out" if self.rows_left_out else ""
        references = ", ".join(f"{name}[{level}]" for name, level in self.references.items())
        total = (
            f"{self.rows_used:,} rows"
            if self.cases == self.rows_used
            else f"{self.cases:,.10g} cases in {self.rows_used:,} rows"
        )
        errors = f"profile intervals and {'likelihood-ratio' if firth else 'Wald'} tests."
        if self.clusters:
            few = ", so few that Student's t is used" if self.clusters.count < FEW_CLUSTERS else ""
            errors = (
                f"robust Wald intervals and tests. Errors are clustered by '{self.clusters.column}' "
                f"({self.clusters.count:,} subjects{few}); --group-by none overrules."
            )
        return {
            "event": f"Event: {self.target} is '{self.positive}', against '{self.negative}' "
            f"({self.events:,.10g} of {total}{left_out}).",
            "method": "Method: "
            + ("Firth's penalised likelihood" if firth else "maximum likelihood")
            + f", with {errors}",
            "fit": f"Deviance {self.deviance:,.3f} ({self.rows_used - len(self.terms):,} df), null deviance "
            f"{self.null_deviance:,.3f} ({self.rows_used - null_terms:,} df), AIC {self.aic:,.3f}.",
            "references": references and f"Reference levels: {references}.",
        }

    def _parts(self) -> tuple[list[str], list[list[str]], list[str]]:
        """What stands above the table, the table with its heading, and what stands below."""
        says = self._sentences()
        above = [says["event"], says["method"], *([self.separation.message] if self.separation else [])]
        rows = [["Term", *_HEADINGS, "95% interval"], *([term.label, *_cells(term)] for term in self.terms)]
        return above, rows, list(filter(None, [says["fit"], says["references"], *self.notes]))

    def _further_tables(self) -> list[list[list[str]]]:
        """The tests and the marginal effects, each under its heading."""
        tests = [[test.name, _number(test.statistic), str(test.df), _p(test.p_value)] for test in self.tests]
        effects = [[term.label, *_cells(term)[:5]] for term in self.marginal_effects]
        headings = [
            ["Robust Wald test" if self.clusters else "Likelihood-ratio test", "Chi-squared", "df", "p"],
            ["Average marginal effect", *_HEADINGS[:5]],
        ]
        return [[heading, *rows] for heading, rows in zip(headings, (tests, effects), strict=True) if rows]

    def to_text(self, width: int = 120) -> str:
        """The odds ratio's interval is left out if the table would then be wider than `width`."""
        above, rows, below = self._parts()
        table = columns(rows, gap=2)
        if cell_len(table[0]) > width:
            table = columns([row[:-1] for row in rows], gap=2)
        further = [line for rows in self._further_tables() for line in (*columns(rows, gap=2), "")]
        return "\n".join(map(printable_text, [*above, "", *table, "", *further, *below]))

    def _repr_html_(self) -> str:
        above, (heading, *rows), below = self._parts()
        further = "".join(notebook.table(body, top) for top, *body in self._further_tables())
        return notebook.paragraphs(above) + notebook.table(rows, heading) + further + notebook.paragraphs(below)

    def __repr__(self) -> str:
        return self.to_text()

    def save(self, path: PathLike, *, replace: bool = True) -> None:
        """Write a page with a forest plot, the coefficients as .csv, or every table as .xlsx."""
        suffix = check_suffix(Path(path))
        plain = self.to_dict()
        if suffix == ".csv":
            write_text(path, records_csv(plain["terms"]), replace)
        elif suffix == ".xlsx":
            names = [term.name for term in self.terms]
            above, _, below = self._parts()
            sheets = {
                "Coefficients": plain["terms"],
                "Tests": plain["tests"],
                "Marginal effects": plain["marginal_effects"],
                "Covariance": [
                    {"": name, **dict(zip(names, row, strict=True))}
                    for name, row in zip(names, plain["covariance"], strict=True)
                ],
                "Notes": [{"note": line} for line in above + below],
            }
            write_bytes(path, records_xlsx(sheets), replace)
        else:
            write_text(path, self._page(), replace)

    def _page(self) -> str:
        effects = [term for term in self.terms if term.name != "(Intercept)"]
        ends = [abs(end) for term in effects for end in (term.low, term.high) if not math.isnan(end)]
        reach, tick = next((axis for axis in _AXES if math.log(axis[0]) >= max(ends, default=0)), _AXES[-1])

        def place(log_odds: float) -> float:
            """Percent of the plot's width, with a margin for labels."""
            return round(50 + 44 * min(max(log_odds / math.log(reach), -1), 1), 2)

        return render(
            "summary.html",
            summary=self,
            says=self._sentences(),
            headings=_HEADINGS,
            cells=_cells,
            effects=effects,
            further=self._further_tables(),
            place=place,
            reach=math.log(reach),
            ticks={f"{value:.3g}": place(math.log(value)) for value in (1 / reach, 1 / tick, 1, tick, reach)},
        )
