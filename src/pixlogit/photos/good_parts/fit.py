"""Learns what good parts look like, and how odd a new one may look, from their photos alone."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from pixlogit.core.conformal import NegativeScores
from pixlogit.core.fitting.problem import GoodItems
from pixlogit.core.splitting.folds import rank_within_class
from pixlogit.core.splitting.split import MIN_GOOD_GROUPS
from pixlogit.logistic.threads import own_threads
from pixlogit.photos.fit import Augmentation
from pixlogit.photos.good_parts.coreset import farthest_points, fit_whitening
from pixlogit.photos.heads.anomaly import AnomalyHead, Sources, mean_of_the_largest
from pixlogit.photos.heads.base import PhotoBatch
from pixlogit.photos.heads.memory_bank import MemoryBank, nearest, squared_lengths
from pixlogit.photos.read.clip_groups import neighbours_in_time
from pixlogit.support.arrays import Arrays, Floats, Indices, Mask
from pixlogit.support.parallel import map_threads
from pixlogit.support.progress import track

_ENTRIES_FOR_A_PATCH = 12  # of one tile
_MAX_ENTRIES = 8000
_RANDOM_SHARE = 0.4  # of the entries. They keep common patches close, and come from many groups
_PILOT_ENTRIES = 1000
_SAMPLED_PATCHES = 12_000
_CANDIDATES_FOR_AN_ENTRY = 6
_PATCHES_TO_SEARCH = 400_000  # for candidates. Further photos serve only to set the threshold
_TOP_SHARE = 0.015  # of the patches of one tile, so that more tiles do not drown a small defect
_MAX_OUTLIERS = 20
_GAP = 0.6  # over the cube root of the number of photos: 30% of a score among 8, and 10% among 200


@dataclass(frozen=True)
class GoodPartsFit:
    head: AnomalyHead
    rows: Indices  # the good photos
    scores: Floats  # of each, without the bank's entries from its own group
    outliers: Indices  # the rows that were left out of the bank and of the threshold, the oddest first

    def scores_of_all(self, photos: PhotoBatch) -> Floats:
        """Of every item, as if it had not been seen. Those that are not among the `photos` have NaN."""
        scores = np.full(len(photos.loaded.names), np.nan)
        scores[self.rows] = self.scores
        others = photos.subset(np.flatnonzero(~np.isin(photos.rows, self.rows)))
        scores[others.rows] = self.head.scores(others)
        return scores


def fit_good_parts(
    photos: PhotoBatch, augmentation: Augmentation | None, good: GoodItems, outputs: int, rate: float
) -> GoodPartsFit:
    """From the good ones among the `photos`. Their perturbed copies may join the bank."""
    photos = replace(photos, rows=good.rows)
    augmented = augmentation.batches(photos.encoder, good.rows) if augmentation else []
    patches = photos.encoder.config.extractor.patches_in_a_tile
    top = max(round(_TOP_SHARE * patches), 1)
    size = int(np.clip(_ENTRIES_FOR_A_PATCH * patches, _PILOT_ENTRIES, _MAX_ENTRIES))
    groups = good.groups[photos.rows]
    with own_threads():
        bank, sources = _choose_bank(photos, augmented, good.groups, size)
        scores = _held_out_scores(photos, bank, sources, top)
        is_outlier = stand_apart(scores, groups)
        if is_outlier.any():
            kept = ~np.isin(sources.rows, photos.rows[is_outlier])
            bank = MemoryBank.of(bank.whitening, bank.entries[kept])
            sources = replace(sources, rows=sources.rows[kept], patches=sources.patches[kept])
            scores = _held_out_scores(photos, bank, sources, top)
    typical = max(float(np.median(scores[~is_outlier])), 1e-3)
    scores /= typical
    negatives = NegativeScores.of(scores[~is_outlier], groups[~is_outlier])
    head = AnomalyHead(bank, top, typical, negatives, negatives.promised(rate), good.label, outputs, sources)
    oddest_first = np.argsort(-scores)
    return GoodPartsFit(head, photos.rows, scores, photos.rows[oddest_first[is_outlier[oddest_first]]])


def _choose_bank(
    photos: PhotoBatch, augmented: Sequence[PhotoBatch], groups: Indices, size: int
) -> tuple[MemoryBank, Sources]:
    """The rare patches matter most, and a sample would miss them. So a small bank first finds them among all."""
    order = np.argsort(rank_within_class(groups[photos.rows]), kind="stable")  # the groups take turns
    patches = np.cumsum(photos.subset(order).patch_counts()) * (1 + len(augmented))
    searched = order[: max(np.searchsorted(patches, _PATCHES_TO_SEARCH), 8)]
    batches = [batch.subset(searched) for batch in (photos, *augmented)]
    sample = batches[0].sample_patches(_SAMPLED_PATCHES)
    whitening = fit_whitening(sample)
    pilot = whitening(sample["codes"])
    pilot = pilot[farthest_points(pilot, _PILOT_ENTRIES, np.arange(1))]
    lengths = squared_lengths(pilot)

    def rarity(tokens: Arrays) -> Floats:
        return nearest(whitening(tokens["codes"]), pilot, lengths)[0]

    by_photo = list(map_threads(rarity, _tokens_of(batches)))
    rarities = np.concatenate(by_photo)
    is_drawn = np.zeros(len(rarities), bool)
    is_drawn[np.random.default_rng(0).permutation(len(rarities))[: round(_RANDOM_SHARE * size)]] = True
    is_candidate = is_drawn | (rarities >= np.sort(rarities)[-_CANDIDATES_FOR_AN_ENTRY * size :][0])
    chosen = [np.flatnonzero(mask) for mask in np.split(is_candidate, np.cumsum([*map(len, by_photo)])[:-1])]
    codes = (tokens["codes"][patches] for tokens, patches in zip(_tokens_of(batches), chosen, strict=True))
    X = np.concatenate(list(map_threads(whitening, codes)))
    counts = [*map(len, chosen)]
    rows = np.repeat(np.tile(photos.rows[searched], len(batches)), counts)
    places = np.concatenate(chosen)
    entries = farthest_points(X, size, np.flatnonzero(is_drawn[is_candidate]))
    return MemoryBank.of(whitening, X[entries]), Sources(rows[entries], places[entries], groups)


def _tokens_of(batches: Sequence[PhotoBatch]) -> Iterator[Arrays]:
    return chain.from_iterable(batch.tokens() for batch in batches)


def _held_out_scores(photos: PhotoBatch, bank: MemoryBank, sources: Sources, top: int) -> Floats:
    near = neighbours_in_time([photos.loaded.photos[row] for row in photos.rows])

    def score(photo: tuple[int, Arrays]) -> float:
        place, tokens = photo
        related = sources.related_to(photos.rows[[place]])
        hidden = related | np.isin(sources.rows, photos.rows[near(place)])
        return mean_of_the_largest(bank.hiding(related if hidden.all() else hidden)(tokens)[:, 0], top)

    scores = map_threads(score, enumerate(photos.tokens()))
    return np.array(list(track(scores, "Comparing the good parts", len(photos.rows))))


def stand_apart(scores: Floats, groups: Indices) -> Mask:
    """The few highest scores, if a wide gap parts them from all the rest. Chance leaves wider ones among few."""
    order = np.argsort(-scores, kind="stable")
    logs = np.log(scores[order].clip(1e-9))
    min_gap = np.log1p(_GAP / len(scores) ** (1 / 3))
    is_apart = np.zeros(len(scores), bool)
    for count in range(min(len(scores) // 7, _MAX_OUTLIERS), 0, -1):
        gap = logs[count - 1] - logs[count]
        reach_of_the_rest = logs[count] - np.median(logs[count:])
        if gap > max(min_gap, reach_of_the_rest / 2) and len(np.unique(groups[order[count:]])) >= MIN_GOOD_GROUPS:
            is_apart[order[:count]] = True
            break
    return is_apart
