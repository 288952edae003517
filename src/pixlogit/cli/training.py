"""`pixlogit train`, `evaluate`, `compare` and `demo`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from pixlogit.cli import options as o
from pixlogit.support.files import numbered
from pixlogit.support.progress import log
from pixlogit.workflows.outputs import check_output


@o.reads_tables
def train(
    data: o.Data,
    output: Annotated[Path | None, Option("--output", "-o", help="The model file. [default: DATA.pixlogit]")] = None,
    positive: Annotated[
        list[str] | None, o.for_a_target("The class that counts as yes, against all the others.", "CLASS")
    ] = None,
    good: Annotated[
        str | None,
        Option(metavar="NAME", help="Photos: the class of good parts (none: no such class). A pile is then all good."),
    ] = None,
    features: Annotated[
        str | None,
        Option(metavar="NAME", help="dinov2-small (the default), dinov2-base, pixels or contrast."),
    ] = None,
    size: Annotated[int | None, Option(help="The side, in pixels, to which photos are resized.")] = None,
    tiles: Annotated[int, Option(help="For large photos: see each as about this many square tiles.")] = 1,
    crop: o.Crop = None,
    group_by: o.GroupBy = None,
    order_by: Annotated[
        str | None,
        Option(metavar="COLUMN", help="Tables: the rows are in time by this column (none: they are not)."),
    ] = None,
    weights: o.Weights = None,
    linear: Annotated[bool, Option("--linear", help="Tables: straight lines only, and no pairs or words.")] = False,
    test_fraction: Annotated[float, Option(help="The share to test on, where there is no test folder.")] = 0.2,
    seed: Annotated[int, Option(help="Another seed gives another split.")] = 0,
    cost_fp: Annotated[list[str] | None, o.for_a_target("The cost of a false alarm. [default: 1]")] = None,
    cost_fn: Annotated[list[str] | None, o.for_a_target("The cost of a miss. [default: 1]")] = None,
    min_recall: Annotated[list[str] | None, o.for_a_target("Find at least this share of the positives.")] = None,
    min_precision: Annotated[list[str] | None, o.for_a_target("Be right at least this often when saying yes.")] = None,
    max_false_alarms: Annotated[
        list[str] | None, o.for_a_target("Flag at most this share of the good or negative items.", "RATE")
    ] = None,
    threshold: Annotated[list[str] | None, o.for_a_target("Say yes from this probability, whatever the costs.")] = None,
    prevalence: Annotated[list[str] | None, o.for_a_target("The share of positives to expect in use.")] = None,
    augment: Annotated[bool, Option("--augment", help="Also train on relit and noisy copies.")] = False,
    precision: o.Precision = "fast",
    cluster: o.Cluster = None,
    target: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help="Tables: the column that holds the answer; or for photos several, as A,B."),
    ] = None,
    tags: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="Photos: a column of tags such as rust;miner, each a target.")
    ] = None,
    photo_column: o.PhotoColumn = None,
    columns: o.Columns = None,
    ignore: o.Ignore = None,
    force: o.Force = False,
    as_json: o.Json = False,
    **reading: Any,
) -> None:
    """Train a classifier, check it, and write a report."""
    options = {name: value for name, value in locals().items() if name not in ("output", "force", "as_json", "reading")}
    from pixlogit.core.options import ThresholdOptions
    from pixlogit.workflows.read import data_name
    from pixlogit.workflows.run import outputs
    from pixlogit.workflows.train import train

    data = o.expanded(data)
    options["data"] = data
    options["positive"] = _positive(positive)
    for name in vars(ThresholdOptions()):
        options[name] = o.number_by_target(f"--{name.replace('_', '-')}", options[name])
    paths = outputs(output or Path(f"{data_name(data)}.pixlogit"))
    for path in paths:
        check_output(path, force, inputs=data)
    run = train(**options, **reading)
    try:
        run.save(paths[0], replace=force)
    finally:
        if not as_json:
            print(run, end="\n\n", flush=True)
    if as_json:
        o.show_json(run.to_json() | {"files": dict(zip(("model", "report", "items"), map(str, paths), strict=True))})
    log.info("Wrote {}, {} and {}.".format(*paths))


def _positive(given: list[str] | None) -> Any:
    """A lone value stays as it is, since a class may be called `>=50K`."""
    return given[0] if given and len(set(given)) == 1 else o.by_target("--positive", given, str)


@o.reads_tables
def evaluate(
    model: o.ModelFile,
    data: o.Data,
    output: Annotated[
        Path | None, Option("--output", "-o", help="The report. [default: MODEL-on-DATA.report.html]")
    ] = None,
    threshold: o.Threshold = None,
    group_by: o.GroupBy = None,
    precision: o.Precision = "fast",
    cluster: o.Cluster = None,
    target: o.Target = None,
    photo_column: o.PhotoColumn = None,
    force: o.Force = False,
    as_json: o.Json = False,
    **reading: Any,
) -> None:
    """Score a saved model on other labelled data, and write a report."""
    options = {name: value for name, value in locals().items() if name not in ("output", "force", "as_json", "reading")}
    from pixlogit.workflows.evaluate import evaluate
    from pixlogit.workflows.read import data_name

    data = o.expanded(data)
    options["data"] = data
    options["threshold"] = o.number_by_target("--threshold", threshold)
    report, items = _report_and_items(output, f"{model.stem}-on-{data_name(data)}", force, [model, *data])
    run = evaluate(**options, **reading)
    run.save_report(report, replace=force)
    run.save_items(items, replace=force)
    _show(run, as_json, report, items)


@o.reads_tables
def compare(
    a: Annotated[Path, Argument(metavar="A", help="The old model.")],
    b: Annotated[Path, Argument(metavar="B", help="The new model.")],
    data: o.Data,
    output: Annotated[Path | None, Option("--output", "-o", help="The report. [default: A-vs-B.report.html]")] = None,
    group_by: o.GroupBy = None,
    precision: o.Precision = "fast",
    cluster: o.Cluster = None,
    target: o.Target = None,
    photo_column: o.PhotoColumn = None,
    force: o.Force = False,
    as_json: o.Json = False,
    **reading: Any,
) -> None:
    """Say whether a new model is better than an old one, on labelled data that neither has seen."""
    options = {name: value for name, value in locals().items() if name not in ("output", "force", "as_json", "reading")}
    from pixlogit.workflows.compare import compare

    data = o.expanded(data)
    options["data"] = data
    report, items = _report_and_items(output, f"{a.stem}-vs-{b.stem}", force, [a, b, *data])
    result = compare(**options, **reading)
    result.save(report, replace=force)
    _show(result, as_json, report, items)


def _report_and_items(output: Path | None, name: str, force: bool, inputs: list[Any]) -> tuple[Path, Path]:
    from pixlogit.workflows.run import beside

    if output is None:
        names = numbered(Path(f"{name}.report.html"), ".report.html")
        output = next(path for path in names if force or not (path.exists() or beside(path).exists()))
    for path in (output, beside(output)):
        check_output(path, force, inputs)
    return output, beside(output)


def _show(result: Any, as_json: bool, report: Path, items: Path) -> None:
    if as_json:
        o.show_json(result.to_json() | {"files": {"report": str(report), "items": str(items)}})
    else:
        print(result, end="\n\n", flush=True)
    log.info(f"Wrote {report} and {items}.")


def demo(force: o.Force = False) -> None:
    """See the main job done on built-in handwritten digits, offline."""
    from pixlogit.core.output import Output, write_predictions
    from pixlogit.workflows import demo

    run, predictions = demo.demo(force)
    print(f"Training on the images in {demo.DIGITS}/\n\n{run}\n\nPredicting the images in {demo.NEW}/\n")
    write_predictions([prediction.to_dict() for prediction in predictions], Output())
    print(f"\nOpen {demo.REPORT} in a browser. Then try your own photos:\n")
    print("    pixlogit label photos/    # a pile: sort it in the browser")
    print("    pixlogit train photos/    # already in a folder for each class")
