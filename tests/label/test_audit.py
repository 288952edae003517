"""The page and Finish judge the audit sample by one rule."""

from pathlib import Path

import numpy as np
import pytest
from samples import put, scene
from web.client import saved, write_plain_to_see

import pixlogit
from pixlogit.core.checks.audit import audit_shortfall
from pixlogit.label.score import has_settled


def names(photos):
    return {f"pile/{photo['name']}" for photo in photos}


def audit_finding(run):
    (finding,) = [finding for finding in run.findings if finding.kind == "audit"]
    return finding


@pytest.mark.slow
def test_all_folder_labels_of_the_audit_are_offered_for_review_without_a_guess(label):
    write_plain_to_see(200, folders=True)
    client = label(classes=())
    audit = {name for name, row in saved().items() if row["audit"] == "yes"}
    taught = sorted(saved().keys() - audit)
    Path("pile.labels.csv").unlink()
    wrong = {name.replace("/disc/", "/plain/"): name for name in (min(audit), taught[0], taught[1])}
    for new, old in wrong.items():
        Path(old).rename(new)
    audit = audit - set(wrong.values()) | {min(audit).replace("/disc/", "/plain/")}

    client = label(classes=())
    assert client.json("/state")["score"]["unreviewed"] == len(audit)
    assert names(client.photos("checks", 200)) == audit
    candidate_splits = client.photos("doubted", 200)
    assert names(candidate_splits) == wrong.keys() - audit
    for photo in candidate_splits:
        client.answer(photo)
    review = client.photos("doubted", 200)
    assert names(review) == audit
    assert all(photo["label"] and "guess" not in photo for photo in review)
    for photo in review[1:]:
        client.answer(photo)

    client = label(classes=())
    assert names(client.photos("checks", 200)) == names(client.photos("doubted", 200)) == names(review[:1])
    client.answer(review[0])
    assert client.photos("doubted") == []
    assert {saved()[name]["label"] for name in wrong} == {"disc"}


@pytest.mark.slow
@pytest.mark.parametrize("classes", [("defect", "good"), ("dent", "scratch", "good")])
def test_an_audit_of_one_class_or_of_none_is_a_stop(tmp_path, classes):
    lines = ["photo,label,audit"]
    for number in range(100):
        label = number % len(classes) if number < 60 else len(classes) - 1
        put(scene(number, low=80 * label, high=80 * label + 80), tmp_path / f"{number}.png")
        lines.append(f"{number}.png,{classes[label]},{number >= 60}")
    unchecked = ", ".join(f"'{name}'" for name in classes[:-1])
    for count, message in ((100, f"No photo of {unchecked} was checked"), (60, "No photo of any class was checked")):
        (tmp_path / "a.csv").write_text("\n".join(lines[: count + 1]))
        verdict = pixlogit.train(tmp_path / "a.csv", features="pixels").verdict
        assert verdict.level == "stop"
        assert message in verdict.message


@pytest.mark.parametrize(
    ("good", "bad", "copies", "checks", "photos"),
    [(10, 10, 1, 10, 67), (10, 10, 3, 30, 200), (38, 2, 1, 60, 400), (40, 0, 1, 200, "1,400")],
)
def test_the_photos_to_add_follow_from_what_the_audit_lacks(good, bad, copies, checks, photos):
    y = np.repeat([0] * good + [1] * bad, copies)
    groups = np.repeat(np.arange(good + bad), copies)
    shortfall = audit_shortfall(y, groups, ["good", "bad"], np.array([100, 50]))
    assert shortfall.advice(left=0) == f"Add about {photos} photos to the pile."
    assert shortfall.advice(left=500) == f"Answer about {checks} more under Spot checks."
    assert shortfall.advice(left=4).startswith("Answer the remaining 4 spot checks.")


def test_thirty_unrelated_photos_with_five_of_each_class_suffice():
    def suffices(good, bad):
        y = np.array([0] * good + [1] * bad)
        return audit_shortfall(y, np.arange(len(y)), ["good", "bad"], np.array([100, 50])) is None

    assert [suffices(25, 5), suffices(24, 5), suffices(60, 4)] == [True, False, False]


@pytest.mark.slow
def test_with_no_spot_check_left_the_card_and_finish_both_ask_for_photos(label):
    write_plain_to_see(100)
    client = label()
    client.answer_some(65)
    client.answer_some(len(client.photos("checks", 200)), "checks")
    score = client.until(lambda state: state["score"]["settled"])["score"]
    finish = client.finish()
    assert finish["advice"].startswith("Add about ")
    finding = audit_finding(pixlogit.train("pile.labels.csv"))
    assert score["advice"] == f"{finding.message} {finish['advice']}"
    report = client.call("/result/report").content.decode()
    assert finish["advice"] in report
    assert "spot check" not in report.lower()
    assert f"If the pile has none left, first {finish['advice'].lower().partition(' to ')[0]}" in finding.advice


@pytest.mark.slow
def test_the_card_says_you_can_finish_only_when_the_audit_suffices(label):
    write_plain_to_see(400)
    client = label()
    client.answer_some(65)
    score = client.until(lambda state: state["score"]["settled"])["score"]
    assert "Answer about" in score["advice"]
    while "You can finish" not in score["advice"]:
        client.answer_some(1, "checks")
        client.session.caught_up(None)
        score = client.json("/state")["score"]
    assert score["checked"] >= 30
    finish = client.finish()
    assert "too few for a firm score" not in client.call("/result/report").content.decode()
    # Here brightness alone tells the label, which only Finish looks for.
    assert finish["verdict"]["message"].startswith("The label can be told from")
    assert client.json("/state")["score"]["advice"].startswith("Finish advises against")


@pytest.mark.slow
def test_a_model_that_only_guesses_is_not_said_to_be_ready(label):
    write_plain_to_see(400)
    client = label()
    client.answer_some(20)
    for number, photo in enumerate(client.photos("checks", 200)):
        client.answer(photo, ("disc", "plain")[number % 2])
    client.session.caught_up(None)
    score = client.json("/state")["score"]
    assert score["enough"]
    assert score["advice"].startswith("So far it is not clearly better than guessing.")


def test_labels_have_not_stopped_helping_while_finish_could_not_calibrate_on_them(label, monkeypatch):
    write_plain_to_see(150, folders=True)
    learner = label().session.learner
    assert has_settled(learner)
    monkeypatch.setattr(type(learner), "out_of_fold", lambda _, rows, folds: np.full((len(rows), 2), 0.5))
    assert not has_settled(learner)
