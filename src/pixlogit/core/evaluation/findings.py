"""What a careful engineer would point out, and what to do about it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray

from pixlogit.support.arrays import Floats

SEVERITIES = ("serious", "warning", "note")
SAME_CLIP = "same_clip"  # a kind of finding that limits what any verdict can say


@dataclass(frozen=True)
class Finding:
    kind: str
    severity: str
    message: str  # one sentence, which a verdict may give as its reason
    advice: str
    rows: tuple[int, ...] = ()  # the items that it is about
    notes: tuple[str, ...] = ()  # on each of those, for the list of items
    column: str | None = None  # that it is about. Of several findings of one kind on a column, one is enough


@dataclass(frozen=True)
class ShortcutFeature:
    """One simple property of every item, which a model should not be able to get by on."""

    name: str
    values: NDArray[Any]  # floats are amounts (NaN is a blank); integers are codes of levels, from 0
    baseline: bool  # the best of the features marked so stands beside the model's metrics
    suspect_above: float  # the AUC from which this feature alone is a finding
    kind: str  # of that finding
    advice: str
    text: Callable[[Any], str] = str  # of a value
    is_input: bool = False  # the model reads it, as it does a column
    no_gain_advice: str | None = None  # for a model that does no better than this feature. None suggests its rule


@dataclass(frozen=True)
class Effect:
    """How far one change of a column, in the user's units, moves each score."""

    column: str
    change: str  # "+10", or a level against the average row
    log_odds: Floats
    is_level: bool = False
    by_row: Floats | None = None  # (rows, outputs), for a column in a pair. `log_odds` is then their mean


@dataclass(frozen=True)
class Curve:
    """One number's term, against the average row."""

    column: str
    knots: Floats
    text: Callable[[float], str]  # of a value
    shares: Floats  # of the training rows around each knot
    log_odds: Floats
    label: int  # the class whose odds they are


@dataclass(frozen=True)
class Grid:
    """What two columns do together, beyond what each does alone."""

    columns: tuple[str, str]
    ticks: tuple[list[str], list[str]]  # down, and across
    shares: Floats
    log_odds: Floats
    label: int


def most_serious_first(findings: Iterable[Finding]) -> list[Finding]:
    """Of several findings of one kind on one column, only the last is kept."""
    distinct = {(finding.kind, finding.column or index): finding for index, finding in enumerate(findings)}
    return sorted(distinct.values(), key=lambda finding: SEVERITIES.index(finding.severity))


@dataclass(frozen=True)
class Diagnosis:
    """What one kind of data adds to a report."""

    findings: list[Finding]
    effects: list[Effect] = field(default_factory=list)
    drawings: list[Curve | Grid] = field(default_factory=list)
