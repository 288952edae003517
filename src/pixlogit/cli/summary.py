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
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE.html", help="Write a page with a forest plot.")
    ] = None,
    columns: options.Columns = None,
    ignore: options.Ignore = None,
    force: options.Force = False,
    as_json: options.Json = False,
    **reading: Any,
) -> None:
    """Print a table's coefficients, with intervals and odds ratios, as R's glm does."""
    import shutil

    from pixlogit.data.outputs import check_output
    from pixlogit.support.errors import PixlogitError
    from pixlogit.support.progress import log
    from pixlogit.workflows.summary import summary as summarise

    if output is not None:
        if output.suffix.lower() not in (".html", ".htm"):
            raise PixlogitError(f"-o is {output}, but it writes a page. End the name in .html, or use --json.")
        check_output(output, force, inputs=[table])
    chosen: dict[str, Any] = {
        "formula": formula,
        "positive": positive,
        "firth": firth,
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
