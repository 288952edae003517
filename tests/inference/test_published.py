"""Figures from R, Stata, logistf and brglm2, to their printed digits or twice the gap of a known good refit."""

import json
from decimal import Decimal

import pytest

import pixlogit

FITS = [
    ("challenger", 0, "Fail ~ Temperature"),
    ("endometrial", 0, None),
    ("endometrial", 1, None),
    ("saheart", 0, "chd ~ . - adiposity - typea"),
    ("saheart", 1, "tobacco + ldl + famhist + age"),
    ("sex2", 0, None),
    ("spector", 0, None),
    ("titanic", 0, "Pclass + Sex + Age + SibSp + Parch + Fare"),
    ("titanic", 1, "Survived ~ Sex + C(Pclass) + Age + SibSp"),
    ("ucla_admissions", 0, "admit ~ gre + gpa + factor(rank)"),
]


@pytest.mark.parametrize(("name", "index", "formula"), FITS)
def test_published_figures(real_data, name, index, formula):
    about = json.loads((real_data / f"tables/{name}.expected.json").read_text(), parse_float=Decimal)
    fit = about["fits"][index]
    result = pixlogit.summary(real_data / "tables" / about["file"], about["outcome"], formula=formula)

    def check(value, printed, key):
        gap = fit["refit_largest_absolute_gap"].get(key, 0)
        allowed = max(Decimal(10) ** printed.as_tuple().exponent / 2, 2 * gap)
        assert value == pytest.approx(float(printed), abs=float(allowed)), key

    assert (result.method, result.positive) == (fit["method"], about["positive_label"])
    assert result.rows_used == fit.get("rows_used", about["counted_from_file"]["rows"])
    assert {term.name for term in result.terms} == set(fit["coefficients"])
    for term in result.terms:
        check(term.estimate, fit["coefficients"][term.name], "coefficients")
        if "standard_errors" in fit:
            check(term.std_error, fit["standard_errors"][term.name], "standard_errors")
        if "profile_intervals_95" in fit:
            for end, printed in zip((term.low, term.high), fit["profile_intervals_95"][term.name], strict=True):
                check(end, printed, "profile_intervals_95")
    if "log_likelihood" in fit:
        check(-result.deviance / 2, fit["log_likelihood"], "log_likelihood")
        check(-result.null_deviance / 2, fit["null_log_likelihood"], "log_likelihood")
    else:
        for key in fit.keys() & {"deviance", "null_deviance", "aic"}:
            check(getattr(result, key), fit[key], "deviance")


def test_separated_levels_and_a_redundant_column_in_adult(real_data):
    formula = "age + workclass + education + `education-num`"
    result = pixlogit.summary(real_data / "tables/adult.csv", "income", formula=formula)
    assert (result.separation.kind, result.separation.columns) == ("partial", ["workclass", "education"])
    assert result.redundant == ["education-num"]
    assert all(term.low < term.estimate < term.high for term in result.terms)
