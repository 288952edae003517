"""`predict` and `explain` from the command line: what the inputs are depends on the model."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from pixlogit.data.tables.options import TableOptions
from pixlogit.model.model import Model, check_threshold
from pixlogit.support.errors import PixlogitError
from pixlogit.workflows.predict_photos import Output, predict_photos, write_predictions

_TABLES = (".csv", ".tsv", ".xlsx", ".parquet")


def predict(
    model: Model,
    inputs: Sequence[str],
    output: Output,
    options: TableOptions,
    *,
    threshold: float | None,
    sort_into: Path | None,
    precision: str,
    cluster: str | None,
    photo_column: str | None,
) -> None:
    check_threshold(threshold)
    if output.suffix in (".xls", ".ods", ".parquet"):
        raise PixlogitError(
            f"Cannot write {output.path}: predictions are written as .csv or .json, or for a table .xlsx."
        )
    if model.features.noun == "row":
        from pixlogit.workflows.predict_table import predict_table  # loads Polars

        if sort_into or cluster or photo_column:
            raise PixlogitError("--sort-into, --cluster and --photo-column are for photos. This model is for tables.")
        predict_table(model, [Path(name) for name in inputs], output, threshold, options)
        return

    answer = partial(
        predict_photos, model, sort_into=sort_into, threshold=threshold, precision=precision, cluster=cluster
    )
    if photo_column or (len(inputs) == 1 and Path(inputs[0]).suffix.lower() in _TABLES):
        from pixlogit.workflows.predict_table import predict_listed

        column = photo_column or model.record.settings.get("photo_column")
        if len(inputs) > 1 or not column:
            raise PixlogitError("This model is for photos. For one table that lists them, add --photo-column.")
        predict_listed(answer, Path(inputs[0]), column, output, options)
    elif output.suffix == ".xlsx":
        raise PixlogitError(f"Cannot write {output.path}: predictions for photos are written as .csv or .json.")
    else:
        write_predictions(answer(inputs), output)


def item_to_explain(model: Model, item: str, row: int | None, options: TableOptions) -> Any:
    if model.features.noun == "photo":
        if row is not None:
            raise PixlogitError("--row is for tables. This model is for photos: name one.")
        return item
    from pixlogit.features.columns.features import ColumnFeatures

    assert isinstance(model.features, ColumnFeatures)
    table = model.features.read(Path(item), options)
    if row is None and len(table) != 1:
        raise PixlogitError(f"{item} has {len(table):,} rows. Say which to explain with --row, counting from 1.")
    model.features.parse(table)  # a table that `predict` refuses is refused here too
    return table.row(1 if row is None else row)
