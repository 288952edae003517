"""From parsed columns to vectors, terms, fingerprints and findings."""

import copy
import json
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from scipy import sparse
from tables.table_samples import customers, examine, learn, save

from pixlogit import PixlogitError
from pixlogit.core.scorer import Calibration
from pixlogit.core.task import task_for
from pixlogit.tables.encode.encoder import TableEncoder
from pixlogit.tables.encode.parse import open_table, parse_table
from pixlogit.tables.kind import TRAINING_CHECKS
from pixlogit.tables.scorer import TableScorer

ROWS = customers()
FRAME = pl.DataFrame(ROWS[1:], ROWS[0], orient="row")


def encode(encoder, items):
    pool = parse_table(encoder, open_table(encoder, items))
    return SimpleNamespace(**encoder.transform(pool, np.arange(len(pool.names)))._asdict(), errors=pool.errors)


def terms(encoder, items, coef):
    """The average row's score, and what each column adds to it."""
    pool = parse_table(encoder, open_table(encoder, items))
    scorer = TableScorer(Calibration((1.0,), np.zeros(1)), encoder, coef)
    explanation = scorer.explain(pool, np.arange(len(pool.names)), np.ones((len(pool.names), 1)))
    return explanation.intercepts[0], explanation.terms


def findings(table, **choices):
    dataset, pool = examine(table, **choices)
    rows = np.arange(len(dataset.labels))
    evidence = SimpleNamespace(
        loaded=pool,
        rows=rows,
        data=SimpleNamespace(y=dataset.labels, classes=dataset.classes, task=task_for(dataset.classes)),
        model=SimpleNamespace(scorer=SimpleNamespace(encoder=TableEncoder.fit(pool, rows))),
        assessment=SimpleNamespace(is_training=True),
    )
    found = [finding for check in TRAINING_CHECKS for finding in check(evidence)]
    return {one.kind: f"{one.message} {one.advice}" for one in found}


def test_only_training_rows_are_learned_from():
    _, pool = examine({"x": [1, 3, None, 1000], "c": list("abaz"), "churn": [0, 1, 0, 1]})
    encoder = TableEncoder.fit(pool, np.arange(3))
    assert encoder.transform(pool, np.arange(4)).X.tolist() == [
        [-1, 0, 1, 0],
        [1, 0, 0, 1],
        [0, 1, 1, 0],
        [998, 0, 0, 0],
    ]
    assert encoder.transform(pool, np.arange(4)).unfamiliar.tolist() == [False, False, False, True]


def test_many_levels_stay_sparse():
    _, pool = examine({"town": [f"t{n % 500}" for n in range(5000)], "churn": [0, 1] * 2500})
    X = TableEncoder.fit(pool, np.arange(5000)).transform(pool, np.arange(5000)).X
    assert sparse.issparse(X)
    assert (X.shape, X.nnz, X.dtype) == ((5000, 500), 5000, np.float32)


def test_terms_add_up_and_a_new_level_adds_nothing():
    encoder = learn(FRAME)
    X = encode(encoder, FRAME).X
    raw = np.random.default_rng(0).normal(size=(encoder.width, 1))
    coef, shift = encoder.center_coef(raw)
    assert X @ coef + shift == pytest.approx(X @ raw)
    average, values = terms(encoder, FRAME, coef)
    assert values.mean(axis=0) == pytest.approx(0, abs=1e-6)
    assert average + values.sum(axis=1) == pytest.approx(X @ coef[:, 0])
    assert not encode(encoder, FRAME[7]).unfamiliar
    for change in ({"city": "Lima"}, {"age": None}):
        new = FRAME.row(7, named=True) | change
        assert terms(encoder, new, coef)[1][0, encoder.names.index(*change)] == pytest.approx(0, abs=1e-12)
        assert encode(encoder, new).unfamiliar


def test_effects_are_in_the_users_units():
    encoder = learn(FRAME)
    coef = np.random.default_rng(0).normal(size=(encoder.width, 1))
    effects = {
        (column.name, change): move
        for column, own in encoder.by_term(coef)
        for change, move in column.changes(own)[1].items()
    }
    row = FRAME.row(0, named=True)
    X = encode(encoder, [row, row | {"age": row["age"] + 10}]).X
    assert effects["age", "+10"] == pytest.approx((X[1] - X[0]) @ coef, rel=1e-5)
    assert effects.keys() > {("income", "blank"), ("city", "Zürich"), ("joined", "+1 year")}


def test_codes_are_read_as_in_training(tmp_path):
    encoder = learn({"code": ["01", "1.0", "A", "007"] * 3, "churn": [0, 1] * 6})

    def levels(cells):
        encoded = encode(encoder, cells)
        return [encoder.columns[0].levels[row.argmax()] if row.any() else None for row in encoded.X]

    assert levels(save(tmp_path / "a.csv", "code\n1.0\n01\n")) == ["1.0", "01"]
    assert levels(save(tmp_path / "a.csv", "code\n1.0\n7\n")) == ["1.0", "007"]
    assert levels({"code": [7.0, 1.0]}) == ["007", None]  # 1 could be either of two


def test_a_short_file_is_read_by_the_habits_of_the_training_file(tmp_path):
    text = "x;day;churn\n1.234,5;13/02/2024;no\n2,5;01/01/2024;yes\n"
    encoder = learn(save(tmp_path / "a.csv", text))
    short = encode(encoder, save(tmp_path / "b.csv", "x;day\n1.234;01/02/2024\n"))
    assert short.X.tolist() == encode(encoder, {"x": 1234, "day": "2024-02-01"}).X.tolist()
    with pytest.raises(PixlogitError, match="--decimal point or"):
        encode(encoder, save(tmp_path / "c.csv", "x,day\n1.234,2024-02-01\n"))


