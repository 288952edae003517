"""NAME.items.csv: a row for every input."""

import numpy as np

from pixlogit.evaluation.outcome import Outcome
from pixlogit.support.forks import before_using
from pixlogit.support.spreadsheet import FORMULA, HARMLESS, as_text

_NOTES = {"conflict": "has a copy with the opposite label", "wrong_labels": "may have the wrong label"}


def items_csv(outcome: Outcome) -> str:
    import polars as pl  # ten times as fast as the csv module on a million rows

    before_using("Polars")
    data, assessment = outcome.data, outcome.assessment
    n = len(data.y)
    probability, predicted, split = np.full(n, np.nan), np.zeros(n, int), np.zeros(n, int)
    for scored in (assessment.out_of_fold, assessment.scored):
        probability[scored.rows], predicted[scored.rows] = outcome.model.headline(scored.proba), scored.predicted + 1
    split[outcome.plan.train], split[outcome.plan.test] = 1, 2
    notes = {int(row): _NOTES[f.kind] for f in outcome.findings[::-1] if f.kind in _NOTES for row in f.rows}
    if not outcome.model.is_binary:
        notes = {row: note.replace("the opposite", "another") for row, note in notes.items()}
    notes |= data.skipped

    item = pl.col("item")
    runs = item.str.contains(FORMULA) & ~item.str.contains(HARMLESS)
    table = pl.DataFrame(
        {
            "item": list(data.dataset.names),
            "label": pl.Series([None, *map(as_text, data.dataset.classes)]).gather(data.dataset.labels + 1),
            "split": pl.Series(["skipped", "train", "test"]).gather(split),
            "group": pl.Series(outcome.plan.groups + 1).replace(0, None),
            "probability": pl.Series(probability, nan_to_null=True),
            "note": pl.repeat(None, n, dtype=pl.String, eager=True).scatter(
                list(notes), [*map(as_text, notes.values())]
            ),
        }
    ).with_columns(pl.when(runs).then("'" + item).otherwise(item).alias("item"))
    if not outcome.model.is_binary:
        table = table.with_columns(predicted=pl.Series([None, *map(as_text, data.classes)]).gather(predicted))
    return table.write_csv(float_precision=6)
