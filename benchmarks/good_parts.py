"""Models of good parts alone, and what happens as defects come in.

    PIXLOGIT_TEST_DATA=... python good_parts.py [ranking false_alarms hidden new_kinds growing]

Where a figure needs many fits, they skip the stress tests, the report and the second reading of doubtful photos.
"""

import sys
from dataclasses import replace
from unittest import mock

import numpy as np
from common import photo_set, processor
from sklearn.metrics import roc_auc_score

import pixlogit
from pixlogit.core.fitting.problem import Problem
from pixlogit.core.options import TrainOptions
from pixlogit.core.splitting.good_parts import split_for_good_parts
from pixlogit.photos.features.items import read_photos
from pixlogit.photos.kind import Photos
from pixlogit.photos.read.labelled import label_photos
from pixlogit.photos.read.source import photos_in
from pixlogit.support.parallel import Runtime
from pixlogit.workflows.good_parts import fit_alone
from pixlogit.workflows.one_target import choose_task, good_items, split_data


def photos_of(name):
    """The good photos, the defects, and for each good photo the part that it shows."""
    if name == "ksdd":
        good = np.array(sorted(photo_set(name).glob("sound/*")))
        return good, np.array(sorted(photo_set(name).glob("cracked/*"))), np.array([path.name[:5] for path in good])
    good = np.array([*sorted(photo_set(name).glob("train/good/*")), *sorted(photo_set(name).glob("test/good/*"))])
    defects = [path for path in sorted(photo_set(name).glob("test/*/*")) if path.parent.name != "good"]
    return good, np.array(defects), np.arange(len(good))


def fit(good, defects=(), parts=None, **keywords):
    """The model that `train` would save."""
    options = TrainOptions.of(keywords)
    labels = ["good"] * len(good) + ["defective"] * len(defects)
    dataset = Photos().with_good_class(label_photos(list(photos_in([*good, *defects])), labels, parts), options)
    with mock.patch("pixlogit.photos.finish.with_fast_path", lambda scorer, *_: scorer):
        if not len(defects):
            loaded = Photos().load(replace(dataset, class_map=[0]), options, Runtime())
            split = split_for_good_parts(loaded.relations(np.arange(len(good))), loaded.dataset.y, None)
            return fit_alone(loaded.items, loaded.dataset, split, options)[0]
        dataset, task, _ = choose_task(dataset, options)
        loaded = Photos().load(dataset, options, Runtime())
        data, relations, split = split_data(loaded, task, options)
        problem = Problem(data.y, task, split, options.threshold, good_items(data, relations, split))
        return Photos().fit(loaded.items, problem, options).fitted.model


def read(model, paths):
    """In int8, from the cache that training fills."""
    extraction = model.scorer.extraction(Runtime())
    extraction = replace(extraction, inference=replace(extraction.inference, int8=True), stores_tokens=True)
    return read_photos(list(photos_in(list(paths))), extraction, Runtime()), np.arange(len(paths))


def stopped(model, paths):
    return model.stops(*read(model, paths), "good")


def area(model, good, defects):
    scores = model.scorer.decision_function(*read(model, [*good, *defects])).more["anomaly_score"]
    return roc_auc_score(np.arange(len(scores)) >= len(good), scores)


def listed(values):
    return f"{np.mean(values):.3f} ({' '.join(f'{value:.3f}' for value in values)})"


def ranking():
    for name in ("bottle", "screw"):
        run = pixlogit.train(photo_set(name))
        print(f"{name}: AUC {run.test['auc']:.3f}, finds {run.test['recall']:.1%} at 1% false alarms")
    (advice,) = (finding.advice for finding in run.findings if finding.kind == "resolution")
    size = int(advice.partition("--size ")[2].partition(",")[0])
    print(f"screw at the advised --size {size}: AUC {pixlogit.train(photo_set('screw'), size=size).test['auc']:.3f}")

    good, defects, parts = photos_of("ksdd")
    third = np.array([int(part[3:]) % 3 for part in parts])
    areas = []
    for fold in range(3):
        of_other_parts = [path for path in defects if int(path.name[3:5]) % 3 == fold]
        model = fit(good[third != fold], parts=parts[third != fold])
        areas.append(area(model, good[third == fold], of_other_parts))
    print(f"ksdd, in three folds by part: AUC {listed(areas)}")

    good, defects, _ = photos_of("bottle")
    draws = (np.random.default_rng(seed).choice(good[:209], 8, replace=False) for seed in range(5))
    print(f"bottle from 8 photos: AUC {listed([area(fit(some), good[209:], defects) for some in draws])}")


