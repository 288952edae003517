"""From rows to log-odds: an encoder, and one linear head."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np
from scipy import sparse

from pixlogit.core.drift import DriftStatistic
from pixlogit.core.model_file import Document, checked_array
from pixlogit.core.scorer import Calibration, Description, Explanation, Scorer, Scores
from pixlogit.core.task import Task
from pixlogit.support.arrays import Arrays, Floats, Indices, product
from pixlogit.tables.encode.amount import Amount
from pixlogit.tables.encode.calendar import Calendar
from pixlogit.tables.encode.encoder import ColumnEncoder, TableEncoder, TermEncoder
from pixlogit.tables.encode.graph import add_encoder
from pixlogit.tables.encode.interaction import Interaction
from pixlogit.tables.encode.items import LoadedRows
from pixlogit.tables.encode.text import Text
from pixlogit.tables.read.column import Parsed
from pixlogit.tables.read.levels import Levels

if TYPE_CHECKING:
    from pixlogit.core.onnx_graph import Graph

_MAX_WORDS_SHOWN = 10  # of each text


@dataclass(frozen=True, eq=False)
class TableScorer(Scorer[LoadedRows]):
    encoder: TableEncoder
    coef: Floats  # (features, outputs)

    noun = "row"

    @property
    def name(self) -> str:
        return self.encoder.name

    @property
    def calibrated_coef(self) -> Floats:
        return self.calibration.slopes[0] * self.coef

    def weighted_terms(self) -> Iterator[tuple[TermEncoder, Floats]]:
        return self.encoder.by_term(self.calibrated_coef)

    def decision_function(self, loaded: LoadedRows, rows: Indices) -> Scores:
        X, unfamiliar = self.encoder.transform(loaded, rows)
        return Scores(self.calibration.combine([product(X, self.coef)]), unfamiliar, {})

    def explain(self, loaded: LoadedRows, rows: Indices, contrast: Floats) -> Explanation:
        terms = self.encoder.terms
        X = self.encoder.sparse_features(loaded, rows)
        term_of_feature = np.repeat(np.arange(len(terms), dtype=np.int32), np.diff(self.encoder.edges))
        averages = np.array([term.average @ coef for term, coef in self.weighted_terms()])  # (terms, outputs)
        entries = np.diff(X.indptr)
        entry_values = np.zeros(len(X.data))
        for output in np.flatnonzero(contrast.any(axis=0)):
            coef = self.calibrated_coef[:, output].take(X.indices)
            entry_values += X.data * coef * contrast[:, output].repeat(entries)
        by_term = (entry_values, term_of_feature.take(X.indices), X.indptr)
        sums = sparse.csr_array(by_term, (len(rows), len(terms))).toarray()  # which adds up the entries of a term
        intercepts = contrast @ (self.calibration.intercept + averages.sum(axis=0))
        explanation = Explanation([term.name for term in terms], intercepts, sums - contrast @ averages.T)
        if len(rows) != 1:
            return explanation
        return replace(explanation, shown=self._shown(loaded, rows[0]), words=self._words(X.indices, entry_values))

    def _shown(self, loaded: LoadedRows, row: int) -> list[str]:
        """The row's value for each term."""
        cells = {term.name: _cell_text(term, loaded.parsed[term.name], row) for term in self.encoder.inputs}
        return [
            " and ".join(cells[axis.column] for axis in term.axes)
            if isinstance(term, Interaction)
            else cells[term.name]
            for term in self.encoder.terms
        ]

    def _words(self, features: Indices, values: Floats) -> dict[str, list[tuple[str, float]]]:
        """Of each text in one row, the words that weigh most."""
        largest_first = np.argsort(-np.abs(values), kind="stable")
        found = {}
        for term, start in zip(self.encoder.terms, self.encoder.edges, strict=False):
            if not isinstance(term, Text):
                continue
            entries = zip(features[largest_first] - start, values[largest_first].tolist(), strict=True)
            words = [
                (term.words[word], value) for word, value in entries if 0 <= word < term.width and term.is_word(word)
            ]
            if words:
                found[term.name] = words[:_MAX_WORDS_SHOWN]
        return found

    def drift_statistics(self, loaded: LoadedRows, rows: Indices) -> Iterator[DriftStatistic]:
        return self.encoder.drift_statistics(loaded, rows)

    def describe(self, task: Task) -> Description:
        return Description(self.encoder.describe())

    def state(self) -> tuple[Document, Arrays]:
        heads = [{"kind": "linear", "slope": self.calibration.slopes[0]}]
        return {"features": self.encoder.state(), "heads": heads}, {"heads.0.coef": self.coef}

    @classmethod
    def restore(cls, document: Document, arrays: Arrays, calibration: Calibration) -> Self:
        if [head["kind"] for head in document["heads"]] != ["linear"]:
            raise ValueError("its heads are not those of a table")
        encoder = TableEncoder.restore(document["features"])
        coef = checked_array(arrays, "heads.0.coef", np.float64, encoder.width, len(calibration.intercept))
        return cls(calibration, encoder, coef)

    def add_to_graph(self, graph: Graph) -> tuple[str, str]:
        row = add_encoder(graph, self.encoder)
        coef = graph.op("Gather", self.coef.astype(np.float32), row.places)
        terms = graph.op("Mul", coef, graph.op("Unsqueeze", row.values, [2]))
        return self.calibration.add_to_graph(graph, [graph.op("ReduceSum", terms, [1], keepdims=0)]), row.unfamiliar


def _cell_text(term: ColumnEncoder | Text, cells: Parsed, row: int) -> str:
    if isinstance(cells, Levels):
        name = cells.names[cells.codes[row]] if cells.codes[row] >= 0 else "blank"
        return f"{name[:40]}..." if isinstance(term, Text) and len(name) > 43 else name
    assert isinstance(term, Amount | Calendar)
    return term.shown(float(cells[row]))
