"""Counts, clusters, splines, offsets, tests and marginal effects."""

import numpy as np
import openpyxl
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from samples import cases, rows_of
from scipy.interpolate import CubicSpline
from statsmodels.genmod.families import Binomial

import pixlogit
from pixlogit.inference.bases import cut, ns, poly


def agree(ours, theirs, order=None):
    order = slice(None) if order is None else order
    assert [term.estimate for term in ours.terms] == pytest.approx(theirs.params.to_numpy()[order], abs=1e-6)
    assert ours.covariance == pytest.approx(theirs.cov_params().to_numpy()[order][:, order], rel=1e-4, abs=1e-9)
    assert (ours.deviance, ours.null_deviance, ours.aic) == pytest.approx(
        (theirs.deviance, theirs.null_deviance, theirs.aic)
    )


def effects_agree(ours, theirs, **options):
    expected = theirs.get_margeff(**options)
    assert [term.estimate for term in ours.marginal_effects] == pytest.approx(expected.margeff, rel=1e-5)
    assert [term.std_error for term in ours.marginal_effects] == pytest.approx(expected.margeff_se, rel=1e-4)


def test_ucbadmissions(real_data, cli):
    path = real_data / "harder_tables/ucbadmissions.csv"
    table = pd.read_csv(path).assign(y=lambda table: (table.Admit == "Admitted") * 1)
    assert "--weights 'Freq'" in cli("summary", path, "--target", "Admit").err

    def fit(right):
        return smf.glm(f"y ~ {right}", table, family=Binomial(), freq_weights=table.Freq).fit(tol=1e-12)

    ours = pixlogit.summary(path, "Admit", positive="Admitted", weights="Freq")
    whole = fit("Gender + Dept")
    agree(ours, whole)
    assert [test.statistic for test in ours.tests] == pytest.approx(
        [fit(x).deviance - whole.deviance for x in ("Dept", "Gender")]
    )
    assert ours.predict(table) == pytest.approx(whole.predict(table).to_numpy())
    one_by_one = table.loc[table.index.repeat(table.Freq)]
    gender = smf.logit("y ~ Gender + Dept", one_by_one).fit(disp=0).get_margeff(dummy=True)
    assert (ours.marginal_effects[0].estimate, ours.marginal_effects[0].std_error) == pytest.approx(
        (gender.margeff[0], gender.margeff_se[0])
    )
    spelled_out = pixlogit.summary(one_by_one, formula="y ~ Gender + Dept")
    assert [term.low for term in ours.terms] == pytest.approx([term.low for term in spelled_out.terms], abs=1e-5)


def test_menarche(real_data):
    table = pd.read_csv(real_data / "harder_tables/menarche.csv")
    ours = pixlogit.summary(table, formula="cbind(Menarche, Total - Menarche) ~ Age")
    theirs = smf.glm("Menarche + I(Total - Menarche) ~ Age", table, family=Binomial()).fit(tol=1e-12)
    agree(ours, theirs)
    assert ours.tests[0].statistic == pytest.approx(theirs.null_deviance - theirs.deviance)
    girls = pd.DataFrame(
        [(age, int(n < yes)) for age, total, yes in table.to_numpy() for n in range(int(total))], columns=["Age", "y"]
    )
    effects_agree(ours, smf.logit("y ~ Age", girls).fit(disp=0))


def test_ohio(real_data):
    table = pd.read_csv(real_data / "harder_tables/ohio.csv")
    ours = pixlogit.summary(table, "resp")
    theirs = smf.glm("resp ~ age + smoke", table, family=Binomial()).fit(
        cov_type="cluster", cov_kwds={"groups": table.id}
    )
    agree(ours, theirs)
    effects_agree(ours, theirs)
    assert ours["smoke"].p_value == pytest.approx(0.127, abs=1e-3)
    assert (ours["smoke"].low, ours["smoke"].high) == pytest.approx(tuple(theirs.conf_int().loc["smoke"]), abs=1e-5)
    assert [test.p_value for test in ours.tests] == pytest.approx(theirs.pvalues.to_numpy()[1:], rel=1e-4)
    assert "clustered by 'id' (537 subjects)" in str(ours)
    assert pixlogit.summary(table, "resp", group_by="none")["smoke"].p_value == pytest.approx(0.028, abs=1e-3)


