import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from samples import COMMAND, INTERRUPT, KILL, kinds, put, rows_of, scene, shape, write_shapes
from steps import fit_model
from web.client import Client, encoded, saved, truth, write_pile, write_plain_to_see

import pixlogit
from pixlogit.label.session import Session


@pytest.mark.slow
def test_the_audit_is_fixed_by_content_and_steers_nothing(label):
    write_pile(100, 200, format="BMP")  # the draw goes by the bytes, and each system compresses in its own way
    client = label()
    client.answer_some(40)
    audit = {photo["name"] for photo in client.photos("checks", 200)}
    marked = {name[5:] for name, row in saved().items() if row["audit"] == "yes"}
    assert (len(marked), len(audit | marked)) == (10, pytest.approx(45, abs=15))
    assert not any("guess" in photo for photo in client.photos("checks", 200))
    for view, of in (
        ("likeliest", "disc"),
        ("oddest", ""),
        ("doubted", ""),
        ("like", client.photos("oddest")[0]["id"]),
    ):
        assert not (audit | marked) & {photo["name"] for photo in client.photos(view, 200, of)}
    assert client.call(f"/photo/{client.photos('checks')[0]['id']}?heat").status == 400
    assert client.call(f"/photo/{client.photos('oddest')[0]['id']}?heat").content[:2] == b"\xff\xd8"

    before = client.photos("likeliest", 50, "disc")
    accuracy = client.json("/state")["score"]["accuracy"]
    for photo in client.photos("checks", 20):
        client.answer(photo, "plain" if truth(photo["name"]) == "disc" else "disc")
    assert client.photos("likeliest", 50, "disc") == before
    assert client.json("/state")["score"]["accuracy"][0] < 0.5 < accuracy[0]

    for path in Path("pile").iterdir():
        put(Image.open(path), f"other/x/{path.name}", format="BMP")
    other = label("other")
    assert {photo["name"][2:] for photo in other.photos("checks", 200)} == audit | marked


@pytest.mark.slow
def test_finish_is_train_on_the_file_and_changes_no_original(label, cli):
    write_pile(60, 90)
    Path("pile/broken.jpg").write_bytes(b"\xff\xd8\xff")
    Path("pile/notes.txt").write_text("no photo")
    originals = {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in Path("pile").iterdir()}
    client = label()
    assert [name for name, _ in client.json("/state")["errors"]] == ["pile/broken.jpg"]
    assert "5 more of 'disc'" in client.json("/state")["lacking"]
    client.answer_some(48)
    finish = client.finish()
    result = cli("train", "pile.labels.csv", "--json").json
    assert finish["verdict"] == result["verdict"]
    assert pixlogit.load(finish["model"]).fingerprint == pixlogit.load("pile.labels.pixlogit").fingerprint
    tested = {row["item"] for row in rows_of(Path("pile.labels.items.csv")) if row["split"] == "test"}
    assert tested == {name for name, row in saved().items() if row["audit"] == "yes"}
    assert any("too few" in finding["message"] for finding in result["findings"] if finding["kind"] == "audit")
    assert client.call("/result/model").content == Path("pile.pixlogit").read_bytes()
    rows = rows_of(client.call("/result/predictions").content.decode())
    assert len(rows) == 151
    assert np.mean([row["action"] == truth(row["item"]) for row in rows]) > 0.8

    client.json("/sort", b"")
    client.until(lambda state: state["finish"].get("sorted"))
    assert len(list(Path("pile.sorted").glob("*/*.png"))) == 150
    assert all(Path("pile.sorted", row["label"], Path(name).name).exists() for name, row in saved().items())
    assert originals == {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in Path("pile").iterdir()}
    assert client.finish()["model"].endswith("pile-2.pixlogit")


@pytest.mark.slow
def test_probabilities_that_do_not_fit_the_audit_are_a_finding(stand_in, tmp_path):
    lines = ["photo,label,audit"]
    for number in range(160):  # nothing to see, and 1 in 2 against 1 in 20
        put(scene(number), tmp_path / f"{number}.png")
        lines.append(f"{number}.png,{'good' if number % (2 if number < 60 else 20) else 'bad'},{number >= 60}")
    (tmp_path / "a.csv").write_text("\n".join(lines))
    assert "calibration" in kinds(pixlogit.train(tmp_path / "a.csv", features="pixels"))
    (tmp_path / "a.csv").write_text("\n".join(lines[:61]))
    assert "audit" in kinds(pixlogit.train(tmp_path / "a.csv", features="pixels"))


