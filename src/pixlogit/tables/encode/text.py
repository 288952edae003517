"""A column of free text: a feature for each word and pair of neighbouring words, weighted as in TF-IDF.

x = (1 + log count) * (1 + log((1 + rows) / (1 + rows with the word))), and each row is scaled to length 1

Short texts have too few words to go by, so they also get each run of 3 and 4 letters, scaled apart from the words.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from pixlogit.core.drift import DriftStatistic
from pixlogit.support.arrays import Floats, Indices, Matrix
from pixlogit.tables.encode.category import share_statistic
from pixlogit.tables.read.levels import Levels
from pixlogit.tables.read.prose import words_of

_MIN_TEXTS = 5  # texts, and groups: a word that fewer have might tell whose text it is
_MAX_WORDS = 50_000
_WORDS_SHOWN = 200
_SHORT = 120  # letters
_START = "⟨"
_END = "⟩"
_PIECE = "…"  # the last is in no word, as it becomes three points


def _counted(cells: Levels, with_pieces: bool) -> pl.DataFrame:
    """How often each word, pair and piece stands in each of the texts that occur. Signs count as words."""
    codes = np.unique(cells.codes[cells.codes >= 0])
    word = pl.col("word")
    words = words_of(_START + pl.Series(cells.names, dtype=pl.String).gather(codes) + _END, with_signs=True)
    single = pl.DataFrame({"text": codes, "word": words}).explode("word")
    pairs = single.select("text", word=word + " " + word.shift(-1)).filter(pl.col("text") == pl.col("text").shift(-1))
    found = [single.filter(~word.is_in([_START, _END])), pairs]
    padded = single.filter(word.str.len_chars().is_between(2, 30)).with_columns(word=" " + word + " ")
    for length in (3, 4) if with_pieces else ():
        starts = padded.with_columns(start=pl.int_ranges(word.str.len_chars() - length + 1)).explode("start")
        found.append(starts.select("text", word=_PIECE + word.str.slice("start", length)))
    return pl.concat(found).group_by("text", "word").len("count")


@dataclass(frozen=True)
class Text:
    name: str
    blank_share: float
    words: list[str]
    weights: list[float]  # inverse document frequencies
    means: list[float]  # of the features over the training rows
    kind: str = "text"

    @classmethod
    def fit(cls, name: str, cells: Levels, groups: Indices) -> Text:
        """Of the training rows alone."""
        lengths = pl.Series([*cells.names, None], dtype=pl.String).str.len_chars().gather(cells.codes)
        is_short = (lengths <= _SHORT).sum() > 0.9 * lengths.count()
        counts = _counted(cells, is_short)
        rows = pl.DataFrame({"text": cells.codes, "group": groups})
        common = counts.filter(pl.len().over("word") >= _MIN_TEXTS)
        some_groups = rows.unique().sort("group").group_by("text").head(_MIN_TEXTS)
        spread = common.join(some_groups, "text").group_by("word").agg(pl.n_unique("group"))
        totals = common.join(rows.group_by("text").len("rows"), "text").group_by("word").agg(pl.sum("rows"))
        kept = totals.join(spread.filter(pl.col("group") >= _MIN_TEXTS), "word")
        kept = kept.sort("rows", "word", descending=[True, False]).head(_MAX_WORDS).sort("word")
        weights = 1 + np.log((1 + len(groups)) / (1 + kept["rows"].to_numpy()))
        text = cls(name, float(np.mean(cells.codes < 0)), kept["word"].to_list(), weights.tolist(), [])
        means = text._matrix(counts, cells).mean(axis=0, dtype=np.float64)
        return cls(name, text.blank_share, text.words, text.weights, means.tolist())

    @classmethod
    def restore(cls, data: dict[str, Any]) -> Text:
        text = cls(**data)
        sound = (
            all(type(word) is str for word in [text.name, *text.words])
            and all(type(x) is float and 0 <= x < 100 for x in [text.blank_share, *text.weights, *text.means])
            and len({word.encode() for word in text.words}) == len(text.words) == len(text.weights) == len(text.means)
        )
        if not sound:
            raise ValueError(f"the words of the column {text.name!r} do not agree")
        return text

    def state(self) -> dict[str, Any]:
        return asdict(self)

    def is_word(self, place: int) -> bool:
        """Or a pair of them: something to show a reader."""
        return (
            all(any(map(str.isalnum, part)) for part in self.words[place].split(" "))
            and _PIECE not in self.words[place]
        )

    def emptied(self) -> Text:
        return Text(self.name, self.blank_share, [], [], [])

    @property
    def width(self) -> int:
        return len(self.words)

    @cached_property
    def average(self) -> Floats:
        return np.array(self.means)

    @cached_property
    def _vocabulary(self) -> pl.DataFrame:
        return pl.DataFrame(
            {"word": self.words, "weight": self.weights}, {"word": pl.String, "weight": pl.Float64}
        ).with_row_index()

    def matrix(self, cells: Levels) -> Matrix:
        if not self.words:
            return sparse.csr_array((len(cells.codes), 0), dtype=np.float32)
        return self._matrix(_counted(cells, self._vocabulary["word"].str.starts_with(_PIECE).any()), cells)

    def _matrix(self, counts: pl.DataFrame, cells: Levels) -> Matrix:
        x = (1 + pl.col("count").log()) * pl.col("weight")
        known = counts.join(self._vocabulary, "word").sort("text", "index")
        known = known.select(
            "text",
            "index",
            x=(x / (x**2).sum().over("text", pl.col("word").str.starts_with(_PIECE)).sqrt()).cast(pl.Float32),
        )
        places = known["text"].to_numpy() + 1, known["index"].to_numpy().astype(np.int32)
        by_text = sparse.csr_array((known["x"].to_numpy(), places), shape=(len(cells.names) + 1, self.width))
        return by_text[cells.codes + 1]

    def centres(self, coef: Floats) -> list[tuple[slice, Floats]]:
        return []

    def drift_statistics(self, cells: Levels) -> Iterator[DriftStatistic]:
        if self.words:
            yield share_statistic(self.name, "blank, or in unknown words", np.diff(self.matrix(cells).indptr) == 0)

    def changes(self, coef: Floats) -> tuple[float, dict[str, Floats]]:
        """What each of the chief words adds to a text that has it, on average."""
        shares = np.exp(1 - np.array(self.weights))
        moves = coef * (self.average / shares)[:, None]
        variance = shares * (moves**2).sum(axis=1)
        chief = [index for index in np.argsort(-variance, kind="stable") if self.is_word(index)][:_WORDS_SHOWN]
        return float(np.sqrt(variance.sum())), {f"“{self.words[index]}”": moves[index] for index in chief}
