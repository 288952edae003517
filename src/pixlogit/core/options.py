"""What the user can ask for, checked before any work starts."""

import codecs
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pixlogit.core.by_target import Named, split_by_target
from pixlogit.support.arrays import Floats, Indices
from pixlogit.support.errors import PixlogitError
from pixlogit.support.files import PathLike

SETTING_THE_THRESHOLD = ("threshold", "min_recall", "min_precision", "max_false_alarms")
DEFAULT_FPS = 5.0
_MAX_FPS = 1000  # times are kept to the millisecond


class Target(NamedTuple):
    """What a threshold aims at."""

    metric: str
    name: str  # of the metric, in a sentence
    value: float
    looser: str  # the option that asks for less

    def shortfall(self, measured: float) -> float:
        """Negative where the target is met."""
        return measured - self.value if self.metric == "false_alarms" else self.value - measured


@dataclass(frozen=True)
class ThresholdOptions:
    """What the user said about mistakes, and about the items to come."""

    cost_fp: float = 1.0
    cost_fn: float = 1.0
    min_recall: float | None = None
    min_precision: float | None = None
    max_false_alarms: float | None = None
    prevalence: float | None = None
    threshold: float | None = None

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            option = "--" + name.replace("_", "-")
            is_cost = name.startswith("cost")
            if value is not None and not (1e-9 <= value <= 1e12 if is_cost else 0 < value < 1):
                allowed = "above 0, from 1e-9 to 1e12" if is_cost else "a share between 0 and 1, such as 0.9 for 90%"
                raise PixlogitError(f"{option} is {value:g}. It must be {allowed}.")
        ways = [f"--{name.replace('_', '-')}" for name in SETTING_THE_THRESHOLD if getattr(self, name)]
        if ways[1:]:
            raise PixlogitError(f"{ways[0]} and {ways[1]} each set the threshold. Choose one.")

    @property
    def break_even(self) -> float:
        """The probability at which a yes and a no cost the same."""
        return float(self.cost_fp / (self.cost_fp + self.cost_fn))

    @property
    def target(self) -> Target | None:
        if self.min_recall:
            return Target("recall", "recall", self.min_recall, "a lower --min-recall")
        if self.min_precision:
            return Target("precision", "precision", self.min_precision, "a lower --min-precision")
        if self.max_false_alarms:
            return Target("false_alarms", "rate of false alarms", self.max_false_alarms, "a higher --max-false-alarms")
        return None

    def weights(self, y: Indices, cases: Floats | None = None) -> Floats:
        """Makes a sample, whose items stand for so many `cases`, stand for items with the stated share of positives."""
        cases = np.ones(len(y)) if cases is None or not len(y) else cases / cases.mean()
        if self.prevalence is None or not len(y) or y.min() == y.max():
            return cases
        rate = np.average(y, weights=cases)
        return cases * np.where(y == 1, self.prevalence / rate, (1 - self.prevalence) / (1 - rate))


_NAMED = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";", "point": "."}


@dataclass(frozen=True)
class TableOptions:
    """What the user said about a file that could be read in more than one way."""

    sheet: str | None = None
    encoding: str | None = None
    delimiter: str | None = None
    decimal: str | None = None
    date_order: str | None = None
    photo_folder: str | None = None  # where the paths of a list of photos start

    def __post_init__(self) -> None:
        for name in ("delimiter", "decimal"):
            given = getattr(self, name)
            object.__setattr__(self, name, _NAMED.get(given, given))
        mark = self.delimiter
        if mark is not None and (len(mark) != 1 or not mark.isascii() or mark in '"\r\n'):
            raise PixlogitError(f"--delimiter is '{mark}'. Give one character, such as ';', or the word tab.")
        if self.decimal not in (None, ".", ","):
            raise PixlogitError(f"--decimal is '{self.decimal}'. Choose point or comma.")
        if self.date_order not in (None, "dmy", "mdy"):
            raise PixlogitError(f"--date-order is '{self.date_order}'. Choose dmy or mdy.")
        if self.encoding is not None:
            try:
                codecs.lookup(self.encoding)
            except LookupError:
                raise PixlogitError(
                    f"--encoding is '{self.encoding}', which is unknown. Try utf-8, utf-16 or cp1252."
                ) from None