def test_starting_again_resumes_with_the_classes_in_their_order(label):
    write_pile(20, 20)
    names = ["NA", "=1+1", 'Größe, "groß"', "1.0", "unused"]
    client = label(classes=names)
    for name in [*names[3::-1], ""]:
        client.answer(client.photos()[0], name)
    before = client.json("/state")
    assert "'=1+1" in [row["label"] for row in saved().values()]
    with pytest.raises(pixlogit.PixlogitError, match="Another pixlogit label"):
        Session("pile", [])
    for source in ("pile", "pile.labels.csv"):
        after = label(source, ()).json("/state")
        assert [after[key] for key in ("classes", "skipped", "total")] == [before["classes"], 1, 40]
    write_pile(1, 1, "elsewhere/pile")
    with pytest.raises(pixlogit.PixlogitError, match="about other photos"):
        label("elsewhere/pile")


def test_answers_at_once_and_edits_in_a_spreadsheet_are_all_kept(label):
    write_pile(30, 30)
    client = label()
    first, *others = client.photos(count=21)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(client.answer, others))
    text = Path("pile.labels.csv").read_text("utf-8-sig").replace(",plain,", ",schön,").replace(",", ";")
    Path("pile.labels.csv").write_bytes(text.replace("\n", "\r\n").encode("cp1252"))
    client.answer(first, "disc")
    assert len(saved()) == 21
    assert {row["label"] for row in saved().values()} == {"disc", "schön"}


def test_no_edit_in_a_spreadsheet_moves_a_class_to_another_key(label, cli, shapes):
    write_pile(20, 20)
    client = label()
    path = Path("pile.labels.csv")
    for photo, name in zip(client.photos(count=3), ("disc", "disc", "plain"), strict=True):
        client.answer(photo, name)
    for edit, classes in [
        ((",disc,", ",Disc ,", 1), {"disc": 2, "plain": 1}),
        ((",disc,", ",round,"), {"disc": 0, "plain": 1, "round": 2}),
    ]:
        path.write_text(path.read_text().replace(",Disc ,", ",disc,").replace(*edit))
        assert [(one["name"], one["count"]) for one in client.json("/state")["classes"]] == list(classes.items())
    fit_model(shapes, features="contrast").save("m")
    assert "holds labels" in cli("predict", "m", "pile", "-o", path, "--force").err
    assert [cli("predict", "m", "pile", "-o", "guessed.labels.csv", "--force").code for _ in range(2)] == [0, 0]


def test_a_stale_save_from_a_spreadsheet_loses_neither_side(label):
    write_pile(20, 20)
    client = label()
    a, b, c = client.photos(count=3)
    client.answer(a, "disc")
    client.answer(b, "disc")
    header, first, second = Path("pile.labels.csv").read_text().splitlines()
    client.answer(b, "plain")
    client.answer(c, "plain")
    client.answer(c, "")  # from a tab that still shows it
    Path("pile.labels.csv").write_text(f"{header},notes\n{first.replace(',disc,', ',round,')},mine\n{second},\n")
    assert client.json("/state")["classes"][-1] == {"name": "round", "count": 1}
    client.answer(a, "round")
    assert [(row["label"], row["notes"]) for row in saved().values()] == [
        ("round", "mine"),
        ("plain", ""),
        ("plain", ""),
    ]


def test_answers_follow_photos_that_have_moved(label):
    write_pile(20, 20)
    label().answer_some(10)
    before = saved()
    Path("pile").rename("sub")
    Path("pile").mkdir()
    Path("sub").rename("pile/sub")
    state = label().json("/state")
    assert (state["total"], state["unreadable"]) == (40, 0)
    assert {name.replace("/sub", ""): row["label"] for name, row in saved().items()} == {
        name: row["label"] for name, row in before.items()
    }


def test_an_answer_that_cannot_be_written_is_not_taken(label, monkeypatch):
    write_pile(10, 10)
    client = label()
    client.answer_some(2)
    before = saved()
    (photo,) = client.photos()

    def full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", full)
    response = client.call("/answer", {"label": "disc", "photos": [photo["id"]], "audit": []})
    assert "No space left" in response.json["error"]
    assert (saved(), client.photos()) == (before, [photo])


