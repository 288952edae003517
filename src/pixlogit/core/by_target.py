"""An option's value for every target, or for some by name: `0.3`, or `{"rust": 0.3, "*": 0.5}`."""

from collections.abc import Collection, Mapping
from typing import Any, TypeAlias, TypeVar

from pixlogit.support.errors import PixlogitError, some_of

T = TypeVar("T")
ByTarget: TypeAlias = T | Mapping[str, T]
Named = Mapping[str, Mapping[str, Any]]  # by target, the options that name it

THE_REST = "*"


def split_by_target(options: Mapping[str, Any]) -> tuple[dict[str, Any], Named]:
    """The values that hold for all targets, and those that name one."""
    common = dict(options)
    named: dict[str, dict[str, Any]] = {}
    for option, values in options.items():
        if isinstance(values, Mapping):
            common[option] = values.get(THE_REST)
            for target in values.keys() - {THE_REST}:
                named.setdefault(str(target), {})[option] = values[target]
    return common, named


def refuse_by_target(named: Named) -> None:
    for target, options in named.items():
        raise PixlogitError(f"{_option(options)} names the target '{target}', which only a model of several has.")


def options_of(target: str, named: Named, targets: Collection[str]) -> Mapping[str, Any]:
    for other in named.keys() - set(targets):
        raise PixlogitError(f"{_option(named[other])} names '{other}', but the targets are {some_of(targets, 12)}.")
    return named.get(target, {})


def _option(options: Mapping[str, Any]) -> str:
    return "--" + min(options).replace("_", "-")
