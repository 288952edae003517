"""The steps of the report's threshold slider, each with the whole command that gives it."""

import shlex
from typing import Any

from pixlogit.evaluation.curves import sweep
from pixlogit.evaluation.outcome import Outcome

_SET_THE_THRESHOLD = ("--cost-fp", "--cost-fn", "--min-recall", "--min-precision", "--threshold")


def slider(outcome: Outcome) -> dict[str, Any]:
    threshold, words = outcome.model.threshold or 0.0, outcome.command
    steps = sweep(outcome.assessment.out_of_fold, outcome.assessment.options, threshold)
    others = [
        word for before, word in zip(["", *words], words, strict=False) if not {before, word} & {*_SET_THE_THRESHOLD}
    ]

    def command(t: float) -> str:
        if t == threshold:
            return shlex.join(words)
        if not outcome.assessment.is_training:
            return shlex.join([*others, "--threshold", f"{t:g}"])
        # Whole costs give the threshold exactly, which their ratio would not.
        scale = 100 if round(t, 2) == t else 1000
        costs = ["--cost-fp", f"{round(scale * t)}", "--cost-fn", f"{round(scale * (1 - t))}"]
        return shlex.join([*others, *costs, "-o", f"{outcome.title.lstrip('-')}-at-{t:g}.pixlogit"])

    thresholds = [step["threshold"] or 0.0 for step in steps]
    return {"steps": steps, "step": thresholds.index(threshold), "commands": list(map(command, thresholds))}
