"""An option's value for every target, or for some by name: `0.3`, or `{"rust": 0.3, "*": 0.5}`."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeAlias, TypeVar

from pixlogit.core.classes import same_class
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
    own: dict[str, Any] = {}
    for name, options in named.items():
        if _target_called(name, options, list(targets)) == target:
            own |= options
    return own


def _target_called(name: str, options: Mapping[str, Any], targets: list[str]) -> str:
    places = same_class(name, targets)
    if len(places) != 1:
        advice = " Give the option once for each target." if "=" in name else ""
        raise PixlogitError(f"{_option(options)} names '{name}', but the targets are {some_of(targets, 12)}.{advice}")
    return targets[places[0]]


@contextmanager
def errors_about(target: str) -> Iterator[None]:
    """Code for one target does not say which it is."""
    try:
        yield
    except PixlogitError as error:
        raise PixlogitError(f"For the target '{target}': {error}") from error


def _option(options: Mapping[str, Any]) -> str:
    return "--" + min(options).replace("_", "-")
