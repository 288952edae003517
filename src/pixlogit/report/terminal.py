"""The summary of a run, as plain text."""

from pixlogit.evaluation.outcome import Outcome
from pixlogit.report.text import columns, wrapped
from pixlogit.report.wording import figure_rows, threshold_sentence

_HEADLINE = ("accuracy", "recall", "precision", "auc", "log_loss")


def summary_text(outcome: Outcome) -> str:
    options, rows = outcome.assessment.options, figure_rows(outcome)
    shown = _HEADLINE if options.cost_fp == options.cost_fn else (*_HEADLINE, "cost")
    table = [["", "model", "95% interval", *(baseline.name for baseline in outcome.assessment.baselines)]]
    table += [[rows[name].label, *rows[name].cells] for name in shown]
    lines = [*map(wrapped, [*outcome.notes, *outcome.model.encoder.describe()]), "", *columns(table), ""]
    lines.append(wrapped(threshold_sentence(outcome)))
    if options.prevalence:
        lines.append(f"The figures are weighted for {100 * options.prevalence:g}% '{outcome.model.positive}'.")
    lines += ["", "Findings:" if outcome.findings else "Findings: none."]
    lines += [wrapped(f"{f.message} {f.advice}", f"  {f.severity}: ", "    ") for f in outcome.findings]
    return "\n".join(lines)