def test_a_word_among_numbers_is_an_error_unless_training_had_some():
    clean = learn({"x": [f"{n}.5 kg" for n in range(40)], "churn": [0, 1] * 20})
    assert encode(clean, {"x": ["3", "3 kg", "3 stone"]}).errors == {2: "'3 stone' in 'x' is not a number in kg"}
    used_to_it = learn({"x": [*np.arange(39) / 2, "refused"], "churn": [0, 1] * 20})
    encoded = encode(used_to_it, {"x": ["refused", None]})
    assert not encoded.errors
    assert encoded.X.tolist() == [[0, 1], [0, 1]]


def test_fingerprints_follow_content_and_not_order():
    few = FRAME.select(pl.col("age") // 20, "city", "churn")
    for frame in (FRAME, few):
        pairs = []
        for copy_ in (frame, frame.reverse()[:, ::-1]):
            dataset, pool = examine(copy_)
            pairs.append(dict(zip(pool.fingerprints.tolist(), dataset.labels.tolist(), strict=True)))
        assert pairs[0] == pairs[1]
        assert len(pairs[0]) == len(frame)


def test_fingerprints_never_change():
    # Saved models hold them.
    _, pool = examine({"x": [1.5, None], "c": ["a", "b"], "churn": [0, 1]})
    assert pool.fingerprints.tolist() == [9500242777020264799, 15042226726256664729]


@pytest.mark.parametrize(("columns", "known"), [(["income", "joined"], 50), (["id", "city"], 50), (["city"], 0)])
def test_training_rows_are_known_again_and_new_ones_are_not_mistaken(columns, known):
    old = FRAME.select(*columns, "churn")
    new = pl.DataFrame(customers(100, 1)[1:], ROWS[0], orient="row").select(*columns, "churn")
    dataset, pool = examine(old)
    encoder = TableEncoder.fit(pool, np.arange(len(old)))
    assert (parse_table(encoder, dataset.items).fingerprints == pool.fingerprints).all()
    mixed = parse_table(encoder, open_table(encoder, pl.concat([old[:50], new])))
    assert np.flatnonzero(np.isin(mixed.fingerprints, pool.fingerprints)).tolist() == list(range(known))


def test_stress_tests_follow_content():
    _, one = examine(FRAME)
    _, other = examine(FRAME.reverse())
    rows = np.arange(len(FRAME))
    encoder = TableEncoder.fit(one, rows)
    noise, blanks = [encoder.transform(v.loaded, rows) for v in one.perturbations(rows)]
    again = [encoder.transform(v.loaded, rows) for v in other.perturbations(rows)]
    assert all((second.X[::-1] == first.X).all() for first, second in zip((noise, blanks), again, strict=True))
    assert np.std((noise.X - encoder.transform(one, rows).X)[:, 0]) == pytest.approx(0.1, rel=0.2)
    assert np.mean(blanks.X[:, 0] == 0) == pytest.approx(0.1, abs=0.05)


def test_a_clean_table_has_no_findings():
    assert findings(FRAME) == {}


def test_redundant_columns_are_named():
    more = FRAME.with_columns(born=2024 - pl.col("age"), code=pl.col("city").str.head(1), version=3)
    message = findings(more)["redundant"]
    for part in ("'born' follows from 'age'", "'code' follows from 'city'", "'version' is constant"):
        assert part in message


def test_stray_words_are_named_with_their_rows():
    ages = FRAME["age"].cast(pl.String).scatter([4, 11], ["forty", "4O"])
    assert "'forty' in row 5, '4O' in row 12" in findings(FRAME.with_columns(ages))["stray_words"]


def test_a_cell_that_is_filled_in_only_after_the_outcome():
    refund = pl.when((pl.col("churn") == "yes") & (pl.col("age") % 2 == 0)).then("age")
    assert "'refund' is filled in" in findings(FRAME.with_columns(refund=refund))["leak"]


def test_the_state_holds_no_identifier_and_comes_back_whole():
    encoder = learn(FRAME.with_columns(note="rang us about " + pl.col("id")))
    text = json.dumps(encoder.state())
    assert ROWS[5][0] not in text
    assert "rang" not in text
    restored = TableEncoder.restore(json.loads(text))
    assert restored.describe() == encoder.describe()
    assert (encode(restored, FRAME).X == encode(encoder, FRAME).X).all()


def test_of_an_identifier_that_few_rows_have_only_its_presence_counts():
    encoder = learn(FRAME.select("churn", voucher=pl.when(pl.col("age") < 35).then("V" + pl.col("id"))))
    assert encoder.columns[0].levels == ["", "filled in"]
    encoded = encode(encoder, {"voucher": ["V9", "NA"]})
    assert (encoded.X.tolist(), encoded.unfamiliar.tolist()) == ([[0, 1], [1, 0]], [False, False])


def test_a_damaged_state_is_refused_or_works():
    state = learn(FRAME).state()
    places = [(key,) for key in state] + [("columns", n, key) for n in (1, 2) for key in state["columns"][n]]
    refused = 0
    for *path, last in places:
        for junk in (None, -1.0, 0, 5e-324, float("nan"), 1e308, "date", "\ud800", [], [[]], {"a": 1}, True):
            parent = damaged = copy.deepcopy(state)
            for step in path:
                parent = parent[step]
            parent[last] = junk
            try:
                encoder = TableEncoder.restore(damaged)
            except (KeyError, TypeError, ValueError):
                refused += 1
                continue
            assert "".join(encoder.describe()).encode()
            assert [column.changes(own) for column, own in encoder.by_term(np.ones((encoder.width, 1)))]
            if last != "name":
                assert np.isfinite(encode(encoder, FRAME[:9]).X).all()
    assert refused > 150
