"""`pixlogit summary`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from pixlogit.cli import options


@options.reads_tables
def summary(
    table: Annotated[Path, typer.Argument(metavar="TABLE", help="A CSV, TSV, xlsx or Parquet file.")],
    target: options.Target = None,
    formula: Annotated[
        str | None,
        typer.Option(metavar="TEXT", help="As in R: 'admit ~ gre + factor(rank)'. Without it, every usable column."),
    ] = None,
    positive: options.Positive = None,
    firth: Annotated[bool, typer.Option("--firth", help="Use Firth's method even without separation.")] = False,
    weights: options.Weights = None,
    group_by: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Cluster the errors by this subject (none: by nothing).")
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", metavar="FILE", help="Also write an .html page with a forest plot, a .csv or an .xlsx."
        ),
    ] = None,
    columns: options.Columns = None,
    ignore: options.Ignore = None,
    force: options.Force = False,
    as_json: options.Json = False,
    **reading: Any,
) -> None:
    """Print a table's coefficients, with intervals and odds ratios, as R's glm does."""
    import shutil

    from pixlogit.inference.coefficients import check_suffix
    from pixlogit.inference.summary import summary as summarise
    from pixlogit.support.progress import log
    from pixlogit.workflows.outputs import check_output

    if output is not None:
        check_suffix(output)
        check_output(output, force, inputs=[table])
    chosen: dict[str, Any] = {
        "formula": formula,
        "positive": positive,
        "firth": firth,
        "weights": weights,
        "group_by": group_by,
        "columns": columns,
        "ignore": ignore,
    }
    result = summarise(table, target, **chosen, **reading)
    if output is not None:
        result.save(output, replace=force)
        log.info(f"Wrote {output}.")
    if as_json:
        options.show_json(result.to_dict())
    else:
        print(result.to_text(shutil.get_terminal_size((120, 24)).columns))