def false_alarms():
    """Two thirds of the parts train, or 8 photos. A model for 1% also gives the threshold for 5%."""
    for name, size, splits in (("bottle", 0, 8), ("screw", 0, 8), ("ksdd", 0, 8), ("bottle", 8, 20), ("ksdd", 8, 20)):
        good, _, parts = photos_of(name)
        rates = {0.01: [], 0.05: []}
        for seed in range(splits):
            rng = np.random.default_rng(seed)
            trains = np.isin(parts, rng.permutation(np.unique(parts))[: 2 * len(set(parts)) // 3])
            rows = rng.permutation(np.flatnonzero(trains))[: size or None]
            model = fit(good[rows], parts=parts[rows])
            head = model.scorer.anomaly
            _, unfamiliar, columns = model.scorer.decision_function(*read(model, good[~trains]))
            for asked, found in rates.items():
                is_stopped = unfamiliar | (columns["anomaly_score"] >= head.negatives.threshold(asked))
                found.append((head.negatives.promised(asked), is_stopped.mean()))
        for asked, found in rates.items():
            stated, measured = np.array(found).T
            error = measured.std(ddof=1) / np.sqrt(splits)
            what = f"{name}{f' from {size}' if size else ''}, asked {asked:.0%}"
            print(f"{what}: stated {stated.mean():.1%}, measured {measured.mean():.1%} ± {error:.1%}", flush=True)


def hidden():
    good, defects, _ = photos_of("bottle")
    clean = stopped(fit(good[:209]), defects)
    for seed in range(5):
        chosen = np.random.default_rng(seed).choice(len(defects), 3, replace=False)
        run = pixlogit.train([*good[:209], *defects[chosen]], ["good"] * 212)
        named = [row for finding in run.findings if finding.kind == "hidden_defects" for row in finding.rows]
        before = np.delete(clean, chosen).mean()
        after = stopped(run.model, np.delete(defects, chosen)).mean()
        print(f"Named {sum(row >= 209 for row in named)} of 3 and {sum(row < 209 for row in named)} good;", end=" ")
        print(f"finds {after:.3f} of the other defects, against {before:.3f}", flush=True)


def new_kinds():
    good, defects, _ = photos_of("bottle")
    known = [path for path in defects if path.parent.name == "broken_large"]
    others = [path for path in defects if path not in known]
    model = pixlogit.train([*good[:209], *known], ["good"] * 209 + ["broken_large"] * len(known)).model
    passed = [sum(one.action == "good" for one in model.predict(list(some))) for some in (others, good[209:])]
    print(f"Trained with broken_large: passes {passed[0]} of {len(others)} other defects, and {passed[1]} of 20 good")


def growing(names=("bottle", "screw", "ksdd"), counts=(0, 5, 10, 20), draws=5):
    """At --max-false-alarms 0.05. Each draw has its own known defects, and the same test photos for every count."""
    for name in names:
        good, defects, parts = photos_of(name)
        is_new = np.isin(parts, np.unique(parts)[::4])
        alone = fit(good[~is_new], max_false_alarms=0.05)
        results = np.zeros((len(counts), draws, 2))
        for draw in range(draws):
            known, others = np.split(np.random.default_rng(draw).permutation(defects), [max(counts)])
            for place, count in enumerate(counts):
                model = fit(good[~is_new], known[:count], max_false_alarms=0.05) if count else alone
                results[place, draw] = stopped(model, others).mean(), stopped(model, good[is_new]).mean()
        for count, (found, alarms) in zip(counts, results.transpose(0, 2, 1), strict=True):
            print(f"{name} with {count}: stops {listed(found)} of the defects, and {alarms.mean():.1%} of good photos")


if __name__ == "__main__":
    print(processor())
    for part in sys.argv[1:] or ["ranking", "false_alarms", "hidden", "new_kinds", "growing"]:
        globals()[part]()
