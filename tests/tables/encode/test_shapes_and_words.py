import numpy as np
import polars as pl
import pytest
from samples import cases, kinds, rows_of
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import log_loss, roc_auc_score
from steps import fit_model

import pixlogit
from pixlogit.tables.encode.text import Text
from pixlogit.tables.read.levels import Levels


def bent(count, seed=0):
    table = cases(count, seed, plan=np.random.default_rng(seed + 99).choice(["basic", "gold", "free"], count))
    score = 1.5 * (pl.col("x0") ** 2 - 1) + 2 * pl.col("x1") * (pl.col("plan") == "gold") + pl.col("x2")
    return table.with_columns(y=(score > np.random.default_rng(seed + 999).logistic(size=count)) * 1)


@pytest.mark.slow
def test_a_curve_and_a_pair_are_found_and_nothing_else(cli, tmp_path):
    bent(3000).write_csv("t.csv")
    shaped = cli("train", "t.csv", "--target", "y", "--json").json
    linear = cli("train", "t.csv", "--target", "y", "--linear", "-o", "linear", "--json").json
    assert shaped["test"]["log_loss"] < 0.75 * linear["test"]["log_loss"]
    info = cli("info", "t.pixlogit").out
    assert "Curves: x0\n" in info
    assert "Pairs: x1 × plan\n" in info or "Pairs: plan × x1\n" in info
    assert "Curves" not in cli("info", "linear").out
    page = (tmp_path / "t.report.html").read_text()
    assert "The effect of x0" in page
    assert "Columns that act together" in page

    model = pixlogit.load("t.pixlogit")
    row = {"x0": 1.0, "x1": 1.0, "x2": 0.0, "x3": 0.0, "plan": "gold"}
    trace = model.explain(row)
    assert len(trace.terms.names) == 6
    assert trace.score == pytest.approx(np.log(trace.probability / (1 - trace.probability)), abs=1e-6)
    assert trace.score == pytest.approx(2, abs=0.6)
    assert model.explain(row | {"x0": 50.0}).score == model.explain(row | {"x0": 500.0}).score


def test_straight_lines_and_noise_stay_as_they_are():
    encoders = [
        fit_model(cases(600, seed, strength=seed % 2, width=8), target="y").scorer.encoder for seed in range(10)
    ]
    assert sum(bool(one.pairs or any(own.knots for own in one.columns)) for one in encoders) <= 1


