"""What a program or a notebook gets from a model."""

import pickle

import numpy as np
import pandas as pd
import pytest
from samples import rows_of, shape

import pixlogit

RNG = np.random.default_rng(0)
NAME = "<img src=x>"
TABLE = pd.DataFrame({NAME: RNG.normal(size=300), "b": RNG.choice(["u", "v"], 300)})
TABLE["y"] = TABLE[NAME] + RNG.logistic(size=300) > 0


@pytest.fixture(scope="module")
def run():
    return pixlogit.train(TABLE, target="y")


def test_the_reasons_are_those_of_the_command(cli, run):
    run.model.save("m")
    TABLE.to_csv("a.csv", index=False)
    written = [(row["reason_1"], row["reason_2"]) for row in rows_of(cli("predict", "m", "a.csv").out)]
    predictions = run.model.predict(TABLE, reasons=True)
    assert [row.reasons for row in pickle.loads(pickle.dumps(predictions))] == written
    assert predictions == run.model.predict(TABLE)
    assert pd.DataFrame(predictions).columns.tolist() == ["item", "probability", "label", "unfamiliar", "error"]
    assert pd.DataFrame(row.to_dict() for row in predictions)["reason_2"].tolist() == [row[1] for row in written]


def test_a_threshold_can_be_changed_and_saved(run, tmp_path):
    run.model.with_threshold(0.2).save(tmp_path / "m")
    model = pixlogit.load(tmp_path / "m")
    assert model.predict(TABLE) == run.model.predict(TABLE, threshold=0.2) != run.model.predict(TABLE)
    assert (model.threshold, run.model.threshold, model.fingerprint == run.model.fingerprint) == (0.2, 0.5, False)
    assert model.metadata.test.keys() == {"auc", "log_loss", "brier"}
    with pytest.raises(pixlogit.PixlogitError, match="from 0 to 1"):
        model.with_threshold(20)


def test_results_show_themselves_in_a_notebook(run, page, shapes):
    trace = run.model.explain(TABLE[:1])
    summary = pixlogit.summary(TABLE, "y")
    for result, figure in ((run.model, run.model.fingerprint), (trace, f"{trace.score:+.4f}"), (summary, "Odds ratio")):
        page.set_content(result._repr_html_())
        assert figure in page.inner_text("table")
        assert (NAME in page.inner_text("table"), page.locator("img").count()) == (True, 0)
    page.set_content(run._repr_html_())
    assert f"{run.test['accuracy']:.1%}" in page.frame_locator("iframe").locator(".verdict").inner_text()
    page.set_content(pixlogit.train(shapes, features="pixels").model.explain(shape(0, True))._repr_html_())
    assert page.evaluate("[...document.images].map(image => image.naturalWidth)") == [320, 320]


@pytest.mark.slow
def test_the_report_reads_no_photo_and_runs_no_network(shapes, stand_in, monkeypatch, tmp_path):
    paths = sorted(shapes.glob("*/*"))[::6]
    run = pixlogit.train(paths, labels=np.arange(len(paths)) % 2, size=28)
    for name in ("items.content", "encoder.content", "embedding.content", "patches.network"):
        monkeypatch.setattr(f"pixlogit.photos.features.{name}", None)
    run.save(tmp_path / "m")
    assert "Its heat map" in (tmp_path / "m.report.html").read_text()
