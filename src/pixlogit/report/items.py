"""NAME.items.csv: a row for every input."""

from typing import Any

import numpy as np

from pixlogit.core.evaluation.inspection import InspectionResult
from pixlogit.core.evaluation.result import RunResult
from pixlogit.support.forks import before_using
from pixlogit.support.spreadsheet import as_text


def items_csv(result: RunResult) -> str:
    return items_table(result).write_csv(float_precision=6)


def items_table(result: RunResult) -> Any:
    """A Polars frame."""
    import polars as pl  # ten times as fast as the csv module on a million rows

    from pixlogit.tables.write import as_harmless

    before_using("Polars")
    data = result.data
    assessment = result.assessment
    n = len(data.y)
    probability = np.full(n, np.nan)
    predicted = np.zeros(n, int)
    split = np.zeros(n, int)
    for scored in (assessment.out_of_fold, assessment.scored):
        probability[scored.rows] = result.model.task.reported(scored.proba)
        predicted[scored.rows] = scored.predicted + 1
    split[result.split.train] = 1
    split[result.split.test] = 2
    notes = {int(row): note for one in result.findings[::-1] for row, note in zip(one.rows, one.notes, strict=False)}
    unscored = result.split.train[~result.split.validated & (predicted[result.split.train] == 0)]
    notes = dict.fromkeys(unscored.tolist(), "too early to have a model before it") | notes | data.skipped

    labels = pl.Series([None, *map(as_text, data.dataset.classes)], dtype=pl.String).gather(data.dataset.labels + 1)
    for name, rows in data.dataset.set_aside.items():
        labels.scatter(rows, as_text(name))
    table = pl.DataFrame(
        {
            "item": list(data.dataset.names),
            "label": labels,
            "split": pl.Series(["skipped", "train", "test"]).gather(split),
            "group": pl.Series(result.split.groups + 1).replace(0, None),
            "probability": pl.Series(probability, nan_to_null=True),
            "note": pl.repeat(None, n, dtype=pl.String, eager=True).scatter(
                list(notes), [*map(as_text, notes.values())]
            ),
        }
    )
    if result.model.positive is None:
        table = table.with_columns(predicted=pl.Series([None, *map(as_text, data.classes)]).gather(predicted))
    if isinstance(result, InspectionResult):
        scores = {"anomaly_score": result.anomaly_scores, "p_value": result.p_values}
        table = table.with_columns(pl.Series(name, values, nan_to_null=True) for name, values in scores.items())
    table = data.dataset.annotate(table)
    texts = (as_harmless(table[name]) for name in ("item", "id") if name in table)
    return table.with_columns(texts)