def test_many_classes_get_curves_too():
    table = cases(1500).with_columns(y=(pl.col("x0").abs() // 0.5).clip(0, 2).cast(int))
    assert pixlogit.train(table, target="y").test["accuracy"] > 0.9


def test_very_many_rows_keep_their_terms_sparse(monkeypatch):
    table = bent(3000)
    new = bent(3000, 1)
    usual = pixlogit.evaluate(fit_model(table, target="y"), new).test["log_loss"]
    monkeypatch.setattr("pixlogit.tables.encode.shapes._MAX_DENSE", 0)
    monkeypatch.setattr("pixlogit.tables.fit._ENOUGH_ROWS", 1500)
    assert pixlogit.evaluate(fit_model(table, target="y"), new).test["log_loss"] < 1.08 * usual


def remarks(count, good, bad, filler, joint=" ", seed=0):
    rng = np.random.default_rng(seed)
    y = rng.random(count) < 0.5
    texts = [joint.join(rng.permutation([*rng.choice(filler, rng.integers(2, 12)), good if yes else bad])) for yes in y]
    return pl.DataFrame({"remark": texts, "x": rng.normal(size=count), "y": (y ^ (rng.random(count) < 0.05)) * 1})


ENGLISH = [
    "the",
    "parcel",
    "came",
    "on",
    "a",
    "monday",
    "and",
    "it",
    "was",
    "in",
    "its",
    "box",
    "with",
    "our",
    "usual",
    "note",
    "about",
    "delivery",
]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("good", "bad", "filler", "joint"),
    [
        ("excellent", "broken", ENGLISH, " "),
        (
            "отлично",
            "сломан",
            ["посылка", "пришла", "в", "понедельник", "и", "она", "была", "на", "месте", "как", "всегда"],
            " ",
        ),
        ("满意", "损坏", list("包裹周一到了在盒子里和平常一样"), ""),
    ],
)
def test_words_are_learned_in_any_script(tmp_path, good, bad, filler, joint):
    run = pixlogit.train(remarks(600, good, bad, filler, joint), target="y")
    assert run.test["accuracy"] > 0.88
    run.model.save(tmp_path / "m")
    trace = pixlogit.load(tmp_path / "m").explain({"remark": joint.join([*filler[:3], good.upper()]), "x": 0})
    word, value = trace.terms.words["remark"][0]
    assert word.replace(" ", "") in good
    assert value > 0
    assert trace.score == pytest.approx(np.log(trace.probability / (1 - trace.probability)), abs=1e-6)
    for suffix in ("onnx", "sql", "xlsx"):
        with pytest.raises(pixlogit.PixlogitError, match="--ignore 'remark'"):
            run.model.export(tmp_path / f"m.{suffix}")


def test_the_weights_are_scikit_learns():
    texts = (remarks(200, "excellent", "broken", ENGLISH)["remark"] + " and" * 40).unique().to_list()
    cells = Levels(np.arange(len(texts), dtype=np.int32), texts)
    text = Text.fit("remark", cells, np.arange(len(texts)))
    peer = TfidfVectorizer(sublinear_tf=True, ngram_range=(1, 2), vocabulary=text.words, token_pattern=r"\S+")
    assert text.matrix(cells).toarray() == pytest.approx(
        peer.fit_transform(f"⟨ {one} ⟩" for one in texts).toarray(), abs=1e-6
    )


@pytest.mark.slow
def test_rare_words_names_and_addresses_stay_out_of_the_model(tmp_path):
    rng = np.random.default_rng(0)
    table = remarks(600, "excellent", "broken", ENGLISH)
    row = pl.int_range(600)
    first = ["Agnes", "Boris", "Chidi", "Dagny", "Emil"]
    last = [f"Mac{a}{b}" for a in "klmnpr" for b in "aeiouy"]
    extra = (
        pl.when(row < 4)
        .then(pl.lit(" quokka"))
        .when(row.is_between(10, 19))
        .then(pl.lit(" wombat"))
        .otherwise(pl.lit(""))
    )
    table = table.with_columns(
        remark=pl.when(row.is_between(30, 80)).then(pl.lit("a numbat came")).otherwise(pl.col("remark") + extra),
        who=row // 10,
        c1=pl.Series([f"{rng.choice(first)} {rng.choice(first)} {rng.choice(last)}" for _ in range(600)]),
        c2=pl.Series([f"{n} {rng.choice(last)} Street, flat on the left, Upper Dunwich" for n in range(600)]),
    )
    model = fit_model(table, target="y", group_by="who", test_fraction=0)
    model.save(tmp_path / "m")
    saved = (tmp_path / "m").read_bytes().lower()
    assert b"excellent" in saved
    assert not any(word in saved for word in (b"quokka", b"wombat", b"numbat", b"boris", b"dunwich"))


def test_words_that_do_not_help_are_dropped_and_not_asked_for(tmp_path):
    table = cases(600).with_columns(remarks(600, "excellent", "broken", ENGLISH, seed=5)["remark"])
    run = pixlogit.train(table, target="y")
    assert run.model.scorer.encoder.width == 4
    assert not run.model.predict(cases(1))[0].error
    assert run.model.export(tmp_path / "m.onnx")["probability_gap"] < 1e-5
    assert pixlogit.evaluate(run.model, table).test == pytest.approx(run.test)


def test_weights_go_through_the_fit_the_calibration_and_the_figures():
    table = cases(4000).with_columns(w=pl.when(pl.col("y") == 0).then(9.5).otherwise(0.5) * (1 + (pl.col("x1") > 0)))
    run = pixlogit.train(table, target="y", weights="w")
    assert "w" not in run.model.scorer.encoder.names
    assert run.model.predict(dict.fromkeys(["x0", "x1", "x2", "x3"], 0))[0].probability == pytest.approx(
        0.05, abs=0.012
    )
    test = table[run.result.split.test]
    p = [one.probability for one in run.model.predict(test)]
    assert run.test["log_loss"] == pytest.approx(log_loss(test["y"], p, sample_weight=test["w"]))
    assert run.test["auc"] == pytest.approx(roc_auc_score(test["y"], p, sample_weight=test["w"]))
    assert pixlogit.evaluate(run.model, test).test == pytest.approx(run.test)
    with pytest.raises(pixlogit.PixlogitError, match="from 0 up"):
        pixlogit.train(table.with_columns(w=pl.col("x1")), target="y", weights="w")


def test_a_table_of_counts_is_recognised_and_scores_as_its_cases(cli, tmp_path):
    whole = cases(5000, width=3).with_columns(pl.exclude("y") > 0, y=pl.col("y") * (pl.col("x1") > -0.3))
    whole.group_by(pl.all()).len("Freq").write_csv("t.csv")
    assert "--weights 'Freq'" in cli("train", "t.csv", "--target", "y").err
    result = cli("train", "t.csv", "--target", "y", "--weights", "freq", "--json").json
    assert result["test"]["log_loss"] == pytest.approx(pixlogit.train(whole, target="y").test["log_loss"], abs=0.03)
    assert (result["counts"]["scored"], result["verdict"]["level"]) == (1000, "use")
    items = rows_of(tmp_path / "t.items.csv")
    assert (len({row["item"] for row in items}), sum(float(row["cases"]) for row in items)) == (16, 5000)
    assert cli("evaluate", "t.pixlogit", "t.csv", "--json").json["test"] == pytest.approx(result["test"])
    assert len(rows_of(cli("predict", "t.pixlogit", "t.csv").out)) == 16


def test_real_tables(real_data):
    assert pixlogit.train(real_data / "harder_tables/mlc_churn.csv", target="churn").test["log_loss"] < 0.21
    assert pixlogit.train(real_data / "harder_tables/tate.csv", target="recent").test["auc"] > 0.82
    titanic = pixlogit.train(real_data / "tables/titanic.csv", target="Survived")
    assert (titanic.model.scorer.encoder.texts, kinds(titanic)) == ([], [])


def test_of_many_rows_the_words_are_weighed_as_well_at_the_columns_penalty(monkeypatch):
    rng = np.random.default_rng(0)
    effects = rng.normal(0, 1, 60)
    chosen = rng.integers(0, 60, (1500, 6))
    frame = pl.DataFrame(
        {
            "noise": rng.normal(size=1500),
            "remark": [" ".join(f"word{number}" for number in row) for row in chosen],
            "y": rng.logistic(size=1500) < effects[chosen].sum(axis=1),
        }
    )
    options = {"target": "y", "columns": "noise,remark:text"}
    thorough = pixlogit.train(frame, **options).test["log_loss"]
    monkeypatch.setattr("pixlogit.tables.fit._ENOUGH_ROWS", 1000)
    assert pixlogit.train(frame, **options).test["log_loss"] < thorough + 0.02 < 0.6
