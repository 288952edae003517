"""Options that several commands share."""

import sys
from collections.abc import Callable
from glob import glob
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from pixlogit.core.by_target import THE_REST
from pixlogit.support.errors import PixlogitError


def show_json(result: Any) -> None:
    import json

    print(json.dumps(result, indent=2, allow_nan=False))


def expanded(paths: list[str]) -> list[str]:
    """Windows' shells leave `*.jpg` to the program."""
    if sys.platform != "win32":
        return paths
    return [match for path in paths for match in ([] if Path(path).exists() else sorted(glob(path))) or [path]]  # noqa: PTH207


def by_target(option: str, given: list[str] | None, parse: Callable[[str], Any]) -> Any:
    """The value of an option that may be repeated as NAME=VALUE: None, one for all targets, or a dict of them."""
    values: dict[str, str] = {}
    for text in given or ():
        name, sign, value = text.rpartition("=")
        earlier = values.setdefault(name if sign else THE_REST, value)
        if earlier != value:
            raise PixlogitError(f"{option} is given as both '{earlier}' and '{text}'. Keep one.")
    parsed = {name: parse(value) for name, value in values.items()}
    return parsed if parsed.keys() - {THE_REST} else parsed.get(THE_REST)


def number_by_target(option: str, given: list[str] | None) -> Any:
    def number(text: str) -> float:
        try:
            return float(text)
        except ValueError:
            raise PixlogitError(f"{option} is '{text}', which is no number.") from None

    return by_target(option, given, number)


def for_a_target(help: str, metavar: str = "NUMBER") -> Any:
    return Option(metavar=f"[NAME=]{metavar}", help=help)


ModelFile = Annotated[Path, typer.Argument(metavar="MODEL", help="A model file.")]
Data = Annotated[
    list[str],
    typer.Argument(metavar="DATA...", help="A folder that holds a folder for each class, or a table; or several."),
]

Json = Annotated[bool, Option("--json", help="Print one JSON object.")]
Force = Annotated[bool, Option("--force", help="Replace outputs that exist.")]
Positive = Annotated[str | None, Option(metavar="NAME", help="The class that counts as yes, against all the others.")]
GroupBy = Annotated[
    str | None,
    Option(
        metavar="REGEX_OR_COLUMN",
        help="What related items share: part of the file name, or a table's column (none: nothing).",
    ),
]
Crop = Annotated[
    str | None,
    Option(
        metavar="LEFT,TOP,RIGHT,BOTTOM",
        help="The region to keep: in fractions of the frame, or in pixels as WIDTHxHEIGHT+X+Y.",
    ),
]
Threshold = Annotated[list[str] | None, for_a_target("Say yes from this probability, not the model's own.")]
Review = Annotated[
    list[str] | None, for_a_target("Photos: review those in this band; with many classes, up to HIGH.", "LOW,HIGH")
]
Precision = Annotated[
    str, Option(metavar="fast|f32", help="f32 turns off reduced precision and reduced-scale decoding.")
]
Cluster = Annotated[
    str | None,
    Option(metavar="ADDRESS", help="Read the photos on a Dask cluster: a scheduler's address, or local."),
]

Target = Annotated[str | None, Option(metavar="COLUMN", help="Tables: the column that holds the answer.")]
PhotoColumn = Annotated[str | None, Option(metavar="COLUMN", help="Tables: the column that holds paths of photos.")]
Columns = Annotated[
    str | None,
    Option(metavar="A,B", help="Tables: use only these. A name may carry a kind, as in rank:category."),
]
Weights = Annotated[str | None, Option(metavar="COLUMN", help="Tables: each row stands for this many cases.")]
Ignore = Annotated[str | None, Option(metavar="A,B", help="Tables: leave these columns out.")]
Decimal = Annotated[str | None, Option(metavar="point|comma", help="Tables: the decimal mark, if it is in doubt.")]
DateOrder = Annotated[str | None, Option(metavar="dmy|mdy", help="Tables: the order in dates, if it is in doubt.")]

_PhotoFolder = Annotated[
    str | None, Option(metavar="DIR", help="Tables: the folder of the photos that it lists, if that is in doubt.")
]
_TABLE_OPTIONS = {
    "sheet": Annotated[str | None, Option(metavar="NAME", help="Tables: the sheet of a workbook.")],
    "encoding": Annotated[str | None, Option(metavar="NAME", help="Tables: such as cp1252, if it is in doubt.")],
    "delimiter": Annotated[
        str | None, Option(metavar="CHARACTER", help="Tables: what separates cells, if it is in doubt.")
    ],
    "decimal": Decimal,
    "date_order": DateOrder,
}


def reads_tables(command: Callable[..., None]) -> Callable[..., None]:
    """Shows Typer the options for reading a table in place of the command's `**reading`, where they then arrive."""
    *declared, _ = signature(command).parameters.values()
    lists_photos = any(parameter.name == "photo_column" for parameter in declared)
    options = _TABLE_OPTIONS | ({"photo_folder": _PhotoFolder} if lists_photos else {})
    more = (Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=a) for name, a in options.items())
    command.__signature__ = Signature([*declared, *more])  # type: ignore[attr-defined]
    return command
