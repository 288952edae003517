"""One rule says what is missing and one what is a yes, in features, labels, `summary` and prediction."""

import numpy as np
import pandas as pd
import pytest
from steps import fit_model
from tables.table_samples import save, workbook

import pixlogit
from pixlogit.core.classes import choose_positive
from pixlogit.tables.read.sources import read_table

RNG = np.random.default_rng(0)
X = RNG.normal(size=400).round(2)
PAID = RNG.random(400) < 0.5
Y = (X + 2 * PAID + RNG.logistic(size=400) > 1) * 1
GONE = np.arange(400) % 9 == 0
SPELLINGS = [
    ("Yes", "No"),
    (True, False),
    (1, 0),
    ("1", "0"),
    ("TRUE", "FALSE"),
    ("y", "n"),
    (1.0, 0.0),
    ("WAHR", "FALSCH"),
]


def spelled(flags, yes, no):
    return [yes if flag else no for flag in flags]


def estimates(table, **options):
    return [term.estimate for term in pixlogit.summary(table, "y", **options).terms]


@pytest.mark.parametrize("mark", [".", ".a", "._", "NA", "#NULL!", "-", "missing"])
@pytest.mark.parametrize("classes", [("1", "0"), ("YES", "NO")])
def test_a_missing_outcome_is_no_label(mark, classes):
    y = np.where(GONE, mark, spelled(Y, *classes))
    assert fit_model({"x": X, "y": y}, target="y").classes == classes[::-1]
    assert estimates({"x": X, "y": y}, positive="1") == pytest.approx(estimates({"x": X[~GONE], "y": Y[~GONE]}))


@pytest.mark.parametrize("mark", [".", ".b", "NA"])
@pytest.mark.parametrize("levels", [("red", "blue"), ("1", "2"), ("GOOD", "BAD"), ("2.5", "1.5")])
def test_a_packages_mark_is_missing_in_every_column(mark, levels):
    column = np.where(GONE, mark, spelled(PAID, *levels))
    assert pixlogit.summary({"c": column, "y": Y}, "y").rows_used == np.sum(~GONE)


@pytest.mark.parametrize("levels", [["+", "-"], ["mild", "none"], ["1", "2", "none"], ["F", "N", "T"]])
def test_what_only_looks_missing_or_like_a_no_is_a_level(levels):
    assert read_table({"c": levels * 9}).levels("c").names == levels


@pytest.mark.slow
@pytest.mark.parametrize("trained", [*SPELLINGS[:3], ("Car", None), (1, None)])
def test_a_yes_is_a_yes_in_any_spelling_or_type(trained, tmp_path):
    table = {"x": X, "paid": spelled(PAID, *trained), "y": Y}
    model = fit_model(table, target="y")
    fit = pixlogit.summary(table, "y")
    expected = model.predict({"x": [0, 0], "paid": trained})
    assert expected[0].probability > expected[1].probability + 0.3
    for spelling in SPELLINGS:
        rows = [["x", "paid"], *([0, cell] for cell in spelling)]
        records = [{"x": 0, "paid": cell} for cell in spelling]
        for new in (
            records,
            pd.DataFrame(records),
            save(tmp_path / "a.csv", rows),
            workbook(tmp_path / "a.xlsx", A=rows),
        ):
            assert model.predict(new) == expected
        assert fit.predict(records) == pytest.approx(fit.predict({"x": [0, 0], "paid": trained}))


def test_spellings_may_be_mixed_in_a_column_and_differ_between_tables():
    clean = {"x": X, "paid": PAID * 1, "y": Y}
    mixed = {name: [SPELLINGS[row % 8][1 - flag] for row, flag in enumerate(clean[name])] for name in ("paid", "y")}
    assert estimates(clean | mixed) == pytest.approx(estimates(clean))
    halves = [pd.DataFrame(clean)[:200], pd.DataFrame(clean | {"y": spelled(Y, "yes", "no")})[200:]]
    assert len(fit_model(halves, target="y").classes) == 2
    model = fit_model(halves[0], target="y")
    assert pixlogit.evaluate(model, halves[1]).test == pixlogit.evaluate(model, pd.DataFrame(clean)[200:]).test


@pytest.mark.parametrize("tick", ["Car", "x", 1, 3, True])
def test_an_empty_tick_box_is_a_no(tick):
    assert estimates({"x": X, "car": spelled(PAID, tick, None), "y": Y}) == pytest.approx(
        estimates({"x": X, "car": PAID * 1, "y": Y})
    )


@pytest.mark.parametrize(
    ("good", "bad"),
    [
        *(
            ("pass", "fail"),
            ("Accept", "Reject"),
            ("benign", "malignant"),
            ("healthy", "diseased"),
            ("safe", "not_safe"),
        ),
        *(("OK", "NG"), ("good", "no_good"), ("sound", "dented"), ("leaf_healthy", "leaf_rust"), ("whole", "cracked")),
        *(("not_defective", "defective"), ("no_crack", "crack"), ("Passed", "Failed"), ("nein", "ja")),
    ],
)
def test_the_bad_class_is_the_yes_however_common(good, bad):
    assert choose_positive([good, bad], None, [10, 90])[0] == 1
    assert choose_positive([bad, good], None, [90, 10])[0] == 0


def test_more_answers_in_a_labels_file_cannot_change_the_yes(shapes, tmp_path):
    discs = sorted((shapes / "disc").iterdir())
    others = sorted((shapes / "not_disc").iterdir())
    for counts in ((22, 24), (24, 22)):
        rows = [
            [photo, label, "no" if place < 17 else "yes"]
            for photos, label, count in zip((discs, others), ("round", "square"), counts, strict=True)
            for place, photo in enumerate(photos[:count])
        ]
        path = save(tmp_path / "pile.labels.csv", [["photo", "label", "audit"], *rows])
        assert fit_model(path, features="pixels", size=8).positive == "square"
