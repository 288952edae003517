"""The commands that use a saved model: `predict`, `explain`, `info` and `export`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from pixlogit.cli import options as o
from pixlogit.support.files import write_bytes
from pixlogit.workflows.outputs import check_output


@o.reads_tables
def predict(
    model_file: o.ModelFile,
    inputs: Annotated[
        list[str],
        Argument(
            metavar="INPUT...",
            help="Photos, videos, folders, camera:0, rtsp://... or a table; - reads paths from standard input.",
        ),
    ],
    output: Annotated[Path | None, Option("--output", "-o", help="A file to write the rows to.")] = None,
    threshold: o.Threshold = None,
    sort_into: Annotated[
        Path | None, Option(metavar="DIR", help="Copy the photos into a folder for each class, and review/.")
    ] = None,
    link: Annotated[bool, Option("--link", help="With --sort-into, make links in place of copies.")] = False,
    review: o.Review = None,
    watch: Annotated[bool, Option("--watch", help="Go on to handle each photo that arrives in the folder.")] = False,
    spot: Annotated[bool, Option("--spot", help="Also give the position of the most telling spot, in pixels.")] = False,
    heat_maps: Annotated[
        Path | None, Option(metavar="DIR", help="Draw the evidence for each photo that is not passed as no or good.")
    ] = None,
    fps: Annotated[
        float | None, Option(metavar="N", help="Video: the frames to score each second. [default: 5]")
    ] = None,
    events: Annotated[
        bool, Option("--events", help="Video: a row for each stretch with one action; -o NAME.html draws them.")
    ] = False,
    hold: Annotated[
        float, Option(metavar="SECONDS", help="With --events: each goes on this long after it was last seen.")
    ] = 0.0,
    precision: o.Precision = "fast",
    cluster: o.Cluster = None,
    photo_column: o.PhotoColumn = None,
    force: o.Force = False,
    as_json: o.Json = False,
    **reading: Any,
) -> None:
    """Give a probability and a decision for each photo, frame or row, as CSV."""
    from pixlogit.core.options import PredictOptions, TableOptions, parse_band
    from pixlogit.core.output import Output
    from pixlogit.photos.video.live import is_live
    from pixlogit.workflows.kinds import load, predictor_of

    inputs = o.expanded(inputs)
    if output:
        is_endless = watch or "-" in inputs or any(map(is_live, inputs))
        is_added_to = is_endless and not Output(output).is_a_page
        check_output(output, force or is_added_to, inputs=[model_file, *inputs])
    model = load(model_file)
    options = PredictOptions.of(
        o.number_by_target("--threshold", threshold),
        o.by_target("--review", review, parse_band),
        spot=spot,
        precision=precision,
        cluster=cluster,
        heat_maps=heat_maps,
        fps=fps,
        events=events,
        hold=hold,
        photo_column=photo_column,
        sort_into=sort_into,
        link=link,
        watch=model_file if watch else None,
    )
    model.check(options)
    predictor_of(model, options)(model, inputs, Output(output, force, as_json), options, TableOptions(**reading))


@o.reads_tables
def explain(
    model_file: o.ModelFile,
    item: Annotated[str, Argument(metavar="ITEM", help="A photo, a frame such as clip.mp4#t=14.4, or a table.")],
    row: Annotated[int | None, Option(help="Tables: the row to explain, counting from 1 below the header.")] = None,
    output: Annotated[Path | None, Option("--output", "-o", help="A .png or .html file to write.")] = None,
    precision: o.Precision = "fast",
    force: o.Force = False,
    as_json: o.Json = False,
    **reading: Any,
) -> None:
    """Trace one prediction, term by term."""
    from pixlogit.core.options import TableOptions
    from pixlogit.report.trace import trace_file, trace_text
    from pixlogit.support.progress import log
    from pixlogit.workflows.kinds import load

    if output:
        check_output(output, force, inputs=[model_file, item], is_picture=True)
    model = load(model_file)
    one = model.item_in_file(item, row, TableOptions(**reading))
    trace = model.explain(one, precision=precision)
    if output:
        write_bytes(output, trace_file(trace, output), force)
        log.info(f"Wrote {output}.")
    if as_json:
        o.show_json(trace.to_json())
    else:
        print(trace_text(trace))


def info(model_file: o.ModelFile, as_json: o.Json = False) -> None:
    """Show what a model file holds."""
    from pixlogit.report.text import columns
    from pixlogit.workflows.kinds import load

    model = load(model_file)
    if as_json:
        o.show_json(model.to_json())
    else:
        print(*columns(model.describe(), left=2, gap=2), sep="\n")


def export(
    model_file: o.ModelFile,
    check: Annotated[
        list[str] | None,
        Argument(metavar="[ITEM]...", help="Photos, folders or tables to check the export on."),
    ] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", help="An .onnx, .sql or .xlsx file. [default: MODEL.onnx]")
    ] = None,
    dialect: Annotated[
        str | None,
        Option(metavar="NAME", help="For a query: sqlite, duckdb, postgres or mysql. [default: the first three]"),
    ] = None,
    threshold: o.Threshold = None,
    force: o.Force = False,
    as_json: o.Json = False,
) -> None:
    """Write the model as one ONNX file or, for a table, as an SQL query or a scorecard."""
    from pixlogit.workflows.kinds import load

    output = output or Path(f"{model_file.stem}.onnx")
    check = o.expanded(check or [])
    check_output(output, force, inputs=[model_file, *check])
    model = load(model_file)
    if threshold:
        model = model.with_threshold(o.number_by_target("--threshold", threshold))
    agreement = model.export(output, check, dialect=dialect, replace=force)
    if as_json:
        o.show_json({"file": str(output), **agreement})
    elif not agreement["items"]:
        print(f"Wrote {output}. Paste rows with their header into its sheet Score.")
    else:
        gaps = {"probability_gap": "probabilities", "score_gap": "scores"}
        within = ", and ".join(f"{agreement[key]:.2g} of the model's {gaps[key]}" for key in gaps if key in agreement)
        print(f"Wrote {output}. On {agreement['items']:,} items it is within {within}.")
