"""What can be wrong with a model of good parts."""

from collections.abc import Iterator, Sequence
from typing import cast

import numpy as np

from pixlogit.core.checks.evidence import Evidence
from pixlogit.core.checks.results import fragile_tests
from pixlogit.core.conformal import rate_text
from pixlogit.core.evaluation.findings import Finding
from pixlogit.photos.backbone.tiles import MAX_TILES
from pixlogit.photos.features.items import LoadedPhotos
from pixlogit.photos.features.perturbations import HARMLESS
from pixlogit.photos.good_parts.good_class import DEFAULT_FALSE_ALARMS
from pixlogit.photos.heads.anomaly import AnomalyHead
from pixlogit.photos.resolution import median_area
from pixlogit.support.arrays import Indices
from pixlogit.support.errors import counted, some_of

_LARGER_SIZE = 448
_ENOUGH_FOUND = 0.9


def _head(evidence: Evidence) -> AnomalyHead:
    return cast(AnomalyHead, evidence.model.scorer.anomaly)


def about_outliers(rows: Indices, names: Sequence[str], good: str) -> Iterator[Finding]:
    if len(rows):
        yield Finding(
            "hidden_defects",
            "warning",
            f"Left out of what counts as '{good}', as far apart from all the others: {counted(len(rows), 'photo')} "
            f"({some_of((names[row] for row in rows), 20)}).",
            "Look at them. Move a defect to a folder of its own. If they are good, add more like them: until then such "
            "parts will be stopped, and the stated rate holds for parts like the rest.",
            tuple(rows.tolist()),
            ("stands far apart from the good parts, and may be a defect",) * len(rows),
        )


def about_the_rate(evidence: Evidence) -> Iterator[Finding]:
    head = _head(evidence)
    asked = evidence.assessment.options.max_false_alarms
    wanted = asked or DEFAULT_FALSE_ALARMS
    if evidence.assessment.is_training and (lacking := head.negatives.groups_lacking(wanted)):
        yield Finding(
            "threshold",
            "warning" if asked else "note",
            f"The lowest rate of false alarms that {head.negatives.groups:,} unrelated good photos can promise is "
            f"{rate_text(head.rate)}.",
            f"For {rate_text(wanted)}, add {lacking:,} more.",
        )
    measured = evidence.assessment.metrics.estimates["false_alarms"]
    if measured and measured.low > head.rate:
        yield Finding(
            "threshold",
            "serious",
            f"It stops {measured.value:.0%} of the scored good photos ({measured.low:.0%} to {measured.high:.0%}), "
            f"where at most {rate_text(head.rate)} was promised.",
            "These differ from the good parts that it learned from. Train again with such photos included.",
        )


def about_the_misses(evidence: Evidence) -> Iterator[Finding]:
    assessment = evidence.assessment
    area = assessment.metrics.estimates["auc"]
    if area and np.sum(assessment.scored.y) >= 10 and not assessment.beats_chance:
        yield Finding(
            "no_gain",
            "serious",
            f"The defects look no odder to it than good parts do: its AUC is {area.value:.2f} ({area.low:.2f} to "
            f"{area.high:.2f}), and guessing gets 0.50.",
            "Put five defects or more beside the training photos, so that it can learn what they look like.",
        )


def about_small_changes(evidence: Evidence) -> Iterator[Finding]:
    if not (shaky := fragile_tests(evidence.assessment)):
        return
    shares = ", ".join(f"{1 - test.accuracy.value:.0%} in the test of {test.name}" for test in shaky)
    advice = "Keep these steady in use, or train again with good photos that have them"
    if not evidence.assessment.augmented and any(test.name in HARMLESS for test in shaky):
        advice += " (--augment makes some, for lighting and noise)"
    yield Finding("fragile", "warning", f"Small changes make it stop many good parts: {shares}.", f"{advice}.")


def about_the_detail(evidence: Evidence) -> Iterator[Finding]:
    """It is not tried, as there may be no defect to try it on."""
    loaded = cast(LoadedPhotos, evidence.loaded)
    extractor = loaded.extraction.config.extractor
    found = evidence.assessment.metrics.estimates["recall"]
    times = median_area(loaded, evidence.rows) / extractor.detail**2
    if not evidence.assessment.is_training or times < 2 or (found and found.value >= _ENOUGH_FOUND):
        return
    may_grow = extractor.size < _LARGER_SIZE and extractor.tiles == 1 and times < 16
    option = f"--size {_LARGER_SIZE}" if may_grow else f"--tiles {min(4 * extractor.tiles, MAX_TILES)}"
    yield Finding(
        "resolution",
        "warning" if found else "note",
        f"The photos have {times:.0f} times as many pixels as the model sees, so it may miss small defects.",
        f"Train again with {option}, which takes longer, or keep only the part with --crop.",
    )
