"""The summary of a run, as plain text."""

from pixlogit.core.evaluation.kinds_of_defect import KindOfDefect
from pixlogit.core.evaluation.result import RunResult
from pixlogit.report.tasks import sections_for
from pixlogit.report.text import columns, wrapped
from pixlogit.report.wording import interval, metric_rows

_HEADLINE = ("accuracy", "recall", "precision", "false_alarms", "auc", "log_loss")
_MAX_LISTED = 700  # characters


def summary_text(result: RunResult) -> str:
    options = result.assessment.options
    rows = metric_rows(result)
    shown = _HEADLINE if options.cost_fp == options.cost_fn else (*_HEADLINE, "cost")
    table = [["", "model", "95% interval", *(baseline.name for baseline in result.assessment.baselines)]]
    table += [[rows[name].label, *rows[name].cells] for name in shown if name in rows]
    lines = [
        *map(wrapped, [*result.notes, *_features(result), *result.model.description.method]),
        "",
        *columns(table),
        "",
    ]
    lines += sections_for(result.model.task).terminal_lines(result)
    if result.kinds:
        heading = ["Kind of defect", "photos", "stopped", "share", "95% interval"]
        lines += ["", *columns([heading, *map(_kind_row, result.kinds)])]
    if options.prevalence:
        lines.append(f"The figures are weighted for {100 * options.prevalence:g}% {result.data.quoted(1)}.")
    lines += ["", "Findings:" if result.findings else "Findings: none."]
    lines += [wrapped(f"{f.message} {f.advice}", f"  {f.severity}: ", "    ") for f in result.findings]
    return "\n".join([*lines, "", wrapped(f"Verdict: {result.verdict.level}. {result.verdict.message}")])


def _kind_row(kind: KindOfDefect) -> list[str]:
    return [kind.name, f"{kind.items:,}", f"{kind.stopped:,}", f"{kind.share.value:.1%}", interval("share", kind.share)]


def _features(result: RunResult) -> list[str]:
    """Long lists of columns would push the result off the screen."""
    lines = list(result.model.description.features)
    if sum(map(len, lines)) <= _MAX_LISTED:
        return lines
    return ["The report and pixlogit info say how each column was read."]
