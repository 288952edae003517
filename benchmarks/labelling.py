"""Labelling, answered from the true labels: what it learns, whether its interval holds, and how quickly it answers.

    PIXLOGIT_TEST_DATA=... python labelling.py [learning] [speed]

Targets over ten draws: within 1 point of all labels after 80; with 5% hot dogs, three quarters found in 60; an interval
that covers 9 times in 10. With 20,000 photos: the next photo in 150 ms at the 95th percentile, under 2 GB, and the
first photos in 3 s.
"""

import json
import os
import sys
import tempfile
import time
from contextlib import chdir, closing
from pathlib import Path

import numpy as np
from common import Served, photo_set, processor
from PIL import Image

import pixlogit
from pixlogit.label import views
from pixlogit.label.learner import Annotations, Learner, Sample
from pixlogit.label.session import Session

CLASSES = ["not_hot_dog", "hot_dog"]


def sit(paths, seed, exit_layers):
    """Yields the session and the true labels after each number of training labels. Spot checks come on top."""
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        Path("pile").mkdir()
        for number, path in enumerate(paths):
            Path(f"pile/{number}.jpg").symlink_to(path)
        with closing(Session("pile", CLASSES, seed)) as session:
            session.reader.start()
            while not session.is_read:
                time.sleep(0.02)
            y = np.array([CLASSES.index(Path(photo.location).parent.name) for photo in session.pile.photos])
            taught = 0
            for stop in exit_layers:
                while taught < stop:
                    session.caught_up(None)
                    (photo,) = views.photos(session, "next", "", 1)
                    session.answer({photo["id"]: photo["audit"]}, CLASSES[y[photo["id"]]])
                    taught += not photo["audit"]
                session.caught_up(None)
                yield session, y


def with_all_labels(sample, y):
    every = np.arange(len(y))
    return Learner.fit(Sample(sample.index, Annotations(CLASSES, y, y >= 0, sample.reserved * 1, every)))


def learning():
    """A draw decides the audit sample, the first photos and, for the rare class, which hot dogs there are."""
    pile = sorted(photo_set("hotdog").glob(f"{'train'}/*/*.jpg"))
    unseen = sorted(photo_set("hotdog").glob(f"{'test'}/*/*.jpg"))
    vectors = pixlogit.embed(unseen)
    truth = np.array([CLASSES.index(path.parent.name) for path in unseen])

    def accuracy(learner):
        model = learner.model
        z = (vectors - model.scorer.encoder.mean) / model.scorer.encoder.scale @ model.scorer.heads[
            0
        ].coef + model.scorer.calibration.intercept
        return np.mean((z[:, 0] > 0) == truth)

    reached = []
    covered = []
    finished = []
    found = []
    for seed in range(10):
        reached.append([])
        for session, y in sit(pile, seed, [20, 40, 80]):
            reached[-1].append(accuracy(session.learner))
            _, low, high = views.state(session)["score"]["accuracy"]
            covered.append(low <= reached[-1][-1] <= high)
            if len(reached[-1]) == 3:
                reached[-1].append(accuracy(with_all_labels(session.sample, y)))
                finished.append(
                    pixlogit.evaluate(pixlogit.train(session.store.path).model, photo_set("hotdog") / "test").test
                )
        others, dogs = ([path for path in pile + unseen if path.parent.name == name] for name in CLASSES)
        for session, y in sit([*others, *np.random.default_rng(seed).choice(dogs, 26, replace=False)], seed, [60]):
            found.append(np.mean(session.sample.annotations.y[y == 1] == 1))
            _, low, high = views.state(session)["score"]["accuracy"]
            covered.append(low <= np.mean((session.learner.guesses == y)[~session.sample.annotations.answered]) <= high)
    print("On the test folder after 20, 40, 80 and all labels:", *(f"{x:.1%}" for x in np.mean(reached, axis=0)))
    print(
        "Finish after 80:", *(f"{name} {np.mean([t[name] for t in finished]):.3f}" for name in ("accuracy", "log_loss"))
    )
    print(f"With 5% hot dogs, found in 60: {np.mean(found):.0%} ({min(found):.0%} to {max(found):.0%})")
    print(f"The interval covered the accuracy {sum(covered)} times in {len(covered)}")


def speed(count=20_000):
    """Pieces of the hot dog photos, all different, read from an empty cache."""
    originals = sorted(photo_set("hotdog").glob("*/*/*.jpg"))
    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        Path("pile").mkdir()
        for number in range(count):
            image = Image.open(originals[number % len(originals)])
            box = np.tile(image.size, 2) * (rng.uniform(0, 0.3, 4) + np.array([0, 0, 0.7, 0.7]))
            image.crop(tuple(box)).save(f"pile/{originals[number % len(originals)].parent.name}-{number}.jpg")
        start = time.perf_counter()
        with Served("label", "pile", "--classes", ",".join(CLASSES), "--no-browser", PIXLOGIT_CACHE="cache") as server:
            server.call("/")
            for photo in json.loads(server.call("/state?view=next&count=3"))["photos"]:
                server.call(f"/photo/{photo['id']}?size=large")
            print(f"The first photos: {time.perf_counter() - start:.1f} s")
            while not (state := json.loads(server.call("/state?view=next")))["ready"]:
                time.sleep(2)
            print(f"{count:,} photos read: {time.perf_counter() - start:.0f} s")
            seconds = []
            for _ in range(300):
                photo = state["photos"][0]
                start = time.perf_counter()
                answer = {"label": photo["name"].partition("-")[0], "photos": [photo["id"]]}
                body = json.dumps(answer | {"audit": [photo["id"]] * photo["audit"]})
                state = json.loads(server.call("/answer?view=next&count=3", body))
                server.call(f"/photo/{state['photos'][0]['id']}?size=large")
                seconds.append(time.perf_counter() - start)
            for view in ("oddest", "doubted", "likeliest&of=hot_dog", "like&of=1"):
                server.call(f"/state?count=24&view={view}")
            median, late = 1000 * np.quantile(seconds, [0.5, 0.95])
            print(f"From an answer to the next photo: {median:.0f} ms, {late:.0f} at the 95th percentile")
            print(f"Peak memory {server.megabytes('VmHWM'):.0f} MB")


if __name__ == "__main__":
    print(processor())
    os.environ["PIXLOGIT_TEST_DATA"] = str(photo_set("").resolve().parent)
    for job in sys.argv[1:] or ["learning", "speed"]:
        {"learning": learning, "speed": speed}[job]()
