"""What follows from a fit for the columns themselves: predictions, and average marginal effects."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from pixlogit.inference.design import Design
from pixlogit.inference.estimates import wald_row
from pixlogit.inference.variables import Source, Variable


@dataclass(frozen=True)
class Fitted:
    design: Design
    kept: np.ndarray  # the columns of the design that have a coefficient
    coef: np.ndarray
    covariance: np.ndarray
    error_df: float

    def predict(self, source: Source) -> np.ndarray:
        """NaN for a row with a blank, or with a level that the fit did not have."""
        variables, offset = self.design.evaluate(source)
        return special.expit(self.design.matrix(variables, self.kept) @ self.coef + offset)

    def marginal_effects(self, weights: np.ndarray) -> Iterator[tuple[str, list[float]]]:
        """For each number, the mean slope of the probability. For each level, the mean change from the reference if
        every row had it. The figures are those of `Inference.table`, by the delta method."""
        design = self.design
        X = self.design.X[:, self.kept]
        scores = X @ self.coef + design.offset
        shares = weights / weights.sum()
        read = {key: replace(one, values=one.values[design.rows]) for key, one in design.reader.read_columns.items()}

        def mean_at(name: str, change: dict[bool, np.ndarray]) -> np.ndarray:
            """The mean probability, and then its gradient, with other values in one column."""

            def source(column_name: str, as_category: bool) -> Variable:
                variable = read[column_name, as_category]
                return replace(variable, values=change[as_category]) if column_name == name else variable

            variables, offset = design.evaluate(source)
            touched = np.flatnonzero([design.depends(column, name) for column in self.kept])
            moved = design.matrix(variables, self.kept[touched]) - X[:, touched]
            p = special.expit(scores + moved @ self.coef[touched] + offset - design.offset)
            gradient = (slopes := shares * p * (1 - p)) @ X
            gradient[touched] += slopes @ moved
            return np.r_[shares @ p, gradient]

        for name in design.explanatory:
            forms = {as_category: one for (column_name, as_category), one in read.items() if column_name == name}
            variable = next(iter(forms.values()))
            if all(one.levels for one in forms.values()):
                codes = np.unique(variable.values).tolist()
                first = next((one.levels[0] for one in design.variables if one.name == name), None)
                codes.sort(key=lambda code: variable.levels[int(code)] != first)
                means = [mean_at(name, dict.fromkeys(forms, np.full(len(X), code))) for code in codes]
                for code, mean in zip(codes[1:], means[1:], strict=True):
                    yield f"{name}[{variable.levels[int(code)]}]", self._figures(mean - means[0])
            elif not design.has_steps(name):
                step = 1e-5 * (variable.values.std() or 1)
                above = mean_at(name, {False: variable.values + 1 * step})
                below = mean_at(name, {False: variable.values + -1 * step})
                yield name, self._figures((above - below) / (2 * step))

    def _figures(self, effect: np.ndarray) -> list[float]:
        value = effect[0]
        error = np.sqrt(effect[1:] @ self.covariance @ effect[1:])
        with np.errstate(all="ignore"):
            return wald_row(value, error, self.error_df)