def test_copies_take_one_answer_and_steps_can_be_undone(label):
    write_pile(20, 20)
    shutil.copy("pile/disc-3.png", "pile/disc-copy.png")
    Image.open("pile/disc-3.png").resize((128, 96)).save("pile/disc-large.jpg", quality=95)
    client = label()
    (photo,) = [photo for photo in client.photos(count=100) if photo["copies"]]
    token = client.answer(photo)["undo"]
    assert len(saved()) == 3
    assert len({row["group"] for row in saved().values()} - {""}) == 1
    client.json("/undo", {"token": token})
    assert not saved()

    client.answer_some(12)
    before = saved()
    merged = client.json("/classes", {"old": "disc", "names": ["PLAIN"]})
    assert merged["classes"] == [{"name": "plain", "count": len(before)}]
    assert client.call("/answer", {"label": "disc", "photos": [0], "audit": []}).status == 400
    assert [one["name"] for one in client.json("/undo", {"token": merged["undo"]})["classes"]] == ["disc", "plain"]
    assert saved() == before


@pytest.mark.slow
def test_class_folders_are_a_start_and_a_wrong_label_is_doubted(label):
    for number in range(200):  # a weak network tells dark from light without fail
        name = f"not_disc/disc-{number}" if number < 4 else f"{'disc' if number < 100 else 'not_disc'}/{number}"
        put(scene(number, low=150 * (number < 100), high=100 + 150 * (number < 100)), f"pile/{name}.png")
    put(shape(999, True), "pile/unsorted/a.png")
    client = label(classes=())
    assert client.json("/state")["classes"] == [{"name": "disc", "count": 96}, {"name": "not_disc", "count": 104}]
    assert {row["audit"] for row in saved().values()} == {"yes", "no"}
    wrong = {name[5:] for name, row in saved().items() if "/disc-" in name and row["audit"] == "no"}
    doubted = client.photos("doubted", 10)
    assert wrong and wrong <= {photo["name"] for photo in doubted}
    client.answer(doubted[0], doubted[0]["label"])
    assert doubted[0]["id"] not in [photo["id"] for photo in client.photos("doubted", 10)]

    write_shapes("trips", 5, 5, names=("2023-05", "100CANON"))
    assert label("trips", ()).json("/state")["classes"] == []


def test_a_skip_leaves_a_label_that_is_under_review_and_moves_on(label):
    write_plain_to_see(100, folders=True)
    for number in range(200, 204):
        put(scene(number, low=0, high=100), f"pile/plain/{number}.png")
    client = label(classes=())
    before = saved()
    for view in ("doubted", "checks"):
        first, *rest = client.photos(view, 200)
        answer = client.skip(first, f"view={view}&count=200")
        assert (answer["kept"], answer["photos"], saved()) == ([first["label"]], rest, before)
        client.json("/undo", {"token": answer["undo"]})
        assert client.photos(view, 200) == [first, *rest]
        client.skip(first, f"view={view}")
        client.json("/revisit", b"")
        assert client.photos(view, 200) == [first, *rest]


def test_a_skip_in_a_stale_tab_leaves_the_label_given_meanwhile(label):
    write_pile(10, 10)
    client = label()
    (photo,) = client.photos()
    client.answer(photo, "plain")
    for view in ("next", "checks", "doubted", "oddest", "likeliest&of=plain", "labelled&of=disc", "labelled&of="):
        assert client.skip(photo, f"view={view}")["kept"] == ["plain"]
        assert [row["label"] for row in saved().values()] == ["plain"]
    assert client.skip(photo, "view=labelled&of=plain")["kept"] == []
    assert [row["label"] for row in saved().values()] == [""]


@pytest.mark.slow
def test_a_rare_class_is_found_and_said_to_be_unmeasured(label):
    write_pile(12, 288)
    client = label()
    client.answer_some(70)
    state = client.json("/state")
    assert state["classes"][0]["count"] >= 7  # by chance, 3
    assert state["score"]["unmeasured"] == ["disc"]


@pytest.mark.slow
def test_it_says_when_labels_have_stopped_helping(label):
    write_plain_to_see(150)
    client = label()
    client.answer_some(20)
    assert not client.json("/state")["score"]["settled"]
    client.answer_some(45)
    assert client.until(lambda state: state["score"]["settled"])["lacking"] is None


