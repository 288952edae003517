"""The commands that use a saved model: `predict`, `explain`, `info` and `export`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from pixlogit.cli import options as o
from pixlogit.data.outputs import check_output
from pixlogit.support.files import write_bytes


def predict(
    model_file: o.ModelFile,
    inputs: Annotated[list[str], Argument(metavar="INPUT...", help="Photos, folders of photos, or tables.")],
    output: Annotated[Path | None, Option("--output", "-o", help="A file to write the rows to.")] = None,
    threshold: Annotated[float | None, Option(help="Say yes from this probability, not the model's own.")] = None,
    sort_into: Annotated[
        Path | None, Option(metavar="DIR", help="Copy the photos into a folder for each class, and review/.")
    ] = None,
    precision: o.Precision = "fast",
    cluster: o.Cluster = None,
    photo_column: o.PhotoColumn = None,
    sheet: o.Sheet = None,
    encoding: o.Encoding = None,
    delimiter: o.Delimiter = None,
    decimal: o.Decimal = None,
    date_order: o.DateOrder = None,
    force: o.Force = False,
    as_json: o.Json = False,
) -> None:
    """Give a probability and a decision for each photo or row, as CSV."""
    from pixlogit.data.tables.options import TableOptions
    from pixlogit.model.file import load
    from pixlogit.workflows.predict import predict
    from pixlogit.workflows.predict_photos import Output

    inputs = o.expanded(inputs)
    if output:
        check_output(output, force, inputs=[model_file, *inputs])
    predict(
        load(model_file),
        inputs,
        Output(output, force, as_json),
        TableOptions(sheet, encoding, delimiter, decimal, date_order),
        threshold=threshold,
        sort_into=sort_into,
        precision=precision,
        cluster=cluster,
        photo_column=photo_column,
    )


def explain(
    model_file: o.ModelFile,
    item: Annotated[str, Argument(metavar="ITEM", help="A photo, or a table.")],
    row: Annotated[int | None, Option(help="Tables: the row to explain, counting from 1 below the header.")] = None,
    output: Annotated[Path | None, Option("--output", "-o", help="A .png or .html file to write.")] = None,
    precision: o.Precision = "fast",
    sheet: o.Sheet = None,
    encoding: o.Encoding = None,
    delimiter: o.Delimiter = None,
    decimal: o.Decimal = None,
    date_order: o.DateOrder = None,
    force: o.Force = False,
    as_json: o.Json = False,
) -> None:
    """Trace one prediction, term by term."""
    from pixlogit.data.tables.options import TableOptions
    from pixlogit.model.file import load
    from pixlogit.report.trace import trace_file, trace_text
    from pixlogit.support.progress import log
    from pixlogit.workflows.predict import item_to_explain

    if output:
        check_output(output, force, inputs=[model_file, item], is_picture=True)
    model = load(model_file)
    subject = item_to_explain(model, item, row, TableOptions(sheet, encoding, delimiter, decimal, date_order))
    trace, features = model.explain(subject, precision=precision), "; ".join(model.features.describe())
    if output:
        write_bytes(output, trace_file(trace, features, output), force)
        log.info(f"Wrote {output}.")
    if as_json:
        o.show_json(trace.to_json())
    else:
        print(trace_text(trace, features))


def info(model_file: o.ModelFile, as_json: o.Json = False) -> None:
    """Show what a model file holds."""
    from pixlogit.model.file import describe, load
    from pixlogit.report.info import info_text

    model = load(model_file)
    if as_json:
        o.show_json(describe(model))
    else:
        print(info_text(model))


def export(
    model_file: o.ModelFile,
    check: Annotated[
        list[str] | None,
        Argument(metavar="[ITEM]...", help="Photos, folders or tables to check the export on."),
    ] = None,
    output: Annotated[Path | None, Option("--output", "-o", help="The ONNX file. [default: MODEL.onnx]")] = None,
    force: o.Force = False,
    as_json: o.Json = False,
) -> None:
    """Write one self-contained ONNX file, checked against the model."""
    from pixlogit.model.export import export
    from pixlogit.model.file import load

    output, check = output or Path(f"{model_file.stem}.onnx"), o.expanded(check or [])
    check_output(output, force, inputs=[model_file, *check])
    agreement = export(load(model_file), output, check, force)
    if as_json:
        o.show_json({"file": str(output), **vars(agreement)})
    else:
        print(
            f"Wrote {output}. On {agreement.items:,} items it is within {agreement.probability_gap:.2g} of the "
            f"model's probabilities, and {agreement.score_gap:.2g} of its log-odds."
        )
