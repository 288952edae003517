import numpy as np
import polars as pl
import pytest
from samples import cases, kinds
from steps import fit_model

import pixlogit

N = 1200
EVEN = np.random.default_rng(0).permutation(np.arange(N) // 10)
UNEVEN = np.random.default_rng(1).zipf(1.3, N) % 60
OWN = np.random.default_rng(2).normal(size=(N, 3)).round(2)


def coded(numbers):
    return [f"K{number:03}" for number in numbers]


def worded(numbers):
    return ["".join("abcdefghij"[int(digit)] for digit in f"{number:03}") for number in numbers]


def found(options=None, **columns):
    result = pixlogit.train(cases(N, **columns), target="y", **options or {}).to_json()
    return result["group_by"], [other["column"] for other in result["other_scores"]]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"who": coded(EVEN)}, ("who", [])),
        ({"who": EVEN + 1}, ("who", [])),
        ({"who": worded(EVEN), "height": OWN[EVEN, 0]}, ("who", [])),
        ({"who": coded(UNEVEN), "height": OWN[UNEVEN, 0]}, ("who", [])),
        ({"patient": worded(UNEVEN)}, ("patient", [])),
        ({"who": coded(EVEN), "what": coded(np.arange(N) % 40)}, ("who", [])),
        ({"visit_id": coded(np.arange(N) // 3), "patient": coded(np.arange(N) // 12)}, ("patient", [])),
        ({"who": coded(UNEVEN)}, (None, ["who"])),
        ({"postcode": coded(EVEN), "rent": OWN[EVEN, 0]}, (None, ["postcode"])),
        ({"patient": coded(EVEN % 15)}, ("patient", [])),
        ({"patient": worded(EVEN % 4)}, ("patient", [])),
        ({"subject_no": EVEN % 6 + 1}, ("subject_no", [])),
        ({"subject": EVEN % 6 + 1}, ("subject", [])),
        ({"device": np.array(["mobile", "desktop", "tablet"])[EVEN % 3]}, (None, [])),
        ({"student": np.array(["Yes", "No"])[EVEN % 2]}, (None, [])),
        ({"child": EVEN % 4}, (None, [])),
        ({"sub_grade": coded(UNEVEN % 33), "rate": OWN[UNEVEN % 33, 0]}, (None, [])),
        ({"c7": coded(UNEVEN % 33), "fee": OWN[UNEVEN % 33, 0]}, (None, ["c7"])),
        ({"c7": 1001 + 37 * (UNEVEN % 33), "doors": OWN[UNEVEN % 33, 0].round()}, (None, [])),
        ({"percentile": np.arange(N) % 100 + 1}, (None, [])),
        ({"state": worded(UNEVEN)}, (None, [])),
        ({"country": worded(np.sort(UNEVEN))}, (None, [])),
        ({"age": EVEN % 60, "decade": EVEN % 60 // 10}, (None, [])),
        ({"score": np.random.default_rng(3).integers(0, 200, N)}, (None, [])),
    ],
)
def test_a_subject_is_told_from_a_category(columns, expected):
    assert found(**columns) == expected


def test_a_subject_is_grouped_by_and_left_out_unless_the_user_overrules():
    table = cases(N, strength=0, offset=3 * OWN[EVEN, 0], who=coded(EVEN))
    run = pixlogit.train(table, target="y", group_by=None)
    overruled = pixlogit.train(table, target="y", group_by="none")
    assert not set(EVEN[run.result.split.train]) & set(EVEN[run.result.split.test])
    assert ("who" in run.model.scorer.encoder.names, "who" in overruled.model.scorer.encoder.names) == (False, True)
    assert run.test["auc"] < 0.62 < 0.8 < overruled.test["auc"]
    assert found({"ignore": "who"}, who=coded(EVEN)) == ("who", [])


def test_subjects_that_no_column_names_are_told_by_their_measurements():
    run = pixlogit.train(cases(N, height=OWN[EVEN, 0], weight=OWN[EVEN, 1], reach=OWN[EVEN, 2]), target="y")
    assert not set(EVEN[run.result.split.train]) & set(EVEN[run.result.split.test])
    assert len(run.model.scorer.encoder.names) == 7


def test_where_a_category_carries_the_score_that_for_new_levels_is_a_caution():
    run = pixlogit.train(cases(N, strength=0.3, offset=3 * OWN[EVEN, 0], postcode=coded(EVEN)), target="y")
    assert run.to_json()["other_scores"][0]["auc"] < 0.6 < 0.8 < run.test["auc"]
    assert (run.verdict.level, kinds(run)[0]) == ("caution", "repeated_id")


@pytest.mark.slow
@pytest.mark.parametrize("repeated", [pl.lit(True), pl.col("y") == 1])
def test_copies_of_noise_score_as_noise(repeated):
    areas = []
    for seed in range(4):
        table = cases(400, seed, strength=0, offset=-1, width=60)
        run = pixlogit.train(pl.concat([table, *[table.filter(repeated)] * 2]), target="y")
        assert "copies" in kinds(run)
        assert run.verdict.level == "stop"
        areas.append(run.test["auc"])
    assert np.mean(areas) < 0.56


def test_a_few_copies_stay_together():
    table = cases(500)
    groups = pixlogit.train(pl.concat([table, table[:3]]), target="y").result.split.groups
    assert (groups[:3] == groups[500:]).all()


def ticks(count, width, seed=0):
    return cases(count, seed, width=width).with_columns(pl.exclude("y") > 0.3)


@pytest.mark.parametrize("drawn", [False, True])
def test_a_multiplied_class_is_found_among_common_rows(drawn):
    table = ticks(2000, 9).with_columns(y=(pl.int_range(2000) % 20 == 0) * 1)
    rare = table.filter(y=1)
    more = rare.sample(1800, with_replacement=True, seed=0) if drawn else pl.concat([rare] * 18)
    run = pixlogit.train(pl.concat([table, more]), target="y")
    assert ("copies" in kinds(run), run.verdict.level) == (True, "stop")


@pytest.mark.slow
@pytest.mark.parametrize("width", [3, 8, 14])
def test_rows_that_are_equal_by_chance_are_separate_cases(width):
    assert pixlogit.train(ticks(N, width), target="y").to_json()["counts"]["groups"] == N


@pytest.mark.slow
@pytest.mark.parametrize("width", [3, 10])
@pytest.mark.parametrize("with_ids", [False, True])
def test_evaluate_knows_the_training_table_with_a_row_more_or_less(width, with_ids):
    def numbered(table):
        return table.with_row_index("id") if with_ids else table

    table = ticks(N, width)
    run = pixlogit.train(numbered(table), target="y")
    for changed in (table[1:], pl.concat([table, ticks(1, width, 5)]), table.reverse()):
        again = pixlogit.evaluate(run.model, numbered(changed))
        assert again.to_json()["counts"]["scored"] == pytest.approx(len(run.result.split.test), abs=1)
        assert again.test["auc"] == pytest.approx(run.test["auc"], abs=0.01)


@pytest.mark.parametrize("width", [3, 10])
def test_evaluate_claims_nothing_about_new_rows_that_equal_old_ones(width):
    run = pixlogit.evaluate(fit_model(ticks(N, width), target="y"), ticks(N, width, 1))
    assert run.to_json()["counts"]["scored"] == N
    assert "cannot be known" in str(run).replace("\n   ", "")
    assert "recognised" not in str(run)


@pytest.mark.slow
def test_evaluate_finds_training_rows_among_new_ones():
    table = ticks(N, 14)
    trained = pixlogit.train(table, target="y")
    run = pixlogit.evaluate(trained.model, pl.concat([table[:500], ticks(500, 14, 1)]))
    assert not set(run.result.assessment.scored.rows) & {row for row in trained.result.split.train if row < 500}
    assert run.to_json()["counts"]["scored"] > 400


def test_verbagg(real_data):
    run = pixlogit.train(real_data / "harder_tables/verbagg.csv", target="r2")
    assert run.to_json()["group_by"] == "respondent"
    assert run.test["auc"] == pytest.approx(0.72, abs=0.03)
