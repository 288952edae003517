"""NAME.items.csv: a row for every input."""

import numpy as np

from pixlogit.evaluation.outcome import Outcome
from pixlogit.support.forks import before_using
from pixlogit.support.spreadsheet import FORMULA, HARMLESS, as_text

_COLUMNS = ["item", "label", "split", "group", "probability", "note"]


def items_csv(outcome: Outcome) -> str:
    import polars as pl  # ten times as fast as the csv module on a million rows

    before_using("Polars")
    data, assessment = outcome.data, outcome.assessment
    n = len(data.y)
    probability, predicted, split = np.full(n, np.nan), np.zeros(n, int), np.zeros(n, int)
    for scored in (assessment.out_of_fold, assessment.scored):
        probability[scored.rows], predicted[scored.rows] = outcome.model.headline(scored.proba), scored.predicted + 1
    split[outcome.plan.train], split[outcome.plan.test] = 1, 2
    notes = {int(row): note for one in outcome.findings[::-1] for row, note in zip(one.rows, one.notes, strict=False)}
    unscored = outcome.plan.train[np.isnan(probability[outcome.plan.train])]
    notes = dict.fromkeys(unscored.tolist(), "too early to have a model before it") | notes | data.skipped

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
    )
    if not outcome.model.is_binary:
        table = table.with_columns(predicted=pl.Series([None, *map(as_text, data.classes)]).gather(predicted))
    own = ["item"]
    if data.dataset.noun == "row":
        rows = data.dataset.items
        if rows.lines is not None:
            table = table.with_columns(line=rows.lines)
        if rows.identifier:
            table, own = table.with_columns(id=rows.column(rows.identifier).text), [*own, "id"]
        if rows.is_spelled_out:  # a table of counts, whose cases were split one by one
            parts = table.with_columns(cases=data.dataset.weights).group_by("item", "split", maintain_order=True)
            table = parts.agg(pl.exclude("cases", "probability").first(), pl.mean("probability"), pl.sum("cases"))
            table = table.select(*_COLUMNS, pl.exclude(_COLUMNS))
    text = pl.col(own)
    runs = text.str.contains(FORMULA) & ~text.str.contains(HARMLESS)
    return table.with_columns(pl.when(runs).then("'" + text).otherwise(text).name.keep()).write_csv(float_precision=6)