@dataclass(frozen=True)
class TrainOptions:
    """The options of `train`, named as on the command line."""

    target: str | None = None
    photo_column: str | None = None
    columns: str | Sequence[str] | None = None
    ignore: str | Sequence[str] | None = None
    positive: str | None = None
    good: str | None = None
    features: str | None = None
    size: int | None = None
    tiles: int = 1
    crop: str | Sequence[float] | None = None
    group_by: str | None = None
    order_by: str | None = None
    weights: str | None = None
    linear: bool = False
    test_fraction: float = 0.2
    seed: int = 0
    augment: bool = False
    precision: str = "fast"
    threshold: ThresholdOptions = field(default_factory=ThresholdOptions)
    table: TableOptions = field(default_factory=TableOptions)

    def __post_init__(self) -> None:
        if not 0 <= self.test_fraction < 1:
            raise PixlogitError(
                f"--test-fraction is {self.test_fraction:g}. Give a share from 0 to under 1, such as 0.2."
            )

    @classmethod
    def of(cls, arguments: Mapping[str, Any]) -> "TrainOptions":
        """From the arguments of `train`. None stands for the default, and NumPy's values become Python's."""
        names = cls().flat()
        given = {name: np.asarray(arguments[name]).tolist() for name in names if arguments.get(name) is not None}
        given |= {name: str(given[name]) for name in ("positive", "good") if name in given}
        threshold = {name: given.pop(name) for name in vars(ThresholdOptions()) if name in given}
        table = {name: given.pop(name) for name in vars(TableOptions()) if name in given}
        return cls(**given, threshold=ThresholdOptions(**threshold), table=TableOptions(**table))

    def flat(self) -> dict[str, Any]:
        settings = asdict(self)
        return settings.pop("threshold") | settings.pop("table") | settings

    def changed(self) -> dict[str, Any]:
        """The options that differ from their defaults."""
        defaults = TrainOptions().flat()
        return {name: value for name, value in self.flat().items() if value != defaults[name]}


@dataclass(frozen=True)
class PredictOptions:
    threshold: float | None = None
    review: tuple[float, float] | None = None
    reasons: bool = False
    spot: bool = False
    precision: str = "fast"
    cluster: str | None = None
    heat_maps: PathLike | None = None
    fps: float | None = None
    events: bool = False
    hold: float = 0.0
    by_target: Named = field(default_factory=dict)
    # Only the command has the rest.
    photo_column: str | None = None
    sort_into: Path | None = None
    link: bool = False
    watch: Path | None = None  # the model's file, by which a restart is known

    def __post_init__(self) -> None:
        if self.link and not self.sort_into:
            raise PixlogitError("--link goes with --sort-into.")
        if self.fps is not None and not 0 < self.fps <= _MAX_FPS:
            raise PixlogitError(f"--fps is {self.fps:g}. Give the frames to score each second, such as 5 or 0.5.")
        if not self.hold >= 0 or (self.hold and not self.events):
            raise PixlogitError("--hold goes with --events, and takes a number of seconds, such as 2.")

    @classmethod
    def of(cls, threshold: Any, review: Any, *others: Any, **keywords: Any) -> "PredictOptions":
        """The first two may be given by target."""
        common, named = split_by_target({"threshold": threshold, "review": review})
        return replace(cls(common["threshold"], common["review"], *others, **keywords), by_target=named)

    @property
    def frames_a_second(self) -> float:
        return self.fps or DEFAULT_FPS


def parse_band(text: str | None) -> tuple[float, float] | None:
    if text is None:
        return None
    with suppress(ValueError):
        low, high = map(float, text.split(","))
        if 0 <= low <= high <= 1:
            return low, high
    raise PixlogitError(f"--review is '{text}'. Give two probabilities, the lower first, such as 0.2,0.8.")


def names_in(names: str | Sequence[str] | None) -> Sequence[str] | None:
    """Column names, as a list or as they are typed: `age,sex`."""
    return names.split(",") if isinstance(names, str) else names


USUAL = PredictOptions()