@pytest.fixture(scope="module")
def table():
    return cases(500, g=["a", "b", "c", "b"] * 125, t=np.arange(500) % 7 + 1.0, who=np.arange(500) // 20).to_pandas()


def test_an_offset_a_spline_and_clusters_by_name(table):
    ours = pixlogit.summary(table, formula="y ~ x1 + bs(x0, df=5) + offset(log(t))", group_by="who")
    model = smf.glm("y ~ x1 + bs(x0, df=5)", table, family=Binomial(), offset=np.log(table.t))
    theirs = model.fit(tol=1e-12, cov_type="cluster", cov_kwds={"groups": table.who})
    agree(ours, theirs)
    assert ours.tests[1].statistic == pytest.approx(theirs.wald_test(np.eye(7)[2:], scalar=True).statistic)
    assert ours.predict(table[:9]) == pytest.approx(theirs.fittedvalues.to_numpy()[:9])


def test_a_term_is_tested_given_those_that_do_not_contain_it(table):
    def deviance(right):
        return smf.glm(f"y ~ {right}", table, family=Binomial()).fit(tol=1e-12).deviance

    ours = pixlogit.summary(table, formula="y ~ x0 * g")
    both = deviance("x0 + g")
    expected = [
        ("x0", deviance("g") - both, 1),
        ("g", deviance("x0") - both, 2),
        ("x0:g", both - deviance("x0 * g"), 2),
    ]
    assert [(test.name, pytest.approx(test.statistic, abs=1e-6), test.df) for test in ours.tests] == expected
    firth = pixlogit.summary(table[:40], formula="y ~ x0 + x1", firth=True)
    assert [test.p_value for test in firth.tests] == pytest.approx([term.p_value for term in firth.terms[1:]], rel=1e-3)


def test_marginal_effects_follow_a_column_through_every_term(table):
    ours = pixlogit.summary(table, formula="y ~ ns(x0, 3) * g + poly(x1, 2) + cut(x2, c(-Inf, 0, Inf)) + scale(x3)")
    effects = {term.name: term.estimate for term in ours.marginal_effects}
    assert list(effects) == ["x0", "g[b]", "g[c]", "x1", "x3"]
    assert "cut(x2, c(-Inf, 0, Inf))[(0,Inf]]" in [term.name for term in ours.terms]
    for name in ("x0", "x1", "x3"):
        moved = ours.predict(table.assign(**{name: table[name] + 1e-5})) - ours.predict(table)
        assert effects[name] == pytest.approx(moved.mean() / 1e-5, rel=1e-3)
    assert effects["g[c]"] == pytest.approx(
        np.mean(ours.predict(table.assign(g="c")) - ours.predict(table.assign(g="a")))
    )
    assert np.isnan(ours.predict(table[:1].assign(g="new")))


def test_the_bases_are_those_of_r():
    """With the values that R prints for 1:10, and for the heights of its `women`."""
    x = np.arange(1.0, 11)
    assert poly(x, 3)(x)[0] == pytest.approx([-0.49543369, 0.52223297, -0.4534252])
    assert cut(x, 3)[1] == ("(0.991,4]", "(4,7]", "(7,10]")
    heights = np.arange(58.0, 73)
    natural = ns(heights, 5)
    assert natural(heights)[1] == pytest.approx([0.007592323, 0, -0.08670223, 0.2601067, -0.1734045], abs=1e-7)
    knots = np.linspace(58, 72, 6)
    assert natural(heights) == pytest.approx(CubicSpline(knots, natural(knots), bc_type="natural")(heights))
    assert np.diff(natural(np.array([72.0, 80, 88])), 2, axis=0) == pytest.approx(0)


@pytest.mark.parametrize(
    "formula",
    [
        "y ~ ns(x0, nonsense=3)",
        "y ~ poly(x0, 0)",
        "y ~ cut(x0)",
        "y ~ log(bs(x0))",
        "y ~ ns(g, 3)",
        "cbind(y) ~ x0",
        "cbind(y, x0) ~ x1",
        "y ~ ns(x0, knots=99)",
    ],
)
def test_a_formula_that_cannot_work_is_refused(table, formula):
    with pytest.raises(pixlogit.PixlogitError):
        pixlogit.summary(table, formula=formula)


def test_the_tables_are_written_for_a_spreadsheet(cli, table, tmp_path):
    table[["y", "x0"]].rename(columns={"x0": "=1+1"}).to_csv("t.csv", index=False)
    result = cli("summary", "t.csv", "--target", "y", "-o", "out.csv", "--json").json
    assert [(row["name"], float(row["estimate"])) for row in rows_of(tmp_path / "out.csv")][1] == (
        "'=1+1",
        result["terms"][1]["estimate"],
    )
    assert cli("summary", "t.csv", "--target", "y", "-o", "out.xlsx").code == 0
    book = openpyxl.load_workbook("out.xlsx")
    assert book.sheetnames == ["Coefficients", "Tests", "Marginal effects", "Covariance", "Notes"]
    assert (book["Tests"]["A2"].value, book["Tests"]["A2"].data_type) == ("=1+1", "s")
    assert ".html, .csv or .xlsx" in cli("summary", "t.csv", "--target", "y", "-o", "out.pdf").err


def test_a_few_subjects_get_students_t(table):
    ours = pixlogit.summary(table, formula="y ~ x0 + x1", group_by="t")
    model = smf.glm("y ~ x0 + x1", table, family=Binomial())
    theirs = model.fit(tol=1e-12, cov_type="cluster", cov_kwds={"groups": table.t.astype(int)}, use_t=True)
    assert (ours["x0"].low, ours["x0"].high) == pytest.approx(tuple(theirs.conf_int().loc["x0"]), abs=1e-5)
    assert [term.p_value for term in ours.terms] == pytest.approx(theirs.pvalues.to_numpy(), rel=1e-4)
    assert [test.p_value for test in ours.tests] == pytest.approx(theirs.pvalues.to_numpy()[1:], rel=1e-4)
    assert "7 subjects, so few that Student's t is used" in " ".join(str(ours).split())
