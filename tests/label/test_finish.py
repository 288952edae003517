"""Finish, the sorted copies, and what a restart remembers."""

import json
from pathlib import Path

import pytest
from samples import part, put, scene
from web.client import saved, write_pile, write_plain_to_see


def sorted_copies(client):
    client.json("/sort", b"")
    finish = client.until(lambda state: not state["finish"]["doing"])["finish"]
    assert finish["error"] is None
    folder = Path(finish["sorted"])
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*.png")}, finish["not_copied"]


def classes(client):
    return {one["name"]: one["count"] for one in client.json("/state")["classes"]}


@pytest.mark.slow
def test_sorted_copies_leave_their_class_folder_and_keep_the_others(label):
    write_plain_to_see(30, folders=True)
    put(scene(90, low=0, high=100), "pile/plain/lot-1/disc-90.png")
    client = label(classes=())
    (wrong,) = [photo for photo in client.photos("labelled", 50, "plain") if "disc-90" in photo["name"]]
    client.answer(wrong)
    client.json("/classes", {"old": "plain", "names": ["light"]})
    client.finish()
    expected = {f"light/plain-{n}.png" if n % 2 else f"disc/disc-{n}.png" for n in range(30)}
    assert sorted_copies(client) == (expected | {"disc/lot-1/disc-90.png"}, [])


@pytest.mark.slow
def test_a_photo_that_changes_after_finish_costs_its_own_copy_alone(label):
    write_plain_to_see(80)
    client = label()
    client.answer_some(40)
    client.finish()
    discs = sorted(Path("pile").glob("disc-*"))
    deleted, damaged, relabelled = [path for path in discs if path.as_posix() in saved()][:3]
    replaced = next(path for path in discs if path.as_posix() not in saved())
    light = next(name for name, row in saved().items() if (row["label"], row["audit"]) == ("plain", "no"))
    deleted.unlink()
    damaged.write_bytes(damaged.read_bytes()[:60])
    for path in (replaced, relabelled):
        path.write_bytes(Path(light).read_bytes())
    copies, not_copied = sorted_copies(client)
    assert not_copied == [[deleted.as_posix(), "no such file"]]
    assert len(copies) == 79
    assert {f"review/{damaged.name}", f"plain/{replaced.name}", f"plain/{relabelled.name}"} <= copies


@pytest.mark.slow
def test_renamed_merged_and_removed_classes_stay_so(label):
    write_plain_to_see(20, folders=True)
    put(scene(50), "pile/ring/50.png")
    given = ("disc", "plain", "ring", "spare")
    client = label(classes=given)
    for old, new in (("disc", "dot"), ("ring", "dot"), ("dot", "round"), ("spare", "")):
        client.json("/classes", {"old": old, "names": [new]})
    client.json("/undo", {"token": client.json("/classes", {"old": "plain", "names": ["bare"]})["undo"]})
    for number, (source, again) in enumerate((("pile", given), ("pile", ()), ("pile.labels.csv", ())), 1):
        put(scene(60 + number), f"pile/ring/{60 + number}.png")
        client = label(source, again)
        assert list(classes(client).items()) == [("round", 11 + number), ("plain", 10)]

    client.json("/classes", {"old": "", "names": ["ring"]})
    put(scene(70), "pile/ring/70.png")
    assert classes(label(classes=given)) == {"round": 14, "plain": 10, "ring": 1}
    Path("pile.labels.csv").unlink()
    assert classes(label(classes=())) == {"disc": 10, "plain": 10, "ring": 5}


@pytest.mark.parametrize(("notes", "order"), [(json.dumps(["plain", "x", "disc"]), "plain x disc"), ("{", "disc")])
def test_the_hidden_files_of_the_last_release_and_damaged_ones_do_no_harm(label, notes, order):
    write_pile(3, 3)
    Path("pile.labels.csv").write_text("photo,label,audit\npile/disc-0.png,disc,no\n")
    Path(".pile.labels.csv.classes").write_text(notes)
    Path(".pile.labels.csv.finish").write_text(notes)
    assert list(classes(label(classes=()))) == order.split()