def test_photos_show_before_any_is_read_and_a_deep_one_too(label):
    for number in range(12):
        put(Image.fromarray(np.asarray(scene(number).convert("L")).astype(np.uint16) * 16), f"pile/disc-{number}.png")
    client = label(read=False)
    photo = client.photos()[0]
    assert client.call(f"/photo/{photo['id']}?size=full").status == 200
    client.answer(photo)
    client.session.reader.start()
    assert client.until(lambda state: state["ready"])["unreadable"] == 0
    assert [row["audit"] for row in saved().values()] == ["no"]


@pytest.mark.slow
def test_a_burst_is_one_group_and_added_photos_stay_in_their_folder(label):
    Path("pile").mkdir()
    client = label()
    for burst in range(8):
        for frame in range(3):
            photo = encoded(shape(10 * burst + frame, burst % 2))
            client.json(f"/add?name=f&burst={burst}&label={('plain', 'disc')[burst % 2]}", photo)
    client.json("/add?name=../../x.html&burst=../..", encoded(scene(1), "JPEG"))
    assert "not a JPEG" in client.call("/add?name=a.jpg", b"text").json["error"]
    client.until(lambda state: state["ready"] and state["total"] == 25)
    assert client.finish()["error"] is None
    by_burst = {(name.split("/")[1], row["group"], row["audit"]) for name, row in saved().items()}
    assert len(by_burst) == 8
    assert [path.parts[0] for path in Path().rglob("*.jpg")] == ["pile.added"]
    assert dict(client.json("/try", encoded(shape(500, True)))).keys() == {"disc", "plain"}
    assert label(classes=()).json("/state")["total"] == 25


def test_a_burst_stays_one_group_though_its_first_frame_has_joined_another(label):
    write_pile(10, 10)
    client = label()
    path = Path("pile.labels.csv")
    client.json("/add?name=a&burst=1&label=disc", encoded(shape(700, True)))
    client.until(lambda state: state["ready"] and state["total"] == 21)
    path.write_text(path.read_text().replace(",burst-1,", ",lot-7,"))
    client.json("/add?name=b&burst=1&label=disc", encoded(scene(701)))
    client.json("/add?name=c&burst=1", encoded(scene(702)))
    assert [row["group"] for row in saved().values()] == ["lot-7"] * 2
    client.until(lambda state: state["ready"] and state["total"] == 23)
    client.json("/answer", {"label": "disc", "photos": [22], "audit": []})
    assert [row["group"] for row in saved().values()] == ["lot-7"] * 3


def test_nobody_else_gets_in(label):
    write_pile(3, 3)
    client = label()
    answer = {"label": "disc", "photos": [0], "audit": []}
    for path in ("/", "/state", "/photo/0", "/state?key=", "/state?key=%C3%A9"):
        assert client.call(path, keyed=False).status == 401
    for headers in (
        {"Host": "example.com"},
        {"Host": "127.0.0.1.example.com:80"},
        {"Origin": "http://localhost:1"},
        {"Origin": "null"},
    ):
        assert client.call("/answer", answer, headers).status == 403
    for path in ("/photo/6", "/photo/-1", "/photo/..%2Fpile.labels.csv", "/result/..", "/pile/disc-0.png"):
        assert client.call(path).status == 404
    for body in (b"{", b"[]", answer | {"photos": ["pile/disc-0.png"]}, answer | {"label": 1}):
        assert client.call("/answer", body).status in (400, 404)
    assert not saved()


@pytest.mark.slow
def test_the_command_prints_its_address_and_a_kill_loses_nothing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PIXLOGIT_WEIGHTS", str(tmp_path))  # where there are none
    write_pile(5, 5)
    for count, end in ((1, KILL), (2, INTERRUPT)):
        command = [COMMAND, "label", "pile", "--classes", "disc,plain", "--no-browser"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
            try:
                client = Client(process.stdout.readline().strip())
                assert "PIXLOGIT_WEIGHTS" in client.until(lambda state: state["problem"])["problem"]
                client.answer(client.json("/state?view=next")["photos"][0])
            finally:
                process.send_signal(end)
            assert "Traceback" not in process.stderr.read()
        assert len(saved()) == count


def test_train_on_a_pile_points_here(cli):
    write_pile(3, 3)
    assert "pixlogit label" in cli("train", "pile").err
    assert "neither a folder" in cli("label", "pile/disc-0.png").err
