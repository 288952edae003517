"""What a run found about each of several targets."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pixlogit.core.evaluation.invocation import Invocation
from pixlogit.core.evaluation.result import RunResult
from pixlogit.core.evaluation.verdict import Verdict
from pixlogit.core.predictor import Predictor
from pixlogit.support.errors import some_of

_ADVICE = {"stop": "Do not use it yet for {}.", "caution": "Use it with caution for {}.", "use": "Use it for {}."}


@dataclass(frozen=True)
class MultiTargetResult:
    model: Predictor
    targets: dict[str, RunResult]
    left_out: dict[str, str]  # the other targets, and why
    invocation: Invocation

    @property
    def first(self) -> RunResult:
        return next(iter(self.targets.values()))

    @cached_property
    def verdict(self) -> Verdict:
        """That of the worst target."""
        names = {level: [name for name, one in self.targets.items() if one.verdict.level == level] for level in _ADVICE}
        levels = [level for level in _ADVICE if names[level]]
        return Verdict(levels[0], " ".join(_ADVICE[level].format(some_of(names[level], 12)) for level in levels))

    def to_json(self) -> dict[str, Any]:
        return {
            "verdict": self.verdict._asdict(),
            "targets": {name: result.to_json() for name, result in self.targets.items()},
            "left_out": self.left_out,
        }