def test_a_confirmed_doubt_stays_confirmed_until_it_is_undone(label):
    write_plain_to_see(100, folders=True)
    for number in range(200, 204):
        put(scene(number, low=0, high=100), f"pile/plain/{number}.png")
    client = label(classes=())
    first, second, *rest = client.photos("doubted", 10)
    client.answer(first, "plain")
    client.json("/undo", {"token": client.answer(second, "plain")["undo"]})
    client.json("/classes", {"old": "plain", "names": ["light"]})
    assert [photo["name"] for photo in label(classes=()).photos("doubted", 10)] == [p["name"] for p in (second, *rest)]


@pytest.mark.slow
def test_the_last_finish_outlasts_a_restart_and_stands_for_the_same_content(label):
    write_plain_to_see(40, folders=True)
    finish = label(classes=()).finish()
    client = label(classes=(), read=False)
    assert client.json("/state")["finish"] == finish
    assert client.call("/result/model").content == Path("pile.pixlogit").read_bytes()
    client.json("/finish?reuse", b"")
    client.session.reader.start()
    assert client.until(lambda state: not state["finish"]["doing"])["finish"] == finish
    assert len(sorted_copies(client)[0]) == 40

    def model():
        return Path(client.finish("?reuse")["model"]).name

    (photo,) = client.photos("labelled", 1, "disc")
    client.answer(photo, "plain")
    client.answer(photo, "disc")
    assert model() == "pile.pixlogit"
    client.answer(photo, "plain")
    assert model() == "pile-2.pixlogit"
    put(scene(99, low=0, high=100), "pile/disc/disc-0.png")
    client = label(classes=())
    assert model() == "pile-3.pixlogit"
    Path("pile-3.pixlogit").write_bytes(Path("pile.pixlogit").read_bytes())
    assert "Finish first" in client.call("/sort", b"").json["error"]
    assert model() == "pile-4.pixlogit"


@pytest.mark.parametrize("read", [False, True])
def test_finish_is_refused_at_once_for_too_few_labels(label, read):
    write_pile(20, 20)
    client = label(read=read)
    refusal = client.call("/finish", b"")
    assert (refusal.status, refusal.json["error"]) == (
        400,
        "To finish, it needs 5 more of 'disc' and 5 more of 'plain'.",
    )
    client.answer(client.photos()[0], "disc")
    assert "4 more of 'disc'" in client.call("/finish", b"").json["error"]
    assert client.json("/state")["finish"] == {"doing": None, "done": None, "error": None}


def test_an_old_address_gives_a_page_to_a_browser_and_json_to_the_script(label):
    write_pile(3, 3)
    client = label()
    for path, headers in (("/?key=old", None), ("/result/report?key=old", {"Accept": "text/html,*/*"})):
        response = client.call(path, headers=headers, keyed=False)
        assert (response.status, response.headers.get_content_type()) == (401, "text/html")
        assert b"Open the address that it printed last." in response.content
    assert "printed last" in client.call("/state?key=old", keyed=False).json["error"]


@pytest.mark.slow
def test_it_can_finish_with_good_parts_only(label):
    for seed in range(14):
        put(part(seed), f"pile/{seed}.png")
    put(part(99, "red", radius=12), "pile/odd.png")
    client = label(classes=("good", "bad"))
    photos = [photo for photo in client.photos("next", 50) if "odd" not in photo["name"]]
    for photo in photos[:7]:
        client.answer(photo, "good")
    assert "1 more of 'good'" in client.json("/state")["lacking"]
    client.answer(photos[7], "good")
    finish = client.finish()
    assert (finish["error"], finish["yes"]) == (None, None)
    assert "unknown" in finish["verdict"]["message"]
    assert "defective/odd.png" in sorted_copies(client)[0]
